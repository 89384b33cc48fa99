"""The commonest patterns of missingness: a grid, with bars for its rows and its columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from mgraph._runtime.errors import MGraphError, Name, checks_keywords
from mgraph.io.files import FilePath
from mgraph.io.frames import as_frame
from mgraph.report.plots.lettering import SMALL_SIZE, Lettering, label
from mgraph.report.plots.sheet import BLUE, MUTED, ORANGE, PALE_BLUE, Sheet, TooLargeError, drawing
from mgraph.report.wording import counted, percent
from mgraph.result.result import Result
from mgraph.table.intake import take_in
from mgraph.table.patterns import Pattern, common_patterns

MOST_COLUMNS = 200
CELL, BAR, MARGIN, GAP = 13.0, 52.0, 10.0, 6.0


@checks_keywords
def plot_patterns(data: Any, path: FilePath | None = None) -> Sheet:
    """Draw which columns are missing together, and in how many rows.

    Parameters
    ----------
    data : Result, DataFrame or array
        A result, or the table itself.
    path : str or path, optional
        A file to save the figure in, which ends in .png, .svg or .pdf.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not hold on to.
    """
    if isinstance(data, Result):
        patterns, missing, rows = data.patterns, data.missing_cells, data.rows
    else:
        columns = take_in(as_frame(data)).columns
        missing = {c.name: int((~c.observed).sum()) for c in columns if not c.observed.all()}
        patterns, rows = (common_patterns(columns), len(columns[0].values)) if columns else ([], 0)
    if not missing:
        raise MGraphError("No value is missing, so there are no patterns to draw.")
    if not patterns:
        raise MGraphError("This result was saved without its patterns. Draw them from the data.")
    if len(missing) > MOST_COLUMNS:
        raise TooLargeError(
            f"The patterns of {len(missing):,} incomplete columns are too many to read: the limit "
            f"is {MOST_COLUMNS}. Choose fewer columns."
        )
    return _draw(patterns, missing, rows).saved_to(path)


def _draw(patterns: Sequence[Pattern], missing: Mapping[Name, int], rows: int) -> Sheet:
    names = sorted(missing, key=lambda name: (-missing[name], str(name)))
    texts = [label(name, 40, 1) for name in names]
    counts = [count for _, count in patterns]
    note = f"{counted(len(patterns), 'pattern')}, in {percent(sum(counts) / rows)} of {rows:,} rows"
    lettering = Lettering(texts)
    left = max(lettering.measure(text)[0] for text in [*texts, "Rows"]) + GAP
    above = BAR + lettering.measure(f"{max(counts):,}", SMALL_SIZE)[0] + 2 * GAP
    right, bottom = CELL * len(patterns) + GAP, CELL * len(names)
    width = max(left + right + BAR + 40, lettering.measure(note, SMALL_SIZE)[0])
    height = above + bottom + 34

    with drawing(lettering, width + 2 * MARGIN, height + 2 * MARGIN) as sheet:
        axes = sheet.panel(MARGIN, MARGIN, width, height)
        axes.set(xlim=(-left, width - left), ylim=(height - above, -above))
        axes.set_axis_off()
        small: dict[str, Any] = {"size": SMALL_SIZE, "color": MUTED}
        cells: dict[str, list[tuple[float, ...]]] = {ORANGE: [], PALE_BLUE: [], BLUE: []}
        for across, (absent, count) in enumerate(patterns):
            x, bar = CELL * across, max(BAR * count / max(counts), 0.5)
            cells[BLUE].append((x + 1, -GAP - bar, CELL - 2, bar))
            axes.text(x + CELL / 2, -GAP - bar - 3, f"{count:,}", rotation=90, ha="center", **small)
            for down, name in enumerate(names):
                colour = ORANGE if name in absent else PALE_BLUE
                cells[colour].append((x + 1, CELL * down + 1, CELL - 2, CELL - 2))
        for down, (name, text) in enumerate(zip(names, texts, strict=True)):
            y, bar = CELL * down, max(BAR * missing[name] / missing[names[0]], 0.5)
            cells[ORANGE].append((right, y + 3.5, bar, CELL - 7))
            axes.text(-GAP, y + 9.5, text, ha="right")
            axes.text(right + bar + 3, y + 9.3, percent(missing[name] / rows), **small)
        axes.text(-GAP, -GAP - 1, "Rows", ha="right", **small)
        axes.text(right, -GAP - 1, "Share missing", **small)
        for x, colour, text in ((-left, ORANGE, "missing"), (58 - left, PALE_BLUE, "observed")):
            cells[colour].append((x, bottom + 10, 9, 9))
            axes.text(x + 13, bottom + 17.5, text, **small)
        axes.text(-left, bottom + 31, note, **small)
        for colour, rectangles in cells.items():
            _fill(axes, rectangles, colour)
    return sheet


def _fill(axes: Axes, rectangles: Sequence[tuple[float, ...]], colour: str) -> None:
    """Draw rectangles as one path. An element for each would make the SVG several times larger."""
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in rectangles]
    path = Path.make_compound_path_from_polys(np.array(corners))
    axes.add_artist(PathPatch(path, color=colour, linewidth=0, clip_on=False))
