"""The frequencies of a discrete, incomplete table, on which a formula is evaluated.

Every array has an axis for each node, of length 1 if the values do not vary with that node. So the
factors of a formula multiply and divide by broadcasting.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, check_known
from mgraph.graph.graph import Node
from mgraph.graph.indicators import Indicator

MAX_CELLS = 10_000_000
MAX_AXES = 64  # numpy's limit.


class ObservedLaw:
    def __init__(
        self, data: pd.DataFrame, nodes: Sequence[Node], incomplete: Collection[Node], weights: Any
    ) -> None:
        if not isinstance(data, pd.DataFrame):
            raise MGraphError(f"The data must be a DataFrame, not this {type(data).__name__}.")
        if len(nodes) > MAX_AXES:
            raise MGraphError(f"The formula has {len(nodes)} nodes. Ask for fewer variables.")
        self.weights = _as_weights(weights, len(data))
        self.nodes = list(nodes)
        self.codes: dict[Node, np.ndarray] = {}
        self.levels: dict[Node, Any] = {}
        for node in nodes:
            name = node.variable if isinstance(node, Indicator) else node
            check_known("column", [name], dict.fromkeys(data.columns))
            if (cells := data[name]).ndim > 1:
                raise MGraphError(f"Several columns are named {name!r}. Give each its own name.")
            if name not in incomplete and cells.isna().any():
                raise MGraphError(f"{name!r} has missing values, but no indicator in the graph.")
            if cells.isna().all():
                raise MGraphError(f"{name!r} is never observed, so the formula has no value.")
            values = cells.isna().astype(int) if isinstance(node, Indicator) else cells
            self.codes[node], self.levels[node] = pd.factorize(values, sort=True)

    def _shape(self, nodes: Collection[Node]) -> list[int]:
        return [len(self.levels[node]) if node in nodes else 1 for node in self.nodes]

    def check_size(self, nodes: Collection[Node], copies: int = 1) -> None:
        if math.prod(self._shape(nodes)) * copies > MAX_CELLS:
            widest = max(nodes, key=lambda node: len(self.levels[node]), default=self.nodes[0])
            raise MGraphError(
                f"The formula needs more than {MAX_CELLS:,} cells; {widest!r} has "
                f"{len(self.levels[widest])} levels. Bin the columns, or ask for fewer variables."
            )

    def mass(
        self, nodes: Collection[Node], zero: Iterable[Node], one: Iterable[Node] = ()
    ) -> np.ndarray:
        """Total the weights by the levels of `nodes`, in the rows with these indicators 0 and 1."""
        rows = np.ones(len(self.weights), bool)
        for value, indicators in enumerate((zero, one)):
            for indicator in indicators:
                rows &= (self.levels[indicator] == value)[self.codes[indicator]]
        shape = self._shape(nodes)
        cells = np.zeros(rows.sum(), np.int64)
        for node in self.nodes:
            if node in nodes:
                cells = cells * len(self.levels[node]) + self.codes[node][rows]
        return np.bincount(cells, self.weights[rows], math.prod(shape)).reshape(shape)

    def sum(self, values: np.ndarray, over: Iterable[Node]) -> np.ndarray:
        return values.sum(axis=tuple(map(self.nodes.index, over)), keepdims=True)

    def as_series(self, values: np.ndarray, nodes: Sequence[Node]) -> pd.Series:
        """Label `values` by the levels of `nodes`, which must be its first and only axes."""
        index = pd.MultiIndex.from_product([self.levels[node] for node in nodes], names=nodes)
        return pd.Series(
            np.broadcast_to(values, self._shape(nodes)).flatten(),
            index if len(nodes) > 1 else index.get_level_values(0),
            name="probability",
        )


def _as_weights(weights: Any, rows: int) -> np.ndarray:
    if weights is None:
        return np.ones(rows)
    values = np.asarray(weights)
    is_numbers = values.shape == (rows,) and values.dtype.kind in "iuf"
    if not (is_numbers and np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise MGraphError(f"weights must be {rows} numbers, none negative and not all 0.")
    return values.astype(float)
