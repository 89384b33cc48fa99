"""A graph whose edges carry a mark at each end: a DAG, a CPDAG, a MAG or a PAG.

An edge is written as three characters, such as ``o->``. The first is the mark at its source and the
last the mark at its target: a tail (-), an arrowhead (< or >) or a circle (o, for unknown).
Results, file formats and figures all use this one class.
"""

import graphlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mgraph._runtime.errors import MGraphError, as_list, check_known, checks_keywords
from mgraph.graph.indicators import Node
from mgraph.graph.unjudged import Unjudged

MARKS = ("-->", "---", "<->", "o->", "o-o", "--o")
#: The marks that each kind of graph may have. In the first two, <-> is a latent common cause and
#: there is no other. In the last two, an arrow may hide one too.
KINDS = {
    "dag": ("-->", "<->"),
    "cpdag": ("-->", "<->", "---"),
    "mag": ("-->", "<->", "---"),
    "pag": MARKS,
}
_MIRROR = str.maketrans("<>", "><")


class Edge(NamedTuple):
    source: Node
    target: Node
    mark: str


def reverse(mark: str) -> str:
    """Return the mark of the same edge, read from its other end."""
    return mark[::-1].translate(_MIRROR)


def find_cycle(arrows: Iterable[tuple[Node, Node]]) -> list[Node]:
    """Return a directed cycle as a path from a node back to itself, or [] if there is none."""
    sorter: graphlib.TopologicalSorter[Node] = graphlib.TopologicalSorter()
    for source, target in arrows:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


class Graph:
    """An immutable graph with at most one edge for each pair of nodes, and no directed cycle.

    Parameters
    ----------
    edges : iterable of tuple
        Each is ``(source, target)`` for an arrow, or ``(source, target, mark)`` with one of the
        marks ``-->``, ``---``, ``<->``, ``o->``, ``o-o`` and ``--o``.
    nodes : iterable, optional
        Sets the order of the nodes, and adds those that have no edge.
    kind : {"dag", "cpdag", "mag", "pag"}, optional
        Says whether an arrow may hide a confounder.
    selected : iterable, optional
        Selection nodes: the data hold only the rows in which these have one value.
    adjusted : iterable, optional
        The nodes that every adjustment set must hold.
    unjudged : Unjudged, optional
        What the search behind a learned graph left open. A result supplies this.

    Notes
    -----
    Two graphs are equal if they have the same nodes and edges.

    Examples
    --------
    >>> graph = mgraph.Graph([("age", "sbp"), ("sbp", "dbp", "---")])
    >>> graph.mark("sbp", "age"), graph.neighbours("sbp")
    ('<--', ['age', 'dbp'])
    """

    @checks_keywords
    def __init__(
        self,
        edges: Iterable[Sequence[Any]] = (),
        nodes: Iterable[Node] = (),
        *,
        kind: str | None = None,
        selected: Iterable[Node] = (),
        adjusted: Iterable[Node] = (),
        unjudged: Unjudged | None = None,
    ) -> None:
        self._marks: dict[Node, dict[Node, str]] = {node: {} for node in nodes}
        for edge in edges:
            if isinstance(edge, str) or not isinstance(edge, Sequence) or len(edge) not in (2, 3):
                raise MGraphError(f"An edge is (source, target[, mark]), not {edge!r}.")
            self._add(*edge)
        if cycle := find_cycle(self.arrows):
            raise MGraphError(f"The edges form a cycle: {' --> '.join(map(str, cycle))}.")
        if kind is not None:
            check_known("kind of graph", [kind], KINDS)
            check_kind(self, kind)
        self.kind, self.unjudged = kind, unjudged or Unjudged()
        self.selected, self.adjusted = as_list(selected), as_list(adjusted)
        check_known("node", self.selected + self.adjusted, self._marks)

    def _add(self, source: Node, target: Node, mark: str = "-->") -> None:
        if mark not in ("<--", "<-o", "o--"):
            check_known("edge mark", [mark], MARKS)
        if source == target:
            raise MGraphError(f"An edge cannot join {source!r} to itself.")
        if self._marks.setdefault(source, {}).setdefault(target, mark) != mark:
            raise MGraphError(f"There are two different edges between {source!r} and {target!r}.")
        self._marks.setdefault(target, {})[source] = reverse(mark)

    @property
    def nodes(self) -> list[Node]:
        """The nodes, in their order."""
        return list(self._marks)

    @property
    def edges(self) -> list[Edge]:
        """Each edge once, in the order of the nodes."""
        place = {node: index for index, node in enumerate(self._marks)}
        return [
            Edge(source, target, mark)
            for source, marks in self._marks.items()
            for target, mark in sorted(marks.items(), key=lambda item: place[item[0]])
            if mark in MARKS and (mark != reverse(mark) or place[source] < place[target])
        ]

    @property
    def arrows(self) -> list[tuple[Node, Node]]:
        """The ``-->`` edges, as pairs of cause and effect."""
        return [(source, target) for source, target, mark in self.edges if mark == "-->"]

    def kinds_that_fit(self) -> list[str]:
        """List the kinds of graph that can hold all of these marks, the narrowest first."""
        marks = {edge.mark for edge in self.edges}
        return [kind for kind, allowed in KINDS.items() if marks.issubset(allowed)]

    def mark(self, source: Node, target: Node) -> str | None:
        """Read the edge between two nodes.

        Parameters
        ----------
        source, target : node
            The edge is read from `source` to `target`.

        Returns
        -------
        str or None
            A mark such as ``"<--"``, or None if there is no edge.
        """
        check_known("node", (source, target), self._marks)
        return self._marks[source].get(target)

    def is_adjacent(self, a: Node, b: Node) -> bool:
        """Say whether an edge of any kind joins two nodes.

        Parameters
        ----------
        a, b : node
            The nodes, in either order.
        """
        return self.mark(a, b) is not None

    def neighbours(self, node: Node) -> list[Node]:
        """List the nodes that share an edge of any kind with a node.

        Parameters
        ----------
        node : node
            A node of the graph.
        """
        check_known("node", [node], self._marks)
        return list(self._marks[node])

    def parents(self, node: Node) -> list[Node]:
        """List the nodes that have a ``-->`` edge into a node.

        Parameters
        ----------
        node : node
            A node of the graph.
        """
        return [other for other in self.neighbours(node) if self._marks[node][other] == "<--"]

    def children(self, node: Node) -> list[Node]:
        """List the nodes that have a ``-->`` edge from a node.

        Parameters
        ----------
        node : node
            A node of the graph.
        """
        return [other for other in self.neighbours(node) if self._marks[node][other] == "-->"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._marks == other._marks

    def __repr__(self) -> str:
        return f"Graph({[tuple(edge) for edge in self.edges]}, nodes={self.nodes})"

    def to_networkx(self) -> Any:
        """A `DiGraph` whose arcs have a `mark`. A symmetric edge becomes an arc each way."""
        import networkx as nx

        graph = nx.DiGraph(kind=self.kind) if self.kind else nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_nodes_from(self.selected, selected=True)
        graph.add_nodes_from(self.adjusted, adjusted=True)
        for source, target, mark in self.edges:
            graph.add_edge(source, target, mark=mark)
            if mark == reverse(mark):
                graph.add_edge(target, source, mark=mark)
        return graph

    @classmethod
    def from_networkx(cls, graph: Any) -> "Graph":
        """Convert a networkx graph.

        Parameters
        ----------
        graph : networkx.DiGraph
            Each arc may have a `mark`. With none, one arc is ``-->`` and an arc each way ``---``.
        """
        edges = [
            (source, target, mark or ("---" if graph.has_edge(target, source) else "-->"))
            for source, target, mark in graph.edges(data="mark")
        ]
        selected, adjusted = (
            [node for node, has_role in graph.nodes(data=role) if has_role]
            for role in ("selected", "adjusted")
        )
        kind = stated_kind(cls(edges), graph.graph.get("kind"))
        return cls(edges, graph.nodes, kind=kind, selected=selected, adjusted=adjusted)

    def to_causal_learn(self) -> Any:
        """A causal-learn `GeneralGraph`, whose node names are text."""
        from causallearn.graph.Edge import Edge as PeerEdge
        from causallearn.graph.Endpoint import Endpoint
        from causallearn.graph.GeneralGraph import GeneralGraph
        from causallearn.graph.GraphNode import GraphNode

        names = [str(node) for node in self.nodes]
        if len(set(names)) < len(names):
            raise MGraphError(f"Two nodes are both written {max(names, key=names.count)!r}.")
        nodes = {node: GraphNode(str(node)) for node in self.nodes}
        ends = {"-": Endpoint.TAIL, "o": Endpoint.CIRCLE, "<": Endpoint.ARROW, ">": Endpoint.ARROW}
        graph = GeneralGraph(list(nodes.values()))
        graph.set_pag(self.kind == "pag")
        for source, target, mark in self.edges:
            graph.add_edge(PeerEdge(nodes[source], nodes[target], ends[mark[0]], ends[mark[2]]))
        return graph

    @classmethod
    def from_causal_learn(cls, graph: Any, nodes: Sequence[Node] | None = None) -> "Graph":
        """Convert a causal-learn graph.

        Parameters
        ----------
        graph : GeneralGraph or CausalGraph
            The graph, or what causal-learn's `pc` returns.
        nodes : sequence, optional
            New names for the nodes, by position.
        """
        kind = "pag" if getattr(graph, "G", graph).is_pag() else None
        return cls(*read_causal_learn(graph, nodes), kind=kind)


def stated_kind(graph: Graph, word: object) -> str | None:
    """Return the kind of graph that another program's `word` names, if it fits these marks."""
    kind = str(word).lower()
    kind = "cpdag" if kind == "pdag" else kind
    return kind if kind in graph.kinds_that_fit() else None


def check_kind(graph: Graph, kind: str) -> None:
    check_marks(graph, KINDS[kind], f"kind={kind!r} means a {kind.upper()}")


def check_marks(graph: Graph, allowed: Sequence[str], need: str) -> None:
    """Refuse a graph with any other mark. `need` begins the message, as in "mag needs a DAG"."""
    if not isinstance(graph, Graph):
        raise MGraphError(f"{need}, as an mgraph.Graph, not a {type(graph).__name__}.")
    for source, target, mark in graph.edges:
        if mark not in allowed:
            raise MGraphError(f"{need}, which cannot have the edge {source} {mark} {target}.")


def read_causal_learn(graph: Any, nodes: Sequence[Node] | None) -> tuple[list[Edge], list[Node]]:
    """The edges and nodes of a causal-learn graph, which may hold a cycle."""
    graph = getattr(graph, "G", graph)
    names = list(graph.get_node_names() if nodes is None else nodes)
    ends = graph.graph  # ends[i, j] is the mark at i of the edge between i and j.
    if len(names) != len(ends):
        raise MGraphError(f"The graph has {len(ends)} nodes, but {len(names)} names were given.")
    symbols = {-1: "-", 1: "<", 2: "o"}
    edges = []
    for i, j in zip(*ends.nonzero(), strict=True):
        if ends[i, j] not in symbols:
            raise MGraphError(f"There are two edges between {names[i]!r} and {names[j]!r}.")
        mark = f"{symbols[ends[i, j]]}-{reverse(symbols.get(ends[j, i], '-'))}"
        if mark in MARKS and (mark != reverse(mark) or i < j):
            edges.append(Edge(names[i], names[j], mark))
    return edges, names
