"""The predictors of one chain, kept up to date as its cells are redrawn."""

from collections.abc import Sequence

import numpy as np

from mgraph._runtime.threads import cached
from mgraph.imputation.forms import Forms
from mgraph.imputation.instructions import Passive
from mgraph.imputation.protocol import IncompleteTable
from mgraph.imputation.screening import select
from mgraph.table.table import spread_rows

BLOCK_CELLS = 2**16
"""Features are copied in blocks of about this many cells, which stay in the processor's cache."""
MOSTLY, SCREENED_ROWS = 0.7, 4000
"""A column that has this share of its cells is screened on the completed table. Any other is
screened on about this many of its observed rows."""


class Predictors:
    """Every column's usual features, the passive ones, and the ranks and bends that `forms` lists.

    `values` is the chain's own table, which changes as it runs.
    """

    def __init__(
        self, table: IncompleteTable, values: np.ndarray, forms: Forms, passive: Sequence[Passive]
    ) -> None:
        self.table, self.values, self.forms, self.passive = table, values, forms, passive
        self._position = {variable.name: j for j, variable in enumerate(table.variables)}
        blocks = [table.encode(column, cells) for column, cells in enumerate(values.T)]
        blocks += [self._passive_feature(one)[:, None] for one in passive]
        usual = len(blocks)
        blocks += [shape.encode(values[:, column]) for column, shape in forms.shapes.items()]
        starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
        places = list(map(np.arange, starts[:-1], starts[1:]))
        self._usual = places[:usual]
        self._shaped = dict(zip(forms.shapes, places[usual:], strict=True))
        #: Features by rows.
        self.design = np.empty((starts[-1], len(values)))
        np.concatenate([block.T for block in blocks], out=self.design)

    def _passive_feature(self, one: Passive) -> np.ndarray:
        """The column standardised, and at its mean where the formula has no value."""
        cells = one.compute(lambda name: self.values[:, self._position[name]])
        feature, has_value = np.zeros(len(cells)), ~np.isnan(cells)
        if has_value.any() and (reach := np.ptp(cells := cells[has_value])):
            scaled = (cells - cells.mean()) / reach
            feature[has_value] = scaled / scaled.std()
        return feature

    def features_for(self, target: int, columns: Sequence[int], with_forms: bool) -> np.ndarray:
        """The positions of the features by which `columns` predict the target."""
        curves, chosen = self.forms.curves.get(target, ()), [np.empty(0, int)]
        for column in columns:
            shape = self.forms.shapes.get(column) if with_forms else None
            if shape and column in curves:
                chosen.append(self._shaped[column])
            elif shape and shape.is_ranked:
                # Ranks alone would flatten the slope of an analysis on the number as it is.
                chosen += [self._shaped[column][:1], self._usual[column]]
            else:
                chosen.append(self._usual[column])
        return np.concatenate(chosen)

    def best_of(self, features: np.ndarray, target: int, seen: np.ndarray) -> np.ndarray:
        """The features that best predict the target, and any passive ones among them."""
        own = self._line_and_bends(target) if target in self._shaped else self._usual[target]
        if len(seen) >= MOSTLY * len(self.values):
            chosen = select(self._scatter, len(seen), own, features)
        else:
            rows, both = seen[spread_rows(len(seen), SCREENED_ROWS)], np.append(features, own)
            places = np.split(np.arange(len(both)), [len(features)])
            scatter = _scatter(self.take(both, rows)[0].T)
            chosen = features[select(scatter, len(rows), places[1], places[0])]
        passive = np.concatenate([np.empty(0, int), *self._usual[len(self._position) :]])
        return np.union1d(chosen, np.intersect1d(features, passive))

    @cached
    def _scatter(self) -> np.ndarray:
        return _scatter(self.design)

    def take(self, features: np.ndarray, *row_sets: np.ndarray) -> list[np.ndarray]:
        """For each set, its rows by these features; or zeros if there is no feature."""
        if not len(features):
            return [np.zeros((len(rows), 1)) for rows in row_sets]
        taken = [np.empty((len(features), len(rows))) for rows in row_sets]
        step = 1 + BLOCK_CELLS // len(self.values)
        for start in range(0, len(features), step):
            block = self.design[features[start : start + step]]
            for rows, own in zip(row_sets, taken, strict=True):
                block.take(rows, axis=1, out=own[start : start + step], mode="clip")
        return [own.T for own in taken]

    def own_shape(self, column: int, rows: np.ndarray) -> np.ndarray:
        """The column's line on these rows, with its bends if other columns predict those."""
        return self.take(self._line_and_bends(column), rows)[0]

    def _line_and_bends(self, column: int) -> np.ndarray:
        return self._shaped[column][: None if column in self.forms.bent else 1]

    def update(self, column: int, rows: np.ndarray) -> None:
        """Follow the column's new cells in these rows."""
        cells = self.values[rows, column]
        self._write(self._usual[column], rows, self.table.encode(column, cells))
        if shape := self.forms.shapes.get(column):
            self._write(self._shaped[column], rows, shape.encode(cells))
        for place, one in enumerate(self.passive, start=len(self._position)):
            if self.table.variables[column].name in one.sources:
                self.design[self._usual[place]] = self._passive_feature(one)

    def _write(self, features: np.ndarray, rows: np.ndarray, block: np.ndarray) -> None:
        for feature, cells in zip(features.tolist(), block.T, strict=True):
            self.design[feature][rows] = cells


def _scatter(features: np.ndarray) -> np.ndarray:
    sums = features.sum(axis=1)
    return features @ features.T - np.outer(sums, sums / features.shape[1])
