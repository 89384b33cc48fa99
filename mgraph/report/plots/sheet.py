"""The figure that every plot draws on, and how it is shown and saved."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mgraph._runtime.errors import MGraphError
from mgraph.io.files import FilePath, known_suffix, replacing
from mgraph.report.plots.lettering import (
    FONT_SIZE,
    SMALL_SIZE,
    Lettering,
    without_glyph_warnings,
)

INK, MUTED, RULE, WASH = "#1f2933", "#5a6672", "#c5ccd3", "#f1f4f7"
#: Blue is for what is observed and orange for what is missing. Colour-blind readers can tell them.
BLUE, PALE_BLUE, ORANGE, PALE_ORANGE = "#2f6690", "#c9dcec", "#c2570c", "#fdebdc"

PRINT_DPI, SCREEN_DPI, MOST_PIXELS = 300, 96, 30e6
# Without dates, the same figure always gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    ".png": {"Software": None},
    ".svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    ".pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
}
SUFFIXES = tuple(_METADATA)


class TooLargeError(MGraphError):
    """A figure that nobody could read. The report leaves it out, and says why."""


class Sheet(Figure):
    """A figure that pyplot knows nothing of, so a notebook shows it once and then lets it go."""

    lettering: Lettering

    def panel(self, left: float, top: float, width: float, height: float) -> Axes:
        """Axes at a place given in points, from the top left."""
        across, down = self.get_size_inches() * 72
        return self.add_axes(
            (left / across, 1 - (top + height) / down, width / across, height / down)
        )

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _style(self.lettering):
            super().savefig(*args, **kwargs)

    def render(self, suffix: str, dpi: float = PRINT_DPI) -> bytes:
        return _rendered(self, self.lettering, suffix, dpi)

    def saved_to(self, path: FilePath | None) -> "Sheet":
        if path is not None:
            save(self, self.lettering, path)
        return self

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.render(".png", 2 * SCREEN_DPI), {"width": int(self.get_figwidth() * SCREEN_DPI)}


def save(figure: Figure, lettering: Lettering, path: FilePath) -> None:
    """Write a sheet, or a caller's figure that was drawn in, in the format of the path's suffix."""
    suffix = known_suffix(path, SUFFIXES)
    with replacing(path) as scratch:
        scratch.write_bytes(_rendered(figure, lettering, suffix, PRINT_DPI))


def _rendered(figure: Figure, lettering: Lettering, suffix: str, dpi: float) -> bytes:
    if lettering.lacking and suffix != ".svg":
        warnings.warn(
            f"No installed font has {' '.join(sorted(lettering.lacking)[:10])}, so they are drawn "
            "as boxes. Install a font that has them, such as one of the Noto family, or save as "
            ".svg or .html, where names stay text.",
            stacklevel=5,
        )
    dpi = min(dpi, math.sqrt(MOST_PIXELS / figure.get_size_inches().prod()))
    buffer = io.BytesIO()
    with matplotlib.rc_context(_for_files(lettering)), without_glyph_warnings():
        figure.savefig(buffer, format=suffix[1:], dpi=dpi, metadata=_METADATA[suffix])
    return buffer.getvalue()


def _for_files(lettering: Lettering) -> dict[Any, Any]:
    """The settings that keep text as text."""
    # Journals ask for TrueType (42), but a fallback font may only embed as type 3.
    embedding = 3 if lettering.has_fallback else 42
    return {"svg.fonttype": "none", "svg.hashsalt": "mgraph", "pdf.fonttype": embedding}


@contextlib.contextmanager
def drawing(lettering: Lettering, width: float, height: float) -> Iterator[Sheet]:
    """A sheet of this size in points, with the style in force while it is drawn on."""
    with _style(lettering):
        sheet = Sheet(figsize=(width / 72, height / 72))
        sheet.lettering = lettering
        yield sheet


@contextlib.contextmanager
def _style(lettering: Lettering) -> Iterator[None]:
    """Apply our own style alone, since a caller's fonts would not fit the measured room."""
    settings = {
        "font.family": [*lettering.families, "sans-serif"],
        "font.sans-serif": ["Verdana", "DejaVu Sans"],
        "font.size": FONT_SIZE,
        "text.parse_math": False,
        **_for_files(lettering),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": RULE,
        "text.color": INK,
        "axes.labelsize": SMALL_SIZE,
        "axes.labelcolor": MUTED,
    }
    for axis in ("xtick", "ytick"):
        settings |= {f"{axis}.labelsize": SMALL_SIZE, f"{axis}.labelcolor": INK}
        settings |= {f"{axis}.color": RULE, f"{axis}.major.size": 2.5}
    with matplotlib.style.context(["default", settings]), without_glyph_warnings():
        yield
