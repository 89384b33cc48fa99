"""Graphviz's DOT language."""

from mgraph.io.graphs.contents import graph_attributes
from mgraph.io.graphs.export import Export

_ENDS = {"-": "none", "<": "normal", ">": "normal", "o": "odot"}
_STYLES = {
    "latent": ("style", "dashed"),
    "selected": ("peripheries", 2),
    "adjusted": ("shape", "box"),
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def write(export: Export) -> str:
    lines = [f"digraph {export.kind} {{"]
    if about := graph_attributes(export.graph):
        caption = {"label": f"Partial. {about['partial']}."} if "partial" in about else {}
        lines.append(_statement("graph", about | caption))
    for node in export.graph.nodes:
        style = dict(_STYLES[role] for role in export.roles(node))
        lines.append(_statement(_quoted(node), _label(str(node)) | style))
    for source, target, mark in export.graph.edges:
        attributes = dict(export.attributes(source, target))
        if isinstance(stability := attributes.get("stability"), int | float):
            attributes.setdefault("penwidth", round(0.5 + 2.5 * stability, 2))
        # Without dir=both, Graphviz ignores the mark at the tail.
        attributes |= {"dir": "both", "arrowtail": _ENDS[mark[0]], "arrowhead": _ENDS[mark[2]]}
        lines.append(_statement(f"{_quoted(source)} -> {_quoted(target)}", attributes))
    return "\n".join([*lines, "}\n"])


def _label(name: str) -> dict[str, str]:
    """Graphviz would draw "&lt;" as "<", and takes a name that starts with % for one of its own."""
    return {"label": name.replace("&", "&amp;")} if "&" in name or name.startswith("%") else {}


def _statement(subject: str, attributes: dict) -> str:
    listed = ", ".join(f"{_key(key)}={_quoted(value)}" for key, value in attributes.items())
    return f"  {subject} [{listed}];" if listed else f"  {subject};"


def _key(key: str) -> str:
    is_keyword = key.lower() in ("node", "edge", "graph", "digraph", "subgraph", "strict")
    return key if key.isidentifier() and not is_keyword else _quoted(key)


def _quoted(value: object) -> str:
    return f'"{str(value).translate(_ESCAPES)}"'
