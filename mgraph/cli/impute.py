"""`mgraph impute` and `mgraph plugins`."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import mgraph
from mgraph.cli import arguments
from mgraph.cli.arguments import (
    Columns,
    Encoding,
    ImputerName,
    ImputerOptions,
    Jobs,
    Kinds,
    Levels,
    MissingCodes,
    Seed,
)
from mgraph.errors import MGraphError
from mgraph.files import as_spreadsheet_text, write_csv

if TYPE_CHECKING:
    import pandas as pd

NUMBER = "imputation"


def impute(
    file: Annotated[Path, Argument(help="A CSV or TSV file with a header.")],
    out: Annotated[
        Path,
        Option(help="A .csv file for all the tables. With {} in its name, a file for each."),
    ],
    imputer: ImputerName = "auto",
    option: ImputerOptions = None,
    m: Annotated[int, Option("--m", "-m", help="The number of imputations.")] = 20,
    columns: Columns = None,
    missing_codes: MissingCodes = None,
    kinds: Kinds = None,
    levels: Levels = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    n_jobs: Jobs = None,
) -> None:
    """Write completed copies of a table."""
    import pandas as pd

    from mgraph.table.reading import read_as_written

    paths = [out.parent.joinpath(out.name.replace("{}", str(number + 1))) for number in range(m)]
    arguments.check_outputs(paths, [".csv"], file)
    chosen = arguments.imputer_from(imputer, option)
    data = arguments.read_file(file, columns, missing_codes, kinds, levels, encoding)
    stacked = m > 1 and "{}" not in out.name
    if stacked and NUMBER in data:
        raise MGraphError(f"A column is already named {NUMBER!r}. Put {{}} in the name of --out.")
    with arguments.announcing_compilation(), warnings.catch_warnings(action="ignore"):
        tables = mgraph.impute(data, imputer=chosen, m=m, seed=seed, n_jobs=n_jobs)
    written = read_as_written(file, encoding)
    texts = [_as_text(table, data, written) for table in tables]
    if stacked:
        together = pd.concat(dict(enumerate(texts, start=1)), names=[NUMBER]).reset_index(NUMBER)
        write_csv(together, out)
    else:
        for text, path in zip(texts, paths, strict=True):
            write_csv(text, path)
    print(*tables.notes, sep="\n", end="\n" if tables.notes else "", file=sys.stderr)
    print(f"Wrote {m} imputations by {tables.imputer} to {out}")


def _as_text(
    table: "pd.DataFrame", data: "pd.DataFrame", written: "pd.DataFrame"
) -> "pd.DataFrame":
    """Observed numbers keep their digits, such as an ID's leading zeros."""
    text = table.copy()
    for name, cells in table.items():
        if cells.dtype.kind in "iuf" or (
            cells.dtype == "category" and cells.cat.categories.dtype.kind in "iuf"
        ):
            numbers = cells.astype(float)
            spelt = numbers.map(lambda number: repr(number).removesuffix(".0"), na_action="ignore")
            original = written[name].str.strip()
            # Numbers with other marks, such as a decimal comma, are all respelt.
            plain = original.str.fullmatch(r"[-+]?\d*\.?\d*([eE][-+]?\d+)?") & data[name].notna()
            plain &= (original.where(plain).astype(float) - numbers).abs() <= 1e-9 * numbers.abs()
            text[name] = original.where(plain, spelt)
        else:
            # Each label is spelt as the file first spells it: TRUE, say, and not True.
            seen = data[name].notna()
            spelling = dict(
                zip(cells[seen][::-1], written[name][seen][::-1].str.strip(), strict=True)
            )
            labels = written[name].str.strip().where(seen, cells.astype(object).map(spelling))
            text[name] = labels.map(as_spreadsheet_text)
    return text.rename(columns=as_spreadsheet_text)


def plugins() -> None:
    """List the installed imputers and tests, with the reason for any that is broken."""
    from mgraph.imputation.registry import installed_imputers
    from mgraph.independence.registry import installed_tests
    from mgraph.report.summary import aligned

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
