"""A factor that was written as 0/1 dummies is conditioned on as a whole.

A search conditions only on neighbours. A dummy whose level has an average effect is no neighbour,
and without it the other dummies do not separate the factor's effects.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgraph.table.derived import dummy_sets
from mgraph.table.table import Table


class Factor(NamedTuple):
    members: np.ndarray
    #: Whether every level has a dummy, so that any one of them follows from the rest.
    is_full: bool


def find_factors(table: Table) -> list[Factor]:
    factors = []
    for members in dummy_sets(table):
        columns = [table.columns[j] for j in members]
        is_full = sum(column.profile.at_high for column in columns) == columns[0].count
        factors.append(Factor(np.array(members), is_full))
    return factors


def with_whole_factors(
    questions: np.ndarray, factors: Sequence[Factor], neighbours: np.ndarray
) -> np.ndarray:
    """Add a factor's other dummies to each question that is given all those that join x and y.

    Waiting for all of those keeps them in the separating set, so that none passes for a collider.
    """
    x, y, given = questions[:, :1], questions[:, 1:2], questions[:, 2:]
    added = []
    for members, is_full in factors if given.size else ():
        is_given = (given[:, :, None] == members).any(axis=1)
        is_awaited = neighbours[x, members] & neighbours[y, members] & ~is_given
        is_due = is_given.any(axis=1) & ~(is_awaited | (x == members) | (y == members)).any(axis=1)
        is_added = is_due[:, None] & ~is_given
        if is_full:  # A redundant given column would make the question untestable.
            is_added &= is_added.cumsum(axis=1) > 1
        if is_added.any():
            added.append(np.where(is_added, members, -1))
    if not added:
        return questions
    given = -np.sort(-np.hstack([given, *added]), axis=1)  # The padding goes last.
    return np.hstack([x, y, given[:, (given >= 0).any(axis=0)]]).astype(np.int32, order="C")
