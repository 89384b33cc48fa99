"""The numbers of a table on a sample of its rows, as they are or in logs."""

from collections.abc import Sequence

import numpy as np

from mgraph.table.column import Column
from mgraph.table.derived.derivation import MIN_ROWS
from mgraph.table.precision import rounding_units
from mgraph.table.table import Table, spread_rows

FINEST = 1e-4
"""An error below this many standard deviations counts as none. Single precision makes such."""
SAMPLED_ROWS, MOST_CELLS = 1000, 1_000_000


def sampled_rows(table: Table) -> np.ndarray:
    """An exact relation shows in a few rows, but sparse columns need more to meet in."""
    wanted = SAMPLED_ROWS * table.rows // max(int(table.overlap.min()), 1)
    count = max(SAMPLED_ROWS, min(wanted, MOST_CELLS // len(table)))
    return np.arange(table.rows)[spread_rows(table.rows, count)]


class Sample:
    """Standardised values, which are 0 where `observed` is False."""

    def __init__(self, columns: Sequence[Column], rows: np.ndarray, in_logs: bool) -> None:
        self.columns, self.in_logs = columns, in_logs
        self.raw = np.array([column.values[rows] for column in columns])
        values = np.log(np.abs(np.where(self.raw == 0, np.nan, self.raw))) if in_logs else self.raw
        low, high = _bulk(values)
        # One slipped decimal point can outweigh all other rows, so far-off cells are left out.
        reach = np.where(high > low, (high - low) / 2, np.inf)
        self.observed = (values >= low - reach) & (values <= high + reach)
        counts = self.observed.sum(axis=1).clip(1)
        values = np.where(self.observed, values, 0)
        self.centre = values.sum(axis=1) / counts
        values = (values - self.centre[:, None]) * self.observed
        largest = np.abs(values).max(axis=1)
        largest[largest <= 1e-14 * np.abs(self.centre)] = np.inf  # The column is constant.
        values /= largest[:, None]  # Squares of huge values would overflow.
        spread = np.sqrt((values * values).sum(axis=1) / counts)
        spread[spread == 0] = 1
        self.values, self.spread = values / spread[:, None], spread * largest
        self._slack: dict[int, np.ndarray] = {}

    def slack(self, column: int) -> np.ndarray:
        """The most by which rounding can have moved each standardised value."""
        if column not in self._slack:
            half = rounding_units(self.columns[column], self.raw[column]) / 2
            if self.in_logs:
                size = np.where(self.observed[column], np.abs(self.raw[column]), np.inf)
                half = -np.log1p(-np.minimum(half / size, 0.9))
            self._slack[column] = half / self.spread[column]
        return self._slack[column]

    def rows_with(self, columns: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(self.observed[list(columns)].all(axis=0))

    def correlations(self) -> np.ndarray:
        """Each pair's correlation on the rows that hold both, or 0 if those are too few."""
        products = self.values @ self.values.T
        masks = self.observed.astype(np.float32)
        values = self.values.astype(np.float32)
        counts = (masks @ masks.T).clip(1)
        means = values @ masks.T / counts
        variances = (values * values) @ masks.T / counts - means * means
        is_usable = (counts >= MIN_ROWS) & (variances > 1e-5) & (variances.T > 1e-5)
        scale = np.sqrt(np.where(is_usable, variances * variances.T, np.inf))
        return (products / counts - means * means.T) / scale


def _bulk(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last percentile of each row of `values`, as columns."""
    ascending, last = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True) - 1
    skipped = np.ceil(last / 100).astype(int)
    low, high = (np.take_along_axis(ascending, at, axis=1) for at in (skipped, last - skipped))
    return low, high
