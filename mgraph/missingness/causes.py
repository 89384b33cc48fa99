"""Step 1 of MVPC: the causes of each missingness indicator.

An indicator has no effects, so whatever stays joined to it in a skeleton search is a parent.
"""

from dataclasses import dataclass, replace

import numpy as np

from mgraph.graph.missingness_graph import Indicator
from mgraph.independence.oracle import Oracle
from mgraph.independence.questions import CITest
from mgraph.independence.registry import AUTO
from mgraph.missingness.deletion import testwise, unless_determined
from mgraph.search.pace import Pace
from mgraph.search.skeleton import Skeleton
from mgraph.table.column import Column
from mgraph.table.derived import Derivation
from mgraph.table.gates import Gate, find_gates
from mgraph.table.table import Table

STAGE = "causes of missingness"
FALSE_CAUSES = 0.02
"""The level of each test is this over the number of columns, so false causes stay this rare."""
MIN_CELLS = 10
"""With fewer missing cells than this, or fewer observed ones, only gates are looked for."""
MAX_SETS = 50


@dataclass(frozen=True)
class Mechanism:
    """Why the columns that share one mask are missing."""

    gates: list[Gate]
    #: The causes among the rows that no gate shuts.
    causes: tuple[int, ...]
    #: The rows that no gate shuts.
    applies: np.ndarray
    #: Whether there were enough cells to look for causes.
    searched: bool

    @property
    def all_causes(self) -> list[int]:
        return sorted({*self.causes, *(gate.column for gate in self.gates)})


@dataclass(frozen=True)
class Causes:
    #: One for each mask of the table but the first.
    mechanisms: dict[int, Mechanism]
    search: Skeleton


def find_causes(table: Table, test: CITest, derivations: list[Derivation], pace: Pace) -> Causes:
    mechanisms, indicators = {}, {}
    for mask, gates in find_gates(table).items():
        observed = table.masks[mask]
        applies = ~np.any([np.zeros(table.rows, bool), *(gate.shut for gate in gates)], axis=0)
        searched = min(observed.sum(), (applies & ~observed).sum()) >= MIN_CELLS
        mechanisms[mask] = Mechanism(gates, (), applies, searched)
        if searched:
            name = Indicator(table.names[np.argmax(table.mask_of == mask)])
            indicators[mask] = Column(name, "binary", np.where(applies, ~observed, np.nan))

    size = len(table) + len(indicators)
    neighbours = np.zeros((size, size), bool)
    neighbours[len(table) :, : len(table)] = np.array([*indicators])[:, None] != table.mask_of
    pairs = np.argwhere(neighbours).astype(np.int32)
    search = Skeleton(pairs, neighbours, FALSE_CAUSES / len(table), pace)
    if indicators:
        # Missingness is seldom linear in its cause, whichever test suits the variables.
        extended = Table([*map(_bendable, table.columns), *indicators.values()])
        ask = testwise(extended, test if isinstance(test, Oracle) else AUTO)
        search.search(unless_determined(ask, derivations), STAGE, np.arange(len(pairs)), MAX_SETS)
    for row, mask in enumerate(indicators, start=len(table)):
        causes = pairs[search.joined & (pairs[:, 0] == row), 1]
        mechanisms[mask] = replace(mechanisms[mask], causes=tuple(causes.tolist()))
    return Causes(mechanisms, search)


def _bendable(column: Column) -> Column:
    if column.kind in ("binary", "nominal"):
        return column
    return column.with_basis(np.concatenate([column.features(), column.bends()]))
