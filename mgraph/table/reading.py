"""Reading CSV and TSV files as people save them."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mgraph.errors import MGraphError, as_list, check_known, checks_keywords
from mgraph.files import FilePath
from mgraph.table.column import KINDS
from mgraph.table.kinds import as_numbers
from mgraph.table.layout import Layout, find_layout

ATTRS = "mgraph"
"""The key in `DataFrame.attrs` under which stated kinds and the reader's notes travel."""

NO_LABEL = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
"""Missing in any column. "None" is not among them: it is a common answer."""

_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?")


@checks_keywords
def read_table(
    path: FilePath,
    *,
    columns: Iterable[str] | None = None,
    missing_codes: Any = None,
    kinds: Mapping[Any, str] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a delimited text file. See docs/tables.md for what is recognised.

    `missing_codes` is a list for all columns, or a mapping from columns to their lists, in
    which the key `...` stands for all columns.
    `levels` gives the order of an ordinal column's labels, lowest first.
    """
    layout = find_layout(_read_text(path, encoding or "utf-8"), str(path))
    cells = _read_cells(layout, str(path))
    # A first column with no name holds row names, and an empty one is a spreadsheet's margin.
    fields = [
        (name or f"column {field + 1}", field)
        for field, name in enumerate(layout.header)
        if name or (field > 0 and cells[field].notna().any())
    ]
    names = [name for name, _ in fields]
    chosen = names if columns is None else as_list(columns)
    for option, given in [("kinds", kinds), ("levels", levels)]:
        if given is not None and not isinstance(given, Mapping):
            raise MGraphError(f"{option} must be a mapping with columns as keys, not {given!r}.")
    kinds, levels = dict(kinds or {}), dict(levels or {})
    if not isinstance(missing_codes, Mapping):
        missing_codes = {...: () if missing_codes is None else missing_codes}
    missing_codes = {name: as_list(codes) for name, codes in missing_codes.items()}
    everywhere = missing_codes.pop(..., [])
    check_known("column", [*chosen, *kinds, *levels, *missing_codes], dict.fromkeys(names))
    check_known("kind", kinds.values(), KINDS)
    for name, count in (Counter(chosen) | Counter(names)).items():
        if count > 1 and name in chosen:
            raise MGraphError(f"{count} columns are named {name!r}. Give each its own name.")

    notes, field_of = list(layout.notes), dict(fields)
    if not layout.header[0] and cells[0].notna().any():
        notes.append("The first column has no name, so it was left out as row names.")
    frame = pd.DataFrame(
        {
            name: _finish(
                name,
                cells[field_of[name]],
                [str(code).strip() for code in everywhere + missing_codes.get(name, [])],
                kinds.get(name),
                levels.get(name),
                layout.separator,
                notes,
            )
            for name in chosen
        }
    )
    frame.attrs[ATTRS] = {"kinds": {n: k for n, k in kinds.items() if n in chosen}, "notes": notes}
    return frame


def _read_text(path: FilePath, encoding: str) -> str:
    try:
        return Path(path).read_text(encoding=encoding).lstrip("\ufeff")
    except OSError as error:
        raise MGraphError(f"Cannot read {path}: {error.strerror}.") from error
    except LookupError as error:
        raise MGraphError(f"Unknown encoding {encoding!r}.") from error
    except UnicodeError as error:
        raise MGraphError(
            f"{path} is not {encoding} text. If it is a CSV file, give its "
            "encoding, such as cp1252 or utf-16."
        ) from error


def _read_cells(layout: Layout, path: str) -> pd.DataFrame:
    try:
        return pd.read_csv(
            io.BytesIO(layout.body.encode()),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            names=range(len(layout.header)),
            keep_default_na=False,
            na_values=NO_LABEL,
            skipinitialspace=layout.separator != "\t",
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise MGraphError(f"Cannot read {path}: {' '.join(str(error).split())}") from error


def _finish(
    name: str,
    cells: pd.Series,
    missing_codes: list[str],
    kind: str | None,
    levels: Sequence[Any] | None,
    separator: str,
    notes: list[str],
) -> pd.Series:
    """Apply the missing codes to one column, and settle whether it holds numbers or labels."""
    if cells.dtype.kind not in "iuf":
        cells = _from_text(name, cells, missing_codes, kind, levels, separator, notes)
    if cells.dtype.kind in "iuf":
        cells = cells.mask(cells.isin(_numbers(missing_codes).dropna()))
        levels = None if levels is None else list(_numbers(as_list(levels)))
    elif levels is not None:
        levels = [str(level) for level in as_list(levels)]
        spelling = {level.casefold(): level for level in levels}
        cells = cells.map(
            lambda cell: cell if cell in levels else spelling.get(cell.casefold(), cell),
            na_action="ignore",
        )
    if levels is None:
        return cells
    if len(set(levels)) < len(levels) or pd.isna(levels).any():
        raise MGraphError(f"The levels of {name!r} must be distinct values of that column.")
    check_known(f"level in column {name!r}:", cells.dropna().unique().tolist(), levels)
    return cells.astype(pd.CategoricalDtype(levels, ordered=True))


def _numbers(texts: Sequence[Any]) -> pd.Series:
    return pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")


def _from_text(
    name: str,
    cells: pd.Series,
    missing_codes: list[str],
    kind: str | None,
    levels: Sequence[Any] | None,
    separator: str,
    notes: list[str],
) -> pd.Series:
    codes, found = pd.factorize(cells)
    absent = {*NO_LABEL, *missing_codes} - {str(level) for level in as_list(levels or ())}
    distinct = pd.Series([str(cell).strip() for cell in found], dtype=object)
    distinct[distinct.isin(absent)] = ""
    if kind not in ("nominal", "binary") and (levels is None or _numbers(levels).notna().all()):
        numbers = as_numbers(name, _with_decimal_points(name, distinct, separator), codes)
        if numbers is not None:
            if marks := sorted(set(distinct[np.isnan(numbers)]) - {""}):
                notes.append(f"In {name}, {' and '.join(map(repr, marks))} was read as missing.")
            return pd.Series(np.append(numbers, np.nan)[codes])
    if kind is None and levels is None:
        distinct = _in_one_case(name, distinct, codes, notes)
    labels = np.append(distinct.mask(distinct == "").to_numpy(object), np.nan)
    return pd.Series(labels[codes]).infer_objects()


def _with_decimal_points(name: str, distinct: pd.Series, separator: str) -> pd.Series:
    """Rewrite 1,5 and 1,500.25 as Python spells numbers."""
    distinct = distinct.map(lambda text: text.replace("\N{MINUS SIGN}", "-"))
    numeric = [text for text in distinct if re.fullmatch(r"[-+]?\d[\d.,eE+-]*", text)]
    if not (with_comma := [text for text in numeric if "," in text]):
        return distinct
    decimal = all(map(_DECIMAL_COMMA.fullmatch, numeric))
    thousands = all(map(_THOUSANDS_COMMA.fullmatch, numeric))
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    if decimal and thousands and separator != ";":
        raise MGraphError(
            f"In column {name!r}, the comma of {with_comma[0]!r} could mark decimals or thousands. "
            "Save the file with a decimal point and no thousands separator."
        )
    if decimal:
        return distinct.replace({text: text.replace(".", "").replace(",", ".") for text in numeric})
    return distinct.replace({text: text.replace(",", "") for text in numeric if thousands})


def _in_one_case(name: str, distinct: pd.Series, codes: np.ndarray, notes: list[str]) -> pd.Series:
    """Spell "Yes", "yes" and "YES" as the commonest of them."""
    folded = distinct.map(str.casefold)
    # Labels that differ in nothing but case, like the genotypes AA, Aa and aa, are meant to.
    if folded.nunique() == distinct.nunique() or len(set(folded) - {""}) == 1:
        return distinct
    counts = np.bincount(codes[codes >= 0])
    commonest = {folded[i]: distinct[i] for i in np.argsort(-counts, kind="stable")[::-1]}
    notes.append(f"In {name}, labels that differ only in letter case were read as one.")
    return folded.map(commonest)
