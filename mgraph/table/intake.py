"""From the caller's data to typed columns, and from those to the ones that a search can use."""

import numbers
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph.table.column import MAX_DUMMIES, Column
from mgraph.table.kinds import as_column, reason_to_set_aside
from mgraph.table.limits import check_size
from mgraph.table.recodings import find_recodings, find_shared_codes
from mgraph.table.table import Table

ATTRS = "mgraph"
"""The key in `DataFrame.attrs` under which stated kinds and the reader's notes travel."""


def as_name(label: object) -> Name:
    return int(label) if isinstance(label, numbers.Integral) else str(label)


@dataclass(frozen=True)
class Intake:
    #: Every column, in the caller's order.
    columns: list[Column]
    #: The usable columns in order of name, so that the caller's order cannot affect a result.
    usable: list[Column]
    set_aside: dict[Name, str]
    #: For each recoding that was set aside, the column that stayed.
    recodings: dict[Name, Name]
    notes: list[str]

    def table(self) -> Table:
        if len(self.usable) < 2:
            reasons = [f"{name!r} is {reason}" for name, reason in self.set_aside.items()]
            found = [f"{column.name!r} is usable" for column in self.usable] + reasons[:10]
            raise MGraphError(f"Two usable columns are needed: {', '.join(found) or 'none given'}.")
        check_size(self.usable)
        return Table(self.usable)


def take_in(
    frame: pd.DataFrame,
    kinds: Mapping[Name, str] | None = None,
    named: Collection[Name] = (),
    whole_numbers_are_levels: bool = False,
) -> Intake:
    """Type every column, and set aside the unusable. `named` columns stay if they can."""
    check_known("column in kinds:", kinds or (), dict.fromkeys(frame.columns))
    from_file = frame.attrs.get(ATTRS, {})
    if frame.attrs:  # pandas would copy them for each column.
        frame = frame.copy(deep=False)
        frame.attrs = {}
    stated = {**from_file.get("kinds", {}), **(kinds or {})}
    columns = [as_column(as_name(name), cells, stated.get(name)) for name, cells in frame.items()]
    wanted = {*stated, *named}
    reasons = [reason_to_set_aside(column, column.name in wanted) for column in columns]
    set_aside = {c.name: reason for c, reason in zip(columns, reasons, strict=True) if reason}
    if whole_numbers_are_levels:
        columns = [c if c.name in stated else _as_levels(c) for c in columns]

    usable = sorted((c for c in columns if c.name not in set_aside), key=lambda c: str(c.name))
    recodings = find_recodings(usable, set(named), stated)
    for copy, original in recodings.items():
        set_aside[copy] = f"a one-to-one recoding of {original}"
    usable = [column for column in usable if column.name not in set_aside]
    set_aside = {c.name: set_aside[c.name] for c in columns if c.name in set_aside}
    notes = [*from_file.get("notes", ()), *_notes(usable)]
    notes += [
        f"In {column.name}, {lost} cells of text that hold no number were read as missing."
        for column, dtype in zip(columns, frame.dtypes, strict=True)
        if dtype.kind == "O" and (lost := frame[column.name].count() - column.count)
    ]
    if "an ID" in set_aside.values():
        notes.append("To keep a column that was taken for an ID, give its kind in `kinds`.")
    return Intake(columns, usable, set_aside, recodings, _merged(notes))


def _merged(notes: list[str]) -> list[str]:
    """What the reader did in many columns, such as reading * as missing, is said once."""
    places: dict[str, list[str]] = {}
    for note in notes:
        if found := re.fullmatch(r"In (.+?)(, .+ read as missing\.)", note):
            places.setdefault(found[2], []).append(found[1])
        else:
            places[note] = []
    return [f"In {', '.join(names)}{text}" if names else text for text, names in places.items()]


def _as_levels(column: Column) -> Column:
    if column.is_discrete or not column.profile.is_whole:
        return column
    return column.but(kind="ordinal", guessed=True)


def _notes(columns: Sequence[Column]) -> list[str]:
    notes = []
    if guessed := [str(c.name) for c in columns if c.guessed and c.kind == "ordinal"]:
        notes.append(
            f"Guessed to be ordinal, as they hold whole numbers: {', '.join(guessed)}. "
            "Set `kinds` if they are not."
        )
    if coded := [str(c.name) for c in columns if c.guessed and c.kind == "nominal"]:
        notes.append(f"Guessed to be nominal, as they are named like IDs: {', '.join(coded)}.")
    if upper := [
        f"{column.name} = {label}"
        for column in columns
        if column.kind == "binary" and column.labels
        if str(label := column.label(column.levels[1])).casefold() not in ("yes", "true", "1")
    ]:
        notes.append(f"For the sign of an edge, the upper level is: {', '.join(upper)}.")
    notes += [
        f"{column.name} has {column.level_count} levels. In tests from moments, all but the "
        f"{MAX_DUMMIES} commonest count as one."
        for column in columns
        if column.kind == "nominal" and column.level_count > MAX_DUMMIES + 1
    ]
    notes += [
        f"The code {code!r} is on the same {rows} rows of {', '.join(map(str, names))}. If it "
        "means missing or not asked, declare it as a missing code: it makes false edges."
        for code, rows, names in find_shared_codes(columns)
    ]
    return notes
