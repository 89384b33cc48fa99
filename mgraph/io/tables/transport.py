"""SAS transport files, which are runs of 80-byte records and may hold several tables.

ReadStat takes a second table for more rows of the first, and does not notice a missing end.
"""

import itertools
import re

from mgraph._runtime.errors import MGraphError
from mgraph.io.tables.archives import File, choose

RECORD = 80


def member_of(file: File, sheet: str | int | None) -> File:
    """The file as it would be with only the chosen table."""
    data, starts = file.data, _headers(file.data, rb"MEMB(?:ER|V8)")
    if not starts:
        return file
    members = {}
    for start, stop in itertools.pairwise([*starts, len(data)]):
        place, width = start + 2 * RECORD + 8, 32 if b"V8" in data[start : start + 28] else 8
        members[data[place : place + width].decode("latin1").strip()] = slice(start, stop)
    return file._replace(
        data=data[: starts[0]] + data[members[choose([*members], sheet, file.path)]]
    )


def check_whole_member(file: File, row_bytes: int, rows: int) -> None:
    """After its last row a table has only blanks, up to the end of the record."""
    header = _headers(file.data, rb"OBS(?: |V8)")[0]
    rest = file.data[header + RECORD + rows * row_bytes :]
    stated = file.data[header + 48 : header + RECORD].split()  # Only version 8 counts its rows.
    is_short = (
        b"V8" in file.data[header : header + 28]
        and stated[0].isdigit()
        and int(stated[0]) > rows + len(rest) // max(row_bytes, 1)
    )
    if len(file.data) % RECORD or rest.strip(b" \0") or is_short:
        raise MGraphError(f"{file.path} is cut short after row {rows}. Get a whole copy of it.")


def _headers(data: bytes, kind: bytes) -> list[int]:
    found = re.finditer(rb"HEADER RECORD\*{7}" + kind, data)
    return [match.start() for match in found if match.start() % RECORD == 0]
