"""What `audit` returns, and its saved forms."""

import json
import math
from dataclasses import asdict, dataclass, fields

import pandas as pd

from mgraph._runtime.errors import Name
from mgraph.io.files import FilePath, as_spreadsheet_text, known_suffix, replacing, write_csv
from mgraph.missingness.little import MCARTest
from mgraph.report import audit as wording

FRAMES = {
    "columns": ["column", "kind", "distinct", "missing", "share", "set_aside"],
    "patterns": ["columns", "rows", "share"],
    "missing_codes": ["column", "code", "rows", "reason", "option"],
    "shared_codes": ["columns", "code", "rows", "option"],
    "gates": ["column", "gate", "condition", "rows"],
}
SUFFIXES = (".txt", ".html", ".json", ".csv")


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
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
    notes: list[str]

    def summary(self) -> str:
        return wording.as_text(self)

    __repr__ = summary

    def _repr_html_(self) -> str:
        return wording.as_html(self)

    def save(self, path: FilePath) -> None:
        """Write the summary as .txt or .html, everything as .json, or the columns as .csv."""
        suffix = known_suffix(path, SUFFIXES)
        if suffix == ".csv":
            write_csv(self.columns.map(as_spreadsheet_text), path)
            return
        text = {".txt": wording.as_text, ".html": wording.as_page, ".json": _as_json}[suffix](self)
        with replacing(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")


def _as_json(audit: Audit) -> str:
    saved = {field.name: getattr(audit, field.name) for field in fields(audit)}
    saved |= {name: saved[name].to_dict("records") for name in FRAMES}
    saved["mcar"] = asdict(audit.mcar)
    if math.isnan(audit.mcar.p_value):  # JSON has no NaN.
        saved["mcar"] |= {"p_value": None, "statistic": None}
    return json.dumps(saved, indent=1, default=str)
