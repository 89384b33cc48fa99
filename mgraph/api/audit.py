"""`audit`: what to know about a table, and about its missing values, before any search."""

import csv
import io
import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import Name, check_whole, checks_keywords
from mgraph._runtime.progress import ProgressOption, reporting
from mgraph._runtime.threads import threads
from mgraph.api.findings import derived_by_name
from mgraph.independence.registry import AUTO
from mgraph.io.frames import as_frame
from mgraph.missingness.causes import Causes, find_causes
from mgraph.missingness.little import little_test, not_made
from mgraph.result.audit import FRAMES, Audit
from mgraph.table.derived import find_derivations
from mgraph.table.gates import find_gates
from mgraph.table.intake import Intake, take_in
from mgraph.table.missing_codes import find_codes
from mgraph.table.outliers import find_outliers
from mgraph.table.patterns import common_patterns
from mgraph.table.table import Table

# The audit has a table of its own for shared codes, and it has no edges whose sign needs a note.
_NOTES_FOR_DISCOVER = ("shared-code", "upper-level")


@checks_keywords
def audit(
    data: Any,
    *,
    kinds: Mapping[Name, str] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Audit:
    """Examine a table and its missing values before any search.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    kinds : mapping, optional
        For any column whose kind should not be guessed: "continuous", "binary", "ordinal" or
        "nominal".
    seed : int, default 0
        The seed of any random draws.
    n_jobs : int, optional
        The number of threads. By default every core is used. It does not affect the answer.
    progress : bool or callable, optional
        By default a long run shows a bar on a terminal. True also writes lines to a log, and
        False is silent. A function is called with a named tuple of `stage`, `depth`, `done`,
        `total` and `tests`.

    Returns
    -------
    Audit
        The patterns and causes of missingness, Little's MCAR test, likely missing codes, skip
        logic and derived columns. It prints as a summary.
    """
    check_whole("seed", seed, 0)
    frame = as_frame(data, kinds)
    with threads(n_jobs), reporting(progress):
        intake = take_in(frame, kinds, refuses_doubt=False)
        found: dict[str, Any] = {
            "columns": _columns(intake),
            "patterns": [(*p, p[1] / len(frame)) for p in common_patterns(intake.columns)],
            "missing_codes": _missing_codes(intake),
            "shared_codes": _shared_codes(intake),
            "outliers": [(c.name, *cell) for c in intake.usable for cell in find_outliers(c)],
        }
        mcar, causes = not_made("It needs two usable columns."), {}
        derived: dict[Name, list[list[Name]]] = {}
        never_together = []
        if len(intake.usable) > 1:
            table = intake.table()
            derivations = find_derivations(table)
            learned = find_causes(table, AUTO, derivations, find_gates(table))
            mcar, causes = little_test(table, derivations, seed), _causes(table, learned)
            found["gates"] = _gates(table, learned)
            derived = derived_by_name(table, derivations)
            apart = np.argwhere(np.triu(table.overlap == 0))
            never_together = [(table.names[a], table.names[b]) for a, b in apart]
    return Audit(
        rows=len(frame),
        **{name: _frame(found.get(name, []), heads) for name, heads in FRAMES.items()},
        mcar=mcar,
        missingness_causes=causes,
        derived=derived,
        duplicates=intake.recodings,
        never_together=never_together,
        notes=[note for note in intake.notes if note.code not in _NOTES_FOR_DISCOVER],
    )


def _frame(rows: list[tuple], heads: list[str]) -> pd.DataFrame:
    # Names and codes stay as they are: 999 must not become 999.0 for standing beside 99.9.
    frame = pd.DataFrame(rows, columns=heads, dtype=object)
    types = {"distinct": int, "missing": int, "rows": int, "share": float}
    return frame.astype({head: types[head] for head in heads if head in types})


def _columns(intake: Intake) -> list[tuple]:
    return [
        (c.name, c.kind, c.level_count, np.sum(~c.observed), np.mean(~c.observed),
         intake.set_aside.get(c.name, ""))
        for c in intake.columns
    ]  # fmt: skip


def _missing_codes(intake: Intake) -> list[tuple]:
    """The codes that were read as missing, and then the suspects."""
    taken = [
        (name, code, rows, "it lies far outside the other values, so it is missing already")
        for note in intake.notes
        if note.code == "missing-code"
        for name, code, rows in zip(
            note.columns, note.figures["marks"], note.figures["rows"], strict=True
        )
    ]
    suspects = [
        (column.name, *suspect)
        for column in intake.columns
        if column.name not in intake.set_aside or column.name in intake.recodings
        for suspect in find_codes(column)
    ]
    return [(*row, _option(*row[:2])) for row in taken + suspects]


def _shared_codes(intake: Intake) -> list[tuple]:
    return [
        (note.columns, code, note.figures["rows"], " ".join(_option(n, code) for n in note.columns))
        for note in intake.notes
        if note.code == "shared-code"
        for code in [note.figures["value"]]
    ]


def _option(name: Name, code: object) -> str:
    """The option that declares a code, as it is typed in a shell."""
    item = io.StringIO()
    csv.writer(item, lineterminator="").writerow([code])
    return f"--missing-codes {shlex.quote(f'{name}={item.getvalue()}')}"


def _causes(table: Table, causes: Causes) -> dict[Name, list[Name]]:
    """A column has a key only if there was something to look at: a gate, or enough cells."""
    mechanisms = dict(zip(table.names, map(causes.mechanisms.get, table.mask_of), strict=True))
    return {
        name: [table.names[cause] for cause in mechanism.all_causes]
        for name, mechanism in mechanisms.items()
        if mechanism and (mechanism.searched or mechanism.gates)
    }


def _gates(table: Table, causes: Causes) -> list[tuple]:
    return [
        (table.names[column], table.names[gate.column], gate.condition, gate.shut.sum())
        for column in table.incomplete
        for gate in causes.mechanisms[table.mask_of[column]].gates
    ]
