"""ROC curves of imputers, with a panel for each column."""

import math
from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from mgraph._runtime.errors import MGraphError, Name
from mgraph.io.files import FilePath, known_suffix, replacing


def plot_roc(curves: Mapping[tuple[str, Name], pd.DataFrame], path: FilePath | None) -> Figure:
    columns = list(dict.fromkeys(column for _, column in curves))
    if not columns:
        raise MGraphError("An ROC plot needs a binary, ordinal or nominal column.")
    across = min(len(columns), 4)
    down = math.ceil(len(columns) / across)
    figure = Figure(figsize=(3.6 * across, 3.6 * down), layout="constrained")
    for number, name in enumerate(columns, start=1):
        axes = figure.add_subplot(down, across, number)
        axes.plot([0, 1], [0, 1], ":", color="grey")
        shown = {imputer: curve for (imputer, column), curve in curves.items() if column == name}
        lines = [axes.plot(*curve.to_numpy().T)[0] for curve in shown.values()]
        axes.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
        legend = axes.legend(lines, shown, loc="lower right", fontsize="small")
        for text in [axes.set_title(str(name)), *legend.get_texts()]:
            text.set_parse_math(False)  # A name with dollar signs is not a formula.
    if path is not None:
        known_suffix(path, [f".{kind}" for kind in figure.canvas.get_supported_filetypes()])
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=120)
    return figure
