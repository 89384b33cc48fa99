"""Drop-out in a long table, where whoever has left has no more rows, or only empty ones."""

from dataclasses import replace

import numpy as np

from mgraph.api.cohorts.window import Window, lagged_name
from mgraph.missingness.causes import MIN_CELLS
from mgraph.missingness.dropout import Leaving, causes_of_leaving
from mgraph.table.cohort import Cohort
from mgraph.table.column import MIN_ROWS_TO_SHOW, Column
from mgraph.table.design import Design


def leaving_in(window: Window, design: Design | None) -> Leaving | None:
    """Why a visit is a subject's last, though the study went on. `design` is the whole table's."""
    visits, cohort = window.visits, window.cohort
    gaps = np.diff(visits.times)[~visits.is_last[:-1]]
    has_time = visits.times + np.median(gaps) / 2 <= cohort.planned.times.max()
    at_risk = ~visits.is_last | (has_time & (visits.numbers < cohort.planned.numbers.max()))
    left = at_risk & visits.is_last
    if left.sum() < MIN_CELLS:
        return None
    ended, gates = _ended(cohort)
    # A status that every leaver has only says that they left.
    if (left & ~ended).any():
        at_risk &= ~ended

    # The next visit is at time t, so this one is at t-1.
    candidates = [column.on_rows(visits.rows) for column in window.baseline]
    for column in cohort.varying:
        for back in range(window.lags):
            values = np.roll(column.values[visits.rows], back)
            values[visits.numbers < back] = np.nan
            name = lagged_name(column.name, back + 1)
            candidates.append(replace(column, name=name, values=values))
    # The chance of leaving may change as the study goes on. That is allowed for, but is no node.
    clocks = [Column(("visit",), "continuous", visits.numbers * 1.0)]
    if abs(np.corrcoef(visits.numbers, visits.times)[0, 1]) < 0.99:
        clocks.append(Column(("time",), "continuous", visits.times))
    on_visits = design and design.on_rows(visits.rows)
    found = causes_of_leaving([*candidates, *clocks], at_risk, left, on_visits)
    names = {column.name for column in candidates}
    return found._replace(
        causes=[*(name for name in found.causes if name in names), *dict(gates)],
        gates=[*(gate for gate in found.gates if gate[0] in names), *gates],
    )


def _ended(cohort: Cohort) -> tuple[np.ndarray, list]:
    """The last visits after which a status changes, and the gate of each such status."""
    planned, visits = cohort.planned, cohort.visits
    place = np.argsort(planned.rows)[visits.rows]
    following = planned.rows[place + ~planned.is_last[place]]
    ended, gates = np.zeros(len(place), bool), []
    for column in cohort.statuses:
        for level in np.setdiff1d(column.levels, column.values[visits.rows]):
            rows = column.values[following] == level
            # Those who come back had only missed a visit.
            if rows.sum() >= MIN_ROWS_TO_SHOW and visits.is_last[rows].all():
                ended |= rows
                gates.append((column.name, f"{column.name} is {column.label(level)!r}"))
    return ended, gates
