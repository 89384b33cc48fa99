"""Weighted moments of a few features for each question, on that question's own rows.

Three things make this quick. Questions about one pair read the table's matrix products. Questions
that share their rows share every sum. And when most rows are kept, the dropped ones are summed and
taken from the table's totals, so that complete data needs no pass over the rows at all.
"""

from collections.abc import Callable

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph._runtime.threads import in_parallel, slices
from mgraph.independence.questions import Samples
from mgraph.stats.moments import (
    Moments,
    from_pairs,
    from_rows,
    from_totals,
)
from mgraph.stats.rows import fingerprints
from mgraph.table.table import Table

CHUNK_CELLS = 2**18
"""Covariance entries that one thread holds at a time."""


def features_of(table: Table, columns: np.ndarray, first: int = 0) -> np.ndarray:
    """List the features of each row of `columns`, rotated to start at `first`; pad with 0."""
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
    if design := table.design:  # The caller's variances take a pass over the rows.
        samples, by_pairs, work = samples.under(design), False, work + count * table.rows * width
    if not (keeps_all or by_pairs):
        masks = samples.masks(table)
        hashes = fingerprints(table.mask_bits, masks, samples.factors)
        order = np.argsort(hashes, kind="stable")
        if samples.is_weighted:  # So do those of a corrected test.
            work += len(_run_bounds(hashes[order])) * table.rows * width // 2
    values, products = table.features, np.empty((0, 0))
    # A few questions are not worth the products of all the table's features.
    is_worth = table.has_products or 2 * count * width**2 > len(values) ** 2
    if keeps_all or (is_worth and not samples.is_weighted):
        products = table.weighted_products

    def over_rows(chunk: np.ndarray, moments: Moments) -> None:
        """The threads share out whole groups, and run no Python until the last is done."""
        groups = _run_bounds(hashes[chunk])
        own = masks[chunk], samples.weights, samples.factors[chunk]
        asked, count = features[chunk], len(groups) - 1

        def add_up(part: slice) -> None:
            bounds = groups[part.start : part.stop + 1]
            from_rows(values, products, table.mask_bits, *own, bounds, asked, moments)

        in_parallel(add_up, slices(count, count * table.rows * width))

    def run(part: slice) -> None:
        chunk = order[part]
        moments = Moments.zeros(len(chunk), width)
        if keeps_all:
            from_totals(products, features[part], moments)
            if design:
                moments.rows[:], moments.size[:] = table.rows, table.rows / design.kish
        elif by_pairs:
            from_pairs(table.pair_moments, table.feature_owner.take(features[part]), moments)
        else:
            over_rows(chunk, moments)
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
