"""The mean and spread of each column's imputed cells at each sweep, which show if chains mix."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from mgraph._runtime.errors import Name
from mgraph.table.column import Column

Record = Callable[[int, Name, np.ndarray], None]
"""Takes the number of the sweep, a column's name, and the imputer's new cells for it."""


class Traces:
    """`counted` gives, for each column, the rows in which an imputed cell may be kept."""

    def __init__(self, counted: Mapping[Column, np.ndarray]) -> None:
        self._columns = {
            column.name: (column, np.flatnonzero(rows[~column.observed]))
            for column, rows in counted.items()
            if rows[~column.observed].any()
        }
        self._chains: list[list[tuple[Name, int, float, float]]] = []

    def new_chain(self) -> Record:
        self._chains.append(records := [])

        def record(sweep: int, name: Name, cells: np.ndarray) -> None:
            if name in self._columns:
                column, places = self._columns[name]
                cells = cells[places]
                if column.is_discrete:
                    cells = column.levels[cells.astype(int)]
                mean = cells.sum() / len(cells)
                unit = column.span or 1.0  # Squares of huge values would overflow.
                length = unit * float(np.linalg.norm((cells - mean) / unit))
                spread = length / math.sqrt(len(cells) - 1 or math.nan)
                records.append((name, sweep, mean, spread))

        return record

    def as_frame(self) -> pd.DataFrame:
        rows = [
            (name, chain, sweep, mean, spread)
            for chain, records in enumerate(filter(None, self._chains), start=1)
            for name, sweep, mean, spread in records
        ]
        return pd.DataFrame(rows, columns=["column", "chain", "iteration", "mean", "sd"])
