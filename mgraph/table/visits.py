"""The rows of a long table as visits: whose each one is, and which came before it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph.table.column import Column
from mgraph.table.kinds import as_column

SHOWN_ROWS = 5


@dataclass(frozen=True, eq=False)
class Visits:
    """Each array has an entry for each visit, subject by subject and in order of time."""

    #: The visit's position in the table.
    rows: np.ndarray
    #: The number of its subject, from 0 and with none skipped.
    subjects: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, subject: Name | None, time: Name | None) -> "Visits":
        """With no `subject` the table is one series. With no `time` its own order is kept."""
        check_roles(frame, subject, time)
        subjects, times = np.zeros(len(frame), int), np.arange(len(frame), dtype=float)
        if subject is not None:
            cells = frame[subject]
            _refuse_gaps(frame, subject, "subject", cells.isna().to_numpy())
            labels = cells if cells.dtype.kind in "biuf" else cells.astype(str)
            subjects = pd.factorize(labels, sort=True)[0]
        if time is not None:
            times = _times(frame, time)
        rows = np.lexsort((times, subjects))
        visits = cls(rows, subjects[rows], times[rows])
        if len(ties := np.flatnonzero(~visits.is_last[:-1] & (np.diff(visits.times) == 0))):
            whose, advice = "", "If the rows are of several subjects, name those in `subject`."
            if subject is not None:
                whose, advice = f"{subject!r} and the same ", "Keep one row for each visit."
            raise MGraphError(
                f"The rows with index {_listed(frame, rows[np.union1d(ties, ties + 1)])} repeat "
                f"the same {whose}{time!r}. {advice}"
            )
        return visits

    def only(self, kept: np.ndarray) -> "Visits":
        subjects = np.unique(self.subjects[kept], return_inverse=True)[1]
        return Visits(self.rows[kept], subjects, self.times[kept])

    def stretches(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """The rows of one random run of consecutive visits for each subject."""
        lengths = np.ceil(share * self.sizes).astype(int)
        places = self.numbers - rng.integers(self.sizes - lengths + 1)[self.subjects]
        return np.sort(self.rows[(places >= 0) & (places < lengths[self.subjects])])

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of visits of each subject."""
        return np.bincount(self.subjects)

    @cached_property
    def starts(self) -> np.ndarray:
        """The first visit of each subject."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def numbers(self) -> np.ndarray:
        """For each visit, how many its subject had before."""
        return np.arange(len(self.rows)) - self.starts[self.subjects]

    @cached_property
    def is_last(self) -> np.ndarray:
        return self.numbers == self.sizes[self.subjects] - 1

    def lasting_values(self, column: Column) -> np.ndarray | None:
        """Each subject's one value, or NaN if it has none. None if the column ever changes."""
        values = column.values[self.rows]
        low, high = (extreme.reduceat(values, self.starts) for extreme in (np.fmin, np.fmax))
        return None if (low < high).any() else low

    def is_measured_once_later(self, column: Column) -> bool:
        """Whether no subject has two values, and most have theirs after the first visit."""
        seen = column.observed[self.rows]
        is_once = np.add.reduceat(seen * 1, self.starts).max() <= 1
        return bool(is_once and 2 * seen[self.starts].sum() < seen.sum())

    def centred(self, values: np.ndarray) -> np.ndarray:
        """The values less their subject's mean. A missing one stays missing."""
        return values - self.means(values)[self.subjects]

    def means(self, values: np.ndarray) -> np.ndarray:
        counts = np.bincount(self.subjects, ~np.isnan(values))
        return np.bincount(self.subjects, np.nan_to_num(values)) / np.where(counts, counts, np.nan)


def check_roles(frame: pd.DataFrame, subject: Name | None, time: Name | None) -> None:
    for role, name in {"subject": subject, "time": time}.items():
        if name is not None and not isinstance(name, str | int | np.integer):
            raise MGraphError(
                f"`{role}` must be the name of a column, not this {type(name).__name__}."
            )
        check_known(f"column for `{role}`:", {name} - {None}, dict.fromkeys(frame.columns))
    if subject is not None and subject == time:
        raise MGraphError(f"{subject!r} cannot hold both the subject and the time.")


def _times(frame: pd.DataFrame, time: Name) -> np.ndarray:
    cells = frame[time]
    column = as_column(time, cells, finds_codes=False)
    _refuse_gaps(frame, time, "time", ~column.observed)
    is_ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered
    if column.labels is None or is_ordered or column.kind == "ordinal":
        return column.values
    # Labels such as "V1" and "V10" are in order if they differ by one number alone.
    parts = pd.Series(column.labels).astype(str).str.extract(r"^(\D*)(\d+)(\D*)$")
    if parts[1].notna().all() and len(parts[[0, 2]].drop_duplicates()) == 1:
        return parts[1].to_numpy(float)[column.values.astype(int)]
    raise MGraphError(
        f"Column {time!r}, which holds the time, has labels in no known order. Use numbers or "
        "dates, or give their order in `levels` when you read the table."
    )


def _refuse_gaps(frame: pd.DataFrame, name: Name, role: str, is_missing: np.ndarray) -> None:
    if len(rows := np.flatnonzero(is_missing)):
        raise MGraphError(
            f"Column {name!r}, which holds the {role}, is missing in the row{'s' * (len(rows) > 1)}"
            f" with index {_listed(frame, rows)}. Fill it in, or leave those rows out."
        )


def _listed(frame: pd.DataFrame, rows: np.ndarray) -> str:
    shown = ", ".join(map(str, frame.index[rows[:SHOWN_ROWS]]))
    return shown + f" and {len(rows) - SHOWN_ROWS:,} more" * (len(rows) > SHOWN_ROWS)
