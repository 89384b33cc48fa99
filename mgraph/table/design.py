"""How the rows were sampled: their weights, and their clusters within strata.

Clusters are taken as drawn with replacement within strata, which is what the public files of
national surveys assume. Without clusters, each row is one. Without strata, there is one stratum.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.stats.linearisation import Layout


@dataclass(frozen=True, eq=False)
class Design:
    #: For each row, a positive weight. Their mean is 1.
    weights: np.ndarray
    #: For each row, the number of its cluster.
    clusters: np.ndarray
    #: For each cluster, its stratum, ascending. A cluster outside the domain has no rows.
    strata: np.ndarray
    #: The column behind each of "weights", "strata" and "clusters" that has one.
    names: dict[str, Name] = field(default_factory=dict)
    #: Whether a model may give each cluster its own intercepts. With lags, that would bias slopes.
    has_effects: bool = True

    @classmethod
    def of(
        cls,
        rows: int,
        weights: np.ndarray | None = None,
        strata: np.ndarray | None = None,
        clusters: np.ndarray | None = None,
    ) -> "Design":
        """From codes that start at 0. The same code in two strata stands for two clusters."""
        strata = np.zeros(rows, np.int64) if strata is None else strata.astype(np.int64)
        clusters = np.arange(rows) if clusters is None else clusters
        keys, numbers = np.unique(strata * (step := clusters.max() + 1) + clusters, False, True)
        weights = np.ones(rows) if weights is None else weights / weights.max()
        return cls(weights / weights.mean(), numbers, np.unique(keys // step, False, True)[1])

    def on_rows(self, rows: np.ndarray | slice) -> "Design":
        """The design of a domain. The clusters that it leaves empty still count in variances."""
        if isinstance(rows, slice) and rows == slice(None):
            return self
        weights = self.weights[rows]
        return replace(self, weights=weights / weights.mean(), clusters=self.clusters[rows])

    def subsample(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """The rows of some whole clusters, drawn within strata. Each has the chance `share`."""
        counts = np.diff(self.stratum_starts)
        wanted = np.floor(share * counts + rng.random(len(counts)))
        shuffled = np.lexsort((rng.random(len(self.strata)), self.strata))
        places = np.argsort(shuffled) - self.stratum_starts[self.strata]
        return np.flatnonzero((places < wanted[self.strata])[self.clusters])

    @cached_property
    def sizes(self) -> np.ndarray:
        """The rows of each cluster."""
        return np.bincount(self.clusters, minlength=len(self.strata))

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, cluster by cluster."""
        return np.argsort(self.clusters, kind="stable").astype(np.uint32)

    @cached_property
    def cluster_starts(self) -> np.ndarray:
        """Where each cluster starts in `order`, and where the last one ends."""
        return np.append(0, np.cumsum(self.sizes))

    @cached_property
    def stratum_starts(self) -> np.ndarray:
        """The first cluster of each stratum, and then the number of clusters."""
        return np.append(0, np.cumsum(np.bincount(self.strata)))

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.weights, self.order, self.cluster_starts, self.stratum_starts)

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights) > 0)

    @cached_property
    def is_clustered(self) -> bool:
        return bool(self.sizes.max() > 1)

    @cached_property
    def degrees(self) -> int:
        """The degrees of freedom of a variance: the clusters that hold rows, less their strata."""
        return int((np.bincount(self.strata[self.sizes > 0]) - 1).clip(0).sum())

    @cached_property
    def kish(self) -> float:
        """The design effect of the weights alone, where they are unrelated to the columns."""
        return float(np.square(self.weights).mean())
