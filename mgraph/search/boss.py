"""Best order score search (Andrews et al., NeurIPS 2023).

An order of the columns gives a DAG: each column grows a set of parents from those before it, then
shrinks it. The search moves each column in turn to its best place, until no move helps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.progress import report
from mgraph._runtime.threads import in_parallel
from mgraph.families.scores import Score
from mgraph.graph.knowledge import Constraints
from mgraph.search.grow_shrink import TIE, Families
from mgraph.search.moves import State, move_some

DEFAULT_RESTARTS = 20
BATCH = 4
RESTART_WORK = 5
"""A climb from a random order does about this many times the work of one from a good order."""
KICK_SECONDS = 1e-4
"""What a kick costs on a small graph, beside the families that it scores."""
SHORT = 1e-3
"""A climb that takes fewer seconds than this gains nothing from threads."""
AGREEMENT = 4
"""A search has converged if this many climbs from random starts reach its best score."""


@dataclass(frozen=True)
class Ordering:
    order: np.ndarray
    #: Entry [a, b] is True for the arrow a --> b.
    arrows: np.ndarray
    score: float


class Boss:
    """Climbs on one score. They share what has been scored, but no answer depends on that."""

    def __init__(self, score: Score, constraints: Constraints, allowed: np.ndarray) -> None:
        self.score, self.constraints = score, constraints
        self.allowed = allowed & ~constraints.forbidden
        self._precedes = constraints.required | constraints.later.T
        self._is_bound = self._precedes.any(axis=0) | self._precedes.any(axis=1)
        self._idle: list[Families] = []

    def search(
        self, start: np.ndarray, restarts: int, seed: int, seconds: float, converges: bool = False
    ) -> Ordering:
        """Climb from `start` and from random orders, and go on until the best climbs agree.

        `seconds` bounds the work, by an estimate that is the same on any machine and any threads.
        """
        # The first climbs run one by one on an empty memory, so their work can be counted exactly.
        self._idle.clear()
        rng = np.random.default_rng(seed)
        first = self.climb(start, rng)
        scored, cost = self._idle[0].used, self.score.cost(first.arrows)
        budget, before = seconds / cost - scored[2], scored[2]
        if budget < RESTART_WORK * before:
            return first
        climbs = _best_first([first, self.climb(self._start(rng), rng)])
        per_restart, before = max(scored[2] - before, 1), scored[2]
        for arrow in np.argwhere(first.arrows)[:BATCH].tolist() if converges else ():
            self._kicked(first, (arrow, rng))
        per_kick = (scored[2] - before) / BATCH + KICK_SECONDS * (1 + len(start) / 50) / cost
        restarts = int(min(restarts - 1, budget / 2 / per_restart))

        def climb(number: int) -> Ordering:
            rng = np.random.default_rng([seed, number])
            report("order search", number + 1, restarts)
            return first if should_hurry() else self.climb(self._start(rng), rng)

        for number in range(0, restarts, BATCH):
            if should_hurry():
                break
            numbers = range(number, min(number + BATCH, restarts))
            batch = in_parallel(climb, numbers, per_restart * cost < SHORT)
            climbs = _best_first([*climbs, *batch])[:DEFAULT_RESTARTS]
        if _agree(climbs) or not converges:
            return climbs[0]
        kicks = (budget - (restarts + 1) * per_restart) / per_kick
        return self._converge(climbs, seed, kicks, per_kick * cost < SHORT)

    def _converge(
        self, climbs: Sequence[Ordering], seed: int, kicks: float, is_light: bool
    ) -> Ordering:
        """Improve the climbs one by one, until enough of them end at the best score.

        Each is kicked out of its local optimum, by reversing one arrow after another and climbing
        again, until no kick helps. This is iterated local search. A part of the graph is kicked
        only if it differs from one in which the kicks have already failed.
        """
        ends: list[Ordering] = []
        for number, best in enumerate(climbs):
            rng = np.random.default_rng([seed, number, 1])
            waiting = _unlike(best.arrows, ends[0].arrows if ends else np.zeros_like(best.arrows))
            untried = rng.permutation(np.argwhere(waiting)).tolist()
            while untried and kicks >= BATCH and not should_hurry():
                if any(abs(end.score - best.score) < TIE for end in ends):
                    break
                batch = [*zip(untried[:BATCH], rng.spawn(BATCH), strict=False)]
                top = _best_first(in_parallel(partial(self._kicked, best), batch, is_light))[0]
                untried, kicks = untried[BATCH:], kicks - len(batch)
                if top.score > best.score + TIE:
                    waiting = _unlike(top.arrows, best.arrows)
                    for a, b in untried:
                        waiting[a, b] = waiting[b, a] = True
                    best, untried = top, rng.permutation(np.argwhere(waiting & top.arrows)).tolist()
            if _agree(ends := _best_first([*ends, best])):
                break
        return ends[0]

    def _kicked(self, found: Ordering, kick: tuple[list[int], np.random.Generator]) -> Ordering:
        (a, b), rng = kick
        turned = self.reversing(found, a, b, bool(rng.integers(2)), rng)
        return self.climb(turned.order, rng, found) if turned else found

    def reversing(
        self,
        found: Ordering,
        a: int,
        b: int,
        moves_a: bool,
        rng: np.random.Generator,
        is_thorough: bool = True,
    ) -> Ordering | None:
        """The best order nearby that has b before a, or None if the knowledge allows none.

        To get there either a moves on, or b moves back, with the columns that must go along.
        """
        precedes, order = self._precedes, found.order.tolist()
        low, high = order.index(a), order.index(b)
        if self.constraints.forbidden[b, a] or low > high:
            return None
        between = order[low : high + 1] if moves_a else order[low : high + 1][::-1]
        moved = between[:1]
        passed: list[int] = []
        for column in between[1:]:
            goes_along = self._is_bound[column] and (
                (precedes[moved, column] if moves_a else precedes[column, moved]).any()
            )
            (moved if goes_along else passed).append(column)
        if between[-1] in moved:
            return None
        order[low : high + 1] = passed + moved if moves_a else (passed + moved)[::-1]
        return self.climb(np.array(order), rng, found, (b, a), is_thorough)

    def climb(
        self,
        order: np.ndarray,
        rng: np.random.Generator,
        settled: Ordering | None = None,
        held: tuple[int, int] = (-1, -1),
        is_thorough: bool = True,
    ) -> Ordering:
        """Move each column in turn to its best place, until no move helps.

        Close to a `settled` optimum, only the columns in or beside a change need to be tried. A
        climb that is not thorough tries only the two that are `held` in order.
        """
        try:
            families = self._idle.pop()
        except IndexError:
            families = Families.empty(self.allowed, self.constraints.required)
        size = len(order)
        squares = np.zeros((2, size, size), bool)
        state = State(np.array(order), np.zeros(size), squares[0], squares[1], np.array(held))
        move_some(self.score, families, state, state.order[:0], 0)
        moved = True
        while moved:
            moved, waiting = False, rng.permutation(size)
            if not is_thorough:
                waiting = np.array(held)
            elif settled is not None:
                has_changed = (state.parents != settled.arrows.T).any(axis=1)
                parents = state.parents[has_changed] | settled.arrows.T[has_changed]
                waiting = waiting[(has_changed | parents.any(axis=0))[waiting]]
            while len(waiting) and not should_hurry():
                done, moves = move_some(self.score, families, state, waiting, self.score.batch)
                moved, waiting = moved or moves > 0, waiting[done:]
        self._idle.append(families)
        return Ordering(state.order, state.parents.T, state.scores.sum())

    def _start(self, rng: np.random.Generator) -> np.ndarray:
        """A random order that keeps to the tiers and to the required edges."""
        precedes, is_bound = self._precedes, self._is_bound
        order = rng.permutation(len(precedes))
        waiting = precedes.sum(axis=0) + np.where(is_bound, rng.random(len(order)), np.inf)
        for place in np.flatnonzero(is_bound[order]):
            order[place] = column = np.argmin(waiting)
            waiting -= precedes[column]
            waiting[column] = np.inf
        return order


def _unlike(arrows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The arrows at or beside a column that has other neighbours or colliders in the other DAG."""
    joined, joined_there = arrows | arrows.T, others | others.T
    differs = (joined != joined_there).any(axis=0)
    for child in np.flatnonzero((arrows != others).any(axis=0) & ~differs):
        near = np.flatnonzero(joined[child])
        both = [np.outer(one[near, child], one[near, child]) for one in (arrows, others)]
        differs[child] = np.triu((both[0] != both[1]) & ~joined[np.ix_(near, near)], 1).any()
    differs |= joined[differs].any(axis=0)
    return arrows & (differs | differs[:, None])


def _agree(climbs: Sequence[Ordering]) -> bool:
    return sum(one.score > climbs[0].score - TIE for one in climbs) >= AGREEMENT


def _best_first(found: Sequence[Ordering]) -> list[Ordering]:
    """Of scores that differ by rounding alone, the earliest comes first."""
    top = max(one.score for one in found)
    return sorted(found, key=lambda one: -min(one.score, top - TIE))
