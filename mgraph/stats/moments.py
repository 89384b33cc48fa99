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
    """All that is needed for the moments of two columns, on the rows that hold both."""

    products: np.ndarray
    #: Each column's mask, and the rows that each two masks share.
    mask_of: np.ndarray
    rows: np.ndarray
    #: Each column's mean and variance on each mask's rows. A constant has a variance of 0.
    mean: np.ndarray
    variance: np.ndarray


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
def from_pairs(pairs: PairMoments, columns: np.ndarray, moments: Moments) -> None:
    """Fill in `moments` for two columns each, on all the rows that hold both."""
    for question in range(len(columns)):
        a, b = columns[question, 0], columns[question, 1]
        mask_a, mask_b = pairs.mask_of[a], pairs.mask_of[b]
        moments.rows[question] = moments.size[question] = rows = pairs.rows[mask_a, mask_b]
        shared = pairs.products[a, b] / max(rows, 1.0)
        shared -= pairs.mean[a, mask_b] * pairs.mean[b, mask_a]
        covariance = moments.covariance[question]
        covariance[0, 0], covariance[1, 1] = pairs.variance[a, mask_b], pairs.variance[b, mask_a]
        covariance[0, 1] = covariance[1, 0] = shared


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
    """Fill in `moments` by a pass over the rows. `groups` bounds the questions that share rows.

    Unless `products` is empty, the dropped rows are taken from it wherever they are the fewer.
    """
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

        sums, block = np.empty((count, count)), np.empty((count, BLOCK))
        intersect(mask_bits, masks[first], bits)
        kept = count_rows(bits)
        subtracts = 2 * kept >= total_rows and len(products) > 0 and len(row_weights) == 0
        squared_weights = float(kept)
        for _ in range(2):
            if subtracts:
                for word in range(len(bits)):
                    bits[word] ^= mask_bits[0, word]
            listed = rows[: list_rows(bits, rows)]
            if len(row_weights):
                weigh(weights, factors[first], listed, row_weights)
                squared_weights = 0.0
                for index in range(kept):
                    squared_weights += row_weights[index] * row_weights[index]
            _sum_products(values, used, listed, row_weights, wanted, block, sums)
            is_precise = True
            for a in range(count if subtracts else 0):
                for b in range(a + 1):
                    sums[a, b] = products[used[a], used[b]] - sums[a, b]
                # Subtraction loses digits if the dropped rows held nearly all of the spread.
                is_precise &= not sums[a, a] < 1e-3 * products[used[a], used[a]]
            if is_precise:
                break
            subtracts = False
            intersect(mask_bits, masks[first], bits)

        for question in range(first, stop if sums[0, 0] > 0 else first):
            moments.rows[question] = kept
            moments.size[question] = sums[0, 0] * sums[0, 0] / squared_weights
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
        for a in range(1, len(sums), 2):  # Two features share each reading of a row's number.
            b = min(a + 1, len(sums) - 1)
            first, second = values[used[a]], values[used[b]]
            for i in range(length):
                block[a, i], block[b, i] = first[part[i]], second[part[i]]
        for a in range(1, len(sums) if len(row_weights) else 0):
            for i in range(length):
                block[a, i] *= block[0, i]
        for a in range(len(sums)):
            b = 0
            while b <= a:
                if not wanted[a, b]:
                    b += 1
                    continue
                # Three products take little longer than one, since they share their loads.
                c, d = min(b + 1, a), min(b + 2, a)
                with_b = with_c = with_d = 0.0
                for i in range(length):
                    own = block[a, i]
                    with_b += own * block[b, i]
                    with_c += own * block[c, i]
                    with_d += own * block[d, i]
                sums[a, b] += with_b
                sums[a, c] += with_c if c > b else 0.0
                sums[a, d] += with_d if d > c else 0.0
                b += 3
