"""What `discover` returns."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note
from mgraph.graph.dropout import Wave, indicator_edges
from mgraph.graph.graph import Graph
from mgraph.graph.knowledge import Knowledge
from mgraph.graph.missingness_graph import MGraph
from mgraph.graph.unjudged import Unjudged
from mgraph.imputation.diagnostics import Comparison
from mgraph.result.presentable import Presentable, Sentences, explanation
from mgraph.result.reasons import Reasons
from mgraph.table.patterns import Pattern

EDGE_COLUMNS = ["source", "target", "mark", "p_value", "given", "n", "sign", "strength"]
REMOVED_COLUMNS = ["source", "target", "p_value", "given", "n", "uncorrected_p_value"]
MARK_COLUMNS = ["-->", "<--", "---", "<->", "o->", "<-o", "o-o", "--o", "o--"]
STABILITY_COLUMNS = ["source", "target", "adjacency", *MARK_COLUMNS, "untested"]
EARLIER = "(earlier visits)"
"""In a long table's m-graph, the latent node that stands for all that lies before the window."""


@dataclass(frozen=True, eq=False, repr=False)
class Result(Presentable):
    """A learned graph, with its evidence and all that happened on the way to it.

    It prints as a summary, `save` writes it to a file, and `mgraph.load` opens it again.

    Attributes
    ----------
    edges : DataFrame
        A row for each edge: `source`, `target` and `mark`; then the `p_value`, conditioning set
        `given`, rows `n` and `sign` of the test that came closest to removing it; and the
        `strength` in that test, an absolute partial correlation or its like, from 0 to 1.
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
    lags : dict
        For each node of a long table that changes, how many visits back it lies.
    dropout : list
        The waves of drop-out, each with its `columns`, `causes` and `gates`, the number
        `at_risk`, and the number that `left`.
    labels : dict
        The file's description of each column that has one, which the figure shows.
    reasons : Reasons | None
        What `why` knows of the marks and gaps. A result saved by 0.2.0 or earlier has None.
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
    lags: dict[Name, int] = field(default_factory=dict)
    dropout: list[Wave] = field(default_factory=list)
    labels: dict[Name, str] = field(default_factory=dict)
    reasons: Reasons | None = None

    @cached_property
    def graph(self) -> Graph:
        """The learned `Graph`, with a node for every input column."""
        ends = self.edges[["source", "target", "mark"]]
        kind = "pag" if self.options["search"] == "fci" else None
        edges = ends.itertuples(index=False, name=None)
        unjudged = Unjudged.in_result(self)
        if past := self._past:  # No edge into these was sought, so their gaps say nothing.
            static = [name for name in self._static if not self._follows_a_visit(name)]
            open_pairs = [*itertools.combinations(past, 2), *itertools.product(static, past)]
            unjudged = replace(unjudged, untested=[*self.untested, *open_pairs])
        return Graph(edges, self.kinds, kind=kind, unjudged=unjudged)

    @property
    def _past(self) -> list[Name]:
        return [name for name, lag in self.lags.items() if lag and name not in self.set_aside]

    @property
    def _static(self) -> list[Name]:
        return [name for name in self.kinds if name not in self.lags and name not in self.set_aside]

    def _follows_a_visit(self, name: Name) -> bool:
        return any(note.code == "static-outcomes" and name in note.columns for note in self.notes)

    @property
    def time_tiers(self) -> dict[str, list[Name]]:
        """The nodes of a long table by when they are measured, earliest first. Else it is empty."""
        if not self.lags:
            return {}
        tiers = {"Static": [name for name in self._static if not self._follows_a_visit(name)]}
        for lag in sorted(set(self.lags.values()), reverse=True):
            tiers[f"t-{lag}" if lag else "t"] = [n for n in self.lags if self.lags[n] == lag]
        return tiers | {"Outcomes": [*filter(self._follows_a_visit, self._static)]}

    @cached_property
    def mgraph(self) -> MGraph:
        """The learned graph with an indicator for each incomplete column, as an `MGraph`."""
        # Columns that are missing together have one mechanism, whose weight must count once.
        copies = [
            (MGraph.indicator(first), MGraph.indicator(other))
            for first, *others in self.missing_together
            for other in others
        ]
        in_waves = {MGraph.indicator(name) for wave in self.dropout for name in wave.columns}
        copies = [pair for pair in copies if not in_waves.issuperset(pair)]
        edges: list[tuple[Any, ...]] = [*self.graph.edges, *copies, *indicator_edges(self.dropout)]
        if past := self._past:
            edges += [(name, EARLIER) for name in self.time_tiers["Static"]]
            edges += [(EARLIER, name) for name in past]
            edges += [(EARLIER, MGraph.indicator(w.columns[0])) for w in self.dropout[:-1]]
        return MGraph(
            edges,
            self.missingness_causes,
            [EARLIER] if past else [],
            nodes=self.kinds,
            kind=self.graph.kind,
            unjudged=Unjudged.in_result(self),
            monotone=[(wave.after, wave.columns[0]) for wave in self.dropout if wave.is_monotone],
        )

    def why(self, a: Name, b: Name) -> Sentences:
        """Say why two columns have their edge and its marks, or why they have none.

        Parameters
        ----------
        a, b : str or int
            The two columns, in either order.

        Returns
        -------
        str
            Plain sentences, which tell only of tests that the search made.

        Raises
        ------
        MGraphError
            If a column is unknown, or the two are the same.
        """
        return explanation(self, a, b)

    @property
    def warnings(self) -> list[Note]:
        """The notes that put a conclusion in doubt. Each says what to do about it."""
        return [note for note in self.notes if note.severity == "warning"]
