"""`mgraph discover`, and the commands that repeat it or read its result."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import mgraph
from mgraph._runtime.errors import MGraphError
from mgraph.cli import arguments
from mgraph.cli.arguments import ImputerName, ImputerOptions, Jobs, Progress, Seed, Texts
from mgraph.cli.source import Known, Source
from mgraph.io.files import as_spreadsheet_text, write_csv

if TYPE_CHECKING:
    import pandas as pd

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run the jobs on.")
]
TableOut = Annotated[Path | None, Option(help="A .csv file for the table.")]


@dataclass(frozen=True)
class Search:
    """The options of `mgraph.discover`."""

    search: Annotated[str, Option(help="auto, boss, pc or fci.")] = "auto"
    missing: Annotated[
        str, Option(help="auto, mvpc, permc, drw, testwise, listwise or impute.")
    ] = "auto"
    test: Annotated[
        str, Option(help="auto, fisherz, gsq, chisq, mixed, rcot, kci or a plugin.")
    ] = "auto"
    imputer: ImputerName = "auto"
    option: ImputerOptions = None
    m: Annotated[
        int | None, Option("--m", "-m", help="The number of imputations.  [default: up to 20]")
    ] = None
    alpha: Annotated[float | None, Option(help="The level of the tests.  [default: 0.01]")] = None
    colliders: Annotated[str, Option(help="max-p, sepset, conservative or majority.")] = "max-p"
    max_depth: Annotated[int | None, Option(help="The largest conditioning set.")] = None
    restarts: Annotated[int | None, Option(help="Starts for boss.  [default: up to 20]")] = None
    time_limit: Annotated[float | None, Option(help="Seconds, then a partial result.")] = None
    weights: arguments.Weights = None
    strata: arguments.Strata = None
    clusters: arguments.Clusters = None
    subject: arguments.Subject = None
    time: arguments.Time = None
    lags: arguments.Lags = 1
    seed: Seed = 0
    n_jobs: Jobs = None
    progress: Progress = True

    def inputs(self, source: Source, known: Known) -> tuple["pd.DataFrame", dict[str, Any]]:
        """Read the table, and return it with the options that are not left to the library."""
        options = asdict(self)
        options["imputer"] = arguments.imputer_from(self.imputer, options.pop("option"))
        data = source.read()
        given = {name: value for name, value in options.items() if value not in (None, "auto")}
        return data, given | {"knowledge": known.about(data, source)}


@arguments.with_groups
def discover(
    source: Source,
    known: Known,
    how: Search,
    bootstrap: Annotated[
        int | None, Option(metavar="N", help="Resamples, for the stability of each edge.")
    ] = None,
    scheduler: Scheduler = None,
    out: Annotated[
        list[Path] | None,
        Option(
            help=".html for a report, .csv for the edges, .json for everything; .png, .svg or .pdf "
            "for the figure; .dot, .graphml, .dagitty or .tetrad for the graph. Repeatable."
        ),
    ] = None,
    details: Annotated[
        bool, Option("--details", help="Also list the conflicts and the routine notes.")
    ] = False,
) -> None:
    """Learn a causal graph, and the causes of the missing values."""
    from mgraph.report.output import SUFFIXES

    arguments.check_outputs(out or (), SUFFIXES, source.path, source.study_file, known.knowledge)
    if scheduler and bootstrap is None:
        raise MGraphError("--scheduler runs the jobs of --bootstrap, which is not given.")
    data, options = how.inputs(source, known)
    if bootstrap is None:
        result = mgraph.discover(data, **options)
    else:
        result = mgraph.stability(data, resamples=bootstrap, scheduler=scheduler, **options)
    failures = []
    for path in out or ():  # One file that cannot be written must not cost the others.
        try:
            result.save(path)
        except MGraphError as error:
            failures.append(str(error))
    print(result.summary(details))
    if failures:
        raise MGraphError(" ".join(failures))


@arguments.with_groups
def sweep(
    source: Source,
    known: Known,
    how: Search,
    alphas: Annotated[Texts, Option(metavar="A,B,…", help="[default: 0.001,0.01,0.05]")] = None,
    strategies: Annotated[
        Texts, Option(metavar="NAME,…", help="[default: testwise,mvpc,impute]")
    ] = None,
    scheduler: Scheduler = None,
    out: TableOut = None,
) -> None:
    """Show each edge across several alphas and strategies."""
    arguments.check_outputs([out] if out else [], [".csv"], source.path)
    data, options = how.inputs(source, known)
    options |= {"alphas": arguments.numbers("--alphas", alphas)} if alphas else {}
    options |= {"strategies": arguments.all_items(strategies)} if strategies else {}
    _show(mgraph.sweep(data, scheduler=scheduler, **options), out, "No setting finds an edge.")


@arguments.with_groups
def self_masking(
    source: Source,
    known: Known,
    how: Search,
    column: Annotated[str, Option(help="The column that may cause its own missingness.")],
    shifts: Annotated[
        Texts, Option(metavar="A,B,…", help="In standard deviations.  [default: from -1 to 1]")
    ] = None,
    scheduler: Scheduler = None,
    out: TableOut = None,
) -> None:
    """Shift one column's imputations, and show the edges that change."""
    arguments.check_outputs([out] if out else [], [".csv"], source.path)
    data, options = how.inputs(source, known)
    options |= {"shifts": arguments.numbers("--shifts", shifts)} if shifts else {}
    _show(
        mgraph.self_masking(data, column, scheduler=scheduler, **options), out, "No edge changes."
    )


def _show(table: "pd.DataFrame", out: Path | None, if_empty: str) -> None:
    from mgraph.report.wording import aligned, printable

    if out:
        names = {end: table[end].map(as_spreadsheet_text) for end in ("source", "target")}
        write_csv(table.assign(**names), out)
    rows = [[*map(str, row)] for row in [table.columns, *table.round(2).itertuples(index=False)]]
    print("\n".join(map(printable, aligned(rows))) if len(table) else if_empty)
    if partial := table.attrs["partial"]:
        print(f"PARTIAL: a limit cut the search short for {', '.join(map(str, partial))}.")


def graph_from(file: Path) -> Any:
    return mgraph.load(file) if file.suffix.lower() == ".json" else mgraph.read_graph(file)


def adjust(
    file: Annotated[Path, Argument(help="A saved .json result, or a graph file.")],
    exposure: Annotated[str, Option()],
    outcome: Annotated[str, Option()],
    exclude: Annotated[Texts, Option(metavar="A,B,…", help="Columns not to adjust for.")] = None,
    kind: Annotated[
        str, Option(help="What a graph file holds: auto, dag, cpdag, mag or pag.")
    ] = "auto",
) -> None:
    """Find the columns to adjust for, to estimate the effect of an exposure on an outcome."""
    from mgraph.report.wording import printable

    graph = graph_from(file)
    nodes = {str(node): node for node in getattr(graph, "graph", graph).nodes}
    ends = [nodes.get(name, name) for name in (exposure, outcome, *arguments.all_items(exclude))]
    found = mgraph.adjustment_set(graph, ends[0], ends[1], exclude=ends[2:], kind=kind)
    print(printable(repr(found)))


def why(
    file: Annotated[Path, Argument(help="A saved .json result.")],
    a: Annotated[str, Argument(help="A column.")],
    b: Annotated[str, Argument(help="Another column.")],
) -> None:
    """Say why two columns have their edge, or why they have none."""
    result = mgraph.load(file)
    columns = {str(name): name for name in result.kinds}
    print(result.why(columns.get(a, a), columns.get(b, b)))
