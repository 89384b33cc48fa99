"""One typed column, in the forms that tests need: ranks, level codes and features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph._runtime.threads import cached
from mgraph.stats.sorting import largest_key, stable_order
from mgraph.table.profile import Profile

KINDS = ("continuous", "binary", "ordinal", "nominal")

MAX_DUMMIES = 63
"""Past this many, the rarest levels share one dummy, since the cost grows with the square."""

MIN_ROWS_TO_SHOW = 5
"""A label that fewer rows hold may be one person's own words, so no result or audit shows it."""


class Basis(NamedTuple):
    """Features that are made only when a table is laid out, so that they are held once."""

    width: int
    #: Writes a column's features into an array.
    fill: Callable[["Column", np.ndarray], object]


class Coding(NamedTuple):
    """Features that are looked up by value, so that imputed values have them too."""

    levels: np.ndarray
    #: Features by levels.
    features: np.ndarray
    #: The first features make a line, or are a label's dummies. Any others bend that line.
    line: int = 1
    is_ranked: bool = False
    #: For a curve, the position of the column that follows it most clearly.
    follower: int = -1


@dataclass(frozen=True, eq=False)
class Column:
    name: Any
    kind: str
    #: Floats, NaN where missing. Labels are stored as their position in `labels`.
    values: np.ndarray
    #: The labels of a column that does not hold numbers.
    labels: tuple[Any, ...] | None = None
    #: Whether the kind rests on the number of distinct values alone.
    guessed: bool = False
    #: Features to use in place of the usual ones.
    basis: Basis | None = None
    #: For dates and durations, the one from which `values` count in seconds.
    origin: Any = None
    #: Ranks, a curve or more dummies, where the default test has found a need for them.
    coding: Coding | None = None

    def __post_init__(self) -> None:
        # The values may be the caller's own memory, which is not copied and must never change.
        object.__setattr__(self, "values", _read_only(self.values))

    @cached
    def profile(self) -> Profile:
        return Profile.of(self.values)

    @property
    def count(self) -> int:
        """The number of observed cells."""
        return self.profile.observed

    @property
    def is_complete(self) -> bool:
        return self.count == len(self.values)

    @property
    def is_discrete(self) -> bool:
        return self.kind != "continuous"

    @cached
    def observed(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def order(self) -> np.ndarray:
        """The observed rows, from the smallest value to the largest."""
        return self._sorted[0]

    @property
    def _starts_level(self) -> np.ndarray:
        """For each row of `order`, whether its value is a new one."""
        return self._sorted[1]

    @cached
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.observed)
        values, low, span = self.values.take(rows), self.profile.low, self.span
        largest = largest_key(len(rows))
        if self.profile.is_whole and 0 <= span < largest:
            ranks = stable_order(values - low, int(span))
        elif 1e-290 < span < np.inf:
            ranks = stable_order((values - low) * (largest / span), largest)
        else:
            ranks = np.arange(len(rows))
        ascending = values.take(ranks)
        if (ascending[1:] < ascending[:-1]).any():  # Two values were too close for their keys.
            ranks = ranks.take(np.argsort(ascending, kind="stable"))
            ascending = values.take(ranks)
        is_new = np.ones(len(rows), bool)
        np.not_equal(ascending[1:], ascending[:-1], out=is_new[1:])
        return rows.take(ranks).astype(np.int32), is_new

    @property
    def span(self) -> float:
        return self.profile.high - self.profile.low

    @property
    def level_starts(self) -> np.ndarray:
        """The rows of level k are `order[level_starts[k]:level_starts[k + 1]]`."""
        return np.append(np.flatnonzero(self._starts_level), self.count)

    @cached
    def level_count(self) -> int:
        return int(np.count_nonzero(self._starts_level))

    @cached
    def levels(self) -> np.ndarray:
        """The distinct values, ascending."""
        return self.values[self.order[self._starts_level]]

    @cached
    def codes(self) -> np.ndarray:
        """Each value's position in `levels`; 0 where missing."""
        codes = np.zeros(len(self.values), np.int32)
        codes[self.order] = np.cumsum(self._starts_level, dtype=np.int32) - 1
        return codes

    @cached
    def quantiles(self) -> np.ndarray:
        """Each value's mid-rank, between 0 and 1; one half where missing."""
        starts, quantiles = self.level_starts, np.full(len(self.values), 0.5, np.float32)
        middles = (starts[:-1] + starts[1:]) / (2 * self.count)
        is_tied = len(middles) < self.count
        quantiles.put(self.order, middles.repeat(np.diff(starts)) if is_tied else middles)
        return quantiles

    def on_rows(self, rows: np.ndarray | slice) -> "Column":
        if isinstance(rows, slice) and rows == slice(None):
            return self
        return replace(self, values=self.values[rows], basis=None)

    def label(self, value: float) -> Any:
        if self.labels is not None:
            return self.labels[int(value)]
        if self.origin is not None:
            moment = self.origin + np.timedelta64(round(value), "s")
            return str(moment).removeprefix("0 days ").removesuffix(" 00:00:00")
        return int(value) if float(value).is_integer() else float(value)

    @property
    def may_show(self) -> np.ndarray:
        """For each level, whether an output may name it. Amounts are no labels, so they may."""
        is_amount = self.labels is None and self.kind != "nominal"
        return (np.diff(self.level_starts) >= MIN_ROWS_TO_SHOW) | is_amount

    def but(self, **fields: Any) -> "Column":
        """A copy with another kind or basis, which shares the values and what is cached of them."""
        twin = object.__new__(Column)
        vars(twin).update(vars(self), **fields)
        return twin

    @property
    def width(self) -> int:
        """The number of its features."""
        return self.basis.width if self.basis else self._usual_width

    @property
    def is_curved(self) -> bool:
        return self.coding is not None and self.coding.line < len(self.coding.features)

    def straightened(self) -> "Column":
        """The column without the features that bend its line."""
        if not (self.is_curved and (coding := self.coding)):
            return self
        line = coding._replace(features=coding.features[:1]) if coding.is_ranked else None
        return self.but(coding=line)

    @property
    def _usual_width(self) -> int:
        if self.coding:
            return len(self.coding.features)
        return min(max(self.level_count - 1, 1), MAX_DUMMIES) if self.kind == "nominal" else 1

    def features(self, out: np.ndarray | None = None) -> np.ndarray:
        """The rows that stand for this column in a linear model; 0 where it is missing."""
        out = np.empty((self.width, len(self.values))) if out is None else out
        if self.basis is None:
            return self.encode(self.values, out)
        self.basis.fill(self, out)
        return out

    def encode(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Any values of this column, as its usual features."""
        out = np.empty((self._usual_width, len(values))) if out is None else out
        if self.coding:
            levels = self.coding.levels
            is_own = values is self.values and levels is self.levels
            nearest = (
                self.codes if is_own else np.searchsorted(levels[:-1] + np.diff(levels) / 2, values)
            )
            return np.multiply(
                self.coding.features.take(nearest, axis=1), ~np.isnan(values), out=out
            )
        if self.kind == "nominal":
            by_count = np.argsort(-np.diff(self.level_starts), kind="stable")
            places = np.append(np.minimum(np.argsort(by_count), MAX_DUMMIES), 0)
            dummies = np.arange(1, len(out) + 1)[:, None]
            return np.equal(places[np.searchsorted(self.levels, values)], dummies, out=out)
        # Centring on a median keeps the digits of values near 1e9, whatever the outliers.
        low, median, high = self.profile.low, self.profile.middle, self.profile.high
        _scale(_read_only(values), median, max(high - median, median - low) or 1.0, out[0])
        return out

    def bends(self, out: np.ndarray | None = None) -> np.ndarray:
        """Two bounded features that, with the usual one, can follow a step, a slope or a U."""
        out = np.empty((2, len(self.values))) if out is None else out
        np.subtract(self.quantiles, 0.5, out=out[1], dtype=float)
        np.square(out[1], out=out[0])
        out[1] *= out[0]
        return out


def _read_only(values: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(values, float).view()
    view.flags.writeable = False
    return view


@kernel
def _scale(values: np.ndarray, centre: float, scale: float, scaled: np.ndarray) -> None:
    for row in range(len(values)):
        scaled[row] = 0.0 if np.isnan(values[row]) else (values[row] - centre) / scale
