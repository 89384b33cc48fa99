"""Trace plots: the mean and spread of each column's imputed cells, sweep by sweep."""

import math
from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mgraph._runtime.errors import MGraphError, Name, checks_keywords
from mgraph.imputation.completed import Imputations
from mgraph.io.files import FilePath
from mgraph.report.plots.imputations import chosen_panels
from mgraph.report.plots.lettering import FONT_SIZE, SMALL_SIZE, Lettering, label
from mgraph.report.plots.sheet import BLUE, MUTED, ORANGE, Sheet, drawing

PLOT_WIDTH, PLOT_HEIGHT = 150.0, 48.0
MARGIN, TICKS, ABOVE, BELOW = 10.0, 46.0, 22.0, 20.0
STATISTICS = {"mean": "mean", "sd": "standard deviation"}


@checks_keywords
def plot_traces(
    imputed: Imputations, path: FilePath | None = None, *, columns: Iterable[Name] | None = None
) -> Sheet:
    """Draw the mean and the standard deviation of each column's imputed cells, at each sweep.

    Each line is one chain. Chains that have converged show no trend, and cross each other freely.

    Parameters
    ----------
    imputed : Imputations
        What `impute` returned, from chained equations.
    path : str or path, optional
        A file to save the figure in, which ends in .png, .svg or .pdf.
    columns : list, optional
        The columns to draw. By default, all that were drawn from a model.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which pyplot does not hold on to.
    """
    if not isinstance(imputed, Imputations):
        raise MGraphError("Give the tables as `impute` returned them, since they carry the traces.")
    if imputed.traces.empty:
        raise MGraphError(
            f"There are no traces: no cell was drawn by chained equations. The imputer was "
            f"{imputed.imputer!r}, and any diagnostics of its own are in the notes."
        )
    traces = chosen_panels(dict([*imputed.traces.groupby("column", sort=False)]), columns)
    titles = {name: label(name, 22, 1) for name in traces}
    across = max(1, round(math.sqrt(len(traces) / 6)))
    down, step = math.ceil(len(traces) / across), ABOVE + PLOT_HEIGHT + BELOW
    width, height = 2 * across * (TICKS + PLOT_WIDTH) + 2 * MARGIN, down * step + 2 * MARGIN
    with drawing(Lettering(titles.values()), width, height) as sheet:
        for place, (name, trace) in enumerate(traces.items()):
            for side, (statistic, words) in enumerate(STATISTICS.items()):
                left = MARGIN + TICKS + (2 * (place // down) + side) * (TICKS + PLOT_WIDTH)
                axes = sheet.panel(left, ABOVE + place % down * step, PLOT_WIDTH, PLOT_HEIGHT)
                axes.set_title(words, loc="right", size=SMALL_SIZE, color=MUTED, pad=4)
                axes.set_title("" if side else titles[name], loc="left", size=FONT_SIZE, pad=4)
                _draw_chains(axes, trace, statistic, imputed.traces["iteration"].max())
                if place % down == down - 1 or place == len(traces) - 1:
                    axes.set_xlabel("iteration", labelpad=1)
    return sheet.saved_to(path)


def _draw_chains(axes: Axes, trace: pd.DataFrame, statistic: str, last: int) -> None:
    for chain, own in trace.groupby("chain"):
        colour, dashes = (BLUE, "-") if chain % 2 else (ORANGE, (0, (4, 1)))
        marker = "." if len(own) == 1 else ""
        axes.plot(own["iteration"], own[statistic], c=colour, ls=dashes, lw=0.8, marker=marker)
    axes.set_xlim(0, last + 1)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.yaxis.set_major_formatter("{x:.5g}")
