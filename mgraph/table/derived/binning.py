"""Columns that are a binning or a regrouping of one other, or are constant within its groups."""

from collections.abc import Iterator, Sequence

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph.table.column import Column
from mgraph.table.derived.derivation import DETERMINED, MIN_ROWS, Derivation, Lookup
from mgraph.table.precision import step_of
from mgraph.table.table import Table


def find_binnings(table: Table, targets: Sequence[int] | None = None) -> Iterator[Derivation]:
    """Each way in which one column determines one of the `targets`, by default any column."""
    most_groups = max((c.level_count for c in table.columns if c.is_discrete), default=0)
    targets = [
        j
        for j in (range(len(table)) if targets is None else targets)
        if table.columns[j].is_discrete
        or (table.columns[j].profile.has_ties and table.columns[j].level_count <= most_groups)
    ]
    if not targets:
        return
    codes = np.array([table.columns[j].codes for j in targets])
    masks, levels = (
        table.mask_of[targets],
        np.array([table.columns[j].level_count for j in targets]),
    )
    # Ties are shuffled, or a file sorted by one column would seem to determine it.
    shuffle = np.random.default_rng(0).permutation(table.rows)
    for index, source in enumerate(table.columns):
        rows = shuffle[source.observed[shuffle]]
        ranks = source.codes[rows].astype(np.min_scalar_type(source.level_count))
        rows = rows[np.argsort(ranks, kind="stable")]
        groups = source.codes if source.is_discrete else np.zeros(table.rows, np.int32)
        # A two-valued column may mark a range in the middle, which takes two cuts.
        cuts = np.maximum(levels - 1, 2) * (not source.is_discrete)
        follows = _follow(rows, groups, codes, table.masks, masks, levels, cuts)
        for target in np.compress(follows, targets).tolist():
            column = table.columns[target]
            if target != index and (column.is_discrete or source.is_discrete):
                rule = _lookup(source, column)
                if source.is_discrete or not _is_blurred(source, column, rule):
                    yield Derivation(target, (index,), rule)


@kernel
def _follow(
    rows: np.ndarray,
    groups: np.ndarray,
    codes: np.ndarray,
    masks: np.ndarray,
    mask_of: np.ndarray,
    levels: np.ndarray,
    cuts: np.ndarray,
) -> np.ndarray:
    """For each target, whether its codes almost never change between neighbours of one group."""
    follows = np.zeros(len(codes), np.bool_)
    for target in range(len(codes)):
        code, observed, counts = codes[target], masks[mask_of[target]], np.zeros(levels[target])
        changes, neighbours, total, matches, previous = -cuts[target], 0, 0, 0.0, -1
        for row in rows:
            if observed[row]:
                if previous >= 0 and groups[row] == groups[previous]:
                    neighbours += 1
                    changes += code[row] != code[previous]
                    if changes > (1 - DETERMINED) * len(rows):
                        break
                matches += 2 * counts[code[row]] + 1
                counts[code[row]] += 1
                total += 1
                previous = row
        by_chance = neighbours * (1 - matches / max(total, 1) ** 2)
        is_telling = by_chance >= MIN_ROWS + cuts[target]
        follows[target] = is_telling and changes <= (1 - DETERMINED) * by_chance
    return follows


def _lookup(source: Column, target: Column) -> Lookup:
    """The target's commonest value at each value of the source."""
    both = source.observed & target.observed
    cells = source.codes[both].astype(np.int64) * target.level_count + target.codes[both]
    cells, counts = np.unique(cells, return_counts=True)
    at, found = np.divmod(
        cells[np.lexsort((-counts, cells // target.level_count))], target.level_count
    )
    at, first = np.unique(at, return_index=True)
    points, found = source.levels[at], found[first]
    if source.is_discrete:  # A level that never meets the target has no known value.
        values = np.full(source.level_count, np.nan)
        values[at] = target.levels[found]
        return Lookup((source.levels[:-1] + source.levels[1:]) / 2, values)
    # A lone value between two that agree was mistyped.
    support = np.bincount(source.codes[both])[at]
    lone = 1 + np.flatnonzero((found[:-2] == found[2:]) & (support[1:-1] == 1))
    found[lone] = found[lone - 1]
    ends = np.flatnonzero(np.diff(found))
    return Lookup((points[ends] + points[ends + 1]) / 2, target.levels[found[[*ends, -1]]])


def _is_blurred(source: Column, target: Column, rule: Lookup) -> bool:
    """Whether the rows that break the rule crowd round its cuts, as noise does and slips do not."""
    wrong = source.values[
        source.observed & target.observed & (rule([source.values]) != target.values)
    ]
    if len(wrong) < 2 or not len(rule.cuts):
        return False
    # Rounding can put the value next to a cut on either side of it.
    wrong = wrong[np.abs(wrong[:, None] - rule.cuts).min(axis=1) > step_of(source)]
    at, cuts = (np.searchsorted(source.values[source.order], one) for one in (wrong, rule.cuts))
    is_near = np.abs(at[:, None] - cuts).min(axis=1) < source.count / (10 * len(cuts))
    return bool(is_near.sum() > max(1, len(wrong) / 2))
