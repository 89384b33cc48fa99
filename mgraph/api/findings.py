"""From what the stages found, by column position, to a `Result`, by name."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numba
import numpy as np
import pandas as pd
import scipy

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note, as_notes
from mgraph.api.plan import Plan
from mgraph.api.serial import serial_warnings
from mgraph.graph.knowledge import Knowledge
from mgraph.imputation.diagnostics import Comparison
from mgraph.missingness.causes import MIN_CELLS
from mgraph.missingness.strategies.protocol import Problem
from mgraph.report.wording import counted, with_commas
from mgraph.result.pair_warnings import pair_warnings, warning_about
from mgraph.result.reasons import GapTests, Reasons
from mgraph.result.result import EDGE_COLUMNS, REMOVED_COLUMNS, Result
from mgraph.search.outcome import Outcome
from mgraph.search.skeleton import Skeleton
from mgraph.table.derived import Derivation
from mgraph.table.intake import Intake
from mgraph.table.patterns import common_patterns
from mgraph.table.table import Table


@functools.cache
def _versions() -> dict[str, str]:
    libraries = {module.__name__: module.__version__ for module in (np, scipy, pd, numba)}
    return {"mgraph": metadata.version("mgraph-causal"), **libraries}


def derived_by_name(table: Table, derivations: list[Derivation]) -> dict[Name, list[list[Name]]]:
    """For each derived column, the sets of columns that determine it."""
    derived: dict[Name, list[list[Name]]] = {}
    for one in derivations:
        sources = [table.names[j] for j in one.sources]
        derived.setdefault(table.names[one.column], []).append(sources)
    return derived


@dataclass(frozen=True)
class Searched:
    """What a search hands back: its outcome, the options that it used, and its by-products."""

    outcome: Outcome
    options: dict[str, Any]
    #: For each imputed column, its imputed values beside its observed ones.
    imputed: dict[Name, Comparison]
    notes: list[Note]
    gaps: GapTests


@dataclass(frozen=True)
class Findings:
    """The output of every stage. The engine knows columns by position, and a result by name."""

    plan: Plan
    intake: Intake
    problem: Problem
    searched: Searched
    #: Whether the time limit cut short the search for causes, and whether it cut any stage short.
    causes_were_cut: bool
    was_cut: bool

    @property
    def table(self) -> Table:
        return self.problem.table

    @property
    def skeleton(self) -> Skeleton:
        return self.searched.outcome.skeleton

    def result(self) -> Result:
        outcome, imputed, skeleton = self.searched.outcome, self.searched.imputed, self.skeleton
        knowledge = self.plan.knowledge
        rejected = set(map(frozenset, self._pairs(skeleton.required & skeleton.separated)))
        disputed = [a for a in dict.fromkeys(knowledge.required) if frozenset(a) in rejected]
        notes = [*self.plan.notes, *self.searched.notes, *as_notes(self.intake.notes, "table")]
        notes += [*self._routine_notes(), *self._warnings(disputed)]
        notes += serial_warnings(self.intake.columns, self.intake.usable)
        mechanisms = {
            name: self.problem.causes.mechanisms[mask]
            for name, mask in zip(self.table.names, self.table.mask_of, strict=True)
            if mask
        }
        causes = self.problem.causes.by_name(self.table)
        incomplete = [column for column in self.intake.columns if not column.is_complete]
        return Result(
            edges=self._edges(knowledge),
            removed=self._removed(),
            untested=self._pairs(outcome.untested),
            unconfirmed=self._pairs(outcome.unconfirmed),
            disputed=disputed,
            conflicts=outcome.graph.conflicts,
            missingness_causes={c.name: causes.get(c.name, []) for c in incomplete},
            missing_together=self._missing_together(),
            gates={n: [g.condition for g in m.gates] for n, m in mechanisms.items() if m.gates},
            derived=derived_by_name(self.table, self.problem.derivations),
            kinds={column.name: column.kind for column in self.intake.columns},
            set_aside=self.intake.set_aside,
            rows=self.table.rows,
            missing_cells={c.name: int((~c.observed).sum()) for c in incomplete},
            patterns=common_patterns(self.intake.columns),
            imputed=imputed,
            partial=skeleton.hit_depth_limit or self.was_cut,
            notes=list(dict.fromkeys(notes)),
            options=self._options(),
            knowledge=knowledge,
            versions=dict(_versions()),
            reasons=self._reasons(),
        )

    def _names(self, columns: Any) -> list[Name]:
        return [self.table.names[column] for column in columns]

    def _pairs(self, chosen: np.ndarray | list[int]) -> list[tuple[Name, Name]]:
        names, pairs = self.table.names, self.skeleton.evidence.pairs
        return [(names[a], names[b]) for a, b in pairs[chosen].tolist()]

    def _missing_together(self) -> list[list[Name]]:
        groups = (
            np.flatnonzero(self.table.mask_of == mask) for mask in self.problem.causes.mechanisms
        )
        return [self._names(group) for group in groups if len(group) > 1]

    def _evidence(self, pairs: list[int]) -> Iterator[tuple[float, tuple[Name, ...], int]]:
        evidence = self.skeleton.evidence
        given = (tuple(self._names(evidence.conditioning_set(pair))) for pair in pairs)
        rows = evidence.best["rows"][pairs].astype(int).tolist()
        return zip(evidence.p[pairs].tolist(), given, rows, strict=True)

    def _edges(self, knowledge: Knowledge) -> pd.DataFrame:
        evidence, pair_at = self.skeleton.evidence, self.skeleton.pair_at
        names, edges = self.table.names, self.searched.outcome.graph.edges()
        pairs = [pair_at.item(a, b) for a, b, _ in edges]
        best = evidence.best[pairs]
        strengths = np.where(np.isnan(best["p"]), np.nan, best["effect"].clip(0, 1))
        tests = zip(self._evidence(pairs), best["sign"].astype(int), strengths, strict=True)
        rows = [
            (names[a], names[b], mark, *found, int(sign), strength)
            for (a, b, mark), (found, sign, strength) in zip(edges, tests, strict=True)
        ]
        rows += [
            (*arrow, "-->", np.nan, (), 0, 0, np.nan)
            for arrow in dict.fromkeys(knowledge.required)
            if not self.intake.set_aside.keys().isdisjoint(arrow)
        ]
        return pd.DataFrame(rows, columns=EDGE_COLUMNS)

    def _reasons(self) -> Reasons:
        names, reasons = self.table.names, self.searched.outcome.graph.reasons
        marks = [
            (names[a], names[b], rule, [names[c] for c in by if c != a])
            for (a, b), (rule, by) in reasons.items()
        ]
        return Reasons(marks, self.searched.gaps)

    def _removed(self) -> pd.DataFrame:
        before = self.searched.outcome.corrected
        pairs = [*before]
        rows = [
            (*ends, *found, before[pair])
            for pair, ends, found in zip(
                pairs, self._pairs(pairs), self._evidence(pairs), strict=True
            )
        ]
        return pd.DataFrame(rows, columns=REMOVED_COLUMNS)

    def _options(self) -> dict[str, Any]:
        plan = self.plan
        options = {"search": plan.search, **plan.strategy.options(), **self.searched.options}
        options |= self.table.design.names if self.table.design else {}
        return options | {"seed": plan.seed, "time_limit": plan.time_limit}

    def _routine_notes(self) -> Iterator[Note]:
        table, causes = self.table, self.problem.causes
        for group in self._missing_together():
            yield Note("missing-together", f"Always missing together: {with_commas(group)}.", group)
        unsearched = [mask for mask, m in causes.mechanisms.items() if not (m.searched or m.gates)]
        if names := self._names(np.flatnonzero(np.isin(table.mask_of, unsearched))):
            text = (
                f"No cause of missingness was sought for {with_commas(names)}: "
                f"fewer than {MIN_CELLS} cells are missing, or observed."
            )
            yield Note("causes-not-sought", text, names)
        if causes.rows < table.rows:
            text = f"Causes of missingness were sought in {causes.rows:,} of the rows."
            yield Note("causes-sampled", text, rows=causes.rows)
        if stages := sorted(causes.search.hit_set_limit | self.skeleton.hit_set_limit):
            text = f"Only the likeliest conditioning sets were tried for: {with_commas(stages)}."
            yield Note("set-limit", text, stages=stages)

    def _warnings(self, disputed: list[tuple[Name, Name]]) -> Iterator[Note]:
        plan, outcome = self.plan, self.searched.outcome
        if self.was_cut:
            text = f"time_limit={plan.time_limit:g} stopped the search early. Raise it to finish."
            yield Note("time-limit", text, severity="warning", seconds=plan.time_limit)
        if self.causes_were_cut:
            text = "Time ran out, so causes of missingness may be wrong. Raise `time_limit`."
            yield Note("causes-cut", text, severity="warning")
        if self.skeleton.hit_depth_limit:
            text = (
                f"max_depth={plan.max_depth} left larger conditioning sets untried, so some edges "
                "may be false. Raise it to test them."
            )
            yield Note("depth-limit", text, severity="warning", depth=plan.max_depth)
        # A follow-up cannot be tested against its own gate, and no other data would change that.
        table, mechanisms = self.table, self.problem.causes.mechanisms
        gated = {
            frozenset(self._names([column, gate.column]))
            for column in table.incomplete
            for gate in mechanisms[table.mask_of[column]].gates
        }
        untested = [pair for pair in self._pairs(outcome.untested) if frozenset(pair) not in gated]
        yield from pair_warnings(disputed, untested)
        if pairs := self._pairs(outcome.unconfirmed):
            text = (
                f"The {self.table.complete_rows} complete rows could not confirm "
                f"{counted(len(pairs), 'gap')}, listed in `unconfirmed`, so some marks may be "
                "wrong. Compare with missing='impute', or leave out the sparsest columns."
            )
            yield warning_about(pairs, "unconfirmed", text)
