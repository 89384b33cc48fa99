"""From what the stages found, by column position, to a `Result`, by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mgraph.errors import Name
from mgraph.graph.knowledge import Constraints, Knowledge
from mgraph.missingness.causes import MIN_CELLS, Causes
from mgraph.result import EDGE_COLUMNS, REMOVED_COLUMNS, Result
from mgraph.search.meek import Pattern
from mgraph.search.pc import ruled_out
from mgraph.search.skeleton import Skeleton
from mgraph.table.derived import Derivation
from mgraph.table.intake import Intake
from mgraph.table.table import Table


@dataclass(frozen=True)
class Findings:
    intake: Intake
    table: Table
    derivations: list[Derivation]
    causes: Causes
    skeleton: Skeleton
    #: Each pair's largest p-value before the correction.
    uncorrected: np.ndarray
    pattern: Pattern

    def result(
        self,
        options: dict[str, Any],
        knowledge: Knowledge,
        constraints: Constraints,
        notes: list[str],
        cut_short: bool,
    ) -> Result:
        skeleton, pairs = self.skeleton, self.skeleton.evidence.pairs
        untested = skeleton.untested & ~skeleton.required & ~ruled_out(pairs, constraints)
        edges = self._edges(knowledge)
        derived: dict[Name, list[list[Name]]] = {}
        for column, sources in self.derivations:
            derived.setdefault(self.table.names[column], []).append(self._names(sources))
        mechanisms = {
            name: self.causes.mechanisms[mask]
            for name, mask in zip(self.table.names, self.table.mask_of, strict=True)
            if mask
        }
        incomplete = [column for column in self.intake.columns if not column.observed.all()]
        return Result(
            edges=edges,
            removed=self._removed(),
            untested=[(a, b) for a, b in map(self._names, pairs[untested].tolist())],
            disputed=[
                (edge.source, edge.target)
                for edge in edges[edges["p_value"] > skeleton.alpha].itertuples()
            ],
            conflicts=self.pattern.conflicts,
            missingness_causes={
                c.name: self._names(mechanisms[c.name].all_causes) if c.name in mechanisms else []
                for c in incomplete
            },
            gates={n: [g.condition for g in m.gates] for n, m in mechanisms.items() if m.gates},
            derived=derived,
            kinds={column.name: column.kind for column in self.intake.columns},
            set_aside=self.intake.set_aside,
            rows=self.table.rows,
            missing_cells={c.name: int((~c.observed).sum()) for c in incomplete},
            partial=cut_short
            or any(s.hit_time_limit or s.hit_depth_limit for s in (skeleton, self.causes.search)),
            notes=[*notes, *self.intake.notes, *self._notes(options)],
            options=options,
            knowledge=knowledge,
        )

    def _names(self, columns: Any) -> list[Name]:
        return [self.table.names[column] for column in columns]

    def _evidence(self, pair: Any) -> tuple[float, tuple[Name, ...], int]:
        evidence = self.skeleton.evidence
        given = tuple(self._names(evidence.conditioning_set(pair)))
        return float(evidence.p[pair]), given, int(evidence.best["rows"][pair])

    def _edges(self, knowledge: Knowledge) -> pd.DataFrame:
        evidence = self.skeleton.evidence
        joined = np.flatnonzero(self.skeleton.joined)
        pair_at = dict(zip(map(frozenset, evidence.pairs[joined].tolist()), joined, strict=True))
        rows = []
        for a, b, mark in self.pattern.edges():
            pair = pair_at[frozenset((a, b))]
            sign = int(evidence.best["sign"][pair])
            rows.append((*self._names((a, b)), mark, *self._evidence(pair), sign))
        rows += [
            (*arrow, "-->", np.nan, (), 0, 0)
            for arrow in dict.fromkeys(knowledge.required)
            if not self.intake.set_aside.keys().isdisjoint(arrow)
        ]
        return pd.DataFrame(rows, columns=EDGE_COLUMNS)

    def _removed(self) -> pd.DataFrame:
        removed = (self.uncorrected <= self.skeleton.alpha) & ~self.skeleton.joined
        rows = [
            (*self._names(self.skeleton.evidence.pairs[i]), *self._evidence(i), self.uncorrected[i])
            for i in np.flatnonzero(removed)
        ]
        return pd.DataFrame(rows, columns=REMOVED_COLUMNS)

    def _notes(self, options: dict[str, Any]) -> list[str]:
        notes = []
        table, searches = self.table, (self.causes.search, self.skeleton)
        if options["missing"] == "listwise":
            complete = table.masks.all(axis=0).sum()
            notes.append(f"List-wise deletion left {complete} of {table.rows} rows.")
        for mask in self.causes.mechanisms:
            sharing = self._names(np.flatnonzero(table.mask_of == mask))
            if len(sharing) > 1:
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
        if self.causes.search.hit_time_limit:
            notes.append("Time ran out in the search for causes: some may be false, or not found.")
        if stages := sorted(set().union(*(search.hit_set_limit for search in searches))):
            notes.append(
                f"Only the likeliest conditioning sets were tried for: {', '.join(stages)}."
            )
        if self.skeleton.hit_depth_limit:
            notes.append(f"max_depth={options['max_depth']} left larger conditioning sets untried.")
        if any(search.hit_time_limit for search in searches):
            notes.append(f"time_limit={options['time_limit']:g} stopped the search early.")
        return notes
