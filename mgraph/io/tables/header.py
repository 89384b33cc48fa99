"""Which record holds the names of the columns, and which below it hold units or questions."""

import itertools
import re
import statistics
from collections.abc import Iterator

from mgraph._runtime.errors import MGraphError
from mgraph.io.tables.records import Record
from mgraph.table.cells.dates import looks_like_date
from mgraph.table.cells.marks import is_no_number
from mgraph.table.cells.numerals import as_float, as_numeral

MOST_SUBHEADERS = 3


def is_value(cell: str) -> bool:
    """Whether the cell holds a number or a date."""
    return any(map(str.isdigit, cell)) and bool(as_numeral(cell) or looks_like_date(cell))


def find_header(sample: list[Record], width: int, path: str) -> Record:
    """The first record that is about as full as a header. Whatever is above it is a title."""
    counts = [len(record.filled) for record in sample]
    # The header may be fuller than most rows. So may a row with a remark beside it, but that row
    # either looks like data or stands further down.
    typical = statistics.median_high(counts)
    top = [record for record in sample if len(record.filled) >= typical][:3]
    fullest = max([typical, *(len(r.filled) for r in top if not _resembles(r, sample))])
    enough = max(min(2, fullest), fullest - 1)
    full = [record for record, count in zip(sample, counts, strict=True) if count >= enough]
    header = next(
        (
            r
            for r in itertools.takewhile(lambda r: not _resembles(r, sample), full)
            if len(r.cells) >= width
        ),
        full[0],
    )
    if _is_data(header, [r for r in sample if r.start > header.start and r.cells != header.cells]):
        raise MGraphError(
            f"{path} has no header: line {header.start + 1} holds values, not names. Give the "
            "line of the names as `header_row`, or 0 if there is none."
        )
    return header


def count_subheaders(rows: list[Record]) -> int:
    """How many of the first rows hold units, question texts or a survey tool's IDs."""
    wordy = list(
        itertools.takewhile(lambda r: not any(map(is_value, r.filled)), rows[:MOST_SUBHEADERS])
    )
    for count in range(len(wordy), 0, -1):
        if _describes(rows[count - 1], rows[count:]):
            has_ids = "ImportId" in rows[count - 1].filled[0]
            if has_ids or not any(_resembles(row, rows[count:]) for row in wordy[: count - 1]):
                return count
    return 0


def _columns(top: Record, rows: list[Record]) -> Iterator[tuple[str, list[str]]]:
    """Each cell of a record, with the filled cells below it."""
    for place, cell in enumerate(top.cells):
        below = (row.cells[place].strip() for row in rows if place < len(row.cells))
        yield cell.strip(), [text for text in below if not is_no_number(text)]


def _resembles(record: Record, rows: list[Record]) -> bool:
    """Whether the record holds a value, or a label that another row has in the same column."""
    return any(map(is_value, record.filled)) or any(
        cell == other and cell.strip()
        for row in rows
        if row.cells != record.cells
        for cell, other in zip(record.cells, row.cells, strict=False)
    )


def _is_name_over_values(cell: str, below: list[str]) -> bool:
    is_word = not is_value(cell) and not is_no_number(cell)
    return is_word and sum(map(is_value, below[:20])) > len(below[:20]) / 2


def _is_data(header: Record, rows: list[Record]) -> bool:
    """Whether the record looks like the rows below it, and not like their names."""
    if any(_is_name_over_values(cell, below) for cell, below in _columns(header, rows)):
        return False
    columns = [(cell, below) for cell, below in _columns(header, rows) if cell]
    alike = sum(_is_like(cell, below) for cell, below in columns if not is_value(cell))
    values = [(cell, below) for cell, below in columns if is_value(cell)]
    if not values:
        return alike >= max(2, len(columns) / 2)
    if len(values) < len(columns) / 2 and not alike:
        return False
    return bool(alike) or not _are_names(values)


def _is_like(cell: str, below: list[str]) -> bool:
    """Whether it is one of the labels below, or an ID of their form, as P001 is above P002."""
    shapes = {re.sub(r"\d+", "0", text) for text in (cell, *below)}
    return cell in below or (len(shapes) == 1 and len(below) > 1)


def _are_names(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether numbers in a header are names, as 0, 1, 2 or 2019, 2020 or wavelengths are."""
    if all(looks_like_date(cell) for cell, _ in columns):
        return not any(looks_like_date(text) for _, below in columns for text in below[:1])
    names = [as_float(cell) for cell, _ in columns]
    steps = {b - a for a, b in itertools.pairwise(names)}
    if not all(step > 0 for step in steps):
        return False
    if steps == {1} and names[0] in (0, 1):
        return True
    # Names lie outside the values below them. A row of data does so in few columns.
    outside = 0
    for name, (_, below) in zip(names, columns, strict=True):
        numbers = [as_float(text.replace(",", ".")) for text in below] or [name]
        low, high = min(numbers), max(numbers)
        outside += not 2 * low - high <= name <= 2 * high - low
    is_whole = all(name.is_integer() for name in names)
    return (is_whole and (outside == len(names) or (len(steps) == 1 and len(names) > 3))) or len(
        names
    ) > 9


def _describes(record: Record, rows: list[Record]) -> bool:
    if "ImportId" in record.filled[0]:
        return True
    if len(rows) < 3 or _resembles(record, rows):
        return False
    columns = list(_columns(record, rows))
    if len({cell.casefold() for cell, below in columns if _is_name_over_values(cell, below)}) > 1:
        return True
    # Above labels alone, it takes questions: sentences, over columns of a few repeated answers.
    questions = [
        cell
        for cell, below in columns
        if (cell.endswith("?") or cell.count(" ") > 2) and len(set(below)) <= len(below) / 3
    ]
    return len(set(questions)) > 1
