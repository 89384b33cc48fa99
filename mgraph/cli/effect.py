"""`mgraph effect`."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import mgraph
from mgraph._runtime.errors import MGraphError
from mgraph.cli import arguments
from mgraph.cli.discover import Search, TableOut, graph_from
from mgraph.cli.source import Known, Source
from mgraph.io.files import as_spreadsheet_text, write_csv

if TYPE_CHECKING:
    import pandas as pd

NO_PATH = "(no causal path)"


@arguments.with_groups
def effect(
    source: Source,
    exposure: Annotated[str, Option(metavar="COLUMN", help="The cause.")],
    outcome: Annotated[str, Option(metavar="COLUMN", help="A number, or two labels.")],
    known: Known,
    how: Search,
    graph: Annotated[
        Path | None, Option(help="A saved .json result, or a graph file.  [default: learn one]")
    ] = None,
    kind: Annotated[
        str, Option("--graph-kind", help="What a graph file holds: auto, dag, cpdag, mag or pag.")
    ] = "auto",
    level: Annotated[float, Option(help="The coverage of the intervals.")] = 0.95,
    resamples: Annotated[
        int | None, Option(help="Searches that widen the intervals.  [default: 10]")
    ] = None,
    out: TableOut = None,
) -> None:
    """Estimate how much an exposure changes an outcome, with an interval."""
    from mgraph.report.wording import aligned, printable

    arguments.check_outputs([out] if out else [], [".csv"], source.path)
    if source.plan[1].get("sample_size") is not None:
        raise MGraphError("An effect needs rows of data, and not a covariance matrix.")
    data, options = how.inputs(source, known)
    # A default is no choice, so it gives way to a saved result's own, and is no option of a search.
    options = {name: own for name, own in options.items() if own != getattr(Search, name, None)}
    if graph and known == Known():
        del options["knowledge"]
    given: dict[str, Any] = {"kind": kind, "level": level, "resamples": resamples, "progress": True}
    with warnings.catch_warnings(action="ignore"):
        table = mgraph.effect(
            data, exposure, outcome, graph=graph_from(graph) if graph else None, **given | options
        )
    texts = table.assign(adjustment=[*map(_listed, table["adjustment"])])
    if out:
        write_csv(texts.map(as_spreadsheet_text), out)
    print("\n".join(map(printable, aligned(_cells(texts)))), flush=True)
    for note in sorted(table.attrs["notes"], key=lambda note: note.severity == "warning"):
        print(printable("Warning: " * (note.severity == "warning") + note), file=sys.stderr)


def _listed(adjustment: list | None) -> str:
    return NO_PATH if adjustment is None else ", ".join(map(str, adjustment))


def _cells(table: "pd.DataFrame") -> list[list[str]]:
    rows = [
        [contrast, *(f"{figure:.4g}" for figure in figures), adjustment or "(nothing)"]
        for contrast, *figures, adjustment in table.itertuples(index=False)
    ]
    return [[*table.columns], *rows]
