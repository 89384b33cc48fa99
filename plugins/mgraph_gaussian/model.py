"""The normal model: a standardised table, and the law of its missing cells given the rest."""

from typing import NamedTuple

import numpy as np

import mgraph


class Parameters(NamedTuple):
    mean: np.ndarray
    precision: np.ndarray


def check_ridge(ridge: float | None) -> None:
    if ridge not in (None, 0):
        mgraph.check_between("ridge", ridge, 0, np.inf)


class NormalModel:
    """Rows are sorted by their pattern of missing cells, so that each pattern is solved once.

    `ridge` is the prior: that many imaginary rows in which the columns are independent.
    """

    def __init__(self, table: mgraph.IncompleteTable, ridge: float | None) -> None:
        self.table = table
        blocks = [table.encode(column, cells) for column, cells in enumerate(table.values.T)]
        #: Where each column's first feature is.
        self.feature_of = np.cumsum([0, *(block.shape[1] for block in blocks)])[:-1]
        features = np.concatenate(blocks, axis=1)
        self.order = np.lexsort(np.packbits(np.isnan(features), axis=1).T)
        features = features[self.order]
        self.missing = np.isnan(features)
        self.start = np.where(self.missing, 0, features)
        self.rows, self.width = features.shape
        self.cells = int(self.missing.sum())
        # A lot when rows are few for the columns, and fading fast as they grow.
        usual = min(self.width, 4 * self.width**2 / self.rows)
        self.ridge = max(usual if ridge is None else ridge, 1e-9 * self.rows)
        variance = np.nanvar(features, axis=0)
        self.prior = self.ridge * np.diag(np.where(variance > 0, variance, 1))

    def fill(
        self,
        features: np.ndarray,
        parameters: Parameters,
        rng: np.random.Generator,
        cells: np.ndarray | None = None,
    ) -> None:
        """Draw the missing cells of `features`, or just these `cells`, given all the others."""
        cells = self.missing if cells is None else cells
        _fill(
            features, cells, *parameters, rng.standard_normal(np.count_nonzero(cells)), np.empty(0)
        )

    def expect(
        self, features: np.ndarray, parameters: Parameters, weights: np.ndarray
    ) -> np.ndarray:
        """Fill in conditional means, and return the weighted sum of conditional covariances."""
        return _fill(features, self.missing, *parameters, np.zeros(self.cells), weights)

    def draw_parameters(self, features: np.ndarray, rng: np.random.Generator) -> Parameters:
        """A draw from the normal-inverse-Wishart posterior, by Bartlett's decomposition."""
        mean = np.ones(self.rows) @ features / self.rows
        scatter = features.T @ features - self.rows * np.outer(mean, mean) + self.prior
        degrees = max(self.rows - 1 + self.ridge, self.width + 1) - np.arange(self.width)
        bartlett = np.tril(rng.standard_normal((self.width, self.width)), -1)
        bartlett += np.diag(np.sqrt(rng.chisquare(degrees)))
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
        shift = np.linalg.solve(root.T, rng.standard_normal(self.width)) / np.sqrt(self.rows)
        return Parameters(mean + shift, root @ root.T)

    def completed(self, features: np.ndarray) -> np.ndarray:
        """The table in its own units and order, with its missing cells taken from `features`."""
        values = self.table.values.copy()
        for column, feature in enumerate(self.feature_of):
            if len(rows := np.flatnonzero(self.missing[:, feature])):
                values[self.order[rows], column] = self.table.decode(
                    column, features[rows, feature]
                )
        return values


@mgraph.kernel
def _fill(
    features: np.ndarray,
    missing: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    noise: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The missing cells have the precision's own block as their precision: no inverse is needed."""
    width = len(mean)
    spread = np.zeros((width, width))
    holes, factor, inverse = (
        np.empty(width, np.int64),
        np.empty((width, width)),
        np.empty((width, width)),
    )
    deviation, solved = np.empty(width), np.empty(width)
    count = cell = 0
    for row in range(len(features)):
        is_new = row == 0
        for j in range(width):
            is_new |= missing[row, j] != missing[row - 1, j]
            deviation[j] = 0.0 if missing[row, j] else features[row, j] - mean[j]
        if is_new:
            count = 0
            for j in range(width):
                holes[count] = j
                count += missing[row, j]
            _factor_block(precision, holes[:count], factor)
            if len(weights):
                _invert(factor, count, inverse)
        for i in range(count):
            total = 0.0
            for j in range(width):
                total -= precision[holes[i], j] * deviation[j]
            for k in range(i):
                total -= factor[i, k] * solved[k]
            solved[i] = total * factor[i, i]
        for i in range(count - 1, -1, -1):
            total = solved[i] + noise[cell + i]
            for k in range(i + 1, count):
                total -= factor[k, i] * solved[k]
            solved[i] = total * factor[i, i]
            features[row, holes[i]] = mean[holes[i]] + solved[i]
        cell += count
        for i in range(count if len(weights) else 0):
            for j in range(count):
                spread[holes[i], holes[j]] += weights[row] * inverse[i, j]
    return spread


@mgraph.kernel
def _factor_block(matrix: np.ndarray, chosen: np.ndarray, factor: np.ndarray) -> None:
    """The Cholesky factor of a block, with its diagonal inverted to spare divisions."""
    for i in range(len(chosen)):
        for j in range(i + 1):
            total = matrix[chosen[i], chosen[j]]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = total * factor[j, j] if j < i else 1 / np.sqrt(total)


@mgraph.kernel
def _invert(factor: np.ndarray, size: int, inverse: np.ndarray) -> None:
    """The inverse of the factored block, by Takahashi's recurrence."""
    for j in range(size - 1, -1, -1):
        for i in range(size - 1, j - 1, -1):
            total = factor[j, j] if i == j else 0.0
            for k in range(j + 1, size):
                total -= inverse[i, k] * factor[k, j]
            inverse[i, j] = inverse[j, i] = total * factor[j, j]
