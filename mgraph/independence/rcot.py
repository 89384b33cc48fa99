"""A test of any smooth dependence, after RCoT (Strobl, Zhang and Visweswaran, 2019).

A few cosine features, or waves, stand for x, and a few for y. Both are regressed on Fourier
features of the given columns Z. If x ⊥ y | Z, every product of an x residual and a y residual has
mean 0, and the sum of their squared z-scores is a weighted sum of χ² variables.

Three things differ from the paper, each to hold the level:

- The regression is local (see `smoothing`).
- The waves are of what Z leaves of x, not of x. Any function of x and Z may stand for x, and
  where Z nearly fixes x, a wave of x itself is too quick a function of Z to be fitted.
- The variances allow for leverage and for weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph._runtime.threads import in_parallel
from mgraph.independence.fourier import cosines, indices, random_stream
from mgraph.independence.function import rows_and_weights
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Samples, excess, untestable
from mgraph.independence.smoothing import BLOCK_ROWS, Smoother, blocks, summable, thinned
from mgraph.table.column import KINDS, Column
from mgraph.table.table import Table

WAVE_WEIGHTS = np.array([1, 0.6, 0.3, 0.15, 0.1])
"""What each wave counts in the statistic. As under a Gaussian kernel, slow ones count most."""
MOST_LABELS = 8
"""A nominal column with more levels stands as this many random scores of them."""
MIN_SPARE_ROWS = 20
DETERMINED = 1e-5
"""A residual below this share of the spread is rounding error."""


class Sums(NamedTuple):
    """Sums over rows, with an entry for each pair of an x feature and a y feature."""

    products: np.ndarray
    covariance: np.ndarray
    #: The variances if the sizes of the two residuals were unrelated.
    plain_variance: np.ndarray
    #: The variances if the rows had been drawn from the weighted law.
    unweighted_variance: np.ndarray
    spare_rows: float


@dataclass(frozen=True)
class RCoT(BaseTest):
    seed: int = 0

    name = "rcot"
    kinds = frozenset(KINDS)
    takes_weights = True
    batch = 8
    measures_strength = False

    def with_seed(self, seed: int) -> "RCoT":
        return replace(self, seed=seed)

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        answers, samples = untestable(len(questions)), samples.under(table.design)

        def judge(index: int) -> None:
            columns = [table.columns[column] for column in questions[index] if column >= 0]
            x, y = _by_name(columns[:2])
            rows, weights = rows_and_weights(table, samples[index : index + 1])
            answer = answers[index]
            answer["rows"] = len(rows)
            strata = math.prod(column.level_count for column in columns[2:])
            if samples.is_weighted and strata**2 > len(rows):
                rows, weights = thinned(rows, weights, self.seed)
            if len(rows) <= MIN_SPARE_ROWS or not all(np.ptp(c.values[rows]) for c in columns):
                return
            sums = self._sums(x, y, _by_name(columns[2:]), rows, weights)
            vary_together = np.trace(sums.covariance) > DETERMINED**2 * sums.plain_variance.sum()
            if sums.spare_rows >= MIN_SPARE_ROWS and vary_together:
                _fill(answer, sums, x, y, len(rows))

        in_parallel(judge, range(len(questions)))
        return answers

    def _sums(
        self, x: Column, y: Column, given: list[Column], rows: np.ndarray, weights: np.ndarray
    ) -> Sums:
        fitted = [column for column in (x, y) if given and column.kind != "nominal"]
        ordered = summable(given, rows) if len(rows) > BLOCK_ROWS else []
        # A block sees too little of the whole to find the direction of a sum.
        wider = {c: indices(ordered, rows, _normal_scores(c, rows)) for c in fitted if ordered}

        def of_block(block: np.ndarray) -> Sums:
            smoother = Smoother(given, block, weights[block], self.seed)
            targets = {column: _easier_scale(column, block, smoother) for column in fitted}
            for column, target in targets.items():
                places = np.searchsorted(rows, block)
                smoother.adapt(target, [index[places] for index in wider.get(column, ())])
            of_x, of_y = (self._residuals(c, block, smoother, targets.get(c)) for c in (x, y))
            return _sum_products(of_x, of_y, weights[block], smoother)

        parts = in_parallel(of_block, [*blocks(given, rows)])
        return Sums._make(map(sum, zip(*parts, strict=True)))

    def _residuals(
        self, column: Column, rows: np.ndarray, smoother: Smoother, target: np.ndarray | None
    ) -> np.ndarray:
        count = len(_feature_weights(column))
        if column.kind == "nominal":
            scores = np.eye(count)
            if column.level_count > count:
                scores = random_stream(column, self.seed).normal(size=(count, column.level_count))
            features = scores[:, column.codes[rows]]
        elif column.is_discrete or target is None:
            features = cosines(column.quantiles[rows], count)
        else:
            features = cosines(_place_of_noise(target, smoother), count)
        residuals = smoother.residuals(features)
        residuals[np.abs(residuals).max(axis=1) < DETERMINED] = 0
        return residuals


def _by_name(columns: Sequence[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: repr(column.name))


def _feature_weights(column: Column) -> np.ndarray:
    if column.kind == "nominal":
        count = min(column.level_count, MOST_LABELS)
        return np.full(count, 1 - 1 / count)  # The dummies sum to 1, so one is redundant.
    return WAVE_WEIGHTS[: column.level_count - 1]


def _normal_scores(column: Column, rows: np.ndarray) -> np.ndarray:
    return special.ndtri(column.quantiles[rows].astype(float))


def _easier_scale(column: Column, rows: np.ndarray, smoother: Smoother) -> np.ndarray:
    """Choose raw values, which suit additive noise, or normal scores, which suit outliers."""
    values = column.values[rows] - np.median(column.values[rows])
    scores = _normal_scores(column, rows)
    if column.is_discrete:
        return scores
    of_values, of_scores = smoother.residuals(np.stack([values, scores]))
    levels, first = np.unique(values, return_index=True)
    missed = scores - np.interp(values - of_values, levels, scores[first])
    return values if np.abs(missed).mean() <= np.abs(of_scores).mean() else scores


def _place_of_noise(target: np.ndarray, smoother: Smoother) -> np.ndarray:
    """What the given columns leave of `target`, squeezed between 0 and 1."""
    noise = smoother.residuals(target)
    noise -= np.median(noise)
    if (spread := _spread(noise)) <= DETERMINED * _spread(target):
        return np.zeros(len(noise))
    return 0.5 + np.arctan(noise / spread) / np.pi


def _spread(deviations: np.ndarray) -> float:
    """Estimate the scale by a mean of square roots, which resists both outliers and ties."""
    return 1.5 * np.sqrt(np.abs(deviations)).mean() ** 2


def _sum_products(x: np.ndarray, y: np.ndarray, weights: np.ndarray, smoother: Smoother) -> Sums:
    # Residuals that share a fit are not independent, which adds to the variance of their sum.
    # A power of 1/2 allows for that. The rest is a margin for misfit where rows are scarce.
    scale = weights / smoother.freedom**0.75
    covariance = np.zeros((len(x) * len(y),) * 2)
    for start in range(0, len(weights), BLOCK_ROWS):
        part = slice(start, start + BLOCK_ROWS)
        products = ((x[:, part] * scale[part])[:, None] * y[:, part]).reshape(len(covariance), -1)
        covariance += products @ products.T
    x_squared, y_squared, squares = x * x, y * y, scale * scale
    return Sums(
        ((x * weights) @ y.T).ravel(),
        covariance,
        np.outer(x_squared @ squares, y_squared @ squares).ravel() / squares.sum(),
        ((x_squared * (squares / weights)) @ y_squared.T).ravel(),
        smoother.spare_rows,
    )


def _fill(answer: np.void, sums: Sums, x: Column, y: Column, rows: int) -> None:
    # Two rare levels may never meet, and then their products show none of their variance.
    variance = np.maximum(np.diagonal(sums.covariance), sums.plain_variance)
    counts = np.outer(_feature_weights(x), _feature_weights(y)).ravel() * (variance > 0)
    scale = np.sqrt(counts / np.where(variance > 0, variance, 1))
    terms = (scale * sums.products) ** 2
    covariance = scale[:, None] * sums.covariance * scale
    np.fill_diagonal(covariance, counts)

    answer["statistic"] = statistic = terms.sum()
    answer["p"] = weighted_chi_squared_tail(statistic, covariance)
    share = scale**2 @ sums.unweighted_variance / (scale**2 @ np.diagonal(sums.covariance))
    answer["size"] = size = rows * min(share, 1)
    answer["effect"] = excess(statistic, counts.sum(), size)
    # The first waves fall as x and y rise, so their product is the monotone part.
    if "nominal" not in (x.kind, y.kind) and terms[0] > statistic / 2:
        answer["sign"] = np.sign(sums.products[0])


def weighted_chi_squared_tail(statistic: float, covariance: np.ndarray) -> float:
    """P(|N(0, covariance)|² > statistic), by a χ² with the same first three cumulants."""
    square = covariance @ covariance
    mean, second, third = np.trace(covariance), np.trace(square), np.vdot(square, covariance)
    degrees = second**3 / third**2
    return special.chdtrc(degrees, max((statistic - mean) * second / third + degrees, 0))
