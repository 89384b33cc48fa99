"""A warning for rows that follow one another in time, though `time` was not given."""

from collections.abc import Iterator, Sequence

import numpy as np

from mgraph._runtime.notes import Note
from mgraph.report.wording import with_commas
from mgraph.table.column import Column
from mgraph.table.identifiers import names_time

SERIAL = 0.5
"""If two columns each have this autocorrelation, their test's variance is two thirds too small."""
STANDARD_ERRORS, MOST_ROWS = 4, 2000


def serial_warnings(columns: Sequence[Column], usable: Sequence[Column]) -> Iterator[Note]:
    """Look along each column of dates or times that gives every row a place of its own."""
    for clock in columns:
        is_time = clock.origin is not None or (clock.labels is None and names_time(clock.name))
        if not (is_time and clock.is_complete and clock.level_count == clock.count):
            continue
        rows = clock.order[:MOST_ROWS]
        least = max(SERIAL, STANDARD_ERRORS / np.sqrt(len(rows)))
        names = [
            column.name
            for column in usable
            if column is not clock
            and column.kind != "nominal"
            and _autocorrelation(column.values[rows]) > least
        ]
        if len(names) > 1:
            text = (
                f"In order of {clock.name}, each row resembles the one before in "
                f"{with_commas(names)}, so their edges may be false. Give time={clock.name!r}."
            )
            yield Note("serial-rows", text, [clock.name, *names], "warning")
            return


def _autocorrelation(values: np.ndarray) -> float:
    """That of the observed values, less a cubic in time: a plain effect of time is no fault."""
    values = values[~np.isnan(values)]
    if len(values) < 10 or not np.ptp(values):
        return 0.0
    values, places = (values - values.mean()) / np.ptp(values), np.linspace(-1, 1, len(values))
    left = values - np.polyval(np.polyfit(places, values, 3), places)
    return float(left[1:] @ left[:-1] / (left @ left + 1e-9))
