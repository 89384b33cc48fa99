"""How the exposure and the adjusters enter the outcome's model.

Each column has a few parts, and a term is one part or the product of two. Matrices here have a row
for each row of the table.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.imputation.forms import Shape
from mgraph.stats.splines import natural_spline
from mgraph.table.column import Column
from mgraph.table.scale import CLASSES, MOST_DUMMIES, curve_size, is_near_normal

STEP = 1e-4
"""The slope in a number is taken over this many of its standard deviations, to either side."""


class Parts(NamedTuple):
    #: A number as it is, or the dummies of labels.
    line: np.ndarray
    #: What the line lacks of a smooth curve.
    bends: np.ndarray
    #: What stands for the column in a product: the line, and for a skewed number its ranks too.
    factor: np.ndarray


#: Each entry is a column's name and the name of one of its parts.
Term = tuple[tuple[Name, str], ...]


def features_of(term: Term, parts: Mapping[Name, Parts]) -> np.ndarray:
    first, *others = (getattr(parts[name], part) for name, part in term)
    return (first[:, :, None] * others[0][:, None]).reshape(len(first), -1) if others else first


def matrix_of(terms: Sequence[Term], parts: Mapping[Name, Parts]) -> np.ndarray:
    """A column of ones, and then each term's features."""
    rows = len(next(iter(parts.values())).line)
    return np.hstack([np.ones((rows, 1)), *(features_of(term, parts) for term in terms)])


def has_labels(column: Column) -> bool:
    return column.labels is not None or column.kind in ("binary", "nominal")


class _Standardiser:
    def __init__(self, values: np.ndarray) -> None:
        self.centre, reach = values.mean(), np.ptp(values) or 1.0  # Huge squares would overflow.
        self.unit = reach * (((values - self.centre) / reach).std() or 1.0)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.unit


class Adjuster:
    """A column that is adjusted for. Where it does not apply, it has a level of its own."""

    def __init__(self, column: Column) -> None:
        self.is_gated = not column.is_complete
        if not column.observed.any():  # It applies in none of these rows, so it is a constant.
            column = Column(column.name, "nominal", np.zeros(1))
        column = column.on_rows(np.flatnonzero(column.observed))
        self.is_nominal = column.kind == "nominal"
        commonest = np.argsort(-np.bincount(column.codes), kind="stable")
        has_dummies = self.is_nominal or 2 < column.level_count <= CLASSES
        self.levels = column.levels[commonest[1 : MOST_DUMMIES + 1] if has_dummies else []]
        self.shape, self.is_skewed = None, False
        if not self.is_nominal:
            self.standardised = _Standardiser(column.values)
        if not self.is_nominal and column.level_count > CLASSES:
            self.is_skewed = not is_near_normal(column)
            self.shape = Shape(column, self.is_skewed, curve_size(column.count) + 1)

    def parts(self, values: np.ndarray, only_line: bool = False) -> Parts:
        dummies = (values[:, None] == self.levels) * 1.0
        line, bends = dummies, dummies[:, :0]
        if not self.is_nominal:
            line = np.nan_to_num(self.standardised(values))[:, None]
        if not (self.is_nominal or only_line):
            bends = np.nan_to_num(self.shape.encode(values)) if self.shape else dummies
        if self.is_gated:
            line = np.column_stack([line, np.isnan(values)])
        return Parts(line, bends, np.hstack([line, bends[:, :1]]) if self.is_skewed else line)


class Levels:
    """An exposure with labels. Each is compared with the first."""

    def __init__(self, column: Column, levels: np.ndarray) -> None:
        self.levels, self.unit = levels, 1.0
        first, *others = map(column.label, levels)
        self.contrasts = [f"{label} vs {first}" for label in others]

    def parts(self, values: np.ndarray) -> Parts:
        dummies = (values[:, None] == self.levels[1:]) * 1.0
        return Parts(dummies, dummies[:, :0], dummies)

    def settings(self, values: np.ndarray) -> list[np.ndarray]:
        """The values that the exposure is set to. Each contrast is one of them less the first."""
        return [np.full(len(values), level) for level in self.levels]


class Amount:
    """An exposure that is a number. Its effect is the slope, averaged over the rows."""

    def __init__(self, column: Column) -> None:
        self.contrasts = ["per unit" if column.origin is None else "per second"]
        self.standardised = _Standardiser(column.values)
        self.unit = 2 * STEP * self.standardised.unit
        shares = np.linspace(0.02, 0.98, curve_size(column.count) + 1)
        points = self.standardised(column.values)
        self.knots = np.unique(np.quantile(points, shares, method="nearest"))

    def parts(self, values: np.ndarray) -> Parts:
        points = self.standardised(values)
        curve = natural_spline(points, self.knots).T if len(self.knots) > 2 else points[:, None]
        return Parts(curve[:, :1], curve[:, 1:], curve[:, :1])

    def settings(self, values: np.ndarray) -> list[np.ndarray]:
        """As `Levels.settings`. The difference is then divided by `unit`."""
        return [values - self.unit / 2, values + self.unit / 2]
