"""Regression on any smooth function of the given columns, in time linear in the rows.

A fixed number of features leaves a misfit that does not shrink, and with enough rows a test takes
it for dependence. So the rows are cut into blocks that are close in the given columns, and each
block has a regression of its own: the features grow with the rows, and the cost of a row does not.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from mgraph.independence.fourier import fixed_features, index_features, indices, step_feature
from mgraph.table.column import Column

BLOCK_ROWS = 4000
BLOCK_LEVELS = 64
"""A block is cut until no discrete column has more levels in it than this."""
RIDGE = 1e-8
LEAST_FREEDOM = 0.25
MOST_STEPS = 4
HEAVY_ROWS = 300
FLAT = 1e-8
"""An index with a smaller range than this share of its target's is rounding error."""


def thinned(rows: np.ndarray, weights: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep rows with chances in proportion to their weights, so that only a few stay heavier.

    Weights that depend on x and y tie the errors of the two fits together. That bias grows with
    the number of features, and so with the rows. Rows of equal weight have none.
    """
    if len(rows) <= HEAVY_ROWS:
        return rows, weights
    cap = np.partition(weights[rows], -HEAVY_ROWS)[-HEAVY_ROWS]
    draws = np.random.default_rng(seed).random(len(weights))
    rows, weights = rows[cap * draws[rows] < weights[rows]], np.maximum(weights, cap)
    return rows, weights / weights[rows].mean()


def blocks(given: Sequence[Column], rows: np.ndarray) -> Iterator[np.ndarray]:
    """The leaves of a k-d tree. Equal values stay together, so the order of rows has no say."""
    waiting = [rows]
    while waiting:
        rows = waiting.pop()
        crowded = [
            column
            for column in given
            if column.is_discrete and len(np.unique(column.codes[rows])) > BLOCK_LEVELS
        ]
        candidates = given if len(rows) > BLOCK_ROWS else crowded
        cuts = [_cut(column, rows) for column in candidates]
        merit, lower = max(cuts, key=lambda cut: cut[0], default=(0, rows))
        if merit:
            waiting += [rows[lower], rows[~lower]]
        else:
            yield rows


def _cut(column: Column, rows: np.ndarray) -> tuple[float, np.ndarray]:
    """A cut at the median, and its merit: even halves of a wide range. 0 if it is constant."""
    ranks = column.quantiles[rows]
    median = np.median(ranks)
    lower = min(ranks < median, ranks <= median, key=lambda side: abs(side.mean() - 0.5))
    width = 2 if column.is_discrete else np.ptp(ranks)
    return width * lower.mean() * (1 - lower.mean()), lower


def summable(given: Sequence[Column], rows: np.ndarray) -> list[Column]:
    """The columns that an index can be made of, if there are several."""
    ordered = [c for c in given if c.kind != "nominal" and np.ptp(c.values[rows])]
    return ordered if len(ordered) > 1 else []


class Smoother:
    """Weighted least squares on features of the given columns, in one block."""

    def __init__(
        self, given: Sequence[Column], rows: np.ndarray, weights: np.ndarray, seed: int
    ) -> None:
        self._given = [column for column in given if np.ptp(column.values[rows])]
        self._rows, self._root = rows, np.sqrt(weights)
        # Weights that depend on x and y turn overfitting into bias, so uneven ones
        # get fewer features.
        self._size = len(rows) * (weights.mean() ** 2 / np.square(weights).mean()) ** 3
        self._orthonormal: list[np.ndarray] = []
        self._leverage = np.zeros(len(rows))
        self._add(self._new_part(fixed_features(self._given, rows, self._size, seed)))

    @property
    def spare_rows(self) -> float:
        return len(self._rows) - self._leverage.sum()

    @property
    def freedom(self) -> np.ndarray:
        """The share of each row's noise that stays in its residual."""
        return np.maximum(1 - self._leverage, LEAST_FREEDOM)

    def residuals(self, features: np.ndarray) -> np.ndarray:
        """Scaled up by what the fit takes from each row's own noise."""
        return self._unexplained(features * self._root) / (self._root * np.sqrt(self.freedom))

    def adapt(self, target: np.ndarray, wider: Sequence[np.ndarray]) -> None:
        """Add features for two shapes that waves fit badly, if `target` shows them.

        They are a curve of a sum of columns, and a jump. `wider` are indices from all blocks.
        """
        continuous = [column for column in self._given if not column.is_discrete]
        if ordered := summable(self._given, self._rows):
            for index in [*wider, *indices(ordered, self._rows, target)]:
                if np.ptp(index) > FLAT * np.ptp(target) > 0:
                    self._try(index_features(ordered, self._rows, index, self._size), target)
        for _ in range(MOST_STEPS if continuous else 0):
            left = self._unexplained(target * self._root) * self._root
            steps = [step_feature(column, self._rows, left)[None] for column in continuous]
            if not sum(self._try(step, target) for step in steps):
                return

    def _try(self, features: np.ndarray, target: np.ndarray) -> bool:
        """Add `features` if they explain clearly more than chance would, since each costs power."""
        part, left = self._new_part(features), self._unexplained(target * self._root)
        chance = len(part) + 2 * np.sqrt(2 * len(part)) + 5
        if helps := np.square(part @ left).sum() * self.spare_rows > chance * (left @ left):
            self._add(part)
        return bool(helps)

    def _unexplained(self, weighted: np.ndarray) -> np.ndarray:
        for part in self._orthonormal:
            weighted = weighted - weighted @ part.T @ part
        return weighted

    def _new_part(self, features: np.ndarray) -> np.ndarray:
        """An orthonormal basis of what `features` add to those so far."""
        weighted = features * self._root
        ridge = RIDGE * (np.einsum("ij,ij->i", weighted, weighted) + RIDGE)
        new = self._unexplained(weighted)
        return np.linalg.inv(np.linalg.cholesky(new @ new.T + np.diag(ridge))) @ new

    def _add(self, part: np.ndarray) -> None:
        self._orthonormal.append(part)
        self._leverage += np.einsum("ij,ij->j", part, part)
