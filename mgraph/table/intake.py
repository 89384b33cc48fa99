"""From the caller's data to typed columns, and from those to the ones that a search can use."""

import numbers
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph._runtime.notes import Note
from mgraph.table.cells.reader import merged
from mgraph.table.column import MAX_DUMMIES, Column
from mgraph.table.design import Design
from mgraph.table.identifiers import reason_to_set_aside
from mgraph.table.kinds import as_column
from mgraph.table.limits import check_size
from mgraph.table.missing_codes import means_not_asked, refuse_doubtful_codes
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
    notes: list[Note]

    def table(self, design: Design | None = None) -> Table:
        if len(self.usable) < 2:
            reasons = [f"{name!r} is {reason}" for name, reason in self.set_aside.items()]
            found = [f"{column.name!r} is usable" for column in self.usable] + reasons[:10]
            raise MGraphError(f"Two usable columns are needed: {', '.join(found) or 'none given'}.")
        check_size(self.usable)
        return Table(self.usable, design)


def take_in(
    frame: pd.DataFrame,
    kinds: Mapping[Name, str] | None = None,
    named: Collection[Name] = (),
    whole_numbers_are_levels: bool = False,
    *,
    refuses_doubt: bool = True,
    keeps_shared_codes: bool = False,
) -> Intake:
    """Type every column, and set aside the unusable. `named` columns stay if they can."""
    check_known("column in kinds:", kinds or (), dict.fromkeys(frame.columns))
    from_file = frame.attrs.get(ATTRS, {})
    if frame.attrs:  # pandas would copy them for each column.
        frame = frame.copy(deep=False)
        frame.attrs = {}
    stated = {**from_file.get("kinds", {}), **(kinds or {})}
    without_codes = set(from_file.get("without_codes", ()))
    notes = [*map(_as_note, from_file.get("notes", ()))]

    def typed(name: Name, cells: pd.Series, notes: list[Note]) -> Column:
        return as_column(
            name,
            cells,
            stated.get(name),
            measure=from_file.get("measures", {}).get(name),
            decimal=from_file.get("decimal"),
            finds_codes=name not in without_codes,
            notes=notes,
        )

    columns = [typed(as_name(name), cells, notes) for name, cells in frame.items()]
    wanted = {*stated, *named}
    reasons = [reason_to_set_aside(column, column.name in wanted, columns) for column in columns]
    set_aside = {c.name: reason for c, reason in zip(columns, reasons, strict=True) if reason}
    candidates = [c for c in columns if c.name not in set_aside and c.name not in without_codes]
    unasked = {} if keeps_shared_codes else _not_asked(candidates, notes)
    columns = [
        typed(c.name, frame.iloc[:, place].mask(unasked[c.name]), []) if c.name in unasked else c
        for place, c in enumerate(columns)
    ]
    for column in candidates if refuses_doubt else ():
        if column.name not in stated and column.name not in unasked:
            refuse_doubtful_codes(column)
    if whole_numbers_are_levels:
        columns = [c if c.name in stated else _as_levels(c) for c in columns]

    usable = sorted((c for c in columns if c.name not in set_aside), key=lambda c: str(c.name))
    recodings = find_recodings(usable, set(named), stated)
    for copy, original in recodings.items():
        set_aside[copy] = f"a one-to-one recoding of {original}"
    usable = [column for column in usable if column.name not in set_aside]
    set_aside = {c.name: set_aside[c.name] for c in columns if c.name in set_aside}
    notes = [*merged(notes), *_notes(usable)]
    if ids := [name for name, reason in set_aside.items() if reason == "an ID"]:
        text = "To keep a column that was taken for an ID, give its kind in `kinds`."
        notes.append(Note("taken-for-id", text, ids))
    return Intake(columns, usable, set_aside, recodings, notes)


def _not_asked(columns: Sequence[Column], notes: list[Note]) -> dict[Name, np.ndarray]:
    """For each column with a shared code that means "not asked", the rows that hold it."""
    by_name = {column.name: column for column in columns if column.origin is None}
    unasked: dict[Name, np.ndarray] = {}
    for code, count, names in find_shared_codes(list(by_name.values())):
        sharing = [by_name[name] for name in names]
        first = sharing[0]
        rows = first.values == (first.labels.index(code) if first.labels else code)
        # A label that has its place in an order is an answer.
        is_ranked = any(c.kind == "ordinal" and c.labels for c in sharing)
        if is_ranked or not means_not_asked(code, sharing, rows):
            continue
        for name in names:
            unasked[name] = rows | unasked.get(name, False)
        text = (
            f"The code {code!r} is on the same {count} rows of {_joined(names)}, so it was read as "
            "not asked. To keep it, read the table with `missing_codes` set to [] for them."
        )
        notes.append(Note("shared-code", text, names, value=code, rows=count))
    return unasked


def as_record(note: Note) -> dict[str, Any]:
    """The note as plain data, since pandas saves `attrs` as JSON."""
    return {"text": str(note), **vars(note), "columns": list(note.columns)}


def _as_note(record: dict[str, Any] | str) -> Note:
    if isinstance(record, str):  # The DataFrame was saved by version 0.2.
        return Note("reading", record)
    code, text, columns, severity = (record[key] for key in ("code", "text", "columns", "severity"))
    return Note(code, text, columns, severity, **record["figures"])


def _as_levels(column: Column) -> Column:
    if column.is_discrete or not column.profile.is_whole:
        return column
    return column.but(kind="ordinal", guessed=True)


def _notes(columns: Sequence[Column]) -> Iterator[Note]:
    if names := [c.name for c in columns if c.guessed and c.kind == "ordinal"]:
        text = f"Guessed to be ordinal, as they hold whole numbers: {_joined(names)}."
        yield Note("guessed-ordinal", f"{text} Set `kinds` if they are not.", names)
    if names := [c.name for c in columns if c.guessed and c.kind == "nominal"]:
        text = f"Guessed to be nominal, as they are named like IDs: {_joined(names)}."
        yield Note("guessed-nominal", text, names)
    if upper := {c.name: level for c in columns if (level := _upper_level(c))}:
        levels = _joined(f"{name} = {level}" for name, level in upper.items())
        yield Note("upper-level", f"For the sign of an edge, the upper level is: {levels}.", upper)
    for column in columns:
        if column.kind == "nominal" and column.level_count > MAX_DUMMIES + 1:
            text = (
                f"{column.name} has {column.level_count} levels. In imputation and the test "
                f"'mixed', all but the {MAX_DUMMIES} commonest count as one."
            )
            yield Note("levels-merged", text, [column.name], levels=column.level_count)


def _upper_level(column: Column) -> str | None:
    """The label that counts as high in a column of two labels, unless that is obvious."""
    if column.kind != "binary" or not column.labels:
        return None
    upper = str(column.label(column.levels[1]))
    if upper.casefold() in ("yes", "true", "1"):
        return None
    return upper if column.may_show[1] else "a rare label"


def _joined(names: Iterable[Name]) -> str:
    return ", ".join(map(str, names))
