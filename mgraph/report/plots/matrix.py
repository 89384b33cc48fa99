"""A dense graph as a triangular matrix, in which no two edges can cross.

The names run down the diagonal, causes before effects. An edge is a symbol below the earlier name,
in the row of the later one. Its shape gives the sign, its size the strength, and its fill the mark.
"""

import itertools
from collections.abc import Sequence

import networkx as nx
import numpy as np
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Bbox

from mgraph.graph.graph import reverse
from mgraph.report.plots.bands import PADDING, Band, Bands
from mgraph.report.plots.canvas import Canvas
from mgraph.report.plots.layout import Box
from mgraph.report.plots.lettering import Lettering, label
from mgraph.report.plots.scene import Scene, edge_name
from mgraph.report.plots.strokes import Pen, draw_node

ROW, CELL, GUIDE, DARK_GUIDE = 10.6, 9.2, "#c5ccd3", "#8d97a1"
EVERY = 5
"""Every fifth guide is darker, which helps the eye along a long one."""
RECENCY = 0.7
"""In choosing the next name, each step back up the diagonal makes a tie count this much less."""

_TURN = np.linspace(0, 2 * np.pi, 17)[:-1]
_UP = np.array([(0, -1.0), (1.1, 0.9), (-1.1, 0.9)])
_DISC = 0.85 * np.column_stack([np.cos(_TURN), np.sin(_TURN)])
SHAPES = {
    1: _UP,
    -1: _UP * (1, -1),
    0: _DISC,
    None: 0.8 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]),
}
#: The corners of the part of a symbol that is filled, as (left, top, right, bottom).
_FULL, _EMPTY = (-2, -2, 2, 2), None
FILLS = {
    "-->": _FULL,
    "o->": (0, -2, 2, 2),
    "--o": (-2, -2, 0, 2),
    "<->": (-2, 0, 2, 2),
    "o-o": (-0.3, -0.2, 0.3, 0.4),
    "---": _EMPTY,
}


class Matrix:
    def __init__(self, scene: Scene, lettering: Lettering, order: list[int]) -> None:
        self.scene, self.order = scene, order
        self.texts = [label(text.replace("\n", " "), 40, 1) for text in scene.texts]
        self.lengths = [lettering.measure(text)[0] for text in self.texts]
        # A name needs a column only if it has an edge with a later one.
        place = {node: number for number, node in enumerate(order)}
        has_column = {min(link[:2], key=place.__getitem__) for link in scene.pens}
        self.x: dict[int, float] = {}
        self.y: dict[int, float] = {}
        bands, x, y = [], CELL / 2, 0.0
        for tier, nodes in itertools.groupby(order, scene.tier_of.__getitem__):
            top, y = y, y + PADDING / 2 * bool(scene.titles)
            for node in nodes:
                self.x[node], self.y[node] = x, y + ROW / 2
                x, y = x + CELL * (node in has_column), y + ROW
            if scene.titles:
                y += PADDING / 2
                bands.append(Band(label(scene.titles[tier], 14, 1), top, y))
        self.bands = Bands(bands, lettering)
        right = max(self.x[node] + self.lengths[node] + 1 for node in order)
        self.width, self.height = self.bands.gutter + right + PADDING * bool(bands), y

    def draw(self, canvas: Canvas, width: float) -> None:
        scene, y = self.scene, self.y
        x = {node: self.bands.gutter + at for node, at in self.x.items()}
        self.bands.draw(canvas, width)
        lowest, leftmost = dict(y), dict(x)
        for (a, b, mark), pen in scene.pens.items():
            first, last = sorted((a, b), key=y.__getitem__)
            lowest[first] = max(lowest[first], y[last])
            leftmost[last] = min(leftmost[last], x[first])
            draw_symbol(canvas, x[first], y[last], mark, pen, edge_name(a, b))
        for place, node in enumerate(self.order):
            look, name, start = scene.looks[node], f"node-{node}", x[node] - CELL / 5
            # Each guide stops at its last symbol, so it also shows whether any more follow.
            ends = [(x[node], y[node] + ROW / 2), (x[node], max(lowest[node], y[node] + ROW / 2))]
            ends += [(min(leftmost[node], start - 1), y[node]), (start - 1, y[node])]
            guides = Path(ends, [Path.MOVETO, Path.LINETO] * 2)
            colour = GUIDE if place % EVERY else DARK_GUIDE
            canvas.add(PathPatch(guides, fill=False, color=colour, lw=0.55), 2, f"{name}-guides")
            if look.fill != "white" or look.dashed:
                box = Box(start - 1.5, y[node] - ROW / 2 + 0.4, self.lengths[node] + 3, ROW - 0.8)
                draw_node(canvas, box, "", look._replace(width=look.width / 2), name)
            canvas.text(start, y[node], self.texts[node], f"{name}-label0")


def draw_symbol(canvas: Canvas, x: float, y: float, mark: str, pen: Pen, name: str) -> None:
    radius, colour = 1.5 + 2.7 * pen.strength**0.6 if pen.strength >= 0 else 3.0, pen.colour
    shape, part = SHAPES[pen.sign], FILLS[mark]
    outline = Path(np.vstack([shape, shape[:1]]) * radius + (x, y), closed=True)
    fill = colour if part == _FULL else "white"
    canvas.add(
        PathPatch(outline, fc=fill, ec=colour, lw=0.7, joinstyle="round"), 3, f"{name}-symbol"
    )
    if part not in (_FULL, _EMPTY):
        half = outline.clip_to_bbox(Bbox(np.reshape(part, (2, 2)) * radius + (x, y)))
        canvas.add(PathPatch(half, fc=colour, lw=0), 3, f"{name}-half")
    if pen.fullness == 0 and mark[2] == ">":
        stroke = Path([(x - CELL / 2.2, y + CELL / 2.2), (x + CELL / 2.2, y - CELL / 2.2)])
        canvas.add(PathPatch(stroke, color=colour, lw=0.9), 3, f"{name}-stroke")


def causal_order(scene: Scene, is_late: Sequence[bool]) -> list[int] | None:
    """Causes before effects, earlier tiers first, and closely tied nodes near one another.

    The nodes that `is_late` marks come as late as they can. There is no order if the marks of a
    PAG lean round a cycle.
    """
    size = len(scene.texts)
    leaning, ties = nx.DiGraph(), np.zeros((size, size))
    leaning.add_nodes_from(range(size))
    for (a, b, mark), pen in scene.pens.items():
        ties[a, b] = ties[b, a] = pen.strength if pen.strength > 0 else 0.01
        if mark != reverse(mark):
            leaning.add_edge(a, b)
    if not nx.is_directed_acyclic_graph(leaning):
        return None
    waiting, order = dict(leaning.in_degree), []
    # Until there are ties to follow, the nodes with most edges go first.
    degrees, pull = np.count_nonzero(ties, axis=1), np.zeros(size)
    while waiting:
        ready = [node for node, parents in waiting.items() if not parents]
        node = min(
            ready, key=lambda n: (scene.tier_of[n], is_late[n], -pull[n] - degrees[n] / size / 2, n)
        )
        order.append(node)
        pull = RECENCY * pull + ties[node]
        del waiting[node]
        for child in leaning[node]:
            waiting[child] -= 1
    return order
