"""Single cells that lie so far from the others that they may be slips, as 1700 is for 170.0."""

from collections.abc import Iterator

import numpy as np

from mgraph.table.column import Column

MIN_ROWS = 20
MOST_CELLS = 5
"""More cells than this at one end of a column are a group of their own, and no slips."""


def find_outliers(column: Column) -> Iterator[tuple[int, float, str]]:
    """The row (from 1) and the value of each such cell, and the reason to doubt it."""
    if column.kind != "continuous" or column.origin is not None:
        return
    rows = column.order
    if column.profile.low == 0:  # Zeros may mean "none", beside amounts of any size.
        rows = rows[column.profile.at_low :]
    if len(rows) < MIN_ROWS:
        return
    values, most = column.values[rows], min(MOST_CELLS, len(rows) // MIN_ROWS)
    low, high = values[most], values[-1 - most]
    cuts = range(1, most + 1)
    below = max((k for k in cuts if _is_apart(values[k - 1], values[k], high)), default=0)
    above = max((k for k in cuts if _is_apart(values[-k], values[-k - 1], low)), default=0)
    low, high = values[below], values[-1 - above]
    for row in sorted([*rows[:below], *rows[len(rows) - above :]]):
        value = float(column.values[row])
        reason = f"the other values run from {low:g} to {high:g}"
        if low * high > 0 and any(low <= value * 10.0**power <= high for power in range(-3, 4)):
            reason += ", so its decimal point may have slipped"
        yield int(row) + 1, value, reason


def _is_apart(value: float, near: float, far: float) -> bool:
    """Whether a value lies well outside the others, which run from `near` it to `far` from it."""
    gap, span = abs(value - near), abs(near - far)
    if min(value, near, far) <= 0:
        return gap > span > 0
    # Positive amounts often have a long tail, so the gap must show in logs too.
    in_logs = abs(np.log(value / near)) > max(np.log(2), abs(np.log(near / far)) / 2)
    return in_logs and gap > (span if value > near else span / 5)
