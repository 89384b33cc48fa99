"""The predictors of one chain, kept up to date as its cells are redrawn."""

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph.imputation.forms import Forms
from mgraph.imputation.protocol import IncompleteTable


class Predictors:
    """Every column's usual features, and then the ranks and bends of those that `forms` lists."""

    def __init__(self, table: IncompleteTable, values: np.ndarray, forms: Forms) -> None:
        self.table, self.forms = table, forms
        blocks = [table.encode(column, cells) for column, cells in enumerate(values.T)]
        blocks += [shape.encode(values[:, column]) for column, shape in forms.shapes.items()]
        starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
        places = list(map(np.arange, starts[:-1], starts[1:]))
        self._usual = places[: values.shape[1]]
        self._shaped = dict(zip(forms.shapes, places[values.shape[1] :], strict=True))
        self._design = np.ascontiguousarray(np.concatenate(blocks, axis=1))

    def features_for(self, target: int, with_forms: bool) -> np.ndarray:
        """The positions of the features that predict one column."""
        curves, chosen = self.forms.curves.get(target, ()), [np.empty(0, int)]
        for column, places in enumerate(self._usual):
            if with_forms and column in self._shaped:
                places = self._shaped[column][: None if column in curves else 1]
            if column != target:
                chosen.append(places)
        return np.concatenate(chosen)

    def take(self, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        """These rows of these features, or zeros if there is no feature."""
        if not len(features):
            return np.zeros((len(rows), 1))
        # The array is made here because NumPy gets it huge pages, which makes the copy quicker.
        taken = np.empty((len(rows), len(features)))
        _copy(self._design, rows, features.astype(np.uint32), taken)
        return taken

    def own_shape(self, column: int, rows: np.ndarray) -> np.ndarray:
        """The column's line on these rows, with its bends if other columns predict those."""
        return self.take(rows, self._shaped[column][: None if column in self.forms.bent else 1])

    def update(self, column: int, rows: np.ndarray, cells: np.ndarray) -> None:
        self._design[rows[:, None], self._usual[column]] = self.table.encode(column, cells)
        if shape := self.forms.shapes.get(column):
            self._design[rows[:, None], self._shaped[column]] = shape.encode(cells)


@kernel
def _copy(design: np.ndarray, rows: np.ndarray, features: np.ndarray, taken: np.ndarray) -> None:
    for index in range(len(rows)):
        source, target = design[rows[index]], taken[index]
        for j in range(len(features)):
            target[j] = source[features[j]]
