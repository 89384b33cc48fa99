"""BOSS over imputations, from the score to a pattern with evidence for each edge."""

import itertools
from dataclasses import replace
from typing import cast

import numpy as np

from mgraph._runtime.deadline import in_time
from mgraph._runtime.notes import Note
from mgraph.api.findings import Searched
from mgraph.api.plan import Plan
from mgraph.families.scores import Score
from mgraph.graph.knowledge import Constraints
from mgraph.independence.questions import padded
from mgraph.independence.registry import AUTO
from mgraph.missingness.penalty import affordable, choose_score
from mgraph.missingness.strategies.deletion import testwise, unless_determined
from mgraph.missingness.strategies.imputed import Imputed
from mgraph.missingness.strategies.pooling import MultipleImputation, PooledTest
from mgraph.missingness.strategies.protocol import Problem
from mgraph.search import pc
from mgraph.search.boss import Boss, Ordering
from mgraph.search.evidence import Evidence
from mgraph.search.outcome import Outcome
from mgraph.table.derived import Derivation, is_determined

ALPHA = 0.01
"""The level at which a required edge is disputed, or a derived column keeps an edge."""
STAGE = "derived columns and required edges"
MAX_SETS = 50


def search_by_score(plan: Plan, problem: Problem, constraints: Constraints) -> Searched:
    """Impute, choose the score that suits the table, and search for the best order."""
    notes: list[Note] = []
    strategy = cast(MultipleImputation, plan.strategy)  # The plan gives BOSS no other.
    imputed = strategy.impute(problem.table, problem.causes, notes, for_score=True)
    name, score = choose_score(imputed, notes)
    outcome = search_orders(plan, imputed, score, problem.derivations, constraints)
    return Searched(outcome, {"score": name, "restarts": plan.restarts}, imputed, notes)


def search_orders(
    plan: Plan,
    imputed: Imputed,
    score: Score,
    derivations: list[Derivation],
    constraints: Constraints,
) -> Outcome:
    table = imputed.table
    judgeable = imputed.judgeable & affordable(table)
    # A real dependence that may not be an edge would be routed through other columns. So a pair
    # that is forbidden both ways is scored like any other, and left out afterwards.
    ruled_out = constraints.ruled_out
    for_score = replace(
        constraints, forbidden=constraints.forbidden & ~ruled_out | constraints.later
    )
    boss = Boss(score, for_score, judgeable)
    found = boss.search(plan.restarts, plan.seed)
    arrows = found.arrows

    ask = testwise(table, PooledTest(AUTO, imputed) if imputed.m > 1 else AUTO)
    skeleton = pc.complete_skeleton(constraints, ALPHA, plan.batch, None)
    evidence = skeleton.evidence
    at_pairs = tuple(evidence.pairs.T)
    allowed, scored = ~ruled_out[at_pairs], (arrows | arrows.T)[at_pairs]
    joined, gaps = allowed & scored, allowed & judgeable[at_pairs] & ~scored
    untested = allowed & ~gaps & ~joined
    doubtful = np.zeros_like(gaps)
    if derivations and gaps.any():
        doubtful[gaps] = is_determined(derivations, _given_other_parents(evidence, gaps, found))
    # Tests settle a gap that rests on columns which determine one of its ends. They also judge
    # a required edge, around which the DAG has had to bend.
    skeleton.remove(np.flatnonzero(~(joined | doubtful)))
    retested = np.flatnonzero(doubtful | skeleton.required)
    skeleton.search(unless_determined(ask, derivations), STAGE, retested, MAX_SETS)
    restored = skeleton.joined & gaps
    if joined.any():
        questions = _given_other_parents(evidence, joined, found)
        evidence.record(np.flatnonzero(joined), questions, ask(questions))

    skeleton.set_strength()
    strength = skeleton.strength
    pattern = pc.known_pattern(
        table.names, evidence.pairs[joined | restored], constraints, strength
    )
    # An untested pair is not a found gap, so it shields its triples.
    apart = ~(scored | restored | untested)[skeleton.pair_at]
    for middle, around in in_time(enumerate((arrows | arrows.T) & ~ruled_out)):
        ends = itertools.combinations(np.flatnonzero(around).tolist(), 2)
        for a, b in filter(apart.__getitem__, ends):
            if arrows[a, middle] and arrows[b, middle]:
                pattern.orient([a, b], middle, strength[[a, b], middle].min(), "a collider")
            else:
                pattern.add_non_collider(a, middle, b)
    pattern.apply_meek_rules()
    pattern.conflicts += [
        f"{table.names[a]} --- {table.names[b]} is forbidden, but the data support it"
        for a, b in evidence.pairs[scored & ~allowed]
    ]
    return Outcome(pattern, skeleton, np.flatnonzero(untested), np.empty(0, int), {})


def _given_other_parents(evidence: Evidence, chosen: np.ndarray, found: Ordering) -> np.ndarray:
    """The question by which the DAG settles each pair: given the later one's other parents."""
    place = np.argsort(found.order).tolist()
    parents, questions = [np.flatnonzero(column).tolist() for column in found.arrows.T], []
    for pair in evidence.pairs[chosen].tolist():
        earlier, later = sorted(pair, key=place.__getitem__)
        questions.append([*pair, *(other for other in parents[later] if other != earlier)])
    return padded(questions)
