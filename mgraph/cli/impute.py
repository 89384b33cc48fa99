"""`mgraph impute` and `mgraph plugins`."""

import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import mgraph
from mgraph._runtime.errors import MGraphError
from mgraph.cli import arguments
from mgraph.cli.arguments import ImputerName, ImputerOptions, Jobs, Seed, Texts, assignment
from mgraph.cli.source import Source

NUMBER = "imputation"


@dataclass(frozen=True)
class Equations:
    """The options of chained equations for single columns."""

    method: Annotated[
        Texts,
        Option(
            metavar="[COLUMN=]METHOD,…",
            help="pmm, norm, logreg, polyreg, polr or rf; nothing to leave a column. Repeatable.",
        ),
    ] = None
    predictors: Annotated[
        Texts, Option(metavar="[COLUMN=]A,B,…", help="The only predictors to use. Repeatable.")
    ] = None
    formulas: Annotated[
        Texts,
        Option(
            "--formulas",
            "--formula",
            metavar="COLUMN=FORMULA",
            help="How a derived column is computed, such as bmi=weight/height^2. Repeatable.",
        ),
    ] = None
    bounds: Annotated[
        Texts, Option(metavar="COLUMN=LOW,HIGH", help="An end may be left empty. Repeatable.")
    ] = None
    delta: Annotated[
        Texts,
        Option(metavar="COLUMN=SHIFT,…", help="Shift imputed values, or log odds. Repeatable."),
    ] = None
    maxit: Annotated[
        int | None, Option(help="The sweeps before a chain's first table.  [default: 8]")
    ] = None

    def keywords(self, columns: list[str]) -> dict[str, Any]:
        def assignments(option: str, texts: Texts) -> dict[str, str]:
            return dict(assignment(option, text) for text in texts or ())

        def number(option: str, text: str) -> float | None:
            return arguments.numbers(option, [text])[0] if text else None

        methods = arguments.all_items(self.method)
        is_for_all = len(methods) == 1 and "=" not in methods[0]
        own = [text for text in self.predictors or () if "=" in text]
        shared = arguments.all_items([text for text in self.predictors or () if text not in own])
        listed = {
            name: arguments.items(text) for name, text in assignments("--predictors", own).items()
        }
        shifts = assignments("--delta", arguments.all_items(self.delta))
        return {
            "method": methods[0] if is_for_all else assignments("--method", methods),
            "predictors": dict.fromkeys(columns if shared else (), shared) | listed,
            "formulas": assignments("--formulas", self.formulas),
            "bounds": {
                name: [number("--bounds", end) for end in arguments.items(text)]
                for name, text in assignments("--bounds", self.bounds).items()
            },
            "delta": {name: number("--delta", text) for name, text in shifts.items()},
            "maxit": self.maxit,
        }


@arguments.with_groups
def impute(
    source: Source,
    equations: Equations,
    out: Annotated[
        Path,
        Option(help="A .csv file for all the tables. With {} in its name, a file for each."),
    ],
    long: Annotated[
        bool, Option("--long", help="Write mice's long format, which R's as.mids reads.")
    ] = False,
    traces: Annotated[
        Path | None, Option(help="A .png, .svg or .pdf file for the chains' trace plots.")
    ] = None,
    imputer: ImputerName = "auto",
    option: ImputerOptions = None,
    m: Annotated[int, Option("--m", "-m", help="The number of imputations.")] = 20,
    fill_gated: Annotated[
        bool, Option("--fill-gated", help="Fill the cells behind a gate too.")
    ] = False,
    weights: arguments.Weights = None,
    strata: arguments.Strata = None,
    clusters: arguments.Clusters = None,
    subject: arguments.Subject = None,
    time: arguments.Time = None,
    lags: arguments.Lags = 1,
    seed: Seed = 0,
    n_jobs: Jobs = None,
) -> None:
    """Write completed copies of a table."""
    from mgraph.io.imputations import Sheets
    from mgraph.io.tables.reading import read_as_written

    paths = [out.parent.joinpath(out.name.replace("{}", str(number + 1))) for number in range(m)]
    arguments.check_outputs(paths, [".csv"], source.path)
    arguments.check_outputs([traces] if traces else [], [".png", ".svg", ".pdf"], source.path)
    if long and "{}" in out.name:
        raise MGraphError("--long writes one file, so --out cannot have {} in its name.")
    chosen = arguments.imputer_from(imputer, option)
    if source.plan[1].get("sample_size") is not None:
        raise MGraphError("A covariance matrix has no cells to impute.")
    data = source.read()
    if long and (".imp" in data or ".id" in data):
        raise MGraphError("A column is already named '.imp' or '.id'. Leave it out with --columns.")
    stacked = m > 1 and "{}" not in out.name and not long
    if stacked and NUMBER in data:
        raise MGraphError(f"A column is already named {NUMBER!r}. Put {{}} in the name of --out.")
    with warnings.catch_warnings(action="ignore"):
        tables = mgraph.impute(
            data,
            imputer=chosen,
            m=m,
            fill_gated=fill_gated,
            weights=weights,
            strata=strata,
            clusters=clusters,
            subject=subject,
            time=time,
            lags=lags,
            seed=seed,
            n_jobs=n_jobs,
            **equations.keywords(list(data)),
        )
    if traces:
        mgraph.plot_traces(tables, traces)
    for table in (data, *tables):
        table.attrs = {}  # pandas would copy them at every step.
    if long:
        Sheets.for_r(tables, data).write(out, range(m + 1), ".imp")
    else:
        written = read_as_written(source.path, source.plan[1])
        sheets = Sheets.as_written(tables, data, written, not source.plan[1].get("columns"))
        if stacked:
            sheets.write(out, range(1, m + 1), NUMBER)
        for number, path in enumerate([] if stacked else paths, start=1):
            sheets.write(path, [number])
    print(*tables.notes, sep="\n", end="\n" if tables.notes else "", file=sys.stderr)
    print(f"Wrote {m} imputations by {tables.imputer} to {out}")


def plugins() -> None:
    """List the installed imputers and tests, with the reason for any that is broken."""
    from mgraph.imputation.registry import installed_imputers
    from mgraph.independence.registry import installed_tests
    from mgraph.report.wording import aligned

    def describe(plugin: Any) -> str:
        if isinstance(plugin, MGraphError):
            return f"BROKEN: {plugin}"
        kinds = "all kinds" if len(plugin.kinds) == 4 else ", ".join(sorted(plugin.kinds))
        improper = "" if getattr(plugin, "proper", True) else " Its draws are not proper."
        return f"For {kinds}. {getattr(plugin, 'assumptions', '')}{improper}"

    groups: dict[str, dict] = {"Imputers": installed_imputers(), "Tests": installed_tests()}
    for title, found in groups.items():
        rows = [(f"  {name}", describe(plugin)) for name, plugin in found.items()]
        print(title, *aligned(rows), sep="\n")
