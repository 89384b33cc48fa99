"""Splitting a text file's lines into records, and finding the separator that does so."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mgraph._runtime.errors import MGraphError

SEPARATORS = "\t;,|"
SAMPLE = 200
SAMPLE_CELLS = 20_000
_COMMA_IN_TEXT = re.compile(r"(?<!\d),|,(?!\d)")

Lines = Callable[[], Iterable[str]]
"""Gives a file's lines from the start, so that a long file is never held as text."""


class Record(NamedTuple):
    cells: list[str]
    #: The lines that it spans, as a slice from 0.
    start: int
    stop: int

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def records(
    lines: Iterable[str], separator: str, path: str, keep_empty: bool = False
) -> Iterator[Record]:
    """Every record that holds anything. `keep_empty` adds those that hold only separators."""
    source = map(str.strip, lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=separator != "\t")
    start = 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)) or (keep_empty and len(cells) > 1):
                yield Record(cells, start, reader.line_num)
            start = reader.line_num
    except csv.Error as error:
        raise MGraphError(f"Cannot read {path}: {error}. Is a quotation mark unclosed?") from error


def sample_of(every: Iterator[Record], from_line: int) -> list[Record]:
    """The first records: fewer if they are wide."""
    sample, rows, cells = [], 0, 0
    for record in every:
        sample.append(record)
        if record.start >= from_line:
            rows, cells = rows + 1, cells + len(record.cells)
        if rows == SAMPLE or (rows >= 30 and cells > SAMPLE_CELLS):
            break
    return sample


def commonest_width(sample: Iterable[Record]) -> tuple[float, int]:
    """The share of the records that have it, and the commonest width above one."""
    widths = [len(record.cells) for record in sample]
    width, count = (Counter(w for w in widths if w > 1).most_common(1) or [(1, 0)])[0]
    return count / max(len(widths), 1), width


def find_separator(head: list[str], path: str) -> str:
    """The separator that gives the most records one width."""

    def fit(separator: str) -> float:
        if not any(separator in line for line in head):
            return 0
        return commonest_width(sample_of(records(head, separator, path), 0))[0]

    fits = {separator: fit(separator) for separator in SEPARATORS}
    best = max(fits, key=lambda separator: fits[separator])
    # Spaces are a last resort, as they also stand inside labels and titles.
    if fits[best] < 0.5 and fit(" ") > 0.9:
        return " "
    rivals = [separator for separator in fits if separator != best and fits[separator] == 1]
    if "," in rivals and not any(map(_COMMA_IN_TEXT.search, head[1:])):
        rivals.remove(",")  # They are decimal commas.
    if rivals and best != "\t":
        raise MGraphError(
            f"Both {best!r} and {rivals[0]!r} split every line of {path} evenly. "
            "Give the `separator`."
        )
    return best
