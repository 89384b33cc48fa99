"""What may be true in the DAGs or MAGs that a partly oriented graph stands for: its members.

Adjustment needs answers that hold in all of them. The members of a proper CPDAG or PAG share their
separations, so one of them can answer for all. But a learned graph may have marks that no perfect
search would leave, and pairs that were never tested. Each way of settling those is called a
reading, and the arrows of all readings are put into one graph. What is separated in that union is
separated in each reading.
"""

import itertools
from collections import deque
from collections.abc import Collection

from mgraph.graph.graph import Graph, Node
from mgraph.graph.separation import Dag, Digraph
from mgraph.graph.structure import CommonCause, with_common_causes

UNTESTED = "-?-"


class Members:
    """The equivalence class of a graph, without selection bias.

    `has_latents` is true for a MAG or a PAG, in which an arrow may hide a confounder.
    """

    def __init__(self, graph: Graph, *, has_latents: bool) -> None:
        self.graph, self.has_latents = graph, has_latents
        self.arrows = Digraph({node: graph.parents(node) for node in graph.nodes})
        #: marks[a][b] reads from a to b, with a circle for every end that is open.
        self.marks: dict[Node, dict[Node, str]] = {node: {} for node in graph.nodes}
        for a, marks in self.marks.items():
            for b in sorted(graph.neighbours(a), key=str):
                mark = str(graph.mark(a, b))
                marks[b] = "o-o" if mark == "---" and not has_latents else mark
        self.untested: dict[Node, set[Node]] = {node: set() for node in graph.nodes}
        for a, b in graph.unjudged.untested:
            self.untested[a].add(b)
            self.untested[b].add(a)
        self.possible_children = {
            a: [b for b, mark in marks.items() if mark in ("-->", "o->", "o-o")]
            + sorted(self.untested[a] and self.untested[a] - self.arrows.ancestors([a]), key=str)
            for a, marks in self.marks.items()
        }
        # A PAG's o-o edges can be oriented on their own (Zhang, 2008, theorem 2).
        circles = [(a, b, "---") for a, b, mark in graph.edges if mark == "o-o"]
        self._extension = Dag(
            Graph(circles, graph.nodes) if has_latents else with_common_causes(graph)
        )

    def format_path(self, path: list[Node]) -> str:
        steps = (f" {self.graph.mark(a, b) or UNTESTED} {b}" for a, b in itertools.pairwise(path))
        return f"{path[0]}{''.join(steps)}"

    def possible_descendants(self, start: Node, barred: Collection[Node]) -> dict[Node, list[Node]]:
        """Map each node that a directed path from `start` may reach to one such path."""
        paths = {start: [start]}
        waiting, seen = deque([[start]]), set()
        while waiting:
            path = waiting.popleft()
            last = path[-1]
            for node in self.possible_children[last]:
                if node in barred or node in path[-2:] or (last, node) in seen:
                    continue
                # A step to a neighbour of the node before has a short cut, or closes a cycle.
                if len(path) > 1 and self.marks[path[-2]].get(node) in ("-->", "o->", "o-o", "<--"):
                    continue
                seen.add((last, node))
                waiting.append([*path, node])
                paths.setdefault(node, waiting[-1])
        return paths

    def is_unconfounded(self, cause: Node, effect: Node) -> bool:
        """Whether cause --> effect is certain, and hides no latent cause of both.

        In a MAG or PAG that takes a visible edge (Zhang, JMLR 2008): a node that is not adjacent
        to the effect points at the cause, directly or through colliders that are the effect's
        parents. A latent cause would have joined that node to the effect.
        """
        if self.marks[cause].get(effect) != "-->":
            return False
        near = {effect, *self.marks[effect], *self.untested[effect]}
        colliders = [cause]
        for node in colliders:
            for other, mark in self.marks[node].items():
                if mark[0] == "<" and other not in near:
                    return True
                is_parent = self.marks[other].get(effect) == "-->"
                if mark == "<->" and is_parent and other not in colliders:
                    colliders.append(other)
        return not self.has_latents

    def representative(self, nodes: list[Node]) -> tuple[dict[Node, list[Node]], list[Node]]:
        """Return each node's parents in one graph that can answer for all, and the nodes in doubt.

        A separation among `nodes` in that graph holds in every member. Only the ancestors of
        `nodes` bear on their separations, so doubts elsewhere are ignored.
        """
        union = self._parents(every_reading=True)
        relevant = Digraph(union).ancestors(nodes).intersection(self.marks)
        doubtful = sorted(filter(self._is_in_doubt, relevant), key=str)
        return union if doubtful else self._parents(every_reading=False), doubtful

    def _parents(self, *, every_reading: bool) -> dict[Node, list[Node]]:
        """Return each node's parents in one member, or in the union of all readings."""
        parents: dict[Node, list[Node]] = {node: [] for node in self.marks}
        may_hide = every_reading and self.has_latents
        confounded = ("<->", "o->", "o-o", UNTESTED) if may_hide else ("<->",)
        for a, marks in self.marks.items():
            for b in self.possible_children[a]:
                if every_reading or marks.get(b) != "o-o" or a in self._extension.parents[b]:
                    parents[b].append(a)
            for b, mark in (marks | dict.fromkeys(self.untested[a], UNTESTED)).items():
                if mark in confounded:
                    latent = CommonCause(frozenset((a, b)))
                    parents[latent] = []
                    parents[a].append(latent)
                    parents[b].append(latent)
        return parents

    def _is_in_doubt(self, node: Node) -> bool:
        """Whether the readings of the open marks at `node` may differ in their separations."""
        marks = self.marks[node]
        circles = [other for other, mark in marks.items() if mark[0] == "o"]
        if self.untested[node] or (self.graph.unjudged.has_ambiguous_triples and len(circles) > 1):
            return True
        heads = [other for other, mark in marks.items() if mark[0] == "<"]
        oriented = [other for other in circles if other in self._extension.parents[node]]
        pairs = [*itertools.product(heads, circles), *itertools.combinations(oriented, 2)]
        if any(b not in self.marks[a] for a, b in pairs):
            return True  # An unshielded collider is neither there nor ruled out.
        if not self.has_latents:
            # The latent behind a <-> is a parent that no other neighbour is adjacent to.
            return bool(circles) and "<->" in marks.values()
        # In a proper PAG, a *-> node o-* b implies a *-> b, which is not <-> if a --> node.
        for a, b in itertools.product(heads, circles):
            if self.marks[a][b][2] != ">" or (marks[a], self.marks[a][b]) == ("<--", "<->"):
                return True
        # Nor does it leave a circle at the end of a discriminating path.
        pointed_at = [other for other, mark in marks.items() if mark[2] == ">"]
        return any(self.is_unconfounded(a, b) for a in pointed_at for b in circles)
