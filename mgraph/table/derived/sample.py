"""The numbers of a table on a sample of its rows, as they are or in logs."""

import math
from collections.abc import Sequence

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph.table.column import Column
from mgraph.table.derived.derivation import MIN_ROWS
from mgraph.table.precision import rounding_units
from mgraph.table.table import Table, spread_rows

FINEST = 1e-4
"""An error below this many standard deviations counts as none. Single precision makes such."""
FEW_GAPS = 0.005
"""Up to this share of the cells, it is quicker to take gaps from totals than to multiply."""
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
        self.raw = np.empty((len(columns), len(rows)))
        for column, raw in zip(columns, self.raw, strict=True):
            column.values.take(rows, out=raw, mode="clip")
        self.values = np.abs(self.raw) if in_logs else self.raw.copy()
        if in_logs:
            self.values[self.values == 0] = np.nan
            np.log(self.values, out=self.values)
        self.observed = np.empty(self.raw.shape, bool)
        self.centre, self.spread = _standardise(self.values, *_bulk(self.values), self.observed)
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
        values = self.values.astype(np.float32)
        products, gaps = values @ values.T, ~self.observed
        counts = _sums_where_held(self.observed.astype(np.float32), gaps).clip(1)
        means = _sums_where_held(values, gaps) / counts
        variances = _sums_where_held(np.square(values), gaps) / counts - means * means
        variances[(counts < MIN_ROWS) | (variances <= 1e-5)] = np.inf
        covariances = products / counts - means * means.T
        return (covariances / np.sqrt(variances * variances.T)).astype(float, order="C")


def _sums_where_held(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Entry [a, b] is the sum of row a of `values`, on the cells where row b has no gap."""
    if np.count_nonzero(gaps) > FEW_GAPS * gaps.size:
        return values @ (~gaps).astype(np.float32).T
    sums = np.tile(values.sum(axis=1), (len(values), 1))
    owners, cells = np.divmod(np.flatnonzero(gaps), gaps.shape[1])
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    sums[owners[firsts]] -= np.add.reduceat(values.take(cells, axis=1), firsts, axis=1).T
    return sums.T


def _bulk(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last percentile of each row of `values`."""
    ends = np.full((2, len(values)), np.nan)
    for index, row in enumerate(values):
        if len(cells := row.compress(row == row)):
            low = math.ceil((len(cells) - 1) / 100)
            for end, place in enumerate((low, len(cells) - 1 - low)):
                cells.partition(place)
                ends[end, index] = cells[place]
    return ends[0], ends[1]


@kernel
def _standardise(
    values: np.ndarray, lows: np.ndarray, highs: np.ndarray, observed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Standardise each row in place, mark its `observed` cells, and return centres and spreads."""
    centres, spreads = np.empty(len(values)), np.empty(len(values))
    for j in range(len(values)):
        cells, is_kept, low, high = values[j], observed[j], lows[j], highs[j]
        # One slipped decimal point can outweigh all other rows, so far-off cells are left out.
        reach = (high - low) / 2 if high > low else np.inf
        count, total, squares, unit = 0, 0.0, 0.0, 2 * reach
        for i in range(len(cells)):
            is_kept[i] = kept = (cells[i] >= low - reach) & (cells[i] <= high + reach)
            count += kept
            total += cells[i] if kept else 0.0
        centre = total / max(count, 1)
        if not high > low:
            unit = 0.0
            for i in range(len(cells)):
                unit = max(unit, abs(cells[i] - centre) if is_kept[i] else 0.0)
        # Squares of huge values would overflow. A constant column becomes zeros.
        unit = unit if unit > 1e-14 * abs(centre) else np.inf
        for i in range(len(cells)):
            cells[i] = (cells[i] - centre) / unit if is_kept[i] else 0.0
            squares += cells[i] * cells[i]
        spread = np.sqrt(squares / count) if squares > 0 else 1.0
        for i in range(len(cells)):
            cells[i] /= spread
        centres[j], spreads[j] = centre, spread * unit
    return centres, spreads
