"""The columns that the user's formulas compute, which mice calls passive imputation."""

import graphlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.notes import Note
from mgraph.imputation.formulas import Cells, Formula, holds_numbers
from mgraph.table.derived import Derivation
from mgraph.table.intake import Intake
from mgraph.table.precision import step_of

SLACK = 0.1
"""A formula agrees with a cell if it is within this many standard deviations, or its rounding."""


class Computed:
    def __init__(self, texts: Mapping[Name, Any], intake: Intake) -> None:
        self.texts, self._columns = texts, {column.name: column for column in intake.columns}
        read = {name: Formula.read(name, text, self._columns) for name, text in texts.items()}
        order = graphlib.TopologicalSorter({name: one.sources for name, one in read.items()})
        try:
            names = [name for name in order.static_order() if name in read]
        except graphlib.CycleError as error:
            circle = " → ".join(map(str, error.args[1]))
            raise MGraphError(f"The formulas go round in a circle: {circle}.") from None
        self._slack = {name: self._checked_slack(name, read[name]) for name in names}
        #: The formulas of the incomplete columns, each after those that it uses.
        self.formulas = {name: read[name] for name in names if not self._columns[name].is_complete}
        #: For each of those, the columns that it comes down to, which have no formula.
        self.sources: dict[Name, list[Name]] = {}
        for name, formula in self.formulas.items():
            found = (
                one for source in formula.sources for one in self.sources.get(source, [source])
            )
            self.sources[name] = list(dict.fromkeys(found))
            for source in self.sources[name]:
                if source in intake.set_aside:
                    raise MGraphError(
                        f"The formula of {name!r} uses {source!r}, which is "
                        f"{intake.set_aside[source]}."
                    )
        self._troubles: dict[tuple[Name, str], int] = {}

    def _checked_slack(self, name: Name, formula: Formula) -> float:
        """Refuse a formula that the observed rows contradict, as one in the wrong units does."""
        column = self._columns[name]
        if not column.count:
            return 0.0
        if not holds_numbers(column):
            raise MGraphError(
                f"A formula gives numbers, and {name!r} holds dates or labels. A class that "
                "follows from a number is kept in step with it without a formula."
            )
        seen = column.values[column.observed]
        slack = max(SLACK * seen.std(), 0.6 * step_of(column), 1e-9 * np.abs(seen).max())
        computed = formula(lambda source: self._columns[source].values)
        gaps = np.abs(computed - column.values)
        if 2 * len(wrong := np.flatnonzero(gaps > slack)) > np.count_nonzero(gaps >= 0):
            row = wrong[0]
            raise MGraphError(
                f"The formula of {name!r} disagrees with most of its observed cells: it gives "
                f"{computed[row]:.6g} where the table has {column.values[row]:.6g}. Check its "
                "units. To choose what predicts a column, give `predictors`."
            )
        return slack

    def values(self, name: Name, cells: Cells) -> np.ndarray:
        """A column in every row, from the columns that have no formula."""
        if name not in self.formulas:
            return cells(name)
        return self.formulas[name](partial(self.values, cells=cells))

    def derivations(self, names: list[Name]) -> Iterator[Derivation]:
        """The formulas of the columns of a table that has these names."""

        def rule(name: Name, sources: Any) -> np.ndarray:
            return self.values(
                name, dict(zip(self.sources[name], sources, strict=True)).__getitem__
            )

        for name, sources in self.sources.items():
            if name in names:
                places = tuple(map(names.index, sources))
                yield Derivation(names.index(name), places, partial(rule, name))

    def fill(self, completed: dict[Name, np.ndarray]) -> None:
        """Compute the missing cells, in place. `completed` has every row of each source."""
        for name, formula in self.formulas.items():
            column = self._columns[name]
            computed = formula(completed.__getitem__)
            completed[name] = np.where(column.observed, column.values, computed)
            has_sources = ~np.isnan([completed[one] for one in formula.sources]).any(axis=0)
            was_drawn = ~np.all([self._columns[one].observed for one in self.sources[name]], axis=0)
            troubles = {
                "formula-undefined": np.isnan(completed[name]) & has_sources,
                "formula-broken": was_drawn & (abs(computed - column.values) > self._slack[name]),
            }
            for code, rows in troubles.items():
                self._troubles[name, code] = max(self._troubles.get((name, code), 0), rows.sum())

    def notes(self) -> Iterator[Note]:
        for name in self.formulas:
            text = f"The missing cells of {name} were computed as {self.texts[name].lstrip('~ ')}."
            yield Note("formula", text, [name])
        for (name, code), rows in self._troubles.items():
            text = (
                f"The formula of {name} has no value in up to {rows:,} rows of a table, as when it "
                "divides by zero, so those cells stay missing. Give its sources `bounds`."
                if code == "formula-undefined"
                else f"In up to {rows:,} rows of a table, {name} is observed and its imputed "
                "sources do not give that value. To make them agree, empty those cells."
            )
            if rows:
                yield Note(code, text, [name], "warning", rows=int(rows))
