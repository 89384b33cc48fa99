"""Columns side by side, as the arrays that kernels read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mgraph._runtime.threads import gram, in_parallel, slices
from mgraph.stats.moments import (
    CONSTANT,
    PairMoments,
)
from mgraph.table.column import Column
from mgraph.table.design import Design

SAMPLED_ROWS = 60_000
"""A table with over twice this many rows is sampled, for causes of missingness and for BOSS.

The sample shows any cause that is strong enough to matter.
"""
LEAST_OVERLAP = 10
"""Two columns that share fewer observed rows are related by the imputations alone."""
BLOCK_CELLS = 2**16


class Table:
    """The usable columns, with their masks of observed rows and their shared moments."""

    def __init__(self, columns: Sequence[Column], design: Design | None = None) -> None:
        #: How the rows were sampled. None means independently, with equal weights.
        self.design = design
        self.columns = list(columns)
        self.names = [column.name for column in columns]
        self.rows = len(columns[0].values)
        self.is_discrete = np.array([column.is_discrete for column in columns])
        self.is_ordinal = np.array([column.kind == "ordinal" for column in columns])
        self.is_nominal = np.array([column.kind == "nominal" for column in columns])

        # Columns that are always missing together share a mask. Mask 0 is "every row".
        masks = {b"": (0, np.ones(self.rows, bool))}
        self.mask_of: np.ndarray = np.zeros(len(columns), np.int32)
        for index, column in enumerate(columns):
            if not column.is_complete:
                key = np.packbits(column.observed).tobytes()
                self.mask_of[index] = masks.setdefault(key, (len(masks), column.observed))[0]
        self.masks = np.array([mask for _, mask in masks.values()])
        #: The same masks as bits, with 64 rows in each word.
        self.mask_bits = np.array([_pack(mask) for mask in self.masks])
        self.incomplete = np.flatnonzero(self.mask_of)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def sampled_rows(self) -> np.ndarray | slice:
        return spread_rows(self.rows, SAMPLED_ROWS)

    @cached_property
    def sampled_columns(self) -> list[Column]:
        """The columns of a very long table on a sample of its rows; else the columns themselves."""
        return [column.on_rows(self.sampled_rows) for column in self.columns]

    @cached_property
    def sampled_design(self) -> Design | None:
        return self.design.on_rows(self.sampled_rows) if self.design else None

    @cached_property
    def complete_rows(self) -> int:
        return int(self.masks.all(axis=0).sum())

    @cached_property
    def features(self) -> np.ndarray:
        """A row of ones, then each column's features; 0 where the column is missing."""
        starts = self.feature_starts.tolist()
        features = np.empty((starts[-1], self.rows))
        features[0] = 1

        def fill(part: slice) -> None:
            for j in range(part.start, part.stop):
                self.columns[j].features(features[starts[j] : starts[j + 1]])

        in_parallel(fill, slices(len(self), work=features.size))
        return features

    @cached_property
    def feature_starts(self) -> np.ndarray:
        """Column j has the features from `feature_starts[j]` up to `feature_starts[j + 1]`."""
        return np.cumsum([1, *(column.width for column in self.columns)], dtype=np.int32)

    @cached_property
    def feature_owner(self) -> np.ndarray:
        widths = np.diff(self.feature_starts, prepend=0)
        return np.repeat(np.arange(-1, len(self), dtype=np.int32), widths)

    @cached_property
    def is_curved(self) -> np.ndarray:
        return np.array([column.is_curved for column in self.columns])

    @cached_property
    def has_lone_row(self) -> np.ndarray:
        """Whether all of each column's cells but one hold the same value."""
        profiles = [column.profile for column in self.columns]
        return np.array([max(p.at_low, p.at_high) == p.observed - 1 for p in profiles])

    @cached_property
    def feature_is_bend(self) -> np.ndarray:
        """Whether each feature is one that bends a curved column's line."""
        is_bend = np.append(self.is_curved, False)[self.feature_owner]
        is_bend[self.feature_starts[:-1]] = False
        return is_bend

    @cached_property
    def products(self) -> np.ndarray:
        """The sum over all rows of each product of two features."""
        return gram(self.features)

    @cached_property
    def weighted_products(self) -> np.ndarray:
        """As `products`, with each row counting by its sampling weight."""
        return self.fresh_products() if self.design and self.design.is_weighted else self.products

    def fresh_products(self) -> np.ndarray:
        """The weighted products of the features as they are now, which imputation changes."""
        if self.design and self.design.is_weighted:
            return gram(self.features * np.sqrt(self.design.weights))
        return gram(self.features)

    @property
    def has_products(self) -> bool:
        """Whether the products have been worked out already."""
        return not vars(self).keys().isdisjoint(["products", "weighted_products"])

    @cached_property
    def pair_moments(self) -> PairMoments:
        """The moments of every pair of columns' first features at once, as matrix products."""
        first = self.feature_starts[:-1]
        products = self.products.take(first, axis=0).take(first, axis=1)
        on_masks = self.moments_on_masks(first)
        return PairMoments(products, self.mask_of, self.overlap_of_masks, *on_masks)

    def moments_on_masks(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each of these features, on each mask's rows."""
        step = max(256, BLOCK_CELLS // len(features))  # So that no copy is large.
        starts = range(0, self.rows if len(self.incomplete) else 0, step)

        def add_up(part: slice) -> np.ndarray:
            total = np.zeros((2, len(features), len(self.masks) - 1))
            for start in starts[part]:
                block = self.features[features, start : start + step]
                masks = self.masks[1:, start : start + step].astype(float).T
                total[0] += block @ masks
                total[1] += np.square(block, out=block) @ masks
            return total

        sums = np.empty((2, len(features), len(self.masks)))
        sums[:, :, 0] = self.products[0, features], self.products[features, features]
        sums[:, :, 1:] = sum(in_parallel(add_up, slices(len(starts), work=0, least=2)))
        rows = self.overlap_of_masks[self.mask_of[self.feature_owner[features]]]
        mean, mean_square = sums / np.maximum(rows, 1)
        variance = mean_square - mean * mean
        variance[variance <= CONSTANT * mean_square] = 0
        return mean, variance

    def rows_in_masks(self, rows: np.ndarray) -> np.ndarray:
        """How many of the marked rows each mask holds."""
        return np.bitwise_count(_pack(rows) & self.mask_bits).sum(axis=1)

    @cached_property
    def overlap_of_masks(self) -> np.ndarray:
        return np.array([self.rows_in_masks(mask) for mask in self.masks], float)

    @cached_property
    def overlap(self) -> np.ndarray:
        """The rows in which each pair of columns is observed."""
        return self.overlap_of_masks[self.mask_of][:, self.mask_of]

    @cached_property
    def codes(self) -> np.ndarray:
        """Level codes, as a stack of one table. Those of continuous columns are never touched."""
        codes = np.zeros((1, len(self), self.rows), np.int32)
        for index in np.flatnonzero(self.is_discrete):
            codes[0, index] = self.columns[index].codes
        return codes

    @cached_property
    def level_counts(self) -> np.ndarray:
        """The levels of each discrete column. A continuous one is never counted, so has 0."""
        return np.array([c.level_count if c.is_discrete else 0 for c in self.columns])


def spread_rows(total: int, count: int) -> np.ndarray | slice:
    """About `count` rows, one from each stretch: a fixed step could follow a panel's waves."""
    if 2 * count > total:
        return slice(None)
    places = np.arange(count) + np.random.default_rng(0).random(count)
    return (places * total // count).astype(int)


def _pack(mask: np.ndarray) -> np.ndarray:
    packed = np.zeros(-(-len(mask) // 64) * 8, np.uint8)
    packed[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return packed.view("<u8")
