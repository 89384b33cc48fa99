"""Users' names as labels: wrapping them, measuring them, and finding fonts for their letters.

A figure is sized to fit its labels, and names may be long or in any script.
"""

import contextlib
import functools
import re
import warnings
from collections.abc import Iterable, Iterator

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from mgraph._runtime.errors import MGraphError, unknown
from mgraph.report.wording import printable

BUNDLED_FONT = "DejaVu Sans"
FONT_SIZE, SMALL_SIZE, LINE_HEIGHT = 9.0, 8.0, 1.25
MOST_LINES = 4


def label(name: object, width: int = 24, lines: int = MOST_LINES) -> str:
    """Wrap a name at `width` letters. One that needs too many lines is shortened in the middle."""
    text = printable(str(name))
    # A line takes all that is left, or ends on a separator in its second half, or is simply full.
    line = re.compile(rf".{{1,{width}}}$|.{{{width // 2},{width}}}(?<=[ _./-])|.{{{width}}}")
    wrapped, kept = line.findall(text), width * lines // 2
    while len(wrapped) > lines:
        wrapped = line.findall(f"{text[:kept]}…{text[1 - kept :]}")
        kept -= 1
    return "\n".join(part.strip() for part in wrapped)


class Lettering:
    """The chosen fonts and the bundled one, then installed ones for the letters that they lack."""

    def __init__(self, texts: Iterable[str], chosen: Iterable[str] = ()) -> None:
        self.families = list(dict.fromkeys([*chosen, BUNDLED_FONT]))
        #: The letters that no installed font has.
        self.lacking = set(filter(str.isprintable, "".join(texts)))
        for family in self.families:
            self.lacking = _lacking(_file_of(family), self.lacking)
        #: Whether a font was added for some letters.
        self.has_fallback = bool(self.lacking)
        self._widths: dict[str, float] = {}
        for family, path in _installed_fonts() if self.lacking else ():
            rest = _lacking(path, self.lacking)
            if rest != self.lacking and family not in self.families:
                self.families.append(family)
                self.lacking = rest
            if not self.lacking:
                break

    def measure(self, text: str, size: float = FONT_SIZE) -> tuple[float, float]:
        """The width and height, in points."""
        lines = text.split("\n")
        for line in {*lines} - self._widths.keys():
            font = FontProperties(family=self.families, size=1)
            with without_glyph_warnings():
                self._widths[line] = text_to_path.get_text_width_height_descent(line, font, False)[
                    0
                ]
        return size * max(map(self._widths.__getitem__, lines)), len(lines) * size * LINE_HEIGHT


def installed(families: Iterable[object], is_strict: bool) -> list[str]:
    """The real names of those of `families` that are installed. One may be generic, as "serif"."""
    found, families = [], [str(family) for family in families]
    for family in families:
        with contextlib.suppress(ValueError):
            found.append(font_manager.get_font(_file_of(family)).family_name)
    if is_strict and not found:
        raise MGraphError(
            unknown("font", ", ".join(families), sorted(fontManager.get_font_names()))
        )
    return found


def _file_of(family: str) -> str:
    return font_manager.findfont(FontProperties(family=[family]), fallback_to_default=False)


@contextlib.contextmanager
def without_glyph_warnings() -> Iterator[None]:
    """Silence matplotlib's warning for each missing letter. `Sheet.render` gives one for all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _lacking(path: str, letters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # Removed since matplotlib listed it.
        return letters
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


@functools.cache
def _installed_fonts() -> list[tuple[str, str]]:
    """The family and file of each regular font, sans-serif ones first."""
    # matplotlib lists the fonts once, and would never notice one that our warning asked for.
    for path in sorted({*font_manager.findSystemFonts()} - {f.fname for f in fontManager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError):  # Such as a font of bitmaps.
            fontManager.addfont(path)
    regular = {
        (font.name, font.fname)
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
    }
    return sorted(regular, key=lambda font: ("Sans" not in font[0], "Mono" in font[0], font))
