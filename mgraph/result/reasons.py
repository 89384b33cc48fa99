"""What a result keeps so that it can say why: the rule behind each mark, and a test for each gap.

A wide table has millions of gaps, so their tests are held as arrays, and only up to a limit.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mgraph._runtime.errors import Name

MOST_GAPS = 20_000
"""These are all the pairs of 200 columns, and take about half a megabyte in a saved result."""


class GapTest(NamedTuple):
    p_value: float
    given: list[Name]
    n: int


@dataclass(frozen=True, eq=False)
class GapTests:
    """One test for each of some pairs that have no edge."""

    columns: list[Name]
    #: A row (x, y, given…) of positions in `columns` for each test, padded with -1.
    questions: np.ndarray
    p_values: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, columns: list[Name], questions: np.ndarray, p_values: np.ndarray, rows: np.ndarray
    ) -> "GapTests":
        """Keep three digits of each p-value, which halves the size of the saved tests."""
        p_values = p_values.clip(1e-100)
        scale = 10 ** (2 - np.floor(np.log10(p_values)))
        return cls(list(columns), questions, np.round(p_values * scale) / scale, rows.astype(int))

    @classmethod
    def none(cls) -> "GapTests":
        return cls([], np.empty((0, 2), int), np.empty(0), np.empty(0, int))

    def between(self, a: Name, b: Name) -> GapTest | None:
        if a not in self.columns or b not in self.columns:
            return None
        ends = sorted([self.columns.index(a), self.columns.index(b)])
        for i in np.flatnonzero((self.questions[:, :2] == ends).all(axis=1)):
            given = [self.columns[j] for j in self._given(self.questions[i].tolist())]
            return GapTest(self.p_values.item(i), given, self.rows.item(i))
        return None

    @staticmethod
    def _given(question: list[int]) -> list[int]:
        return sorted({*question[2:]} - {-1})

    def is_sound(self) -> bool:
        are_columns = (self.questions >= -1) & (self.questions < len(self.columns))
        return bool(are_columns.all() and ((self.p_values >= 0) & (self.p_values <= 1)).all())

    def as_record(self) -> dict[str, Any]:
        """The columns, and a list [x, y, p-value, rows, given…] for each test."""
        parts = (self.questions.tolist(), self.p_values.tolist(), self.rows.tolist())
        tests = [[*one[:2], p, n, *self._given(one)] for one, p, n in zip(*parts, strict=True)]
        return {"columns": self.columns, "tests": tests}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "GapTests":
        tests = record["tests"]
        questions = np.full((len(tests), max(map(len, tests), default=4) - 2), -1)
        p_values, rows = np.empty(len(tests)), np.empty(len(tests), int)
        for i, (x, y, p, n, *given) in enumerate(tests):
            questions[i, : 2 + len(given)], p_values[i], rows[i] = (x, y, *given), p, n
        return cls(record["columns"], questions, p_values, rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GapTests) and self.as_record() == other.as_record()


@dataclass(frozen=True)
class Reasons:
    #: For each mark that a rule set: the far end of its edge, the column at which it stands, the
    #: rule, and the other columns that the rule used.
    marks: list[tuple[Name, Name, str, list[Name]]]
    gaps: GapTests
    #: In a long table, the pairs that the search joined, but whose evidence is too weak once
    #: repeated visits are allowed for. Each comes with that p-value.
    weak: list[tuple[Name, Name, float]] = field(default_factory=list)

    def as_record(self) -> dict[str, Any]:
        return {"marks": self.marks, "gaps": self.gaps.as_record(), "weak": self.weak}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Reasons":
        gaps = GapTests.from_record(record["gaps"])
        return cls([*map(tuple, record["marks"])], gaps, [*map(tuple, record["weak"])])
