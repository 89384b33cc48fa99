"""Which columns of a wide table are worth imputing, for the sake of a few others.

The columns of the analysis and the causes of their missingness make imputations valid. Any other
column only adds precision, so a wide table keeps just the best of those (Collins, Schafer and Kam,
2001). The cost of chained equations grows with the cube of the columns.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.graph.separation import reachable
from mgraph.table.table import Table

MOST_INCOMPLETE = 30
"""A table with no more incomplete columns than this is imputed whole."""
MOST_AUXILIARIES = 8
LEAST_GAIN = 0.005
"""A predictor must win back the information of this share of the rows."""
LEAST_OVERLAP = 30


def worth_imputing(
    table: Table, needed: Collection[Name], causes: Mapping[Name, Sequence[Name]]
) -> set[Name]:
    """The `needed` columns, the causes of their missingness and of those, and good predictors."""
    if len(table.incomplete) <= MOST_INCOMPLETE:
        return set(table.names)
    kept = reachable(needed, lambda name: causes.get(name, ()))
    gains = _gains(table, [j for j in table.incomplete.tolist() if table.names[j] in needed])
    is_useful = gains > LEAST_GAIN * table.rows
    best = [table.names[j] for j in np.argsort(-gains, kind="stable") if is_useful[j]]
    helpers = [name for name in best if name not in kept][:MOST_AUXILIARIES]
    return reachable([*kept, *helpers], lambda name: causes.get(name, ()))


def _gains(table: Table, targets: list[int]) -> np.ndarray:
    """For each column, the targets' missing cells that it is seen beside, each counted by R².

    A column of labels stands as its first dummy.
    """
    products, mask_of, rows, mean, variance = table.pair_moments
    count = rows[mask_of][:, mask_of]
    mean, variance = mean[:, mask_of], variance[:, mask_of]
    covariance = products / count.clip(1) - mean * mean.T
    is_known = (count >= LEAST_OVERLAP) & (variance * variance.T > 0)
    shared = np.divide(covariance**2, variance * variance.T, np.zeros_like(mean), where=is_known)
    beside = table.overlap.diagonal() - table.overlap[targets]
    return (shared[targets] * beside).sum(axis=0)
