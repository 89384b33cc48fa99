"""A graph as boxes and lines in layers, shaped to the room that it is given."""

import math
import warnings
from collections.abc import Callable

import numpy as np

from mgraph.report.plots.bands import PADDING, Band, Bands
from mgraph.report.plots.canvas import Canvas, Frame
from mgraph.report.plots.edge_labels import draw_edge_labels
from mgraph.report.plots.layout import Arrangement
from mgraph.report.plots.lettering import MOST_LINES, Lettering, label
from mgraph.report.plots.scene import Scene, edge_name
from mgraph.report.plots.sheet import TooLargeError
from mgraph.report.plots.strokes import draw_edge, draw_node

TIGHTEST, LOOSEST = 0.5, 1.8
"""The factors by which the gaps between rows may shrink or grow."""
ROW_STEP, MOST_TRIES, MANY_EDGES, WIDE = 1.35, 3, 150, 550.0


class Layered:
    def __init__(self, scene: Scene, lettering: Lettering, per_row: int) -> None:
        self.scene, self.lettering = scene, lettering
        self.texts = [*map(_wrapped, scene.texts)]
        sizes = [(max(w + 9, 24), h + 5) for w, h in map(lettering.measure, self.texts)]
        self.arrangement = Arrangement(
            sizes, list(scene.pens), scene.tier_of, per_row, bool(scene.edge_texts)
        )

    @classmethod
    def fitted(
        cls, scene: Scene, lettering: Lettering, frame: Frame, below: Callable[[float], float]
    ) -> "Layered":
        """Try shorter or longer rows, for as long as that lets the labels be larger.

        `below` gives the height of the legend under a picture of some width.
        """
        joined = {node for link in scene.pens for node in link[:2]}
        per_row = max(6, math.ceil(1.3 * math.sqrt(len(joined))))
        best = cls(scene, lettering, per_row)
        scale = best._stretch_to(frame, below)
        is_too_wide = math.isclose(scale, frame.room[0] / best.width)
        for _ in range(MOST_TRIES if len(scene.pens) < MANY_EDGES else 1):
            longest = best.arrangement.longest_row
            if scale > frame.enough_scale or (longest <= 2 and is_too_wide):
                break
            per_row = min(per_row, longest) if is_too_wide else per_row
            per_row = int(per_row / ROW_STEP) if is_too_wide else math.ceil(per_row * ROW_STEP)
            try:
                other = cls(scene, lettering, per_row)
            except TooLargeError:
                break
            if (its_scale := other._stretch_to(frame, below)) <= scale * 1.01:
                break
            best, scale = other, its_scale
        return best

    def _stretch_to(self, frame: Frame, below: Callable[[float], float]) -> float:
        """Set the gaps between rows to suit the frame's height, and return the resulting scale."""
        across, heights = frame.room[0] / frame.wanted_scale, []
        # In a wide picture edges run nearly level, and any spare height helps to part them.
        may_grow = frame.has_height or self.arrangement.width > WIDE
        stretches = [TIGHTEST, LOOSEST if may_grow else 1.0]
        for stretch in stretches:
            self._place(stretch, across)
            heights.append(self.height)
        scale = min(frame.wanted_scale, frame.room[0] / self.width)
        wanted = frame.room[1] / scale - below(self.width)
        self._place(float(np.interp(wanted, heights, stretches)), across)
        return frame.scale_for(self.width, self.height + below(self.width))

    def _place(self, stretch: float, across: float) -> None:
        self.layout = layout = self.arrangement.placed(stretch, across, bool(self.scene.titles))
        bands = layout.bands.items() if self.scene.titles else ()
        self.bands = Bands([Band(self.scene.titles[n], *span) for n, span in bands], self.lettering)
        self.width = self.bands.gutter + layout.width + PADDING * bool(bands)
        self.height = layout.height

    def draw(self, canvas: Canvas, width: float) -> None:
        scene, left = self.scene, self.bands.gutter + (width - self.width) / 2
        self.bands.draw(canvas, width)
        curves = {
            link: np.add(corners, (left, 0))
            for link, corners in zip(scene.pens, self.layout.curves, strict=True)
        }
        boxes = {n: box._replace(left=box.left + left) for n, box in self.layout.boxes.items()}
        for (a, b, mark), pen in scene.pens.items():
            draw_edge(canvas, curves[a, b, mark], mark, pen, edge_name(a, b))
        for node, box in boxes.items():
            draw_node(canvas, box, self.texts[node], scene.looks[node], f"node-{node}")
        if scene.edge_texts and (lost := draw_edge_labels(canvas, scene, curves, boxes.values())):
            warnings.warn(
                f"{lost} of the edges have no room for a label. Draw less of the graph with "
                "`threshold` or `focus`.",
                stacklevel=5,
            )


def _wrapped(text: str) -> str:
    """Words wrap sooner than a name does. A label that has line breaks of its own keeps them."""
    if "\n" in text:
        return "\n".join(label(line, 40, 1) for line in text.split("\n")[:MOST_LINES])
    return label(text, 18 if " " in text and len(text) < 50 else 24)
