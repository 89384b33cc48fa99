"""`mgraph plot`: a figure of a saved result, so that trying another does not repeat the search."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mgraph
from mgraph._runtime.errors import MGraphError
from mgraph.cli import arguments
from mgraph.cli.arguments import Texts


def plot(
    file: Annotated[Path, Argument(help="A saved .json result, or a graph file.")],
    out: Annotated[list[Path], Option(help="A .png, .svg or .pdf file. Repeatable.")],
    threshold: Annotated[
        float | None, Option(help="The least stability; without resamples, the least strength.")
    ] = None,
    min_strength: Annotated[float | None, Option(help="The least strength.")] = None,
    focus: Annotated[
        Texts, Option(metavar="A,B,…", help="Draw only these and their neighbours.")
    ] = None,
    radius: Annotated[int, Option(help="How many edges away a neighbour may be.")] = 1,
    labels: Annotated[
        bool, Option("--labels", help="Write the labels from the table's file, not the names.")
    ] = False,
    label: Annotated[
        Texts, Option(metavar="COLUMN=TEXT", help="The label of one column. Repeatable.")
    ] = None,
    edge_labels: Annotated[
        str | None, Option(metavar="strength|stability", help="A number to write on each edge.")
    ] = None,
    tiers: Annotated[bool, Option(help="Draw a band for each tier.")] = True,
    layout: Annotated[str, Option(help="auto, layers or matrix.")] = "auto",
    legend: Annotated[bool, Option(help="Draw the legend.")] = True,
    figsize: Annotated[
        str | None, Option(metavar="WIDTH[,HEIGHT]", help="In inches, such as 3.4 or 7,5.")
    ] = None,
    fontsize: Annotated[float | None, Option(help="The size of the labels, in points.")] = None,
    fontfamily: Annotated[str | None, Option(help="An installed font, or serif.")] = None,
) -> None:
    """Draw the graph of a saved result."""
    arguments.check_outputs(out, (".png", ".svg", ".pdf"), file)
    graph: Any = mgraph.load(file) if file.suffix.lower() == ".json" else mgraph.read_graph(file)
    graph = graph.graph if isinstance(graph, mgraph.MGraph) else graph
    nodes = {str(node): node for node in getattr(graph, "graph", graph).nodes}
    typed = dict(arguments.assignment("--label", text) for text in label or ())
    mgraph.check_known("column in --label:", typed, nodes)
    texts: Any = {nodes[name]: text for name, text in typed.items()}
    size: Any = figsize and (*arguments.numbers("--figsize", [figsize]), None)
    if size and len(size) > 3:
        raise MGraphError(f"--figsize takes a width, or a width and a height, not {figsize!r}.")

    with warnings.catch_warnings(record=True) as caught:
        for path in out:
            mgraph.plot_graph(
                graph,
                path,
                threshold=threshold,
                min_strength=min_strength,
                focus=[nodes.get(name, name) for name in arguments.all_items(focus)] or None,
                radius=radius,
                labels=(getattr(graph, "labels", {}) | texts if texts else True)
                if labels
                else texts,
                edge_labels=edge_labels or False,
                tiers="auto" if tiers else None,
                layout=layout,
                legend=legend,
                figsize=size[:2] if size else None,
                fontsize=fontsize,
                fontfamily=fontfamily,
            )
    for text in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"mgraph: {text}", file=sys.stderr)
