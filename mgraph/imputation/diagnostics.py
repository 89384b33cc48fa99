"""How a column's imputed values are spread, beside its observed ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgraph.table.column import Column

BINS = 20
MOST_LEVELS = 20
SHOWN = 5
"""A result keeps histograms of this many imputations."""


class Comparison(NamedTuple):
    """Shares of the cells in each bin. The outer bins of a continuous column hold its tails too."""

    #: The levels of a discrete column, with the rare ones pooled as "other".
    labels: list[str]
    #: The bounds of a continuous column's bins.
    edges: list[float]
    observed: list[float]
    #: One list for each imputation.
    imputed: list[list[float]]


def compare(column: Column, draws: Sequence[np.ndarray]) -> Comparison:
    """`draws` holds the imputed values of `column`, for each imputation."""
    samples = [column.values[column.observed], *draws]
    labels, edges = [], np.empty(0)
    if column.kind == "nominal" or (column.is_discrete and column.level_count <= MOST_LEVELS):
        counts = np.bincount(column.codes[column.observed])
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        shown = np.sort(commonest[column.may_show[commonest]])
        labels = [str(column.label(value)) for value in column.levels[shown]]
        labels += ["other"] * (len(shown) < len(counts))
        place = np.full(len(counts), len(shown))
        place[shown] = range(len(shown))
        bins = [place[np.searchsorted(column.levels, sample)] for sample in samples]
        counts_of = [np.bincount(sample, minlength=len(labels)) for sample in bins]
    else:
        thinned = np.concatenate([sample[:: 1 + len(sample) // 2000] for sample in samples])
        low, high = np.quantile(thinned, [0.005, 0.995])
        edges = np.histogram_bin_edges([low, high], BINS)
        counts_of = [
            np.histogram(s.clip(low, high), BINS, (edges[0], edges[-1]))[0] for s in samples
        ]
    observed, *imputed = ((counts / counts.sum()).round(4).tolist() for counts in counts_of)
    return Comparison(labels, edges.tolist(), observed, imputed)
