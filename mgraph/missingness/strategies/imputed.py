"""What tests need of m imputed tables, without m copies of the table.

Each imputation leaves its matrix of products, which is all that a test from moments reads. Counts
have no such summary, so level codes are kept for discrete columns. Cells behind a gate stay
missing, since the question did not apply there; then the imputed cells are kept too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.imputation.diagnostics import SHOWN, Comparison, compare
from mgraph.independence.protocol import BaseTest
from mgraph.missingness.causes import Mechanism
from mgraph.table.table import LEAST_OVERLAP, Table

MOST_GAIN = 3
"""A pair is worth at most this many times the rows that hold both. Where few do, chains mix
slowly, and their imputations agree more than the data warrant."""


class Imputed:
    """The summaries of m imputations of one table."""

    def __init__(
        self,
        original: Table,
        mechanisms: dict[int, Mechanism],
        first: list[np.ndarray],
        test: BaseTest | None = None,
    ) -> None:
        """`first` is one imputation: for each column, the values of its missing cells."""
        self._original = original
        #: For each incomplete column, the rows to fill, and which of its missing cells those are.
        self._holes: dict[int, np.ndarray] = {}
        self._is_open: dict[int, np.ndarray] = {}
        columns = list(original.columns)
        for j in original.incomplete.tolist():
            rows = np.flatnonzero(~columns[j].observed)
            self._is_open[j] = is_open = mechanisms[original.mask_of[j]].applies[rows]
            self._holes[j], completed = rows[is_open], columns[j].values.copy()
            completed[self._holes[j]] = first[j][is_open]
            columns[j] = replace(columns[j], values=completed)
        #: The first completed table, whose only missing cells are behind a gate. Its features
        #: and products are overwritten by each imputation in turn.
        self.table = Table(columns, original.design) if self._holes else original
        if test:
            self.table = test.prepare(self.table)
        starts = self.table.feature_starts
        places = (
            np.arange(starts[j], starts[j + 1])[:, None] * original.rows + rows
            for j, rows in self._holes.items()
        )
        self._places = np.concatenate([np.empty(0, int), *map(np.ravel, places)])
        self._products: list[np.ndarray] = []
        self._cells: list[np.ndarray] = []
        self._levels: list[dict[int, np.ndarray]] = []
        self._shown: list[dict[int, np.ndarray]] = []
        self.extend([first])

        _, variance = original.moments_on_masks(np.arange(1, len(original.features)))
        varies = np.logical_or.reduceat(variance > 0, original.feature_starts[:-1] - 1)
        varies = varies[:, original.mask_of]
        #: The rows in which each pair of columns is observed.
        self.overlap = original.overlap
        self.seen_together = self.overlap >= min(LEAST_OVERLAP, original.rows)
        #: Whether the observed rows alone say anything about the pair.
        self.judgeable = self.seen_together & varies & varies.T

    def extend(self, draws: Iterable[list[np.ndarray]]) -> None:
        """Add imputations, keeping only their summaries."""
        table, columns = self.table, self.table.columns
        for cells in draws:
            values = {j: cells[j][is_open] for j, is_open in self._is_open.items()}
            features = np.concatenate([[], *(columns[j].encode(values[j]).ravel() for j in values)])
            table.features.ravel()[self._places] = features
            self._products.append(table.fresh_products() if values else table.weighted_products)
            table.weighted_products = self._products[-1]
            if len(table.incomplete):
                self._cells.append(features)
            discrete = (j for j in values if table.is_discrete[j])
            self._levels.append(
                {j: np.searchsorted(columns[j].levels, values[j]) for j in discrete}
            )
            if len(self._shown) < SHOWN:
                self._shown.append({j: v[:: 1 + len(v) // 5000].copy() for j, v in values.items()})

    @property
    def m(self) -> int:
        return len(self._products)

    @cached_property
    def codes(self) -> np.ndarray:
        """As `Table.codes`, for each imputation."""
        table = self.table
        stack = np.zeros((self.m, len(table), table.rows), np.int32)
        for codes, imputed in zip(stack, self._levels, strict=True):
            codes[table.is_discrete] = table.codes[0, table.is_discrete]
            for j, levels in imputed.items():
                codes[j, self._holes[j]] = levels
        return stack

    def most_rows(self, questions: np.ndarray) -> np.ndarray:
        return MOST_GAIN * self.overlap[questions[:, 0], questions[:, 1]]

    def comparisons(self) -> dict[Name, Comparison]:
        columns = self._original.columns
        return {
            columns[j].name: compare(columns[j], [values[j] for values in self._shown])
            for j, first in self._shown[0].items()
            if len(first)
        }

    def tables(self) -> Iterator[Table]:
        """`table`, holding each imputation's moments in turn."""
        for index, products in enumerate(self._products):
            if len(self.table.incomplete):
                self.table.features.ravel()[self._places] = self._cells[index]
            self.table.weighted_products = products
            yield self.table
