"""Keeping the dummies of one factor exclusive in a completed table."""

from collections.abc import Sequence

import numpy as np

from mgraph.imputation.protocol import draw_levels
from mgraph.table.table import Table


def spread_factor(table: Table, members: Sequence[int], factor: np.ndarray) -> list[np.ndarray]:
    """The dummies that stand for these values of `as_factor(table, members)`."""
    return [table.columns[j].levels[(factor == k).astype(int)] for k, j in enumerate(members)]


def make_exclusive(
    table: Table,
    members: Sequence[int],
    values: list[np.ndarray],
    known: list[np.ndarray],
    rng: np.random.Generator,
) -> None:
    """Mend, in place, the rows that have too many high dummies or too few. `known` cells stay."""
    observed = np.array([known[j] for j in members]).T
    is_high = np.array([values[j] == table.columns[j].levels[1] for j in members]).T
    has_reference = (observed.all(axis=1) & ~is_high.any(axis=1)).any()
    count = is_high.sum(axis=1)
    rows = np.flatnonzero(((count > 1) | (count == 0) & ~has_reference) & ~observed.all(axis=1))
    # An observed dummy wins. Failing that an imputed one does, and failing that any missing one.
    rank = np.where(is_high, 2 + observed, ~observed)[rows]
    shares = (is_high & observed).sum(axis=0) / observed.sum(axis=0)
    factor = draw_levels((rank == rank.max(axis=1, keepdims=True)) * shares, rng)
    for j, cells in zip(members, spread_factor(table, members, factor), strict=True):
        values[j][rows] = np.where(known[j][rows], values[j][rows], cells)
