"""Where the table is in a text file: its separator, its header, its decimal mark and its rows."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mgraph._runtime.errors import MGraphError
from mgraph.io.tables.header import count_subheaders, find_header, is_value
from mgraph.io.tables.records import (
    SAMPLE,
    Lines,
    Record,
    commonest_width,
    find_separator,
    records,
    sample_of,
)
from mgraph.table.cells.numerals import decimal_mark
from mgraph.table.summaries import is_summary_word


@dataclass(frozen=True)
class Layout:
    path: str
    separator: str
    header: Record
    #: The name of each field; empty where the header gives none.
    names: list[str]
    #: The numbers of the lines that hold titles above the header, or units below it.
    titles: list[int]
    decimal: str | None
    #: The values that the last column holds in the first rows.
    last_values: frozenset[str]
    #: A row with fewer cells than this is damaged.
    least_cells: int


def find_layout(
    lines: Lines, path: str, separator: str | None, decimal: str | None, header_row: int | None
) -> Layout:
    head = list(itertools.islice(lines(), (header_row or 0) + SAMPLE))
    if any("\0" in line for line in head):
        raise MGraphError(f"{path} is not text. If it is CSV in UTF-16, give that `encoding`.")
    if declared := re.fullmatch(r"sep=(.)\n", head[0] if head else ""):
        separator = separator or declared[1]
    separator = separator or find_separator(head[max((header_row or 0) - 1, 0) :], path)
    sample = sample_of(records(lines(), separator, path), header_row or 0)
    if len(sample) < 1 + (header_row != 0):
        raise MGraphError(f"{path} has no data rows.")
    width = commonest_width(r for r in sample if r.start + 1 >= (header_row or 0))[1]
    if header_row == 0:
        first = 1 if declared else 0
        header = Record([f"X{number + 1}" for number in range(width)], first - 1, first)
    elif header_row is None:
        header = find_header(sample, width, path)
    elif found := [record for record in sample if record.start + 1 == header_row]:
        header = found[0]
    else:
        raise MGraphError(f"`header_row` is {header_row}, but that line of {path} holds nothing.")

    rows = [record for record in sample if record.start > header.start]
    names = [" ".join(cell.strip().splitlines()) for cell in header.cells]
    while not names[-1]:
        names.pop()
    # R's write.table gives row names no header field at all.
    if len(header.cells) == width - 1 and any(r.cells[-1].strip() for r in rows):
        names.insert(0, "")
    names += [""] * (width - len(names))
    titles = [record.start + 1 for record in sample if record.start < header.start]
    if header_row != 0 and (count := count_subheaders(rows)):
        titles += [row.start + 1 for row in rows[:count]]
        header, rows = header._replace(stop=rows[count - 1].stop), rows[count:]
    if decimal is None:
        shown = rows
        if separator == ";" and not any("," in c or "." in c for row in rows for c in row.cells):
            marked = (line for line in lines() if "," in line or "." in line)
            shown = sample_of(records(marked, ";", path), 0)
        columns = itertools.zip_longest(*(row.cells for row in shown), fillvalue="")
        decimal = decimal_mark(columns, separator == ";", path)
    last_values = frozenset(row.cells[-1].strip() for row in rows if len(row.cells) == len(names))
    # One triangle of a matrix has a cell more in each row, and so has no short rows.
    lengths = [len(row.cells) for row in rows]
    is_triangle = len(rows) > 1 and lengths == [*range(len(names) + 1 - len(rows), len(names) + 1)]
    named = max(index for index, name in enumerate(names) if name) + 1
    least = 1 if is_triangle and lengths[0] <= 2 else named
    return Layout(path, separator, header, names, titles, decimal, last_values, least)


def _has_remark(row: Record, layout: Layout) -> bool:
    """Whether the cells past the header are a remark, and not pushed there by a stray separator."""
    last, *extra = (cell.strip() for cell in row.cells[len(layout.names) - 1 :])
    if not extra[0]:
        return True
    if is_value(extra[0]) or extra[0] in layout.last_values:
        return False
    return is_value(last) or last in layout.last_values


def data_rows(lines: Iterable[str], layout: Layout, skipped: list[int]) -> Iterator[list[str]]:
    """The rows of the table, empty ones too. Lines that are not data are added to `skipped`."""
    header, width, least = layout.header, len(layout.names), layout.least_cells
    may_recur = all(map(is_value, header.filled))
    footer: list[Record] = []
    after = header.stop
    # Only a quotation that is never closed can take in this last line.
    ended = itertools.chain(lines, ["\n", "\0"])
    for record in records(ended, layout.separator, layout.path, keep_empty=True):
        if record.start < header.stop or record.cells == ["\0"]:
            continue
        if not any(map(str.strip, record.cells)):
            if not footer:
                yield []
            continue
        if record.cells[-1].endswith("\0"):
            raise MGraphError(f"Line {record.start + 1} of {layout.path} has an unclosed quote.")
        apart = len(record.cells) < least or footer or record.start > after
        first, after = record.cells[0].strip(), record.stop
        if apart and record.filled == [first] and not is_value(first):
            footer.append(record)
        elif record.cells == header.cells and not may_recur:
            skipped.append(record.start + 1)
        elif apart and is_summary_word(first):
            # A summary may be short, or have a title. It is told from data once all is read.
            skipped += [title.start + 1 for title in footer]
            footer = []
            yield record.cells
        else:
            # Rows that looked like a footer are data if the table goes on after them.
            for row in [*footer, record]:
                is_long = len(row.cells) > width and not _has_remark(row, layout)
                if len(row.cells) < least or is_long:
                    raise MGraphError(
                        f"Line {row.start + 1} of {layout.path} has {len(row.cells)} fields, but "
                        f"the header on line {header.start + 1} has {width}. Correct the line, "
                        "or give the `separator` or the `header_row`."
                    )
                yield row.cells
            footer = []
    skipped += [record.start + 1 for record in footer]
