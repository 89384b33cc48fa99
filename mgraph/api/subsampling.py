"""The rows of a resample, for `stability` and for `effect`.

A test takes a repeated row for a second observation, so plain bootstrap samples find edges in
noise. A resample here has as many rows as a bootstrap sample has distinct ones, drawn once each.
Under a sampling design, whole clusters are drawn in that way, within strata.
"""

import math
from dataclasses import dataclass

import numpy as np

from mgraph.api.cohorts.long_columns import clustered_by
from mgraph.table.design import Design
from mgraph.table.visits import Visits

DISTINCT_SHARE = 1 - 1 / math.e


@dataclass(frozen=True)
class Subsampler:
    total: int
    design: Design | None
    #: The visits of a few long series, of which a resample takes one stretch each.
    series: Visits | None = None

    @classmethod
    def of(cls, total: int, design: Design | None, visits: Visits | None) -> "Subsampler":
        """With the `visits` of a lagged table, draw whole subjects if there are enough of them."""
        if visits is None:
            return cls(total, design)
        design = clustered_by(visits.subjects[np.argsort(visits.rows)], design)
        return cls(total, design, None if design and design.is_clustered else visits)

    @property
    def rows(self) -> int:
        return round(DISTINCT_SHARE * self.total)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        if self.series:
            return self.series.stretches(DISTINCT_SHARE, rng)
        if self.design:
            return self.design.subsample(DISTINCT_SHARE, rng)
        return np.sort(rng.choice(self.total, self.rows, replace=False))
