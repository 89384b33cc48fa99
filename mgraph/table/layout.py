"""Where the table is in a text file: its separator, its header and its rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mgraph.errors import MGraphError

SEPARATORS = "\t;,|"
SAMPLE = 200
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_COMMA_CELL = re.compile(r'(^|;)[ "]*-?[\d.]+,\d+[ "]*(;|$)', re.MULTILINE)
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    #: The name of each field; empty where the header gives none.
    header: list[str]
    #: The data rows alone.
    body: str
    notes: list[str]

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Semicolons are what spreadsheets write where the comma is the decimal mark."""
        return self.separator == ";" and "," in self.body and bool(_COMMA_CELL.search(self.body))


class Record(NamedTuple):
    cells: list[str]
    #: The lines that it spans, as a slice from 0.
    start: int
    stop: int

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def find_layout(text: str, path: str) -> Layout:
    if "\0" in text:
        raise MGraphError(f"{path} is not text. If it is a CSV file in UTF-16, give that encoding.")
    lines = [line + "\n" for line in text.split("\n")]
    try:
        separator, width = _find_separator(lines)
        return _lay_out(lines, separator, width, path)
    except csv.Error as error:
        raise MGraphError(f"Cannot read {path}: {error}. Is a quotation mark unclosed?") from error


def _records(lines: list[str], separator: str) -> Iterator[Record]:
    """Every record that holds anything."""
    source = (line.strip() for line in lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=separator != "\t")
    start = 0
    for cells in reader:
        if any(map(str.strip, cells)):
            yield Record(cells, start, reader.line_num)
        start = reader.line_num


def _find_separator(lines: list[str]) -> tuple[str, int]:
    """The separator that gives the most records one width, and that width."""

    def fit(separator: str) -> tuple[float, int]:
        widths = [len(r.cells) for r in itertools.islice(_records(lines, separator), SAMPLE)]
        width, count = (Counter(w for w in widths if w > 1).most_common(1) or [(1, 0)])[0]
        return count / max(len(widths), 1), width

    fits = {separator: fit(separator) for separator in SEPARATORS}
    best = max(fits, key=lambda separator: fits[separator][0])
    # Spaces are a last resort, as they also stand inside labels and titles.
    if fits[best][0] < 0.5 and (spaced := fit(" "))[0] > 0.9:
        return " ", spaced[1]
    return best, fits[best][1]


def _find_header(sample: list[Record], width: int) -> Record:
    """The first record that is as full as a header; what is above it is a title."""
    most = max(len(record.filled) for record in sample)
    full = [record for record in sample if len(record.filled) >= max(min(2, most), most - 1)]
    wordy = itertools.takewhile(lambda r: not any(map(_NUMBER.fullmatch, r.filled)), full)
    return next((record for record in wordy if len(record.cells) >= width), full[0])


def _lay_out(lines: list[str], separator: str, width: int, path: str) -> Layout:
    sample = list(itertools.islice(_records(lines, separator), SAMPLE))
    if len(sample) < 2:
        raise MGraphError(f"{path} has no data rows.")
    header = _find_header(sample, width)
    counts_up = header.filled == sorted(set(filter(str.isdigit, header.filled)), key=int)
    if all(map(_NUMBER.fullmatch, header.filled)) and not counts_up:
        raise MGraphError(
            f"{path} has no header: line {header.start + 1} holds numbers, not names."
        )
    names = [cell.strip() for cell in header.cells]
    while not names[-1]:
        names.pop()
    rows = [record for record in sample if record.start > header.start]
    # R's write.table gives row names no header field at all.
    if len(header.cells) == width - 1 and any(r.cells[-1].strip() for r in rows):
        names.insert(0, "")
    names += [""] * (width - len(names))
    least = max(index for index, name in enumerate(names) if name) + 1

    skipped = [record.start + 1 for record in sample if record.start < header.start]
    body: list[str] = []
    footer: list[Record] = []
    after = header.stop
    for record in _records(lines, separator):
        if record.start <= header.start:
            continue
        short = len(record.cells) < least
        apart = short or footer or record.start > after
        first = record.cells[0].strip()
        is_remark = apart and not _NUMBER.fullmatch(first) and record.filled == [first]
        if is_remark or _TOTAL.fullmatch(first):
            footer.append(record)
        elif record.cells == header.cells and not counts_up:
            skipped.append(record.start + 1)
        else:
            # Rows that looked like a footer are data if the table goes on after them.
            for row in [*footer, record]:
                if not least <= len(row.cells) <= len(names):
                    raise MGraphError(
                        f"Line {row.start + 1} of {path} has {len(row.cells)} fields, "
                        f"but the header has {len(names)}."
                    )
                body += lines[row.start : row.stop]
            footer = []
        after = record.stop
    if not body:
        raise MGraphError(f"{path} has no data rows.")
    skipped += [record.start + 1 for record in footer]
    notes = [f"Lines skipped as titles or footers: {', '.join(map(str, skipped))}."]
    return Layout(separator, names, "".join(body), notes if skipped else [])
