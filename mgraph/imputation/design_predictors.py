"""A sampling design as further complete columns, so that any imputer allows for it.

An analysis that uses weights is biased by imputations that do not (Kim, Brick, Fuller and Kalton,
2006), and imputations that ignore clusters make their rows look independent.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from mgraph.stats.clusters import ClusterSums
from mgraph.table.column import Column
from mgraph.table.design import Design

MOST_EFFECTS, ROWS_PER_EFFECT = 40, 20
"""Limits on the added columns, which cost time and precision. Incomplete columns come first."""
CONSTANT_WITHIN = 0.99


def design_predictors(design: Design, columns: Sequence[Column]) -> list[Column]:
    """The logarithm of the weight, and each column's level in a row's cluster, or its stratum."""
    added = []
    if design.is_weighted:
        added.append(Column("(sampling weight)", "continuous", np.log(design.weights)))
    groups = design.clusters if design.is_clustered else design.strata[design.clusters]
    most = min(MOST_EFFECTS, len(groups) // ROWS_PER_EFFECT)
    return [*added, *islice(_effects(columns, groups), most)]


def _effects(columns: Sequence[Column], groups: np.ndarray) -> Iterator[Column]:
    for column in sorted(columns, key=lambda column: column.is_complete):
        held = column.observed
        for number, feature in enumerate(column.encode(column.values), start=1):
            sums = ClusterSums.of(feature[held], groups[held], groups.max() + 1)
            if sums.share > 0 and not (column.is_complete and sums.share > CONSTANT_WITHIN):
                name = f"(cluster effect {number} of {column.name})"
                yield Column(name, "continuous", sums.effect_by_others(feature, held, groups))
