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
    """A learned graph, with its evidence and all that happened on the way to it.

    It prints as a summary, `save` writes it to a file, and `mgraph.load` opens it again.

    Attributes
    ----------
    edges : DataFrame
        A row for each edge: `source`, `target` and `mark`; then the `p_value`, conditioning set
        `given`, rows `n` and `sign` of the test that came closest to removing it.
    removed : DataFrame
        The edges of test-wise deletion that the correction removed.
    untested : list
        Pairs that no test could judge: neither edges nor gaps.
    unconfirmed : list
        Gaps of FCI under test-wise deletion that too few complete rows could confirm.
    disputed : list
        Required edges that the data reject.
    conflicts : list
        Orientations that lost to stronger ones.
    missingness_causes : dict
        For each incomplete column, the columns on which its missingness depends.
    missing_together : list
        The groups of columns that are always missing in the same rows.
    gates : dict
        For each follow-up column, the conditions under which it is never observed.
    derived : dict
        For each derived column, the sets that determine it.
    kinds : dict
        The kind of every input column, in order.
    set_aside : dict
        The columns that took no part in the search, each with the reason.
    rows : int
        The number of rows in the table.
    missing_cells : dict
        For each incomplete column, the number of missing cells.
    patterns : list
        The commonest sets of missing columns, with their rows.
    imputed : dict
        For each imputed column, its imputed values beside its observed ones.
    partial : bool
        Whether a limit on depth or time cut the search short.
    notes : list
        Every guess, fallback and limit, each as a `Note`. `warnings` holds the serious ones.
    options : dict
        The options that were used, with each "auto" settled.
    knowledge : Knowledge
        The background knowledge that was given.
    versions : dict
        The versions of mgraph and of the libraries that did the arithmetic.
    stability : DataFrame | None
        From `mgraph.stability`: how often each pair was adjacent, and had each mark.
    """

    edges: pd.DataFrame
    removed: pd.DataFrame
    untested: list[tuple[Name, Name]]
    unconfirmed: list[tuple[Name, Name]]
    disputed: list[tuple[Name, Name]]
    conflicts: list[str]
    missingness_causes: dict[Name, list[Name]]
    missing_together: list[list[Name]]
    gates: dict[Name, list[str]]
    derived: dict[Name, list[list[Name]]]
    kinds: dict[Name, str]
    set_aside: dict[Name, str]
    rows: int
    missing_cells: dict[Name, int]
    patterns: list[Pattern]
    imputed: dict[Name, Comparison]
    partial: bool
    notes: list[Note]
    options: dict[str, Any]
    knowledge: Knowledge
    versions: dict[str, str]
    stability: pd.DataFrame | None = None

    @cached_property
    def graph(self) -> Graph:
        """The learned `Graph`, with a node for every input column."""
        ends = self.edges[["source", "target", "mark"]]
        kind = "pag" if self.options["search"] == "fci" else None
        edges = ends.itertuples(index=False, name=None)
        return Graph(edges, self.kinds, kind=kind, unjudged=Unjudged.in_result(self))

    @cached_property
    def mgraph(self) -> MGraph:
        """The learned graph with an indicator for each incomplete column, as an `MGraph`."""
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
            unjudged=self.graph.unjudged,
        )

    @property
    def warnings(self) -> list[Note]:
        """The notes that put a conclusion in doubt. Each says what to do about it."""
        return [note for note in self.notes if note.severity == "warning"]
