"""BOSS over imputations, from the score to a pattern with evidence for each edge."""

import itertools

import numpy as np

from mgraph.graph.knowledge import Constraints
from mgraph.independence.questions import Ask, padded
from mgraph.independence.registry import AUTO
from mgraph.independence.scores import Score
from mgraph.missingness.deletion import testwise, unless_determined
from mgraph.missingness.imputed import Imputed
from mgraph.missingness.pooling import PooledTest
from mgraph.search import pc
from mgraph.search.boss import Boss, Ordering
from mgraph.search.evidence import Evidence
from mgraph.search.outcome import Outcome
from mgraph.search.pace import Pace
from mgraph.search.skeleton import Skeleton
from mgraph.table.derived import Derivation, is_determined

ALPHA = 0.01
"""The level at which a required edge is disputed, or a derived column keeps an edge."""
STAGE = "derived columns"
MAX_SETS = 50


def search_orders(
    imputed: Imputed,
    score: Score,
    derivations: list[Derivation],
    constraints: Constraints,
    pace: Pace,
    restarts: int,
    seed: int,
) -> Outcome:
    table = imputed.table
    boss = Boss(score.around, constraints, imputed.judgeable, pace)
    found = boss.search(restarts, np.random.default_rng(seed))
    arrows = np.zeros_like(constraints.required)
    for child, parents in found.parents.items():
        arrows[parents, child] = True

    ask = testwise(table, PooledTest(AUTO, imputed) if imputed.m > 1 else AUTO)
    skeleton = pc.complete_skeleton(constraints, ALPHA, pace, None)
    evidence = skeleton.evidence
    at_pairs = tuple(evidence.pairs.T)
    allowed, joined = skeleton.neighbours[at_pairs], (arrows | arrows.T)[at_pairs]
    gaps = allowed & imputed.judgeable[at_pairs] & ~joined
    untested = allowed & ~gaps & ~joined
    if derivations and gaps.any():
        _retest_derived(
            skeleton, unless_determined(ask, derivations), derivations, found, gaps, joined
        )
    restored = skeleton.joined & gaps
    if joined.any():
        questions = _given_other_parents(evidence, joined, found)
        evidence.record(np.flatnonzero(joined), questions, ask(questions))

    strength = np.zeros(arrows.shape)
    strength[at_pairs] = np.nan_to_num(evidence.best["effect"])
    strength += strength.T
    pattern = pc.known_pattern(
        table.names, evidence.pairs[joined | restored], constraints, strength
    )
    # An untested pair is not a found gap, so it shields its triples.
    apart = {*map(tuple, evidence.pairs[~(joined | restored | untested)].tolist())}
    for middle, around in enumerate(arrows | arrows.T):
        for a, b in filter(
            apart.__contains__, itertools.combinations(np.flatnonzero(around).tolist(), 2)
        ):
            if arrows[a, middle] and arrows[b, middle]:
                pattern.orient([a, b], middle, strength[[a, b], middle].min(), "a collider")
            else:
                pattern.add_non_collider(a, middle, b)
    pattern.apply_meek_rules()
    return Outcome(
        pattern,
        evidence,
        untested,
        disputed=skeleton.required & skeleton.separated,
        uncorrected=np.full(len(joined), np.nan),
        hit_time_limit=found.hit_time_limit or skeleton.hit_time_limit,
        hit_set_limit=skeleton.hit_set_limit,
    )


def _given_other_parents(evidence: Evidence, chosen: np.ndarray, found: Ordering) -> np.ndarray:
    """The question by which the DAG settles each pair: given the later one's other parents."""
    place = np.argsort(found.order).tolist()
    questions = []
    for pair in evidence.pairs[chosen].tolist():
        earlier, later = sorted(pair, key=place.__getitem__)
        questions.append([*pair, *(other for other in found.parents[later] if other != earlier)])
    return padded(questions)


def _retest_derived(
    skeleton: Skeleton,
    ask: Ask,
    derivations: list[Derivation],
    found: Ordering,
    gaps: np.ndarray,
    joined: np.ndarray,
) -> None:
    """A gap that rests on columns which determine one of its ends has to be found by a test."""
    doubtful = np.zeros_like(gaps)
    doubtful[gaps] = is_determined(
        derivations, _given_other_parents(skeleton.evidence, gaps, found)
    )
    x, y = skeleton.evidence.pairs[~(joined | doubtful)].T
    skeleton.neighbours[x, y] = skeleton.neighbours[y, x] = False
    skeleton.search(ask, STAGE, np.flatnonzero(doubtful), MAX_SETS)
