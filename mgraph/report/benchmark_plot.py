"""A benchmark's errors and times, against the number of rows."""

import pandas as pd
from matplotlib.figure import Figure

from mgraph.io.files import FilePath, replacing

MEASURES = {"shd": "Mean SHD", "seconds": "Mean seconds"}
MARKERS = "osD^v<>PX*"


def plot_benchmark(summary: pd.DataFrame, path: FilePath) -> None:
    settings = summary.groupby(["variables", "mechanism"], sort=False)
    figure = Figure(figsize=(2.4 + 3.4 * len(settings), 6), layout="constrained")
    grid = figure.subplots(len(MEASURES), len(settings), squeeze=False)
    for column, ((variables, mechanism), setting) in zip(grid.T, settings, strict=True):
        column[0].set_title(f"{variables} variables, {mechanism.upper()}")
        sizes = sorted(set(setting["rows"]))
        for axes, (measure, label) in zip(column, MEASURES.items(), strict=True):
            for index, (method, runs) in enumerate(setting.groupby("method", sort=False)):
                runs = runs.sort_values("rows")
                style = "--" if method.startswith("causal-learn") else "-"
                marker = MARKERS[index % len(MARKERS)]
                axes.plot(runs["rows"], runs[measure], style, marker=marker, label=method)
            axes.set(xscale="log", xlabel="Rows", ylabel=label)
            axes.set_xticks(sizes, [f"{n / 1000:g}k" if n >= 1000 else str(n) for n in sizes])
            axes.set_xticks([], minor=True)
            axes.grid(alpha=0.3)
        column[0].set_ylim(bottom=0)
        if setting["seconds"].notna().any():
            column[1].set_yscale("log")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right upper")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=120)
