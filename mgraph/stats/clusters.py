"""How much of a feature's variance lies between clusters, by one-way analysis of variance."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph._runtime.kernels import kernel

LEVEL = 0.001
"""Clusters are taken to differ only if the F test says so at this level."""
CONSTANT_WITHIN = 0.99
"""A feature with this share of its variance between clusters describes the clusters."""


class ClusterSums(NamedTuple):
    """One feature on the rows that hold it, centred."""

    counts: np.ndarray
    sums: np.ndarray
    mean: float
    #: The share of its variance that lies between clusters, or 0 if chance can explain that.
    share: float

    @classmethod
    def of(cls, values: np.ndarray, clusters: np.ndarray, size: int) -> "ClusterSums":
        mean = float(values.mean()) if len(values) else 0.0
        counts, sums = np.bincount(clusters, None, size), np.bincount(clusters, values - mean, size)
        rows, groups = len(values), int(np.count_nonzero(counts))
        total = np.square(values - mean).sum()
        if not (1 < groups < rows and total > 0):
            return cls(counts, sums, mean, 0.0)
        explained = np.sum(sums**2 / counts.clip(1))
        between, within = explained / (groups - 1), (total - explained) / (rows - groups)
        ratio = between / max(within, 1e-12 * between)
        usual_size = (rows - counts @ counts / rows) / (groups - 1)
        is_clear = special.fdtrc(groups - 1, rows - groups, ratio) < LEVEL
        return cls(counts, sums, mean, is_clear * (ratio - 1) / (ratio - 1 + usual_size))

    def effect_by_others(
        self, values: np.ndarray, observed: np.ndarray, clusters: np.ndarray
    ) -> np.ndarray:
        """For each row, the best linear guess at its cluster's effect from the other rows."""
        others = self.sums[clusters] - np.where(observed, values - self.mean, 0)
        count = self.counts[clusters] - observed
        return np.where(count > 0, others / (count.clip(1) + 1 / self.share - 1), 0)


@kernel
def partly_centred(
    features: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    taken: np.ndarray,
) -> np.ndarray:
    """Take `taken` times its cluster's weighted sum from each value, and multiply by `scales`."""
    out = np.empty_like(features)
    for index in range(len(features)):
        source, target = features[index], out[index]
        for cluster in range(len(taken)):
            total = 0.0
            for place in range(starts[cluster], starts[cluster + 1]):
                row = order[np.uint64(place)]
                total += weights[row] * source[row]
            total *= taken[cluster]
            for place in range(starts[cluster], starts[cluster + 1]):
                row = order[np.uint64(place)]
                target[row] = (source[row] - total) * scales[row]
    return out
