"""The score of linear regression, from correlations alone."""

from typing import Any, NamedTuple

import numpy as np

from mgraph._runtime.kernels import kernel, leaf

FLOOR = 1e-6
"""A feature with less than this share of its variance left counts as determined."""
ROWS_PER_PARENT = 4


class GaussianScore(NamedTuple):
    """Linear regression of a column's features on its parents' features."""

    #: Correlation matrices of the features: one for each set of rows on which some child applies.
    correlations: np.ndarray
    #: For each column, which of those is its own, and how many rows that has.
    row_set: np.ndarray
    rows: np.ndarray
    feature_starts: np.ndarray
    #: The price of each edge. It is symmetric, so equivalent DAGs pay alike.
    prices: np.ndarray

    @property
    def batch(self) -> int:
        """The families that it scores in a fraction of a second."""
        return 1 + 10**6 // self.correlations.shape[1]


@kernel
def around(score: GaussianScore, child: int, parents: np.ndarray, adds: bool) -> np.ndarray:
    correlation, starts = score.correlations[score.row_set[child]], score.feature_starts
    rows, prices = score.rows[child], score.prices[child]
    size = len(correlation)
    width = widest = 0
    none: Any = np.int64(0)  # A literal 0 would have the kernels below compiled once more.
    price = 0.0
    for column in range(len(prices)):
        widest = max(widest, starts[column + 1] - starts[column])
    for parent in parents:
        width, price = width + starts[parent + 1] - starts[parent], price + prices[parent]
    # Row i of `factor` is feature i in an orthonormal basis of what has been conditioned on.
    factor = np.empty((size, width + 2 * widest))
    own = np.arange(starts[child], starts[child + 1])
    scores = np.full(len(prices), -np.inf)
    targets = np.empty(width + 2 * widest, np.int64)

    for dropped in parents[: 0 if adds else len(parents)]:
        count = none
        for parent in parents:
            for feature in range(starts[parent], starts[parent + 1] if parent != dropped else 0):
                targets[count], count = feature, count + 1
        scores[dropped] = -rows * _log_left(correlation, factor, none, targets, count, own)
        scores[dropped] -= price - prices[dropped]

    everything, rank = np.arange(size), none
    for parent in parents:
        for feature in range(starts[parent], starts[parent + 1]):
            rank += _condition(correlation, factor, rank, feature, everything) > FLOOR
    scores[child] = -rows * _log_left(correlation, factor, rank, targets, none, own) - price
    if not adds:
        return scores

    with_child = rank
    for feature in own:
        with_child += _condition(correlation, factor, with_child, feature, everything) > FLOOR
    gains = np.empty(size)
    for feature in range(size):
        left, shared = 1.0, 0.0
        for k in range(rank):
            left -= factor[feature, k] ** 2
        for k in range(rank, with_child):
            shared += factor[feature, k] ** 2
        # R² / (1 − R²) is above −log(1 − R²), and rules out most features without a logarithm.
        gains[feature] = rows * shared / max(left - shared, FLOOR**2)
    passed = 0
    for column in range(len(prices)):
        count = starts[column + 1] - starts[column]
        most = gains[starts[column]] if count == 1 else np.inf
        if passed < len(parents) and parents[passed] == column:
            passed += 1
        elif column != child and prices[column] < most and ROWS_PER_PARENT * (rank + count) <= rows:
            for index in range(count):
                targets[index] = starts[column] + index
            scores[column] = -rows * _log_left(correlation, factor, rank, targets, count, own)
            scores[column] -= price + prices[column]
    return scores


@leaf
def _log_left(
    correlation: np.ndarray,
    factor: np.ndarray,
    rank: int,
    targets: np.ndarray,
    count: int,
    own: np.ndarray,
) -> float:
    """The log-determinant of what is left of `own`, given the basis and `count` more features."""
    for index in range(len(own)):
        targets[count + index] = own[index]
    total, stop = 0.0, count + len(own)
    for index in range(stop):
        left = _condition(correlation, factor, rank, targets[index], targets[index + 1 : stop])
        rank += left > FLOOR
        if index >= count:
            total += np.log(max(left, FLOOR))
    return total


@leaf
def _condition(
    correlation: np.ndarray, factor: np.ndarray, rank: int, feature: int, others: np.ndarray
) -> float:
    """Extend the basis by `feature`, for `others`. Return the variance that it had left."""
    left = correlation[feature, feature]
    for k in range(rank):
        left -= factor[feature, k] ** 2
    if left > FLOOR:
        scale = 1 / np.sqrt(left)
        for other in others:
            shared = correlation[feature, other]
            for k in range(rank):
                shared -= factor[feature, k] * factor[other, k]
            factor[other, rank] = shared * scale
    return left
