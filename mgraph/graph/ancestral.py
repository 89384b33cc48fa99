"""Ancestral graphs (Richardson and Spirtes, Annals of Statistics, 2002).

A maximal ancestral graph (MAG) is what a DAG looks like when its latent variables are summed out
and its selection variables are conditioned on. Two variables are joined if no set separates them.
An end of an edge is a tail if that variable is an ancestor of the other, or of a selection
variable, and otherwise an arrowhead. m-separation is d-separation with <-> and --- allowed.
"""

from typing import Any

from mgraph._runtime.errors import MGraphError, as_list, check_known, checks_keywords
from mgraph.graph.graph import Edge, Graph, Node, check_marks
from mgraph.graph.separation import Digraph, checked_query
from mgraph.graph.structure import with_common_causes


@checks_keywords
def mag(dag: Graph, latent: Any = (), selection: Any = ()) -> Graph:
    """Find the maximal ancestral graph (MAG) that a DAG leaves among its observed nodes.

    Parameters
    ----------
    dag : Graph
        A graph with only ``-->`` edges.
    latent : node or list of nodes, optional
        The nodes that are summed out.
    selection : node or list of nodes, optional
        The nodes that are conditioned on, beside those that the DAG marks as `selected`.

    Returns
    -------
    Graph
        The MAG over the other nodes.

    Examples
    --------
    >>> mgraph.mag(mgraph.Graph([("u", "x"), ("u", "y")]), latent="u").mark("x", "y")
    '<->'
    """
    check_marks(dag, ["-->"], "mag needs a DAG")
    latent, selection = as_list(latent), as_list(selection) + dag.selected
    arrows = Digraph({node: dag.parents(node) for node in dag.nodes})
    check_known("node", latent + selection, arrows.parents)
    for node in set(latent) & set(selection):
        raise MGraphError(f"{node!r} cannot be both latent and a selection variable.")
    measured = set(dag.nodes).difference(latent)
    observed = [node for node in dag.nodes if node in measured and node not in selection]
    ancestors = {node: arrows.ancestors([node, *selection]) for node in observed}

    edges = []
    for place, x in enumerate(observed):
        # One pass rules out most pairs: those that all the other variables together separate.
        blanket = arrows.reached([x], measured - {x})
        for y in filter(blanket.__contains__, observed[place + 1 :]):
            # If any set separates the pair, then their ancestors do.
            if not arrows.separates([x], [y], (ancestors[x] | ancestors[y]) & measured - {x, y}):
                at_x = "-" if x in ancestors[y] else "<"
                at_y = "-" if y in ancestors[x] else ">"
                edges.append((x, y, f"{at_x}-{at_y}"))
    return Graph(edges, observed, kind="mag")


@checks_keywords
def is_m_separated(graph: Graph, x: Any, y: Any, given: Any = ()) -> bool:
    """Say whether a set of nodes blocks every path between two others in an ancestral graph.

    Parameters
    ----------
    graph : Graph
        A DAG or a MAG.
    x, y : node or list of nodes
        The ends of the paths.
    given : node or list of nodes, optional
        The conditioning set.

    Examples
    --------
    >>> graph = mgraph.Graph([("x", "z", "<->"), ("y", "z")])
    >>> mgraph.is_m_separated(graph, "x", "y"), mgraph.is_m_separated(graph, "x", "y", "z")
    (True, False)
    """
    check_marks(graph, ["-->", "<->", "---"], "m-separation needs an ancestral graph")
    xs, ys, zs = checked_query(x, y, given, dict.fromkeys(graph.nodes))
    dag, selection = canonical_dag(graph)
    for end in (end for selected in selection for end in dag.parents[selected]):
        if dag.parents[end]:
            raise MGraphError(
                f"The graph is not ancestral: {end!r} has both an arrowhead and a --- edge. "
                "For a CPDAG, use MGraph.is_d_separated."
            )
    return dag.separates(xs, ys, {*zs, *selection})


def canonical_dag(graph: Graph) -> tuple[Digraph, list[Edge]]:
    """Return a DAG with the separations of an ancestral graph, and its selection variables."""
    directed = with_common_causes(graph)
    parents: dict[Node, list[Node]] = {node: directed.parents(node) for node in directed.nodes}
    selection = [edge for edge in graph.edges if edge.mark == "---"]
    return Digraph(parents | {edge: [edge.source, edge.target] for edge in selection}), selection
