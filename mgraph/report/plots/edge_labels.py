"""Numbers on edges. Each sits on its own line, clear of nodes, marks and other numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from mgraph.report.plots.canvas import Canvas
from mgraph.report.plots.layers import Link
from mgraph.report.plots.layout import Box
from mgraph.report.plots.scene import Scene, edge_name
from mgraph.report.plots.sheet import WASH
from mgraph.report.plots.strokes import HEAD_LENGTH, path_through

SIZE, STEP = 7.5, 1.5


def draw_edge_labels(
    canvas: Canvas, scene: Scene, curves: dict[Link, np.ndarray], nodes: Iterable[Box]
) -> int:
    """Put each label where it hides least of other lines. Return how many found no room."""
    along = {link: _evenly_spaced(corners) for link, corners in curves.items()}
    # What is taken is held as a centre and half a size. A node's takes in the marks at it.
    taken = [(*box.centre, box.width / 2, box.height / 2 + HEAD_LENGTH + 1) for box in nodes]
    lost = 0
    for link in sorted(scene.edge_texts, key=lambda link: len(along[link])):
        text, own = scene.edge_texts[link], along[link][::2]
        half = np.array([canvas.lettering.measure(text, SIZE)[0] / 2 + 1, SIZE / 2 + 0.7])
        boxes = np.array(taken)
        is_free = ~(abs(own[:, None] - boxes[:, :2]) < half + boxes[:, 2:]).all(axis=2).any(axis=1)
        if not len(own := own[is_free]):
            lost += 1
            continue
        others = np.vstack([np.empty((0, 2)), *(along[one] for one in along if one != link)])
        others = others[((others > own.min(0) - half) & (others < own.max(0) + half)).all(axis=1)]
        hidden = (abs(own[:, None] - others) < half + 1).all(axis=2).sum(axis=1)
        x, y = centre = own[np.argmin(hidden + abs(np.linspace(-0.9, 0.9, len(own))))]
        taken.append((x, y, *half))
        name, paper = edge_name(*link[:2]), WASH if scene.titles else "white"
        ground = Rectangle(tuple(centre - half), 2 * half[0], 2 * half[1], fc=paper, lw=0)
        canvas.add(ground, 3.5, f"{name}-ground")
        colour = scene.pens[link]._replace(stability=1).colour
        canvas.text(x, y, text, f"{name}-text", size=SIZE, color=colour, ha="center")
    return lost


def _evenly_spaced(corners: np.ndarray) -> np.ndarray:
    """Points on an edge, `STEP` apart."""
    shares = np.linspace(0, 1, 12)
    pieces: Any = path_through(corners).iter_bezier()
    points = np.vstack([curve(shares) for curve, _ in pieces])
    lengths = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    places = np.arange(0, lengths[-1], STEP)
    return np.column_stack([np.interp(places, lengths, points[:, axis]) for axis in (0, 1)])
