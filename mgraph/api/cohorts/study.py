"""What `discover` does differently for a long table, before the search and after it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.notes import Note
from mgraph.api.cohorts.leaving import leaving_in
from mgraph.api.cohorts.levels import Levels
from mgraph.api.cohorts.long_columns import LongColumns, clustered_by
from mgraph.api.cohorts.reweighing import reweighed
from mgraph.api.cohorts.window import Window, lagged_name
from mgraph.api.plan import Options
from mgraph.graph.dropout import Wave
from mgraph.graph.knowledge import Constraints
from mgraph.missingness.dropout import Leaving
from mgraph.report.wording import counted, with_commas
from mgraph.result.result import Result
from mgraph.table.cohort import Cohort
from mgraph.table.design import Design
from mgraph.table.intake import Intake
from mgraph.table.table import Table


@dataclass(frozen=True)
class Study:
    window: Window
    levels: Levels
    intake: Intake
    design: Design | None
    leaving: Leaving | None

    @classmethod
    def of(
        cls,
        plain: Intake,
        frame: pd.DataFrame,
        long: LongColumns,
        design: Design | None,
        options: Options,
    ) -> "Study":
        """`plain` and `design` are those of the long table itself."""
        visits = long.visits(frame)
        if not plain.usable:
            raise MGraphError("The table has no usable column beside the subject and the time.")
        cohort = Cohort.of(plain.usable, visits, options.knowledge.names)
        window = Window(cohort, long.lags, options.knowledge)
        window.check_names({column.name for column in plain.columns})
        shown = cohort.visits.only(window.places)
        own = design and design.on_rows(shown.rows)
        weights = own.weights if own else None
        levels = Levels.of(window, weights, options.seed, options.ci_test.needs_levels)
        intake = window.intake(plain, levels.hidden)
        options.knowledge.check_names(column.name for column in intake.columns)
        if options.ci_test.takes_clusters:
            own = clustered_by(shown.subjects, own)
        own = own and replace(own, has_effects=False)
        return cls(window, levels, intake, own, leaving_in(window, design))

    @property
    def hidden(self) -> set[Name]:
        return {column.name for column in self.levels.hidden}

    def constraints(self, table: Table) -> Constraints:
        return self.window.constraints(table.names, self.hidden)

    def centred(self, table: Table) -> Table:
        """The table that is searched. Gates and causes are found on the plain one."""
        return Table([*map(self.levels.applied_to, table.columns)], table.design)

    def finished(self, result: Result) -> Result:
        """Drop the hidden columns and the edges that the levels explain, and add the drop-out."""
        hidden, window = self.hidden, self.window
        edges = result.edges[~(result.edges.source.isin(hidden) | result.edges.target.isin(hidden))]
        edges, weak = reweighed(replace(result, edges=edges), window, self.levels, self.design)
        disputed = [pair for pair in weak if pair in result.knowledge.required]
        removed = result.removed
        removed = removed[~(removed.source.isin(hidden) | removed.target.isin(hidden))]
        waves = self._waves(result)
        causes = self._causes(result)
        gates = dict(result.gates)
        for wave in waves:
            for name in wave.columns:
                causes[name] = list(dict.fromkeys([*causes.get(name, ()), *wave.causes]))
                gates |= {name: [*gates.get(name, ()), *wave.gates]} if wave.gates else {}
        lagged_labels = {
            name: f"{result.labels[column]} (t-{lag})"
            for name, (column, lag) in window.origins.items()
            if lag and column in result.labels
        }
        return replace(
            result,
            edges=edges,
            removed=removed.reset_index(drop=True),
            untested=[pair for pair in result.untested if hidden.isdisjoint(pair)],
            unconfirmed=[pair for pair in result.unconfirmed if hidden.isdisjoint(pair)],
            disputed=list(dict.fromkeys([*result.disputed, *disputed])),
            missingness_causes=causes,
            gates=gates,
            derived={name: sets for name, sets in result.derived.items() if name not in hidden},
            imputed={n: one for n, one in result.imputed.items() if n not in self.levels.centred},
            notes=[*result.notes, *self.levels.notes, *self._notes()],
            lags={name: lag for name, (_, lag) in window.origins.items()},
            dropout=waves,
            labels=result.labels | lagged_labels,
            reasons=result.reasons and replace(result.reasons, weak=[(*k, weak[k]) for k in weak]),
        )

    def _causes(self, result: Result) -> dict[Name, list[Name]]:
        """A lagged cell is missing for the reasons of its own visit, as far as the window shows."""
        origins, causes = self.window.origins, {}
        for name in result.missingness_causes:
            column, lag = origins.get(name, (name, 0))
            found = [
                lagged_name(origins[cause][0], origins[cause][1] + lag)
                if cause in origins
                else cause
                for cause in result.missingness_causes.get(column, ())
            ]
            causes[name] = [cause for cause in found if cause in result.kinds]
        return causes

    def _waves(self, result: Result) -> list[Wave]:
        """The chain over the window. Only its last link has all of its causes inside."""
        waves: list[Wave] = []
        if not (found := self.leaving):
            return waves
        columns = [c.name for c in sorted(self.window.cohort.varying, key=lambda c: -c.count)]
        static = [name for name in found.causes if name not in self.window.origins]
        for lag in range(self.window.lags, -1, -1):
            names = [lagged_name(name, lag) for name in columns]
            if names := [name for name in names if name not in result.set_aside]:
                after = waves[-1].columns[0] if waves else None
                causes = static if lag else found.causes
                gates = [] if lag else [condition for _, condition in found.gates]
                is_monotone = after is not None and after not in result.missing_cells
                waves.append(
                    Wave(names, after, causes, gates, found.at_risk, found.left, is_monotone)
                )
        return waves

    def _notes(self) -> Iterator[Note]:
        window, cohort = self.window, self.window.cohort
        subjects, visits = len(cohort.visits.sizes), len(cohort.visits.rows)
        text = (
            f"The table has {counted(visits, 'visit')} of {counted(subjects, 'subject')}. The "
            f"search used the {len(window.places):,} that follow "
            f"{counted(window.lags, 'earlier visit')}."
        )
        yield Note("visits", text, subjects=subjects, visits=visits)
        if names := [column.name for column in window.baseline]:
            text = (
                f"These never change within a subject, so they come first: {with_commas(names)}. "
                "If one is an outcome, put it in a later tier."
            )
            yield Note("static-columns", text, names)
        if names := sorted(window.outcomes, key=str):
            text = f"These never change, but were taken to follow the visits: {with_commas(names)}."
            yield Note("static-outcomes", text, names)
        if names := [name for name in cohort.clocks if name not in cohort.set_aside]:
            text = f"These only keep time, so the first visit's value stands: {with_commas(names)}."
            yield Note("clock-columns", text, names)
        if empty := len(cohort.planned.rows) - visits:
            text = f"Nothing was measured in {counted(empty, 'row')}, so those are not visits."
            yield Note("empty-visits", text, rows=empty)
