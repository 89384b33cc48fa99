"""What an imputer is given, and what it must declare and return."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mgraph._runtime.errors import Name
from mgraph._runtime.threads import in_parallel
from mgraph.graph.missingness_graph import MGraph
from mgraph.table.column import MAX_DUMMIES


@dataclass(frozen=True, eq=False)
class Variable:
    """One column of an `IncompleteTable`."""

    name: Name
    #: "continuous", "binary", "ordinal" or "nominal".
    kind: str
    #: A discrete column's observed levels, in order. Its cells hold positions in this tuple.
    levels: tuple[Any, ...] = ()
    _notes: list[str] = field(default_factory=list, repr=False)

    def note(self, text: str) -> None:
        """Record a fallback or a guess about this column. Repeats are reported once."""
        self._notes.append(f"{self.name}: {text}")


@dataclass(frozen=True, eq=False)
class IncompleteTable:
    #: Read-only floats, rows by columns, with NaN where a cell is missing.
    values: np.ndarray
    variables: tuple[Variable, ...]
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Record a fallback or a diagnostic, for the user to see."""
        self.notes.append(text)

    def all_notes(self) -> list[str]:
        by_column = (note for variable in self.variables for note in sorted(variable._notes))
        return list(dict.fromkeys([*self.notes, *by_column]))

    def encode(self, column: int, cells: np.ndarray) -> np.ndarray:
        """Cells of one column as predictors of about unit scale, one row for each cell.

        A number or an ordinal level is standardised. A nominal one becomes dummies for all but
        its commonest level. Missing cells stay NaN.
        """
        if self.variables[column].kind != "nominal":
            centre, scale = self._scales[column]
            return ((cells - centre) / scale)[:, None]
        dummies = cells[:, None] == self._by_count[column][1 : MAX_DUMMIES + 1]
        return np.where(np.isnan(cells)[:, None], np.nan, dummies)

    def decode(self, column: int, standardised: np.ndarray) -> np.ndarray:
        """The inverse of `encode`, for a column that is not nominal."""
        centre, scale = self._scales[column]
        return centre + scale * standardised

    def _observed(self, column: int) -> np.ndarray:
        return self.values[~np.isnan(self.values[:, column]), column]

    @cached_property
    def _by_count(self) -> dict[int, np.ndarray]:
        return {
            column: np.argsort(-np.bincount(self._observed(column).astype(int)), kind="stable")
            for column, variable in enumerate(self.variables)
            if variable.kind == "nominal"
        }

    @cached_property
    def _scales(self) -> list[tuple[float, float]]:
        scales = []
        for observed in map(self._observed, range(len(self.variables))):
            centre, reach = observed.mean(), np.ptp(observed) or 1  # Huge squares would overflow.
            scales.append((centre, reach * (((observed - centre) / reach).std() or 1)))
        return scales


class Imputer(Protocol):
    """Any object with these members is an imputer. It need not inherit from this class."""

    @property
    def kinds(self) -> Collection[str]:
        """The kinds of column that it can fill. Complete columns can be of any kind."""

    @property
    def assumptions(self) -> str:
        """One line, for the user: when are its draws right?"""

    @property
    def proper(self) -> bool:
        """Whether its draws vary with both the noise and the uncertainty of its parameters."""

    @property
    def wants_mgraph(self) -> bool:
        """Whether `draw` should be given the learned causes of missingness."""

    def draw(
        self, table: IncompleteTable, m: int, rng: np.random.Generator, learned: MGraph | None, /
    ) -> Iterable[np.ndarray]:
        """Yield `m` completed copies of `table.values`, taking all randomness from `rng`."""


def draw_levels(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One level for each row, with chances in proportion to that row's entries."""
    cumulative = np.cumsum(probabilities, axis=1)
    return (cumulative <= rng.random((len(cumulative), 1)) * cumulative[:, -1:]).sum(axis=1)


def interleave(chains: list[Iterator[np.ndarray]], m: int) -> Iterator[np.ndarray]:
    """`m` draws, taken in turn from chains that advance side by side on the user's threads."""
    for start in range(0, m, len(chains)):
        yield from in_parallel(next, chains[: m - start])
