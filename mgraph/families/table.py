"""The family of a discrete column with discrete parents: a table of chances."""

import math
from collections.abc import Sequence

import numpy as np

from mgraph.families.nodes import Cells
from mgraph.families.protocol import PER_PARAMETER, Family, Proposal, every_level
from mgraph.table.scale import Scale


class Table(Family):
    """Each stratum of the parents has a distribution of its own."""

    @staticmethod
    def suits(scale: Scale, is_tabular: bool) -> bool:
        return is_tabular

    def fit(self, cells: Cells) -> None:
        levels, strata = self.scale.closed, math.prod(self._levels)
        keys = self._strata(cells) * levels + cells[self.child]
        counts = np.bincount(keys, cells.weights, strata * levels).reshape(strata, levels)
        # Each stratum gets one imaginary row, spread as the column is.
        smoothed = counts + (counts.sum(axis=0) + 0.1) / counts.sum()
        self.log_chances = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
        self.score = 2 * np.vdot(counts, self.log_chances) - PER_PARAMETER * (levels - 1) * strata

    def log_likelihood(self, cells: Cells) -> np.ndarray:
        return self.log_chances.take(self._strata(cells) * self.scale.closed + cells[self.child])

    def propose(
        self, cells: Cells, children: Sequence[Family], rng: np.random.Generator
    ) -> Proposal:
        return every_level(self.log_chances.T.take(self._strata(cells), axis=1), children)

    @property
    def _levels(self) -> list[int]:
        return [term.bases[0].shape[1] - 1 for term in self.terms if len(term.parents) == 1]

    def _strata(self, cells: Cells) -> np.ndarray:
        strata = np.zeros(cells.count, int)
        for parent, levels in zip(self.parents, self._levels, strict=True):
            strata = strata * levels + cells[parent]
        return strata
