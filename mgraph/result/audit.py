"""What `audit` returns."""

from dataclasses import dataclass

import pandas as pd

from mgraph._runtime.errors import Name
from mgraph._runtime.notes import Note
from mgraph.missingness.little import MCARTest
from mgraph.result.presentable import Presentable

FRAMES = {
    "columns": ["column", "kind", "distinct", "missing", "share", "set_aside"],
    "patterns": ["columns", "rows", "share"],
    "missing_codes": ["column", "code", "rows", "reason", "option"],
    "shared_codes": ["columns", "code", "rows", "option"],
    "gates": ["column", "gate", "condition", "rows"],
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Presentable):
    """What a table holds, what it lacks, and what in it would mislead a search."""

    rows: int
    #: Every input column, in order.
    columns: pd.DataFrame
    #: The commonest sets of columns that are missing in a row.
    patterns: pd.DataFrame
    mcar: MCARTest
    #: A key for each column with a gate, or with enough missing cells to look for causes.
    missingness_causes: dict[Name, list[Name]]
    #: Values that look like codes for "missing", with the option that declares each.
    missing_codes: pd.DataFrame
    #: Codes that several columns hold on exactly the same rows.
    shared_codes: pd.DataFrame
    #: Skip logic: the conditions under which a column is never observed.
    gates: pd.DataFrame
    #: For each derived column, the sets that determine it.
    derived: dict[Name, list[list[Name]]]
    #: For each one-to-one recoding, the column that a search keeps in its place.
    duplicates: dict[Name, Name]
    never_together: list[tuple[Name, Name]]
    notes: list[Note]
