"""From options about the caller's columns to instructions about the imputer's reduced table."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.notes import Note
from mgraph.api.imputing.computed import Computed
from mgraph.api.imputing.options import ChainOptions
from mgraph.imputation.formulas import Cells, holds_numbers
from mgraph.imputation.instructions import Instructions, Passive
from mgraph.imputation.structure import Structure
from mgraph.imputation.traces import Traces
from mgraph.table.column import Column
from mgraph.table.intake import Intake


class Instructor:
    """Refuses an option that could have no effect on its column, and translates the others."""

    def __init__(
        self, options: ChainOptions, intake: Intake, structure: Structure, computed: Computed
    ) -> None:
        self.options, self.intake, self.structure = options, intake, structure
        self.computed = computed
        self.whole = {column.name: column for column in intake.columns}
        self.reduced = {column.name: column for column in structure.columns}
        self._outside: dict[Name, int] = {}
        self._unused: dict[Name, None] = {}

    def instructions(self, fill_gated: bool) -> Instructions:
        options, structure = self.options, self.structure
        for name in options.adjusted:
            if name in self.whole and not self.whole[name].is_complete:
                self._check_is_drawn(name)
        passive = {name: self._passive(name) for name in self.computed.formulas}
        always = set(passive)
        allowed = self._allowed_predictors(passive)
        barred = {
            name: {*self.reduced, *passive} - {name} - allowed.get(name, {*self.reduced, *always})
            for name in (self.reduced if len(passive) > len(always) else allowed)
        }
        bounds = {
            name: self._bounds(self.reduced[name], *ends)
            for name, ends in options.bounds.items()
            if not self.whole[name].is_complete
        }
        delta = {name: d for name, d in options.delta.items() if not self.whole[name].is_complete}
        for name in delta:
            self._check_can_shift(self.reduced[name])
        counted = {
            column: structure.applies(column.name) | fill_gated for column in structure.columns
        }
        screened = self.reduced.keys() - allowed.keys()
        return Instructions(barred, screened, [*passive.values()], bounds, delta, Traces(counted))

    def _check_is_drawn(self, name: Name) -> None:
        structure, names = self.structure, self.structure.table.names
        j, is_moved = (
            structure.position.get(name),
            name in (*self.options.bounds, *self.options.delta),
        )
        rules = [*structure.left_out, *(structure.definitions if is_moved else ())]
        factor = next((members for members in structure.factors if j in members), ())
        if why := self.intake.set_aside.get(name) or structure.left.get(-1 if j is None else j):
            why = f"is {why}, and is not imputed"
        elif rule := next((one for one in rules if one.column == j), None):
            why = f"is computed from {', '.join(str(names[k]) for k in rule.sources)}"
        elif factor and (is_moved or j != factor[0]):
            why = f"is a dummy of a factor that is imputed as a whole, under {names[factor[0]]!r}"
        else:
            return
        raise MGraphError(f"{name!r} {why}, so it takes no method, bounds or delta of its own.")

    def _passive(self, name: Name) -> Passive:
        structure = self.structure
        sources = self.computed.sources.get(name, [name])
        for source in sources:
            if source not in structure.stand_ins:
                why = structure.left[structure.position[source]]
                raise MGraphError(f"The formula of {name!r} uses {source!r}, which is {why}.")

        def compute(cells: Cells) -> np.ndarray:
            def reduced(source: Name) -> np.ndarray:
                column = self.reduced[source]
                own = cells(source)
                return column.levels[own.astype(int)] if column.is_discrete else own

            return self.computed.values(name, partial(structure.restored, reduced=reduced))

        return Passive(name, {n for one in sources for n in structure.stand_ins[one]}, compute)

    def _allowed_predictors(self, passive: dict[Name, Passive]) -> Mapping[Name, set[Name]]:
        """A computed column that is listed as a predictor is added to `passive`."""
        structure, allowed = self.structure, dict[Name, set[Name]]()
        left_out = {structure.table.names[one.column] for one in structure.left_out}

        def modelled_as(name: Name) -> set[Name]:
            name = self.intake.recodings.get(name, name)
            return set() if name in left_out else structure.stand_ins.get(name, set())

        for target, listed in self.options.predictors.items():
            for own in modelled_as(target) if target not in self.computed.formulas else ():
                chosen = allowed.setdefault(own, set())
                for name in listed:
                    if name in left_out and name not in passive:
                        passive[name] = self._passive(name)
                    chosen |= (found := {name} if name in passive else modelled_as(name))
                    if not found:
                        self._unused[name] = None
        return allowed

    def _bounds(self, column: Column, low: float, high: float) -> tuple[float, float]:
        if not holds_numbers(column) or column.kind in ("binary", "nominal"):
            what = "holds dates" if column.origin is not None else f"is {column.kind}"
            raise MGraphError(f"`bounds` are for amounts, and {column.name!r} {what}.")
        if not column.is_discrete:
            return low, high
        inside = np.flatnonzero((column.levels >= low) & (column.levels <= high))
        if not len(inside):
            raise MGraphError(f"No level of {column.name!r} is within its bounds.")
        return inside[0], inside[-1]

    def _check_can_shift(self, column: Column) -> None:
        if column.kind != "binary" and (column.is_discrete or not holds_numbers(column)):
            what = "holds dates" if column.origin is not None else f"is {column.kind}"
            remedy = " Make it continuous in `kinds`." * holds_numbers(column)
            raise MGraphError(
                f"`delta` shifts a number or the log odds of a binary column, and {column.name!r} "
                f"{what}.{remedy}"
            )

    def inspect(self, completed: Mapping[Name, np.ndarray]) -> None:
        """Count the imputed cells that a known total or a gate has forced out of their bounds."""
        for name, (low, high) in self.options.bounds.items():
            if not self.whole[name].is_complete:
                cells = completed[name][~self.whole[name].observed]
                outside = np.count_nonzero((cells < low) | (cells > high))
                self._outside[name] = max(self._outside.get(name, 0), int(outside))

    def notes(self) -> Iterator[Note]:
        if self._unused:
            text = f"These cannot serve as predictors: {', '.join(map(str, self._unused))}."
            yield Note("unused-predictors", text, self._unused)
        for name, shift in self.options.delta.items():
            column = self.whole[name]
            if column.is_complete:
                text = f"{name} has no missing cell, so its delta changed nothing."
            elif column.kind == "binary":
                upper = column.label(column.levels[1]) if column.may_show[1] else "its upper level"
                text = f"The log odds that an imputed {name} is {upper} were shifted by {shift:g}."
            else:
                text = f"The imputed cells of {name} were shifted by {shift:g}."
            yield Note("shifted", text, [name], delta=float(shift))
        for name, cells in self._outside.items():
            if cells:
                text = (
                    f"Up to {cells:,} cells of {name} in a table are outside its bounds, because "
                    "observed cells fix or limit them. Check those rows."
                )
                yield Note("outside-bounds", text, [name], "warning", cells=cells)
