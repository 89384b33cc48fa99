"""`mgraph simulate` and `mgraph benchmark`."""

import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import mgraph
from mgraph._runtime.errors import MGraphError
from mgraph.cli import arguments
from mgraph.cli.arguments import Seed, Texts
from mgraph.io.files import write_csv

SHOWN = {
    "method": "method",
    "shd": "SHD",
    "shd_ratio": "of peer's",
    "wrong_marks": "wrong marks",
    "adjacency_precision": "adj P",
    "adjacency_recall": "adj R",
    "arrow_precision": "arrow P",
    "arrow_recall": "arrow R",
    "cause_precision": "cause P",
    "cause_recall": "cause R",
    "seconds": "seconds",
    "speedup": "speed-up",
    "crashes": "crashes",
}


@dataclass(frozen=True)
class Variation:
    """The options of `mgraph.simulate` that a benchmark holds fixed."""

    degree: Annotated[float, Option(help="The mean number of neighbours.")] = 2.0
    incomplete: Annotated[float, Option(help="The share of the variables with missing cells.")] = (
        0.5
    )
    missing_rate: Annotated[
        float | None, Option(help="The share of their cells that is missing.")
    ] = None
    causes: Annotated[int, Option(help="Causes for each indicator.")] = 1
    link: Annotated[str, Option(help="step or logistic.")] = "step"
    noise: Annotated[str, Option(help="gaussian, exponential or uniform.")] = "gaussian"
    columns: Annotated[str, Option(help="continuous, discrete or mixed.")] = "continuous"
    latents: Annotated[int, Option(help="Unobserved confounders.")] = 0
    skew: Annotated[float, Option(help="The share of the numbers that are skewed.")] = 0.0
    curves: Annotated[float, Option(help="The share of their effects that are curved.")] = 0.0
    interactions: Annotated[
        float, Option(help="The share of the columns in which two parents interact.")
    ] = 0.0
    gates: Annotated[int, Option(help="Added yes/no questions, each with a follow-up.")] = 0
    totals: Annotated[int, Option(help="Added sums of three columns.")] = 0
    like: Annotated[
        Path | None, Option(help="A real table, whose values are resampled on a known graph.")
    ] = None

    def options(self) -> dict[str, Any]:
        return asdict(self) | {"like": self.like and mgraph.read_table(self.like)}


@dataclass(frozen=True)
class Survey:
    """The options of `mgraph.simulate` that say how the rows are sampled."""

    selection: Annotated[int, Option(help="Pairs of columns on which sampling depends.")] = 0
    strata: Annotated[int, Option(help="The number of strata.")] = 0
    clusters: Annotated[int, Option(help="The number of clusters.")] = 0
    cluster_share: Annotated[float, Option(help="Their share of each column's noise.")] = 0.3


@dataclass(frozen=True)
class Cohort:
    """The options of `mgraph.simulate` that make a cohort, whose subjects are the `rows`."""

    visits: Annotated[int, Option(help="Visits for each subject.")] = 1
    level_share: Annotated[float, Option(help="The share of the noise that lasts.")] = 0.3
    dropout: Annotated[float, Option(help="The share who drop out by the last visit.")] = 0.0
    death: Annotated[float, Option(help="The share who would die by then.")] = 0.0
    wide: Annotated[bool, Option("--wide", help="A row for each subject, not each visit.")] = False


@arguments.with_groups
def simulate(
    out: Annotated[Path, Option(help="The .csv file for the table.")],
    truth: Annotated[Path | None, Option(help="A .csv file for the m-graph's edges.")] = None,
    variables: int = 20,
    rows: int = 1000,
    mechanism: Annotated[str, Option(help="mar, mnar, mcar, self-masking or none.")] = "mar",
    *,
    variation: Variation,
    survey: Survey,
    cohort: Cohort,
    seed: Seed = 0,
) -> None:
    """Write a table with missing values, drawn from a random m-graph."""
    import pandas as pd

    arguments.check_outputs([out, *([truth] if truth else [])], [".csv"], variation.like)
    if truth and truth.resolve() == out.resolve():
        raise MGraphError("--out and --truth must be different files.")
    simulation = mgraph.simulate(
        variables,
        rows,
        mechanism=mechanism,
        seed=seed,
        **variation.options(),
        **asdict(survey),
        **asdict(cohort),
    )
    write_csv(simulation.data, out)
    if truth:
        edges = simulation.mgraph.graph.edges
        write_csv(pd.DataFrame(edges, columns=["source", "target", "mark"]), truth)


@arguments.with_groups
def benchmark(
    out: Annotated[Path, Option(help="The folder for the tables and the plot.")] = Path(
        "benchmark-results"
    ),
    paper: Annotated[bool, Option("--paper", help="The MVPC paper's whole experiment.")] = False,
    variables: Annotated[Texts, Option(metavar="N,…", help="[default: 20]")] = None,
    rows: Annotated[Texts, Option(metavar="N,…", help="[default: 1000,10000]")] = None,
    mechanisms: Annotated[Texts, Option(metavar="NAME,…", help="[default: mar,mnar]")] = None,
    methods: Annotated[
        Texts,
        Option(
            metavar="NAME,…",
            help="[default: ours, and both sides' MVPC and TD-PC; FCI with latents]",
        ),
    ] = None,
    graphs: Annotated[int, Option(help="Random graphs for each setting.")] = 5,
    alpha: float = 0.01,
    *,
    variation: Variation,
    seed: Seed = 0,
) -> None:
    """Compare accuracy and time with causal-learn, on simulated tables."""
    from mgraph.evaluation.benchmark import PAPER, SETTING, summarise_runs
    from mgraph.report.benchmark_plot import plot_benchmark

    given = {"variables": variables, "rows": rows, "mechanisms": mechanisms, "methods": methods}
    grid: dict[str, Any] = dict(PAPER) if paper else {}
    for name, texts in given.items():
        if texts:
            grid[name] = [int(i) if i.isdecimal() else i for i in arguments.all_items(texts)]
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MGraphError(f"Cannot make the folder {out}: {error.strerror}.") from error
    last_shown = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal last_shown
        if time.monotonic() > last_shown + 10:
            last_shown = time.monotonic()
            print(f"{done} of {total} runs", file=sys.stderr, flush=True)

    runs = mgraph.benchmark(
        **grid, graphs=graphs, alpha=alpha, seed=seed, variation=variation.options(), progress=show
    )
    summary = summarise_runs(runs)
    write_csv(runs, out / "runs.csv")
    write_csv(summary, out / "summary.csv")
    plot_benchmark(summary, out / "benchmark.png")
    for (size, mechanism, length), part in summary.groupby(SETTING, sort=False):
        print(f"{size} variables, {mechanism.upper()}, {length:,} rows, {graphs} graphs")
        shown = part[list(SHOWN)].rename(columns=SHOWN)
        print(shown.to_string(index=False, na_rep="", float_format="{:.3f}".format), end="\n\n")
    print(f"Ratios are to causal-learn's MVPC, or its FCI. Tables and plot: {out}")
