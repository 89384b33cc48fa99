"""Columns that no test can use: constants, IDs and free text."""

import re
from collections.abc import Sequence

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.table.column import Column

_ID_WORDS = re.compile(
    r"id|seqn|rows?|rownames?|no|nr|num|number|index|idx|unnamed|key|code|record|case|obs|serial"
    r"|subject|patient|participant|respondent|person"
)
_COUNTER_WORDS = re.compile(
    r"(year|quarter|month|week|day|hour|minute|second|sec|time|age|step|trial|period|cycle)s?"
    r"|t|ms|date|timestamp|rank|ranking|position|place|order"
)
TREND = 5.0
"""A column follows a counter if their correlation is this many standard errors from zero."""


def reason_to_set_aside(column: Column, wanted: bool, table: Sequence[Column]) -> str | None:
    """Why no test can use this column. A column that is `wanted` is never taken for an ID."""
    count, profile = column.count, column.profile
    if profile.low >= profile.high:
        return "constant" if count else "empty"
    if wanted:
        return None
    if column.kind == "nominal":
        distinct = column.level_count
        all_differ = distinct == count and count > 4
        if all_differ or distinct > max(20, count / (10 if column.guessed else 2)):
            return "an ID" if column.guessed else "free text or an ID"
    elif _never_repeats(column) and not _is_counter(column, table):
        return "an ID"
    return None


def _never_repeats(column: Column) -> bool:
    """Whether it holds whole numbers that all differ, though chance would have made ties."""
    count = column.count
    if not (column.profile.is_whole and column.level_count == count > 4):
        return False
    low, high = column.values[column.order[[count // 4, 3 * count // 4]]]
    expected_ties = count * count / (4 * (high - low))
    return column.origin is None and expected_ties > 8


def _words(name: Name) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def names_time(name: Name) -> bool:
    """Whether a column is named like a count of time or rank."""
    return "id" not in (words := _words(name)) and any(map(_COUNTER_WORDS.fullmatch, words))


def _is_counter(column: Column, table: Sequence[Column]) -> bool:
    """Whether it counts time or rank: by its name, or else because two columns follow it."""
    if names_time(column.name):
        return True
    # In a sorted file, other columns follow the row number too. That usually comes first.
    if column is table[0] or any(map(_ID_WORDS.fullmatch, _words(column.name))):
        return False
    followers = 0
    for other in table:
        both = column.observed & other.observed
        x, y = column.values[both], other.values[both]
        if other is not column and len(x) and np.ptp(x) and np.ptp(y):
            followers += abs(np.corrcoef(x, y)[0, 1]) * np.sqrt(len(x)) > TREND
    return followers > 1
