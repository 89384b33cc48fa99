"""Tests from moments: Fisher's z, and a likelihood-ratio test for mixed columns.

Both rest on Wilks' Λ, the share of y's variation given Z that is left once x is known too. For two
numbers it is 1 − r². The mixed test lets a nominal column stand as a block of dummies, and an
ordinal one as its scores: the degenerate Gaussian model of Andrews, Ramsey and Cooper (2019).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mgraph.compute import kernel
from mgraph.independence.moments import BLOCK, Moments, features_of, for_each_chunk, pair_moments
from mgraph.independence.questions import Samples, untestable
from mgraph.independence.rows import intersect, list_rows, weigh
from mgraph.table.table import Table

SINGULAR = 1e-10
"""A feature with less than this share of its variance left is a function of earlier ones."""


NO_COLUMN: Any = np.int32(-1)  # Typed as columns are, so that kernels compile once.


class Association(NamedTuple):
    """One entry for each question. The ranks are 0 if it is untestable."""

    log_wilks: np.ndarray
    sign: np.ndarray
    x_rank: np.ndarray
    y_rank: np.ndarray
    given_rank: np.ndarray

    @classmethod
    def of(cls, covariance: np.ndarray, owners: np.ndarray, pairs: np.ndarray) -> "Association":
        """From covariances of features in the order given, x, y. `owners` are their columns."""
        return cls(*_associations(covariance, owners, np.ascontiguousarray(pairs)))

    @property
    def degrees(self) -> np.ndarray:
        return self.x_rank * self.y_rank

    @property
    def correlation(self) -> np.ndarray:
        return np.sqrt(-np.expm1(self.log_wilks))

    def is_testable(self, size: np.ndarray) -> np.ndarray:
        return (self.degrees > 0) & (size - self.given_rank - self.x_rank - self.y_rank >= 2)

    def likelihood_ratio(self, size: np.ndarray) -> np.ndarray:
        """With Bartlett's multiplier, which brings it close to χ² in small samples."""
        return -(size - self.given_rank - (self.x_rank + self.y_rank + 3) / 2) * self.log_wilks

    def fisher_z(self, size: np.ndarray) -> np.ndarray:
        """Without its sign. This form of artanh keeps its digits as r nears 1."""
        return (np.log1p(self.correlation) - self.log_wilks / 2) * np.sqrt(
            size - self.given_rank - 3
        )


@dataclass(frozen=True)
class GaussianTest:
    name: str
    kinds: frozenset[str]
    #: Whether two single numbers are judged by Fisher's z rather than the likelihood ratio.
    uses_fisher_z: bool
    takes_weights: bool = True

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        features = features_of(table, np.roll(questions, -2, axis=1))
        answers = untestable(len(questions))

        def judge(chosen: np.ndarray, moments: Moments) -> None:
            owners, size = table.feature_owner[features[chosen]], moments.rows
            if samples.is_weighted:
                size = _effective_sizes(
                    table.features, table.mask_bits, samples[chosen].masks(table), samples.weights,
                    samples.factors[chosen], features[chosen], owners, questions[chosen, :2],
                    moments.covariance, moments.mean,
                )  # fmt: skip
            answers[chosen] = self.from_covariances(
                moments.covariance, owners, questions[chosen, :2], moments.rows, size
            )

        is_pair = np.zeros(len(questions), bool)
        if samples.needed.shape == questions.shape and not samples.is_weighted:
            is_pair = (features[:, 2:] == 0).all(axis=1) & (samples.needed == questions).all(axis=1)
        if is_pair.all():
            features = features[:, :2]
            judge(np.arange(len(questions)), pair_moments(table, features))
        else:
            for_each_chunk(table, features, samples, judge)
        return answers

    def from_covariances(
        self,
        covariance: np.ndarray,
        owners: np.ndarray,
        pairs: np.ndarray,
        rows: np.ndarray,
        size: np.ndarray,
    ) -> np.ndarray:
        found = Association.of(covariance, owners, pairs)
        size, degrees = (
            np.where(found.is_testable(size), size, np.nan),
            np.maximum(found.degrees, 1),
        )
        statistic, z = found.likelihood_ratio(size), found.fisher_z(size)
        by_z = (degrees == 1) & self.uses_fisher_z

        answers = untestable(len(size))
        answers["p"][by_z] = 2 * special.ndtr(-z[by_z])
        answers["p"][~by_z] = special.chdtrc(degrees[~by_z], statistic[~by_z])
        answers["statistic"] = np.where(by_z, found.sign * z, statistic)
        answers["rows"], answers["size"] = rows, np.nan_to_num(size)
        answers["effect"] = np.where(
            degrees == 1, found.correlation, excess(statistic, degrees, size)
        )
        answers["sign"] = found.sign
        return answers


def excess(statistic: np.ndarray, degrees: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The correlation that would exceed chance by as much as this χ² does."""
    return np.sqrt(-np.expm1(-np.maximum(statistic - degrees + 1, 0) / size))


@kernel
def _cholesky(covariance: np.ndarray, owners: np.ndarray, omit: int, factor: np.ndarray) -> None:
    """Factor the covariance without column `omit`. A redundant feature gets a zero diagonal."""
    for i in range(len(owners)):
        factor[i, i] = 0.0
        if owners[i] < 0 or owners[i] == omit:
            for j in range(i):
                factor[i, j] = 0.0
            continue
        for j in range(i + 1):
            left = covariance[i, j]
            for k in range(j):
                left -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = left / factor[j, j] if factor[j, j] > 0 else 0.0
            elif covariance[i, i] > 0 and left > SINGULAR * covariance[i, i]:
                factor[i, i] = np.sqrt(left)


@kernel
def _associations(covariance: np.ndarray, owners: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    count, width = owners.shape
    found = np.zeros((5, count))
    with_x, without_x = np.empty((width, width)), np.empty((width, width))
    for question in range(count):
        x, y, owner = pairs[question, 0], pairs[question, 1], owners[question]
        _cholesky(covariance[question], owner, NO_COLUMN, with_x)
        _cholesky(covariance[question], owner, x, without_x)
        wilks, x_rank, y_rank, given_rank, x_features, y_features = 1.0, 0, 0, 0, 0, 0
        last_x, last_y, varies, every_column_varies = 0, 0, False, True
        for i in range(width):
            if owner[i] == y:
                y_features, last_y = y_features + 1, i
                if without_x[i, i] > 0:
                    y_rank += 1
                    wilks *= max((with_x[i, i] / without_x[i, i]) ** 2, SINGULAR)
            elif owner[i] == x:
                x_features, last_x = x_features + 1, i
                x_rank += with_x[i, i] > 0
            elif owner[i] >= 0:
                given_rank += with_x[i, i] > 0
                varies |= with_x[i, i] > 0
                if owner[i + 1] != owner[i]:
                    every_column_varies &= varies
                    varies = False
        if every_column_varies and x_rank > 0 and y_rank > 0:
            found[0, question] = np.log(min(max(wilks, 1e-300), 1.0))
            if x_features == 1 and y_features == 1:
                r = with_x[last_y, last_x] / without_x[last_y, last_y]
                found[1, question] = np.sign(r)
                if abs(r) < 0.5:  # 1 − r² would round a tiny r away.
                    found[0, question] = np.log1p(-r * r)
            found[2, question], found[3, question], found[4, question] = x_rank, y_rank, given_rank
    return found


@kernel
def _effective_sizes(
    values: np.ndarray,
    mask_bits: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    features: np.ndarray,
    owners: np.ndarray,
    pairs: np.ndarray,
    covariance: np.ndarray,
    mean: np.ndarray,
) -> np.ndarray:
    """How many unweighted rows each weighted test is worth, by the sandwich variance.

    A row moves the estimate by its weight times the product of its two residuals. So the design
    effect is the mean weight, each row counting by the square of that product.
    """
    count, width = owners.shape
    sizes = np.zeros(count)
    bits, rows = np.empty(mask_bits.shape[1], np.uint64), np.empty(values.shape[1], np.uint32)
    row_weights, residuals = np.empty(values.shape[1]), np.empty((width, BLOCK))
    with_x, without_x = np.empty((width, width)), np.empty((width, width))
    for question in range(count):
        x, y, owner = pairs[question, 0], pairs[question, 1], owners[question]
        _cholesky(covariance[question], owner, NO_COLUMN, with_x)
        _cholesky(covariance[question], owner, x, without_x)
        intersect(mask_bits, masks[question], bits)
        kept = list_rows(bits, rows)
        weigh(weights, factors[question], rows[:kept], row_weights)
        total = first_moment = second_moment = 0.0
        for start in range(0, kept, BLOCK):
            part = rows[start : min(start + BLOCK, kept)]
            length, squares = len(part), np.zeros((2, BLOCK))
            for i in range(width):
                factor = without_x if owner[i] == y else with_x
                if factor[i, i] == 0:
                    continue
                source, centre = values[features[question, i]], mean[question, i]
                for row in range(length):
                    residuals[i, row] = (source[part[row]] - centre) / factor[i, i]
                for j in range(i):
                    if factor[i, j] != 0:
                        slope = factor[i, j] / factor[i, i]
                        for row in range(length):
                            residuals[i, row] -= slope * residuals[j, row]
                if owner[i] == x or owner[i] == y:
                    side = 1 if owner[i] == y else 0
                    for row in range(length):
                        squares[side, row] += residuals[i, row] ** 2
            for row in range(length):
                weight = row_weights[start + row]
                total += weight
                first_moment += weight * squares[0, row] * squares[1, row]
                second_moment += weight * weight * squares[0, row] * squares[1, row]
        if second_moment > 0:
            sizes[question] = total * first_moment / second_moment
    return sizes
