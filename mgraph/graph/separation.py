"""d-separation (Pearl, Causality, 2009, section 1.2.3).

A path is blocked by a set Z if Z holds one of its non-colliders, or if it has a collider with no
descendant in Z. Two nodes are d-separated by Z when Z blocks every path between them. They are
then independent given Z in every law that the DAG can generate.
"""

import itertools
from collections import deque
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from mgraph._runtime.errors import MGraphError, as_list, check_known
from mgraph.graph.extension import extend
from mgraph.graph.graph import Graph, Node

State = TypeVar("State")


def reachable(starts: Iterable[State], steps: Callable[[State], Iterable[State]]) -> set[State]:
    """Return `starts`, and all that can be reached from them by taking `steps` again and again."""
    found = set(starts)
    waiting = list(found)
    while waiting:
        for state in steps(waiting.pop()):
            if state not in found:
                found.add(state)
                waiting.append(state)
    return found


def checked_query(
    x: object, y: object, given: object, known: Collection[Node]
) -> tuple[list[Node], list[Node], set[Node]]:
    """Turn x, y and `given`, each a node or a list, into disjoint collections of known nodes."""
    xs, ys, zs = as_list(x), as_list(y), as_list(given)
    check_known("node", xs + ys + zs, known)
    for node in set(xs) & set(ys) | {*xs, *ys} & set(zs):
        raise MGraphError(f"{node!r} stands in more than one of x, y and given.")
    return xs, ys, set(zs)


class Digraph:
    """A directed graph as lists of parents and children, which makes repeated queries quick.

    `parents` has a key for every node. Cycles are allowed.
    """

    def __init__(self, parents: dict[Node, list[Node]]) -> None:
        self.parents = parents
        self.children: dict[Node, list[Node]] = {node: [] for node in self.parents}
        for child in parents:
            for parent in parents[child]:
                self.children[parent].append(child)

    def ancestors(self, nodes: Iterable[Node]) -> set[Node]:
        """The nodes themselves, and all their ancestors."""
        return reachable(nodes, self.parents.__getitem__)

    def reached(self, sources: Iterable[Node], given: Collection[Node]) -> set[Node]:
        """Return the nodes at which an open path from `sources` ends (Shachter's Bayes ball)."""

        def steps(state: tuple[Node, bool]) -> list[tuple[Node, bool]]:
            node, from_child = state
            is_given = node in given
            down = [] if is_given else [(child, False) for child in self.children[node]]
            # A path goes on upwards through a node that is not given, and bounces back up off
            # one that is. That is how a given descendant opens a collider.
            if from_child == is_given:
                return down
            return down + [(parent, True) for parent in self.parents[node]]

        return {node for node, _ in reachable([(node, True) for node in sources], steps)}

    def separates(self, x: Iterable[Node], y: Iterable[Node], given: Collection[Node]) -> bool:
        return self.reached(x, given).isdisjoint(y)

    def open_path(self, x: Node, y: Node, given: Collection[Node]) -> list[Node]:
        """A shortest path that `given` leaves open, the first by name; empty if there is none."""
        opened = self.ancestors(given)
        waiting, seen = deque([([x], True)]), {(x, True), (x, False)}
        while waiting:
            path, from_child = waiting.popleft()
            if (node := path[-1]) == y:
                return path
            steps = [] if node in given else [(child, False) for child in self.children[node]]
            if (node not in given) if from_child else (node in opened):
                steps += [(parent, True) for parent in self.parents[node]]
            waiting += [([*path, to], up) for to, up in sorted(set(steps) - seen, key=str)]
            seen.update(steps)
        return []

    def smallest_separator(
        self, x: Node, y: Node, separator: Collection[Node], given: Collection[Node] = ()
    ) -> list[Node]:
        """The smallest part of `separator` that, together with `given`, still separates x and y.

        Every node of `separator` is an ancestor of x, y or `given`.
        It is a minimum cut of the ancestors' moral graph (Acid and de Campos, UAI 1996). Of
        several such cuts, this is the one nearest to `y`.
        """
        import networkx as nx

        network = nx.DiGraph()  # An arc with no capacity cannot be cut.
        for node in self.ancestors([x, y, *given]):
            if node not in given:
                limit = {"capacity": 1} if node in separator else {}
                network.add_edge(("in", node), ("out", node), **limit)
            for member in (node, *self.parents[node]):
                nx.add_path(network, [("out", member), ("family", node), ("in", member)])
        _, (_, near_y) = nx.minimum_cut(network, ("out", x), ("in", y))
        return [n for n in separator if ("out", n) in near_y and ("in", n) not in near_y]


class Dag(Digraph):
    """A DAG in a `Graph`'s equivalence class: each undirected edge is given a direction."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(_extension(graph))
        #: False if the undirected edges could not be oriented without a new collider.
        self.is_consistent = all(
            graph.is_adjacent(a, b) or graph.mark(a, child) == graph.mark(b, child) == "-->"
            for child, parents in self.parents.items()
            for a, b in itertools.combinations(parents, 2)
        )


def _extension(graph: Graph) -> dict[Node, list[Node]]:
    """The parents in a DAG that orients the undirected edges.

    It adds no collider if that is possible. All such DAGs have the same d-separations.
    """
    for source, target, mark in graph.edges:
        if mark not in ("-->", "---"):
            raise MGraphError(f"d-separation is not defined for {source} {mark} {target}.")
    names = sorted(graph.nodes, key=str)
    place = {name: index for index, name in enumerate(names)}
    steps = [(place[a], place[b]) for a, b, _ in graph.edges]
    steps += [(place[b], place[a]) for a, b, mark in graph.edges if mark == "---"]
    parents, _ = extend(len(names), steps)
    return {name: [names[j] for j in own] for name, own in zip(names, parents, strict=True)}
