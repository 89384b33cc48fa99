"""From what the stages found, by column position, to a `Result`, by name."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import Name
from mgraph.graph.knowledge import Knowledge
from mgraph.io.saved import EDGE_COLUMNS, REMOVED_COLUMNS
from mgraph.missingness.causes import MIN_CELLS, Causes
from mgraph.missingness.strategies.strategy import Strategy
from mgraph.result.result import Result
from mgraph.search.outcome import Outcome
from mgraph.table.derived import Derivation
from mgraph.table.intake import Intake
from mgraph.table.patterns import common_patterns
from mgraph.table.table import Table


@functools.cache
def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "pandas", "numba")}
    return {"mgraph": metadata.version("mgraph-causal"), **libraries}


@dataclass(frozen=True)
class Findings:
    intake: Intake
    table: Table
    derivations: list[Derivation]
    causes: Causes
    strategy: Strategy
    outcome: Outcome

    def result(self, options: dict[str, Any], knowledge: Knowledge, notes: list[str]) -> Result:
        outcome, skeleton = self.outcome, self.outcome.skeleton
        rejected = set(map(frozenset, self._pairs(skeleton.required & skeleton.separated)))
        derived: dict[Name, list[list[Name]]] = {}
        for column, sources, _ in self.derivations:
            derived.setdefault(self.table.names[column], []).append(self._names(sources))
        mechanisms = {
            name: self.causes.mechanisms[mask]
            for name, mask in zip(self.table.names, self.table.mask_of, strict=True)
            if mask
        }
        causes = self.causes.by_name(self.table)
        incomplete = [column for column in self.intake.columns if not column.is_complete]
        return Result(
            edges=self._edges(knowledge),
            removed=self._removed(),
            untested=self._pairs(outcome.untested),
            unconfirmed=self._pairs(outcome.unconfirmed),
            disputed=[a for a in dict.fromkeys(knowledge.required) if frozenset(a) in rejected],
            conflicts=outcome.graph.conflicts,
            missingness_causes={c.name: causes.get(c.name, []) for c in incomplete},
            missing_together=self._missing_together(),
            gates={n: [g.condition for g in m.gates] for n, m in mechanisms.items() if m.gates},
            derived=derived,
            kinds={column.name: column.kind for column in self.intake.columns},
            set_aside=self.intake.set_aside,
            rows=self.table.rows,
            missing_cells={c.name: int((~c.observed).sum()) for c in incomplete},
            patterns=common_patterns(self.intake.columns),
            imputed=self.strategy.imputed.comparisons(self.table) if self.strategy.imputed else {},
            partial=skeleton.hit_depth_limit or self._hit_time_limit,
            notes=[*notes, *self.intake.notes, *self._notes(options)],
            options=options,
            knowledge=knowledge,
            versions=dict(_versions()),
        )

    @property
    def _hit_time_limit(self) -> bool:
        stages = self.causes.search, self.strategy, self.outcome.skeleton
        return any(stage.hit_time_limit for stage in stages)

    def _names(self, columns: Any) -> list[Name]:
        return [self.table.names[column] for column in columns]

    def _pairs(self, chosen: np.ndarray | list[int]) -> list[tuple[Name, Name]]:
        names, pairs = self.table.names, self.outcome.skeleton.evidence.pairs
        return [(names[a], names[b]) for a, b in pairs[chosen].tolist()]

    def _missing_together(self) -> list[list[Name]]:
        groups = (np.flatnonzero(self.table.mask_of == mask) for mask in self.causes.mechanisms)
        return [self._names(group) for group in groups if len(group) > 1]

    def _evidence(self, pairs: list[int]) -> Iterator[tuple[float, tuple[Name, ...], int]]:
        evidence = self.outcome.skeleton.evidence
        given = (tuple(self._names(evidence.conditioning_set(pair))) for pair in pairs)
        rows = evidence.best["rows"][pairs].astype(int).tolist()
        return zip(evidence.p[pairs].tolist(), given, rows, strict=True)

    def _edges(self, knowledge: Knowledge) -> pd.DataFrame:
        evidence, pair_at = self.outcome.skeleton.evidence, self.outcome.skeleton.pair_at
        names, edges = self.table.names, self.outcome.graph.edges()
        pairs = [pair_at.item(a, b) for a, b, _ in edges]
        signs = evidence.best["sign"][pairs].astype(int).tolist()
        rows = [
            (names[a], names[b], mark, *found, sign)
            for (a, b, mark), found, sign in zip(edges, self._evidence(pairs), signs, strict=True)
        ]
        rows += [
            (*arrow, "-->", np.nan, (), 0, 0)
            for arrow in dict.fromkeys(knowledge.required)
            if not self.intake.set_aside.keys().isdisjoint(arrow)
        ]
        return pd.DataFrame(rows, columns=EDGE_COLUMNS)

    def _removed(self) -> pd.DataFrame:
        before = self.outcome.corrected
        pairs = [*before]
        rows = [
            (*ends, *found, before[pair])
            for pair, ends, found in zip(
                pairs, self._pairs(pairs), self._evidence(pairs), strict=True
            )
        ]
        return pd.DataFrame(rows, columns=REMOVED_COLUMNS)

    def _notes(self, options: dict[str, Any]) -> list[str]:
        notes = []
        table = self.table
        if options["missing"] == "listwise":
            notes.append(f"List-wise deletion left {table.complete_rows} of {table.rows} rows.")
        if options["search"] == "fci" and len(table.incomplete):
            notes.append(
                "The marks describe the complete rows: a tail may mean a cause of missingness."
                if options["missing"] in ("listwise", "testwise")
                else "The marks assume that no hidden variable causes missingness."
            )
        if count := len(self.outcome.unconfirmed):
            notes.append(
                f"The {table.complete_rows} complete rows could not confirm {count} gaps, which "
                "rest on test-wise deletion alone. They are in the result's `unconfirmed`."
            )
        for sharing in self._missing_together():
            notes.append(f"Always missing together: {', '.join(map(str, sharing))}.")
        if unsearched := [
            str(table.names[column])
            for column in table.incomplete
            if not (found := self.causes.mechanisms[table.mask_of[column]]).searched
            and not found.gates
        ]:
            notes.append(
                f"No cause of missingness was sought for {', '.join(unsearched)}: "
                f"fewer than {MIN_CELLS} cells are missing, or observed."
            )
        if self.causes.rows < table.rows:
            notes.append(f"Causes of missingness were sought in {self.causes.rows:,} of the rows.")
        if self.causes.search.hit_time_limit:
            notes.append("Time ran out in the search for causes: some may be false, or not found.")
        if stages := sorted(self.causes.search.hit_set_limit | self.outcome.skeleton.hit_set_limit):
            notes.append(
                f"Only the likeliest conditioning sets were tried for: {', '.join(stages)}."
            )
        if self.outcome.skeleton.hit_depth_limit:
            notes.append(f"max_depth={options['max_depth']} left larger conditioning sets untried.")
        if self._hit_time_limit:
            notes.append(f"time_limit={options['time_limit']:g} stopped the search early.")
        return notes
