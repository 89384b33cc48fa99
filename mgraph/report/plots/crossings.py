"""The order of the nodes in each row, chosen so that few edges cross (Gansner et al., 1993).

A sweep goes down or up the rows, and sorts each by the mean place of its nodes' neighbours in the
row before. Neighbours in a row then change places wherever that removes a crossing.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np

SWEEPS = 8
MOST_STARTS, STEPS_FOR_ALL_STARTS = 40, 4000
"""A small graph is tried from many random orders, and a large one from few."""

Rows = list[list[int]]


def order_rows(steps: Sequence[tuple[int, int]], row_of: Mapping[int, int]) -> Rows:
    """Each row from left to right. A step joins a node to one in the row below it."""
    rows: Rows = [[] for _ in range(max(row_of.values()) + 1)]
    rng = np.random.default_rng(0)
    starts = int(np.clip(STEPS_FOR_ALL_STARTS // len(steps), 1, MOST_STARTS))
    # Separate parts of the graph stand side by side, the largest first.
    for part in sorted(
        map(sorted, nx.connected_components(nx.Graph(steps))), key=len, reverse=True
    ):
        ordering = _Ordering(steps, {node: row_of[node] for node in part}, len(rows))
        for row, nodes in zip(rows, ordering.best_of(starts, rng), strict=True):
            row += nodes
    return rows


class _Ordering:
    """The rows of one connected part, as they are being reordered."""

    def __init__(
        self, steps: Sequence[tuple[int, int]], row_of: Mapping[int, int], height: int
    ) -> None:
        self.rows: Rows = [[] for _ in range(height)]
        for node, row in row_of.items():
            self.rows[row].append(node)
        self.above: dict[int, list[int]] = defaultdict(list)
        self.below: dict[int, list[int]] = defaultdict(list)
        for top, bottom in steps:
            self.below[top].append(bottom)
            self.above[bottom].append(top)
        self.place: dict[int, int] = {}

    def best_of(self, starts: int, rng: np.random.Generator) -> Rows:
        tried = []
        for _, sweep in itertools.product(range(starts), range(SWEEPS)):
            if sweep == 0:
                for row in self.rows:
                    self._sort(row, dict(zip(row, rng.random(len(row)), strict=True)))
            self._sweep(downward=sweep % 2 == 0)
            # Swaps that change nothing are made now and then, to get out of a local minimum.
            self._swap_neighbours(even_if_equal=sweep % 4 == 2)
            tried.append((self._count_crossings(), [list(row) for row in self.rows]))
            if tried[-1][0] == 0:
                break
        return min(tried)[1]

    def _sort(self, row: list[int], keys: Mapping[int, float]) -> None:
        row.sort(key=keys.__getitem__)
        self.place.update(zip(row, itertools.count()))

    def _sweep(self, downward: bool) -> None:
        neighbours = self.above if downward else self.below
        for row in self.rows if downward else reversed(self.rows):
            # A node with no neighbour on that side keeps its place.
            movable = [node for node in row if neighbours[node]]
            places = [self.place[node] for node in movable]
            movable.sort(
                key=lambda n: sum(map(self.place.__getitem__, neighbours[n])) / len(neighbours[n])
            )
            self._sort(
                row, {n: self.place[n] for n in row} | dict(zip(movable, places, strict=True))
            )

    def _swap_neighbours(self, even_if_equal: bool) -> None:
        # A swap can only change the gain of the two nodes and of those that they are joined to.
        unsettled, has_improved = set(self.place), True
        while has_improved:
            waiting, unsettled, has_improved = unsettled, set(), False
            for row in self.rows:
                for left in range(len(row) - 1):
                    a, b = row[left], row[left + 1]
                    if not (a in waiting or b in waiting or a in unsettled):
                        continue
                    if (gain := self._gain(a, b)) > 0 or (even_if_equal and gain == 0):
                        row[left : left + 2] = b, a
                        self.place[b], self.place[a] = left, left + 1
                        has_improved |= gain > 0
                        unsettled.update((a, b), self.above[a], self.below[a])
                        unsettled.update(self.above[b], self.below[b])

    def _gain(self, left: int, right: int) -> int:
        """How many fewer crossings there would be if two neighbours changed places."""
        gain, place = 0, self.place
        for side in (self.above, self.below):
            for a in side[left]:
                for b in side[right]:
                    if a != b:
                        gain += 1 if place[a] > place[b] else -1
        return gain

    def _count_crossings(self) -> int:
        count = 0
        for row in self.rows:
            # With the steps in the order of their tops, each pair of bottoms out of order crosses.
            seen: list[int] = []
            for top in row:
                for bottom in sorted(map(self.place.__getitem__, self.below[top])):
                    at = bisect.bisect(seen, bottom)
                    count += len(seen) - at
                    seen.insert(at, bottom)
        return count
