"""The one move of order search: taking a column out, and putting it back where it is best."""

from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import inner, kernel, leaf
from mgraph.families.scores import Score
from mgraph.search.grow_shrink import TIE, Families, best_parents


class State(NamedTuple):
    order: np.ndarray
    #: For each column in this order: its score, its parents and what it watches.
    scores: np.ndarray
    parents: np.ndarray
    watched: np.ndarray
    #: Two columns, of which the first must stay before the second; or -1 twice.
    held: np.ndarray


@inner
def _refresh(score: Score, families: Families, state: State, moved: int) -> None:
    """Find again the parents that can have changed; all of them if `moved` is -1."""
    before = np.zeros(len(state.order), np.bool_)
    for child in state.order:
        if moved < 0 or child == moved or state.watched[child, moved]:
            state.scores[child], count = best_parents(
                score, families, child, before, state.watched[child]
            )
            for column in range(len(before)):
                state.parents[child, column] = False
            for index in range(count):
                state.parents[child, families.parents[index]] = True
        before[child] = True


@kernel
def move_some(
    score: Score, families: Families, state: State, columns: np.ndarray, batch: int
) -> tuple[int, int]:
    """Move columns until `batch` new families are scored. Return how many were tried, and moved.

    With no columns it finds the parents of a new order, which spares a second kernel.
    """
    if not len(columns):
        _refresh(score, families, state, np.int64(-1))  # type: ignore[arg-type]
    order, done, moves, stop = state.order, 0, 0, families.used[2] + batch
    while done < len(columns) and families.used[2] < stop:
        column, done = columns[done], done + 1
        home, place = _best_place(score, families, state, column)
        if place != home:
            step = 1 if place > home else -1
            for index in range(home, place, step):
                order[index] = order[index + step]
            order[place], moves = column, moves + 1
            _refresh(score, families, state, column)
    return done, moves


@inner
def _best_place(score: Score, families: Families, state: State, column: int) -> tuple[int, int]:
    """Where `column` is, and the first place that is best for it if any is better than that."""
    size, home, lacking = len(state.order), 0, 0
    while state.order[home] != column:
        home += 1
    while families.required[column, lacking] >= 0:
        lacking += 1
    first, second = state.held[0], state.held[1]
    lacking += column == second
    flags = np.zeros((3, size), np.bool_)
    before, watched, unused = flags[0], flags[1], flags[2]
    # The total is up to a constant: the column's own score, and what those before it give up.
    own, passed, is_stale, at_home, top, best = 0.0, 0.0, True, 0.0, -np.inf, home
    for place in range(size):
        if is_stale and not lacking:
            own, is_stale = best_parents(score, families, column, before, watched)[0], False
        if place == home:
            at_home = own + passed
        if not lacking and own + passed > top + TIE / 2:
            top, best = own + passed, place
        if place == size - 1:
            break
        other = state.order[place + (place >= home)]
        if _requires(families, other, column) or (column == first and other == second):
            break
        if state.watched[other, column]:
            before[column] = place < home
            change = best_parents(score, families, other, before, unused)[0] - state.scores[other]
            passed, before[column] = passed + (change if place >= home else -change), False
        before[other], is_stale = True, is_stale or watched[other]
        lacking -= _requires(families, column, other)
        lacking -= column == second and other == first
    return home, best if top > at_home + TIE else home


@leaf
def _requires(families: Families, child: int, parent: int) -> bool:
    for index in range(families.required.shape[1]):
        if families.required[child, index] == parent:
            return True
    return False
