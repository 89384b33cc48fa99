"""`discover`: the stages joined, from data to a result."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mgraph._runtime.ahead import compiling_ahead
from mgraph._runtime.deadline import deadline, seconds_left
from mgraph._runtime.errors import Name, checks_keywords
from mgraph._runtime.progress import ProgressOption, reporting
from mgraph._runtime.threads import threads
from mgraph.api.cohorts.long_columns import LongColumns
from mgraph.api.cohorts.study import Study
from mgraph.api.cohorts.wide import with_dropout
from mgraph.api.constraint_search import search_by_tests
from mgraph.api.findings import Findings
from mgraph.api.order_search import search_by_score
from mgraph.api.plan import Options
from mgraph.graph.knowledge import Knowledge
from mgraph.independence.registry import check_kinds
from mgraph.io.frames import as_frame, column_labels
from mgraph.missingness.causes import find_causes, follow_ups
from mgraph.missingness.strategies.protocol import Problem
from mgraph.result.result import Result
from mgraph.search import rehearsal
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
    weights: Name | None = None,
    strata: Name | None = None,
    clusters: Name | None = None,
    subject: Name | None = None,
    time: Name | None = None,
    lags: int = 1,
    sample_size: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Result:
    """Learn a causal graph, and why values are missing.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    search : {"auto", "boss", "pc", "fci"}, default "auto"
        "auto" is BOSS, or PC if an option of the tests is given. FCI allows for hidden common
        causes.
    missing : str, default "auto"
        The strategy for missing values: "impute", "mvpc", "permc", "drw", "testwise" or
        "listwise". BOSS always imputes.
    test : str, callable or CITest, default "auto"
        "fisherz", "gsq", "chisq", "mixed", "rcot", "kci", the name of a plugin, or your own
        test. "auto" picks one for each question by the kinds of its columns, and uses ranks
        and curves where they fit better than lines.
    imputer : str or Imputer, default "auto"
        The name of an installed imputer, an imputer object, or a scikit-learn imputer.
    alpha : float, optional
        The level of the tests of PC and FCI, 0.01 by default.
    m : int, optional
        The number of imputations: 20 by default, or as few as 5 when BOSS imputes a long table.
        Giving `m` or `imputer` asks for imputation.
    colliders : {"max-p", "sepset", "conservative", "majority"}, default "max-p"
        Which separating sets PC and FCI believe when they look for colliders.
    max_depth : int, optional
        The largest conditioning set of PC and FCI.
    restarts : int, optional
        The number of BOSS's random starts. By default it is 20, or fewer on a large dense graph.
    time_limit : float, optional
        Seconds, after which the result so far is returned as partial.
    knowledge : Knowledge, optional
        Tiers, exogenous columns, and required or forbidden edges.
    kinds : mapping, optional
        For any column whose kind should not be guessed: "continuous", "binary", "ordinal" or
        "nominal".
    weights, strata, clusters : str or int, optional
        The columns that hold a survey's design, which are then not variables. A weight of 0 marks
        a row outside the domain. Clusters are read within strata.
    subject, time : str or int, optional
        For a long table, the columns that say whose visit a row is, and when. They are not
        variables. `time` alone makes the table one series, and `subject` alone gives clusters.
    lags : int, default 1
        With `time`, how many of a subject's previous visits are nodes too, named like "bili(t-1)".
    sample_size : int, optional
        The number of observations, if `data` is a covariance or correlation matrix.
    seed : int, default 0
        The seed of any random draws.
    n_jobs : int, optional
        The number of threads. By default every core is used. It does not affect the answer.
    progress : bool or callable, optional
        By default a long run shows a bar on a terminal. True also writes lines to a log, and
        False is silent. A function is called with a named tuple of `stage`, `depth`, `done`,
        `total` and `tests`.

    Returns
    -------
    Result
        The edges with their evidence, the causes of missingness, and any warnings.

    Raises
    ------
    MGraphError
        If an option is unknown, or cannot work with the others or with the table.

    Examples
    --------
    >>> import mgraph
    >>> data = mgraph.simulate(variables=8, rows=5000, mechanism="mnar", seed=1).data
    >>> mgraph.discover(data, search="pc", missing="mvpc").mgraph.mechanism
    'MNAR'
    """
    knowledge = Knowledge() if knowledge is None else knowledge
    options = Options(
        search, missing, test, imputer, alpha, m, colliders, max_depth, restarts, time_limit,
        knowledge, seed,
    )  # fmt: skip
    long = LongColumns(subject, time, lags)
    with (
        threads(n_jobs),
        reporting(progress),
        deadline(time_limit or math.inf) as overall,
        compiling_ahead(rehearsal.rehearse, rehearsal.KERNELS if options.searches_orders else ()),
    ):
        frame = as_frame(data, kinds, sample_size)
        knowledge.check_names(long.nodes_in(frame, knowledge.names))
        frame, design = long.with_design(weights, strata, clusters).split(
            frame, long.kept({*knowledge.names, *(kinds or ())}), options.ci_test.takes_clusters
        )
        kinds = long.other_kinds(kinds)
        intake = take_in(long.without(frame), kinds, knowledge.names, options.ci_test.needs_levels)
        study = Study.of(intake, frame, long, design, options) if long.is_lagged else None
        if study:
            intake, design = study.intake, study.design
        table = intake.table(design)
        check_kinds(options.ci_test, table)
        derivations, gates = find_derivations(table), find_gates(table)
        plan = options.plan(table, follow_ups(table, gates))
        constraints = study.constraints(table) if study else knowledge.constraints(table.names)

        # The causes get a third of the time, so that the graph is always searched.
        with deadline(seconds_left() / 3) as for_causes:
            causes = find_causes(table, plan.test, derivations, gates, plan.batch)
        table = study.centred(table) if study else table
        problem = Problem(table, plan.test, derivations, causes, allows_hidden=plan.search == "fci")
        run_search = search_by_score if plan.search == "boss" else search_by_tests
        searched = run_search(plan, problem, constraints)
        found = Findings(plan, intake, problem, searched, for_causes.was_hit, overall.was_hit)
        result = replace(found.result(), labels=column_labels(frame))
        return long.recorded_in(study.finished(result) if study else with_dropout(result, problem))
