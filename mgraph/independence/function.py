"""A plain function as a test: `function(x, y, given)` returns a p-value."""

import inspect
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from mgraph._runtime.errors import MGraphError
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Samples, untestable
from mgraph.table.column import KINDS
from mgraph.table.table import Table


def rows_and_weights(table: Table, sample: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Find the rows and weights on which a `CITest` must answer one question.

    Parameters
    ----------
    table : Table
        The table that `CITest.answer` was given.
    sample : Samples
        For question i, ``samples[i : i + 1]``.

    Returns
    -------
    rows : ndarray of int
        The positions of the rows to use.
    weights : ndarray
        A weight for every row of the table, with mean 1 on `rows`. Without weights, all are 1.
    """
    factors = sample.factors[sample.factors >= 0]
    weights = (
        sample.weights[factors].prod(axis=0, dtype=float) if len(factors) else np.ones(table.rows)
    )
    rows = np.flatnonzero(table.masks[sample.masks(table)[0]].all(axis=0) & (weights > 0))
    return rows, weights / weights[rows].mean() if len(rows) else weights


class FunctionTest(BaseTest):
    """Calls `function` with complete rows alone, and with `weights=` if it has that parameter."""

    batch = 16
    measures_strength = False

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function = function
        self.name = name
        self.kinds = frozenset(getattr(function, "kinds", KINDS))
        try:
            signature = inspect.signature(function)
            signature.bind("x", "y", "given")
        except (TypeError, ValueError) as error:
            raise MGraphError(f"The test {name!r} must take (x, y, given): {error}.") from error
        self.takes_weights = "weights" in signature.parameters

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        answers, samples = untestable(len(questions)), samples.under(table.design)
        for place, (answer, question) in enumerate(zip(answers, questions, strict=True)):
            rows, weights = rows_and_weights(table, samples[place : place + 1])
            columns = [table.columns[index] for index in question if index >= 0]
            values = np.array([column.values[rows] for column in columns])
            answer["rows"] = answer["size"] = len(rows)
            if len(rows) < len(columns) + 2 or not np.ptp(values, axis=1).all():
                continue
            extra = {}
            if samples.is_weighted:
                extra["weights"] = weights[rows]
                answer["size"] = len(rows) / np.square(weights[rows]).mean()
            answer["p"], answer["statistic"] = self._call(values, extra, [c.name for c in columns])
        z = -special.ndtri(np.maximum(answers["p"], 1e-300) / 2)
        answers["effect"] = np.nan_to_num(np.tanh(z / np.sqrt(np.maximum(answers["size"], 1))))
        return answers

    def _call(self, values: np.ndarray, extra: dict, names: list) -> tuple[float, float]:
        where = f"on {names[0]!r} and {names[1]!r} given {names[2:]}"
        try:
            outcome = self.function(values[0], values[1], values[2:].T, **extra)
        except Exception as error:
            raise MGraphError(f"The test {self.name!r} failed {where}: {error!r}") from error
        p = getattr(outcome, "p_value", getattr(outcome, "pvalue", outcome))
        # Rounding error can take a p-value just past 1, as in SciPy 1.13's pearsonr.
        if not isinstance(p, numbers.Real) or float(p) < 0 or float(p) > 1 + 1e-9:
            raise MGraphError(f"The test {self.name!r} gave {p!r} {where}, which is no p-value.")
        return min(float(p), 1.0), getattr(outcome, "statistic", np.nan)
