"""What PC's pattern and FCI's PAG share while they are being oriented.

Both start from a skeleton, take a verdict on each unshielded triple, refuse arrows that would close
a cycle, and list the orientations that lost to stronger ones.
"""

import itertools
import math
from collections.abc import Sequence

from mgraph.graph.graph import Graph, Node
from mgraph.search.ancestry import Ancestry

KNOWN = math.inf
"""The strength of an arrow that comes from knowledge."""


class Orientation:
    """A graph over the positions of `names`, as it is being oriented."""

    def __init__(self, names: Sequence[Node]) -> None:
        self.names = names
        #: Unshielded triples, both ways round, whose middle is known not to be a collider.
        self.non_colliders: set[tuple[int, int, int]] = set()
        self.conflicts: list[str] = []
        #: For (a, b), the rule that set the mark at b on that edge, and the other nodes it used.
        self.reasons: dict[tuple[int, int], tuple[str, Sequence[int]]] = {}
        self._ancestry = Ancestry(len(names))

    def add_collider(self, a: int, middle: int, b: int, strength: float) -> None:
        raise NotImplementedError

    def add_non_collider(self, a: int, middle: int, b: int) -> None:
        self.non_colliders |= {(a, middle, b), (b, middle, a)}

    def copy_triples(self, truth: Graph) -> None:
        """Judge each unshielded triple as a known graph with the same nodes and skeleton has it."""
        place = {name: index for index, name in enumerate(self.names)}
        for middle in self.names:
            for a, b in itertools.combinations(truth.neighbours(middle), 2):
                if truth.is_adjacent(a, b):
                    continue
                if {truth.mark(a, middle), truth.mark(b, middle)} <= {"-->", "<->"}:
                    self.add_collider(place[a], place[middle], place[b], KNOWN)
                else:
                    self.add_non_collider(place[a], place[middle], place[b])


def pairs_by_position(graph: Graph) -> list[tuple[int, int]]:
    """Return the graph's skeleton, with each node given as its position in `graph.nodes`."""
    place = {name: index for index, name in enumerate(graph.nodes)}
    return [(place[a], place[b]) for a, b, _ in graph.edges]
