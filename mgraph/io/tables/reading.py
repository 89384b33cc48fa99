"""Reading a table from a file, whose suffix gives the format."""

import importlib
import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import (
    MGraphError,
    as_list,
    check_known,
    check_mapping,
    check_whole,
    checks_keywords,
)
from mgraph._runtime.notes import Note
from mgraph.io.files import FilePath
from mgraph.io.tables.archives import load
from mgraph.io.tables.contents import Contents, Field, IsText
from mgraph.io.tables.labelled import with_labels
from mgraph.table.cells.reader import CellReader, merged
from mgraph.table.column import KINDS
from mgraph.table.covariance import rows_from_covariance
from mgraph.table.intake import ATTRS, as_name, as_record
from mgraph.table.missing_codes import may_hold_codes, without_sure_codes
from mgraph.table.summaries import count_summary_rows, summary_note

# Readers are named, so that a format's library is loaded only for a file in that format.
_TEXT = ("delimited", "read_delimited")
_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], _TEXT),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], ("workbooks", "read_workbook")),
    **dict.fromkeys([".parquet", ".pq"], ("parquet", "read_parquet")),
    **dict.fromkeys(
        [".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt"], ("statistical", "read_statistical")
    ),
}
_OF_FORMATS = ("encoding", "sheet", "separator", "decimal", "header_row")


@checks_keywords
def read_table(
    path: FilePath | pd.DataFrame,
    *,
    columns: Iterable[str] | None = None,
    missing_codes: Any = None,
    kinds: Mapping[Any, str] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    date_format: str | None = None,
    sample_size: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file.

    Parameters
    ----------
    path : str, path or pandas.DataFrame
        The file, whose suffix gives the format, or a folder of Parquet parts. A DataFrame is
        read by the same rules, which is how to give it the options below.
    columns : list of str, optional
        Read only these columns, in this order.
    missing_codes : list or dict, optional
        Values that mean missing: a list for all columns, or a list for each column, where the
        key ``...`` stands for all columns. In a column whose list is empty, no code is guessed.
    kinds : dict, optional
        ``"continuous"``, ``"binary"``, ``"ordinal"`` or ``"nominal"``, by column. The kinds
        travel with the DataFrame.
    levels : dict, optional
        The labels of each ordinal column, lowest first.
    encoding : str, optional
        The encoding of the file's text. Text files are UTF-8 unless this is given.
    sheet : str or int, optional
        A workbook's sheet, or a table in a zip or SAS transport file, by name or from 1.
    separator : str, optional
        One character, ``"tab"`` or ``"space"``.
    decimal : {".", ","}, optional
        The decimal mark.
    header_row : int, optional
        The line that holds the names, counted from 1, or 0 if there is none.
    date_format : str, optional
        The format of dates that are written as text, such as ``"%d/%m/%Y"``.
    sample_size : int, optional
        The number of observations, if the table is a covariance or correlation matrix. That many
        normal rows are returned, with exactly that matrix.

    Returns
    -------
    pandas.DataFrame
        The table. The file's descriptions of its columns are in ``attrs["labels"]``.

    Raises
    ------
    MGraphError
        If the file cannot be read, or could be read in two ways. The message names the option
        that settles it.

    Examples
    --------
    >>> data = mgraph.read_table("cohort.csv", missing_codes={"sbp": [0, 999]})  # doctest: +SKIP
    """
    check_mapping("kinds", kinds)
    check_mapping("levels", levels)
    check_known("decimal mark", [decimal or "."], (".", ","))
    check_whole("header_row", header_row or 0, 0)
    if (header_row or 0) > 10**9:
        raise MGraphError(f"`header_row` is {header_row}, but no file has so many lines.")
    if not isinstance(date_format or "", str):
        raise MGraphError(f"`date_format` is text such as '%d/%m/%Y', not {date_format!r}.")
    kinds = dict(kinds or {})
    check_known("kind", kinds.values(), KINDS)
    orders = {name: as_list(order) for name, order in (levels or {}).items()}
    as_text = {*orders, *(name for name, kind in kinds.items() if kind == "nominal")}
    of_format = (encoding, sheet, separator, decimal, header_row)
    contents = _read(path, as_text.__contains__, dict(zip(_OF_FORMATS, of_format, strict=True)))

    fields = {field.name: field for field in contents.fields if field.name != ""}
    names = Counter(field.name for field in contents.fields)
    chosen = list(fields) if columns is None else as_list(columns)
    codes = codes_by_column(missing_codes)
    everywhere = codes.pop(..., [])
    check_known("column", [*chosen, *kinds, *orders, *codes], fields)
    for name, times in Counter(chosen).items():
        if (count := max(times, names[name])) > 1:
            raise MGraphError(f"{count} columns are named {name!r}. Give each its own name.")

    notes, decimal, read, measures = contents.notes, decimal or contents.decimal, {}, {}
    without_codes = [name for name in codes if not codes[name]]
    for name in list(fields) if sample_size is not None else chosen:
        declared = everywhere + codes.get(name, [])
        reader = CellReader(
            name, kinds.get(name), orders.get(name), declared, decimal, date_format, notes
        )
        cells = _cells(fields[name], reader)
        if cells.dtype.kind in "iuf" and len(cells):
            if measure := _measure(fields[name], cells):
                measures[name] = measure
            if name not in without_codes and "nominal" not in (reader.kind, measure):
                cells = _without_sure_codes(name, cells, notes)
        read[name] = cells
    notes = [n for n in notes if n.code != "order-not-stored" or n.columns[0] not in orders]
    coded = [name for name in chosen if fields[name].value_labels and name not in kinds]
    if unordered := [name for name in coded if _has_unordered_levels(read[name])]:
        text = (
            f"Read as nominal, as value labels do not say if there is an order: "
            f"{', '.join(unordered)}. Read one with the kind ordinal to order it by its codes."
        )
        notes.append(Note("labels-unordered", text, unordered))
    frame = pd.DataFrame(read, copy=False)
    earlier = {}
    if isinstance(path, pd.DataFrame):
        frame.index, earlier = path.index[: len(frame)], path.attrs.get(ATTRS, {})
    if sample_size is not None:
        frame = rows_from_covariance(frame, sample_size)
        frame = frame if columns is None else frame[[name for name in chosen if name in frame]]
        text = f"The matrix was read as {sample_size} normal rows that have exactly its moments."
        notes.append(Note("covariance", text, rows=int(sample_size)))
    frame.attrs["labels"] = {name: fields[name].label for name in chosen if fields[name].label}
    # Parquet does not store the order of a categorical of numbers, but it does store `attrs`.
    frame.attrs["levels"] = {
        name: read[name].cat.categories.tolist() for name in orders if name in frame
    }
    frame.attrs[ATTRS] = {
        "kinds": {n: kind for n, kind in (earlier.get("kinds", {}) | kinds).items() if n in frame},
        "measures": earlier.get("measures", {}) | measures,
        "decimal": decimal or earlier.get("decimal"),
        "without_codes": earlier.get("without_codes", []) + without_codes,
        "notes": earlier.get("notes", []) + [as_record(note) for note in merged(notes)],
        "unread": [name for name in fields if name not in frame],
    }
    return frame


def codes_by_column(missing_codes: Any) -> dict[Any, list[str]]:
    if not isinstance(missing_codes, Mapping):
        missing_codes = {} if missing_codes is None else {...: missing_codes}
    return {name: [str(c).strip() for c in as_list(some)] for name, some in missing_codes.items()}


def _cells(field: Field, reader: CellReader) -> pd.Series:
    cells = with_labels(field, reader) if field.value_labels else field.cells
    if field.value_labels and cells.dtype.kind == "O" and cells.dtype != "category":
        reader = replace(reader, kind="nominal")  # These codes are text.
    if field.bare_na is not None and "NA" not in (reader.levels or ()) and field.bare_na.any():
        cells = cells.mask(field.bare_na)
    cells = reader.read(cells, field.is_text)
    is_ranked = cells.dtype == "category" and reader.kind == "ordinal"
    return cells.cat.as_ordered() if is_ranked else cells


def _measure(field: Field, cells: pd.Series) -> str | None:
    """The kind that SPSS records, unless the numbers plainly are amounts."""
    if field.measure in ("nominal", "ordinal"):
        is_amount = (cells % 1 > 0).any() or cells.nunique() > max(20, cells.count() / 10)
        return None if is_amount else field.measure
    return field.measure


def _without_sure_codes(name: str, cells: pd.Series, notes: list[Note]) -> pd.Series:
    values = cells.to_numpy(float, na_value=np.nan)
    if not may_hold_codes(float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        return cells
    kept = without_sure_codes(name, values, notes)
    return cells if kept is values else cells.mask(np.isnan(kept))


def read_as_written(path: FilePath, options: Mapping[str, Any]) -> Contents:
    """The file's columns before any cleaning, with the cells of a text file or a sheet as text."""
    return _read(path, lambda _: True, {name: options.get(name) for name in _OF_FORMATS})


def _read(path: FilePath | pd.DataFrame, is_text: IsText, options: dict[str, Any]) -> Contents:
    reader: Any = _from_frame
    source: Any = path
    if not isinstance(path, pd.DataFrame):
        source, options["sheet"] = load(path, options["sheet"], _READERS)
        module, function = _READERS.get(source.suffix, _TEXT)
        reader = getattr(importlib.import_module(f"mgraph.io.tables.{module}"), function)
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - inspect.signature(reader).parameters:
        if name != "decimal":  # Any format can hold numbers as text.
            what = "a DataFrame" if source is path else f"a file like {path}"
            raise MGraphError(f"`{name}` does not apply to {what}.")
        del given[name]
    contents = reader(source, is_text, **given)
    cells = {place: field.cells for place, field in enumerate(contents.fields)}
    if rows := count_summary_rows(pd.DataFrame(cells, copy=False)):
        fields = [
            replace(
                f, cells=f.cells[:-rows], bare_na=None if f.bare_na is None else f.bare_na[:-rows]
            )
            for f in contents.fields
        ]
        contents = replace(contents, fields=fields, notes=[*contents.notes, summary_note(rows)])
    return contents


def _from_frame(frame: pd.DataFrame, _: IsText) -> Contents:
    labels = frame.attrs.get("labels", {})
    has_names = frame.index.dtype.kind == "O"
    fields = [Field("", pd.Series(frame.index.to_flat_index()))] if has_names else []
    for name, cells in frame.items():
        fields.append(Field(as_name(name), cells.reset_index(drop=True).copy(), labels.get(name)))  # type: ignore[arg-type]
    return Contents(fields)


def _has_unordered_levels(cells: pd.Series) -> bool:
    return cells.dtype == "category" and not cells.cat.ordered and len(cells.cat.categories) > 2
