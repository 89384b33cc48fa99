"""Values that look like codes for "missing": -99, 999, an impossible 0, or "refused".

A code that lies far outside the other values is read as missing. The rest are only suspects, which
the audit lists.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name
from mgraph._runtime.notes import Note
from mgraph.table.cells.marks import is_no_answer
from mgraph.table.cells.reader import FEW
from mgraph.table.column import MIN_ROWS_TO_SHOW, Column

# 9, 99, 997, 7777, 99.9 and so on: a row of one digit, or of nines that end in another.
_CUSTOMARY = re.compile(r"7+|8+|9+|6{3,}|5{4,}|9+[5-8]|9{3,}\d")
_MACHINE_LIMITS = {float(2**bits - less) for bits in (15, 16, 31, 32, 63) for less in (0, 1)}
MIN_ROWS = 10
"""Fewer other values than this do not show where a column ends."""
MOST_CODES = 5
"""At one end of one column."""
EVIDENCE = 10.0
"""Codes lie apart if a tail like the column's would reach them with chance below exp(-EVIDENCE)."""
MOST_ZEROS = 2 / 3
"""Where zeros are commoner than this, they mean "none", as for capital gains."""


class Suspect(NamedTuple):
    code: Any
    rows: int
    reason: str


def may_hold_codes(low: float, high: float) -> bool:
    """Whether a column with these extremes is worth sorting, to look for sure codes."""
    return (low <= -7 and _is_customary(low)) or (high >= 77 and _is_customary(high))


def without_sure_codes(name: Name, values: np.ndarray, notes: list[Note]) -> np.ndarray:
    """The values, less customary codes that lie further from the others than those spread."""
    # A sample is enough to show that the values run on up to 99, say, which spares the sort.
    plain = [
        v for v in values[:: 1 + len(values) // 100].tolist() if v == v and not _is_customary(v)
    ]
    if plain and np.nanmax(values) <= 2 * max(plain) - min(plain) and np.nanmin(values) > -7:
        return values
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    start, stop = 0, len(levels)
    while (
        start < min(MOST_CODES, stop)
        and levels[start] < 0
        and (levels[start] in range(-9, 0) or _is_customary(levels[start]))
    ):
        start += 1
    while stop > max(start, len(levels) - MOST_CODES) and may_hold_codes(0, levels[stop - 1]):
        stop -= 1
    if stop - start < 2 or counts[start:stop].sum() < MIN_ROWS:
        return values
    # Candidates that lie near the other values are taken back, from the inside outwards.
    while (
        stop < len(levels) and levels[stop] - levels[stop - 1] <= levels[stop - 1] - levels[start]
    ):
        stop += 1
    is_survey_code = (levels >= -9) & (levels <= -7) & (counts >= MIN_ROWS_TO_SHOW)
    while start:
        code, low, high = levels[start - 1], levels[start], levels[stop - 1]
        stand_alone = low >= 0 and (code <= -77 or is_survey_code[:start].any())
        if stand_alone or (code <= -7 and low - code > high - low):
            break
        start -= 1
    low, high = levels[start], levels[stop - 1]
    for place in (*range(start), *range(stop, len(levels))):
        code = float(levels[place])
        code = int(code) if code.is_integer() and abs(code) < 1e19 else code
        notes.append(Note("missing-code", "", [name], marks=code, rows=int(counts[place])))
    return np.where((values < low) | (values > high), np.nan, values)


def refuse_doubtful_codes(column: Column) -> None:
    """Refuse a long code that stands apart from the other values, but not far enough to be sure."""
    low, high = column.profile.low, column.profile.high
    if column.labels or column.kind == "nominal" or column.origin is not None:
        return
    if max(-low, high) < 666 or not may_hold_codes(low, high):
        return
    counts = np.bincount(column.codes[column.observed])
    for value in (*_far_above(column.levels, counts), *_far_below(column.levels, counts)):
        if abs(value) >= 666 and column.count > MIN_ROWS:
            name, code = column.name, column.label(value)
            raise MGraphError(
                f"In column {name!r}, {code} stands apart from the other values, and may mean "
                f"missing. If it does, read the table with missing_codes={{{name!r}: [{code}]}}. "
                "If it is a real value, give the column's kind in `kinds`."
            )


def means_not_asked(code: Any, columns: Sequence[Column], rows: np.ndarray) -> bool:
    """Whether a code that these columns hold on exactly the same rows is no answer of theirs."""
    if not all(c.labels or code in (c.profile.low, c.profile.high) for c in columns):
        return False
    rest = pd.DataFrame({place: c.values[~rows] for place, c in enumerate(columns)})
    # One column may regroup another, or repeat it, and then they share a real level.
    correlation = rest.corr("spearman").abs().to_numpy()[np.triu_indices(len(columns), 1)]
    pairs = rest.iloc[:, :2].dropna().drop_duplicates()
    is_nested = len(pairs) == pairs.nunique().max() < len(rest) / 2
    if is_nested or (correlation > 0.95).all():
        return False
    if str(code).casefold() not in ("0", "1", "none", "no", "never"):
        return True
    # "None" may be a real amount of two related things, such as an accident and its damage.
    return len(columns) > 2 or correlation[0] * np.sqrt(len(rest)) < 3


def find_codes(column: Column) -> Iterator[Suspect]:
    if column.origin is not None:
        return
    levels, counts = column.levels, np.bincount(column.codes[column.observed])
    if column.labels is not None:
        marks = [
            value for value in levels[column.may_show] if is_no_answer(str(column.label(value)))
        ]
        reasons = dict.fromkeys(marks, "it reads as no answer")
    else:
        reasons = _among_numbers(levels, counts)
    for value in sorted(reasons):
        rows = int(counts[np.searchsorted(levels, value)])
        yield Suspect(column.label(value), rows, reasons[value])


def _among_numbers(levels: np.ndarray, counts: np.ndarray) -> dict[float, str]:
    # Each step looks at what the last one left, so that 999 does not hide -99, nor -99 a 0.
    reasons: dict[float, str] = {}
    for find, reason in (
        (_far_above, "the other values end at {high:g}"),
        (_far_below, "the other values start at {low:g}"),
        (_negatives, "no other value is negative"),
        (_impossible_zero, "the other values thin out well before 0"),
        (_piles, "it is far commoner than the values around it"),
    ):
        is_bipolar = np.array_equal(levels, -levels[::-1])  # A scale such as -2, -1, 1, 2.
        if len(levels) > 2 and not is_bipolar and len(found := find(levels, counts)):
            rest = ~np.isin(levels, found)
            levels, counts = levels[rest], counts[rest]
            reasons |= dict.fromkeys(found, reason.format(low=levels[0], high=levels[-1]))
    return reasons


def _digits(value: float) -> str:
    return f"{abs(value):.12g}".replace(".", "")


def _is_customary(value: float) -> bool:
    if abs(value) in _MACHINE_LIMITS or 3.4e38 < abs(value) < 3.41e38:  # The largest float32.
        return True
    digits = _digits(value)
    return bool(_CUSTOMARY.fullmatch(digits)) and (value.is_integer() or digits.startswith("99"))


def _far_above(levels: np.ndarray, counts: np.ndarray, sign: int = 1) -> np.ndarray:
    """The most customary values at the top that a gap parts from the rest."""
    found = levels[:0]
    for cut in range(len(levels) - 1, max(len(levels) - MOST_CODES, 2) - 1, -1):
        if not _is_customary(sign * levels[cut]):
            break
        gap, step = levels[cut] - levels[cut - 1], np.diff(levels[:cut]).min()
        rest = np.repeat(levels[:cut], counts[:cut])
        tail = rest[-max(10, len(rest) // 100) :]
        scale = max(tail.mean() - tail[0], step)
        # One stray value in a long tail is no surprise, unless it is out of all proportion.
        span = levels[cut - 1] - levels[0]
        least_gap = max(1.5 * step, span if counts[cut:].max() == 1 else span / 20)
        if gap > least_gap and counts[cut:].sum() * gap > EVIDENCE * scale:
            found = levels[cut:]
    return found[found > 0]


def _far_below(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return -_far_above(-levels[::-1], counts[::-1], sign=-1)


def _negatives(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A few customary negatives, which do not just continue a scale such as -1 to 4."""
    cut = int(np.searchsorted(levels, 0))
    if not 0 < cut <= min(MOST_CODES, len(levels) - 2):
        return levels[:0]
    is_apart = levels[cut] - levels[cut - 1] > 1.5 * np.diff(levels[cut:]).min()
    is_piled = counts[cut - 1] > 3 * counts[cut] + 10 and len(levels) - cut > MOST_CODES
    are_codes = all(value in range(-9, 0) or _is_customary(value) for value in levels[:cut])
    return levels[: cut if are_codes and (is_apart or is_piled) else 0]


def _impossible_zero(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A count runs on down to 0. A measurement such as blood pressure stops short of it."""
    is_share_or_scale = levels[-1] <= 1 or len(levels) <= FEW
    if levels[0] != 0 or is_share_or_scale or counts[0] > MOST_ZEROS * counts.sum():
        return levels[:0]
    positive = np.repeat(levels[1:], counts[1:])
    median = np.median(positive)
    near_zero = np.count_nonzero(positive <= median / 10)
    is_fine = np.diff(levels[1:]).min() < median / 10
    is_thin = near_zero <= len(positive) / 1000 and len(positive) >= 50
    stands_out = counts[0] >= 3 * (near_zero + 1) or positive[0] > 2 * (median - positive[0]) / 3
    return levels[: int(is_fine and is_thin and stands_out)]


def _piles(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A long code among the real values, as 9999 can be among incomes."""
    found = []
    for j in np.flatnonzero(counts >= 10) if len(levels) > 20 else ():
        if len(_digits(levels[j])) > 2 and _is_customary(levels[j]):
            around = np.concatenate([counts[max(j - 10, 0) : j], counts[j + 1 : j + 11]])
            found += [levels[j]] if counts[j] >= 5 * around.max() else []
    return np.array(found)
