"""The strategies for missing values, each put together from the parts beside this file."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from mgraph._runtime.errors import MGraphError, check_known, check_whole, is_auto
from mgraph._runtime.threads import hurrying_after, should_hurry
from mgraph.imputation.drawing import choose, draw_cells
from mgraph.imputation.registry import Named, resolve
from mgraph.independence.questions import Ask, CITest
from mgraph.missingness import shapes
from mgraph.missingness.causes import Causes, find_causes
from mgraph.missingness.strategies import deletion, mvpc
from mgraph.missingness.strategies.correction import METHODS, Correction
from mgraph.missingness.strategies.imputed import Imputed
from mgraph.missingness.strategies.pooling import PooledTest, check_poolable
from mgraph.search.pace import Pace, Progress
from mgraph.table.derived import find_derivations
from mgraph.table.table import Table

STRATEGIES = ("auto", "listwise", "testwise", *METHODS, "impute")
DEFAULT_M = 20
RANKED = "Continuous columns were scored by rank, which fits them better."


class Strategy:
    """A strategy with its test. A combination that cannot work is refused here."""

    def __init__(self, name: str, test: CITest, imputer: Any, m: int, seed: int) -> None:
        check_known("strategy for missing values", [name], STRATEGIES)
        check_whole("seed", seed, 0)
        check_whole("m", m, 2)
        self.name, self.test, self.imputer, self.m, self.seed = name, test, imputer, m, seed
        self.notes: list[str] = []
        self.hit_time_limit = False
        #: The imputations that the search used, if any.
        self.imputed: Imputed | None = None
        if m != DEFAULT_M or not is_auto(imputer):
            if name not in ("auto", "impute"):
                raise MGraphError(f"`imputer` and `m` need missing='impute', not {name!r}.")
            self.name = "impute"
            self.imputer = imputer if is_auto(imputer) else resolve(imputer)
        if self.name == "impute":
            check_poolable(test)
        elif name in METHODS and not test.takes_weights:
            raise MGraphError(
                f"The test {test.name!r} takes no weights, which a correction needs. "
                "Give it a `weights` parameter, or use 'testwise'."
            )

    def choose_imputer(self, table: Table) -> None:
        """Refuse now an imputer that cannot serve these columns."""
        if self.name == "impute" and len(table.incomplete):
            self.imputer = named = choose(self.imputer, table.columns, pooled=True)
            if not named.imputer.proper:
                raise MGraphError(
                    f"The imputer {named.name!r} does not draw properly, so a pooled test would "
                    "count its guesses as observations. Use one that draws."
                )

    def options(self) -> dict[str, Any]:
        if not isinstance(self.imputer, Named):
            return {"missing": self.name}
        return {"missing": self.name, "imputer": self.imputer.name, "m": int(self.m)}

    def impute(self, table: Table, causes: Causes, pace: Pace, for_score: bool = False) -> Imputed:
        """For a score, impute the table in the form that a linear model fits best."""
        table = shapes.without_false_order(table, self.notes) if for_score else table
        if len(table.incomplete):
            self.notes.append(f"The imputer assumes: {self.imputer.imputer.assumptions}")
        # Half of the time that is left, so that a limit never leaves the graph unsearched.
        with hurrying_after((time.monotonic() + pace.deadline) / 2):
            draws, first = self._start(table, causes)
            if for_score and first.misfit.median > shapes.CLEAR_MISFIT and not should_hurry():
                ranks = shapes.as_normal_scores(table, first.table)
                ranked_draws, ranked = self._start(ranks, causes)
                if ranked.misfit.median < first.misfit.median:
                    self.notes.append(RANKED)
                    draws, first = ranked_draws, ranked
            first.extend(self._in_time(draws, pace))
        self.imputed = first
        return first

    def _start(self, table: Table, causes: Causes) -> tuple[Iterator[list[np.ndarray]], Imputed]:
        if not len(table.incomplete):
            return iter([]), Imputed(table, {}, [])
        learned = causes.mgraph(table) if self.imputer.imputer.wants_mgraph else None
        draws = draw_cells(table.columns, self.imputer, self.m, self.seed, learned, self.notes)
        return draws, Imputed(table, causes.mechanisms, next(draws))

    def _in_time(self, draws: Iterator[list[np.ndarray]], pace: Pace) -> Iterator[list[np.ndarray]]:
        """The draws after the first. Pooling needs one more, however late it is."""
        for done, cells in enumerate(draws, start=2):
            yield cells
            if pace.report:
                pace.report(Progress("imputation", None, done, self.m, pace.tests))
            if should_hurry():
                self.notes.append(f"Time ran out after {done} of {self.m} imputations.")
                self.m, self.hit_time_limit = done, True
                return

    def pooled(self, table: Table, causes: Causes, pace: Pace) -> tuple[Table, CITest]:
        if self.name != "impute" or not len(table.incomplete):
            return table, self.test
        imputed = self.impute(table, causes, pace)
        return imputed.table, PooledTest(self.test, imputed)

    def single_test(self, table: Table) -> Ask:
        """The strategy's own answer, with none of the guards that a search needs."""
        if self.name in ("listwise", "testwise"):
            delete = deletion.listwise if self.name == "listwise" else deletion.testwise
            return delete(table, self.test)
        causes = find_causes(table, self.test, find_derivations(table), Pace())
        ask = deletion.testwise(*self.pooled(table, causes, Pace()))
        if self.name == "impute":
            return ask
        return mvpc.corrected(ask, Correction(table, self.test, causes.mechanisms, self.name))
