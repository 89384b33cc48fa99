"""Weighted moments of a few features for each question, on that question's own rows.

Three things make this quick. Questions about one pair read the table's matrix products. Questions
that share their rows share every sum. And when most rows are kept, the dropped ones are summed and
taken from the table's totals, so that complete data needs no pass over the rows at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import kernel, leaf
from mgraph._runtime.threads import in_parallel, slices
from mgraph.independence.questions import Samples
from mgraph.stats.rows import count_rows, fingerprints, intersect, list_rows, weigh
from mgraph.table.table import CONSTANT, PairMoments, Table, moments_of_pair

BLOCK = 256
"""Rows gathered at a time, to stay in the processor's cache."""
CHUNK_CELLS = 2**18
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


def features_of(table: Table, columns: np.ndarray, first: int = 0) -> np.ndarray:
    """The features of each row of `columns`, read round from `first`; padded with 0."""
    return _features_of(table.feature_starts, np.ascontiguousarray(columns, np.int32), first)


@kernel
def _features_of(starts: np.ndarray, columns: np.ndarray, first: int) -> np.ndarray:
    count, length, widest = len(columns), columns.shape[1], 0
    for row in range(count):
        width = 0
        for index in range(length):
            if columns[row, index] >= 0:
                width += starts[columns[row, index] + 1] - starts[columns[row, index]]
        widest = max(widest, width)
    features = np.empty((count, widest), np.int32)
    for row in range(count):
        filled = 0
        for index in range(first, first + length):
            column = columns[row, index if index < length else index - length]
            if column >= 0:
                for feature in range(starts[column], starts[column + 1]):
                    features[row, filled] = feature
                    filled += 1
        for index in range(filled, widest):
            features[row, index] = 0
    return features


def for_each_chunk(
    table: Table,
    features: np.ndarray,
    samples: Samples,
    use: Callable[[np.ndarray, Moments], None],
    by_pairs: bool = False,
) -> None:
    """Compute the moments of `features`, and call `use(positions, moments)` on all threads.

    `by_pairs` is for two features on all the rows that hold both, and leaves out their means.
    """
    count, width = features.shape
    order, work = np.arange(count), 20 * count * width**2
    keeps_all = not (len(table.incomplete) or samples.is_weighted)
    if not (keeps_all or by_pairs):
        masks = samples.masks(table)
        hashes = fingerprints(table.mask_bits, masks, samples.factors)
        order = np.argsort(hashes, kind="stable")
        work += len(_run_bounds(hashes[order])) * table.rows * width // 2
    values, products = table.features, table.products

    def run(part: slice) -> None:
        chunk = order[part]
        moments = Moments.zeros(len(chunk), width)
        if keeps_all:
            _from_totals(products, features[part], moments)
        elif by_pairs:
            _from_pairs(table.pair_moments, features[part], moments)
        else:
            _from_rows(values, products, table.mask_bits, masks[chunk], samples.weights,
                       samples.factors[chunk], _run_bounds(hashes[chunk]), features[chunk],
                       moments)  # fmt: skip
        use(chunk, moments)

    if by_pairs and not keeps_all:
        table.pair_moments  # noqa: B018 (worked out once, before the threads want it)
    in_parallel(run, slices(count, work, least=count * width**2 // CHUNK_CELLS))


def moments_of(table: Table, features: np.ndarray, samples: Samples) -> Moments:
    whole = Moments.zeros(*features.shape)

    def keep(positions: np.ndarray, moments: Moments) -> None:
        for target, part in zip(whole, moments, strict=True):
            target[positions] = part

    for_each_chunk(table, features, samples, keep)
    return whole


def _run_bounds(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))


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
def _from_totals(products: np.ndarray, features: np.ndarray, moments: Moments) -> None:
    for question in range(len(features)):
        moments.rows[question] = moments.size[question] = products[0, 0]
        _centre(products, features[question], moments, question)


@kernel
def _from_pairs(pairs: PairMoments, features: np.ndarray, moments: Moments) -> None:
    for question in range(len(features)):
        rows, of_a, of_b, shared = moments_of_pair(
            pairs, features[question, 0], features[question, 1]
        )
        moments.rows[question] = moments.size[question] = rows
        moments.covariance[question, 0, 0], moments.covariance[question, 1, 1] = of_a, of_b
        moments.covariance[question, 0, 1] = moments.covariance[question, 1, 0] = shared


@kernel
def _from_rows(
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
