"""What `discover` returns."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mgraph._runtime.errors import MGraphError, Name
from mgraph.graph.graph import Graph
from mgraph.graph.knowledge import Knowledge
from mgraph.graph.missingness_graph import MGraph
from mgraph.graph.unjudged import Unjudged
from mgraph.imputation.diagnostics import Comparison
from mgraph.io import graphs as exchange
from mgraph.io.files import FilePath, as_spreadsheet_text, known_suffix, write_csv
from mgraph.io.saved import read_fields, write_fields
from mgraph.report.summary import summarise
from mgraph.table.patterns import Pattern

FIGURES = (".png", ".svg", ".pdf")
SUFFIXES = (".csv", ".json", ".html", *FIGURES, *exchange.SUFFIXES)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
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
    notes: list[str]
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

    def summary(self) -> str:
        return summarise(self)

    __repr__ = summary

    def _repr_html_(self) -> str:
        from mgraph.report.html import result_html

        return result_html(self)

    def save(self, path: FilePath) -> None:
        """Write the result, its edges, its report, its figure or its graph, by the suffix."""
        suffix = known_suffix(path, SUFFIXES) if Path(path).suffix else ".json"
        if suffix == ".json":
            write_fields({field.name: getattr(self, field.name) for field in fields(self)}, path)
        elif suffix == ".csv":
            given = self.edges["given"].map(lambda names: "; ".join(map(str, names)))
            table = self.edges.assign(given=given)
            for column in ("source", "target", "given"):
                table[column] = table[column].map(as_spreadsheet_text)
            write_csv(table, path)
        elif suffix == ".html":
            from mgraph.report.html import write_report

            write_report(self, path)
        elif suffix in FIGURES:
            from mgraph.report.plots import plot_graph

            plot_graph(self, path)
        else:
            exchange.write_graph(self.graph, path, edge_attributes=self.edges)


def load(path: FilePath) -> Result:
    """Open a result that `Result.save` wrote as JSON."""
    try:
        return Result(**read_fields(path))
    except MGraphError:
        raise
    except OSError as error:
        raise MGraphError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MGraphError(f"{path} is not a saved mgraph result ({error!r}).") from error
