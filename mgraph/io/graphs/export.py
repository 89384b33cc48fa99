"""What every writer is given: a graph whose names are distinct as text, and its checked kind."""

import numbers
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from mgraph._runtime.errors import MGraphError, check_known
from mgraph.graph.graph import KINDS as GRAPH_KINDS
from mgraph.graph.graph import Graph, Node
from mgraph.graph.missingness_graph import MGraph

Value = str | int | float | bool

#: dagitty's word for each kind of graph, and the marks that go with each word.
_WORDS = {"dag": "dag", "cpdag": "pdag", "mag": "mag", "pag": "pag"}
KINDS = {word: GRAPH_KINDS[kind] for kind, word in _WORDS.items()}


@dataclass(frozen=True)
class Export:
    graph: Graph
    latent: list[Node]
    kind: str
    _attributes: dict[frozenset[Node], dict[str, Value]]

    def roles(self, node: Node) -> list[str]:
        """The roles of a node, by the names that dagitty gives them."""
        graph = self.graph
        holders = {"latent": self.latent, "selected": graph.selected, "adjusted": graph.adjusted}
        return [role for role, nodes in holders.items() if node in nodes]

    def attributes(self, a: Node, b: Node) -> dict[str, Value]:
        return self._attributes.get(frozenset((a, b)), {})


def prepare(graph: Graph | MGraph, kind: str | None, table: pd.DataFrame | None) -> Export:
    latent = []
    if isinstance(graph, MGraph):
        latent, graph = graph.latent, graph.graph
    if not isinstance(graph, Graph):
        raise MGraphError(
            f"graph must be a Graph or an MGraph, such as `result.graph`, not this "
            f"{type(graph).__name__}."
        )
    for name, count in Counter(map(str, graph.nodes)).items():
        if count > 1:
            raise MGraphError(f"{count} nodes are written {name!r}. Give each its own name.")
    kind = _kind_of(graph) if kind is None else kind
    check_known("kind of graph", [kind], KINDS)
    for source, target, mark in graph.edges:
        if mark not in KINDS[kind]:
            raise MGraphError(
                f"A {kind} cannot hold the edge {source} {mark} {target}, and any other mark would "
                f"change its meaning. Use kind={_kind_of(graph)!r}."
            )
    return Export(graph, latent, kind, {} if table is None else _by_pair(table, graph))


def _kind_of(graph: Graph) -> str:
    if graph.kind:
        return _WORDS[graph.kind]
    narrowest = graph.kinds_that_fit()[0]
    # Read as a MAG, an arrow may hide a confounder too, so this is the cautious reading.
    has_bidirected = any(edge.mark == "<->" for edge in graph.edges)
    if narrowest != "pag" and has_bidirected and _is_ancestral(graph):
        return "mag"
    return _WORDS[narrowest]


def _is_ancestral(graph: Graph) -> bool:
    """No arrowhead points at an ancestor, or at the end of an undirected edge."""
    import networkx as nx

    arrows = nx.DiGraph(graph.arrows)
    arrows.add_nodes_from(graph.nodes)
    arcs = list(graph.to_networkx().edges(data="mark"))
    heads = {target for _, target, mark in arcs if mark != "---"}
    return not any(
        a in heads if mark == "---" else mark == "<->" and nx.has_path(arrows, a, b)
        for a, b, mark in arcs
    )


def _by_pair(table: pd.DataFrame, graph: Graph) -> dict[frozenset[Node], dict[str, Value]]:
    if not {"source", "target"}.issubset(getattr(table, "columns", ())):
        raise MGraphError("edge_attributes must be a DataFrame with `source` and `target` columns.")
    check_known(
        "node in edge_attributes:", [*table["source"], *table["target"]], dict.fromkeys(graph.nodes)
    )
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return {
        frozenset((row["source"], row["target"])): {
            str(name): _plain(value)
            for name, value in row.items()
            if name not in ("source", "target", "mark") and value is not None
        }
        for row in rows
    }


def _plain(value: object) -> Value:
    if isinstance(value, tuple | list):
        return "; ".join(map(str, value))
    if isinstance(value, int):
        return value
    return float(value) if isinstance(value, numbers.Real) else str(value)
