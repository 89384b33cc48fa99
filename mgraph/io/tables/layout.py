"""Where the table is in a text file: its separator, its header, its decimal mark and its rows."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mgraph._runtime.errors import MGraphError
from mgraph.io.tables.numerals import decimal_mark
from mgraph.io.tables.records import (
    SAMPLE,
    Lines,
    Record,
    commonest_width,
    find_separator,
    records,
    sample_of,
)
from mgraph.table.kinds import NO_NUMBER

TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")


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
        header = _find_header(sample, width, path)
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
    if decimal is None:
        cells: Iterable[str] = [cell for record in rows for cell in record.cells]
        if separator == ";" and not any("," in cell or "." in cell for cell in cells):
            marked = (line for line in lines() if "," in line or "." in line)
            cells = (c for r in sample_of(records(marked, ";", path), 0) for c in r.cells)
        decimal = decimal_mark(cells, separator == ";", path)
    titles = [record.start + 1 for record in sample if record.start < header.start]
    if header_row != 0 and rows and _holds_units(rows[0], rows[1:]):
        titles.append(rows[0].start + 1)
        header = header._replace(stop=rows[0].stop)
    last_values = frozenset(row.cells[-1].strip() for row in rows if len(row.cells) == len(names))
    return Layout(path, separator, header, names, titles, decimal, last_values)


def _find_header(sample: list[Record], width: int, path: str) -> Record:
    """The first record that is about as full as a header. Whatever is above it is a title."""
    counts = [len(record.filled) for record in sample]
    # The header may be fuller than most rows. So may a row with a remark beside it, but that row
    # either looks like data or stands further down.
    typical = statistics.median_high(counts)
    top = [record for record in sample if len(record.filled) >= typical][:3]
    fullest = max([typical, *(len(r.filled) for r in top if not _resembles(r, sample))])
    enough = max(min(2, fullest), fullest - 1)
    full = [record for record, count in zip(sample, counts, strict=True) if count >= enough]
    wordy = itertools.takewhile(lambda r: not any(map(_NUMBER.fullmatch, r.filled)), full)
    header = next((record for record in wordy if len(record.cells) >= width), full[0])
    if _is_data(header, [r for r in sample if r.start > header.start and r.cells != header.cells]):
        raise MGraphError(
            f"{path} has no header: line {header.start + 1} holds numbers, not names. Give the "
            "line of the names as `header_row`, or 0 if there is none."
        )
    return header


def _resembles(record: Record, sample: list[Record]) -> bool:
    """Whether the record holds a number, or a label that another row has in the same column."""
    return any(map(_NUMBER.fullmatch, record.filled)) or any(
        cell == other and cell.strip()
        for row in sample
        if row.cells != record.cells
        for cell, other in zip(record.cells, row.cells, strict=False)
    )


def _is_data(header: Record, rows: list[Record]) -> bool:
    """Whether it holds only numbers, or numbers and a label that is also found below it."""
    numeric = [bool(_NUMBER.fullmatch(cell)) for cell in header.filled]
    if all(numeric) or not any(numeric):
        return all(numeric) and not _counts_up(header)
    return any(
        name == cell and name.strip() and not _NUMBER.fullmatch(name.strip())
        for row in rows
        for name, cell in zip(header.cells, row.cells, strict=False)
    )


def _holds_units(first: Record, rows: list[Record]) -> bool:
    """Whether it has no number, and differing words above columns that hold only numbers."""
    if any(map(_NUMBER.fullmatch, first.filled)):
        return False
    words = set()
    for word, *below in zip(first.cells, *(row.cells for row in rows), strict=False):
        cells = [cell.strip() for cell in below if cell.strip().casefold() not in NO_NUMBER]
        if len(cells) > 2 and all(map(_NUMBER.fullmatch, cells)):
            words.add(word.strip().casefold())
    return sum(any(map(str.isalpha, word)) for word in words - NO_NUMBER) > 1


def _counts_up(header: Record) -> bool:
    """As names like 0, 1, 2 or 2019, 2020 do."""
    return header.filled == sorted(set(filter(str.isdecimal, header.filled)), key=int)


def _has_remark(row: Record, layout: Layout) -> bool:
    """Whether the cells past the header are a remark, and not pushed there by a stray separator."""
    last, *extra = (cell.strip() for cell in row.cells[len(layout.names) - 1 :])
    if not extra[0]:
        return True
    if _NUMBER.fullmatch(extra[0]) or extra[0] in layout.last_values:
        return False
    return bool(_NUMBER.fullmatch(last)) or last in layout.last_values


def data_rows(lines: Lines, layout: Layout, skipped: list[int]) -> Iterator[list[str]]:
    """The rows of the table, empty ones too. Lines that are not data are added to `skipped`."""
    header, width = layout.header, len(layout.names)
    least = max(index for index, name in enumerate(layout.names) if name) + 1
    may_recur = _counts_up(header)
    footer: list[Record] = []
    totals: set[str] = set()
    after = header.stop
    # Only a quotation that is never closed can take in this last line.
    ended = itertools.chain(lines(), ["\n", "\0"])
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
        first = record.cells[0].strip()
        is_remark = apart and not _NUMBER.fullmatch(first) and record.filled == [first]
        # A "total" that recurs is a level of the first column, as beside "partial".
        if TOTAL.fullmatch(first) and first not in totals:
            totals.add(first)
            footer.append(record)
        elif is_remark:
            footer.append(record)
        elif record.cells == header.cells and not may_recur:
            skipped.append(record.start + 1)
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
        after = record.stop
    skipped += [record.start + 1 for record in footer]
