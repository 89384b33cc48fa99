"""The rules that a table's observed cells obey, and that its completed copies must obey too.

An imputer knows nothing of gates, totals or dummies, and exact relations stall its chains. So it is
given a reduced table: cells that follow from others are filled in, one column of each relation is
left out, and a set of dummies is one factor. Each draw is then turned back into the whole table.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note
from mgraph.imputation.drawing import MIN_OBSERVED
from mgraph.imputation.formulas import Cells
from mgraph.imputation.gating import blank_behind_gates, open_answered_gates
from mgraph.imputation.one_hot import make_exclusive, spread_factor
from mgraph.imputation.relations import deduce, recompute, reconcile
from mgraph.table.column import MIN_ROWS_TO_SHOW, Column
from mgraph.table.derived import Derivation, as_factor, dummy_sets
from mgraph.table.derived.derivation import Formula
from mgraph.table.derived.dummies import exclusive_sets
from mgraph.table.derived.orientation import oriented, without_cycles
from mgraph.table.gates import Gate, open_rows
from mgraph.table.table import Table


@dataclass(frozen=True)
class Wishes:
    """What the user has said of the table's columns."""

    #: Columns with a stated kind, which are never taken for remarks.
    stated: Collection[Name] = ()
    #: Columns that have options of their own, and so should stay in the imputer's table.
    kept: Collection[Name] = ()
    #: Columns that are not to be imputed.
    skipped: Collection[Name] = ()
    #: Columns that are computed by the user's formulas.
    computed: Sequence[Derivation] = ()
    bounds: Mapping[Name, tuple[float, float]] = field(default_factory=dict)


class Structure:
    """`gates` are those of each mask."""

    def __init__(
        self,
        table: Table,
        derivations: list[Derivation],
        gates: dict[int, list[Gate]],
        wishes: Wishes,
    ) -> None:
        self.wishes, self.position = wishes, {name: j for j, name in enumerate(table.names)}
        self.table, self.derivations, self.gates = table, derivations, gates
        #: The columns whose missing cells stay missing, with the reason.
        self.left: dict[int, str] = {}
        for j, column in enumerate(table.columns):
            applies = self.applies(column.name)
            if column.name in wishes.skipped and not column.is_complete:
                self.left[j] = "given no method"
            elif column.name not in wishes.stated and _holds_remarks(column, applies.sum()):
                self.left[j] = "mostly blank, with remarks in a few rows"
            elif column.count < min(MIN_OBSERVED, table.rows):
                self.left[j] = f"observed in only {column.count} rows, too few to model"

        computed = [
            d for d in wishes.computed if self.left.keys().isdisjoint((d.column, *d.sources))
        ]
        apart = {*self.left, *(one.column for one in computed)}
        self.factors = [members for members in dummy_sets(table) if apart.isdisjoint(members)]
        in_factor = {j for members in self.factors for j in members}
        #: Exclusive columns that are imputed one by one, as they lack different rows.
        self.loose_dummies = [
            members
            for members in exclusive_sets(table, missing_together=False)
            if members not in self.factors and apart.isdisjoint(members)
        ]
        dummies = in_factor.union(*self.loose_dummies)
        derivations = [
            one
            for one in derivations
            if self.left.keys().isdisjoint((one.column, *one.sources))
            and one.column not in in_factor
            and not dummies.issuperset((one.column, *one.sources))
        ]
        backwards = {(source, one.column) for one in computed for source in one.sources}
        self.definitions = oriented(
            table,
            [d for d in derivations if backwards.isdisjoint((d.column, j) for j in d.sources)],
        )

        self.values = [column.values.copy() for column in table.columns]
        deduce(table, [*self.definitions, *derivations], self.values)
        self.known = [~np.isnan(cells) for cells in self.values]
        self.left_out = without_cycles([*computed, *self._by_loss(derivations)])
        unmodelled = {*self.left, *in_factor, *(one.column for one in self.left_out)}
        self._modelled = [j for j in range(len(table)) if j not in unmodelled]
        #: The reduced table.
        self.columns = [self._deduced(j) for j in self._modelled]
        self.columns += [as_factor(table, members) for members in self.factors]
        self.stand_ins = self._stand_ins()

    def _deduced(self, j: int) -> Column:
        column = self.table.columns[j]
        is_same = self.known[j].sum() == column.count
        return column if is_same else replace(column, values=self.values[j])

    def _by_loss(self, derivations: Sequence[Derivation]) -> list[Derivation]:
        """The columns to compute and not to model, from those that add least to their sources."""
        loss, ways = {}, Counter(frozenset((one.column, *one.sources)) for one in derivations)
        for one in filter(self._is_stable, derivations):
            unknown = ~np.all([self.known[j] for j in one.sources], axis=0)
            telling = np.count_nonzero(self.known[one.column] & unknown)
            # A class or a square does not fix its source, so it may be worth a place in the model.
            is_reversible = ways[frozenset((one.column, *one.sources))] > 1
            if is_reversible or 2 * telling <= unknown.sum():
                is_kept = self.table.names[one.column] in self.wishes.kept
                loss[one] = (is_kept, telling, one not in self.definitions)
        return sorted(loss, key=loss.__getitem__)

    def _is_stable(self, one: Derivation) -> bool:
        """A factor is not to be computed from a product, if any factor can be zero or negative."""
        if one in self.definitions or not (isinstance(one.rule, Formula) and one.rule.in_logs):
            return True
        return all(self.table.columns[j].profile.low > 0 for j in (one.column, *one.sources))

    def _stand_ins(self) -> dict[Name, set[Name]]:
        """For each column of the whole table, those of the reduced one that it follows from."""
        names = self.table.names
        stand_ins = {names[j]: {names[j]} for j in self._modelled}
        stand_ins |= {names[j]: {names[members[0]]} for members in self.factors for j in members}
        for one in self.left_out:
            stand_ins[names[one.column]] = {n for j in one.sources for n in stand_ins[names[j]]}
        return stand_ins

    def restored(self, name: Name, reduced: Cells) -> np.ndarray:
        """A column of the whole table, from the values of the reduced one."""
        j, names = self.position[name], self.table.names
        if one := next((one for one in self.left_out if one.column == j), None):
            return one.rule([self.restored(names[source], reduced) for source in one.sources])
        if members := next((members for members in self.factors if j in members), None):
            return spread_factor(self.table, members, reduced(names[members[0]]))[members.index(j)]
        return reduced(name)

    def applies(self, name: Name) -> np.ndarray:
        """The rows in which no gate is known to be shut on this column."""
        mask = self.table.mask_of[self.position[name]]
        return open_rows(self.table, self.gates.get(mask, []))

    def causes(self, causes: Mapping[Name, Sequence[Name]]) -> dict[Name, list[Name]]:
        """The causes of missingness of the whole table, in terms of the reduced one."""
        return {
            column.name: sorted(
                {n for cause in causes[column.name] for n in self.stand_ins.get(cause, ())}
                - {column.name},
                key=str,
            )
            for column in self.columns
            if not column.is_complete
        }

    def complete(
        self, cells: Sequence[np.ndarray], rng: np.random.Generator, fill_gated: bool
    ) -> list[np.ndarray]:
        """Every column of the whole table, from the missing cells of each of `columns`."""
        table, values = self.table, [own.copy() for own in self.values]
        for j, drawn in zip(self._modelled, cells, strict=False):
            values[j][~self.known[j]] = drawn
        for members, drawn in zip(self.factors, cells[len(self._modelled) :], strict=True):
            for j, dummy in zip(members, spread_factor(table, members, drawn), strict=True):
                values[j][~self.known[j]] = dummy
        for one in self.left_out:
            column, own, missing = (
                table.columns[one.column],
                values[one.column],
                ~self.known[one.column],
            )
            # A rule may have no value for some rows, as when it divides by zero.
            own[missing] = rng.choice(column.values[column.observed], missing.sum())
            recompute(table, one, values, ~missing)
            own[missing] = own[missing].clip(column.profile.low, column.profile.high)

        known = [rows.copy() for rows in self.known]
        gates = {
            mask: [g for g in own if g.column not in self.left] for mask, own in self.gates.items()
        }
        self._mend(values, known, rng)
        opened = open_answered_gates(table, gates, values, rng)
        for j, rows in opened.items():
            known[j][rows] = True
        if any(map(len, opened.values())):
            self._mend(values, known, rng)
        if not fill_gated:
            blank_behind_gates(table, self.gates, values)
        return values

    def _mend(
        self, values: list[np.ndarray], known: list[np.ndarray], rng: np.random.Generator
    ) -> None:
        for members in (*self.factors, *self.loose_dummies):
            make_exclusive(self.table, members, values, known, rng)
        bounds = {self.position[name]: ends for name, ends in self.wishes.bounds.items()}
        reconcile(self.table, self.definitions, values, known, bounds, rng)

    def notes(self, fill_gated: bool) -> Iterator[Note]:
        """Say which rules the completed tables keep."""
        table, names = self.table, self.table.names

        def listed(columns: Sequence[int]) -> str:
            return ", ".join(str(names[j]) for j in columns)

        for one in self.definitions:
            if table.mask_of[members := [one.column, *one.sources]].any():
                text = (
                    f"{names[one.column]} follows from {listed(one.sources)} in imputed rows too."
                )
                yield Note("relation-kept", text, [names[j] for j in members])
        for dummies in (*self.factors, *self.loose_dummies):
            if table.mask_of[list(dummies)].any():
                text = f"These stay exclusive, as the dummies of one factor: {listed(dummies)}."
                yield Note("dummies-kept", text, [names[j] for j in dummies])
        behind: dict[str, list[int]] = {}
        apart = {*self.left, *(one.column for one in self.wishes.computed)}
        for j, mask in enumerate(table.mask_of):
            if self.gates.get(mask) and not fill_gated and j not in apart:
                where = ", or where ".join(gate.condition for gate in self.gates[mask])
                behind.setdefault(where, []).append(j)
        for where, gated in behind.items():
            text = (
                f"These are never observed where {where}, so they stay missing there: "
                f"{listed(gated)}. If the values exist but were not measured, set `fill_gated`."
            )
            yield Note("gated-cells", text, [names[j] for j in gated])


def _holds_remarks(column: Column, rows: int) -> bool:
    """Whether this is text that few of the `rows` have, and that is each writer's own."""
    if column.labels is None or column.kind == "ordinal" or 2 * column.count > rows:
        return False
    counts = np.bincount(column.codes[column.observed])
    are_phrases = np.mean([len(str(label).split()) for label in column.labels]) > 2
    return bool(np.median(counts) < MIN_ROWS_TO_SHOW or (are_phrases and 10 * column.count < rows))
