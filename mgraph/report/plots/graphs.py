"""The graph and the m-graph: what to draw, and how to explain it."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.colors import LinearSegmentedColormap, to_hex

from mgraph._runtime.errors import MGraphError, as_list, check_known, checks_keywords, is_auto
from mgraph.graph.graph import Edge, Graph, Node
from mgraph.graph.indicators import Indicator
from mgraph.graph.knowledge import Knowledge
from mgraph.graph.missingness_graph import MGraph
from mgraph.io.files import FilePath
from mgraph.report.marks import meanings
from mgraph.report.plots.diagram import Diagram, Sample
from mgraph.report.plots.sheet import BLUE, INK, MUTED, ORANGE, PALE_BLUE, PALE_ORANGE, Sheet
from mgraph.report.plots.strokes import Look, Pen
from mgraph.result.result import Result

Entries = list[tuple[Sample, str]]

SET_ASIDE = LATENT = Look(MUTED, dashed=True)
INCOMPLETE, INDICATOR = Look(BLUE, PALE_BLUE), Look(ORANGE, PALE_ORANGE)
BACKGROUND_PEN, MISSINGNESS_PEN = Pen("#7d8893", 0.8), Pen(ORANGE, 1.2)
_SHADES = LinearSegmentedColormap.from_list("stability", ["#a3adb7", "#7d8893", INK])


@checks_keywords
def plot_graph(
    graph: Result | Graph, path: FilePath | None = None, *, tiers: Any = "auto"
) -> Sheet:
    """Draw a graph in layers, with a legend of its marks.

    Parameters
    ----------
    graph : Result or Graph
        What to draw. Where a result has stabilities, they set the widths of the lines.
    path : str or path, optional
        A file to save the figure in, which ends in .png, .svg or .pdf.
    tiers : list of lists, mapping, Knowledge or None, default "auto"
        The bands to draw the nodes in. A mapping gives each a title, and None draws no bands. By
        default they are the tiers of the result's knowledge, or for a long table the visits.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not hold on to.

    Examples
    --------
    >>> figure = mgraph.plot_graph(mgraph.Graph([("age", "sbp")]), "graph.svg")
    """
    result = _result(graph, Graph)
    drawn = graph if isinstance(graph, Graph) else graph.graph
    if is_auto(tiers):
        tiers = (result.time_tiers or result.knowledge) if result else None
    pens: dict[Edge, Pen] = {}
    widths: Entries = []
    if result and "stability" in result.edges:
        rows = result.edges[["source", "target", "stability"]].fillna({"stability": 0})
        shares = {frozenset((a, b)): share for a, b, share in rows.itertuples(index=False)}
        pens = {edge: _pen(shares[frozenset(edge[:2])]) for edge in drawn.edges}
        widths = [(("---", _pen(share)), f"{share:.0%}") for share in (0.25, 0.5, 0.75, 1)]
        widths.insert(0, (None, "Stability:"))
    looks: dict[Node, Look] = dict.fromkeys(result.set_aside if result else (), SET_ASIDE)
    key = _marks(drawn.edges, result, Pen()) + [(SET_ASIDE, "set aside")] * bool(looks)
    legend = [key, widths, _cautions(result)]
    return Diagram(drawn, pens, looks, _titled(tiers, drawn), legend).draw().saved_to(path)


@checks_keywords
def plot_mgraph(mgraph: Result | MGraph, path: FilePath | None = None) -> Sheet:
    """Draw an m-graph, with an indicator for each incomplete variable.

    Parameters
    ----------
    mgraph : Result or MGraph
        What to draw.
    path : str or path, optional
        A file to save the figure in, which ends in .png, .svg or .pdf.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not hold on to.
    """
    result = _result(mgraph, MGraph)
    drawn = mgraph if isinstance(mgraph, MGraph) else mgraph.mgraph
    edges = drawn.graph.edges
    hiding = [edge for edge in edges if isinstance(edge.target, Indicator)]
    pens = dict.fromkeys(edges, BACKGROUND_PEN) | dict.fromkeys(hiding, MISSINGNESS_PEN)
    groups: list[tuple[Look, str, Sequence[Node]]] = [
        (INCOMPLETE, "incomplete", list(drawn.missingness)),
        (INDICATOR, "R_x: x is missing", drawn.indicators),
        (LATENT, "latent", drawn.latent),
    ]
    looks = {node: look for look, _, nodes in groups for node in nodes}
    key = _marks([edge for edge in edges if edge not in hiding], result, BACKGROUND_PEN)
    key += [(("-->", MISSINGNESS_PEN), "cause of missingness")] * bool(hiding)
    kinds: Entries = [(look, text) for look, text, nodes in groups if nodes]
    legend = [kinds, key, _cautions(result)]
    return Diagram(drawn.graph, pens, looks, (), legend).draw().saved_to(path)


def _result(given: Any, otherwise: type) -> Result | None:
    """Return `given` if it is a result, and None if it is a graph of the type `otherwise`."""
    if isinstance(given, otherwise):
        return None
    if not isinstance(given, Result):
        raise MGraphError(
            f"Give a result of `discover` or an mgraph.{otherwise.__name__} to draw, "
            f"not a {type(given).__name__}."
        )
    return given


def _pen(stability: float) -> Pen:
    """Return a line that is darker and wider for a more stable edge."""
    return Pen(to_hex(_SHADES(float(stability))), 0.4 + 1.15 * stability**2)


def _marks(edges: Sequence[Edge], result: Result | None, pen: Pen) -> Entries:
    is_pag = result is not None and result.options["search"] == "fci"
    known = meanings({edge.mark for edge in edges}, is_pag)
    return [((mark, pen), meaning.short) for mark, meaning in known.items()]


def _cautions(result: Result | None) -> Entries:
    """Warnings for the legend, since a figure is often shown without its report."""
    cautions: Entries = []
    if result and result.partial:
        cautions.append((None, "Partial: a limit cut the search short."))
    if result and result.untested:
        cautions.append((None, f"Untested pairs, not drawn: {len(result.untested):,}."))
    return cautions


def _titled(tiers: Any, graph: Graph) -> list[tuple[str, Sequence[Node]]]:
    """Return the title and the nodes of each tier, from any form of the option `tiers`."""
    titles = list(map(str, tiers)) if isinstance(tiers, Mapping) else []
    if not isinstance(tiers, Knowledge):
        tiers = Knowledge(tiers.values() if isinstance(tiers, Mapping) else tiers)
    check_known("node in the tiers:", tiers.tier_of, graph.nodes)
    if not tiers.tier_of:
        return []
    titles = titles or [f"Tier {number + 1}" for number in range(len(tiers.tiers))]
    rest = [node for node in graph.nodes if node not in tiers.tier_of]
    titled = zip([*titles, "No tier"], [*tiers.tiers, rest], strict=True)
    return [(title, as_list(nodes)) for title, nodes in titled if nodes]
