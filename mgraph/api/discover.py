"""`discover`: the stages joined, from data to a result."""

import math
from collections.abc import Mapping
from typing import Any

from mgraph._runtime.deadline import deadline, seconds_left
from mgraph._runtime.errors import Name, checks_keywords
from mgraph._runtime.progress import ProgressOption, reporting
from mgraph._runtime.threads import threads
from mgraph.api.constraint_search import search_by_tests
from mgraph.api.findings import Findings
from mgraph.api.order_search import search_by_score
from mgraph.api.plan import Options
from mgraph.graph.knowledge import Knowledge
from mgraph.independence.registry import check_kinds
from mgraph.io.frames import as_frame
from mgraph.missingness.causes import find_causes, follow_ups
from mgraph.missingness.strategies.protocol import Problem
from mgraph.result.result import Result
from mgraph.table.derived import find_derivations
from mgraph.table.gates import find_gates
from mgraph.table.intake import take_in


@checks_keywords
def discover(
    data: Any,
    *,
    search: str = "auto",
    missing: str = "auto",
    test: Any = "auto",
    imputer: Any = "auto",
    alpha: float | None = None,
    m: int | None = None,
    colliders: str = "max-p",
    max_depth: int | None = None,
    restarts: int | None = None,
    time_limit: float | None = None,
    knowledge: Knowledge | None = None,
    kinds: Mapping[Name, str] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Result:
    """Learn a causal graph, and why values are missing, from a DataFrame, an array or a path.

    docs/discover.md describes each option, and the result.
    """
    knowledge = Knowledge() if knowledge is None else knowledge
    options = Options(
        search, missing, test, imputer, alpha, m, colliders, max_depth, restarts, time_limit,
        knowledge, seed,
    )  # fmt: skip
    with threads(n_jobs), reporting(progress), deadline(time_limit or math.inf) as overall:
        frame = as_frame(data, kinds)
        knowledge.check_names(frame.columns)
        intake = take_in(frame, kinds, knowledge.names, options.ci_test.needs_levels)
        table = intake.table()
        check_kinds(options.ci_test, table)
        derivations, gates = find_derivations(table), find_gates(table)
        plan = options.plan(table, derivations, follow_ups(table, gates))
        constraints = knowledge.constraints(table.names)

        # The causes get a third of the time, so that the graph is always searched.
        with deadline(seconds_left() / 3) as for_causes:
            causes = find_causes(table, plan.test, derivations, gates, plan.batch)
        problem = Problem(table, plan.test, derivations, causes, allows_hidden=plan.search == "fci")
        run_search = search_by_score if plan.search == "boss" else search_by_tests
        searched = run_search(plan, problem, constraints)
    return Findings(plan, intake, problem, searched, for_causes.was_hit, overall.was_hit).result()
