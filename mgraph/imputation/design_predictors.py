"""A sampling design as further rows and columns, so that any imputer allows for it.

An analysis that uses weights is biased by imputations that do not (Kim, Brick, Fuller and Kalton,
2006), and imputations that ignore clusters make their rows look independent. Heavy rows are
repeated, so that the imputer fits the population. What is left of the weight is a predictor, and so
is each column's level in the row's cluster.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from scipy import special

from mgraph._runtime.deferred import optimize
from mgraph.imputation.instructions import Added
from mgraph.stats.clusters import CONSTANT_WITHIN, LEVEL, ClusterSums
from mgraph.table.column import Column
from mgraph.table.design import Design

MOST_EFFECTS, ROWS_PER_EFFECT = 40, 20
"""Limits on the added columns, which cost time and precision. Incomplete columns come first."""
MOST_GROWTH = 1.75
"""Repeating rows makes a table at most this many times as long, which bounds the time."""


def with_design(columns: Sequence[Column], design: Design) -> list[Column]:
    """The table to give an imputer. These columns and their rows come first in it."""
    added, copies = [], _copies(design.weights)
    left = np.log(design.weights / copies)
    if any(_follows(column, left) for column in columns if not column.is_complete):
        added.append(Column("(sampling weight)", "continuous", left))
    groups = design.clusters if design.is_clustered else design.strata[design.clusters]
    most = min(MOST_EFFECTS, len(groups) // ROWS_PER_EFFECT)
    extended = [*columns, *added, *islice(_effects(columns, groups), most)]
    if not design.is_weighted:
        return extended
    # Each row's fraction of a copy is carried on to the next, so the rounding has no bias.
    repeats = np.diff(np.rint(np.cumsum(copies - 1) + 1e-6), prepend=0).astype(int)
    rows = np.arange(len(copies))
    return [column.on_rows(np.append(rows, np.repeat(rows, repeats))) for column in extended]


def _follows(column: Column, predictor: np.ndarray) -> bool:
    """Whether a column is correlated with a predictor beyond chance. If not, it only costs time."""
    features, held = column.encode(column.values[column.observed]), predictor[column.observed]
    features, held = features - features.mean(axis=1, keepdims=True), held - held.mean()
    variances = np.square(features) @ np.square(held) + 1e-12
    return bool(((features @ held) ** 2 > special.chdtri(1, LEVEL) * variances).any())


def _copies(weights: np.ndarray) -> np.ndarray:
    """How often each row should stand: once at least, and else in proportion to its weight."""

    def excess(unit: float) -> float:
        return np.maximum(weights / unit, 1).mean() - MOST_GROWTH

    unit = weights.min()
    if excess(unit) > 0:
        unit = optimize.brentq(excess, 1 / (2 * MOST_GROWTH), weights.max())
    return np.maximum(weights / unit, 1)


def _effects(columns: Sequence[Column], groups: np.ndarray) -> Iterator[Column]:
    for column in sorted(columns, key=lambda column: column.is_complete):
        held = column.observed
        for number, feature in enumerate(column.encode(column.values), start=1):
            sums = ClusterSums.of(feature[held], groups[held], groups.max() + 1)
            if sums.share > 0 and not (column.is_complete and sums.share > CONSTANT_WITHIN):
                name = Added.made_from(column.name, f"(cluster effect {number} of {column.name})")
                yield Column(name, "continuous", sums.effect_by_others(feature, held, groups))
