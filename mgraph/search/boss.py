"""Best order score search (Andrews et al., NeurIPS 2023).

An order of the columns gives a DAG: each column grows a set of parents from those before it, then
shrinks it. The search moves each column in turn to its best place, until no move helps.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mgraph.graph.knowledge import Constraints
from mgraph.search.pace import OutOfTime, Pace, Progress

Around = Callable[[int, np.ndarray], np.ndarray]
"""All that the search knows of the data: the scores of a family and of its neighbours."""

TIE = 1e-6
DEFAULT_RESTARTS = 20


def members(columns: int) -> list[int]:
    """Sets of columns are held as the bits of an integer."""
    found = []
    while columns:
        found.append((columns & -columns).bit_length() - 1)
        columns &= columns - 1
    return found


def as_bits(marked: np.ndarray) -> int:
    return int.from_bytes(np.packbits(marked, bitorder="little").tobytes(), "little")


@dataclass(slots=True)
class _Step:
    """One set of parents: its score, what would improve it (best first), and what to drop."""

    score: float
    additions: list[int]
    helpful: int
    removal: int


class Family:
    """Grow and shrink for one child, remembering every set that it has scored."""

    def __init__(
        self, around: Around, child: int, allowed: np.ndarray, required: np.ndarray
    ) -> None:
        self.around, self.child = around, child
        self.allowed, self.optional = allowed & ~required, ~required
        self.required = as_bits(required)
        self.steps: dict[int, _Step] = {}

    def _score(self, parents: int) -> _Step:
        listed = np.array(members(parents), np.int64)
        scores = self.around(self.child, listed)
        gains = scores - scores[self.child]
        helps = gains > TIE
        droppable = listed[(helps & self.optional)[listed]]
        helps[listed] = False
        helps &= self.allowed
        additions = np.flatnonzero(helps)
        additions = additions[np.argsort(-gains[additions], kind="stable")]
        removal = 1 << int(droppable[gains[droppable].argmax()]) if len(droppable) else 0
        step = _Step(
            float(scores[self.child]), [1 << j for j in additions.tolist()], as_bits(helps), removal
        )
        self.steps[parents] = step
        return step

    def best(self, before: int) -> tuple[float, int]:
        """The score and the parents, given the columns that come before."""
        parents, steps = self.required, self.steps
        while (step := steps.get(parents) or self._score(parents)).helpful & before:
            for addition in step.additions:
                if addition & before:
                    parents |= addition
                    break
        while step.removal:
            parents ^= step.removal
            step = steps.get(parents) or self._score(parents)
        return step.score, parents


@dataclass(frozen=True)
class Ordering:
    order: list[int]
    parents: dict[int, list[int]]
    score: float
    hit_time_limit: bool = False


class Boss:
    def __init__(
        self, around: Around, constraints: Constraints, allowed: np.ndarray, pace: Pace
    ) -> None:
        self.constraints, self.pace = constraints, pace
        allowed = allowed & ~constraints.forbidden
        self.families = [
            Family(around, child, allowed[:, child], constraints.required[:, child])
            for child in range(len(allowed))
        ]

    def search(self, restarts: int, rng: np.random.Generator) -> Ordering:
        found: list[Ordering] = []
        for restart in range(restarts):
            order = self._start(rng)
            try:
                while sum(self._move(order, column) for column in rng.permutation(order).tolist()):
                    if self.pace.report:
                        self.pace.report(Progress("order search", None, restart + 0.5, restarts, 0))
            except OutOfTime:
                best = max([*found, self._read(order)], key=lambda one: one.score)
                return Ordering(best.order, best.parents, best.score, hit_time_limit=True)
            found.append(self._read(order))
        top = max(one.score for one in found)
        return next(one for one in found if one.score > top - TIE)

    def _start(self, rng: np.random.Generator) -> list[int]:
        """A random order that keeps to the tiers and to the required edges."""
        precedes = self.constraints.required | self.constraints.later.T
        waiting, priority = precedes.sum(axis=0), rng.random(len(precedes))
        order = []
        for _ in precedes:
            order.append(int(np.argmin(waiting + priority)))
            waiting -= precedes[order[-1]]
            priority[order[-1]] = np.inf
        return order

    def _read(self, order: list[int]) -> Ordering:
        total, before, parents = 0.0, 0, {}
        for column in order:
            score, chosen = self.families[column].best(before)
            total, before, parents[column] = total + score, before | 1 << column, members(chosen)
        return Ordering(list(order), parents, total)

    def _move(self, order: list[int], column: int) -> bool:
        """Move `column` to its best place, and tell whether that is a new one."""
        if time.monotonic() > self.pace.deadline:
            raise OutOfTime
        home, own, bit = order.index(column), self.families[column], 1 << column
        others = order[:home] + order[home + 1 :]
        # scores[i] is the score with the column before others[i], up to a constant.
        scores, before, passed = [], 0, 0.0
        for other in [*others, None]:
            scores.append(passed + own.best(before)[0] if not own.required & ~before else -np.inf)
            if other is None or self.families[other].required & bit:
                break
            family = self.families[other]
            passed += family.best(before)[0] - family.best(before | bit)[0]
            before |= 1 << other
        if max(scores) <= scores[home] + TIE:
            return False
        top = max(scores) - TIE / 2
        place = next(index for index, score in enumerate(scores) if score >= top)
        order.insert(place, order.pop(home))
        return True
