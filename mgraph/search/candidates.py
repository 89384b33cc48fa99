"""The conditioning sets to try for each pair, the likeliest to separate it first."""

import math

import numpy as np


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
        self.pairs, self.size = pairs, size
        # Which side leads is settled by evidence, so that renaming columns changes nothing.
        weight = neighbours.sum(axis=1) + np.tanh((strength * neighbours).mean(axis=1))
        led = np.where((weight[pairs[:, 0]] <= weight[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])
        near, far = np.concatenate([led, led[:, ::-1]]).T
        self.pair_of = np.tile(np.arange(len(pairs)), 2)

        nodes, node_of = np.unique(near, return_inverse=True)
        degree = neighbours[nodes].sum(axis=1).max() if size else 0
        pool = np.argsort(~neighbours[nodes], axis=1, kind="stable")[:, :degree][node_of]
        near, far = near[:, None], far[:, None]
        allowed = neighbours[near, pool] & (pool != far) & ~(barred[pool, near] & barred[pool, far])
        promise = (strength[near, pool] + 0.01) * (strength[far, pool] + 0.01)
        ranking = np.argsort(-promise * allowed, axis=1, kind="stable")
        self.pool = np.take_along_axis(pool, ranking, axis=1).astype(np.int32)
        #: Members that the leading side has too. Sets made of these alone are left to it.
        self.shared = neighbours[far, self.pool]
        self.shared[: len(pairs)] = False

        self._choose = np.array(
            [[min(math.comb(n, k), 2**62) for n in range(degree + 1)] for k in range(size + 1)]
        )
        #: The number of subsets on each side.
        self.counts = self._choose[size, allowed.sum(axis=1)]
        if size == 0:
            self.counts[len(pairs) :] = 0

    def questions(self, sides: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The subsets numbered `start` to `stop` of these sides, and the pair that each is for."""
        numbers = np.arange(start, min(stop, self.counts[sides].max()))
        side, number = np.nonzero(numbers < self.counts[sides, None])
        side, members = sides[side], self._subsets(numbers)[number]
        if self.size:
            fresh = ~self.shared[side[:, None], members].all(axis=1)
            side, members = side[fresh], members[fresh]
        pair = self.pair_of[side]
        given = self.pool[side[:, None], members]
        return np.concatenate([self.pairs[pair], given], axis=1, dtype=np.int32), pair

    def _subsets(self, numbers: np.ndarray) -> np.ndarray:
        """The combinatorial number system: each number's subset, as positions in a pool."""
        members = np.empty((len(numbers), self.size), int)
        for k in range(self.size, 0, -1):
            members[:, k - 1] = np.searchsorted(self._choose[k], numbers, side="right") - 1
            numbers = numbers - self._choose[k, members[:, k - 1]]
        return members
