"""The graph and the m-graph: what to draw, and how to explain it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mgraph._runtime.errors import MGraphError, Name, as_list, check_known, checks_keywords, is_auto
from mgraph.graph.graph import Edge, Graph, Node
from mgraph.graph.indicators import Indicator
from mgraph.graph.knowledge import Knowledge
from mgraph.graph.missingness_graph import MGraph
from mgraph.io.files import FilePath
from mgraph.report.marks import meanings
from mgraph.report.plots.canvas import Frame
from mgraph.report.plots.diagram import Diagram
from mgraph.report.plots.legend import Entry
from mgraph.report.plots.selection import Selection, pens_of
from mgraph.report.plots.sheet import BLUE, INK, MUTED, ORANGE, PALE_BLUE, PALE_ORANGE
from mgraph.report.plots.strokes import Look, Pen
from mgraph.result.result import Result

NUMBERS = ("strength", "stability")
SET_ASIDE = LATENT = Look(MUTED, dashed=True)
FOCUS = Look(INK, PALE_BLUE, width=1.5)
INCOMPLETE, INDICATOR = Look(BLUE, PALE_BLUE), Look(ORANGE, PALE_ORANGE, width=1.5)
BACKGROUND_PEN, MISSINGNESS_PEN = Pen(tint="#8d97a1"), Pen(tint="#9c4206")


@checks_keywords
def plot_graph(
    graph: Result | Graph,
    path: FilePath | None = None,
    *,
    threshold: float | None = None,
    min_strength: float | None = None,
    focus: Name | Sequence[Name] | None = None,
    radius: int = 1,
    labels: Mapping[Name, str] | bool = False,
    edge_labels: bool | str = False,
    tiers: Any = "auto",
    layout: str = "auto",
    legend: bool = True,
    figsize: tuple[float | None, float | None] | None = None,
    fontsize: float | None = None,
    fontfamily: str | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a graph, with the sign, strength and stability of each edge of a result.

    Parameters
    ----------
    graph : Result or Graph
        What to draw.
    path : str or path, optional
        A file to save the figure in, which ends in .png, .svg or .pdf.
    threshold : float, optional
        Leave out the edges whose stability is under this, or whose strength is, if the result was
        not resampled. The legend counts them.
    min_strength : float, optional
        Leave out the edges whose strength is under this, whether or not it was resampled.
    focus : str or list, optional
        Draw only these columns, their neighbours, and the edges among them all.
    radius : int, default 1
        How many edges away from the focus a neighbour may be.
    labels : mapping or bool, default False
        What to write in place of the names: True for the labels in the table's file, or a mapping
        from some of the columns to text.
    edge_labels : bool or {"strength", "stability"}, default False
        Write a number on each edge. True is the strength, with its sign.
    tiers : list of lists, mapping, Knowledge or None, default "auto"
        The bands to draw the nodes in. A mapping gives each a title, and None draws no bands. By
        default they are the tiers of the result's knowledge, or for a long table the visits.
    layout : {"auto", "layers", "matrix"}, default "auto"
        Boxes and lines in layers, or a symbol for each edge in a triangular matrix. "auto" takes
        the matrix for more than 100 edges, if they are also more than two for each node.
    legend : bool, default True
        Whether to draw the legend.
    figsize : (float, float), optional
        The width and height in inches. Either may be None, and then follows from the other. By
        default the figure keeps to a page of 7.2 by 9.5, if its labels can have 6 points there.
    fontsize : float, optional
        The size of the labels, in points. They shrink, with a warning, if `figsize` is too small.
    fontfamily : str or list, optional
        An installed font, such as "Arial" or "serif". Of a list, the first installed one is used.
    ax : matplotlib.axes.Axes, optional
        Axes to draw in, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure, which pyplot does not hold on to, or the figure of `ax`.

    Examples
    --------
    >>> figure = mgraph.plot_graph(mgraph.Graph([("age", "sbp")]), "graph.svg", figsize=(3.4, None))
    """
    frame, result = Frame(figsize, fontsize, fontfamily, ax), _result(graph, Graph)
    whole = graph if isinstance(graph, Graph) else graph.graph
    if is_auto(tiers):
        tiers = (result.time_tiers or result.knowledge) if result else None
    pens, texts = pens_of(result) if result else {}, _texts(labels, result, whole.nodes)
    shown = Selection(whole).above(pens, threshold, min_strength).around(focus, radius, texts)
    drawn, nodes = shown.graph, set(shown.graph.nodes)
    looks: dict[Node, Look] = {n: SET_ASIDE for n in nodes if result and n in result.set_aside}
    key = _marks(drawn.edges, result, Pen()) + [(SET_ASIDE, "set aside")] * bool(looks)
    bands = [(title, [n for n in some if n in nodes]) for title, some in _titled(tiers, whole)]
    diagram = Diagram(
        drawn,
        pens,
        looks | dict.fromkeys(shown.focus, FOCUS),
        texts,
        _edge_texts(edge_labels, pens, bool(result)),
        [band for band in bands if band[1]],
        [key],
        [*shown.remarks, *_cautions(result, nodes)],
    )
    return diagram.draw(frame, layout, legend, path)


@checks_keywords
def plot_mgraph(
    mgraph: Result | MGraph,
    path: FilePath | None = None,
    *,
    focus: Name | Sequence[Name] | None = None,
    radius: int = 1,
    labels: Mapping[Name, str] | bool = False,
    layout: str = "auto",
    legend: bool = True,
    figsize: tuple[float | None, float | None] | None = None,
    fontsize: float | None = None,
    fontfamily: str | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw an m-graph, with an indicator for each incomplete variable.

    Parameters
    ----------
    mgraph : Result or MGraph
        What to draw.
    path : str or path, optional
        A file to save the figure in, which ends in .png, .svg or .pdf.
    focus, radius, labels, layout, legend, figsize, fontsize, fontfamily, ax
        As in `plot_graph`. A variable in the focus brings its indicator with it.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure, which pyplot does not hold on to, or the figure of `ax`.
    """
    frame, result = Frame(figsize, fontsize, fontfamily, ax), _result(mgraph, MGraph)
    whole = mgraph if isinstance(mgraph, MGraph) else mgraph.mgraph
    texts = _texts(labels, result, whole.graph.nodes)
    texts |= {MGraph.indicator(n): f"R_{texts[n]}" for n in whole.missingness if n in texts}
    centres: Any = focus if focus is None else as_list(focus)
    centres = centres and [*centres, *(r for r in whole.indicators if r.variable in centres)]
    shown = Selection(whole.graph).around(centres, radius, texts)
    edges, nodes = shown.graph.edges, set(shown.graph.nodes)
    hiding = [edge for edge in edges if isinstance(edge.target, Indicator)]
    pens = dict.fromkeys(edges, BACKGROUND_PEN) | dict.fromkeys(hiding, MISSINGNESS_PEN)
    groups: list[tuple[Look, str, Sequence[Node]]] = [
        (INCOMPLETE, "incomplete", list(whole.missingness)),
        (INDICATOR, "R_x: x is missing", whole.indicators),
        (LATENT, "latent", whole.latent),
    ]
    looks = {node: look for look, _, some in groups for node in some}
    key = _marks([e for e in edges if pens[e] is BACKGROUND_PEN], result, BACKGROUND_PEN)
    key += [(("-->", MISSINGNESS_PEN), "cause of missingness")] * bool(hiding)
    kinds: list[Entry] = [(look, text) for look, text, some in groups if nodes.intersection(some)]
    remarks = [*shown.remarks, *_cautions(result, nodes)]
    diagram = Diagram(shown.graph, pens, looks, texts, keys=[kinds, key], remarks=remarks)
    return diagram.draw(frame, layout, legend, path)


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


def _texts(labels: Any, result: Result | None, nodes: Sequence[Node]) -> dict[Node, str]:
    """The text of each node that is not to show its name."""
    if labels is True:
        if not (result and result.labels):
            raise MGraphError(
                "labels=True needs a result whose table had labels, as Stata, SPSS and SAS files "
                "do. Give a mapping from columns to labels instead."
            )
        # Two columns with one label could not be told apart.
        uses = Counter(result.labels.values())
        return {n: t if uses[t] == 1 else f"{t} ({n})" for n, t in result.labels.items()}
    if labels is False or labels is None:
        return {}
    if not isinstance(labels, Mapping):
        raise MGraphError(f"labels must be True or a mapping from columns to text, not {labels!r}.")
    # One codebook may serve many figures, so a key need not be a node, as long as some key is.
    if labels and labels.keys().isdisjoint(nodes):
        check_known("column in labels:", labels, nodes)
    return {node: str(text) for node, text in labels.items()}


def _edge_texts(option: bool | str, pens: Mapping[Edge, Pen], has_result: bool) -> dict[Edge, str]:
    if option is False or option is None:
        return {}
    check_known("edge_labels", [option := "strength" if option is True else option], NUMBERS)
    values = {edge: value for edge, pen in pens.items() if (value := getattr(pen, option)) >= 0}
    if not values and (pens or not has_result):
        raise MGraphError(f"These edges have no {option} to write on them.")
    if option == "stability":
        return {edge: f"{share:.0%}" for edge, share in values.items()}
    signs = {1: "+", -1: "−"}
    return {edge: f"{signs.get(pens[edge].sign or 0, '')}{values[edge]:.2f}" for edge in values}


def _marks(edges: Sequence[Edge], result: Result | None, pen: Pen) -> list[Entry]:
    is_pag = result is not None and result.options["search"] == "fci"
    known = meanings({edge.mark for edge in edges}, is_pag)
    return [((mark, pen), meaning.short) for mark, meaning in known.items()]


def _cautions(result: Result | None, nodes: set[Node]) -> Iterator[str]:
    """Warnings for the legend, since a figure is often shown without its report."""
    if result and result.partial:
        yield "Partial: a limit cut the search short."
    if result and (untested := sum(map(nodes.issuperset, result.untested))):
        yield f"Untested pairs, not drawn: {untested:,}."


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
