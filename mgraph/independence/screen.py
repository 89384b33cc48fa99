"""The screen for curved relations: every column is regressed on a cubic in every other.

A few matrix products give all the regressions at once, each on the rows that hold its pair.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.threads import in_parallel, slices
from mgraph.independence.moments import features_of, moments_of
from mgraph.independence.questions import Samples
from mgraph.table.table import Table, spread_rows

FALSE_CURVES = 0.05
"""The chance that a linear table has any column taken for curved."""
MOST_LEVEL = 1e-4
"""The level for one pair is no higher than this, so the screen adds little to a test's own."""
MOST_WORK, FEWEST_ROWS, MOST_ROWS = 10**8, 1000, 50_000
"""Rows are sampled, within these bounds, so that rows times pairs stay near `MOST_WORK`."""
RARE = 20
"""A dummy with fewer ones or zeros than this is too far from normal to show a curve."""
SLIGHT = 0.02
"""Two unmodelled curves with this share of the variance leave a correlation of 0.02 at most."""
MOST_CODES = 128
"""Whole numbers with up to this many values may be codes in no order."""
ROUNDING = 1e-4
"""The products are in single precision, so a smaller share of a variance is not trusted."""
BLOCK_CELLS = 2**19


class Bend(NamedTuple):
    """A column that others do not follow in a line."""

    column: int
    #: The column that shows it most clearly.
    follower: int
    #: Whether its levels differ in a way that no smooth curve follows.
    is_rough: bool


def find_bends(table: Table, work: int = MOST_WORK) -> list[Bend]:
    """The curved columns, from the clearest to the least clear."""
    ordered = np.flatnonzero([c.kind in ("continuous", "ordinal") for c in table.columns])
    if not len(ordered) or should_hurry():
        return []
    screen, width = _Screen(table, work), len(table.features)
    least = len(ordered) * max(width, screen.scores.shape[1]) // BLOCK_CELLS
    parts = slices(len(ordered), len(ordered) * screen.scores.size // 8, least=least)
    found = in_parallel(lambda part: [] if should_hurry() else screen.bends(ordered[part]), parts)
    return [bend for _, bend in sorted(one for part in found for one in part)]


def is_bent_by_selection(table: Table, pairs: np.ndarray, corrected: Samples) -> np.ndarray:
    """For each curved column and its follower, whether selection can account for the curve.

    It can if the weights take most of the curve away, or leave a slight one in doubt.
    """
    before, _ = _curve_gains(table, pairs, Samples.unweighted(pairs))
    after, p = _curve_gains(table, pairs, corrected)
    return ((after < before / 2) | (before < SLIGHT)) & (p > _level(table))


def _curve_gains(
    table: Table, pairs: np.ndarray, samples: Samples
) -> tuple[np.ndarray, np.ndarray]:
    """What each curve explains beyond its line and chance, over what is left; and its p-value."""
    moments = moments_of(table, features_of(table, pairs), samples)
    added = np.diff(table.feature_starts)[pairs[:, 0]] - 1
    gains, spare = np.empty(len(pairs)), moments.size - added - 2
    for index, (x, y) in enumerate(pairs):
        width, covariance = table.columns[x].width, moments.covariance[index]
        lines = slice(width, width + table.columns[y].straightened().width)
        own, shared = covariance[:width, :width], covariance[:width, lines]
        by_curve = np.sum(shared * np.linalg.lstsq(own, shared)[0], axis=0)
        left = np.maximum(covariance.diagonal()[lines] - by_curve, 1e-12)
        gains[index] = np.max((by_curve - shared[0] ** 2 / (own[0, 0] or 1)) / left)
    # With too few rows, a curve that does not show may still be there.
    beyond_chance = np.where(spare > RARE * added, gains - added / np.maximum(spare, 1), np.inf)
    return beyond_chance, _p_value(gains, added, spare)


def _level(table: Table) -> float:
    return min(MOST_LEVEL, FALSE_CURVES / len(table) ** 2)


def _p_value(gain: np.ndarray, added: np.ndarray | int, spare: np.ndarray) -> np.ndarray:
    """The F test of `added` features, which explain `gain` times what is left."""
    added, spare = np.maximum(added, 1), np.maximum(spare, 1)
    return special.fdtrc(added, spare, np.maximum(gain, 0) * spare / added)


class _Screen:
    """A table's features on a sample of its rows, with their sums over each mask."""

    def __init__(self, table: Table, work: int) -> None:
        self.table, self.owner = table, table.feature_owner[1:]
        wanted = np.clip(work // len(self.owner) ** 2, FEWEST_ROWS, MOST_ROWS)
        self.rows = spread_rows(table.rows, int(wanted))
        self.masks = table.masks[:, self.rows].astype(np.float32)
        self.mask_of = table.mask_of[self.owner]
        features, held = table.features[1:, self.rows], self.masks[self.mask_of]
        counts = np.maximum(self.masks.sum(axis=1), 1)[self.mask_of]
        means = features.sum(axis=1) / counts

        #: The features with mean 0 and variance 1, and 0 where they are missing.
        self.scores = np.subtract(features, means[:, None], dtype=np.float32)
        self.scores *= held
        variances = np.einsum("ij,ij->i", self.scores, self.scores) / counts
        self.scores /= np.sqrt(np.maximum(variances, 1e-30))[:, None]
        # A dummy's variance is about the share of its rarer value.
        is_dummy = table.is_discrete[self.owner] & ~table.is_ordinal[self.owner]
        self.scores[is_dummy & (variances * counts < RARE)] = 0

        #: By mask and feature, on the rows that hold both: the count, the mean, and the squares.
        self.counts = np.maximum(self.masks @ self.masks.T, 1)[:, self.mask_of]
        self.means = self.masks @ self.scores.T / self.counts
        self.squares = self.masks @ np.square(self.scores).T - self.counts * self.means**2

    def bends(self, columns: np.ndarray) -> list[tuple[float, Bend]]:
        """The curved ones among these columns, each with minus the clearness of its curve."""
        table, masks = self.table, self.table.mask_of[columns]
        by_line, beyond = self._explained(columns)
        counts, total = self.counts[masks], self.squares[masks]
        floor = ROUNDING * counts
        gains = beyond / np.maximum(total - by_line - beyond, floor)
        gains[columns[:, None] == self.owner] = 0
        # This is -log p for the F test of two features.
        clearness = np.log1p(gains) * np.maximum(counts - 4, 0) / 2

        found, level = [], _level(table)
        for i, j in enumerate(columns.tolist()):
            best, is_rough = int(clearness[i].argmax()), False
            if levels := self._explained_by_levels(j):
                explained, seen = levels
                left = np.maximum(total[i] - explained, floor[i])
                p = _p_value(
                    (explained - by_line[i] - beyond[i]) / left, seen - 4, counts[i] - seen
                )
                p[(self.owner == j) | (seen <= 4) | (counts[i] < 2 * seen)] = 1
                if is_rough := bool(p.min() < level):
                    best = int(p.argmin())
            if is_rough or clearness[i, best] > -np.log(level):
                found.append((-clearness[i].max(), Bend(j, int(self.owner[best]), is_rough)))
        return found

    def _explained(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By column and feature, the squares that a line explains, and those that a cubic adds."""
        masks, line = (
            self.table.mask_of[columns],
            self.scores[self.table.feature_starts[columns] - 1],
        )
        power, sums, shared = line.copy(), [], []
        for degree in range(1, 7):
            sums.append((power @ self.masks.T).astype(float))
            if degree <= 3:
                shared.append(power @ self.scores.T - sums[-1][:, self.mask_of] * self.means[masks])
            power *= line
        counts = np.maximum(self.masks[masks] @ self.masks.T, 1)

        # A Cholesky factor of the three powers' covariance, for every column and mask at once.
        factor: dict[tuple[int, int], np.ndarray] = {}
        for i in range(3):
            for j in range(i + 1):
                left = sums[i + j + 1] - sums[i] * sums[j] / counts
                left -= sum(factor[i, k] * factor[j, k] for k in range(j))
                if j < i:
                    factor[i, j] = left / factor[j, j]
                    shared[i] -= factor[i, j][:, self.mask_of] * shared[j]
                else:
                    factor[i, i] = np.sqrt(
                        np.where(left > ROUNDING * sums[2 * i + 1], left, np.inf)
                    )
                    shared[i] /= factor[i, i][:, self.mask_of]
        return shared[0] ** 2, shared[1] ** 2 + shared[2] ** 2

    def _explained_by_levels(self, index: int) -> tuple[np.ndarray, np.ndarray] | None:
        """For each feature, the squares that a column of codes explains, and the codes seen."""
        column = self.table.columns[index]
        if not (column.profile.is_whole and 4 < column.level_count <= MOST_CODES):
            return None
        mask = self.table.mask_of[index]
        dummies = (column.codes[self.rows] == np.arange(column.level_count)[:, None]) * self.masks[
            mask
        ]
        counts = (dummies @ self.masks.T)[:, self.mask_of]
        sums = dummies @ self.scores.T - counts * self.means[mask]
        return np.sum(sums**2 / np.maximum(counts, 1), axis=0), np.count_nonzero(counts, axis=0)
