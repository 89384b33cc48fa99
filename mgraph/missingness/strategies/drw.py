"""DRW's weights: f(causes) / f(causes | observed), by kernel density estimates on a grid.

Continuous causes are taken on their ranks, which leaves the ratio as it is and lets one bandwidth
suit any shape. Discrete causes are counted.
"""

import math
from collections.abc import Sequence

import numpy as np

from mgraph.table.column import Column
from mgraph.table.design import Design

GRID = {1: 128, 2: 32, 3: 12}
"""Grid points on each continuous axis, by the number of such axes."""
ROWS_PER_CELL = 5
SWEEPS = 3
"""Smoothing blurs a step. Each further sweep estimates the ratio that is left, and sharpens it."""


def density_ratio(
    causes: Sequence[Column],
    observed: np.ndarray,
    applies: np.ndarray,
    design: Design | None = None,
) -> np.ndarray:
    """A weight for each row: 0 unless it is `observed` and holds every cause.

    Under a `design`, both densities are the population's. The sampling weight is not included.
    """
    rows = np.flatnonzero(np.all([applies, *(cause.observed for cause in causes)], axis=0))
    kept = observed[rows]
    weights = np.zeros(len(observed))
    if not kept.any():
        return weights
    # Each cause alone is estimated finely. All together catch interactions, if the rows allow.
    views = [[cause] for cause in causes]
    strata = math.prod(cause.level_count for cause in causes if cause.is_discrete)
    axes = sum(not cause.is_discrete for cause in causes)
    if len(causes) > 1 and axes <= max(GRID) and strata * 4**axes * ROWS_PER_CELL <= kept.sum():
        views.append(list(causes))

    mass = design.weights[rows] if design else np.ones(len(rows))
    grids = [_Grid(view, rows, kept, mass) for view in views]
    ratio = np.ones(kept.sum())
    for grid in grids * SWEEPS:
        ratio *= grid.remaining_ratio(ratio * mass[kept])
    weights[rows[kept]] = ratio / ratio.mean()
    return weights


class _Grid:
    """A kernel density estimate of some causes, binned on a grid."""

    def __init__(
        self, causes: Sequence[Column], rows: np.ndarray, kept: np.ndarray, mass: np.ndarray
    ) -> None:
        self.smooth_axes = [axis for axis, cause in enumerate(causes) if not cause.is_discrete]
        points = GRID.get(len(self.smooth_axes), 1)
        self.shape = [cause.level_count if cause.is_discrete else points for cause in causes]
        positions = [
            cause.codes[rows]
            if cause.is_discrete
            else np.minimum(cause.quantiles[rows] * points, points - 1).astype(int)
            for cause in causes
        ]
        cells = np.ravel_multi_index(positions, self.shape)
        self.cells = cells[kept]

        # The bandwidth is narrower than is usual for a density, because in a weighted mean the
        # noise averages out and the bias does not.
        strata = math.prod(self.shape) / points ** len(self.smooth_axes)
        bandwidth = 0.7 * (len(self.cells) / strata) ** (-1 / (2 + len(self.smooth_axes)))
        centres = np.arange(points) / points
        self.kernel = np.exp(-0.5 * ((centres[:, None] - centres) / bandwidth) ** 2)
        self.target = self._density(cells, mass)[self.cells]

    def _density(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        density = np.bincount(cells, weights, math.prod(self.shape)).reshape(self.shape)
        for axis in self.smooth_axes:
            density = (density.swapaxes(axis, -1) @ self.kernel).swapaxes(axis, -1)
        return density.ravel()

    def remaining_ratio(self, weights: np.ndarray) -> np.ndarray:
        return self.target / self._density(self.cells, weights)[self.cells]
