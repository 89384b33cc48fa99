"""One factor that was written as several 0/1 columns, with or without its reference level."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from mgraph.table.column import Column
from mgraph.table.derived.binning import find_binnings
from mgraph.table.table import Table

EVIDENCE = 8.0
"""A dummy's chance to miss the rest of its set is below exp(-EVIDENCE) over the candidates."""
FEW_LEVELS = 12
"""A column with more levels could keep a few rare dummies apart by chance."""


def dummy_sets(table: Table) -> list[tuple[int, ...]]:
    """Groups of two-valued columns that are missing together, and never high in the same row.

    Where the table also holds the factor itself, its dummies are derived columns and not a set.
    """
    found = exclusive_sets(table, missing_together=True)
    binnings = find_binnings(table, [column for members in found for column in members])
    derived = {one.column for one in binnings if table.columns[one.sources[0]].level_count > 2}
    found = [members for members in found if 2 * len(derived & {*members}) <= len(members)]
    return [members for members in found if not _are_kept_apart(table, members)]


def _are_kept_apart(table: Table, members: Sequence[int]) -> bool:
    """Whether another column explains why they never meet, as sex does for two cancers."""
    factor = as_factor(table, members)
    rows = np.flatnonzero(factor.values < len(members))
    if len(rows) == factor.count:  # One of them is high in every row.
        return False
    which = factor.values[rows].astype(int)
    for j, other in enumerate(table.columns):
        if j not in members and other.is_discrete and other.level_count <= FEW_LEVELS:
            held = other.observed[rows]
            meets = np.zeros((other.level_count, len(members)), bool)
            meets[other.codes[rows[held]], which[held]] = True
            if (
                2 * held.sum() > len(rows)
                and meets.any(axis=0).all()
                and meets.sum(axis=1).max() == 1
            ):
                return True
    return False


def exclusive_sets(table: Table, missing_together: bool) -> list[tuple[int, ...]]:
    """Groups of two-valued columns that are never high in the same row, beyond what chance does."""
    two_valued = np.array([c.is_discrete and c.level_count == 2 for c in table.columns])
    groups = table.mask_of * missing_together
    found = []
    for label in np.unique(groups[two_valued]):
        group = np.flatnonzero(two_valued & (groups == label))
        if len(group) > 1:
            is_high = np.array([table.columns[j].codes for j in group], np.float32)
            sets = _exclusive(is_high, table.masks[table.mask_of[group]])
            found += [tuple(sorted(group[members].tolist())) for members in sets]
    return sorted(found)


def as_factor(table: Table, members: Sequence[int]) -> Column:
    """The dummies as one nominal column, under the name of the first.

    Its value is the place in `members` of the dummy that is high, or `len(members)` if none is.
    """
    columns = [table.columns[j] for j in members]
    is_high = np.array([*(column.codes for column in columns), np.ones(table.rows, np.int32)])
    values = np.where(columns[0].observed, is_high.argmax(axis=0), np.nan)
    labels = (*(column.name for column in columns), "none of these")
    return Column(columns[0].name, "nominal", values, labels)


def _exclusive(is_high: np.ndarray, observed: np.ndarray) -> Iterator[np.ndarray]:
    """Disjoint sets of rows of `is_high` that never overlap, the best attested first."""
    counts, rows = is_high.sum(axis=1, dtype=float), observed.sum(axis=1)
    never_meet = is_high @ is_high.T == 0
    needed = EVIDENCE + np.log(len(counts))
    free, waiting = never_meet.any(axis=1), {}
    stale = np.flatnonzero(free).tolist()
    while True:
        for seed in stale:
            members, open_ = [seed], never_meet[seed] & free
            while open_.any():
                members.append(int(np.argmax(counts * open_)))
                open_ &= never_meet[members[-1]]
            kept = np.array(members)
            # Entry [a, b] counts the rows in which a is observed and b is high.
            beside = (observed[kept].astype(np.float32) @ is_high[kept].T).astype(float)
            while len(kept) > 1 and (evidence := _evidence(beside, rows[kept])).min() < needed:
                stay = np.arange(len(kept)) != evidence.argmin()
                kept, beside = kept[stay], beside[stay][:, stay]
            if len(kept) > 1:
                waiting[seed] = (evidence.sum(), kept)
        if not waiting:
            return
        best = max(waiting.values(), key=lambda one: one[0])[1]
        yield best
        free[best] = False
        spoilt = [seed for seed, (_, kept) in waiting.items() if not free[[seed, *kept]].all()]
        waiting = {seed: one for seed, one in waiting.items() if seed not in spoilt}
        stale = [seed for seed in spoilt if free[seed]]


def _evidence(beside: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each dummy, minus the log of the chance that its rows would all miss the others'."""
    counts = beside.diagonal()
    room = rows - (beside.sum(axis=1) - counts)
    ways = special.gammaln(rows + 1) - special.gammaln(rows - counts + 1)
    return ways - special.gammaln(room + 1) + special.gammaln(room - counts + 1)
