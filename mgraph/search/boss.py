"""Best order score search (Andrews et al., NeurIPS 2023).

An order of the columns gives a DAG: each column grows a set of parents from those before it, then
shrinks it. The search moves each column in turn to its best place, until no move helps.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.kernels import inner, kernel, leaf
from mgraph._runtime.progress import report
from mgraph._runtime.threads import in_parallel, thread_count
from mgraph.families.scores import Score
from mgraph.graph.knowledge import Constraints
from mgraph.search.grow_shrink import TIE, Families, best_parents

DEFAULT_RESTARTS = 20


class _State(NamedTuple):
    order: np.ndarray
    #: For each column in this order: its score, its parents and what it watches.
    scores: np.ndarray
    parents: np.ndarray
    watched: np.ndarray


@dataclass(frozen=True)
class Ordering:
    order: list[int]
    #: Entry [a, b] is True for the arrow a --> b.
    arrows: np.ndarray
    score: float


@dataclass(frozen=True)
class Boss:
    score: Score
    constraints: Constraints
    allowed: np.ndarray

    def search(self, restarts: int, seed: int) -> Ordering:
        """The best of several climbs. Each has its own stream, so threads cannot matter."""
        workers = min(thread_count(), restarts)
        records: dict[int, Ordering] = {}

        def climb_some(first: int) -> None:
            allowed = self.allowed & ~self.constraints.forbidden
            families, top = Families.empty(allowed, self.constraints.required), -np.inf
            for restart in range(first, restarts, workers):
                found = self._climb(families, np.random.default_rng([seed, restart]))
                if found.score > top or restart == first:
                    records[restart], top = found, found.score
                if should_hurry():
                    return
                if first == 0:
                    report("order search", restart + 1, restarts)

        in_parallel(climb_some, range(workers))
        top = max(one.score for one in records.values())
        return next(one for _, one in sorted(records.items()) if one.score >= top - TIE)

    def _climb(self, families: Families, rng: np.random.Generator) -> Ordering:
        size = len(self.allowed)
        squares = np.zeros((2, size, size), bool)
        state = _State(self._start(rng), np.zeros(size), *squares)
        _refresh(self.score, families, state, -1)
        moved = True
        while moved:
            moved, waiting = False, rng.permutation(size)
            while len(waiting) and not should_hurry():
                done, moves = _move_some(self.score, families, state, waiting, self.score.batch)
                moved, waiting = moved or moves > 0, waiting[done:]
        return Ordering(state.order.tolist(), state.parents.T, state.scores.sum())

    def _start(self, rng: np.random.Generator) -> np.ndarray:
        """A random order that keeps to the tiers and to the required edges."""
        precedes = self.constraints.required | self.constraints.later.T
        order = rng.permutation(len(precedes))
        is_bound = precedes.any(axis=0) | precedes.any(axis=1)
        waiting = precedes.sum(axis=0) + np.where(is_bound, rng.random(len(order)), np.inf)
        for place in np.flatnonzero(is_bound[order]):
            order[place] = column = np.argmin(waiting)
            waiting -= precedes[column]
            waiting[column] = np.inf
        return order


@kernel
def _refresh(score: Score, families: Families, state: _State, moved: int) -> None:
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
def _move_some(
    score: Score, families: Families, state: _State, columns: np.ndarray, batch: int
) -> tuple[int, int]:
    """Move columns until `batch` new families are scored. Return how many were tried, and moved."""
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
def _best_place(score: Score, families: Families, state: _State, column: int) -> tuple[int, int]:
    """Where `column` is, and the first place that is best for it if any is better than that."""
    size, home, lacking = len(state.order), 0, 0
    while state.order[home] != column:
        home += 1
    while families.required[column, lacking] >= 0:
        lacking += 1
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
        if _requires(families, other, column):
            break
        if state.watched[other, column]:
            before[column] = place < home
            change = best_parents(score, families, other, before, unused)[0] - state.scores[other]
            passed, before[column] = passed + (change if place >= home else -change), False
        before[other], is_stale = True, is_stale or watched[other]
        lacking -= _requires(families, column, other)
    return home, best if top > at_home + TIE else home


@leaf
def _requires(families: Families, child: int, parent: int) -> bool:
    for index in range(families.required.shape[1]):
        if families.required[child, index] == parent:
            return True
    return False
