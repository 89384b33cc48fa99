"""A sampling design as the families see it: weights, and an effect of each cluster on each column.

Clusters' effects are few, so by chance they are correlated from column to column, and they drown a
weak edge. Taking the same share of its cluster's mean from every feature removes most of them and
keeps every linear relation: it is least squares under random intercepts (Fuller and Battese, 1973).
A column that is constant within clusters only shrinks, so it keeps its edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mgraph.stats.clusters import CONSTANT_WITHIN, ClusterSums, partly_centred
from mgraph.stats.linearisation import cluster_deviations
from mgraph.table.design import Design
from mgraph.table.scale import Scale

MOST_FEATURES = 4
"""The effect of clusters on a test is judged on this many features of each column."""


@dataclass(frozen=True)
class Sampling:
    design: Design
    #: The variance between clusters over that within them, in a usual column.
    between: float

    @classmethod
    def of(cls, design: Design, scales: Sequence[Scale]) -> "Sampling":
        shares = []
        for scale in scales if design.is_clustered and design.has_effects else ():
            seen = scale.codes >= 0
            line = scale.basis[0].take(scale.codes[seen])
            shares.append(ClusterSums.of(line, design.clusters[seen], len(design.strata)).share)
        share = float(np.mean([one for one in shares if one < CONSTANT_WITHIN] or 0))
        return cls(design, share / (1 - share))

    def on_rows(self, rows: np.ndarray | None) -> "Sampling":
        return self if rows is None else replace(self, design=self.design.on_rows(rows))

    @cached_property
    def worth(self) -> np.ndarray:
        """The weights, scaled so that they add up to the effective number of rows."""
        return (self.design.weights / self.design.kish).astype(np.float32)

    @cached_property
    def _roots(self) -> np.ndarray:
        return np.sqrt(self.design.weights)

    @cached_property
    def _taken(self) -> np.ndarray:
        """For each cluster, the share of its mean to take away, over the sum of its weights."""
        design = self.design
        totals = np.bincount(design.clusters, design.weights, len(design.strata))
        return (1 - (1 + design.sizes * self.between) ** -0.5) / np.where(totals > 0, totals, 1)

    def scaled(self, features: np.ndarray) -> np.ndarray:
        """Features by rows, changed so that plain least squares on them allows for the design."""
        if not self.between:
            return features * self._roots.astype(features.dtype)
        design = self.design
        return partly_centred(
            features, design.weights, self._roots, design.order, design.cluster_starts, self._taken
        )

    def intercepts(self, noise: np.ndarray) -> tuple[np.ndarray, float]:
        """Each cluster's effect on a regression's noise, and the variance that this leaves."""
        design, size = self.design, len(self.design.strata)
        totals = np.bincount(design.clusters, design.weights, size)
        means = np.bincount(design.clusters, design.weights * noise, size) / totals.clip(1e-300)
        rows = totals**2 / np.bincount(design.clusters, design.weights**2, size).clip(1e-300)
        share = ClusterSums.of(noise, design.clusters, size).share
        reliability = rows * share / np.maximum(rows * share + 1 - share, 1e-12)
        unknown = share * float(totals @ (1 - reliability)) / len(noise)
        variance = float(design.weights @ noise**2) / len(noise) * (1 - share + unknown)
        return (reliability * means).astype(np.float32), variance

    def deviations(self, influence: np.ndarray) -> np.ndarray:
        """From each row's influence on some estimates, terms whose squares sum to the variances."""
        return cluster_deviations(influence.astype(float, order="C"), self.design.layout)

    def effects(self, one: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much the weights, and then the clusters, inflate the variance of each correlation.

        The arguments are scaled residuals of variance 1, as rows and as features by rows.
        """
        influence = one * others
        influence -= influence.mean(axis=1, keepdims=True) / 2 * (one * one + others * others)
        squares = influence * influence
        by_rows = squares.sum(axis=1) + 1e-9
        by_weights = by_rows / (squares @ (1 / self.design.weights).astype(squares.dtype) + 1e-9)
        if not self.design.is_clustered:
            return by_weights, np.ones(len(others))
        return by_weights, (np.square(self.deviations(influence)).sum(axis=1) + 1e-9) / by_rows

    def cluster_effect(self, a: np.ndarray, b: np.ndarray) -> float:
        """The mean effect of the clusters on the correlations of two sets of residuals."""
        if not self.design.is_clustered:
            return 1.0
        return float(
            np.mean([self.effects(one, b[:MOST_FEATURES])[1] for one in a[:MOST_FEATURES]])
        )
