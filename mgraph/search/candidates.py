"""The conditioning sets to try for each pair, the likeliest to separate it first.

The search stops at the first set that separates a pair, so a good order saves most of the tests. A
pair (x, y) has two sides, one for each end. The pool of a side is the neighbours of that end, and
the conditioning sets are subsets of a pool.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import kernel, leaf


class _Pools(NamedTuple):
    """Side s may condition on `members[starts[s]:starts[s + 1]]`."""

    starts: np.ndarray
    members: np.ndarray
    priority: np.ndarray
    #: How many of each side's best members have been put in order. Most sides need only a few.
    ranked: np.ndarray
    #: For the second side of a pair, the end of the first side, and else -1. A set that lies among
    #: the neighbours of that end is skipped, since the first side tries it.
    leader: np.ndarray


class Candidates:
    """The subsets of one size of the neighbours of x, and of those of y, for some pairs (x, y).

    Each side's pool is ranked by how strongly its members are tied to both x and y. Its subsets
    come in colex order, which uses up the best k members before it takes the next.
    """

    def __init__(
        self,
        pairs: np.ndarray,
        neighbours: np.ndarray,
        strength: np.ndarray,
        barred: np.ndarray,
        size: int,
    ) -> None:
        self.pairs, self.size, self._neighbours = pairs, size, neighbours
        #: The pair that each side is for, and the number of its subsets.
        self.pair_of, self.counts = np.arange(len(pairs)), np.ones(len(pairs), int)
        if size:
            self._pools = _Pools(*_gather(pairs, neighbours, strength, barred))
            lengths = np.diff(self._pools.starts)
            self._choose = _binomials(size, 1 << int(lengths.max(initial=0)).bit_length())
            self.pair_of, self.counts = np.tile(self.pair_of, 2), self._choose[size, lengths]

    def questions(self, sides: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The subsets numbered `start` to `stop` of these sides, and the pair that each is for."""
        if not self.size:
            return np.take(self.pairs, sides, axis=0), sides
        stops = np.clip(self.counts[sides], start, stop)
        questions = np.empty((stops.sum() - start * len(sides), 2 + self.size), np.int32)
        pair_of = np.empty(len(questions), int)
        count = _list_subsets(
            self._pools, self.pairs, self._neighbours, self._choose, sides, start, stops,
            questions, pair_of,
        )  # fmt: skip
        return questions[:count], pair_of[:count]


@functools.cache
def _binomials(size: int, longest: int) -> np.ndarray:
    rows = [[min(math.comb(n, k), 2**62) for n in range(longest + 1)] for k in range(size + 1)]
    return np.array(rows)


@kernel
def _gather(
    pairs: np.ndarray, neighbours: np.ndarray, strength: np.ndarray, barred: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The fields of `_Pools`: first each pair's leading side, then each pair's other side."""
    size, count = len(neighbours), len(pairs)
    listed = np.empty((size, size + 1), np.int32)
    degree, weight, total = np.empty(size, np.int64), np.empty(size), 0
    for node in range(size):
        degree[node] = -1
    for pair in range(count):
        for end in range(2):
            node = pairs[pair, end]
            if degree[node] < 0:
                found, ties = 0, 0.0
                for other in range(size):
                    if neighbours[node, other]:
                        listed[node, found] = other
                        found, ties = found + 1, ties + strength[node, other]
                # The end with fewer neighbours goes first. The strengths break ties, and not the
                # positions, so that the order of the columns changes nothing.
                degree[node], weight[node] = found, found + ties / (1 + ties)
            total += degree[node]

    starts, members, priority = (
        np.empty(2 * count + 1, np.int64),
        np.empty(total, np.int32),
        np.empty(total),
    )
    ranked, leader = np.empty(2 * count, np.int64), np.empty(2 * count, np.int64)
    starts[0] = filled = 0
    for side in range(2 * count):
        near, far = pairs[side % count, 0], pairs[side % count, 1]
        if (weight[near] <= weight[far]) != (side < count):
            near, far = far, near
        for index in range(degree[near]):
            member = listed[near, index]
            if member != far and not (barred[member, near] and barred[member, far]):
                members[filled] = member
                priority[filled] = (strength[near, member] + 0.01) * (strength[far, member] + 0.01)
                filled += 1
        starts[side + 1], ranked[side], leader[side] = filled, 0, -1 if side < count else far
    return starts, members, priority, ranked, leader


@kernel
def _list_subsets(
    pools: _Pools,
    pairs: np.ndarray,
    neighbours: np.ndarray,
    choose: np.ndarray,
    sides: np.ndarray,
    start: int,
    stops: np.ndarray,
    questions: np.ndarray,
    pair_of: np.ndarray,
) -> int:
    """Write the questions and their pairs into the last two arrays, and return their number."""
    count = 0
    for index in range(len(sides)):
        side = sides[index]
        pair, leader = side % len(pairs), pools.leader[side]
        for number in range(start, stops[index]):
            is_fresh, left = leader < 0, number
            # The combinatorial number system: each number's subset, as positions in a pool.
            for k in range(len(choose) - 1, 0, -1):
                position = k - 1
                while choose[k, position + 1] <= left:
                    position += 1
                left -= choose[k, position]
                questions[count, 1 + k] = member = _ranked_member(pools, side, position)
                is_fresh = is_fresh or not neighbours[leader, member]
            questions[count, 0], questions[count, 1] = pairs[pair, 0], pairs[pair, 1]
            pair_of[count] = pair
            count += is_fresh
    return count


@leaf
def _ranked_member(pools: _Pools, side: int, position: int) -> int:
    """Return a pool's member of this rank, by a selection sort that goes no further than that.

    Ties go to the earlier column.
    """
    members, priority, first = pools.members, pools.priority, pools.starts[side]
    while pools.ranked[side] <= position:
        best = place = first + pools.ranked[side]
        for other in range(place + 1, pools.starts[side + 1]):
            if priority[other] > priority[best] or (
                priority[other] == priority[best] and members[other] < members[best]
            ):
                best = other
        members[place], members[best] = members[best], members[place]
        priority[place], priority[best] = priority[best], priority[place]
        pools.ranked[side] += 1
    return members[first + position]
