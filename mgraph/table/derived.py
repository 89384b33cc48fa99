"""Columns that others determine: age in months, BMI, a mean of repeats, a binning.

Given columns that determine it, a column is a constant, and so independent of everything. A search
that took this as evidence would strip it of its real edges.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mgraph.compute import kernel
from mgraph.table.column import Column
from mgraph.table.table import Table

DETERMINED = 0.98
"""The R² at which a set determines a column."""
EXACT = 0.995
WORTH_CHECKING = 0.9
"""The screen uses pairwise correlations, which are rough where columns lack different rows."""
MAX_SOURCES = 25
MIN_ROWS = 20


class Derivation(NamedTuple):
    column: int
    sources: tuple[int, ...]
    #: Whether so little is left that it is rounding, rather than noise.
    is_exact: bool = True


def find_derivations(table: Table) -> list[Derivation]:
    found = {*_steps(table)}
    numeric = np.flatnonzero(~table.is_nominal).tolist()
    found |= {*_linear(table, numeric)}
    logged = [_in_logs(column) for column in table.columns]
    if any(a is not b for a, b in zip(logged, table.columns, strict=True)):
        found |= {*_linear(Table(logged), numeric)}
    minimal = (
        one
        for one in found
        if not any(o.column == one.column and {*o.sources} < {*one.sources} for o in found)
    )
    # A relation can be found both as it is and in logs. Sorting keeps the exact one.
    return list({one[:2]: one for one in sorted(minimal)}.values())


def _in_logs(column: Column) -> Column:
    if column.kind in ("binary", "nominal") or column.values[column.order[0]] <= 0:
        return column
    logs = np.log(np.where(column.observed, column.values, 1))
    return column.with_basis(((logs - logs[column.order[0]]) * column.observed)[None])


def _linear(table: Table, numeric: list[int]) -> Iterator[Derivation]:
    place = np.ix_(*[table.feature_starts[numeric]] * 2)
    rows, variance, covariance = (moment[place] for moment in table.pair_moments)
    scale = np.sqrt(variance * variance.T)
    usable = (scale > 0) & (rows >= MIN_ROWS)
    correlation = np.divide(covariance, scale, out=np.zeros_like(scale), where=usable)
    examined = set()
    for target in range(len(numeric)):
        offered = usable[target].copy()
        offered[target] = False
        # A column can be determined in several ways, so search again without each answer.
        for _ in range(8):
            chosen = _select_forward(correlation, target, offered)
            if not len(chosen):
                break
            offered[chosen[0]] = False
            group = frozenset(numeric[i] for i in (target, *chosen))
            if group not in examined:
                examined.add(group)
                yield from _confirm(table, sorted(group))


@kernel
def _select_forward(correlation: np.ndarray, target: int, offered: np.ndarray) -> np.ndarray:
    """Add the best predictor of `target` until none helps. Empty if they explain too little."""
    size = len(correlation)
    factor = np.zeros((MAX_SOURCES, size))
    variance, covariance = np.ones(size), correlation[target].copy()
    chosen = np.empty(MAX_SOURCES, np.int64)
    count = 0
    while count < MAX_SOURCES and variance[target] > (1 - DETERMINED) / 4:
        best, best_gain = -1, 0.002
        for j in range(size):
            if offered[j] and variance[j] > 1e-3 and covariance[j] ** 2 / variance[j] > best_gain:
                best, best_gain = j, covariance[j] ** 2 / variance[j]
        if best < 0:
            break
        spread = np.sqrt(variance[best])
        for j in range(size):
            shared = correlation[best, j]
            for k in range(count):
                shared -= factor[k, best] * factor[k, j]
            factor[count, j] = shared / spread
        for j in range(size):
            variance[j] -= factor[count, j] ** 2
            covariance[j] -= factor[count, j] * factor[count, target]
        chosen[count] = best
        count += 1
    return chosen[: count if variance[target] < 1 - WORTH_CHECKING else 0]


def _confirm(table: Table, group: list[int]) -> Iterator[Derivation]:
    """Check each member of `group` against the rest, on the rows that hold them all."""
    complete = table.masks[table.mask_of[group]].all(axis=0)
    if (rows := int(complete.sum())) < MIN_ROWS + 5 * (len(group) - 2):
        return
    covariance = np.cov(table.features[table.feature_starts[group]][:, complete], bias=True)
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


def _steps(table: Table) -> Iterator[Derivation]:
    """Discrete columns that are a binning or a regrouping of one other column."""
    targets = np.flatnonzero(table.is_discrete).tolist()
    if not targets:
        return
    # Ties are shuffled, or a file sorted by one column would seem to determine it.
    shuffle = np.random.default_rng(0).permutation(table.rows)
    for index, source in enumerate(table.columns):
        rows = shuffle[source.observed[shuffle]]
        rows = rows[np.argsort(source.values[rows], kind="stable")]
        groups = source.codes if source.is_discrete else np.zeros(table.rows, np.int32)
        for target in targets:
            column = table.columns[target]
            cuts = 0 if source.is_discrete else column.level_count - 1
            if target != index and _follows(rows, groups, column.codes, column.observed, cuts):
                yield Derivation(target, (index,))


@kernel
def _follows(
    rows: np.ndarray, groups: np.ndarray, codes: np.ndarray, observed: np.ndarray, cuts: int
) -> bool:
    """Whether `codes` almost never change between neighbours in `rows` that share a group."""
    counts = np.zeros(len(codes))
    changes, neighbours, total, matches, previous = -cuts, 0, 0, 0.0, -1
    for row in rows:
        if observed[row]:
            if previous >= 0 and groups[row] == groups[previous]:
                neighbours += 1
                changes += codes[row] != codes[previous]
                if changes > (1 - DETERMINED) * len(rows):
                    return False
            matches += 2 * counts[codes[row]] + 1
            counts[codes[row]] += 1
            total += 1
            previous = row
    by_chance = neighbours * (1 - matches / max(total, 1) ** 2)
    return by_chance >= MIN_ROWS + cuts and changes <= (1 - DETERMINED) * by_chance


def is_determined(derivations: Sequence[Derivation], questions: np.ndarray) -> np.ndarray:
    """For each row (x, y, given…), whether the given columns determine x or y."""
    involved = sorted({column for one in derivations for column in (one.column, *one.sources)})
    slot = np.full(max(questions.max(), *involved) + 2, len(involved))
    slot[involved] = range(len(involved))
    ends, every = slot[questions[:, :2].T], np.arange(len(questions))
    known = np.zeros((len(involved) + 1, len(questions)), bool)
    known[slot[questions[:, 2:].T], every] = True
    known[-1] = False
    # Twice, since weight and height determine BMI, which determines its class.
    for column, sources, _ in [*derivations] * 2:
        known[slot[column]] |= known[slot[list(sources)]].all(axis=0)
    return known[ends, every].any(axis=0)
