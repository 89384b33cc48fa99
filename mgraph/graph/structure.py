"""An m-graph as a DAG whose d-separations hold whichever way its open marks are settled.

A bidirected edge becomes a latent common cause. Undirected edges are oriented without a new
collider, since all such DAGs have the same d-separations. Where that cannot be done, or a mark is
a circle, the connected variables get one latent cause in place of their edges. That allows them
any joint law, and keeps what the graph says of the indicators. A pair that a search could not test
gets arrows both ways and a latent cause, so that no separation rests on its lack of an edge.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from mgraph.graph.graph import Edge, Graph, Node
from mgraph.graph.indicators import Indicator
from mgraph.graph.separation import Dag, Digraph, reachable


@dataclass(frozen=True)
class CommonCause:
    """The latent variable behind a bidirected edge."""

    effects: frozenset[Node]

    def __str__(self) -> str:
        return f"U{sorted(map(str, self.effects))}"


class AnyLaw(CommonCause):
    """A latent cause that allows its effects any joint distribution, in place of their edges."""


def with_common_causes(graph: Graph) -> Graph:
    """Replace each bidirected edge by a latent variable that causes both of its ends."""
    edges = []
    for edge in graph.edges:
        ends = edge[:2]
        if edge.mark == "<->":
            edges += [Edge(CommonCause(frozenset(ends)), end, "-->") for end in ends]
        else:
            edges.append(edge)
    return Graph(edges, graph.nodes)


class Structure:
    """An m-graph's nodes by role, and `dag`, on which its separations are decided."""

    def __init__(
        self, graph: Graph, variables: Iterable[Node], monotone: Iterable[tuple[Node, Node]] = ()
    ) -> None:
        before: dict[Node, list[Node]] = {}
        for x, y in monotone:
            before.setdefault(Indicator(y), []).append(Indicator(x))
        #: The pairs of indicators in which the first cannot be 1 while the second is 0.
        self.monotone = {
            (a, b) for b in before for a in reachable(before[b], lambda n: before.get(n, ()))
        }
        self.unjudged = graph.unjudged
        #: The graph as stated, with a latent common cause in place of each bidirected edge.
        self.graph = with_common_causes(graph)
        self.variables = set(variables)
        self.indicators: set[Node] = {n for n in graph.nodes if isinstance(n, Indicator)}
        self.incomplete = {n.variable for n in graph.nodes if isinstance(n, Indicator)}
        self.measured = self.variables | self.indicators
        self.latent = set(self.graph.nodes) - self.measured
        #: The nodes whose edges were replaced by one latent cause. `doubt` gives the reason.
        self.unsettled: set[Node] = set()
        self.doubt = ""

        open_edges = [edge for edge in self.graph.edges if edge.mark != "-->"]
        if circled := [edge for edge in open_edges if edge.mark != "---"]:
            source, target, mark = min(circled, key=str)
            self.doubt = f"circle marks, as in {source} {mark} {target}, leave the graph open"
        else:
            dag = Dag(self.graph)
            if not dag.is_consistent:
                self.doubt = "no DAG has exactly this graph's colliders"
        self.dag = self.with_untested(Dag(self._without(open_edges)) if self.doubt else dag)

    def with_untested(self, dag: Dag) -> Digraph:
        """Join each untested pair in every possible way at once. The result has cycles."""
        parents = {node: list(some) for node, some in dag.parents.items()}
        for a, b in self.unjudged.untested:
            cause = AnyLaw(frozenset((a, b)))
            parents.setdefault(cause, [])
            parents[a] += [b, cause]
            parents[b] += [a, cause]
        # The undirected edges around such a pair may hold a collider that nothing could show.
        ends = [end for pair in self.unjudged.untested for end in pair]
        for node in reachable(ends, self._undirected_neighbours):
            parents[node] += self._undirected_neighbours(node)
        return Digraph(parents)

    def _undirected_neighbours(self, a: Node) -> list[Node]:
        return [b for b in self.graph.neighbours(a) if self.graph.mark(a, b) == "---"]

    def _without(self, open_edges: list[Edge]) -> Graph:
        """Replace the edges of each connected part that has an open edge by one latent cause."""
        import networkx as nx

        edges = self.graph.edges
        kept = [e for e in edges if e.mark == "-->" and e.target in self.indicators]
        among = set(edges).difference(kept)
        # An indicator that acts on the variables cannot be told apart from them.
        if any(end in self.indicators for edge in among for end in edge[:2]):
            kept, among = [], set(edges)
        loose = {edge.source for edge in open_edges}
        for part in nx.connected_components(nx.Graph(edge[:2] for edge in among)):
            if part & loose:
                self.unsettled |= part
                cause = AnyLaw(frozenset(part))
                kept += [Edge(cause, node, "-->") for node in part]
        kept += [edge for edge in among if edge.source not in self.unsettled]
        return Graph(kept, self.graph.nodes)

    def indicators_of(self, nodes: Iterable[Node]) -> set[Node]:
        return {Indicator(node) for node in nodes if node in self.incomplete}

    def blanket(self, nodes: Collection[Node], among: set[Node]) -> set[Node]:
        """The Markov blanket: the least part of `among` that separates `nodes` from the rest."""
        others = among.difference(nodes)
        return self.dag.reached(nodes, others) & others
