"""The structures that prove a law cannot be recovered.

Each proof takes the distributions in which only the structure's own edges act, and finds two that
give the same incomplete table. Further edges cannot undo that. Undirected and circled
edges may point either way, so they count only where any edge would do.
"""

from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from mgraph.graph.graph import Node
from mgraph.graph.indicators import Indicator, in_order
from mgraph.graph.separation import reachable
from mgraph.graph.structure import Structure


class Path(NamedTuple):
    """A path as its nodes and the mark from each to the next. Latents on the way are left out."""

    nodes: tuple[Node, ...]
    marks: tuple[str, ...]

    def __repr__(self) -> str:
        steps = (f" {mark} {node}" for mark, node in zip(self.marks, self.nodes[1:], strict=True))
        return f"{self.nodes[0]}{''.join(steps)}"

    def then(self, mark: str, node: Node) -> "Path":
        return Path((*self.nodes, node), (*self.marks, mark))


class Projection:
    """The arrows among the measured nodes, with the latents projected out (Verma and Pearl)."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.children = {node: self._effects(node) for node in structure.measured}
        self.siblings: dict[Node, set[Node]] = {node: set() for node in structure.measured}
        for effects in map(self._effects, structure.latent):
            for node in effects:
                self.siblings[node] |= effects - {node}

    def _effects(self, cause: Node) -> set[Node]:
        """Return the measured nodes that `cause` acts on directly, or through latents alone."""
        children, latent = self.structure.graph.children, self.structure.latent
        return reachable(children(cause), lambda n: children(n) if n in latent else ()) - latent

    def mark(self, a: Node, b: Node) -> str | None:
        """Return the mark of an edge from `a` to `b`, or None if there is no edge."""
        if b in self.children[a]:
            return "-->"
        if a in self.children[b]:
            return "<--"
        return "<->" if b in self.siblings[a] else self.structure.graph.mark(a, b)

    def collider_path(
        self, variable: Node, inner: Collection[Node], touching: Collection[Node]
    ) -> Path | None:
        """Find a path from X to R_X whose inner nodes are all colliders, and all in `inner`.

        At least one of X and those colliders must be in `touching`.
        """
        end = Indicator(variable)
        if variable in touching and (mark := self.mark(variable, end)):
            return Path((variable, end), (mark,))
        waiting = deque([(Path((variable,), ()), variable in touching)])
        seen = set()
        while waiting:
            path, touched = waiting.popleft()
            last = path.nodes[-1]
            if touched and path.marks and (last in self.children[end] | self.siblings[end]):
                return path.then("<->" if last in self.siblings[end] else "<--", end)
            arrows = set() if path.marks else self.children[last]
            for node in in_order(arrows | self.siblings[last]):
                state = (node, touched or node in touching)
                if node in inner and node not in (end, *path.nodes) and state not in seen:
                    seen.add(state)
                    waiting.append((path.then("-->" if node in arrows else "<->", node), state[1]))
        return None

    def criss_cross(self, variables: Collection[Node]) -> Path | None:
        """Find adjacent X and Y where X --> R_Y, Y --> R_X and R_X --> R_Y."""
        for x in in_order(self.structure.incomplete.intersection(variables)):
            r_x = Indicator(x)
            for r_y in in_order(self.children[x] & self.children[r_x]):
                if isinstance(r_y, Indicator) and (y := r_y.variable) in variables:
                    mark = self.mark(x, y)
                    if mark and r_x in self.children[y]:
                        return Path((x, y, r_x, r_y, x), (mark, "-->", "-->", "<--"))
        return None
