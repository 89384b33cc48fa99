"""PC and FCI under a strategy for missing values, from the tests to an oriented graph."""

from dataclasses import replace

import numpy as np

from mgraph._runtime.notes import Note
from mgraph.api.findings import Searched
from mgraph.api.gaps import separating_tests
from mgraph.api.plan import Plan
from mgraph.graph.knowledge import Constraints
from mgraph.independence.registry import BUILT_IN
from mgraph.independence.shapes import shape_notes
from mgraph.missingness.strategies.deletion import testwise
from mgraph.missingness.strategies.protocol import Problem
from mgraph.search import pc
from mgraph.search.fci import Fci
from mgraph.search.meek import Pattern
from mgraph.search.outcome import Outcome
from mgraph.search.pag import Pag
from mgraph.search.skeleton import Skeleton
from mgraph.table.table import Table

_OF_COMPLETE_ROWS = "The marks describe the complete rows: a tail may mean a cause of missingness."
_OF_ALL_ROWS = "The marks assume that no hidden variable causes missingness."


def search_by_tests(plan: Plan, problem: Problem, constraints: Constraints) -> Searched:
    """Let the strategy remove edges from the complete graph, and orient those that remain."""
    skeleton = pc.complete_skeleton(constraints, plan.alpha, plan.batch, plan.max_depth)
    prepared = plan.strategy.prepare(problem.table, problem.test, problem.causes)
    test = problem.test.for_search(problem.table, skeleton.neighbours)
    problem = replace(problem, table=prepared, test=test)
    tested = plan.strategy.remove_edges(problem, skeleton)
    names, notes = problem.table.names, list(tested.notes)
    notes += shape_notes(tested.imputed.table if tested.imputed else problem.table)
    graph: Pattern | Pag
    if plan.search == "fci":
        confirm = tested.confirmation.colliders if tested.confirmation else None
        graph = Fci(skeleton, tested.ask, constraints, plan.colliders, names, confirm).search()
        if len(problem.table.incomplete):
            text = _OF_COMPLETE_ROWS if plan.strategy.only_deletes else _OF_ALL_ROWS
            notes.append(Note("fci-marks", text))
    else:
        graph = pc.orient(skeleton, tested.ask, constraints, plan.colliders, names)
    if not test.measures_strength:
        _measure_strengths(skeleton, problem.table)
    untested = np.flatnonzero(skeleton.undecided)
    unconfirmed = np.flatnonzero(tested.unconfirmed() if tested.unconfirmed else [])
    options = {
        "test": plan.test.describe(problem.table),
        "alpha": plan.alpha,
        "colliders": plan.colliders,
        "max_depth": plan.max_depth,
    }
    outcome = Outcome(graph, skeleton, untested, unconfirmed, tested.corrected)
    gaps = separating_tests(skeleton, names)
    if not (imputed := tested.imputed):
        return Searched(outcome, options, {}, notes, gaps)
    # A time limit can leave fewer imputations than were planned.
    return Searched(outcome, options | {"m": imputed.m}, imputed.comparisons(), notes, gaps)


def _measure_strengths(skeleton: Skeleton, table: Table) -> None:
    """Give each edge the strength that the default test finds, with the same columns given."""
    evidence, default = skeleton.evidence, BUILT_IN["auto"]
    if len(edges := np.flatnonzero(skeleton.joined)):
        questions = np.column_stack([evidence.pairs[edges], evidence.given[edges]])
        found = testwise(default.prepare(table), default)(questions)
        evidence.best["effect"][edges] = np.where(np.isnan(found["p"]), np.nan, found["effect"])
