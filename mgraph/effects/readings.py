"""The ways of settling a graph's open edges that give different total effects.

In a DAG, the optimal adjustment set holds the parents of the nodes on causal paths, other than the
exposure's descendants (Henckel, Perković and Maathuis, JRSS B 2022). The DAGs of a class have the
same effect if they have the same optimal set. So open edges are settled one at a time, each way,
and only until that set is known, much as Guo and Perković (AISTATS 2021) do.

An open edge is a ``---`` or a pair that was not tested. No reading has a cycle. Nor does one make
a collider of two ``---`` edges whose ends are apart, unless the search left that in doubt.
"""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from mgraph._runtime.errors import MGraphError
from mgraph.graph.graph import Graph, Node
from mgraph.graph.separation import Dag, reachable
from mgraph.search.meek import Pattern
from mgraph.search.orientation import KNOWN

MOST_STEPS, MOST_EFFECTS = 10_000, 256
"""So many steps take a few seconds, and so many effects are more than anyone could read."""

Arrow = tuple[Node, Node]


@dataclass(frozen=True)
class Reading:
    #: The optimal adjustment set, or None if no causal path leads to the outcome.
    optimal: frozenset[Node] | None
    #: The exposure's parents, or None if the outcome is among its ancestors.
    parents: frozenset[Node] | None
    #: The open edges that were settled.
    arrows: tuple[Arrow, ...]


def readings(graph: Graph, x: Node, y: Node, forbidden: Collection[Arrow] = ()) -> list[Reading]:
    """Cover the DAGs that `graph` allows. No untested pair is given a `forbidden` arrow."""
    return _readings(graph, x, y, forbidden, _non_colliders(graph)) or _readings(
        graph, x, y, (), []
    )


def _non_colliders(graph: Graph) -> list[tuple[Node, Node, Node]]:
    unjudged = graph.unjudged
    doubtful, untested = ({*map(frozenset, own)} for own in (unjudged.doubtful, unjudged.untested))
    lines = [(a, b, "---") for a, b, mark in graph.edges if mark == "---"]
    firm = Graph([line for line in lines if frozenset(line[:2]) not in doubtful])
    # A cycle with no chord must hold a collider somewhere.
    if unjudged.has_ambiguous_triples or not (doubtful or untested or Dag(firm).is_consistent):
        return []
    return [
        (a, middle, b)
        for middle in firm.nodes
        for a, b in itertools.combinations(firm.neighbours(middle), 2)
        if not graph.is_adjacent(a, b) and frozenset((a, b)) not in untested
    ]


def _readings(
    graph: Graph,
    x: Node,
    y: Node,
    forbidden: Collection[Arrow],
    non_colliders: list[tuple[Node, Node, Node]],
) -> list[Reading]:
    names = sorted(graph.nodes, key=str)
    place = {name: index for index, name in enumerate(names)}
    untested = [
        (a, b)
        for a, b in graph.unjudged.untested
        if (a, b) not in forbidden or (b, a) not in forbidden
    ]
    open_pairs = [*(edge[:2] for edge in graph.edges if edge.mark == "---"), *untested]
    barred = [(a, b) for pair in untested for a, b in (pair, pair[::-1]) if (a, b) in forbidden]
    pattern = Pattern(
        names,
        [(place[a], place[b]) for a, b in [*graph.arrows, *open_pairs]],
        [(place[a], place[b]) for a, b in barred],
    )
    for a, b in graph.arrows:
        pattern.orient([place[a]], place[b], KNOWN, "given")
    for triple in non_colliders:
        pattern.add_non_collider(*(place[node] for node in triple))

    def named(nodes: set[int] | None) -> frozenset[Node] | None:
        return None if nodes is None else frozenset(names[node] for node in nodes)

    found = []
    for own, paths in _settled(pattern, place[x], place[y]):
        both_ways = (arrow for pair in open_pairs for arrow in (pair, pair[::-1]))
        arrows = tuple((a, b) for a, b in both_ways if place[a] in own.parents[place[b]])
        parents = None if place[y] in paths.earlier else set(own.parents[place[x]])
        found.append(Reading(named(paths.optimal), named(parents), arrows))
    return found


def _settled(start: Pattern, x: int, y: int) -> Iterator[tuple[Pattern, "_Paths"]]:
    waiting, effects = [start], set()
    for _ in range(MOST_STEPS):
        if not waiting:
            return
        pattern = waiting.pop()
        pattern.apply_meek_rules()
        if pattern.conflicts:
            continue
        paths = _Paths(pattern, x, y)
        if not (edge := paths.deciding_edge()):
            effects.add(None if paths.optimal is None else frozenset(paths.optimal))
            if len(effects) > MOST_EFFECTS:
                break
            yield pattern, paths
            continue
        for own, (a, b) in zip((pattern.copy(), pattern), (edge[::-1], edge), strict=True):
            own.orient([a], b, KNOWN, "a reading")
            waiting.append(own)
    raise MGraphError(
        f"The graph leaves too many effects of {start.names[x]} on {start.names[y]} possible to "
        "list. Direct more of the edges between them, as tiers in the knowledge do."
    )


class _Paths:
    """The nodes that are, and that may be, on a causal path from x to y."""

    def __init__(self, pattern: Pattern, x: int, y: int) -> None:
        self.x = x
        self.parents = parents = [set(own) for own in pattern.parents]
        self.open = lines = pattern.undirected
        children: list[set[int]] = [set() for _ in parents]
        for child, own in enumerate(parents):
            for parent in own:
                children[parent].add(child)
        self.earlier = reachable([x], parents.__getitem__)
        self.later = reachable([x], children.__getitem__)
        self.sure = self.later & reachable([y], parents.__getitem__) - {x}
        barred = self.earlier | reachable([y], children.__getitem__) - {y}
        ahead = reachable([x], lambda node: (children[node] | lines[node]) - barred) - {x}
        self.possible = reachable({y} & ahead, lambda node: (parents[node] | lines[node]) & ahead)
        self.optimal = self._outside_parents(self.sure) if self.sure else None

    def _outside_parents(self, nodes: set[int]) -> set[int]:
        return {parent for node in nodes for parent in self.parents[node]} - self.later

    def deciding_edge(self) -> tuple[int, int] | None:
        """An open edge on which the optimal set may depend, if one is left."""
        edges = sorted((a, b) for b in self.possible for a in self.open[b])
        # First come the edges that decide which nodes the exposure affects, nearest the outcome.
        crossing = [(a, b) for a, b in edges if (a in self.later) != (b in self.later)]
        if crossing:
            return min(crossing, key=lambda edge: (edge[0] != self.x, edge[1] not in self.sure))
        if not self.possible or self._outside_parents(self.possible) == self.optimal:
            return None
        return next((a, b) for a, b in edges if b in self.sure and a in self.possible - self.sure)
