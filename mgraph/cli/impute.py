"""`mgraph impute` and `mgraph plugins`."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import mgraph
from mgraph._runtime.errors import MGraphError
from mgraph.cli import arguments
from mgraph.cli.arguments import ImputerName, ImputerOptions, Jobs, Seed
from mgraph.cli.source import Source
from mgraph.io.files import as_spreadsheet_text, write_csv

if TYPE_CHECKING:
    import pandas as pd

    from mgraph.io.tables.contents import Contents

NUMBER = "imputation"
PLAIN = r"[-+]?\d*\.?\d*([eE][-+]?\d+)?"
"""A number as any program reads it."""


@arguments.with_groups
def impute(
    source: Source,
    out: Annotated[
        Path,
        Option(help="A .csv file for all the tables. With {} in its name, a file for each."),
    ],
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
    import pandas as pd

    from mgraph.io.tables.reading import read_as_written

    paths = [out.parent.joinpath(out.name.replace("{}", str(number + 1))) for number in range(m)]
    arguments.check_outputs(paths, [".csv"], source.path)
    chosen = arguments.imputer_from(imputer, option)
    if source.plan[1].get("sample_size") is not None:
        raise MGraphError("A covariance matrix has no cells to impute.")
    data = source.read()
    stacked = m > 1 and "{}" not in out.name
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
        )
    texts = _as_texts(
        tables,
        data,
        read_as_written(source.path, source.plan[1]),
        bool(source.plan[1].get("columns")),
    )
    if stacked:
        together = pd.concat(dict(enumerate(texts, start=1)), names=[NUMBER]).reset_index(NUMBER)
        write_csv(together, out)
    else:
        for text, path in zip(texts, paths, strict=True):
            write_csv(text, path)
    print(*tables.notes, sep="\n", end="\n" if tables.notes else "", file=sys.stderr)
    print(f"Wrote {m} imputations by {tables.imputer} to {out}")


def _as_texts(
    tables: "list[pd.DataFrame]", data: "pd.DataFrame", written: "Contents", chosen_only: bool
) -> "list[pd.DataFrame]":
    """The completed tables as text, with the unnamed columns and empty rows of the file."""
    import pandas as pd

    fields = written.fields
    if chosen_only:
        fields = [field for name in data for field in fields if field.name == name]
    by_column = []
    for field in fields:
        if name := field.name:
            cells = data[name] if field.value_labels else field.cells
            by_column.append(_as_text([t[name] for t in tables], data[name], _spelt(cells)))
        else:
            text = _spelt(field.cells)
            by_column.append(
                [text.where(text.str.fullmatch(PLAIN), text.map(as_spreadsheet_text))] * len(tables)
            )
    header = [as_spreadsheet_text(field.name) for field in fields]
    # Empty rows below a summary of the table went with it.
    empty_rows = [row for above, row in enumerate(written.empty_rows) if row - above <= len(data)]
    every_row = pd.RangeIndex(len(data) + len(empty_rows))
    return [
        pd.DataFrame(dict(enumerate(cells)), dtype=object)
        .set_axis(every_row.drop(empty_rows))
        .reindex(every_row)
        .set_axis(header, axis="columns")
        for cells in zip(*by_column, strict=True)
    ]


def _spelt(cells: "pd.Series") -> "pd.Series":
    text = cells.astype(object).where(cells.notna(), "").astype(str).str.strip()
    return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text


def _as_text(columns: "list[pd.Series]", read: "pd.Series", text: "pd.Series") -> list[Any]:
    """One column of each table. Observed cells stay as written, with an ID's leading zeros."""
    seen = read.notna()
    dtype = read.cat.categories.dtype if read.dtype == "category" else read.dtype
    if dtype.kind in "iuf":
        # Numbers with a decimal comma or a thousands mark are respelt. Units and limits stay.
        plain = text.str.fullmatch(PLAIN) & seen
        numbers = read.astype(float)
        plain &= (text.where(plain).astype(float) - numbers).abs() <= 1e-9 * numbers.abs()
        plain |= seen & text.str.contains(
            "[^-+−0-9.,eE'\N{RIGHT SINGLE QUOTATION MARK} \u00a0\u202f]"
        )
        text = text.where(plain, numbers[~plain].map(_spell_number))
    elif dtype.kind in "mM":
        # Dates are all respelt as ISO 8601, so that a column has one form.
        spelt = (c.astype(str).str.removeprefix("0 days ").where(c.notna()) for c in columns)
        return [column.to_numpy(object) for column in spelt]
    else:
        text = text.map(as_spreadsheet_text)
    # An imputed value is spelt as the file first spells it: TRUE, say, and not True.
    spellings = dict(zip(read[seen].tolist()[::-1], text[seen][::-1], strict=True))
    holes, copies = ~seen.to_numpy(), []
    for column in columns:
        copies.append(text.to_numpy(object, copy=True))
        imputed = column[holes]
        copies[-1][holes] = [
            "" if is_missing else spellings.get(cell) or _spell_number(cell)
            for cell, is_missing in zip(imputed.tolist(), imputed.isna(), strict=True)
        ]
    return copies


def _spell_number(number: float) -> str:
    return repr(float(number)).removesuffix(".0") if number == number else ""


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
