"""CSV and TSV files as people save them.

Arrow parses the cells, straight from the file if all below the header is data. Otherwise
`data_rows` first picks the rows out one by one, which is several times slower.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.csv

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note
from mgraph.io.files import FilePath, opened_as_text
from mgraph.io.tables.contents import NO_LABEL, Contents, Field, IsText, from_arrow
from mgraph.io.tables.layout import TOTAL, Layout, data_rows, find_layout
from mgraph.io.tables.records import SAMPLE, Lines

BLOCK_BYTES = 8 << 20
"""Each block costs time for every column, so Arrow's smaller default is slow on wide tables."""
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def read_delimited(
    path: FilePath,
    is_text: IsText,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Contents:
    def lines() -> Iterator[str]:
        with opened_as_text(path, encoding) as text:
            yield text.readline().lstrip("\ufeff")
            yield from text

    if separator is not None:
        separator = SEPARATOR_NAMES.get(str(separator), str(separator))
        if len(separator) != 1 or separator in '"\r\n\0':
            raise MGraphError(f"`separator` is one character, tab or space, not {separator!r}.")
    layout = find_layout(lines, str(path), separator, decimal, header_row)
    table = _parse_directly(lines, layout, is_text, encoding)
    if table is None:
        return read_rows(lines, layout, is_text)
    columns = table.columns
    del table  # So that each column's memory is freed as soon as pandas has it.
    return _contents(columns, layout, layout.titles)


def read_rows(lines: Lines, layout: Layout, is_text: IsText) -> Contents:
    skipped = list(layout.titles)
    rows = list(data_rows(lines, layout, skipped))
    if not any(rows):
        raise MGraphError(f"{layout.path} has no data rows.")
    width = max(len(layout.names), *map(len, rows))
    layout = replace(layout, names=layout.names + [""] * (width - len(layout.names)))
    text = io.StringIO()
    csv.writer(text).writerows(row + [""] * (width - len(row)) for row in rows if row)
    columns = _parse(pa.BufferReader(text.getvalue().encode()), layout, is_text, ",", True).columns
    empty_rows = [position for position, row in enumerate(rows) if not row]
    return replace(_contents(columns, layout, skipped), empty_rows=empty_rows)


def _parse(
    source: Any, layout: Layout, is_text: IsText, separator: str, quoted: bool, **options: Any
) -> pa.Table:
    names = {str(field): name for field, name in enumerate(layout.names)}
    return pyarrow.csv.read_csv(
        source,
        pyarrow.csv.ReadOptions(column_names=list(names), block_size=BLOCK_BYTES, **options),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(
            column_types={field: pa.string() for field in names if is_text(names[field])},
            null_values=NO_LABEL,
            true_values=[],
            false_values=[],
            decimal_point=layout.decimal or ".",
        ),
    )


def _parse_directly(
    lines: Lines, layout: Layout, is_text: IsText, encoding: str | None
) -> pa.Table | None:
    """The file below its header, or None unless all of that is plainly data."""
    start, separator = layout.header.stop, layout.separator
    head = "".join(itertools.islice(lines(), start, start + SAMPLE))
    padding = r"^ | $|  " if separator == " " else rf'(^|{re.escape(separator)}) +"'
    if (" " in head and re.search(padding, head, re.MULTILINE)) or not separator.isascii():
        return None
    try:
        with pa.OSFile(layout.path) as file:
            options = {"skip_rows": start, "encoding": encoding or "utf8"}
            table = _parse(file, layout, is_text, separator, '"' in head, **options)
    except (pa.ArrowException, OSError, UnicodeError):
        return None
    return table if table.num_rows and _is_all_data(table, layout) else None


def _is_all_data(table: pa.Table, layout: Layout) -> bool:
    first, *others = table.columns
    if pa.binary() in table.schema.types or "\n" in str(table.columns[-1][-1]):
        return False  # The wrong encoding, or a quotation that runs to the end.
    if first.type == pa.string():
        for cell in first.unique().to_pylist():
            if TOTAL.fullmatch(cell.strip()) or cell.strip() == layout.names[0]:
                return False
    elif not first.null_count:
        return True
    # Empty rows and footers have nothing after their first cell.
    bare: Any = True
    for column in sorted(others, key=lambda column: column.null_count):
        if column.type != pa.string() and not column.null_count:
            return True
        cells = column.to_pandas()
        bare &= cells.str.strip() == "" if column.type == pa.string() else cells.isna()
        if not bare.any():
            return True
    return False


def _contents(columns: list[pa.ChunkedArray], layout: Layout, skipped: list[int]) -> Contents:
    fields, notes = [], []
    if skipped:
        text = f"Lines skipped as titles or footers: {', '.join(map(str, skipped))}."
        notes.append(Note("skipped-lines", text, lines=skipped))
    for position, name in enumerate(layout.names):
        cells = from_arrow(columns.pop(0))
        if name:
            fields.append(Field(name, cells))
        elif filled := (cells.notna() & (cells.astype(str).str.strip() != "")).mean():
            is_remark = filled < 0.5 and not any(layout.names[position:])
            if is_remark:
                text = f"Column {position + 1} has no name and few cells, so it was left out."
                notes.append(Note("remarks", text, position=position + 1))
            elif not position:
                text = "The first column has no name, so it was left out as row names."
                notes.append(Note("row-names", text))
            fields.append(
                Field("" if is_remark or not position else f"column {position + 1}", cells)
            )
    return Contents(fields, notes, layout.decimal)
