"""Multiple imputation, with each test pooled over the imputed tables.

Each test is pooled, and not each graph (Witte, Foraita and Didelez, 2022).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mgraph._runtime.deadline import deadline, seconds_left, should_hurry
from mgraph._runtime.errors import MGraphError, is_auto
from mgraph._runtime.notes import Note
from mgraph._runtime.progress import report
from mgraph.imputation.drawing import choose, draw_cells
from mgraph.imputation.registry import Named, resolve
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask, Samples, untestable
from mgraph.missingness.causes import Causes, causes_in
from mgraph.missingness.strategies import deletion
from mgraph.missingness.strategies.imputed import Imputed
from mgraph.missingness.strategies.protocol import Problem, Strategy, Tested
from mgraph.search import pc
from mgraph.search.skeleton import Skeleton
from mgraph.table.table import Table

DEFAULT_M = 20

Draws = Iterator[list[np.ndarray]]


class PooledTest(BaseTest):
    """A test over all the imputations. Ask it about `imputed.table`."""

    takes_weights = False

    def __init__(self, test: BaseTest, imputed: Imputed) -> None:
        self.test, self.imputed, self.name, self.kinds = test, imputed, test.name, test.kinds

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        # Columns that are hardly ever observed together are related by the imputer's prior alone.
        x, y, given = questions[:, :1], questions[:, 1:2], questions[:, 2:]
        seen = self.imputed.seen_together
        fair = self.imputed.judgeable[x, y][:, 0]
        fair &= (seen[x, given] & seen[y, given] | (given < 0)).all(axis=1)
        answers = untestable(len(questions))
        if fair.any():
            answers[fair] = self.test.answer_pooled(self.imputed, questions[fair], samples[fair])
        answers["rows"] = self.imputed.overlap[x, y][:, 0]
        return answers


@dataclass(frozen=True)
class MultipleImputation(Strategy):
    name: str = "impute"
    title: str = "{m} imputations by {imputer}"
    #: None if there is nothing to impute, or if the search imputes under its own graph.
    imputer: Named | None = None
    m: int = DEFAULT_M
    seed: int = 0

    def obstacle(self, test: BaseTest) -> str | None:
        if test.can_pool:
            return None
        return (
            f"The test {test.name!r} gives only p-values, which cannot be pooled over imputations. "
            "Use a strategy that does not impute, or the test 'auto'."
        )

    def for_table(self, table: Table, imputer: Any, m: int, seed: int) -> Strategy:
        if not len(table.incomplete):
            return replace(self, imputer=None if is_auto(imputer) else resolve(imputer), m=m)
        named = choose(imputer, table.columns, pooled=True)
        if not named.imputer.proper:
            raise MGraphError(
                f"The imputer {named.name!r} does not draw properly, so a pooled test would "
                "count its guesses as observations. Use one that draws."
            )
        return replace(self, imputer=named, m=m, seed=seed)

    def options(self) -> dict[str, Any]:
        used = {"imputer": self.imputer.name, "m": self.m} if self.imputer else {}
        return {"missing": self.name, **used}

    def prepare(self, table: Table, test: BaseTest, causes: Causes) -> Table:
        """An incomplete table is prepared once it is imputed, when selection no longer bends it."""
        return table if len(table.incomplete) else test.prepare(table)

    def single_test(self, table: Table, test: BaseTest) -> Ask:
        if not len(table.incomplete):
            return deletion.testwise(test.prepare(table), test)
        imputed = self.impute(table, test, causes_in(table, test), [])
        return deletion.testwise(imputed.table, PooledTest(test, imputed))

    def remove_edges(self, problem: Problem, skeleton: Skeleton) -> Tested:
        observed, imputed = problem.table, None
        notes: list[Note] = []
        if len(observed.incomplete):
            imputed = self.impute(observed, problem.test, problem.causes, notes)
            problem = replace(problem, table=imputed.table, test=PooledTest(problem.test, imputed))
        pc.remove_edges(skeleton, ask := problem.guarded(problem.testwise, skeleton, observed))
        return Tested(ask, problem.confirmation(skeleton), imputed=imputed, notes=notes)

    def impute(self, table: Table, test: BaseTest, causes: Causes, notes: list[Note]) -> Imputed:
        """Draw the imputations and summarise them, adding to `notes`."""
        # Imputation gets half of the time that is left, so that the graph is always searched.
        with deadline(seconds_left() / 2):
            draws = self.draws(table, causes, notes)
            imputed = Imputed(table, causes.mechanisms, next(draws), test)
            imputed.extend(draws)
        return imputed

    def draws(self, table: Table, causes: Causes, notes: list[Note]) -> Draws:
        """Yield the imputations until time is up. Pooling needs two, however late it is."""
        assert self.imputer is not None
        imputer = self.imputer.imputer
        notes.append(Note("imputer-assumptions", f"The imputer assumes: {imputer.assumptions}"))
        learned = causes.mgraph(table) if imputer.wants_mgraph else None
        draws = draw_cells(
            table.columns, self.imputer, self.m, self.seed, learned, notes, table.design
        )
        for done, cells in enumerate(draws, start=1):
            yield cells
            report("imputation", done, self.m)
            if done > 1 and should_hurry():
                text = f"Time ran out after {done} of {self.m} imputations. Raise `time_limit`."
                notes.append(Note("imputations-cut", text, severity="warning", done=done))
                return
