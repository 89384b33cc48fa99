"""One of the chained equations: a column's model, its predictors, and the user's adjustments."""

from collections.abc import Callable

import numpy as np

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note
from mgraph.imputation.models import (
    LINEAR_MODELS,
    BayesianLinear,
    ColumnModel,
    MultinomialLogit,
    PredictiveMeanMatching,
    ShapeMatching,
)
from mgraph.imputation.predictors import Predictors
from mgraph.imputation.protocol import IncompleteTable
from mgraph.imputation.screening import WIDE

Step = Callable[[ColumnModel, np.ndarray, int, np.ndarray], np.ndarray]

SCREENED = Note(
    "predictors-screened",
    "The table is wide, so each column was imputed from those that predict it best. A weak "
    "association with another column is drawn towards zero. To choose them, give `predictors`.",
)


class Equation:
    """Redraws one column of one chain."""

    def __init__(self, table: IncompleteTable, column: int, model: ColumnModel) -> None:
        variable, instructions = table.variables[column], table._instructions
        self.column, self.name, self.model = column, variable.name, model
        is_missing = np.isnan(table.values[:, column])
        self.seen, self.holes = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
        self.observed = table.values[self.seen, column]
        self.is_linear = isinstance(model, LINEAR_MODELS)
        self.columns = instructions.predictors_of(self.name, [v.name for v in table.variables])
        self.may_screen = self.is_linear and self.name in instructions.screened
        self.predictors: Predictors | None = None
        self.bounds = instructions.bounds.get(self.name)
        self.delta = instructions.delta.get(self.name, 0.0)
        if self.delta and variable.levels:
            if not isinstance(model, MultinomialLogit):
                raise MGraphError(
                    f"`delta` shifts the log odds of {self.name!r}, so its method must be 'logreg'."
                )
            model.offsets, self.delta = np.array([0, self.delta]), 0.0

    def _prepare(self, predictors: Predictors) -> None:
        """Choose the features, whenever the ranks and curves have been chosen anew."""
        self.predictors, self.shaped_model = predictors, None
        self.features = predictors.features_for(self.column, self.columns, self.is_linear)
        if self.may_screen and len(self.features) > WIDE:
            self.features = predictors.best_of(self.features, self.column, self.seen)
            predictors.table.note(SCREENED)
        if isinstance(self.model, MultinomialLogit):
            self.model.slopes = None  # The last fit is no start for other features.
        if type(self.model) is PredictiveMeanMatching and self.column in predictors.forms.shapes:
            self.shaped_model = ShapeMatching(predictors.own_shape(self.column, self.seen))

    def redraw(self, predictors: Predictors, step: Step, rng: np.random.Generator) -> np.ndarray:
        """Refit the model, and put new cells in the chain's table. They are returned too."""
        if predictors is not self.predictors:
            self._prepare(predictors)
        values, model = predictors.values, self.shaped_model or self.model
        known, wanted = predictors.take(self.features, self.seen, self.holes)
        model.fit(known, self.observed, rng)
        if self.bounds and isinstance(model, BayesianLinear | ShapeMatching):
            model.keep_within(self.bounds[0] - self.delta, self.bounds[1] - self.delta, self.name)
        if self.delta:  # A step may keep a cell as it is, which must not be shifted twice.
            values[self.holes, self.column] -= self.delta
        cells = step(model, wanted, self.column, values) + self.delta
        values[self.holes, self.column] = cells = cells.clip(*self.bounds) if self.bounds else cells
        predictors.update(self.column, self.holes)
        return cells
