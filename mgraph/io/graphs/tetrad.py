"""Tetrad's text format, which causal-learn also prints.

    Graph Nodes:
    X1;X2;(Latent);[Selected]

    Graph Edges:
    1. X1 --> X2 dd nl

Tetrad splits the nodes at commas and semicolons and an edge at spaces, and has no quoting.
"""

import itertools
import re
from collections.abc import Collection

from mgraph._runtime.errors import MGraphError, check_known
from mgraph.graph.graph import Edge, Graph, Node
from mgraph.io.graphs.contents import Contents, graph_attributes
from mgraph.io.graphs.export import Export
from mgraph.io.graphs.spelling import Spelling

# Brackets around a name mark a latent or a selection node.
_SPELLING = Spelling(r"[\s,;]|^[(\[]")
_NODES, _EDGES, _ATTRIBUTES = "Graph Nodes:", "Graph Edges:", "Graph Attributes:"
_BRACKETS = {"selected": "[]", "latent": "()"}
_NUMBER = re.compile(r"\d+\.\s*")
_MARK = re.compile(r"\s([-<o.][-.][->o.])\s")
#: Only the edges of a PAG have these properties: definitely or possibly direct, and latent or not.
_PAG_PROPERTIES = {"dd", "pd", "nl", "pl"}
MOST_WORDS = 100
"""causal-learn prints names with their spaces. A name is sought among this many words."""


def write(export: Export) -> str:
    names = {node: _SPELLING.write(node) for node in export.graph.nodes}
    if "" in names:
        raise MGraphError("Tetrad's format cannot hold a node whose name is empty. Name it.")
    nodes = []
    for node, name in names.items():
        brackets = [pair for role, pair in _BRACKETS.items() if role in export.roles(node)]
        nodes.append(name.join(brackets[0]) if brackets else name)
    edges = [
        f"{number}. {names[source]} {mark} {names[target]}"
        for number, (source, target, mark) in enumerate(export.graph.edges, start=1)
    ]
    attributes = {} if _marks_show_kind(export) else {"kind": export.kind}
    attributes |= graph_attributes(export.graph)
    lines = [_NODES, ";".join(nodes), "", _EDGES, *edges, ""]
    if attributes:
        lines += [_ATTRIBUTES, *(f"{a.capitalize()}: {text}" for a, text in attributes.items()), ""]
    return "\n".join(lines)


def _marks_show_kind(export: Export) -> bool:
    if export.kind in ("mag", "pag"):
        return export.graph.kinds_that_fit() == ["pag"]
    return all(edge.mark != "<->" for edge in export.graph.edges)


def read(text: str) -> Contents:
    lines = [line.strip() for line in text.splitlines()]
    if _NODES not in lines:
        raise MGraphError(
            f"It has no line {_NODES!r}. If it holds dagitty code, pass format='dagitty'."
        )
    names: dict[str, str] = {}
    roles: dict[str, list[Node]] = {role: [] for role in _BRACKETS}
    for entry in filter(None, map(str.strip, re.split("[,;]", ";".join(_part(lines, _NODES))))):
        brackets = entry[0] + entry[-1]
        spelt = entry[1:-1] if brackets in ("()", "[]") else entry
        names[spelt] = _SPELLING.read(spelt)
        for role in (role for role in roles if _BRACKETS[role] == brackets):
            roles[role].append(names[spelt])
    edges, attributes = [], {}
    for line in _part(lines, _EDGES):
        source, mark, rest = _split_edge(line)
        source, target = (_leading_name(side, names) for side in (source, rest))
        if _PAG_PROPERTIES.intersection(rest.removeprefix(target).split()):
            attributes["kind"] = "pag"
        # A bootstrap also lists the pairs that most of its resamples left apart, with dots.
        if "." not in mark:
            edges.append(Edge(names[source], names[target], mark))
    for name, _, value in (line.partition(": ") for line in _part(lines, _ATTRIBUTES)):
        attributes[name.lower()] = value
    heading = next((line for line in lines if line.startswith("Ambiguous triples")), None)
    if heading and _part(lines, heading):
        attributes["ambiguous_triples"] = "true"
    return Contents(Graph(edges, names.values()), roles, attributes)


def _part(lines: list[str], heading: str) -> list[str]:
    """The lines from a heading to the next. Attributes and triples follow under their own."""
    part = []
    for line in lines[lines.index(heading) + 1 :] if heading in lines else []:
        if line.startswith(("Graph ", "Ambiguous ", "Underline ", "Dotted ")) and ":" in line:
            break
        part += [line] if line else []
    return part


def _split_edge(line: str) -> tuple[str, str, str]:
    """The text before the mark, without the edge's number; the mark; and the text after it."""
    number = _NUMBER.match(line)
    parts = _MARK.split(line[number.end() if number else 0 :], maxsplit=1)
    if len(parts) != 3:
        raise MGraphError(f"This line is not an edge such as '1. X --> Y': {line[:80]!r}.")
    return parts[0].strip(), parts[1], parts[2].strip()


def _leading_name(text: str, names: Collection[str]) -> str:
    """The longest listed name at the start of `text`. Properties and probabilities may follow."""
    ends = [space.start() for space in itertools.islice(re.finditer(r"\s|$", text), MOST_WORDS)]
    name = next((text[:end] for end in reversed(ends) if text[:end] in names), text[: ends[0]])
    check_known("node in an edge:", [name], names)
    return name
