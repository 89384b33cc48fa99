"""Columns that are a weighted sum of others, as they are or in logs."""

import functools
from collections.abc import Iterator

import numpy as np

from mgraph._runtime.kernels import kernel, leaf
from mgraph._runtime.threads import in_parallel, slices
from mgraph.stats.moments import (
    PairMoments,
    moments_of_pair,
)
from mgraph.table.column import Column
from mgraph.table.derived.derivation import DETERMINED, MIN_ROWS, Derivation
from mgraph.table.table import Table, spread_rows

EXACT = 0.995
"""Above this R², what is left is taken for rounding."""
WORTH_CHECKING, WORTH_CHECKING_IF_COMPLETE = 0.9, 0.965
"""The screen uses pairwise correlations, which are rough where columns lack different rows."""
SCREENED_ROWS = 1000
MAX_SOURCES, MOST_WAYS = 25, 8


def find_linear(table: Table) -> Iterator[Derivation]:
    for group in _suspects(table):
        yield from _confirm([table.columns[j] for j in group], group)
    # A relation this tight shows in a few rows, so the screen in logs uses only a sample.
    if any(is_positive := [_is_positive(column) for column in table.columns]):
        fewest = max(table.overlap.min(), 1)
        rows = spread_rows(table.rows, int(SCREENED_ROWS * table.rows / fewest))
        sample = Table([_in_logs(column, rows) for column in table.columns])
        for group in _suspects(sample):
            if any(is_positive[j] for j in group):
                yield from _confirm([_in_logs(table.columns[j]) for j in group], group)


def _is_positive(column: Column) -> bool:
    return column.kind in ("continuous", "ordinal") and column.profile.low > 0


def _in_logs(column: Column, rows: np.ndarray | slice = slice(None)) -> Column:
    if column.kind == "nominal":  # It takes no part, so it needs no dummies.
        return Column(column.name, "continuous", np.zeros_like(column.values[rows]))
    values = column.values[rows]
    return Column(column.name, "continuous", np.log(values) if _is_positive(column) else values)


def _suspects(table: Table) -> list[list[int]]:
    """Groups in which, by pairwise correlations, some column nearly follows from the rest."""
    numeric = np.flatnonzero(~table.is_nominal)
    correlation = _correlations(table.pair_moments, table.feature_starts[numeric])
    enough = WORTH_CHECKING if len(table.incomplete) else WORTH_CHECKING_IF_COMPLETE
    screen = functools.partial(_screen, correlation, enough)
    parts = [(part.start, part.stop) for part in slices(len(numeric), 10 * correlation.size)]
    groups = {
        tuple(sorted(numeric[row[row >= 0]].tolist()))
        for rows in in_parallel(lambda part: screen(*part), parts)
        for row in rows
    }
    return sorted(map(list, groups))


@kernel
def _correlations(moments: PairMoments, features: np.ndarray) -> np.ndarray:
    """The pairwise correlations, with 0 for a pair that shares too few rows."""
    correlation = np.empty((len(features), len(features)))
    for i in range(len(features)):
        for j in range(len(features)):
            rows, of_i, of_j, shared = moments_of_pair(moments, features[i], features[j])
            is_usable = rows >= MIN_ROWS and of_i * of_j > 0
            correlation[i, j] = shared / np.sqrt(of_i * of_j) if is_usable else 0.0
    return correlation


@kernel
def _screen(correlation: np.ndarray, enough: float, start: int, stop: int) -> np.ndarray:
    """Rows of a target and the columns that explain `enough` of it, padded with -1."""
    size, count = len(correlation), 0
    groups = np.empty((MOST_WAYS * (stop - start), 1 + MAX_SOURCES), np.int64)
    work, offered = np.empty((MAX_SOURCES + 2, size)), np.empty(size)
    for target in range(start, stop):
        for j in range(size):
            offered[j] = j != target and correlation[target, j] != 0
        # A column can be determined in several ways, so search again without each answer.
        for _ in range(MOST_WAYS):
            groups[count, 0] = target
            if _select_forward(correlation, target, offered, work, groups[count, 1:]) < enough:
                break
            offered[groups[count, 1]] = 0
            count += 1
    return groups[:count]


@leaf
def _select_forward(
    correlation: np.ndarray, target: int, offered: np.ndarray, work: np.ndarray, chosen: np.ndarray
) -> float:
    """Add the best predictor of `target` to `chosen` until none helps, and return the R²."""
    size, variance, covariance, factor = len(correlation), work[0], work[1], work[2:]
    for j in range(size):
        variance[j], covariance[j] = 1.0, correlation[target, j]
    for count in range(MAX_SOURCES):
        chosen[count] = -1
    for count in range(MAX_SOURCES):
        # What is left could not be explained in the steps that remain by smaller gains than this.
        best, best_gain = -1, max(0.002, variance[target] / (2 * MAX_SOURCES))
        for j in range(size):
            if offered[j] * covariance[j] ** 2 > best_gain * variance[j] and variance[j] > 1e-3:
                best, best_gain = j, covariance[j] ** 2 / variance[j]
        if best < 0 or variance[target] <= (1 - DETERMINED) / 4:
            break
        new, scale = factor[count], 1 / np.sqrt(variance[best])
        for j in range(size):
            new[j] = correlation[best, j] * scale
        for k in range(count):
            slope = factor[k, best] * scale
            for j in range(size):
                new[j] -= slope * factor[k, j]
        gained = new[target]
        for j in range(size):
            variance[j] -= new[j] ** 2
            covariance[j] -= new[j] * gained
        chosen[count] = best
    return 1 - variance[target]


def _confirm(columns: list[Column], group: list[int]) -> Iterator[Derivation]:
    """Check each member of `group` against the rest, on the rows that hold them all."""
    complete = np.logical_and.reduce([column.observed for column in columns])
    if (rows := int(complete.sum())) < MIN_ROWS + 5 * (len(group) - 2):
        return
    covariance = np.cov([column.features()[0, complete] for column in columns], bias=True)
    spread = np.sqrt(covariance.diagonal())
    varying = np.flatnonzero(spread > 1e-12).tolist()
    correlation = covariance / np.maximum(np.outer(spread, spread), 1e-300)

    def unexplained(target: int, sources: list[int]) -> float:
        members = [target, *sources]
        block = correlation[np.ix_(members, members)] + 1e-9 * np.eye(len(members))
        return (rows - 1) / (rows - len(members)) / np.linalg.inv(block)[0, 0]

    for target in varying:
        sources = [member for member in varying if member != target]
        if unexplained(target, sources) > 1 - DETERMINED:
            continue
        while True:
            left, spare = min((unexplained(target, [*{*sources} - {s}]), s) for s in sources)
            if left > 1 - DETERMINED:
                break
            sources.remove(spare)
        yield Derivation(
            group[target],
            tuple(group[source] for source in sources),
            unexplained(target, sources) < 1 - EXACT,
        )
