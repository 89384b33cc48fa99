"""The variance of a partial correlation under a sampling design, by linearisation (Binder, 1983).

A row moves the slope of y on x by its weight times the product of two residuals: that of x given
Z, and that of y given x and Z. These are summed within each cluster, and the spread of the sums
within strata is the variance. Where x or y has several features, each pair of them has a slope.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph._runtime.kernels import inner, kernel, leaf
from mgraph.stats.cholesky import NO_COLUMN, SINGULAR, cholesky
from mgraph.stats.moments import BLOCK
from mgraph.stats.rows import count_rows, intersect

FEW_ROWS = 15
"""Two rare levels may never meet, and then their products show none of their variance. So one that
rests on fewer rows than this is at least that of independent rows with these weights."""
MOST_SLOPES = 32
"""The covariances of more slopes than this would cost too much, so they are taken as equal."""


class Layout(NamedTuple):
    """A design, as the arrays of `Design` that have these names."""

    weights: np.ndarray
    order: np.ndarray
    cluster_starts: np.ndarray
    stratum_starts: np.ndarray


class Linearised(NamedTuple):
    """One entry for each question. All are 0 where nothing could be estimated."""

    #: The sum of the squared slopes over the sum of their variances. For one slope it is t².
    ratio: np.ndarray
    #: How many independent, unweighted rows would give the same variance.
    size: np.ndarray
    #: The variance over what it would be if each row were its own cluster.
    cluster_effect: np.ndarray
    slopes: np.ndarray
    #: How many independent slopes of equal variance those are worth (Rao and Scott, 1984).
    equal_slopes: np.ndarray
    #: The degrees of freedom of each variance.
    degrees: np.ndarray


@kernel
def linearise(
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
    layout: Layout,
) -> np.ndarray:
    """The fields of `Linearised` for each question, given its weighted moments."""
    count, rows = len(owners), values.shape[1]
    found, bits = np.zeros((count, 6)), np.empty(mask_bits.shape[1], np.uint64)
    row_weights, products, of_x = np.empty(rows), np.empty(rows), np.empty((1, rows))
    of_y, sums = np.empty((1, rows)), np.empty((1, len(layout.cluster_starts) - 1))
    degrees, total, squares, had_all_rows = 0, 0.0, 0.0, False
    for index in range(count):
        owner, own, centre = owners[index], features[index], mean[index]
        xs, ys, explained, given = _residual_forms(covariance[index], owner, questions[index])
        slopes = len(xs) * len(ys)
        if slopes == 0:
            continue
        intersect(mask_bits, masks[index], bits)
        has_all_rows = count_rows(bits) == rows and factors.shape[1] == 0
        if not (has_all_rows and had_all_rows):
            total, squares = _weigh_all(bits, layout.weights, weights, factors[index], row_weights)
            degrees = _count_degrees(row_weights, layout)
        had_all_rows = has_all_rows
        if degrees < 1:
            continue
        if len(xs) > len(of_x):
            of_x = np.empty((len(xs), rows))
        if len(ys) > len(of_y):
            of_y = np.empty((len(ys), rows))
        kept = slopes if slopes <= MOST_SLOPES else 1
        if kept > len(sums):
            sums = np.empty((kept, sums.shape[1]))

        x_fourth, y_fourth = np.zeros(len(xs)), np.zeros(len(ys))
        _combine(values, own, centre, xs, row_weights, of_x, x_fourth)
        _combine(values, own, centre, ys, row_weights, of_y, y_fourth)
        variance, by_rows, left = 0.0, 0.0, 0.0
        for a in range(len(xs)):
            for b in range(len(ys)):
                alone, one, other = 0.0, of_x[a], of_y[b]
                for row in range(rows):
                    products[row] = row_weights[row] * one[row] * other[row]
                    alone += products[row] ** 2
                together = _centred_sums(products, layout, sums[(a * len(ys) + b) % kept])
                share = max(1 - explained[b], SINGULAR)
                is_thin = squares * (total * share) ** 2 < FEW_ROWS * x_fourth[a] * y_fourth[b]
                least = squares * share if is_thin or share == SINGULAR else 0.0
                variance, by_rows = variance + max(together, least), by_rows + max(alone, least)
                left += share
        if not variance > 0:
            continue
        found[index, 0] = explained.sum() * total**2 / variance
        found[index, 1] = left * total**2 / variance
        found[index, 2], found[index, 3] = variance / by_rows, slopes
        found[index, 4] = _equal_slopes(sums[:kept], degrees) if kept > 1 else slopes
        # As in R's svyglm, each slope costs a degree. A spline must not take them all, however.
        found[index, 5] = max(degrees - given - 1, degrees / 2)
    return found


@inner
def _residual_forms(
    covariance: np.ndarray, owner: np.ndarray, question: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The coefficients that make each residual of x and of y from the features.

    Given Z alone, each has variance 1. Beside them come the share of each of y's that x explains,
    and the rank of Z.
    """
    xs, given = _whitened(covariance, owner, question[0], NO_COLUMN)
    ys, _ = _whitened(covariance, owner, question[1], question[0])
    explained, with_x = np.zeros(len(ys)), np.empty(len(owner))
    for a in range(len(xs)):
        for i in range(len(owner)):
            with_x[i] = 0.0
            for j in range(len(owner)):
                with_x[i] += covariance[i, j] * xs[a, j]
        for b in range(len(ys)):
            slope = 0.0
            for i in range(len(owner)):
                slope += with_x[i] * ys[b, i]
            explained[b] += slope * slope
            for i in range(len(owner)):
                ys[b, i] -= slope * xs[a, i]
    return xs, ys, explained, given


@inner
def _whitened(
    covariance: np.ndarray, owner: np.ndarray, column: int, omit: int
) -> tuple[np.ndarray, int]:
    """A column's rows of the inverse Cholesky factor, and the rank of the features before it."""
    width, count, before = len(owner), 0, 0
    factor, forms = np.empty((width, width)), np.zeros((width, width))
    cholesky(covariance, owner, omit, factor)
    for i in range(width):
        if factor[i, i] > 0 and owner[i] != column:
            before += count == 0
        elif factor[i, i] > 0:
            forms[count, i] = 1 / factor[i, i]
            for j in range(i - 1, -1, -1):
                if factor[j, j] > 0:
                    for k in range(j + 1, i + 1):
                        forms[count, j] -= forms[count, k] * factor[k, j] / factor[j, j]
            count += 1
    return forms[:count], before


@leaf
def _weigh_all(
    bits: np.ndarray,
    sampling: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    out: np.ndarray,
) -> tuple[float, float]:
    """Write each row's weight, which is 0 if it is not used. Return their sum and their squares."""
    for word in range(len(bits)):
        source, target, held = sampling[64 * word :], out[64 * word :], bits[word]
        for place in range(min(64, len(target))):
            target[place] = source[place] if (held >> np.uint64(place)) & np.uint64(1) else 0.0
    for factor in factors:
        if factor >= 0:
            for row in range(len(out)):
                out[row] *= weights[factor, row]
    total = squares = 0.0
    for row in range(len(out)):
        total, squares = total + out[row], squares + out[row] ** 2
    return total, squares


@leaf
def _count_degrees(row_weights: np.ndarray, layout: Layout) -> int:
    order, starts, strata, degrees = layout.order, layout.cluster_starts, layout.stratum_starts, 0
    for stratum in range(len(strata) - 1):
        held = 0
        for cluster in range(strata[stratum], strata[stratum + 1]):
            for place in range(starts[cluster], starts[cluster + 1]):
                if row_weights[order[np.uint64(place)]] > 0:
                    held += 1
                    break
        degrees += max(held - 1, 0)
    return degrees


@leaf
def _combine(
    values: np.ndarray,
    features: np.ndarray,
    mean: np.ndarray,
    forms: np.ndarray,
    row_weights: np.ndarray,
    out: np.ndarray,
    fourth: np.ndarray,
) -> None:
    """Write each form's residuals, and add the squares of their weighted squares to `fourth`."""
    for start in range(0, len(row_weights), 2 * BLOCK):  # The forms share a block in the cache.
        weights = row_weights[start : start + 2 * BLOCK]
        for index in range(len(forms)):
            form, target, offset, total = forms[index], out[index][start:], 0.0, 0.0
            for i in range(len(form)):
                offset -= form[i] * mean[i]
            for row in range(len(weights)):
                target[row] = offset
            for i in range(0, len(form), 2):  # Two features at a time halve the writing.
                j = min(i + 1, len(form) - 1)
                first, second = form[i], form[j] * (j > i)
                if first != 0 or second != 0:
                    one, other = values[features[i]][start:], values[features[j]][start:]
                    for row in range(len(weights)):
                        target[row] += first * one[row] + second * other[row]
            for row in range(len(weights)):
                total += (weights[row] * target[row] ** 2) ** 2
            fourth[index] += total


@kernel
def cluster_deviations(influence: np.ndarray, layout: Layout) -> np.ndarray:
    """For each estimate, from its influence by row, each cluster's deviation from its stratum."""
    sums = np.empty((len(influence), len(layout.cluster_starts) - 1))
    for index in range(len(influence)):
        _centred_sums(influence[index], layout, sums[index])
    return sums


@leaf
def _centred_sums(influence: np.ndarray, layout: Layout, sums: np.ndarray) -> float:
    """Write each cluster's scaled deviation from its stratum, and return the sum of their squares.

    A cluster that is alone in its stratum is compared with the mean of all, which is 0.
    """
    order, starts, strata, variance = (
        layout.order,
        layout.cluster_starts,
        layout.stratum_starts,
        0.0,
    )
    for cluster in range(len(sums)):
        total = 0.0
        for place in range(starts[cluster], starts[cluster + 1]):
            total += influence[order[np.uint64(place)]]
        sums[cluster] = total
    for stratum in range(len(strata) - 1):
        own, centre, scale = sums[strata[stratum] : strata[stratum + 1]], 0.0, 1.0
        if len(own) > 1:
            for cluster in range(len(own)):
                centre += own[cluster]
            centre, scale = centre / len(own), np.sqrt(len(own) / (len(own) - 1))
        for cluster in range(len(own)):
            own[cluster] = (own[cluster] - centre) * scale
            variance += own[cluster] ** 2
    return variance


@leaf
def _equal_slopes(sums: np.ndarray, degrees: int) -> float:
    """Satterthwaite's (tr V)² / tr V², less the bias that estimating V gives to both."""
    trace = of_square = 0.0
    for a in range(len(sums)):
        for b in range(a + 1):
            shared = 0.0
            for cluster in range(sums.shape[1]):
                shared += sums[a, cluster] * sums[b, cluster]
            trace += shared if a == b else 0.0
            of_square += shared**2 * (1 if a == b else 2)
    excess = degrees * of_square - trace**2
    if not excess > 0:
        return float(len(sums))
    return min(max(((degrees + 1) * trace**2 - 2 * of_square) / excess, 1.0), float(len(sums)))


def tail(
    ratio: np.ndarray,
    slopes: np.ndarray,
    found: Linearised,
    increase: np.ndarray | float = 0,
    between: np.ndarray | float = np.inf,
) -> np.ndarray:
    """The p-value of `ratio`, which is a χ² over its number of `slopes`, as an F statistic.

    If imputation gave its variance a relative `increase`, that has `between` degrees of freedom.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        within = found.degrees * found.equal_slopes * (1 + increase) ** 2
        degrees = np.minimum(1 / (1 / within + 1 / between), found.degrees * found.equal_slopes)
        return special.fdtrc(slopes * found.equal_slopes / found.slopes, degrees, ratio)
