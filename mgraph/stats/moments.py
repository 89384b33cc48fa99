"""Kernels for the means and covariances of a few features, on chosen and weighted rows."""

from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import kernel, leaf
from mgraph.stats.rows import count_rows, intersect, list_rows, weigh

BLOCK = 256
"""Rows gathered at a time, to stay in the processor's cache."""
CONSTANT = 1e-11
"""A variance below this share of the mean square is rounding error."""


class Moments(NamedTuple):
    """One entry for each question. A constant or padding feature has a covariance of 0."""

    covariance: np.ndarray
    mean: np.ndarray
    rows: np.ndarray
    #: Kish's effective size, (Σw)² / Σw².
    size: np.ndarray

    @classmethod
    def zeros(cls, count: int, width: int) -> "Moments":
        square = np.zeros((count, width, width))
        return cls(square, np.zeros((count, width)), np.zeros(count), np.zeros(count))


class PairMoments(NamedTuple):
    """All that is needed for the moments of two features, on the rows that hold both."""

    products: np.ndarray
    #: Each feature's mask, and the rows that each two masks share.
    mask_of: np.ndarray
    rows: np.ndarray
    #: Each feature's mean and variance on each mask's rows. A constant has a variance of 0.
    mean: np.ndarray
    variance: np.ndarray


@leaf
def moments_of_pair(moments: PairMoments, a: int, b: int) -> tuple[float, float, float, float]:
    """The rows, the two variances and the covariance."""
    mask_a, mask_b = moments.mask_of[a], moments.mask_of[b]
    rows = moments.rows[mask_a, mask_b]
    shared = moments.products[a, b] / max(rows, 1.0)
    shared -= moments.mean[a, mask_b] * moments.mean[b, mask_a]
    return rows, moments.variance[a, mask_b], moments.variance[b, mask_a], shared


@leaf
def _centre(sums: np.ndarray, places: np.ndarray, moments: Moments, question: int) -> None:
    """From the lower triangle of sums of products, whose place 0 is the constant feature."""
    covariance, mean, scale = moments.covariance[question], moments.mean[question], 1 / sums[0, 0]
    for i in range(len(places)):
        a = places[i]
        mean[i] = centre = sums[a, 0] * scale
        if sums[a, a] * scale - centre * centre <= CONSTANT * sums[a, a] * scale:
            continue
        for j in range(i + 1):
            if j == i or covariance[j, j] > 0:
                shared = sums[max(a, places[j]), min(a, places[j])] * scale - centre * mean[j]
                covariance[i, j] = covariance[j, i] = shared


@kernel
def from_totals(products: np.ndarray, features: np.ndarray, moments: Moments) -> None:
    """Fill in `moments` for a complete, unweighted table, from its matrix of products."""
    for question in range(len(features)):
        moments.rows[question] = moments.size[question] = products[0, 0]
        _centre(products, features[question], moments, question)


@kernel
def from_pairs(pairs: PairMoments, features: np.ndarray, moments: Moments) -> None:
    """Fill in `moments` for two features each, on all the rows that hold both."""
    for question in range(len(features)):
        rows, of_a, of_b, shared = moments_of_pair(
            pairs, features[question, 0], features[question, 1]
        )
        moments.rows[question] = moments.size[question] = rows
        moments.covariance[question, 0, 0], moments.covariance[question, 1, 1] = of_a, of_b
        moments.covariance[question, 0, 1] = moments.covariance[question, 1, 0] = shared


@kernel
def from_rows(
    values: np.ndarray,
    products: np.ndarray,
    mask_bits: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    groups: np.ndarray,
    features: np.ndarray,
    moments: Moments,
) -> None:
    """Fill in `moments` by a pass over the rows. `groups` bounds the questions that share rows."""
    total_rows, width = values.shape[1], features.shape[1]
    bits, rows = np.empty(mask_bits.shape[1], np.uint64), np.empty(total_rows, np.uint32)
    row_weights = np.empty(total_rows if factors.shape[1] else 0)
    slot, used = np.zeros(len(values), np.int32), np.zeros(len(values), np.int32)
    places = np.empty(width, np.int32)
    for group in range(len(groups) - 1):
        first, stop = groups[group], groups[group + 1]
        count = 1  # Slot 0 is the constant feature, whose products are plain sums.
        for question in range(first, stop):
            for feature in features[question]:
                if feature > 0 and slot[feature] == 0:
                    slot[feature], used[count] = count, feature
                    count += 1
        wanted = np.zeros((count, count), np.bool_)
        wanted[0, 0] = True
        for question in range(first, stop):
            for i in range(width):
                a = slot[features[question, i]]
                wanted[a, 0] = True
                for j in range(width):
                    wanted[a, slot[features[question, j]]] = True

        intersect(mask_bits, masks[first], bits)
        kept = count_rows(bits)
        sums, block = np.empty((count, count)), np.empty((count, BLOCK))
        direct = 2 * kept < total_rows or len(row_weights) > 0
        if not direct:
            for word in range(len(bits)):
                bits[word] ^= mask_bits[0, word]
            dropped = rows[: list_rows(bits, rows)]
            _sum_products(values, used, dropped, row_weights, wanted, block, sums)
            for a in range(count):
                for b in range(a + 1):
                    sums[a, b] = products[used[a], used[b]] - sums[a, b]
                # Subtraction loses digits if the dropped rows held nearly all of the spread.
                direct |= sums[a, a] < 1e-3 * products[used[a], used[a]]
        squared_weights = float(kept)
        if direct:
            intersect(mask_bits, masks[first], bits)
            list_rows(bits, rows)
            if len(row_weights):
                weigh(weights, factors[first], rows[:kept], row_weights)
                squared_weights = 0.0
                for index in range(kept):
                    squared_weights += row_weights[index] ** 2
            _sum_products(values, used, rows[:kept], row_weights, wanted, block, sums)

        for question in range(first, stop if sums[0, 0] > 0 else first):
            moments.rows[question], moments.size[question] = kept, sums[0, 0] ** 2 / squared_weights
            for i in range(width):
                places[i] = slot[features[question, i]]
            _centre(sums, places, moments, question)
        for a in range(count):
            slot[used[a]] = 0


@leaf
def _sum_products(
    values: np.ndarray,
    used: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    wanted: np.ndarray,
    block: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Set the lower triangle of `sums` to the wanted products of features over `rows`."""
    for a in range(len(sums)):
        for b in range(a + 1):
            sums[a, b] = 0.0
    for start in range(0, len(rows), BLOCK):
        part = rows[start : start + BLOCK]
        length = len(part)
        for i in range(length):
            block[0, i] = np.sqrt(row_weights[start + i]) if len(row_weights) else 1.0
        for a in range(1, len(sums)):
            source = values[used[a]]
            for i in range(length):
                block[a, i] = source[part[i]] * block[0, i]
        for a in range(len(sums)):
            for b in range(a + 1):
                if wanted[a, b]:
                    product = 0.0
                    for i in range(length):
                        product += block[a, i] * block[b, i]
                    sums[a, b] += product
