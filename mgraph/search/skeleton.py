"""The stable skeleton search (Colombo and Maathuis, JMLR 2014).

At each depth, every remaining edge x — y is tested given sets of that size from the neighbours of
x and of y. Neighbours are frozen within a depth, so the order of the edges cannot matter. The
same search finds PC's skeleton, runs the correction pass, and finds the causes of missingness.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.progress import report
from mgraph.independence.questions import Ask
from mgraph.search.candidates import Candidates
from mgraph.search.evidence import Evidence

POOL_CELLS = 2**21
"""Pairs are taken in groups whose pools hold at most this many entries."""
BATCH = 20_000
"""The most questions that are asked at once, unless the caller knows their cost better."""


class OutOfTime(Exception):
    """The deadline passed between two batches of questions."""


class Skeleton:
    """The state of a search. `neighbours[x]` marks what x is still joined to.

    It need not be symmetric: an indicator has its candidate causes, and they do not have it.
    A column z is never conditioned on for a pair if `barred[z]` marks both of its ends.
    """

    def __init__(
        self,
        pairs: np.ndarray,
        neighbours: np.ndarray,
        alpha: float,
        batch: int = BATCH,
        *,
        required: np.ndarray | None = None,
        barred: np.ndarray | None = None,
        max_depth: int | None = None,
    ) -> None:
        self.evidence = Evidence(pairs)
        self.neighbours = neighbours.copy()
        x, y = pairs.T.astype(int)
        #: Where each pair stands in a flattened matrix, one way round and the other.
        self._cells = np.array([x * len(neighbours) + y, y * len(neighbours) + x])
        #: The pairs that the search starts with.
        self.offered = neighbours.take(self._cells[0])
        self.alpha, self.batch = alpha, batch
        self.required = (
            np.zeros(len(pairs), bool) if required is None else required.take(self._cells[0])
        )
        self.barred = np.zeros_like(neighbours) if barred is None else barred
        self.max_depth = math.inf if max_depth is None else max_depth
        #: The unconditional effect of each pair, which ranks the conditioning sets.
        self.strength = np.zeros(neighbours.shape)
        self.hit_depth_limit = False
        #: The stages that left some conditioning sets untried.
        self.hit_set_limit: set[str] = set()

    @property
    def separated(self) -> np.ndarray:
        return self.evidence.p > self.alpha

    @property
    def untested(self) -> np.ndarray:
        return np.isnan(self.evidence.p)

    @property
    def joined(self) -> np.ndarray:
        return (self.evidence.p <= self.alpha) & self.offered | self.required

    @property
    def undecided(self) -> np.ndarray:
        """The pairs that no test could judge, and that the knowledge neither requires nor bars."""
        return self.untested & ~self.required & self.offered

    @cached_property
    def pair_at(self) -> np.ndarray:
        """The position of each pair of columns in the evidence."""
        places = np.full(self.neighbours.shape, -1, np.int32)
        places.ravel()[self._cells] = np.arange(len(self.required), dtype=np.int32)
        return places

    def remove(self, chosen: np.ndarray) -> None:
        self.neighbours.ravel()[self._cells.take(chosen, axis=1)] = False

    def set_strength(self) -> None:
        """Take each pair's strength from its evidence so far."""
        self.strength.ravel()[self._cells] = self.evidence.best["effect"]

    def candidates(
        self, chosen: np.ndarray, size: int, pools: np.ndarray | None = None
    ) -> Candidates:
        pools = self.neighbours if pools is None else pools
        return Candidates(
            self.evidence.pairs.take(chosen, axis=0), pools, self.strength, self.barred, size
        )

    def in_groups(self, chosen: np.ndarray, size: int) -> list[np.ndarray]:
        """Split the pairs into groups whose candidate sets fit in memory."""
        degree = np.count_nonzero(self.neighbours, axis=1).max() if size else 1
        step = max(1, POOL_CELLS // max(degree, 1))
        return [chosen[start : start + step] for start in range(0, len(chosen), step)]

    def answers(
        self, ask: Ask, questions: np.ndarray, stage: str, done: float, total: float
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Ask in batches, and yield each with its answers. `done` and `total` are for progress."""
        depth = questions.shape[1] - 2
        # Questions with no conditioning set are the cheapest, and gain most from large batches.
        step = self.batch * (1 if depth else 10)
        for start in range(0, len(questions), step):
            if should_hurry():
                raise OutOfTime
            part = slice(start, start + step)
            answers = ask(questions[part])
            report(stage, min(done + start + len(answers), total), total, depth, len(answers))
            yield part, answers

    def search(
        self,
        ask: Ask,
        stage: str,
        chosen: np.ndarray,
        max_sets: int | None = None,
        first_depth: int = 0,
        pools: np.ndarray | None = None,
    ) -> None:
        """Try to separate the `chosen` pairs, with up to `max_sets` sets a side at each depth.

        `pools[x]` marks the columns to condition on for x, if those are not its neighbours.
        """
        for depth in itertools.count(first_depth):
            if not len(chosen):
                return
            testable = np.zeros(len(self.required), bool)
            try:
                for group in self.in_groups(chosen, depth):
                    candidates = self.candidates(group, depth, pools)
                    if depth > self.max_depth:
                        self.hit_depth_limit |= bool(candidates.counts.any())
                    else:
                        self._try_sets(ask, stage, group, candidates, max_sets, testable)
            except OutOfTime:
                testable[:] = False
            if depth == 0 and not self.strength.any():
                self.set_strength()
            self.remove(chosen[~self.joined[chosen]])
            # If no set of this size was testable, no larger one is: it has fewer rows still.
            chosen = np.flatnonzero(testable & ~self.separated)

    def _try_sets(
        self,
        ask: Ask,
        stage: str,
        group: np.ndarray,
        candidates: Candidates,
        max_sets: int | None,
        testable: np.ndarray,
    ) -> None:
        """Try the sets in ever larger rounds, since one of the first few separates most pairs."""
        counts = np.minimum(candidates.counts, max_sets or np.iinfo(int).max)
        total, start = counts.sum(dtype=float), 0
        while True:
            unsettled = ~(self.evidence.p[group] > self.alpha)[candidates.pair_of]
            sides = np.flatnonzero(unsettled & (counts > start))
            if not len(sides):
                break
            # Tiny rounds cost more in overhead than they save in tests.
            step = min(max(1 + 4 * start, 64 // len(sides)), self.batch // len(sides))
            stop = min(start + max(step, 1), counts[sides].max())
            questions, pair_of = candidates.questions(sides, start, stop)
            done = total - (counts[sides] - start).sum(dtype=float)
            for part, answers in self.answers(ask, questions, stage, done, total):
                pairs = group[pair_of[part]]
                self.evidence.record(pairs, questions[part], answers)
                testable[pairs[~np.isnan(answers["p"])]] = True
            start = stop
        if (unsettled & (candidates.counts > counts)).any():
            self.hit_set_limit.add(stage)
