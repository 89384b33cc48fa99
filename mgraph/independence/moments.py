"""Weighted moments of a few features for each question, on that question's own rows.

Three things make this quick. Questions about one pair read the table's matrix products. Questions
that share their rows share every sum. And when most rows are kept, the dropped ones are summed and
taken from the table's totals, so that complete data needs no pass over the rows at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mgraph.compute import in_parallel, kernel, thread_count
from mgraph.independence.questions import Samples
from mgraph.independence.rows import count_rows, fingerprints, intersect, list_rows, weigh
from mgraph.table.table import CONSTANT, Table

BLOCK = 256
"""Rows gathered at a time, to stay in the processor's cache."""
CHUNK_CELLS = 2**20
"""Covariance entries that one thread holds at a time."""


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


def features_of(table: Table, columns: np.ndarray) -> np.ndarray:
    """The features of each row of `columns`, in order; padded with 0, the constant feature."""
    widths = np.append(np.diff(table.feature_starts), 0)[columns]
    totals = widths.sum(axis=1)
    features = np.zeros((len(columns), totals.max()), np.int32)
    widths = widths.ravel()
    first = table.feature_starts[columns.ravel()] - (np.cumsum(widths) - widths)
    filled = np.arange(features.shape[1]) < totals[:, None]
    features[filled] = np.repeat(first, widths) + np.arange(totals.sum())
    return features


def pair_moments(table: Table, features: np.ndarray) -> Moments:
    """The moments of pairs of features on all the rows that hold both, less their means."""
    a, b = features.T
    rows, variance, covariance = table.pair_moments
    shared, count = covariance[a, b], rows[a, b]
    square = np.stack([variance[a, b], shared, shared, variance[b, a]], axis=1).reshape(-1, 2, 2)
    return Moments(square, np.zeros(features.shape), count, count)


def for_each_chunk(
    table: Table,
    features: np.ndarray,
    samples: Samples,
    use: Callable[[np.ndarray, Moments], None],
) -> None:
    """Compute the moments of `features`, and call `use(positions, moments)` on all threads."""
    masks = samples.masks(table)
    hashes = fingerprints(table.mask_bits, masks, samples.factors)
    order = np.argsort(hashes, kind="stable")
    values, products = table.features, table.products

    def run(chunk: np.ndarray) -> None:
        moments = Moments.zeros(len(chunk), features.shape[1])
        groups = _run_bounds(hashes[chunk])
        _fill_moments(values, products, table.mask_bits, masks[chunk], samples.weights,
                      samples.factors[chunk], groups, features[chunk], *moments)  # fmt: skip
        use(chunk, moments)

    # Chunks end where a group does, so that the sums do not depend on the number of threads.
    groups = _run_bounds(hashes[order])
    work = len(groups) * table.rows * features.shape[1]
    pieces = min(len(groups) - 1, thread_count() * (1 + min(work // 10**8, 7)), 1 + work // 10**6)
    shares = np.split(order, groups[np.arange(1, pieces) * (len(groups) - 1) // pieces])
    most = max(1, CHUNK_CELLS // features.shape[1] ** 2)
    in_parallel(run, [s[i : i + most] for s in shares for i in range(0, len(s), most)])


def moments_of(table: Table, features: np.ndarray, samples: Samples) -> Moments:
    whole = Moments.zeros(*features.shape)

    def keep(positions: np.ndarray, moments: Moments) -> None:
        for target, part in zip(whole, moments, strict=True):
            target[positions] = part

    for_each_chunk(table, features, samples, keep)
    return whole


def _run_bounds(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))


@kernel
def _fill_moments(
    values: np.ndarray,
    products: np.ndarray,
    mask_bits: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    groups: np.ndarray,
    features: np.ndarray,
    covariance: np.ndarray,
    mean: np.ndarray,
    row_counts: np.ndarray,
    sizes: np.ndarray,
) -> None:
    total_rows, width = values.shape[1], features.shape[1]
    bits, rows = np.empty(mask_bits.shape[1], np.uint64), np.empty(total_rows, np.uint32)
    row_weights = np.empty(total_rows if factors.shape[1] else 0)
    slot, used = np.zeros(len(values), np.int32), np.zeros(len(values), np.int32)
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
            for a in features[question]:
                wanted[slot[a], 0] = True
                for b in features[question]:
                    wanted[slot[a], slot[b]] = True

        intersect(mask_bits, masks[first], bits)
        kept = count_rows(bits)
        sums = np.zeros((count, count))
        direct = 2 * kept < total_rows or len(row_weights) > 0
        if not direct:
            for word in range(len(bits)):
                bits[word] ^= mask_bits[0, word]
            _add_products(values, used, rows[: list_rows(bits, rows)], row_weights, wanted, sums)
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
                for weight in row_weights[:kept]:
                    squared_weights += weight * weight
            sums = np.zeros((count, count))
            _add_products(values, used, rows[:kept], row_weights, wanted, sums)

        total = sums[0, 0]
        for question in range(first, stop if total > 0 else first):
            row_counts[question], sizes[question] = kept, total * total / squared_weights
            for i in range(width):
                a = slot[features[question, i]]
                mean[question, i] = centre = sums[a, 0] / total
                if sums[a, a] / total - centre * centre <= CONSTANT * sums[a, a] / total:
                    continue
                for j in range(i + 1):
                    if j == i or covariance[question, j, j] > 0:
                        b = slot[features[question, j]]
                        shared = sums[max(a, b), min(a, b)] / total - centre * mean[question, j]
                        covariance[question, i, j] = covariance[question, j, i] = shared
        for a in range(count):
            slot[used[a]] = 0


@kernel
def _add_products(
    values: np.ndarray,
    used: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    wanted: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the wanted products of features over `rows` to the lower triangle of `sums`."""
    block = np.empty((len(sums), BLOCK))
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
