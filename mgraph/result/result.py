"""What `discover` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note
from mgraph.graph.graph import Graph
from mgraph.graph.knowledge import Knowledge
from mgraph.graph.missingness_graph import MGraph
from mgraph.graph.unjudged import Unjudged
from mgraph.imputation.diagnostics import Comparison
from mgraph.result.presentable import Presentable
from mgraph.table.patterns import Pattern

EDGE_COLUMNS = ["source", "target", "mark", "p_value", "given", "n", "sign"]
REMOVED_COLUMNS = ["source", "target", "p_value", "given", "n", "uncorrected_p_value"]
MARK_COLUMNS = ["-->", "<--", "---", "<->", "o->", "<-o", "o-o", "--o", "o--"]
STABILITY_COLUMNS = ["source", "target", "adjacency", *MARK_COLUMNS, "untested"]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Presentable):
    """A learned graph, with its evidence and all that happened on the way to it."""

    #: Each edge, with the test that came closest to removing it.
    edges: pd.DataFrame
    #: The edges of test-wise deletion that the correction removed.
    removed: pd.DataFrame
    #: Pairs that no test could judge: neither edges nor gaps.
    untested: list[tuple[Name, Name]]
    #: Gaps of FCI under test-wise deletion that too few complete rows could confirm.
    unconfirmed: list[tuple[Name, Name]]
    #: Required edges that the data reject.
    disputed: list[tuple[Name, Name]]
    #: Orientations that lost to stronger ones.
    conflicts: list[str]
    missingness_causes: dict[Name, list[Name]]
    #: The groups of columns that are always missing in the same rows.
    missing_together: list[list[Name]]
    #: For each follow-up column, the conditions under which it is never observed.
    gates: dict[Name, list[str]]
    #: For each derived column, the sets that determine it.
    derived: dict[Name, list[list[Name]]]
    #: Every input column, in order.
    kinds: dict[Name, str]
    set_aside: dict[Name, str]
    rows: int
    missing_cells: dict[Name, int]
    #: The commonest sets of missing columns, with their rows.
    patterns: list[Pattern]
    #: For each imputed column, its imputed values beside its observed ones.
    imputed: dict[Name, Comparison]
    #: Whether a limit on depth or time cut the search short.
    partial: bool
    notes: list[Note]
    options: dict[str, Any]
    knowledge: Knowledge
    #: Of mgraph and of the libraries that did the arithmetic.
    versions: dict[str, str]
    #: From `mgraph.stability`: how often each pair was adjacent, and had each mark.
    stability: pd.DataFrame | None = None

    @cached_property
    def graph(self) -> Graph:
        ends = self.edges[["source", "target", "mark"]]
        kind = "pag" if self.options["search"] == "fci" else None
        return Graph(ends.itertuples(index=False, name=None), self.kinds, kind=kind)

    @cached_property
    def mgraph(self) -> MGraph:
        # Columns that are missing together have one mechanism, whose weight must count once.
        copies = [
            (MGraph.indicator(first), MGraph.indicator(other))
            for first, *others in self.missing_together
            for other in others
        ]
        return MGraph(
            [*self.graph.edges, *copies],
            self.missingness_causes,
            nodes=self.kinds,
            kind=self.graph.kind,
            unjudged=Unjudged.in_result(self),
        )

    @property
    def warnings(self) -> list[Note]:
        """The notes that put a conclusion in doubt. Each says what to do about it."""
        return [note for note in self.notes if note.severity == "warning"]
