"""Edges with their marks, and nodes with their labels, on axes whose unit is the point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path

from mgraph.report.plots.layout import Box, Point
from mgraph.report.plots.lettering import FONT_SIZE, LINE_HEIGHT
from mgraph.report.plots.sheet import INK

HEAD_LENGTH, HEAD_WIDTH, CIRCLE_RADIUS, CLEARANCE = 7.5, 6.4, 2.7, 0.5


class Pen(NamedTuple):
    """The style of an edge."""

    colour: str = INK
    width: float = 1.0


class Look(NamedTuple):
    """The style of a node."""

    outline: str
    fill: str = "white"
    dashed: bool = False


def draw_edge(axes: Axes, corners: Sequence[Point], mark: str, pen: Pen, name: str) -> None:
    """Draw an edge through `corners`: its start, four points for each Bézier bend, and its end.

    In an SVG the parts have ids that begin with `name`, by which the report highlights them.
    """
    points = np.array(corners)
    parts = {}
    for part, symbol, end, inward in (("source", mark[0], 0, 1), ("target", mark[2], -1, -2)):
        if symbol != "-":
            parts[part], points[end] = _mark(symbol, points[end], points[inward], pen)
    bends = [Path.LINETO, *[Path.CURVE4] * 3] * (len(points) // 4)
    path = Path(points, [Path.MOVETO, *bends, Path.LINETO])
    parts["line"] = PathPatch(path, fill=False, color=pen.colour, linewidth=pen.width)
    for part, patch in parts.items():
        layer = 2 + pen.width / 10 if part == "line" else 3
        patch.set(zorder=layer, clip_on=False, snap=False, gid=f"{name}-{part}")
        axes.add_artist(patch)


def _mark(symbol: str, end: np.ndarray, inward: np.ndarray, pen: Pen) -> tuple[Patch, np.ndarray]:
    """Make a circle or an arrowhead, and return it with the point where the line should stop."""
    along = (inward - end) / np.linalg.norm(inward - end)
    tip = end + CLEARANCE * along
    if symbol == "o":
        centre = tip + (CIRCLE_RADIUS + 0.5) * along
        return Circle(tuple(centre), CIRCLE_RADIUS, fc="white", ec=pen.colour, lw=1), centre
    base, wing = tip + HEAD_LENGTH * along, HEAD_WIDTH / 2 * along[::-1] * (1, -1)
    return Polygon([tip, base + wing, base - wing], color=pen.colour, lw=0), base - along


def draw_node(axes: Axes, box: Box, text: str, look: Look, name: str) -> None:
    outline = FancyBboxPatch(
        box[:2], box.width, box.height, "round,pad=0,rounding_size=3.5",
        fc=look.fill, ec=look.outline, linewidth=0.9, linestyle="--" if look.dashed else "-",
    )  # fmt: skip
    axes.add_artist(outline).set(zorder=4, clip_on=False, snap=False, gid=name)
    # Line by line, so that an SVG viewer centres each in whatever font it has.
    x, y = box.centre
    lines = text.split("\n")
    for number, line in enumerate(lines if text else ()):
        baseline = y + FONT_SIZE * (LINE_HEIGHT * (number - (len(lines) - 1) / 2) + 0.33)
        axes.text(x, baseline, line, ha="center", zorder=5, gid=f"{name}-label{number}")
