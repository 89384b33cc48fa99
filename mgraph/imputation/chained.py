"""Chained equations (van Buuren, 2018): each incomplete column in turn, given all the others."""

import itertools
from collections.abc import Callable, Collection, Iterator

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.errors import check_whole
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.equation import Equation
from mgraph.imputation.forms import Forms
from mgraph.imputation.models import ColumnModel, default_model
from mgraph.imputation.predictors import Predictors
from mgraph.imputation.protocol import IncompleteTable, Variable, forms_of, interleave
from mgraph.imputation.traces import Record
from mgraph.table.column import KINDS

CHAINS = 2
FEW_MISSING = 0.1
"""A column with a smaller share of missing cells converges at once, so it skips two sweeps in
three."""


class ChainedImputer:
    """The driver that all column-wise imputers share. A subclass overrides `model_for`.

    Each of two chains starts from random observed values, and gives its first table after
    `burn_in` sweeps and then one every `thin`. The built-in models are linear, so they get ranks
    and splines where those pay. Any other model gets the predictors of `IncompleteTable.encode`.
    """

    kinds: Collection[str] = KINDS
    assumptions = "Missing at random; each column follows its model, given the others."
    proper = True
    wants_mgraph = False
    #: The driver follows the options `predictors`, `formulas`, `bounds` and `delta` of `impute`.
    is_chained = True
    burn_in, thin = 8, 3

    def model_for(self, variable: Variable) -> ColumnModel | None:
        """Choose the model of one column. This is the method that a subclass overrides.

        Parameters
        ----------
        variable : Variable
            The incomplete column.

        Returns
        -------
        ColumnModel or None
            A new model, or None for the default model of the column's kind.
        """
        return default_model(variable)

    def step_for(
        self, table: IncompleteTable, learned: MGraph | None, rng: np.random.Generator
    ) -> Callable[[ColumnModel, np.ndarray, int, np.ndarray], np.ndarray]:
        """Choose how one chain redraws a column. By default it draws from the column's model.

        Parameters
        ----------
        table : IncompleteTable
            The table to complete.
        learned : MGraph or None
            The learned causes of missingness, if `wants_mgraph` is true.
        rng : numpy.random.Generator
            The chain's source of randomness.

        Returns
        -------
        callable
            It takes the fitted model, the predictors of the missing cells, the column's position
            and the chain's current table, and returns the new cells.
        """
        return lambda model, x, column, values: model.draw(x, rng)

    def draw(
        self,
        table: IncompleteTable,
        m: int,
        rng: np.random.Generator,
        learned: MGraph | None = None,
    ) -> Iterator[np.ndarray]:
        """Yield completed copies of ``table.values``, from the two chains in turn.

        Parameters
        ----------
        table : IncompleteTable
            The table to complete.
        m : int
            How many tables to yield.
        rng : numpy.random.Generator
            The source of all randomness.
        learned : MGraph, optional
            The learned causes of missingness, which are passed to `step_for`.
        """
        check_whole("burn_in", self.burn_in, 1)
        check_whole("thin", self.thin, 1)
        traces = table._instructions.traces
        chains = [
            self._chain(table, learned, stream, traces.new_chain()) for stream in rng.spawn(CHAINS)
        ]
        return interleave(chains, m)

    def _chain(
        self,
        table: IncompleteTable,
        learned: MGraph | None,
        rng: np.random.Generator,
        record: Record,
    ) -> Iterator[np.ndarray]:
        values, counter = table.values.copy(), itertools.count(1)
        equations = [
            Equation(table, column, self._model(table.variables[column]))
            for column in np.flatnonzero(np.isnan(values).any(axis=0)).tolist()
        ]
        for one in equations:
            values[one.holes, one.column] = rng.choice(one.observed, len(one.holes))
        step = self.step_for(table, learned, rng)
        slow = [one for one in equations if len(one.holes) > FEW_MISSING * len(values)]

        def run(sweeps: int, predictors: Predictors) -> None:
            for left, sweep in zip(reversed(range(sweeps)), counter, strict=False):
                for one in slow if left % 3 else equations:
                    if should_hurry():
                        return
                    record(sweep, one.name, one.redraw(predictors, step, rng))

        # With one incomplete column the predictors never change, so every sweep is a fresh draw.
        sweeps, thin = (self.burn_in, self.thin) if len(equations) > 1 else (1, 1)
        passive = table._instructions.passive
        predictors = Predictors(table, values, Forms({}, {}, set()), passive)
        # Ranks and curves are chosen early in the burn-in, and again once they have had an effect.
        for part in ([2, 3] if sweeps > 5 else [1]) if any(e.is_linear for e in equations) else []:
            run(part, predictors)
            sweeps = max(sweeps - part, 1)
            if not should_hurry():
                predictors = Predictors(table, values, forms_of(table, values), passive)
        while True:
            run(sweeps, predictors)
            yield values.copy()
            sweeps = thin

    def _model(self, variable: Variable) -> ColumnModel:
        model = self.model_for(variable)
        if model is None:
            model = default_model(variable)
            variable.note(f"is {variable.kind}, so it was imputed by {type(model).__name__}.")
        return model
