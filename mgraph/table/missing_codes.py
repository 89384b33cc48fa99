"""Values that look like codes for "missing": -99, 999, an impossible 0, or "refused"."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mgraph.table.column import Column
from mgraph.table.kinds import MAX_ORDINAL_LEVELS

# 9, 99, 997, 7777, 99.9 and so on: a row of one digit, or of nines that end in another.
_CUSTOMARY = re.compile(r"7+|8+|9+|6{3,}|5{4,}|9+[5-8]|9{3,}\d")
_NO_ANSWER = re.compile(
    r"[?.*-]+|n/?a|nan|null|missing|unknown|unk|dk|refus(ed|al)|declined|no (answer|response|data)"
    r"|(don.?t|do not) know|prefer not to (say|answer)|inapplicable"
    r"|not (asked|applicable|available|answered|ascertained|known|recorded|reported|stated)"
)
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


def find_codes(column: Column) -> Iterator[Suspect]:
    levels, counts = column.levels, np.bincount(column.codes[column.observed])
    if column.labels is not None:
        reasons = {
            value: "it reads as no answer"
            for value in levels[column.may_show]
            if _NO_ANSWER.fullmatch(str(column.label(value)).strip().casefold())
        }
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
    is_share_or_scale = levels[-1] <= 1 or len(levels) <= MAX_ORDINAL_LEVELS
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
