"""Columns that are a binning or a regrouping of one other, or are constant within its groups."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.kernels import kernel
from mgraph._runtime.threads import in_parallel, slices
from mgraph.stats.sorting import stable_order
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
    sources: Sequence[int] = range(len(table))
    if (sampled := len(table.sampled_columns[0].values)) < table.rows:
        # A sample rules out most sources. It can have as many changes as the whole table has.
        changes, by_chance, _ = _changes(Table(table.sampled_columns), sources, targets, 0.25)
        share = min((1 - DETERMINED) * table.rows / sampled, 0.5)
        may_follow = (changes <= share * by_chance + 5) & np.not_equal.outer(sources, targets)
        sources = np.flatnonzero(may_follow.any(axis=1)).tolist()
    changes, by_chance, cuts = _changes(table, sources, targets, 1 - DETERMINED)
    follows = (by_chance >= MIN_ROWS + cuts) & (changes <= (1 - DETERMINED) * by_chance)
    for i, j in np.argwhere(follows).tolist():
        source, column = table.columns[sources[i]], table.columns[targets[j]]
        if source is not column and (column.is_discrete or source.is_discrete):
            rule = _lookup(source, column)
            if source.is_discrete or not _is_blurred(source, column, rule):
                yield Derivation(targets[j], (sources[i],), rule)


def _changes(table: Table, sources: Sequence[int], targets: list[int], most: float) -> np.ndarray:
    """How often each target changes between rows that are neighbours in each source.

    Returns the changes beyond the cuts that a binning needs, those that chance would make, and the
    cuts. Counting stops once the changes exceed the share `most` of the rows.
    """
    found = np.zeros((3, len(sources), len(targets)))
    if not len(sources):
        return found
    codes = np.array([table.columns[j].codes for j in targets])
    masks, levels = table.mask_of[targets], codes.max(axis=1) + 1
    # Ties are shuffled, or a file sorted by one column would seem to determine it.
    shuffle = np.random.default_rng(0).permutation(table.rows).astype(np.int32)

    def count(part: slice) -> None:
        for i in itertools.takewhile(lambda _: not should_hurry(), range(part.start, part.stop)):
            source = table.columns[sources[i]]
            rows = source.order
            if source.level_count < source.count:
                rows = shuffle.compress(source.observed.take(shuffle))
                rows = rows.take(stable_order(source.codes.take(rows), source.level_count))
            groups = source.codes.take(rows) if source.is_discrete else np.zeros_like(rows)
            # A two-valued column may mark a range in the middle, which takes two cuts.
            found[2, i] = np.maximum(levels - 1, 2) * (not source.is_discrete)
            _count_changes(rows, groups, codes, table.masks, masks, levels, most, *found[:, i])

    work = len(sources) * table.rows * (30 + 5 * most * len(targets))
    in_parallel(count, slices(len(sources), work))
    return found


@kernel
def _count_changes(
    rows: np.ndarray,
    groups: np.ndarray,
    codes: np.ndarray,
    masks: np.ndarray,
    mask_of: np.ndarray,
    levels: np.ndarray,
    most: float,
    changes: np.ndarray,
    by_chance: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Fill in each target's `changes` and `by_chance`, between neighbours of one group."""
    for target in range(len(codes)):
        code, observed, counts = codes[target], masks[mask_of[target]], np.zeros(levels[target])
        changed, limit = 0, int(most * len(rows) + cuts[target])
        neighbours, total, matches, last_group, last_code = 0, 0, 0.0, -1, -1
        for place in range(len(rows)):
            if observed[rows[place]]:
                group, own = groups[place], code[rows[place]]
                neighbours += group == last_group
                changed += (group == last_group) & (own != last_code)
                if changed > limit:
                    break
                matches += 2 * counts[own] + 1
                counts[own] += 1
                total, last_group, last_code = total + 1, group, own
        changes[target] = changed - cuts[target]
        by_chance[target] = neighbours * (1 - matches / max(total * total, 1))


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
