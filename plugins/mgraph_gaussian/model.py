"""The normal model: a standardised table, its prior, and draws from its posterior."""

import numpy as np
from scipy import special

import mgraph
from mgraph_gaussian.conditional import Holes, Parameters

LEAST_RIDGE = 1e-9
"""The smallest prior weight for each row, which keeps collinear columns' covariance invertible."""
OVERSHOOT = 0.8
"""Each draw of the parameters moves 1 + this times as far, so slow chains mix that much faster."""


def check_ridge(ridge: float | None) -> None:
    if ridge not in (None, 0):
        mgraph.check_between("ridge", ridge, 0, np.inf)


class NormalModel:
    """A table as standardised features, under a normal model with a ridge prior.

    The prior is worth `ridge` imaginary rows in which the columns are independent.
    """

    def __init__(self, table: mgraph.IncompleteTable, ridge: float | None) -> None:
        self.table = table
        blocks = [table.encode(column, cells) for column, cells in enumerate(table.values.T)]
        #: Where each column's first feature is.
        self.feature_of = np.cumsum([0, *(block.shape[1] for block in blocks)])[:-1]
        features = np.concatenate(blocks, axis=1)
        self.missing = np.isnan(features)
        self.start = np.where(self.missing, 0, features)
        self.rows, self.width = features.shape
        self._lacking = self.missing.sum(axis=0)
        self.holes = Holes(self.missing)
        self._empty_rows = [np.flatnonzero(empty) for empty in np.isnan(table.values).T]
        # The default prior is strong when there are few rows for each column, and fades quickly.
        usual = min(self.width, 4 * self.width**2 / self.rows)
        self.ridge = max(usual if ridge is None else ridge, LEAST_RIDGE * self.rows)
        variance = np.nanvar(features, axis=0)
        self._variance = np.where(variance > 0, variance, 1)
        self.prior = self.ridge * np.diag(self._variance)

    def fit_prior(self, precision: np.ndarray) -> None:
        """Give the imaginary rows only the variance that the other columns leave unexplained.

        With its whole variance, they would swamp what is left of a column that others nearly fix.
        With few rows for each column, any column seems well explained, so its whole variance stays.
        """
        overfit = (self.width / (self.rows - self._lacking)) ** 2
        left = 1 / precision.diagonal() + self._variance * overfit
        least = self._variance * LEAST_RIDGE * self.rows / self.ridge
        self.prior = self.ridge * np.diag(np.minimum(np.maximum(left, least), self._variance))

    def draw_parameters(
        self, features: np.ndarray, last: Parameters, rng: np.random.Generator
    ) -> Parameters:
        """A step in the normal-inverse-Wishart posterior, to its far side from the `last` draw.

        Bartlett's decomposition makes a draw from independent normal variates. Each is found for
        the last draw and over-relaxed (Adler, 1981), which leaves the posterior as it is.
        """
        mean = np.ones(self.rows) @ features / self.rows
        scatter = features.T @ features - self.rows * np.outer(mean, mean) + self.prior
        degrees = max(self.rows - 1 + self.ridge, self.width + 1) - np.arange(self.width)
        colour = np.linalg.cholesky(scatter)
        whiten = np.linalg.inv(colour)

        def relaxed(variates: np.ndarray) -> np.ndarray:
            fresh = rng.standard_normal(variates.shape)
            return np.sqrt(1 - OVERSHOOT**2) * fresh - OVERSHOOT * variates

        before = np.linalg.cholesky(colour.T @ last.precision @ colour)
        offset = np.sqrt(self.rows) * before.T @ (whiten @ (last.mean - mean))
        # Only a chain that has not converged goes beyond 7, where tail areas lose precision.
        spread = special.ndtri(special.chdtrc(degrees, before.diagonal() ** 2)).clip(-7, 7)
        bartlett = np.tril(relaxed(before))
        np.fill_diagonal(bartlett, np.sqrt(special.chdtri(degrees, special.ndtr(relaxed(spread)))))
        shift = colour @ np.linalg.solve(bartlett.T, relaxed(offset)) / np.sqrt(self.rows)
        root = whiten.T @ bartlett
        return Parameters(mean + shift, root @ root.T)

    def completed(self, features: np.ndarray) -> np.ndarray:
        """The table in its own units, with its missing cells taken from `features`."""
        values = self.table.values.copy()
        for column, rows in enumerate(self._empty_rows):
            if len(rows):
                cells = features[rows, self.feature_of[column]]
                values[rows, column] = self.table.decode(column, cells)
        return values
