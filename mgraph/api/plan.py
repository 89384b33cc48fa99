"""The plan: every option checked, and each `"auto"` settled, once and before any search.

`Options` is what the caller asked for, and refuses whatever could not work on any table.
`Options.plan` then looks at the table, and returns the `Plan` that the later stages follow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mgraph._runtime.errors import (
    MGraphError,
    Name,
    check_between,
    check_known,
    check_whole,
    is_auto,
)
from mgraph._runtime.notes import Note
from mgraph.graph.knowledge import Knowledge
from mgraph.independence.protocol import BaseTest
from mgraph.independence.registry import get_test
from mgraph.missingness.alternation import usual_m
from mgraph.missingness.strategies.pooling import DEFAULT_M, MultipleImputation
from mgraph.missingness.strategies.protocol import Strategy
from mgraph.missingness.strategies.registry import STRATEGIES
from mgraph.search.colliders import RULES
from mgraph.table.design import Design
from mgraph.table.table import LEAST_OVERLAP, Table

SEARCHES = ("auto", "pc", "fci", "boss")
DEFAULT_ALPHA = 0.01
LEAST_ROWS, ROWS_PER_COLUMN = 30, 2
MOST_WORK = 4e9
"""FCI does not impute by default above this many multiplications per sweep: about a second."""


@dataclass(frozen=True)
class Plan:
    """How a run is to go. No field is "auto", and no stage changes one."""

    search: str
    strategy: Strategy
    test: BaseTest
    alpha: float
    colliders: str
    max_depth: int | None
    #: None lets the search decide.
    restarts: int | None
    time_limit: float | None
    knowledge: Knowledge
    seed: int
    #: The most questions to ask between two looks at the deadline.
    batch: int
    #: Why each "auto" was settled as it was.
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Options:
    """The options of `discover` as they were given. None and "auto" mean not given."""

    search: str = "auto"
    missing: str = "auto"
    test: Any = "auto"
    imputer: Any = "auto"
    alpha: float | None = None
    m: int | None = None
    colliders: str = "max-p"
    max_depth: int | None = None
    restarts: int | None = None
    time_limit: float | None = None
    knowledge: Knowledge = field(default_factory=Knowledge)
    seed: int = 0

    def __post_init__(self) -> None:
        check_known("search", [self.search], SEARCHES)
        check_known("rule for colliders", [self.colliders], RULES)
        check_known("strategy for missing values", [self.missing], ("auto", *STRATEGIES))
        check_whole("seed", self.seed, 0)
        for name, least in {"m": 2, "max_depth": 0, "restarts": 1}.items():
            if (value := getattr(self, name)) is not None:
                check_whole(name, value, least)
        for name, most in {"alpha": 1, "time_limit": math.inf}.items():
            if (value := getattr(self, name)) is not None:
                check_between(name, value, 0, most)
        if not isinstance(self.knowledge, Knowledge):
            raise MGraphError(f"knowledge must be an mgraph.Knowledge, not {self.knowledge!r}.")
        search = self._settled_search()
        if search == "boss" and (option := self._option_for_tests()):
            raise MGraphError(f"The search 'boss' cannot use {option}.")
        if search in ("pc", "fci") and self.restarts is not None:
            raise MGraphError(f"The search {search!r} cannot use `restarts`.")
        test, missing = self.ci_test, self._missing_asked_for()
        if self.missing not in ("auto", missing):
            raise MGraphError(f"`imputer` and `m` need missing='impute', not {self.missing!r}.")
        if missing != "auto" and (obstacle := STRATEGIES[missing].obstacle(test)):
            raise MGraphError(obstacle)

    @cached_property
    def ci_test(self) -> BaseTest:
        return get_test(self.test, self.seed)

    @property
    def searches_orders(self) -> bool:
        return self._settled_search() == "boss"

    def plan(self, table: Table, follow_ups: Sequence[Name] = ()) -> Plan:
        """Settle the search and the strategy. `follow_ups` apply only to a subgroup of the rows."""
        self._check_design(table.design)
        search, missing = self._settled_search(), self._missing_asked_for()
        notes = []
        if self.search == "auto" and search == "pc":
            text = f"The search is PC, since {self._option_for_tests()} was given."
            notes.append(Note("search-chosen", text))
        if missing == "auto" and search != "boss":
            missing, reason = self._choose_strategy(search, table, follow_ups)
            if len(table.incomplete):
                text = f"The strategy is {missing!r}, since {reason}."
                notes.append(Note("strategy-chosen", text))

        m, seed = int(self.m or DEFAULT_M), int(self.seed)
        passes = m / 4 if self._missing_asked_for() == "impute" else 1
        if search == "boss" and is_auto(self.imputer):
            strategy: Strategy = MultipleImputation(m=int(self.m or usual_m(table.rows)))
        else:
            strategy = STRATEGIES[missing].for_table(table, self.imputer, m, seed)
        return Plan(
            search=search,
            strategy=strategy,
            test=self.ci_test,
            alpha=float(self.alpha or DEFAULT_ALPHA),
            colliders=self.colliders,
            max_depth=None if self.max_depth is None else int(self.max_depth),
            restarts=None if self.restarts is None else int(self.restarts),
            time_limit=None if self.time_limit is None else float(self.time_limit),
            knowledge=self.knowledge,
            seed=seed,
            # A batch should take about a second at the most.
            batch=self.ci_test.batch or int(np.clip(4e8 / table.rows / passes, 200, 40_000)),
            notes=tuple(notes),
        )

    def _check_design(self, design: Design | None) -> None:
        test = self.ci_test
        if design is None or test.is_oracle:
            return
        if design.is_clustered and not test.takes_clusters:
            raise MGraphError(
                f"The test {test.name!r} takes rows as independent, so it cannot allow for "
                "clusters. Use the test 'auto'."
            )
        if design.is_weighted and not test.takes_weights:
            raise MGraphError(
                f"The test {test.name!r} takes no weights, which the design needs. "
                "Give it a `weights` parameter, or use the test 'auto'."
            )

    def _option_for_tests(self) -> str | None:
        """The first given option that only PC and FCI can use."""
        given = {
            "`test`": not is_auto(self.test),
            "`alpha`": self.alpha is not None,
            "`colliders`": self.colliders != "max-p",
            "`max_depth`": self.max_depth is not None,
            f"missing={self.missing!r}": self.missing not in ("auto", "impute"),
        }
        return next(filter(given.get, given), None)

    def _settled_search(self) -> str:
        """The search that was named; or else BOSS, unless another option needs PC."""
        if self.search != "auto":
            return self.search
        return "pc" if self._option_for_tests() else "boss"

    def _missing_asked_for(self) -> str:
        return self.missing if self.m is None and is_auto(self.imputer) else "impute"

    def _choose_strategy(
        self, search: str, table: Table, follow_ups: Sequence[Name]
    ) -> tuple[str, str]:
        # Gated cells are not imputed, so imputation adds little when a column is gated.
        may_impute = search == "fci" and self.ci_test.can_pool and not follow_ups
        if may_impute and _suits_imputing(table):
            return "impute", "FCI makes the fewest errors with it"
        if self.ci_test.takes_weights:
            return "mvpc", "it corrects the tests with no model of the whole table"
        return "testwise", "the test takes no weights, which a correction needs"


def _suits_imputing(table: Table) -> bool:
    """Whether a model of all the columns at once can be fitted, in good time."""
    # Two well-observed columns may never meet, as in a split questionnaire.
    common = table.masks.mean(axis=1)[table.mask_of] > 0.2
    return (
        table.rows >= max(LEAST_ROWS, ROWS_PER_COLUMN * len(table))
        and not ((table.overlap < LEAST_OVERLAP) & np.outer(common, common)).any()
        and _imputation_work(table) <= MOST_WORK
    )


def _imputation_work(table: Table) -> float:
    width = int(table.feature_starts[-1])
    if table.is_discrete[table.incomplete].any():  # A regression for each incomplete column.
        return len(table.incomplete) * table.rows * width * (width + 40) / 2
    holes = (~table.masks).T.astype(np.float32) @ np.bincount(table.mask_of).astype(np.float32)
    # A factorisation for each row. The chains are longer, and the arithmetic is not BLAS's.
    return 100 * float((holes**3 / 6 + holes * width).sum())
