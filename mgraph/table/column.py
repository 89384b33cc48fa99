"""One typed column, in the forms that tests need: ranks, level codes and features."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mgraph.compute import kernel

KINDS = ("continuous", "binary", "ordinal", "nominal")

MAX_DUMMIES = 63
"""Beyond this, a nominal column's rarest levels share one dummy: moments cost its square."""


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
    basis: np.ndarray | None = None

    @property
    def is_discrete(self) -> bool:
        return self.kind != "continuous"

    @cached_property
    def observed(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def order(self) -> np.ndarray:
        """The observed rows, from the smallest value to the largest."""
        rows = np.flatnonzero(self.observed)
        return rows[np.argsort(self.values[rows])].astype(np.int32)

    @cached_property
    def _starts_level(self) -> np.ndarray:
        """For each row of `order`, whether its value is a new one."""
        ascending = self.values[self.order]
        return np.concatenate(
            [np.ones(min(len(ascending), 1), bool), ascending[1:] != ascending[:-1]]
        )

    @cached_property
    def level_count(self) -> int:
        return int(np.count_nonzero(self._starts_level))

    @cached_property
    def levels(self) -> np.ndarray:
        """The distinct values, ascending."""
        return self.values[self.order[self._starts_level]]

    @cached_property
    def codes(self) -> np.ndarray:
        """Each value's position in `levels`; 0 where missing."""
        return np.searchsorted(self.levels, self.values).astype(np.int32) * self.observed

    @cached_property
    def quantiles(self) -> np.ndarray:
        """Each value's mid-rank, between 0 and 1; one half where missing."""
        return _mid_ranks(self.order, self._starts_level, len(self.values))

    def label(self, value: float) -> Any:
        if self.labels is not None:
            return self.labels[int(value)]
        return int(value) if float(value).is_integer() else float(value)

    def with_basis(self, basis: np.ndarray) -> "Column":
        """The same column, with what it has cached, standing as other features."""
        twin = copy.copy(self)
        object.__setattr__(twin, "basis", basis)
        return twin

    def features(self) -> np.ndarray:
        """The rows that stand for this column in a linear model; 0 where it is missing."""
        return self.encode(self.values) if self.basis is None else self.basis

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Any values of this column, as its usual features."""
        if self.kind == "nominal":
            by_count = np.argsort(-np.bincount(self.codes[self.observed]), kind="stable")
            places = np.append(np.minimum(np.argsort(by_count), MAX_DUMMIES), 0)
            dummies = np.arange(1, max(places.max(), 1) + 1)[:, None]
            return (places[np.searchsorted(self.levels, values)] == dummies).astype(float)
        # Centring on the median keeps the digits of values near 1e9, whatever the outliers.
        low, median, high = self.values[self.order[[0, len(self.order) // 2, -1]]]
        return _scaled(values, median, max(high - median, median - low) or 1.0)[None]

    def bends(self) -> np.ndarray:
        """Two bounded features that, with the usual one, can follow a step, a slope or a U."""
        centred = self.quantiles - 0.5
        square = centred * centred
        return np.stack([square, square * centred])


@kernel
def _mid_ranks(order: np.ndarray, starts_level: np.ndarray, rows: int) -> np.ndarray:
    ranks = np.full(rows, 0.5, np.float32)
    start = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or starts_level[stop]:
            for position in range(start, stop):
                ranks[order[position]] = (start + stop) / (2 * len(order))
            start = stop
    return ranks


@kernel
def _scaled(values: np.ndarray, centre: float, scale: float) -> np.ndarray:
    scaled = np.empty(len(values))
    for row in range(len(values)):
        scaled[row] = 0.0 if np.isnan(values[row]) else (values[row] - centre) / scale
    return scaled
