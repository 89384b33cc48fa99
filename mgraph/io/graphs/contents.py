"""What a graph file holds beside its edges: its nodes' roles, and attributes of the whole graph.

Every format has attributes. They carry what a search left open, so that a gap which was never
tested, or a search which was cut short, is not taken for a finding when the file is read back.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from mgraph._runtime.errors import MGraphError, check_known
from mgraph.graph.graph import Graph, Node, stated_kind
from mgraph.graph.missingness_graph import MGraph, with_latents
from mgraph.graph.unjudged import Unjudged

PARTIAL = "A limit cut the search short, so some edges may be false and some marks missing"


class Contents(NamedTuple):
    """What every reader returns."""

    graph: Graph
    #: The nodes that are "latent", "selected" or "adjusted".
    roles: Mapping[str, Iterable[Node]]
    #: "kind", and those that `graph_attributes` gives. Any others are ignored.
    attributes: Mapping[str, Any]

    def assemble(self) -> Graph | MGraph:
        latent, selected, adjusted = (
            list(dict.fromkeys(self.roles.get(role, ())))
            for role in ("latent", "selected", "adjusted")
        )
        graph = Graph(
            self.graph.edges,
            self.graph.nodes,
            kind=stated_kind(self.graph, self.attributes.get("kind")),
            selected=selected,
            adjusted=adjusted,
            unjudged=self._unjudged(),
        )
        return with_latents(graph, latent) if latent else graph

    def _unjudged(self) -> Unjudged:
        nodes = {str(node): node for node in self.graph.nodes}
        untested, set_aside = self._pairs("untested"), dict(self._pairs("set_aside"))
        check_known("node", [*(end for pair in untested for end in pair), *set_aside], nodes)
        return Unjudged(
            untested=[(nodes[a], nodes[b]) for a, b in untested],
            set_aside={nodes[name]: reason for name, reason in set_aside.items()},
            has_ambiguous_triples="ambiguous_triples" in self.attributes,
            partial="partial" in self.attributes,
        )

    def _pairs(self, attribute: str) -> list[tuple[str, str]]:
        pairs = []
        for entry in str(self.attributes.get(attribute, "")).split():
            if entry.count(",") != 1:
                raise MGraphError(f"The attribute {attribute} must list pairs, not {entry!r}.")
            first, second = map(unquote, entry.split(","))
            pairs.append((first, second))
        return pairs


def graph_attributes(graph: Graph) -> dict[str, str]:
    """What the graph's search left open. The values are plain text that needs no escaping."""

    def listed(pairs: Iterable[tuple[Node, Node]]) -> str:
        return " ".join(f"{quote(str(a))},{quote(str(b))}" for a, b in pairs)

    attributes = {
        "partial": PARTIAL * graph.unjudged.partial,
        "untested": listed(graph.unjudged.untested),
        "set_aside": listed(graph.unjudged.set_aside.items()),
        "ambiguous_triples": "true" * graph.unjudged.has_ambiguous_triples,
    }
    return {name: value for name, value in attributes.items() if value}
