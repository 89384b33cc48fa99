"""Step 1 of MVPC: the causes of each missingness indicator.

An indicator has no effects, so whatever stays joined to it in a skeleton search is a parent.
"""

from dataclasses import dataclass, replace

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.graph.missingness_graph import Indicator, MGraph
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask, untestable
from mgraph.independence.registry import AUTO
from mgraph.missingness.strategies.deletion import testwise, unless_determined
from mgraph.missingness.suppressed import with_suppressed
from mgraph.search.skeleton import BATCH, Skeleton
from mgraph.table.column import Basis, Column
from mgraph.table.derived import Derivation, find_derivations
from mgraph.table.gates import Gate, find_gates, open_rows
from mgraph.table.table import Table

STAGE = "causes of missingness"
FALSE_CAUSES = 0.02
"""The level of each test is this over the number of columns, so false causes stay this rare."""
MIN_CELLS = 10
"""With fewer missing cells than this, or fewer observed ones, only gates are looked for."""
MAX_SETS = 50
"""The most conditioning sets that are tried for each candidate cause and each size."""
KNOTS = 10
SPLINE_CELLS = 10**7
"""Questions are asked in parts if their columns' splines would have more cells than this."""
MOST_ROWS = 0.8
"""Rows that make up less than this share of a column's rows count as a subgroup."""


@dataclass(frozen=True)
class Mechanism:
    """Why the columns that share one mask are missing."""

    gates: list[Gate]
    #: The rows that no gate shuts.
    applies: np.ndarray
    #: Whether there were enough cells to look for causes.
    searched: bool
    #: The causes among those rows, which a correction can use.
    causes: tuple[int, ...] = ()
    #: Causes that exist only in a subgroup of those rows, and so cannot correct the whole.
    subgroup_causes: tuple[int, ...] = ()

    @property
    def all_causes(self) -> list[int]:
        return sorted({*self.causes, *self.subgroup_causes, *(g.column for g in self.gates)})


@dataclass(frozen=True)
class Causes:
    #: One for each mask of the table, except mask 0, which belongs to the complete columns.
    mechanisms: dict[int, Mechanism]
    #: Entry [z, x] is True if the gates of z leave only a subgroup of the rows that hold x.
    is_gated_by: np.ndarray
    search: Skeleton
    #: The rows that the search used.
    rows: int

    def by_name(self, table: Table) -> dict[Name, list[Name]]:
        return {
            name: [table.names[cause] for cause in self.mechanisms[mask].all_causes]
            for name, mask in zip(table.names, table.mask_of, strict=True)
            if mask
        }

    def mgraph(self, table: Table) -> MGraph:
        """The indicators and their causes. The edges among the variables are not known yet."""
        return MGraph(missingness=self.by_name(table), nodes=table.names)


def follow_ups(table: Table, gates: dict[int, list[Gate]]) -> list[Name]:
    """The columns whose gates leave only a subgroup of the rows that hold some other column."""
    gated = {m for m in gates if gates[m] and _is_subgroup(open_rows(table, gates[m]), table).any()}
    return [name for name, mask in zip(table.names, table.mask_of, strict=True) if mask in gated]


def _is_subgroup(rows: np.ndarray, table: Table) -> np.ndarray:
    """For each column, whether `rows` are only a subgroup of the rows that hold it."""
    share = table.rows_in_masks(rows) / table.overlap_of_masks.diagonal().clip(1)
    return share[table.mask_of] < MOST_ROWS


def causes_in(table: Table, test: BaseTest = AUTO) -> Causes:
    """Run `find_causes` for a caller that has not yet looked for gates or derived columns."""
    return find_causes(table, test, find_derivations(table), find_gates(table))


def find_causes(
    table: Table,
    test: BaseTest,
    derivations: list[Derivation],
    gates_by_mask: dict[int, list[Gate]],
    batch: int = BATCH,
) -> Causes:
    """Add an indicator for each mask to the table, and find the columns it stays joined to."""
    mechanisms, indicators = {}, {}
    rows = table.sampled_rows
    for mask, gates in gates_by_mask.items():
        observed = table.masks[mask]
        applies = open_rows(table, gates)
        cells = np.count_nonzero(observed), np.count_nonzero(applies & ~observed)
        searched = bool(min(cells) >= MIN_CELLS)
        mechanisms[mask] = Mechanism(gates, applies, searched)
        if searched:
            name = Indicator(table.names[np.argmax(table.mask_of == mask)])
            is_missing = np.where(applies[rows], ~observed[rows], np.nan)
            indicators[mask] = Column(name, "binary", is_missing)

    extended = table
    if indicators:
        extended = Table(
            [*map(_with_curvature, table.sampled_columns), *indicators.values()],
            table.sampled_design,
        )
    is_gated_by = np.zeros((len(extended), len(extended)), bool)
    for mask, mechanism in mechanisms.items():
        if mechanism.gates:
            applies = mechanism.applies[rows] if indicators else mechanism.applies
            is_gated_by[np.flatnonzero(table.mask_of == mask)] = _is_subgroup(applies, extended)
    neighbours = np.zeros_like(is_gated_by)
    neighbours[len(table) :, : len(table)] = np.array([*indicators])[:, None] != table.mask_of
    pairs = np.argwhere(neighbours).astype(np.int32, order="C")
    search = Skeleton(pairs, neighbours, FALSE_CAUSES / len(table), batch, barred=is_gated_by)

    # Missingness is seldom linear in its cause, whichever test suits the variables.
    ask = testwise(extended, test if test.is_oracle else AUTO)
    search.search(unless_determined(ask, derivations), STAGE, np.arange(len(pairs)), MAX_SETS)
    rivals = np.flatnonzero(search.joined & (search.neighbours.sum(axis=1) > 1)[pairs[:, 0]])
    if len(rivals) and not test.is_oracle:
        ask = _given_splines(extended, np.unique(pairs[rivals]))
        search.search(unless_determined(ask, derivations), STAGE, rivals, MAX_SETS, first_depth=1)

    places = range(len(table), len(table) + len(indicators))
    joined = {row: pairs[search.joined & (pairs[:, 0] == row), 1].tolist() for row in places}
    if indicators and not test.is_oracle:
        joined = with_suppressed(
            extended,
            joined,
            neighbours & ~is_gated_by.T,
            lambda involved: unless_determined(_given_splines(extended, involved), derivations),
            search.alpha,
        )
    for row, mask in zip(places, indicators, strict=True):
        found = _distinct(joined[row], table, derivations)
        mechanisms[mask] = replace(
            mechanisms[mask],
            causes=tuple(cause for cause in found if not is_gated_by[cause, row]),
            subgroup_causes=tuple(cause for cause in found if is_gated_by[cause, row]),
        )
    return Causes(mechanisms, is_gated_by[: len(table), : len(table)], search, extended.rows)


def _distinct(causes: list[int], table: Table, derivations: list[Derivation]) -> tuple[int, ...]:
    """Of causes that determine each other, such as age in years and months, keep the fullest."""
    kept = set(causes)
    for cause in sorted(kept, key=lambda column: (table.columns[column].count, -column)):
        if any(one.column == cause and kept.issuperset(one.sources) for one in derivations):
            kept.remove(cause)
    return tuple(sorted(kept))


def _with_curvature(column: Column) -> Column:
    """Give an ordered column two curved features, so that a test sees more than a line."""
    if column.kind in ("binary", "nominal"):
        return column
    return column.but(basis=Basis(3, _line_and_curves))


def _line_and_curves(column: Column, out: np.ndarray) -> None:
    column.encode(column.values, out[:1])
    column.bends(out[1:])


def _given_splines(table: Table, involved: np.ndarray) -> Ask:
    """Test with a spline of each given column.

    What a coarse curve misses of a step shows up in the cause's neighbours, and with many rows
    they pass for causes too. Splines are slow, so only the few candidates that remain get them.
    """
    columns = [table.columns[index] for index in involved]
    extended = Table([*columns, *map(as_spline, columns)], table.design)
    ask = testwise(extended, AUTO)

    def ask_again(questions: np.ndarray) -> np.ndarray:
        indicators = np.unique(questions[:, 0])
        if int(extended.feature_starts[-1]) * table.rows > SPLINE_CELLS and len(indicators) > 1:
            answers = untestable(len(questions))
            is_early = questions[:, 0] < indicators[len(indicators) // 2]
            for half in (is_early, ~is_early):
                asked = questions[half]
                answers[half] = _given_splines(table, np.unique(asked[asked >= 0]))(asked)
            return answers
        places = np.searchsorted(involved, questions).astype(np.int32)
        places[:, 2:] += len(columns)
        return ask(np.where(questions < 0, questions, places))

    return ask_again


def as_spline(column: Column) -> Column:
    """Represent an ordered column by a linear spline, so that a test can follow any curve in it."""
    if column.kind in ("binary", "nominal"):
        return column
    return column.but(basis=Basis(1 + KNOTS, _with_hinges))


def _with_hinges(column: Column, out: np.ndarray) -> None:
    knots = np.linspace(0, 1, KNOTS, endpoint=False)[:, None]
    column.encode(column.values, out[:1])
    np.subtract((column.quantiles * column.observed).astype(float), knots, out=out[1:])
    np.maximum(out[1:], 0.0, out=out[1:])
