"""What a figure of a graph is to show, whichever way it is then laid out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from mgraph.graph.graph import Node
from mgraph.report.plots.canvas import Canvas
from mgraph.report.plots.layers import Link
from mgraph.report.plots.strokes import Look, Pen


@dataclass(frozen=True)
class Scene:
    """Nodes are known by their numbers, which index `texts`, `looks` and `tier_of`."""

    texts: Sequence[str]
    looks: Sequence[Look]
    tier_of: Sequence[int]
    #: The title of each tier. Without any, all the nodes are in tier 0.
    titles: Sequence[str]
    pens: dict[Link, Pen]
    #: What to write on each edge that has a label.
    edge_texts: dict[Link, str]


class Picture(Protocol):
    """A scene that has been laid out, with its top left corner at the origin."""

    width: float
    height: float

    def draw(self, canvas: Canvas, width: float) -> None:
        """Draw it in a figure of this width, which the bands of its tiers span."""


def numbered(nodes: Iterable[Node]) -> dict[Node, int]:
    """Number the nodes by name, so that the order in which they were given cannot matter."""
    ordered = sorted(nodes, key=lambda node: (str(node), type(node).__name__))
    return {node: number for number, node in enumerate(ordered)}


def edge_name(a: int, b: int) -> str:
    """What the ids of an edge's parts begin with."""
    return f"edge-{min(a, b)}-{max(a, b)}"
