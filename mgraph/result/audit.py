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
    "outliers": ["column", "row", "value", "reason"],
    "gates": ["column", "gate", "condition", "rows"],
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Presentable):
    """What a table holds, what it lacks, and what in it would mislead a search.

    Attributes
    ----------
    rows : int
        The number of rows in the table.
    columns : DataFrame
        Every input column, in order.
    patterns : DataFrame
        The commonest sets of columns that are missing in a row.
    mcar : MCARTest
        Little's test that values are missing completely at random.
    missingness_causes : dict
        A key for each column with a gate, or with enough missing cells to look for causes.
    missing_codes : DataFrame
        Values that look like codes for "missing", with the option that declares each.
    shared_codes : DataFrame
        Codes that several columns hold on exactly the same rows, and that were read as not asked.
    outliers : DataFrame
        Single cells that lie so far from the others that they may be slips.
    gates : DataFrame
        Skip logic: the conditions under which a column is never observed.
    derived : dict
        For each derived column, the sets that determine it.
    duplicates : dict
        For each one-to-one recoding, the column that a search keeps in its place.
    never_together : list
        The pairs of columns that no row holds both of.
    notes : list
        What the reader did, and the kinds that were guessed.
    """

    rows: int
    columns: pd.DataFrame
    patterns: pd.DataFrame
    mcar: MCARTest
    missingness_causes: dict[Name, list[Name]]
    missing_codes: pd.DataFrame
    shared_codes: pd.DataFrame
    outliers: pd.DataFrame
    gates: pd.DataFrame
    derived: dict[Name, list[list[Name]]]
    duplicates: dict[Name, Name]
    never_together: list[tuple[Name, Name]]
    notes: list[Note]
