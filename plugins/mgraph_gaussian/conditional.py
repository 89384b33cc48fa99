"""The distribution of each row's missing cells (holes) given its others, under a normal model.

The precision of the holes is their own block of the whole precision matrix, so no inverse is
needed. That leaves each row a linear system that is too small for vector instructions (SIMD). So
rows with equally many holes are solved side by side: each has a position, its lane, on the last
axis of the arrays. Rows with the same holes share a factorisation.
"""

from typing import Any, NamedTuple

import numpy as np

import mgraph

MOST_LANES, TILE_CELLS = 128, 2**19
BLOCK_ROWS = 12_000
"""Rows are regrouped only within blocks of this many, which stay in the processor's cache."""


class Parameters(NamedTuple):
    mean: np.ndarray
    precision: np.ndarray


class _Plan(NamedTuple):
    #: Groups of rows with equally many holes: where each starts in `rows`, and that number.
    starts: np.ndarray
    sizes: np.ndarray
    #: Within a group, rows are in order of their pattern.
    rows: np.ndarray
    pattern_of: np.ndarray
    #: The features that each pattern lacks: holes by patterns.
    holes: np.ndarray


class Holes:
    """The cells to fill, as marked in a matrix of rows by features."""

    def __init__(self, cells: np.ndarray) -> None:
        counts, packed = cells.sum(axis=1), np.packbits(cells, axis=1)
        rows = np.lexsort([*packed.T, counts, np.arange(len(cells)) // BLOCK_ROWS])
        is_new = np.append(True, (packed[rows[1:]] != packed[rows[:-1]]).any(axis=1))
        holes = np.argsort(~cells[rows[is_new]], axis=1, kind="stable")[:, : counts.max()]
        starts = np.flatnonzero(np.diff(counts[rows], prepend=-1, append=-1))
        # Unsigned, so that kernels need not look for negative indices.
        indices = (a.astype(np.uint32, order="C") for a in (rows, np.cumsum(is_new) - 1, holes.T))
        self._plan = _Plan(starts, counts[rows[starts[:-1]]], *indices)

    def draw(self, features: np.ndarray, parameters: Parameters, rng: np.random.Generator) -> None:
        """Redraw these cells of `features`, given all the others."""
        _fill(features, self._plan, parameters, rng, np.empty(0))

    def expect(
        self, features: np.ndarray, parameters: Parameters, weights: np.ndarray
    ) -> np.ndarray:
        """Fill in conditional means, and return the weighted sum of conditional covariances."""
        lower = _fill(features, self._plan, parameters, np.random.default_rng(0), weights)
        return lower + np.tril(lower, -1).T


@mgraph.kernel
def _fill(
    features: np.ndarray,
    plan: _Plan,
    parameters: Parameters,
    rng: np.random.Generator,
    weights: np.ndarray,
) -> np.ndarray:
    """Redraw the holes of `features` in place, for a tile of rows at a time.

    Given `weights`, fill in conditional means instead, and return the lower triangle of the
    weighted sum of the conditional covariances.
    """
    (mean, precision), holes = parameters, plan.holes
    spread, deviation = np.zeros((len(mean), len(mean))), np.empty((MOST_LANES, len(mean)))
    noise = np.zeros(len(holes) * MOST_LANES)
    for group, size in enumerate(plan.sizes):
        if not size:
            continue
        start, end = plan.starts[group], plan.starts[group + 1]
        most = min(MOST_LANES, end - start, max(8, TILE_CELLS // size**2))
        factor, steps = np.empty((size, size, most)), np.empty((size, most))
        inverse, totals = np.empty((size, size, most if len(weights) else 0)), np.empty(most)
        for tile in range(start, end, most):
            rows, pattern_of = plan.rows[tile:], plan.pattern_of[tile:]
            first: Any = np.int64(pattern_of[0])
            lanes = min(most, end - tile)
            patterns = pattern_of[lanes - 1] - first + 1
            for i in range(size):
                for j in range(i + 1):
                    for lane in range(patterns):
                        at = np.uint64(first + lane)
                        factor[i, j, lane] = precision[holes[i, at], holes[j, at]]
            _cholesky(factor, patterns)

            if len(weights):
                _invert(factor, patterns, inverse)
                for lane in range(lanes):
                    totals[lane] = 0.0
                    totals[pattern_of[lane] - first] += weights[rows[lane]]
                for i in range(size):
                    for j in range(i + 1):
                        for lane in range(patterns):
                            at = np.uint64(first + lane)
                            spread[holes[i, at], holes[j, at]] += totals[lane] * inverse[i, j, lane]

            # So far each pattern has had one lane. Copy its factor to the lane of each of its rows.
            for i in range(size if patterns < lanes else 0):
                for j in range(i + 1):
                    for lane in range(lanes - 1, 0, -1):
                        factor[i, j, lane] = factor[i, j, np.uint64(pattern_of[lane] - first)]
            # Column by column, so that the scattered rows are fetched from memory all at once.
            for j in range(len(mean)):
                for lane in range(lanes):
                    deviation[lane, j] = mean[j] - features[rows[lane], j]
            # The gradient of the log density, from which one Newton step reaches the mean.
            for lane in range(lanes):
                for i in range(size):
                    pull, hole = 0.0, holes[i, pattern_of[lane]]
                    for j in range(len(mean)):
                        pull += precision[hole, j] * deviation[lane, j]
                    steps[i, lane] = pull
            for cell in range(0 if len(weights) else size * lanes):
                noise[cell] = rng.standard_normal()
            _solve(factor, lanes, noise, steps)
            for lane in range(lanes):
                for i in range(size):
                    features[rows[lane], holes[i, pattern_of[lane]]] += steps[i, lane]
    return spread


@mgraph.kernel
def _solve(factor: np.ndarray, lanes: int, noise: np.ndarray, x: np.ndarray) -> None:
    """Set x to L⁻ᵀ(L⁻¹x + noise) in each lane."""
    for i in range(len(x)):
        for k in range(i):
            for lane in range(lanes):
                x[i, lane] -= factor[i, k, lane] * x[k, lane]
        for lane in range(lanes):
            x[i, lane] *= factor[i, i, lane]
    for i in range(len(x) - 1, -1, -1):
        for k in range(i + 1, len(x)):
            for lane in range(lanes):
                x[i, lane] -= factor[k, i, lane] * x[k, lane]
        for lane in range(lanes):
            x[i, lane] = (x[i, lane] + noise[np.uint64(i * lanes + lane)]) * factor[i, i, lane]


@mgraph.kernel
def _cholesky(blocks: np.ndarray, lanes: int) -> None:
    """Factor each lane's lower triangle in place, with its diagonal inverted to spare divisions."""
    for i in range(len(blocks)):
        for j in range(i + 1):
            for k in range(j):
                for lane in range(lanes):
                    blocks[i, j, lane] -= blocks[i, k, lane] * blocks[j, k, lane]
            for lane in range(lanes if j < i else 0):
                blocks[i, j, lane] *= blocks[j, j, lane]
        for lane in range(lanes):
            blocks[i, i, lane] = 1 / np.sqrt(blocks[i, i, lane])


@mgraph.kernel
def _invert(factor: np.ndarray, lanes: int, inverse: np.ndarray) -> None:
    """The lower triangle of each factored block's inverse, by Takahashi's recurrence."""
    for j in range(len(factor) - 1, -1, -1):
        for i in range(len(factor) - 1, j - 1, -1):
            for lane in range(lanes):
                inverse[i, j, lane] = factor[j, j, lane] if i == j else 0.0
            for k in range(j + 1, len(factor)):
                low, high = min(i, k), max(i, k)
                for lane in range(lanes):
                    inverse[i, j, lane] -= inverse[high, low, lane] * factor[k, j, lane]
            for lane in range(lanes):
                inverse[i, j, lane] *= factor[j, j, lane]
