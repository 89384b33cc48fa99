"""Reading CSV and TSV files as people save them."""

import io
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mgraph.errors import MGraphError, as_list, check_known, check_mapping, checks_keywords
from mgraph.files import FilePath
from mgraph.table.cleaning import NO_LABEL, Cleaner
from mgraph.table.column import KINDS
from mgraph.table.layout import Layout, find_layout

ATTRS = "mgraph"
"""The key in `DataFrame.attrs` under which stated kinds and the reader's notes travel."""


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
    check_mapping("kinds", kinds)
    check_mapping("levels", levels)
    kinds = dict(kinds or {})
    orders = {name: as_list(order) for name, order in (levels or {}).items()}
    layout = find_layout(_read_text(path, encoding or "utf-8"), str(path))
    as_text = {*orders, *(name for name, kind in kinds.items() if kind == "nominal")}
    cells = _read_cells(layout, str(path), layout.header if layout.has_decimal_commas else as_text)
    fields = _fields(layout, cells)
    names = [name for name, _ in fields]
    chosen = names if columns is None else as_list(columns)
    if not isinstance(missing_codes, Mapping):
        missing_codes = {...: () if missing_codes is None else missing_codes}
    codes = {name: [str(c).strip() for c in as_list(some)] for name, some in missing_codes.items()}
    everywhere = codes.pop(..., [])
    check_known("column", [*chosen, *kinds, *orders, *codes], dict.fromkeys(names))
    check_known("kind", kinds.values(), KINDS)
    for name, count in (Counter(chosen) | Counter(names)).items():
        if count > 1 and name in chosen:
            raise MGraphError(f"{count} columns are named {name!r}. Give each its own name.")

    notes, field_of = list(layout.notes), dict(fields)
    if not layout.header[0] and _holds_anything(cells[0]):
        notes.append("The first column has no name, so it was left out as row names.")
    frame = pd.DataFrame(
        {
            name: Cleaner(
                name,
                everywhere + codes.get(name, []),
                kinds.get(name),
                orders.get(name),
                layout,
                notes,
            ).clean(cells[field_of[name]])
            for name in chosen
        }
    )
    frame.attrs[ATTRS] = {"kinds": {n: k for n, k in kinds.items() if n in chosen}, "notes": notes}
    return frame


def read_as_written(path: FilePath, encoding: str | None = None) -> pd.DataFrame:
    """The columns that `read_table` gives, as the text that the file holds."""
    layout = find_layout(_read_text(path, encoding or "utf-8"), str(path))
    cells = _read_cells(layout, str(path), layout.header)
    return pd.DataFrame({name: cells[field] for name, field in _fields(layout, cells)})


def _fields(layout: Layout, cells: pd.DataFrame) -> list[tuple[str, int]]:
    # A first column with no name holds row names, and an empty one is a spreadsheet's margin.
    return [
        (name or f"column {field + 1}", field)
        for field, name in enumerate(layout.header)
        if name or (field > 0 and _holds_anything(cells[field]))
    ]


def _holds_anything(cells: pd.Series) -> bool:
    return bool((cells.notna() & (cells != "")).any())


def _read_text(path: FilePath, encoding: str) -> str:
    try:
        return Path(path).read_text(encoding=encoding).lstrip("\ufeff")
    except OSError as error:
        raise MGraphError(f"Cannot read {path}: {error.strerror}.") from error
    except TypeError as error:
        raise MGraphError(f"A table is read from a path, not from {path!r}.") from error
    except LookupError as error:
        raise MGraphError(f"Unknown encoding {encoding!r}.") from error
    except UnicodeError as error:
        raise MGraphError(
            f"{path} is not {encoding} text. If it is a CSV file, give its "
            "encoding, such as cp1252 or utf-16."
        ) from error


def _read_cells(layout: Layout, path: str, as_text: Collection[str]) -> pd.DataFrame:
    is_text = dict(enumerate(name in as_text for name in layout.header))
    try:
        return pd.read_csv(
            io.BytesIO(layout.body.encode()),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            names=list(is_text),
            dtype={field: object for field in is_text if is_text[field]},
            keep_default_na=False,
            na_values={field: NO_LABEL for field in is_text if not is_text[field]},
            skipinitialspace=layout.separator != "\t",
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise MGraphError(f"Cannot read {path}: {' '.join(str(error).split())}") from error
