"""A result as one self-contained page, and as a fragment for a notebook."""

import base64
import functools
import hashlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from mgraph._runtime.notes import Note
from mgraph.io.files import FilePath, replacing
from mgraph.report import plots
from mgraph.report.caveats import assumptions, caveats
from mgraph.report.cohorts import dropout_lines
from mgraph.report.marks import meanings
from mgraph.report.methods import methods_paragraph
from mgraph.report.plots.lettering import FONT_SIZE
from mgraph.report.plots.scene import edge_name, numbered
from mgraph.report.plots.sheet import SCREEN_DPI, Sheet, TooLargeError
from mgraph.report.references import cited_in
from mgraph.report.summary import heading, routine, routine_counts
from mgraph.report.why import Explainer
from mgraph.report.wording import counted, p_value, percent, printable, two_places
from mgraph.result.result import Result

LONGEST_LIST = 200
_ON_SCREEN = {"fontsize": FONT_SIZE}
"""A screen scrolls, so a large graph need not shrink to a page."""
OFTEN = 0.5
"""A pair with no edge is listed if it was adjacent in this share of the resamples."""


class Picture(NamedTuple):
    """A figure as inline SVG, or the reason why it is left out."""

    svg: str = ""
    #: In pixels.
    width: int = 0
    why_omitted: str = ""


def write_report(result: Result, path: FilePath) -> None:
    """Write the figures, the edges, the caveats and the methods to one HTML file."""
    methods = methods_paragraph(result)
    marks = meanings(set(result.edges["mark"]), result.options["search"] == "fci")
    script = _environment().get_template("report.js").render()
    page = _render(
        "report.html",
        result,
        dropout=dropout_lines(result),
        mgraph=result.missing_cells and _picture(plots.plot_mgraph, result, **_ON_SCREEN),
        patterns=result.missing_cells and result.patterns and _picture(plots.plot_patterns, result),
        imputations=result.imputed and _picture(plots.plot_imputations, result),
        edges=_edges(result),
        removed=result.removed.to_dict("records"),
        near_misses=_near_misses(result),
        marks=marks,
        assumptions=list(assumptions(result)),
        methods=methods,
        references=cited_in(methods),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    with replacing(path) as scratch:
        scratch.write_bytes(page.encode())


def result_html(result: Result) -> str:
    """Show the graph and its caveats, with no script or style that could affect the notebook."""
    return _render("fragment.html", result)


def _render(template: str, result: Result, **values: Any) -> str:
    graph = _picture(plots.plot_graph, result, **_ON_SCREEN)
    shared = {"heading": heading(result)[:2], "graph": graph, "caveats": caveats(result)}
    shared |= {"routine": routine(result), "routine_counts": routine_counts(result)}
    return _environment().get_template(template).render(result=result, **shared, **values)


def _picture(plot: Callable[..., Any], result: Result, **options: Any) -> Picture:
    try:
        sheet: Sheet = plot(result, **options)
    except TooLargeError as error:
        return Picture(why_omitted=str(error))
    svg = sheet.render(".svg").decode()
    svg = svg[svg.index("<svg") :]
    # Ids would repeat from figure to figure. Those of nodes and edges go to the page's script.
    svg = re.sub(r'<g id="(node-\d+|edge-\d+-\d+)[^"]*"', r'<g data-part="\1"', svg)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    # A hundredth of a point is fine enough. A user's "<" is escaped, so these are all real tags.
    svg = re.sub(r"<[^>]*>", lambda tag: re.sub(r"(\.\d\d)\d+", r"\1", tag[0]), svg)
    svg = re.sub(r"\s*\n\s*", " ", svg)
    return Picture(svg, round(sheet.get_figwidth() * SCREEN_DPI))


def _edges(result: Result) -> list[dict[str, Any]]:
    """Each edge, with its evidence in words and the name of its parts in the figure."""
    explainer, number = Explainer(result), numbered(result.graph.nodes)
    edges: list[Any] = result.edges.to_dict("records")
    for edge in edges:
        a, b = edge["source"], edge["target"]
        edge |= {"why": explainer.lines(a, b), "part": edge_name(number[a], number[b])}
    return edges


def _near_misses(result: Result) -> list[dict[str, Any]]:
    """List the pairs that have no edge in the result, but had one in many resamples."""
    if result.stability is None:
        return []
    often = result.stability[result.stability["adjacency"] >= OFTEN]
    pairs = often.sort_values("adjacency", ascending=False, kind="stable").to_dict("records")
    return [pair for pair in pairs if not result.graph.is_adjacent(pair["source"], pair["target"])]


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mgraph.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Control codes in a name could reorder or hide the text around it.
        finalize=lambda value: printable(value) if type(value) in (str, Note) else value,
    )
    environment.filters |= {"p": p_value, "percent": percent, "counted": counted, "b64": _base64}
    environment.filters["two_places"] = two_places
    environment.globals |= {"LONGEST_LIST": LONGEST_LIST, "OFTEN": OFTEN}
    return environment
