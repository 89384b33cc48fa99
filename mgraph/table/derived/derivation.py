"""What it means for some columns to determine another, and the rules that compute it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

DETERMINED = 0.98
"""Rounding may hide no more than the rest of a column's variance, or it is not determined."""
MISTYPED = 0.01
"""The share of rows that may break an exact relation."""
MIN_ROWS = 20
"""With fewer rows, a relation can hold by chance."""


@dataclass(frozen=True, eq=False)
class Formula:
    """A weighted sum of the sources. In logs, that is a product of their powers."""

    weights: np.ndarray
    intercept: float
    in_logs: bool = False
    #: The sign of a product whose factors are all positive.
    sign: float = 1.0

    @property
    def is_odd(self) -> np.ndarray:
        """Whether each power keeps the sign of its source."""
        return np.isclose(self.weights % 2, 1, atol=0.05)

    def __call__(self, sources: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        values = np.asarray(sources)
        if not self.in_logs:
            return self.weights @ values + self.intercept
        with np.errstate(all="ignore"):
            size = np.exp(self.weights @ np.log(np.abs(values)) + self.intercept)
            product = self.sign * np.sign(values[self.is_odd]).prod(axis=0) * size
        return np.where(np.isfinite(product), product, np.nan)


@dataclass(frozen=True, eq=False)
class Lookup:
    """A value for each stretch of one source."""

    #: Where each stretch ends and the next begins.
    cuts: np.ndarray
    values: np.ndarray

    def __call__(self, sources: Sequence[np.ndarray]) -> np.ndarray:
        found = self.values[np.searchsorted(self.cuts, sources[0])]
        return np.where(np.isnan(sources[0]), np.nan, found)


@dataclass(frozen=True, eq=False)
class Curve:
    """A function of one source, which is straight between the points that were observed."""

    points: np.ndarray
    values: np.ndarray

    def __call__(self, sources: Sequence[np.ndarray]) -> np.ndarray:
        return np.interp(sources[0], self.points, self.values)


@dataclass(frozen=True, order=True)
class Derivation:
    """A column, and the columns that determine it. Both are positions in a table."""

    column: int
    sources: tuple[int, ...]
    #: A `Formula`, a `Lookup` or a `Curve`, unless the user gave it.
    rule: Callable[[Sequence[np.ndarray]], np.ndarray] = field(compare=False, repr=False)
    #: Whether the relation is inexact, and this column's own rounding accounts for all of that.
    is_rounded: bool = field(default=False, compare=False, repr=False)

    def compute(self, values: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """The column before any rounding, from the values of all the table's columns.

        It is NaN where a source is missing, and where the rule divides by zero.
        """
        return self.rule([values[source] for source in self.sources])
