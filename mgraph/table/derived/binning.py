"""Discrete columns that are a binning or a regrouping of one other column."""

from collections.abc import Iterator

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph.table.derived.derivation import DETERMINED, MIN_ROWS, Derivation
from mgraph.table.table import Table


def find_binnings(table: Table) -> Iterator[Derivation]:
    targets = np.flatnonzero(table.is_discrete).tolist()
    if not targets:
        return
    # Ties are shuffled, or a file sorted by one column would seem to determine it.
    shuffle = np.random.default_rng(0).permutation(table.rows)
    for index, source in enumerate(table.columns):
        rows = shuffle[source.observed[shuffle]]
        ranks = source.codes[rows].astype(np.min_scalar_type(source.level_count))
        rows = rows[np.argsort(ranks, kind="stable")]
        groups = source.codes if source.is_discrete else np.zeros(table.rows, np.int32)
        for target in targets:
            column = table.columns[target]
            cuts = 0 if source.is_discrete else column.level_count - 1
            codes, observed, levels = column.codes, column.observed, column.level_count
            if target != index and _follows(rows, groups, codes, observed, levels, cuts):
                yield Derivation(target, (index,))


@kernel
def _follows(
    rows: np.ndarray,
    groups: np.ndarray,
    codes: np.ndarray,
    observed: np.ndarray,
    levels: int,
    cuts: int,
) -> bool:
    """Whether `codes` almost never change between neighbours in `rows` that share a group."""
    counts = np.zeros(levels)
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
