"""The table behind an effect: typed, with its design, and completed several times."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.notes import Note
from mgraph._runtime.progress import report
from mgraph.api.cohorts.long_columns import LongColumns
from mgraph.effects.auxiliaries import worth_imputing
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.drawing import choose, draw_cells
from mgraph.imputation.structure import Structure, Wishes
from mgraph.imputation.within_subjects import carried_over, draw_within_subjects
from mgraph.independence.registry import AUTO
from mgraph.missingness.causes import find_causes
from mgraph.table.column import Column
from mgraph.table.derived import Derivation, find_derivations
from mgraph.table.design import Design
from mgraph.table.gates import Gate, find_gates
from mgraph.table.intake import Intake
from mgraph.table.limits import check_imputation_size
from mgraph.table.table import Table
from mgraph.table.visits import Visits


@dataclass(frozen=True)
class Completions:
    """Several completed tables. A cell behind a gate stays missing in each."""

    columns: list[Column]
    #: For each table, the missing cells of each incomplete column.
    cells: list[dict[Name, np.ndarray]] = field(default_factory=lambda: [{}])
    notes: list[Note] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, number: int) -> dict[Name, Column]:
        cells, completed = self.cells[number], {}
        for column in self.columns:
            if column.name in cells:
                values = column.values.copy()
                values[~column.observed] = cells[column.name]
                column = replace(column, values=values)
            completed[column.name] = column
        return completed


@dataclass(frozen=True)
class Sample:
    #: The rows of the domain, without the design's columns.
    frame: pd.DataFrame
    intake: Intake
    design: Design | None
    long: LongColumns
    kinds: Mapping[Name, str]
    #: The causes of missingness that came with the graph.
    stated_causes: Mapping[Name, Sequence[Any]]

    @cached_property
    def visits(self) -> Visits | None:
        long = self.long if self.long.is_lagged else LongColumns()  # Subjects are then clusters.
        return long.visits_to_impute(self.frame, self.design)

    @cached_property
    def columns(self) -> dict[Name, Column]:
        visits, is_timed = self.visits, self.long.is_lagged
        usable = (carried_over(c, visits, is_timed) if visits else c for c in self.intake.usable)
        return {column.name: column for column in usable}

    @cached_property
    def table(self) -> Table:
        return Table([*self.columns.values()], self.design)

    @cached_property
    def _gates(self) -> dict[int, list[Gate]]:
        return find_gates(self.table)

    @cached_property
    def _derivations(self) -> list[Derivation]:
        return find_derivations(self.table)

    def gates_of(self, name: Name) -> dict[Name, str]:
        """The columns that decide where this one applies, each with the condition that shuts it."""
        if self.columns[name].is_complete:
            return {}
        gates = self._gates[self.table.mask_of[self.table.names.index(name)]]
        return {self.table.names[gate.column]: gate.condition for gate in gates}

    @cached_property
    def causes(self) -> dict[Name, list[Name]]:
        """The causes of each incomplete column's missingness: as stated, or else learned."""
        table, stated = self.table, self.stated_causes
        incomplete = [table.names[j] for j in table.incomplete]
        learned = {}
        if not all(name in stated for name in incomplete):
            learned = find_causes(table, AUTO, self._derivations, self._gates).by_name(table)
        given = {
            name: [*stated[name], *self.gates_of(name)] for name in incomplete if name in stated
        }
        return {
            name: [cause for cause in dict.fromkeys(causes) if cause in self.columns]
            for name, causes in (learned | given).items()
        }

    def completions(
        self, needed: Collection[Name], imputer: Any, m: int, seed: int, is_searched: bool
    ) -> Completions:
        """Impute, unless the `needed` columns are complete and no search will use the others."""
        if all(
            self.columns[name].is_complete for name in (self.columns if is_searched else needed)
        ):
            return Completions([*self.columns.values()])
        causes, notes = self.causes, []
        kept = worth_imputing(self.table, needed, causes)
        if len(kept) < len(self.columns):
            text = (
                f"The table is wide, so the imputations rest on {len(kept)} columns: those of the "
                "analysis, the causes of their missingness, and their best predictors."
            )
            notes.append(Note("wide-imputation", text, sorted(kept, key=str)))
        # A column that hides itself would be imputed wrongly, and pass that on to the others.
        wanted = {*needed, *(c for name in causes for c in causes[name] if c != name)}
        if masked := [name for name in causes if name in causes[name] and name not in wanted]:
            text = (
                f"These hide themselves, so no imputation used them: {', '.join(map(str, masked))}."
            )
            notes.append(Note("self-masking-unused", text, masked))
        columns = [c for name, c in self.columns.items() if name in kept and name not in masked]
        cells = [*self._draws(columns, imputer, m, seed, notes)]
        return Completions(columns, cells, notes)

    def _draws(
        self, columns: list[Column], imputer: Any, m: int, seed: int, notes: list[Note]
    ) -> Iterator[dict[Name, np.ndarray]]:
        check_imputation_size(columns, m, 8 * sum(len(c.values) - c.count for c in columns))
        table, derivations, gates = self.table, self._derivations, self._gates
        if len(columns) < len(table):
            table = Table(columns, self.design)
            derivations, gates = find_derivations(table), find_gates(table)
        structure = Structure(table, derivations, gates, Wishes(self.kinds))
        named = choose(imputer, structure.columns, pooled=True)
        if not named.imputer.proper:
            raise MGraphError(
                f"The draws of the imputer {named.name!r} are not proper, so the interval would be "
                "too short. Use another."
            )
        nodes = [column.name for column in structure.columns]
        graph = MGraph(missingness=structure.causes(self.causes), nodes=nodes)
        text = f"The estimate is pooled over {m} imputations by {named.name}."
        notes.append(Note("imputations", text, m=m, imputer=named.name))
        draw, rng = draw_cells, np.random.default_rng(seed)
        if self.visits:
            draw = partial(draw_within_subjects, self.visits, self.long.is_lagged)
        learned = graph if named.imputer.wants_mgraph else None
        tables = draw(structure.columns, named, m, seed, learned, notes, self.design)
        for done, cells in enumerate(tables, start=1):
            completed = zip(columns, structure.complete(cells, rng, False), strict=True)
            yield {c.name: values[~c.observed] for c, values in completed if not c.is_complete}
            report("imputations", done, m)
