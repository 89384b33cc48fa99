"""Rows under a table that summarise it, such as its totals or means. They are not data."""

import re

import numpy as np
import pandas as pd

from mgraph._runtime.notes import Note
from mgraph.table.cells.numerals import as_float, as_numeral

_SURE = re.compile(
    r"((grand|overall|column) )?(totals?|sum|means?|average|avg|median|variance|standard (deviation"
    r"|error)|st(d|dev|\.? ?dev)|std\.? ?(dev|deviation|err|error)|minimum|maximum|summe|gesamt"
    r"|mittelwert|moyenne|合計|합계|평균)( ?\(.*\)| ?(±|\+/-) ?sd)?"
)
_STATISTICS = {"n": "count", "count": "count", "sd": "std", "s.d": "std", "se": "sem", "sem": "sem",
               "var": "var", "min": "min", "max": "max", "m": "mean", "all": "sum"}  # fmt: skip
"""These words are also labels: SD is South Dakota, and Max is a name."""
MOST_ROWS = 12


def _word(cell: object) -> str:
    return cell.strip().casefold().rstrip(":.") if isinstance(cell, str) else ""


def is_summary_word(cell: object) -> bool:
    word = _word(cell)
    return bool(_SURE.fullmatch(word) or word in _STATISTICS or re.fullmatch("(25|50|75)%", word))


def count_summary_rows(frame: pd.DataFrame) -> int:
    """How many of the last rows are summaries. Their labels may be in the index or in a column."""
    if (rows := len(frame)) < 2 or not frame.shape[1]:
        return 0
    places = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "O"]
    for place in [-1] * (frame.index.dtype.kind == "O") + places:
        labels = pd.Series(frame.index.to_flat_index()) if place < 0 else frame.iloc[:, place]
        start = rows
        while start > max(1, rows - MOST_ROWS) and is_summary_word(labels.iloc[start - 1]):
            start -= 1
        if start == rows:
            continue
        above = labels.iloc[:start].dropna().astype(str).unique()
        used = {*map(_word, above)}
        words = [_word(cell) for cell in labels.iloc[start:]]
        is_first = all(map(_is_blank, frame.iloc[-1, : max(place, 0)]))
        holds_numbers = all(_is_blank(cell) or as_numeral(str(cell).strip()) for cell in above)
        for row, word in enumerate(words, start):
            # A word that recurs is a level of the column, as "total" is beside "partial".
            if word in used or words.count(word) > 1 or (word[0].isdigit() and holds_numbers):
                continue
            is_sure = is_first and (holds_numbers or _SURE.fullmatch(word))
            statistic = _STATISTICS.get(word, {"total": "sum", "average": "mean"}.get(word, word))
            if is_sure or _holds(statistic, frame, row):
                return rows - row
    return int(rows > 5 and _holds("sum", frame, rows - 1))


def summary_note(rows: int) -> Note:
    last = "row was" if rows == 1 else f"{rows} rows were"
    return Note("summary-rows", f"The last {last} left out as a summary of the others.", rows=rows)


def _is_blank(cell: object) -> bool:
    return not str(cell).strip() or pd.isna(cell) is True


def _holds(statistic: str, frame: pd.DataFrame, row: int) -> bool:
    """Whether each number in the row is this statistic of those above it, and two at least are."""
    if statistic not in {*_STATISTICS.values(), "median"}:
        return False
    matches = 0
    for _, cells in frame.items():
        if cells.dtype.kind in "mM" or np.isnan(value := _number(cells.iloc[row])):
            continue
        above = cells.iloc[:row]
        if cells.dtype.kind not in "iuf":
            if statistic == "sum" and _number(above.iloc[0]) > value > 0:
                return False  # This spares most long columns of text the conversion.
            above = above.astype(object).map(_number)
        above = above.astype(float)
        with np.errstate(all="ignore"):
            found, decimals = above.agg(statistic), len(f"{value:.10f}".rstrip("0").split(".")[-1])
            if not abs(found - value) <= 0.51 * 10.0**-decimals + 1e-9 * abs(value):
                return False
        # A sum that lies among the values could be one of them.
        matches += statistic != "sum" or value > 2 * above.max()
    return matches >= 2


def _number(cell: object) -> float:
    return as_float(str(cell).replace(",", "."))
