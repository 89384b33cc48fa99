"""What an imputer is given, and what it must declare and return."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from mgraph._runtime.errors import Name
from mgraph._runtime.threads import in_parallel
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.forms import Forms
from mgraph.imputation.instructions import Instructions
from mgraph.table.column import MAX_DUMMIES


@dataclass(frozen=True, eq=False)
class Variable:
    """One column of an `IncompleteTable`.

    Parameters
    ----------
    name : str or int
        The column's name.
    kind : {"continuous", "binary", "ordinal", "nominal"}
        The column's kind.
    levels : tuple, optional
        A discrete column's observed levels, in order. Its cells hold positions in this tuple.
    """

    name: Name
    kind: str
    levels: tuple[Any, ...] = ()
    _notes: list[str] = field(default_factory=list, repr=False)

    def note(self, text: str) -> None:
        """Record a fallback or a guess about this column. Repeats are reported once.

        Parameters
        ----------
        text : str
            A sentence that follows the column's name.
        """
        self._notes.append(f"{self.name}: {text}")


@dataclass(frozen=True, eq=False)
class IncompleteTable:
    """The table that an imputer is asked to complete.

    Parameters
    ----------
    values : ndarray
        Read-only floats, rows by columns, with NaN where a cell is missing.
    variables : tuple of Variable
        A description of each column.
    notes : list of str, optional
        What the imputer has recorded with `note`.
    """

    values: np.ndarray
    variables: tuple[Variable, ...]
    notes: list[str] = field(default_factory=list)
    _instructions: Instructions = field(default_factory=Instructions, repr=False)

    def note(self, text: str) -> None:
        """Record a fallback or a diagnostic, for the user to see.

        Parameters
        ----------
        text : str or Note
            A whole sentence. To warn the user, give a `Note` whose severity is "warning".
        """
        self.notes.append(text)

    def all_notes(self) -> list[str]:
        """List the notes on the table and then those on its columns, each once."""
        by_column = (note for variable in self.variables for note in sorted(variable._notes))
        return list(dict.fromkeys([*self.notes, *by_column]))

    def encode(self, column: int, cells: np.ndarray) -> np.ndarray:
        """Turn cells of one column into predictors of about unit scale.

        Parameters
        ----------
        column : int
            The column's position.
        cells : ndarray
            Values of that column. Missing cells stay NaN.

        Returns
        -------
        ndarray
            A row for each cell. A number or an ordinal level is standardised, and a nominal level
            becomes dummies for all levels but the commonest.
        """
        if self.variables[column].kind != "nominal":
            centre, scale = self._scales[column]
            return ((cells - centre) / scale)[:, None]
        dummies = cells[:, None] == self._by_count[column][1 : MAX_DUMMIES + 1]
        return np.where(np.isnan(cells)[:, None], np.nan, dummies)

    def decode(self, column: int, standardised: np.ndarray) -> np.ndarray:
        """Undo `encode`, for a column that is not nominal.

        Parameters
        ----------
        column : int
            The column's position.
        standardised : ndarray
            Values on the scale that `encode` gives.
        """
        centre, scale = self._scales[column]
        return centre + scale * standardised

    def is_linear(self, completed: np.ndarray) -> bool:
        """Say whether straight lines suit the table, so that no rank or curve would pay.

        Parameters
        ----------
        completed : ndarray
            A completed copy of `values`.
        """
        return not forms_of(self, completed).shapes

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


def forms_of(table: IncompleteTable, completed: np.ndarray) -> Forms:
    lines = [table.encode(column, cells) for column, cells in enumerate(completed.T)]
    kinds = [variable.kind for variable in table.variables]
    return Forms.choose(completed, ~np.isnan(table.values), kinds, lines)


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
        """Yield completed copies of ``table.values``.

        Parameters
        ----------
        table : IncompleteTable
            The table to complete. Its observed cells must stay as they are.
        m : int
            How many tables to yield.
        rng : numpy.random.Generator
            The source of all randomness.
        learned : MGraph or None
            The learned causes of missingness, if `wants_mgraph` is true.
        """


def draw_levels(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one level for each row.

    Parameters
    ----------
    probabilities : ndarray
        Rows by levels. The chances are in proportion to each row's entries.
    rng : numpy.random.Generator
        The source of randomness.

    Returns
    -------
    ndarray
        The position of each row's level.

    Examples
    --------
    >>> mgraph.draw_levels(np.array([[0, 3], [1, 0]]), np.random.default_rng(0))
    array([1, 0])
    """
    cumulative = np.cumsum(probabilities, axis=1)
    return (cumulative <= rng.random((len(cumulative), 1)) * cumulative[:, -1:]).sum(axis=1)


def interleave(chains: list[Iterator[np.ndarray]], m: int) -> Iterator[np.ndarray]:
    """Take draws in turn from chains, which advance side by side on the user's threads.

    Parameters
    ----------
    chains : list of iterators
        Each yields tables without end, and has its own random generator.
    m : int
        How many draws to yield in all.

    Examples
    --------
    >>> list(mgraph.interleave([iter("abc"), iter("xyz")], 3))
    ['a', 'x', 'b']
    """
    for start in range(0, m, len(chains)):
        yield from in_parallel(next, chains[: m - start])
