"""The total effects that a graph leaves possible, each with a set to adjust for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from mgraph._runtime.errors import MGraphError
from mgraph.effects.readings import Arrow, Reading, readings
from mgraph.graph.adjustment import adjustment_set, is_adjustment_set, may_cause
from mgraph.graph.graph import Graph, Node
from mgraph.graph.indicators import in_order
from mgraph.graph.structure import with_common_causes

Columns = tuple[Node, ...]


@dataclass(frozen=True)
class Possible:
    #: The set to adjust for, or None if the effect is zero.
    adjustment: Columns | None
    #: The exposure's parents. They stay a valid set if the graph lacks an edge after the exposure.
    parents: Columns | None = None


def possible_effects(
    graph: Graph,
    x: Node,
    y: Node,
    kind: str,
    unusable: Collection[Node] = (),
    forbidden: Collection[Arrow] = (),
) -> list[Possible]:
    """One entry for each distinct effect, with any zero last. No set holds an `unusable` node."""
    for node in (x, y):
        if node in graph.unjudged.set_aside:
            raise MGraphError(f"{graph.unjudged.why_set_aside(node)}.")
    if kind in ("mag", "pag"):
        if not may_cause(graph, x, y, kind):
            return [Possible(None)]
        near = [node for node in graph.neighbours(y) if str(graph.mark(node, y)).endswith(">")]
        return [Possible(_valid_set(graph, x, y, kind, unusable, near))]

    found: dict[Columns | None, Possible] = {}
    edges, unjudged = with_common_causes(graph).edges, graph.unjudged
    nodes = [*graph.nodes, *(edge.source for edge in edges)]
    usable = set(graph.nodes).difference(unusable)
    every = readings(Graph(edges, nodes, unjudged=unjudged), x, y, forbidden)
    if unjudged.untested:  # A set that allows for an edge is valid without it, but a zero is new.
        apart = Graph(edges, nodes, unjudged=replace(unjudged, untested=()))
        every += [reading for reading in readings(apart, x, y) if reading.optimal is None]
    for reading in every:
        chosen = None if reading.optimal is None else tuple(in_order(reading.optimal))
        if chosen is not None and (graph.selected or graph.adjusted or not usable >= {*chosen}):
            wanted = usable.intersection(chosen)
            chosen = _valid_set(_as_read(graph, reading), x, y, "cpdag", unusable, wanted)
        parents = None if reading.parents is None else tuple(in_order(reading.parents & usable))
        if chosen not in found or found[chosen].parents is None:
            found[chosen] = Possible(chosen, parents)
    return [
        found[key] for key in sorted(found, key=lambda key: (key is None, len(key or ()), str(key)))
    ]


def _as_read(graph: Graph, reading: Reading) -> Graph:
    settled = {*map(frozenset, reading.arrows)}
    untested = [pair for pair in graph.unjudged.untested if frozenset(pair) not in settled]
    return Graph(
        [*(edge for edge in graph.edges if frozenset(edge[:2]) not in settled), *reading.arrows],
        graph.nodes,
        selected=graph.selected,
        adjusted=graph.adjusted,
        unjudged=replace(graph.unjudged, untested=untested),
    )


def _valid_set(
    graph: Graph, x: Node, y: Node, kind: str, unusable: Collection[Node], wanted: Iterable[Node]
) -> Columns:
    """The smallest valid set, and each of the outcome's `wanted` causes that leaves it valid.

    With hidden variables no set need be optimal, but causes of the outcome add precision.
    """
    exclude = [node for node in graph.nodes if node in unusable]
    smallest = adjustment_set(graph, x, y, exclude=exclude, kind=kind)
    if not smallest:
        raise MGraphError(
            f"The graph does not identify the effect of {x} on {y} by adjustment. {smallest.reason}"
        )
    chosen = set(smallest.columns)
    for node in in_order(set(wanted).difference([x, *exclude, *graph.selected])):
        if is_adjustment_set(graph, x, y, [*chosen, node], kind=kind):
            chosen.add(node)
    return tuple(in_order(chosen))
