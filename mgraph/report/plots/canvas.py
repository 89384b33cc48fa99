"""Where a graph is drawn: on a figure of its own or in the caller's axes, and at what scale.

A graph is laid out in units that are points when its labels have `FONT_SIZE`. To fit a given size,
the whole drawing is then scaled, so labels that were apart stay apart.
"""

import contextlib
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.text import Text

from mgraph._runtime.errors import MGraphError, as_list, check_between
from mgraph.report.plots.lettering import FONT_SIZE, Lettering, installed
from mgraph.report.plots.sheet import INK, drawing

PAGE = (7.2 * 72, 9.5 * 72)
"""The most room that journals commonly give a figure, in points."""
SMALLEST_LEGIBLE, SMALLEST_ON_A_PAGE, COMFORTABLE, LARGEST = 5.0, 6.0, 7.0, 12.0
MARGIN = 3.0


class Canvas(Artist):
    """Adds patches and text to some axes, and keeps them to scale if those axes change size."""

    zorder = -math.inf

    def __init__(
        self, axes: Axes, lettering: Lettering, size: tuple[float, float], most: float
    ) -> None:
        """`size` is that of the drawing, and `most` is the largest scale that it may have."""
        super().__init__()
        self.target, self.lettering, self.size, self.most = axes, lettering, size, most
        self._parts: list[Patch | Text] = []
        self._scale, self._room = 1.0, (0.0, 0.0)
        axes.set_axis_off()
        axes.set_aspect("auto")
        axes.add_artist(self).set_in_layout(False)

    def add(self, patch: Patch, layer: float, name: str | None = None) -> None:
        """In an SVG, `name` is the id by which an editor or the report finds the part."""
        patch.set_zorder(layer)
        patch.set_snap(False)
        self.target.add_artist(patch)
        self._keep(patch, name)

    def text(self, x: float, y: float, text: str, name: str | None = None, **style: Any) -> None:
        """Write one line, whose middle is at the height `y`."""
        style = {"size": FONT_SIZE, "color": INK, "zorder": 5, "va": "baseline", **style}
        family = [*self.lettering.families, "sans-serif"]
        below = 0.33 * style["size"]
        x, y = (x + below, y) if style.get("rotation") else (x, y + below)
        written = self.target.text(
            x, y, text, family=family, parse_math=False, usetex=False, **style
        )
        self._keep(written, name)

    def _keep(self, part: Patch | Text, name: str | None) -> None:
        part.set_gid(name or "")
        part.set_clip_on(False)
        part.set_in_layout(False)
        self._parts.append(part)

    def fit(self) -> None:
        """Centre the drawing in the axes, as large as it may be."""
        if math.dist(room := size_in_points(self.target), self._room) < 0.01:
            return
        (width, height), self._room = self.size, room
        scale = min(self.most, room[0] / width, room[1] / height)
        across, down = (room[0] / scale - width) / 2, (room[1] / scale - height) / 2
        self.target.set(xlim=(-across, width + across), ylim=(height + down, -down))
        ratio, self._scale = scale / self._scale, scale
        for part in self._parts:
            if isinstance(part, Text):
                part.set_fontsize(float(part.get_fontsize()) * ratio)
            else:
                part.set_linewidth(part.get_linewidth() * ratio)

    def draw(self, renderer: Any) -> None:
        """It is drawn first, which is after a layout engine has moved the axes."""
        self.fit()


def size_in_points(axes: Axes) -> tuple[float, float]:
    return axes.bbox.width * 72 / axes.figure.dpi, axes.bbox.height * 72 / axes.figure.dpi


@dataclass(frozen=True)
class Frame:
    """The caller's wishes for size and font, under matplotlib's names."""

    figsize: Sequence[float | None] | None = None
    fontsize: float | None = None
    fontfamily: str | Sequence[str] | None = None
    ax: Axes | None = None

    def __post_init__(self) -> None:
        if self.ax is not None and not isinstance(self.ax, Axes):
            raise MGraphError(f"ax must be one matplotlib Axes, not a {type(self.ax).__name__}.")
        if self.figsize is not None:
            if self.ax is not None:
                raise MGraphError("Give `figsize` or `ax`, not both: the axes have their own size.")
            if len(as_list(self.figsize)) != 2:
                raise MGraphError(f"figsize is (width, height) in inches, not {self.figsize!r}.")
            for length in (one for one in self.figsize if one is not None):
                check_between("A length in figsize, in inches,", length, 0.2, 200)
        if self.fontsize is not None:
            check_between("fontsize", self.fontsize, 1, 100)

    def lettering(self, texts: Sequence[str]) -> Lettering:
        """In the caller's axes, the font is by default that of the rest of their figure."""
        if self.fontfamily is not None:
            return Lettering(texts, installed(as_list(self.fontfamily), is_strict=True))
        if self.ax is not None:
            return Lettering(texts, installed(matplotlib.rcParams["font.family"], is_strict=False))
        return Lettering(texts)

    @property
    def _given(self) -> tuple[float | None, float | None]:
        """The width and height that were asked for, in points."""
        if self.ax is not None:
            return size_in_points(self.ax)
        width, height = (None, None) if self.figsize is None else self.figsize
        return width and 72 * width, height and 72 * height

    @property
    def has_width(self) -> bool:
        return self._given[0] is not None

    @property
    def has_height(self) -> bool:
        return self._given[1] is not None

    @property
    def room(self) -> tuple[float, float]:
        """The room for the drawing, in points."""
        width, height = self._given if any(self._given) else PAGE
        margins = 2 * MARGIN * (self.ax is None)
        return (width or math.inf) - margins, (height or math.inf) - margins

    @property
    def wanted_scale(self) -> float:
        return (self.fontsize or FONT_SIZE) / FONT_SIZE

    @property
    def enough_scale(self) -> float:
        """The scale at which another layout is not worth its time."""
        if any(self._given):
            return 0.99 * self.wanted_scale
        return 0 if self.fontsize else COMFORTABLE / FONT_SIZE

    def scale_for(self, width: float, height: float) -> float:
        """The scale at which a drawing of this size just fills the room."""
        return min(self.room[0] / width, self.room[1] / height)

    @contextlib.contextmanager
    def canvas(self, lettering: Lettering, width: float, height: float) -> Iterator[Canvas]:
        """A canvas for a drawing of this size. It is scaled once the drawing is on it."""
        scale = self.scale_for(width, height)
        if any(self._given):
            most = (self.fontsize or (LARGEST if all(self._given) else FONT_SIZE)) / FONT_SIZE
            self._warn_if_small(FONT_SIZE * (scale := min(scale, most)))
        else:  # Rather than shrink its labels further, the figure outgrows the page.
            least = (self.fontsize or SMALLEST_ON_A_PAGE) / FONT_SIZE
            scale = most = max(min(scale, self.wanted_scale), least)
        with contextlib.ExitStack() as stack:
            if (axes := self.ax) is None:
                across = self._given[0] or width * scale + 2 * MARGIN
                down = self._given[1] or height * scale + 2 * MARGIN
                sheet = stack.enter_context(drawing(lettering, across, down))
                axes = sheet.panel(MARGIN, MARGIN, across - 2 * MARGIN, down - 2 * MARGIN)
            yield (canvas := Canvas(axes, lettering, (width, height), most))
            canvas.fit()

    def _warn_if_small(self, size: float) -> None:
        if size < (self.fontsize or SMALLEST_LEGIBLE) - 0.05:
            warnings.warn(
                f"The labels were shrunk to {size:.1f} points to fit. Give the figure more room, "
                "or draw less of the graph with `threshold` or `focus`.",
                stacklevel=7,
            )
