"""`discover`: the stages joined, from data to a result."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mgraph._runtime.errors import (
    MGraphError,
    Name,
    check_between,
    check_known,
    check_whole,
    checks_keywords,
    is_auto,
)
from mgraph._runtime.progress import reporting
from mgraph._runtime.threads import hurrying_after, should_hurry, threads
from mgraph.api import plan as choices
from mgraph.api.constraint_search import search_by_tests
from mgraph.api.findings import Findings
from mgraph.api.order_search import search_orders
from mgraph.graph.knowledge import Knowledge
from mgraph.independence.contingency import ContingencyTest
from mgraph.independence.registry import check_kinds, describe, get_test
from mgraph.io.frames import as_frame
from mgraph.missingness.causes import find_causes
from mgraph.missingness.penalty import choose_score
from mgraph.missingness.strategies.strategy import DEFAULT_M, STRATEGIES, Strategy
from mgraph.result.result import Result
from mgraph.search import pc
from mgraph.search.boss import DEFAULT_RESTARTS
from mgraph.search.colliders import RULES
from mgraph.search.pace import Pace, Progress
from mgraph.table.derived import find_derivations
from mgraph.table.intake import take_in
from mgraph.table.table import Table

SEARCHES = ("auto", "pc", "fci", "boss")
DEFAULT_ALPHA = 0.01
GRACE = 2.0
"""Seconds past the time limit, in which the edges found so far are oriented."""


@checks_keywords
def discover(
    data: Any,
    *,
    search: str = "auto",
    missing: str = "auto",
    test: Any = "auto",
    imputer: Any = "auto",
    alpha: float | None = None,
    m: int = DEFAULT_M,
    colliders: str = "max-p",
    max_depth: int | None = None,
    restarts: int | None = None,
    time_limit: float | None = None,
    knowledge: Knowledge | None = None,
    kinds: Mapping[Name, str] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | Callable[[Progress], None] | None = None,
) -> Result:
    """Learn a causal graph, and why values are missing, from a DataFrame, an array or a path.

    docs/discover.md describes each option, and the result.
    """
    started = time.monotonic()
    check_known("search", [search], SEARCHES)
    check_known("rule for colliders", [colliders], RULES)
    check_known("strategy for missing values", [missing], STRATEGIES)
    for_pc = {
        "`test`": not is_auto(test),
        "`alpha`": alpha is not None,
        "`colliders`": colliders != "max-p",
        "`max_depth`": max_depth is not None,
        f"missing={missing!r}": missing not in ("auto", "impute"),
    }
    search, notes = choices.from_options(
        search,
        [name for name in for_pc if for_pc[name]],
        [] if restarts is None else ["`restarts`"],
    )
    restarts = DEFAULT_RESTARTS if restarts is None else restarts
    check_whole("restarts", restarts, 1)
    alpha = DEFAULT_ALPHA if alpha is None else alpha
    check_between("alpha", alpha, 0, 1)
    if max_depth is not None:
        check_whole("max_depth", max_depth, 0)
    if time_limit is not None:
        check_between("time_limit", time_limit, 0, math.inf)
    knowledge = Knowledge() if knowledge is None else knowledge
    if not isinstance(knowledge, Knowledge):
        raise MGraphError(f"knowledge must be an mgraph.Knowledge, not {knowledge!r}.")
    strategy = Strategy(missing, get_test(test, seed), imputer, m, seed)
    frame = as_frame(data, kinds)
    knowledge.check_names(frame.columns)

    with threads(n_jobs), reporting(progress) as report:
        intake = take_in(frame, kinds, knowledge.names, isinstance(strategy.test, ContingencyTest))
        table = intake.table()
        check_kinds(strategy.test, table)
        strategy.choose_imputer(table)
        constraints = knowledge.constraints(table.names)
        derivations = find_derivations(table)
        pace = Pace(_batch_size(table, strategy), report=report)

        # The causes get a share of the time, so that a limit never leaves the graph unsearched.
        pace.deadline = time.monotonic() + (time_limit or math.inf) / 3
        causes = find_causes(table, strategy.test, derivations, pace)
        pace.deadline = started + (time_limit or math.inf)

        search, reasons = choices.from_table(search, strategy, table, derivations, causes)
        notes += reasons
        options: dict[str, Any]
        with hurrying_after(pace.deadline + GRACE):
            if search == "boss":
                imputed = strategy.impute(table, causes, pace, for_score=True)
                name, score = choose_score(imputed, notes)
                outcome = search_orders(
                    imputed, score, derivations, constraints, pace, restarts, seed
                )
                options = {"score": name, "restarts": int(restarts)}
            else:
                skeleton = pc.complete_skeleton(constraints, alpha, pace, max_depth)
                outcome = search_by_tests(
                    search, strategy, table, derivations, causes, skeleton, constraints, colliders
                )
                options = {
                    "test": describe(strategy.test, table),
                    "alpha": float(alpha),
                    "colliders": colliders,
                    "max_depth": None if max_depth is None else int(max_depth),
                }
            outcome.skeleton.hit_time_limit |= should_hurry()

    options = {"search": search, **strategy.options(), **options, "seed": int(seed)}
    options["time_limit"] = None if time_limit is None else float(time_limit)
    findings = Findings(intake, table, derivations, causes, strategy, outcome)
    return findings.result(options, knowledge, [*notes, *dict.fromkeys(strategy.notes)])


def _batch_size(table: Table, strategy: Strategy) -> int:
    """About a second's worth of questions, at the most."""
    if hasattr(strategy.test, "batch"):
        return strategy.test.batch
    passes = strategy.m / 4 if strategy.name == "impute" else 1
    return int(np.clip(4e8 / table.rows / passes, 200, 40_000))
