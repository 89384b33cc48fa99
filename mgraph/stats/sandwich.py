"""How many unweighted rows each weighted test is worth, by the sandwich variance.

A row moves the estimate by its weight times the product of its two residuals. So the design
effect is the mean weight, each row counting by the square of that product.
"""

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph.stats.cholesky import NO_COLUMN, cholesky
from mgraph.stats.moments import BLOCK
from mgraph.stats.rows import intersect, list_rows, weigh


@kernel
def effective_sizes(
    values: np.ndarray,
    mask_bits: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    features: np.ndarray,
    owners: np.ndarray,
    questions: np.ndarray,
    covariance: np.ndarray,
    mean: np.ndarray,
) -> np.ndarray:
    """Return the effective number of rows for each question, given its weighted moments."""
    count, width = owners.shape
    sizes = np.zeros(count)
    bits, rows = np.empty(mask_bits.shape[1], np.uint64), np.empty(values.shape[1], np.uint32)
    row_weights, residuals = np.empty(values.shape[1]), np.empty((width, BLOCK))
    with_x, without_x = np.empty((width, width)), np.empty((width, width))
    for question in range(count):
        x, y, owner = questions[question, 0], questions[question, 1], owners[question]
        cholesky(covariance[question], owner, NO_COLUMN, with_x)
        cholesky(covariance[question], owner, x, without_x)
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
