"""Imputed values beside observed ones, with a panel for each column."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mgraph._runtime.errors import MGraphError, Name, as_list, check_known, checks_keywords
from mgraph.imputation.completed import Imputations
from mgraph.imputation.diagnostics import SHOWN, Comparison, compare
from mgraph.io.files import FilePath
from mgraph.io.frames import as_frame
from mgraph.report.plots.lettering import SMALL_SIZE, Lettering, label
from mgraph.report.plots.sheet import MUTED, ORANGE, PALE_BLUE, Sheet, TooLargeError, drawing
from mgraph.report.wording import counted
from mgraph.result.result import Result
from mgraph.table.intake import take_in
from mgraph.table.kinds import as_column

MOST_PANELS = 100
PLOT_WIDTH, PLOT_HEIGHT, LEVEL_HEIGHT = 105.0, 58.0, 13.0
MARGIN, ABOVE, BELOW, BESIDE, LEGEND = 10.0, 30.0, 26.0, 20.0, 20.0


@checks_keywords
def plot_imputations(
    imputed: Any,
    path: FilePath | None = None,
    *,
    data: Any = None,
    columns: Iterable[Name] | None = None,
) -> Sheet:
    """Draw the distribution of each column's imputed values beside that of its observed ones.

    Parameters
    ----------
    imputed : Result or list of DataFrame
        A result that used imputation, or the tables from `impute`.
    path : str or path, optional
        A file to save the figure in, which ends in .png, .svg or .pdf.
    data : DataFrame, optional
        With a plain list of tables, the incomplete table that they fill.
    columns : list, optional
        The columns to draw. By default, all that were imputed.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not hold on to.
    """
    if isinstance(imputed, Imputations) and data is None:
        data = imputed.data
    if isinstance(imputed, Result) and data is None:
        comparisons, missing = imputed.imputed, imputed.missing_cells
    elif isinstance(imputed, list) and imputed and data is not None:
        comparisons, missing = _compared(imputed, as_frame(data))
    else:
        raise MGraphError(
            "Give a result of `discover` alone, or the tables from `impute` with `data=`, "
            "the table that they were made from."
        )
    if not comparisons:
        raise MGraphError("There are no imputed values to draw. They come from missing='impute'.")
    return _draw(chosen_panels(comparisons, columns), missing).saved_to(path)


def chosen_panels(panels: Mapping[Name, Any], columns: Iterable[Name] | None) -> Mapping[Name, Any]:
    """What is to be drawn for each imputed column that the caller chose, if they are few enough."""
    if columns is not None:
        check_known("imputed column", chosen := as_list(columns), panels)
        if not (panels := {name: panels[name] for name in chosen}):
            raise MGraphError("`columns` is empty, so there are no imputed values to draw.")
    if len(panels) > MOST_PANELS:
        raise TooLargeError(
            f"{len(panels):,} imputed columns are too many to read: the limit is {MOST_PANELS}. "
            "Choose some with the plot's `columns`."
        )
    return panels


def _compared(
    tables: Sequence[Any], frame: pd.DataFrame
) -> tuple[dict[Name, Comparison], dict[Name, int]]:
    """Compare each column's imputed values with its observed ones, and count its missing cells."""
    tables = [as_frame(table) for table in tables[:SHOWN]]
    if any(len(t) != len(frame) or set(t.columns) != set(frame.columns) for t in tables):
        raise MGraphError("`data` must have the rows and columns of the imputed tables.")
    comparisons, missing = {}, {}
    for column in take_in(frame).usable:
        name, gaps = column.name, ~column.observed
        filled = [table[name][gaps].dropna() for table in tables]  # Gated cells stay missing.
        if not all(map(len, filled)):
            continue
        # Typed as one column, so that a label has the same code in every table.
        kind = column.kind if column.labels else "continuous"
        joined = as_column(name, pd.concat([frame[name], *filled]), kind)
        values, draws = np.split(joined.values, [len(frame)])
        drawn = [
            own[~np.isnan(own)] for own in np.split(draws, np.cumsum([*map(len, filled)])[:-1])
        ]
        if not all(map(len, drawn)):
            continue
        kind = column.kind if np.isin(np.concatenate(drawn), values).all() else kind
        observed = replace(joined, kind=kind, values=values)
        comparisons[name] = compare(observed, drawn)
        missing[name] = int(gaps.sum())
    return comparisons, missing


def _draw(comparisons: Mapping[Name, Comparison], missing: Mapping[Name, int]) -> Sheet:
    # Panels of a like height share a row.
    names = sorted(comparisons, key=lambda name: (len(comparisons[name].labels), str(name)))
    titles = {name: label(name, 28, 1) for name in names}
    levels = {name: [label(text, 18, 1) for text in comparisons[name].labels] for name in names}
    lettering = Lettering([*titles.values(), *(text for name in names for text in levels[name])])
    indents = {
        name: max(lettering.measure(text, SMALL_SIZE)[0] for text in levels[name] or ["100%"]) + 8
        for name in names
    }
    cell = BESIDE + max(
        max(indents[name] + PLOT_WIDTH, lettering.measure(titles[name])[0]) for name in names
    )
    across = min(len(names), max(3, round(0.8 * math.sqrt(len(names)))))
    rows = [names[start : start + across] for start in range(0, len(names), across)]
    heights = {name: LEVEL_HEIGHT * len(levels[name]) or PLOT_HEIGHT for name in names}
    tops = np.cumsum(
        [MARGIN + LEGEND, *(ABOVE + max(heights[name] for name in row) + BELOW for row in rows)]
    )
    width = max(across * cell + MARGIN, 260)

    with drawing(lettering, width, tops[-1]) as sheet:
        for row, top in zip(rows, tops, strict=False):
            for place, name in enumerate(row):
                left, indent = MARGIN + place * cell, indents[name]
                axes = sheet.panel(
                    left + indent, top + ABOVE, cell - BESIDE - indent, heights[name]
                )
                sheet.text(left / width, 1 - (top + 12) / tops[-1], titles[name])
                count = f"{missing[name]:,} missing"
                sheet.text(
                    left / width, 1 - (top + 23) / tops[-1], count, size=SMALL_SIZE, color=MUTED
                )
                if levels[name]:
                    _draw_levels(axes, comparisons[name], levels[name])
                else:
                    _draw_histogram(axes, comparisons[name])
        _draw_legend(sheet, len(comparisons[names[0]].imputed))
    return sheet


def _draw_legend(sheet: Sheet, shown: int) -> None:
    sheet.legend(
        [Patch(color=PALE_BLUE), Line2D([], [], color=ORANGE, linewidth=1)],
        ["observed", f"imputed ({counted(shown, 'imputation')} shown)"],
        loc="upper left",
        ncols=2,
        frameon=False,
        fontsize=SMALL_SIZE,
        labelcolor=MUTED,
        borderaxespad=0.85,
    )


def _draw_levels(axes: Axes, comparison: Comparison, labels: Sequence[str]) -> None:
    places = np.arange(len(labels))
    axes.barh(places, comparison.observed, 0.8, color=PALE_BLUE)
    shares, at = np.ravel(comparison.imputed), np.tile(places, len(comparison.imputed))
    axes.plot(shares, at, "|", color=ORANGE, markersize=8, mew=0.9, clip_on=False, zorder=3)
    axes.set_yticks(places, labels)
    axes.set(xlim=(0, None), ylim=(len(labels) - 0.35, -0.65))
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _draw_histogram(axes: Axes, comparison: Comparison) -> None:
    axes.stairs(comparison.observed, comparison.edges, fill=True, color=PALE_BLUE)
    middles = np.convolve(comparison.edges, [0.5, 0.5], "valid")
    axes.plot(middles, np.transpose(comparison.imputed), color=ORANGE, linewidth=0.7, alpha=0.75)
    axes.set(xlim=(comparison.edges[0], comparison.edges[-1]), ylim=(0, None))
    axes.ticklabel_format(axis="x", scilimits=(-3, 5))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
