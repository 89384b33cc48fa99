"""The columns of a long table by how they change, and the rows at which someone attended."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.table.column import Column
from mgraph.table.identifiers import reason_to_set_aside
from mgraph.table.visits import Visits

CLOCK, CLOCK_OF_SERIES = 0.995, 0.99999
"""A column is a clock, as age is, if it correlates this well with time within subjects. That
allows for rounding. One long series can trend as closely as that, so it needs more."""
FEW_LEVELS = 4


@dataclass(frozen=True)
class Cohort:
    """Every column is on the rows of the whole table."""

    #: All the rows, and those at which something was measured.
    planned: Visits
    visits: Visits
    #: The columns that never change within a subject, filled in from the other visits.
    static: list[Column]
    varying: list[Column]
    #: The columns that change only in rows where nothing was measured, as a mark of death does.
    statuses: list[Column]
    #: The clocks, which are among the static columns with their value at the first visit.
    clocks: list[Name]
    #: The static columns that were measured once, and not at the first visit.
    measured_later: list[Name]
    set_aside: dict[Name, str]

    @classmethod
    def of(cls, columns: Sequence[Column], planned: Visits, wanted: Collection[Name]) -> "Cohort":
        static, varying, clocks, set_aside = [], [], [], {}
        for column in columns:
            values = planned.lasting_values(column)
            if values is None and (values := _at_first_visit(column, planned)) is not None:
                if not np.nanmax(values) - np.nanmin(values) > 1e-6 * np.nanstd(column.values):
                    set_aside[column.name] = "a measure of time"
                    continue
                clocks.append(column.name)
                column = column.but(kind="continuous")
            if values is None:
                varying.append(column)
            elif why := reason_to_set_aside(
                one := replace(column, values=values), column.name in wanted, [one]
            ):
                set_aside[column.name] = why
            else:
                static.append(for_each_visit(column, values, planned))

        statuses = _statuses(varying)
        varying = [column for column in varying if column not in statuses]
        set_aside |= {column.name: "a mark of having left" for column in statuses}
        attended = np.any([column.observed for column in varying or columns], axis=0)
        visits = planned.only(attended[planned.rows])
        later = [column.name for column in columns if planned.is_measured_once_later(column)]
        return cls(planned, visits, static, varying, statuses, clocks, later, set_aside)


def for_each_visit(column: Column, by_subject: np.ndarray, visits: Visits) -> Column:
    """The column with each subject's value in all of the subject's rows."""
    values = np.empty(len(visits.rows))
    values[visits.rows] = by_subject[visits.subjects]
    return replace(column, values=values)


def _at_first_visit(column: Column, visits: Visits) -> np.ndarray | None:
    """For a column that only keeps time, each subject's value at the start. Otherwise None."""
    if column.labels is not None or column.level_count < 3:
        return None
    values = column.values[visits.rows]
    least = CLOCK if len(visits.sizes) > 1 else CLOCK_OF_SERIES
    for clock in (visits.times - visits.times[visits.starts][visits.subjects], visits.numbers):
        x = np.nan_to_num(visits.centred(np.where(np.isnan(values), np.nan, clock)))
        y = np.nan_to_num(visits.centred(values))
        if abs(x @ y) > least * np.sqrt((x @ x) * (y @ y)):
            first = values[visits.starts]
            return np.where(np.isnan(first), visits.means(values - x @ y / (x @ x) * clock), first)
    return None


def _statuses(varying: list[Column]) -> list[Column]:
    incomplete = [column for column in varying if not column.is_complete]
    measures = [column for column in incomplete if column.level_count > FEW_LEVELS] or incomplete
    if len(measures) < 2:
        return []
    measured = np.any([column.observed for column in measures], axis=0)
    return [
        column
        for column in varying
        if column.level_count <= FEW_LEVELS
        and len(np.unique(column.values[measured & column.observed])) == 1
    ]
