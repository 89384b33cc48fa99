"""Tetrad's text format, which causal-learn also prints.

    Graph Nodes:
    X1;X2;(L1)

    Graph Edges:
    1. X1 --> X2 dd nl

Tetrad splits the nodes at commas and semicolons and an edge at spaces, and has no quoting.
"""

import re
from collections.abc import Collection

from mgraph._runtime.errors import MGraphError, check_known
from mgraph.graph.graph import Edge, Graph, Node, as_stated
from mgraph.io.graphs.export import Export
from mgraph.io.graphs.spelling import Spelling

# Brackets around a name mark a latent or a selection node.
_SPELLING = Spelling(r"[\s,;]|^[(\[]")
_NODES, _EDGES, _ATTRIBUTES = "Graph Nodes:", "Graph Edges:", "Graph Attributes:"
_KIND = "Kind: "
_EDGE = re.compile(r"(?:\d+\.\s*)?(.+?)\s+([-<o.][-.][->o.])\s+(.+)")


def write(export: Export) -> str:
    names = {node: _SPELLING.write(node) for node in export.graph.nodes}
    if "" in names:
        raise MGraphError("Tetrad's format cannot hold a node whose name is empty. Name it.")
    nodes = [f"({name})" if node in export.latent else name for node, name in names.items()]
    edges = [
        f"{number}. {names[source]} {mark} {names[target]}"
        for number, (source, target, mark) in enumerate(export.graph.edges, start=1)
    ]
    kind = [] if _marks_show_kind(export) else [_ATTRIBUTES, _KIND + export.kind, ""]
    return "\n".join([_NODES, ";".join(nodes), "", _EDGES, *edges, "", *kind])


def _marks_show_kind(export: Export) -> bool:
    if export.kind in ("mag", "pag"):
        return export.graph.kinds_that_fit() == ["pag"]
    return all(edge.mark != "<->" for edge in export.graph.edges)


def read(text: str) -> tuple[Graph, list[Node]]:
    lines = [line.strip() for line in text.splitlines()]
    if _NODES not in lines:
        raise MGraphError(
            f"It has no line {_NODES!r}. If it holds dagitty code, pass format='dagitty'."
        )
    names: dict[str, str] = {}
    latent: list[Node] = []
    for entry in filter(None, map(str.strip, re.split("[,;]", ";".join(_part(lines, _NODES))))):
        brackets = entry[0] + entry[-1]
        spelt = entry[1:-1] if brackets in ("()", "[]") else entry
        names[spelt] = _SPELLING.read(spelt)
        if brackets == "()":
            latent.append(names[spelt])
    edges = [_edge(line, names) for line in _part(lines, _EDGES)]
    # A bootstrap also lists the pairs that most of its resamples left apart, with dots.
    graph = Graph([edge for edge in edges if "." not in edge.mark], names.values())
    kinds = (
        line.removeprefix(_KIND) for line in _part(lines, _ATTRIBUTES) if line.startswith(_KIND)
    )
    return as_stated(graph, next(kinds, None)), latent


def _part(lines: list[str], heading: str) -> list[str]:
    """The lines from a heading to the next. Attributes and triples follow under their own."""
    part = []
    for line in lines[lines.index(heading) + 1 :] if heading in lines else []:
        if line.startswith(("Graph ", "Ambiguous ", "Underline ", "Dotted ")) and ":" in line:
            break
        part += [line] if line else []
    return part


def _edge(line: str, names: dict[str, str]) -> Edge:
    if not (found := _EDGE.fullmatch(line)):
        raise MGraphError(f"This line is not an edge such as '1. X --> Y': {line!r}.")
    source, mark, rest = found.groups()
    return Edge(names[_leading_name(source, names)], names[_leading_name(rest, names)], mark)


def _leading_name(text: str, names: Collection[str]) -> str:
    """The longest listed name at the start of `text`. Properties and probabilities may follow."""
    ends = [len(text), *(space.start() for space in re.finditer(r"\s", text))]
    starts = [text[:end] for end in sorted(ends, reverse=True)]
    name = next((start for start in starts if start in names), starts[-1])
    check_known("node in an edge:", [name], names)
    return name
