"""The shaded band of each tier, with its title in a gutter on the left."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.patches import Rectangle

from mgraph.report.plots.canvas import Canvas
from mgraph.report.plots.lettering import FONT_SIZE, LINE_HEIGHT, Lettering, label
from mgraph.report.plots.sheet import MUTED, WASH

PADDING = 5.0


class Band(NamedTuple):
    title: str
    top: float
    bottom: float


class Bands:
    def __init__(self, bands: Sequence[Band], lettering: Lettering) -> None:
        self.bands = [band._replace(title=label(band.title, 14, 2)) for band in bands]
        sizes = [lettering.measure(band.title) for band in self.bands]
        #: Titles run up the page if they all fit that way, which saves much width.
        self.is_upright = all(
            length < band.bottom - band.top - 3
            for (length, _), band in zip(sizes, bands, strict=True)
        )
        self.gutter = max((size[self.is_upright] + 2 * PADDING for size in sizes), default=0)

    def draw(self, canvas: Canvas, width: float) -> None:
        for title, top, bottom in self.bands:
            canvas.add(Rectangle((0, top + 1), width, bottom - top - 2, fc=WASH, lw=0), 1)
            lines, step, middle = title.split("\n"), FONT_SIZE * LINE_HEIGHT, (top + bottom) / 2
            for number, line in enumerate(lines):
                if self.is_upright:
                    x = PADDING + step * (number + 0.4)
                    turned = {"rotation": 90, "rotation_mode": "anchor", "ha": "center"}
                    canvas.text(x, middle, line, None, color=MUTED, **turned)
                else:
                    y = middle + step * (number - (len(lines) - 1) / 2)
                    canvas.text(PADDING, y, line, color=MUTED)
