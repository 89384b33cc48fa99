"""The tests by name: the built-in ones, and those of the `mgraph.ci_tests` entry points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mgraph._runtime.entry_points import load_entry_point, try_each
from mgraph._runtime.errors import MGraphError
from mgraph.independence.contingency import ContingencyTest
from mgraph.independence.factors import find_factors, with_whole_factors
from mgraph.independence.function import FunctionTest
from mgraph.independence.gaussian import GaussianTest
from mgraph.independence.kci import KCI
from mgraph.independence.protocol import BaseTest, Imputations, PluginTest
from mgraph.independence.questions import Samples, untestable
from mgraph.independence.rcot import RCoT
from mgraph.independence.shapes import with_shapes
from mgraph.table.column import KINDS
from mgraph.table.table import Table

GROUP = "mgraph.ci_tests"

FISHER_Z = GaussianTest("fisherz", frozenset(KINDS) - {"nominal"}, uses_fisher_z=True)
MIXED = GaussianTest("mixed", frozenset(KINDS), uses_fisher_z=False)
G_SQUARED = ContingencyTest("gsq", is_pearson=False)
CHI_SQUARED = ContingencyTest("chisq", is_pearson=True)


ROWS_PER_CELL = 10
"""A contingency table with fewer rows than this for each cell is sparse."""
WIDE = 16


class AutoTest(BaseTest):
    """G² where a question's columns are all discrete, and else Fisher's z or its block form.

    On a sparse table G² has neither its level nor any power, so moments are used there too.
    """

    name = "auto"
    kinds = frozenset(KINDS)
    takes_weights = takes_clusters = can_pool = is_automatic = True
    from_moments = GaussianTest("auto", kinds, uses_fisher_z=True)

    def _route(
        self, table: Table, questions: np.ndarray, samples: Samples
    ) -> list[tuple[np.ndarray, BaseTest]]:
        """The questions that go to each test. Any that go to none are untestable."""
        by_counts = np.append(table.is_discrete, True)[questions].all(axis=1)
        by_moments = ~by_counts
        if len(discrete := np.flatnonzero(by_counts)):
            levels = np.append(table.level_counts, 1.0)[questions[discrete]]
            rows = samples[discrete].count_rows(table)
            sparse = rows < ROWS_PER_CELL * levels.prod(axis=1)
            # With more strata than rows, only an ordinal column leaves anything to compare.
            scored = np.append(table.is_ordinal, False)[questions[discrete]].any(axis=1)
            by_counts[discrete] = ~sparse
            by_moments[discrete] = sparse & (scored | (levels[:, 2:].prod(axis=1) <= rows))
        routes: list[tuple[np.ndarray, BaseTest]] = [(by_counts, G_SQUARED)]
        # A batch is padded to its widest question, so the wide ones are asked apart.
        widest = np.append(np.diff(table.feature_starts), 1)[questions].max(axis=1, initial=1)
        for alike in (widest == 1, (widest > 1) & (widest <= WIDE), widest > WIDE):
            routes.append((by_moments & alike, self.from_moments))
        return [(chosen, test) for chosen, test in routes if chosen.any()]

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        if not (table.is_discrete.any() or table.is_curved.any()):
            return self.from_moments.answer(table, questions, samples)
        answers = untestable(len(questions))
        for chosen, test in self._route(table, questions, samples):
            answers[chosen] = test.answer(table, questions[chosen], samples[chosen])
        return answers

    def answer_pooled(
        self, imputed: Imputations, questions: np.ndarray, samples: Samples
    ) -> np.ndarray:
        answers = untestable(len(questions))
        for chosen, test in self._route(imputed.table, questions, samples):
            answers[chosen] = test.answer_pooled(imputed, questions[chosen], samples[chosen])
        return answers


class DefaultTest(AutoTest):
    """What `test="auto"` means: `AutoTest` on ranks and curves, where no one row makes an edge."""

    def __init__(self, widen: Callable[[np.ndarray], np.ndarray] = np.asarray) -> None:
        """`widen` may add given columns to questions, if they are observed on the same rows."""
        self._widen = widen

    def prepare(self, table: Table) -> Table:
        return with_shapes(table)

    def for_search(self, table: Table, neighbours: np.ndarray) -> BaseTest:
        factors = find_factors(table)
        return DefaultTest(lambda questions: with_whole_factors(questions, factors, neighbours))

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        answers = super().answer(table, self._widen(questions), samples)
        return _without_lone_rows(table, questions, answers)

    def answer_pooled(
        self, imputed: Imputations, questions: np.ndarray, samples: Samples
    ) -> np.ndarray:
        answers = super().answer_pooled(imputed, self._widen(questions), samples)
        return _without_lone_rows(imputed.table, questions, answers)

    def describe(self, table: Table) -> str:
        tests = "fisherz, gsq or mixed" if table.is_discrete.any() else "fisherz"
        return f"auto ({tests}, with ranks and curves)"


def _without_lone_rows(table: Table, questions: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """A column that differs in one row alone shows no dependence, whatever else that row holds."""
    if table.has_lone_row.any():
        lone = table.has_lone_row[questions[:, :2]].any(axis=1) & ~np.isnan(answers["p"])
        answers["p"][lone] = 1
        for field in ("statistic", "effect", "sign"):
            answers[field][lone] = 0
    return answers


AUTO = AutoTest()
"""For callers that give the columns their own features."""
BUILT_IN: dict[str, BaseTest] = {
    "auto": DefaultTest(),
    "fisherz": FISHER_Z,
    "gsq": G_SQUARED,
    "chisq": CHI_SQUARED,
    "mixed": MIXED,
    "rcot": RCoT(),
    "kci": KCI(),
}


def get_test(test: Any, seed: int = 0) -> BaseTest:
    """Return the seeded test that a name, an object or a function stands for."""
    name = test if isinstance(test, str) else getattr(test, "__name__", type(test).__name__)
    if isinstance(test, str):
        test = BUILT_IN.get(name) or load_entry_point(GROUP, "test", name, BUILT_IN)
    return _as_test(test, name).with_seed(seed)


def installed_tests() -> dict[str, BaseTest | MGraphError]:
    return {**BUILT_IN, **try_each(GROUP, get_test)}


def _as_test(test: Any, name: str) -> BaseTest:
    test = test() if isinstance(test, type) else test
    if all(hasattr(test, member) for member in ("name", "kinds", "takes_weights", "answer")):
        return test if isinstance(test, BaseTest) else PluginTest(test)
    if not callable(test):
        raise MGraphError(f"A test is a name, a test object or a function, not {test!r}.")
    return FunctionTest(test, name)


def check_kinds(test: BaseTest, table: Table) -> None:
    """Refuse a table that the test cannot take, by its length or by the kind of a column."""
    if table.rows > (most := test.max_rows):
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
