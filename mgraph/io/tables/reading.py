"""Reading a table from a file, whose suffix gives the format."""

import importlib
import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mgraph._runtime.errors import (
    MGraphError,
    Name,
    as_list,
    check_known,
    check_mapping,
    check_whole,
    checks_keywords,
)
from mgraph._runtime.notes import Note
from mgraph.io.files import FilePath, check_readable
from mgraph.io.tables.cleaning import Cleaner
from mgraph.io.tables.contents import Contents, IsText
from mgraph.table.column import KINDS
from mgraph.table.intake import ATTRS, as_record

# By name, so that a format's library is loaded only for a file in that format.
_TEXT = ("delimited", "read_delimited")
_WORKBOOK = ("workbooks", "read_workbook")
_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _WORKBOOK),
    **dict.fromkeys([".parquet", ".pq"], ("stored", "read_parquet")),
    **dict.fromkeys([".dta", ".sav", ".zsav", ".sas7bdat", ".xpt"], ("stored", "read_statistical")),
}
_OF_FORMATS = ("encoding", "sheet", "separator", "decimal", "header_row")


@checks_keywords
def read_table(
    path: FilePath,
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
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file.

    Parameters
    ----------
    path : str or path
        The file. Its suffix gives the format.
    columns : list of str, optional
        Read only these columns, in this order.
    missing_codes : list or dict, optional
        Values that mean missing: a list for all columns, or a list for each column, where the
        key ``...`` stands for all columns.
    kinds : dict, optional
        ``"continuous"``, ``"binary"``, ``"ordinal"`` or ``"nominal"``, by column. The kinds
        travel with the DataFrame.
    levels : dict, optional
        The labels of each ordinal column, lowest first.
    encoding : str, optional
        The encoding of the file's text. Text files are UTF-8 unless this is given.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    separator : str, optional
        One character, ``"tab"`` or ``"space"``.
    decimal : {".", ","}, optional
        The decimal mark.
    header_row : int, optional
        The line that holds the names, counted from 1, or 0 if there is none.
    date_format : str, optional
        The format of dates that are written as text, such as ``"%d/%m/%Y"``.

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
    if not isinstance(date_format or "", str):
        raise MGraphError(f"`date_format` is text such as '%d/%m/%Y', not {date_format!r}.")
    kinds = dict(kinds or {})
    check_known("kind", kinds.values(), KINDS)
    orders = {name: as_list(order) for name, order in (levels or {}).items()}
    as_text = {*orders, *(name for name, kind in kinds.items() if kind == "nominal")}
    of_format = (encoding, sheet, separator, decimal, header_row)
    contents = _read(path, as_text.__contains__, dict(zip(_OF_FORMATS, of_format, strict=True)))

    names = Counter(field.name for field in contents.fields if field.name)
    chosen = list(names) if columns is None else as_list(columns)
    codes = codes_by_column(missing_codes)
    everywhere = codes.pop(..., [])
    check_known("column", [*chosen, *kinds, *orders, *codes], names)
    for name, times in Counter(chosen).items():
        if (count := max(times, names[name])) > 1:
            raise MGraphError(f"{count} columns are named {name!r}. Give each its own name.")

    notes, fields = contents.notes, {field.name: field for field in contents.fields}
    cleaned = {
        name: Cleaner(
            name,
            everywhere + codes.get(name, []),
            kinds.get(name),
            orders.get(name),
            decimal or contents.decimal,
            date_format,
            notes,
        ).clean(fields[name])
        for name in chosen
    }
    coded = [name for name in chosen if fields[name].value_labels and name not in kinds]
    if unordered := [name for name in coded if _has_unordered_levels(cleaned[name])]:
        text = (
            f"Read as nominal, as value labels do not say if there is an order: "
            f"{', '.join(unordered)}. Read one with the kind ordinal to order it by its codes."
        )
        notes.append(Note("labels-unordered", text, unordered))
    frame = pd.DataFrame(cleaned, copy=False)
    frame.attrs["labels"] = {name: fields[name].label for name in chosen if fields[name].label}
    frame.attrs[ATTRS] = {
        "kinds": {name: kind for name, kind in kinds.items() if name in cleaned},
        "notes": [as_record(note) for note in _merged(notes)],
        "unread": [name for name in names if name not in cleaned],
    }
    return frame


def codes_by_column(missing_codes: Any) -> dict[Any, list[str]]:
    if not isinstance(missing_codes, Mapping):
        missing_codes = {} if missing_codes is None else {...: missing_codes}
    return {name: [str(c).strip() for c in as_list(some)] for name, some in missing_codes.items()}


def _merged(notes: list[Note]) -> list[Note]:
    """Say once what was done in many columns, such as reading * as missing."""
    places: dict[str, list[Name]] = {}
    for note in notes:
        if note.code == "read-as-missing":
            places.setdefault(note.figures["marks"], []).extend(note.columns)
    return [note for note in notes if note.code != "read-as-missing"] + [
        Note(
            "read-as-missing",
            f"In {', '.join(map(str, names))}, {marks} was read as missing.",
            names,
        )
        for marks, names in places.items()
    ]


def read_as_written(path: FilePath, options: Mapping[str, Any]) -> Contents:
    """The file's columns before any cleaning, with the cells of a text file or a sheet as text."""
    return _read(path, lambda _: True, {name: options.get(name) for name in _OF_FORMATS})


def _read(path: FilePath, is_text: IsText, options: dict[str, Any]) -> Contents:
    check_readable(path)
    module, function = _READERS.get(Path(path).suffix.lower(), _TEXT)
    reader = getattr(importlib.import_module(f"mgraph.io.tables.{module}"), function)
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - inspect.signature(reader).parameters:
        if name != "decimal":  # Any format can hold numbers as text.
            raise MGraphError(f"`{name}` does not apply to a file like {path}.")
        del given[name]
    return reader(path, is_text, **given)


def _has_unordered_levels(cells: pd.Series) -> bool:
    return cells.dtype == "category" and not cells.cat.ordered and len(cells.cat.categories) > 2
