"""A long table as the search sees it: a row for each visit, beside the visits before it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mgraph._runtime.errors import MGraphError, Name
from mgraph.graph.knowledge import Constraints, Knowledge
from mgraph.table.cohort import Cohort
from mgraph.table.column import Column
from mgraph.table.intake import Intake
from mgraph.table.visits import Visits

LEAST_ROWS = 5


def lagged_name(name: Name, lag: int) -> Name:
    return f"{name}(t-{lag})" if lag else name


@dataclass(frozen=True)
class Window:
    cohort: Cohort
    lags: int
    knowledge: Knowledge

    def __post_init__(self) -> None:
        if not self.cohort.varying:
            raise MGraphError("No column changes within a subject. Give one row for each subject.")
        if len(self.places) < LEAST_ROWS:
            raise MGraphError(
                f"Only {len(self.places)} of the visits have {self.lags} before them, which "
                f"lags={self.lags} needs. Check `subject` and `time`, or lower `lags`."
            )

    @property
    def visits(self) -> Visits:
        return self.cohort.visits

    @cached_property
    def places(self) -> np.ndarray:
        """The visits that have enough visits before them."""
        return np.flatnonzero(self.visits.numbers >= self.lags)

    @cached_property
    def origins(self) -> dict[Name, tuple[Name, int]]:
        """For each node that changes, its column and how many visits back it lies."""
        lags = range(self.lags + 1)
        return {lagged_name(c.name, k): (c.name, k) for c in self.cohort.varying for k in lags}

    @cached_property
    def outcomes(self) -> set[Name]:
        """The static columns that are known, or measured, to follow a column that changes."""
        tier_of, varying = self.knowledge.tier_of, {c.name for c in self.cohort.varying}
        first = min((tier_of[name] for name in varying & tier_of.keys()), default=np.inf)
        later = {name for name in tier_of if tier_of[name] > first}
        later |= set(self.cohort.measured_later).difference(self.knowledge.names)
        for _ in self.knowledge.required:
            later |= {b for a, b in self.knowledge.required if a in self.origins or a in later}
        return later & {column.name for column in self.cohort.static}

    @property
    def baseline(self) -> list[Column]:
        return [column for column in self.cohort.static if column.name not in self.outcomes]

    def lagged(self, column: Column, lag: int) -> Column:
        values = column.values[self.visits.rows[self.places - lag]]
        return replace(column, name=lagged_name(column.name, lag), values=values)

    def intake(self, plain: Intake, hidden: Sequence[Column] = ()) -> Intake:
        """The nodes in the caller's order, with the lagged ones last. `hidden` are not nodes."""
        static = {column.name: column for column in self.cohort.static}
        columns = [self.lagged(static.get(column.name, column), 0) for column in plain.columns]
        varying = [column for column in plain.columns if column.name in self.origins]
        columns += [self.lagged(c, lag) for lag in range(1, self.lags + 1) for c in varying]
        set_aside = plain.set_aside | self.cohort.set_aside
        for column in columns:
            if column.name not in set_aside and not column.profile.low < column.profile.high:
                set_aside[column.name] = "constant" if column.count else "empty"
        usable = [column for column in [*columns, *hidden] if column.name not in set_aside]
        usable.sort(key=lambda column: str(column.name))
        return replace(plain, columns=columns, usable=usable, set_aside=set_aside)

    def check_names(self, taken: Collection[Name]) -> None:
        for column in self.cohort.varying:
            for name in (lagged_name(column.name, lag + 1) for lag in range(self.lags)):
                if name in taken:
                    raise MGraphError(f"A column is already named {name!r}. Rename it.")

    def as_searched(self, a: Name, b: Name) -> tuple[Name, Name]:
        """The arrow a --> b, turned round if it joins an outcome to a column that changes.

        An outcome has one value for all visits, so the search takes it as given, like a level.
        """
        ends = {a, b}
        return (b, a) if ends & self.outcomes and ends & self.origins.keys() else (a, b)

    def constraints(self, names: Sequence[Name], hidden: Collection[Name]) -> Constraints:
        """Time gives the tiers, and the user's tiers order the columns within each of those.

        The causes of a lagged node lie outside the window, so no edge into it is sought.
        """
        knowledge, lags = self.knowledge, range(self.lags + 1)
        past = {*hidden, *(name for name, (_, lag) in self.origins.items() if lag)}
        is_past = np.array([name in past for name in names])
        rank = np.array([3 * (n in self.origins) + (n in self.outcomes) for n in names])
        rank[is_past] = 2
        by_tiers = Knowledge(knowledge.tiers).constraints(names).later
        later = (rank[:, None] > rank) | by_tiers & (rank[:, None] == rank) & ~is_past
        arrows = [*knowledge.forbidden, *knowledge.no_edge, *((b, a) for a, b in knowledge.no_edge)]
        # An exogenous column may still follow its own past.
        plain = [name for name in names if name not in past]
        arrows += [(a, b) for b in knowledge.exogenous for a in plain if a != b]
        stated = Knowledge(
            required=[self.as_searched(*arrow) for arrow in knowledge.required],
            forbidden=[self.as_searched(lagged_name(a, k), b) for a, b in arrows for k in lags],
            forbidden_within=knowledge.forbidden_within,
        ).constraints(names)
        forbidden = stated.forbidden | later | is_past
        for a, b in np.argwhere(stated.required & forbidden):
            cause, effect = self.as_searched(names[a], names[b])
            raise MGraphError(
                f"{cause} --> {effect} cannot be required in a long table, where an arrow points "
                "forward in time, and one from a lagged node ends at the present visit."
            )
        exogenous = np.array([name in knowledge.exogenous for name in names]) & (rank == 0)
        return Constraints(stated.required, forbidden, later, is_past, exogenous)
