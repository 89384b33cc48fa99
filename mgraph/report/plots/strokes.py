"""Edges with their marks, and nodes with their labels.

Nothing rests on colour alone: the pattern of a line gives the sign, its width the strength, and
its darkness the stability. An arrowhead is as full as the arrow is stable.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex, to_rgb
from matplotlib.patches import Circle, FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path

from mgraph.report.plots.canvas import Canvas
from mgraph.report.plots.layout import Box, Point
from mgraph.report.plots.lettering import FONT_SIZE, LINE_HEIGHT
from mgraph.report.plots.sheet import INK

HEAD_LENGTH, HEAD_WIDTH, CIRCLE_RADIUS, CLEARANCE = 7.0, 6.2, 2.5, 0.5
#: The three are equally dark, so that in greyscale darkness is left to the stability.
COLOURS = {None: INK, 1: "#14467a", -1: "#8f1d0e", 0: "#454545"}
PALEST = 0.72
"""The share of white in an edge that no resample had."""
FULL, HALF = 0.8, 0.5
"""An arrowhead is full, or half full, if this share of the resamples with its edge had its mark."""


class Pen(NamedTuple):
    """What an edge shows. Whatever is unknown is None or NaN, and is then not shown."""

    sign: int | None = None
    strength: float = math.nan
    stability: float = math.nan
    #: Of the resamples that had the edge, the share in which it had this mark.
    agreement: float = math.nan
    #: A colour in place of the sign's.
    tint: str | None = None

    @property
    def colour(self) -> str:
        white = PALEST * (1 - self.stability) if self.stability < 1 else 0
        red, green, blue = (c + white * (1 - c) for c in to_rgb(self.tint or COLOURS[self.sign]))
        return to_hex((red, green, blue))

    @property
    def width(self) -> float:
        return 0.4 + 2.3 * self.strength**0.75 if self.strength >= 0 else 1.0

    @property
    def fullness(self) -> float:
        return 0 if self.agreement < HALF else 0.5 if self.agreement < FULL else 1

    @property
    def line(self) -> dict[str, Any]:
        """The style of the line. matplotlib counts dashes in line widths."""
        if self.sign == -1:
            return {"lw": self.width, "ls": (0, (4.6 / self.width, 2.2 / self.width))}
        if self.sign == 0:  # Dots hold less ink than a line, which their size makes up for.
            dot = self.width + 0.35
            return {"lw": dot, "ls": (0, (0.01, 1 + 0.9 / dot)), "capstyle": "round"}
        return {"lw": self.width}


class Look(NamedTuple):
    """The style of a node."""

    outline: str
    fill: str = "white"
    dashed: bool = False
    width: float = 0.8


def path_through(points: np.ndarray) -> Path:
    """From an edge's start, four points for each Bézier bend, and its end."""
    bends = [Path.LINETO, *[Path.CURVE4] * 3] * (len(points) // 4)
    return Path(points, [Path.MOVETO, *bends, Path.LINETO])


def draw_edge(
    canvas: Canvas, corners: Sequence[Point] | np.ndarray, mark: str, pen: Pen, name: str
) -> None:
    points, colour = np.array(corners), pen.colour
    for part, symbol, end, inward in (("source", mark[0], 0, 1), ("target", mark[2], -1, -2)):
        if symbol != "-":
            patches, points[end] = _mark(symbol, points[end], points[inward], colour, pen.fullness)
            for patch, suffix in zip(patches, ("", "-half"), strict=False):
                canvas.add(patch, 3, f"{name}-{part}{suffix}")
    line = PathPatch(path_through(points), fill=False, color=colour, **pen.line)
    # A paler line must not cut through a darker one.
    canvas.add(
        line,
        2 + pen.width / 100 - (1 - pen.stability if pen.stability < 1 else 0) / 2,
        f"{name}-line",
    )


def _mark(
    symbol: str, end: np.ndarray, inward: np.ndarray, colour: str, fullness: float
) -> tuple[list[Patch], np.ndarray]:
    """Make a circle or an arrowhead, and return it with the point where the line should stop."""
    along = (inward - end) / math.dist(inward, end)
    tip = end + CLEARANCE * along
    if symbol == "o":
        centre = tip + (CIRCLE_RADIUS + 0.5) * along
        return [Circle(tuple(centre), CIRCLE_RADIUS, fc="white", ec=colour, lw=0.9)], centre
    base, wing = tip + HEAD_LENGTH * along, (HEAD_WIDTH / 2 - 0.3) * along[::-1] * (1, -1)
    fill = colour if fullness == 1 else "white"
    head = Polygon([tip, base + wing, base - wing], fc=fill, ec=colour, lw=0.6, joinstyle="round")
    half = [Polygon([tip, base + wing, base], fc=colour, lw=0)] if fullness == 0.5 else []
    return [head, *half], base - 0.1 * along


def draw_node(canvas: Canvas, box: Box, text: str, look: Look, name: str) -> None:
    outline = FancyBboxPatch(
        box[:2], box.width, box.height, "round,pad=0,rounding_size=3",
        fc=look.fill, ec=look.outline, lw=look.width, linestyle="--" if look.dashed else "-",
    )  # fmt: skip
    canvas.add(outline, 4, name)
    # Line by line, so that an SVG viewer centres each in whatever font it has.
    x, y = box.centre
    lines = text.split("\n")
    for number, line in enumerate(lines if text else ()):
        down = FONT_SIZE * LINE_HEIGHT * (number - (len(lines) - 1) / 2)
        canvas.text(x, y + down, line, f"{name}-label{number}", ha="center")
