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

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note
from mgraph.io.files import decoding
from mgraph.io.tables.archives import File
from mgraph.io.tables.contents import Contents, Field, IsText, from_arrow
from mgraph.io.tables.header import is_value
from mgraph.io.tables.layout import Layout, data_rows, find_layout
from mgraph.io.tables.records import SAMPLE, Lines
from mgraph.table.cells.marks import NO_LABEL
from mgraph.table.cells.reader import CODE

BLOCK_BYTES = 8 << 20
"""Each block costs time for every column, so Arrow's smaller default is slow on wide tables."""
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
QUOTED_NA = "\ufdd0NA"
"""Parsers drop quotation marks, so this stands in for "NA". No text holds its first character."""


def read_delimited(
    file: File,
    is_text: IsText,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Contents:
    if separator is not None:
        separator = SEPARATOR_NAMES.get(str(separator), str(separator))
        if len(separator) != 1 or separator in '"\r\n\0':
            raise MGraphError(f"`separator` is one character, tab or space, not {separator!r}.")

    def lines() -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")
        yield text.readline().lstrip("\ufeff")
        yield from text

    with decoding(file.path, encoding):
        data = file.data.decode(encoding).encode() if encoding else file.data
        layout = find_layout(lines, str(file.path), separator, decimal, header_row)
        columns = _parse_directly(data, lines, layout, is_text)
        if columns is None:
            return read_rows(lines, layout, is_text)
    return _contents(columns, layout, layout.titles, has_quoted_na=False)


def read_rows(lines: Lines, layout: Layout, is_text: IsText) -> Contents:
    width, skipped, empty_rows = len(layout.names), list(layout.titles), []
    remarks: dict[int, list[str]] = {}
    body = io.BytesIO()
    text = io.TextIOWrapper(body, "utf-8", newline="", write_through=True)
    write = csv.writer(text).writerow
    marked = (
        re.sub('(?<!")"NA"(?!")', QUOTED_NA, line) if '"NA"' in line else line for line in lines()
    )
    for position, row in enumerate(data_rows(marked, layout, skipped)):
        if not row:
            empty_rows.append(position)
            continue
        if any(map(str.strip, row[width:])):
            remarks[position - len(empty_rows)] = row[width:]
        write(row[:width] + [""] * (width - len(row)))
    if not body.tell():
        raise MGraphError(f"{layout.path} has no data rows.")
    try:
        columns = _parse(body.getvalue(), layout, is_text, ",", quoted=True)
    except pa.ArrowException as error:
        raise MGraphError(f"Cannot read {layout.path}: {error}") from error
    for cells in itertools.zip_longest(*remarks.values(), fillvalue=""):
        beside = np.full(len(columns[0]), "", object)
        beside[list(remarks)] = cells
        columns.append(pa.chunked_array([beside], pa.string()))
    layout = replace(layout, names=layout.names + [""] * (len(columns) - width))
    has_quoted_na = QUOTED_NA.encode() in body.getvalue() or bool(remarks)
    return replace(_contents(columns, layout, skipped, has_quoted_na), empty_rows=empty_rows)


def _parse(
    data: bytes, layout: Layout, is_text: IsText, separator: str, quoted: bool, skip_rows: int = 0
) -> list[pa.ChunkedArray]:
    fields = [str(position) for position in range(len(layout.names))]

    def parse(as_text: list[str], only: list[str]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=fields, block_size=BLOCK_BYTES, skip_rows=skip_rows
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(as_text, pa.string()),
                include_columns=only,
                null_values=["NA", *NO_LABEL],
                auto_dict_encode=True,
                true_values=[],
                false_values=[],
                decimal_point=layout.decimal or ".",
            ),
        )

    table = parse([f for f, name in zip(fields, layout.names, strict=True) if is_text(name)], [])
    columns = dict(zip(fields, table.columns, strict=True))
    # A few labels are quicker to read as a dictionary, unless their text needs a closer look.
    for field, name in zip(fields, layout.names, strict=True):
        if pa.types.is_dictionary((column := columns[field]).type):
            values = pa.concat_arrays([chunk.dictionary for chunk in column.chunks])
            is_plain = name and field != "0" and values.type == pa.string()
            if not is_plain or pc.any(pc.match_substring(values, "NA")).as_py():
                columns[field] = column.cast(values.type)
    # Arrow reads 007 as 7 and rounds very long IDs, so columns that may hold them are read again.
    whole = [f for f in fields if columns[f].type == pa.int64()]
    suspects = whole if whole and _has_leading_zero(data, separator) else []
    suspects += [
        f
        for f in fields
        if columns[f].type == pa.float64()
        and np.fmax.reduce(columns[f].to_numpy(), initial=0) > 2**53
    ]
    if suspects:
        for field, texts in zip(suspects, parse(suspects, suspects).columns, strict=True):
            pattern = r"^\s*0[\dxX]" if field in whole else CODE
            if pc.any(pc.match_substring_regex(texts, pattern)).as_py():
                columns[field] = texts
    return list(columns.values())


def _has_leading_zero(data: bytes, separator: str) -> bool:
    """Whether any cell starts with a zero that a digit or a letter follows."""
    every, step = np.frombuffer(data, np.uint8), 1 << 18
    for start in range(0, len(every), step):
        part = every[max(start - 2, 0) : start + step]
        before = part[:-2]
        starts_cell = (before <= ord('"')) | (before == ord(separator))
        goes_on = (part[2:] >= ord("0")) & (part[2:] != ord(separator))
        if (starts_cell & (part[1:-1] == ord("0")) & goes_on).any():
            return True
    return data[:1] == b"0"


def _parse_directly(
    data: bytes, lines: Lines, layout: Layout, is_text: IsText
) -> list[pa.ChunkedArray] | None:
    """The file below its header, or None unless all of that is plainly data."""
    start, separator = layout.header.stop, layout.separator
    head = "".join(itertools.islice(lines(), start, start + SAMPLE))
    padding = r"^ | $|  " if separator == " " else rf'(^|{re.escape(separator)}) +"'
    if (" " in head and re.search(padding, head, re.MULTILINE)) or not separator.isascii():
        return None
    quoted = b'"' in data
    try:
        columns = _parse(data, layout, is_text, separator, quoted, start)
    except pa.ArrowException:
        return None
    texts = (column for column in columns if column.type == pa.string())
    if quoted and any(pc.index(column, "NA").as_py() >= 0 for column in texts) and b'"NA"' in data:
        return None
    return columns if len(columns[0]) and _is_all_data(columns, layout) else None


def _is_all_data(columns: list[pa.ChunkedArray], layout: Layout) -> bool:
    first, *others = columns
    if any(column.type == pa.binary() for column in columns) or "\n" in str(columns[-1][-1]):
        return False  # The encoding is wrong, or a quotation runs to the end.
    if first.type == pa.string():
        if pc.index(pc.utf8_trim_whitespace(first), layout.names[0]).as_py() >= 0:
            return False  # The header may be repeated.
    elif not first.null_count:
        return True
    # Empty rows and footers have nothing after their first cell.
    bare = pa.scalar(True)
    for column in sorted(
        others, key=lambda column: (not pa.types.is_primitive(column.type), column.null_count)
    ):
        column = column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column
        is_text = column.type == pa.string()
        is_blank = pc.equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_null()
        if not pc.any(bare := pc.and_(bare, is_blank)).as_py():
            return True
    return False


def _contents(
    columns: list[pa.ChunkedArray],
    layout: Layout,
    skipped: list[int],
    has_quoted_na: bool,
) -> Contents:
    fields, notes = [], []
    if skipped:
        text = f"Lines skipped as titles or footers: {', '.join(map(str, skipped))}."
        notes.append(Note("skipped-lines", text, lines=skipped))
    # Where "NA" is quoted among numbers too, the quotation marks say nothing about it.
    quotes_all = has_quoted_na and any(map(_has_quoted_na_among_values, columns))
    for position, name in enumerate(layout.names):
        column, bare_na = columns.pop(0), None  # Each is freed as soon as pandas has it.
        if column.type == pa.string():
            marks = ["NA", QUOTED_NA] if quotes_all else ["NA"]
            bare_na = pc.is_in(pc.ascii_trim_whitespace(column), pa.array(marks))
            bare_na = bare_na.to_numpy() if pc.any(bare_na).as_py() else None
            if has_quoted_na:
                column = pc.replace_substring(column, QUOTED_NA, "NA")
        cells = from_arrow(column)
        if not name:
            if not (filled := _share_filled(cells)):
                continue
            if filled < 0.5 and not any(layout.names[position:]):
                text = f"Column {position + 1} has no name and few cells, so it was left out."
                notes.append(Note("remarks", text, position=position + 1))
            elif not position:
                text = "The first column has no name, so it was left out as row names."
                notes.append(Note("row-names", text))
            else:
                name = f"column {position + 1}"
        fields.append(
            Field(name, cells, bare_na=bare_na, is_text=pa.types.is_dictionary(column.type))
        )
    return Contents(fields, notes, layout.decimal)


def _has_quoted_na_among_values(column: pa.ChunkedArray) -> bool:
    if column.type != pa.string() or pc.index(column, QUOTED_NA).as_py() < 0:
        return False
    others = [cell for cell in column.unique()[:20].to_pylist() if cell not in (QUOTED_NA, "")]
    return all(map(is_value, others))


def _share_filled(cells: pd.Series) -> float:
    return (cells.str.strip() != "" if cells.dtype.kind == "O" else cells.notna()).mean()
