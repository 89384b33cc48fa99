"""The tests by name: the built-in ones, and those of the `mgraph.ci_tests` entry points."""

from typing import Any

import numpy as np

from mgraph._runtime.entry_points import load_entry_point, try_each
from mgraph._runtime.errors import MGraphError
from mgraph.independence.contingency import ContingencyTest
from mgraph.independence.function import FunctionTest
from mgraph.independence.gaussian import GaussianTest
from mgraph.independence.kci import KCI
from mgraph.independence.questions import CITest, Samples, untestable
from mgraph.independence.rcot import RCoT
from mgraph.table.column import KINDS
from mgraph.table.table import Table

GROUP = "mgraph.ci_tests"

FISHER_Z = GaussianTest("fisherz", frozenset(KINDS) - {"nominal"}, uses_fisher_z=True)
MIXED = GaussianTest("mixed", frozenset(KINDS), uses_fisher_z=False)
G_SQUARED = ContingencyTest("gsq", is_pearson=False)
CHI_SQUARED = ContingencyTest("chisq", is_pearson=True)


ROWS_PER_CELL = 10


class AutoTest:
    """G² where a question's columns are all discrete, and else Fisher's z or its block form.

    On a sparse table G² has neither its level nor any power, so moments are used there too.
    """

    name = "auto"
    kinds = frozenset(KINDS)
    takes_weights = True
    from_moments = GaussianTest("auto", kinds, uses_fisher_z=True)

    def route(
        self, table: Table, questions: np.ndarray, samples: Samples
    ) -> list[tuple[np.ndarray, CITest]]:
        """The questions that go to each test. Any that go to none are untestable."""
        by_counts = np.append(table.is_discrete, True)[questions].all(axis=1)
        by_moments = ~by_counts
        if len(discrete := np.flatnonzero(by_counts)):
            levels = np.append(table.level_counts, 1.0)[questions[discrete]]
            rows = samples[discrete].count_rows(table)
            sparse = rows < ROWS_PER_CELL * levels.prod(axis=1)
            # Labels with more strata than rows leave nothing to compare. Scores have an order.
            scored = np.append(table.is_ordinal, False)[questions[discrete]].any(axis=1)
            by_counts[discrete] = ~sparse
            by_moments[discrete] = sparse & (scored | (levels[:, 2:].prod(axis=1) <= rows))
        routes: list[tuple[np.ndarray, CITest]] = [
            (by_counts, G_SQUARED),
            (by_moments, self.from_moments),
        ]
        return [(chosen, test) for chosen, test in routes if chosen.any()]

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        if not table.is_discrete.any():
            return self.from_moments.answer(table, questions, samples)
        answers = untestable(len(questions))
        for chosen, test in self.route(table, questions, samples):
            answers[chosen] = test.answer(table, questions[chosen], samples[chosen])
        return answers


AUTO = AutoTest()
BUILT_IN: dict[str, CITest] = {
    "auto": AUTO,
    "fisherz": FISHER_Z,
    "gsq": G_SQUARED,
    "chisq": CHI_SQUARED,
    "mixed": MIXED,
    "rcot": RCoT(),
    "kci": KCI(),
}


def get_test(test: Any, seed: int = 0) -> CITest:
    """The test that a name, an object or a function stands for, seeded if it has `with_seed`."""
    found = _find(test)
    return found.with_seed(seed) if hasattr(found, "with_seed") else found


def _find(test: Any) -> CITest:
    if not isinstance(test, str):
        return _as_test(test, getattr(test, "__name__", type(test).__name__))
    if test in BUILT_IN:
        return BUILT_IN[test]
    return _as_test(load_entry_point(GROUP, "test", test, BUILT_IN), test)


def installed_tests() -> dict[str, CITest | MGraphError]:
    return {**BUILT_IN, **try_each(GROUP, get_test)}


def _as_test(test: Any, name: str) -> CITest:
    test = test() if isinstance(test, type) else test
    if all(hasattr(test, member) for member in ("name", "kinds", "takes_weights", "answer")):
        return test
    if not callable(test):
        raise MGraphError(f"A test is a name, a test object or a function, not {test!r}.")
    return FunctionTest(test, name)


def check_kinds(test: CITest, table: Table) -> None:
    """Refuse a table that the test cannot take, by its length or by the kind of a column."""
    if table.rows > (most := getattr(test, "max_rows", table.rows)):
        raise MGraphError(
            f"The test {test.name!r} is too slow for more than {most:,} rows, and the table has "
            f"{table.rows:,}. Use the test 'rcot', or a sample of the rows."
        )
    for column in table.columns:
        if column.kind not in test.kinds:
            raise MGraphError(
                f"The test {test.name!r} cannot take column {column.name!r}, which is "
                f"{column.kind}. Use the test 'auto', or change the column's kind."
            )


def describe(test: CITest, table: Table) -> str:
    """The test's name; for "auto", that of what it picks on this table."""
    if test is not AUTO:
        return test.name
    return "auto (fisherz, gsq or mixed)" if table.is_discrete.any() else "fisherz"
