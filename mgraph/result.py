"""What `discover` returns, and its saved format."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mgraph.errors import MGraphError, Name, check_known
from mgraph.files import FilePath, as_spreadsheet_text, replacing, write_csv
from mgraph.graph.graph import Graph
from mgraph.graph.knowledge import Knowledge
from mgraph.graph.missingness_graph import MGraph
from mgraph.report.summary import summarise

EDGE_COLUMNS = ["source", "target", "mark", "p_value", "given", "n", "sign"]
REMOVED_COLUMNS = ["source", "target", "p_value", "given", "n", "uncorrected_p_value"]
SUFFIXES = (".csv", ".json")

FORMAT, VERSION = "mgraph-result", 1
_FRAMES = {"edges": EDGE_COLUMNS, "removed": REMOVED_COLUMNS}
_PAIR_LISTS = ("untested", "disputed")
# JSON keys are always text and a column's name may be a number, so these are saved as pairs.
_BY_COLUMN = ("missingness_causes", "gates", "derived", "kinds", "set_aside", "missing_cells")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A learned graph, with its evidence and all that happened on the way to it."""

    #: Each edge, with the test that came closest to removing it.
    edges: pd.DataFrame
    #: The edges of test-wise deletion that the correction removed.
    removed: pd.DataFrame
    #: Pairs that no test could judge: neither edges nor gaps.
    untested: list[tuple[Name, Name]]
    #: Required edges that the data reject.
    disputed: list[tuple[Name, Name]]
    #: Orientations that lost to stronger ones.
    conflicts: list[str]
    missingness_causes: dict[Name, list[Name]]
    #: For each follow-up column, the conditions under which it is never observed.
    gates: dict[Name, list[str]]
    #: For each derived column, the sets that determine it.
    derived: dict[Name, list[list[Name]]]
    #: Every input column, in order.
    kinds: dict[Name, str]
    set_aside: dict[Name, str]
    rows: int
    missing_cells: dict[Name, int]
    #: Whether a limit on depth or time cut the search short.
    partial: bool
    notes: list[str]
    options: dict[str, Any]
    knowledge: Knowledge

    @cached_property
    def graph(self) -> Graph:
        ends = self.edges[["source", "target", "mark"]]
        return Graph(ends.itertuples(index=False, name=None), self.kinds)

    @cached_property
    def mgraph(self) -> MGraph:
        return MGraph(self.graph.edges, self.missingness_causes, nodes=self.kinds)

    def summary(self) -> str:
        return summarise(self)

    __repr__ = summary

    def save(self, path: FilePath) -> None:
        """Write the edges to a .csv file, or the whole result to a .json file."""
        suffix = Path(path).suffix.lower()
        check_known(f"suffix for {path}:", [suffix or ".json"], SUFFIXES)
        if suffix == ".csv":
            given = self.edges["given"].map(lambda names: "; ".join(map(str, names)))
            table = self.edges.assign(given=given)
            for column in ("source", "target", "given"):
                table[column] = table[column].map(as_spreadsheet_text)
            write_csv(table, path)
            return
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in _FRAMES:
            frame = saved[name].astype(object)
            saved[name] = frame.where(frame.notna(), None).to_dict("records")
        saved |= {name: list(saved[name].items()) for name in _BY_COLUMN}
        saved["knowledge"] = {
            name: getattr(self.knowledge, name) for name in ("tiers", "required", "forbidden")
        }
        text = json.dumps({"format": FORMAT, "version": VERSION, **saved}, indent=1, default=int)
        with replacing(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")


def load(path: FilePath) -> Result:
    """Open a result that `Result.save` wrote as JSON."""
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved.pop("format") != FORMAT:
            raise ValueError("another format")
        if (version := saved.pop("version")) > VERSION:
            raise MGraphError(f"{path} has format version {version}. Upgrade mgraph to open it.")
        for name, columns in _FRAMES.items():
            rows = [{**row, "given": tuple(row["given"])} for row in saved[name]]
            saved[name] = pd.DataFrame(rows, columns=columns).astype({"p_value": float})
        saved |= {name: [(a, b) for a, b in saved[name]] for name in _PAIR_LISTS}
        saved |= {name: dict(saved[name]) for name in _BY_COLUMN}
        return Result(**{**saved, "knowledge": Knowledge(**saved["knowledge"])})
    except MGraphError:
        raise
    except OSError as error:
        raise MGraphError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MGraphError(f"{path} is not a saved mgraph result ({error!r}).") from error
