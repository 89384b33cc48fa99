"""What a strategy for missing values is given, and what it must do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from mgraph._runtime.notes import Note
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask
from mgraph.missingness.causes import Causes
from mgraph.missingness.strategies import deletion
from mgraph.missingness.strategies.confirmation import Confirmation
from mgraph.missingness.strategies.imputed import Imputed
from mgraph.missingness.strategies.lost_rows import LostRowsGuard
from mgraph.search.skeleton import Skeleton
from mgraph.table.derived import Derivation
from mgraph.table.table import Table


@dataclass(frozen=True)
class Problem:
    """A table and its test, with what was learned about the table before the search."""

    table: Table
    test: BaseTest
    derivations: list[Derivation]
    causes: Causes
    #: Whether the search allows for hidden causes, as FCI does.
    allows_hidden: bool

    @property
    def testwise(self) -> Ask:
        ask = deletion.testwise(self.table, self.test)
        return deletion.unless_determined(ask, self.derivations)

    def confirmation(self, skeleton: Skeleton) -> Confirmation | None:
        """The second look that FCI needs when its tests see different rows."""
        if not (self.allows_hidden and len(self.table.incomplete)):
            return None
        return Confirmation(self.testwise, self.table, self.test, self.causes.mechanisms, skeleton)

    def guarded(self, ask: Ask, skeleton: Skeleton, observed: Table) -> Ask:
        """Keep `ask` from removing an edge only because rows of `observed` were lost."""
        if not len(observed.incomplete):
            return ask
        gating = self.causes.is_gated_by
        return LostRowsGuard(ask, observed, self.table, self.test, gating, skeleton)


@dataclass(frozen=True)
class Tested:
    """What a strategy hands on once it has removed the skeleton's edges."""

    #: Answers the further questions that orientation asks.
    ask: Ask
    confirmation: Confirmation | None = None
    #: Marks the gaps that could not be confirmed. It is called when the search is over.
    unconfirmed: Callable[[], np.ndarray] | None = None
    #: For each edge that a correction removed, its p-value before that.
    corrected: dict[int, float] = field(default_factory=dict)
    imputed: Imputed | None = None
    notes: Sequence[Note] = ()


class Strategy(Protocol):
    """A way to test with missing values. Subclass it to inherit the defaults."""

    #: The value of `missing` that asks for it, and its name in a summary.
    name: str
    title: str
    #: Whether it only deletes rows, so that its answers describe the rows that remain.
    only_deletes: bool = False

    def obstacle(self, test: BaseTest) -> str | None:
        """Say why the strategy cannot use this test, if it cannot."""
        return None

    def for_table(self, table: Table, imputer: Any, m: int, seed: int) -> "Strategy":
        """Return the strategy with its options settled for this table."""
        return self

    def options(self) -> dict[str, Any]:
        """What a result should record of it."""
        return {"missing": self.name}

    def prepare(self, table: Table, test: BaseTest, causes: Causes) -> Table:
        """The table that `remove_edges` needs, with the features that the test wants."""
        return test.prepare(table)

    def single_test(self, table: Table, test: BaseTest) -> Ask:
        """Give the strategy's own answers, with none of the guards that a search needs."""

    def remove_edges(self, problem: Problem, skeleton: Skeleton) -> Tested:
        """Remove from the skeleton each edge whose ends some test separates."""
