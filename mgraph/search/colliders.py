"""Which unshielded triples x — m — y are colliders.

In a DAG, either every set that separates x and y holds m, or none does and m is a collider. Real
tests disagree, and the rules differ in whom they believe:

- "max-p": the set with the largest p-value (Ramsey, 2016).
- "sepset": the set that removed the edge, as in the original PC.
- "conservative": all the separating sets, which must agree (Ramsey, Spirtes and Zhang, 2006).
- "majority": most of the separating sets (Colombo and Maathuis, 2014).
"""

import itertools
from typing import NamedTuple

import numpy as np

from mgraph._runtime.deadline import in_time, should_hurry
from mgraph.independence.questions import Ask
from mgraph.search.orientation import Orientation
from mgraph.search.skeleton import OutOfTime, Skeleton

RULES = ("max-p", "sepset", "conservative", "majority")
STAGE = "colliders"
MAX_SETS = 35
"""The most sets tried for each side and size. That is all of them, up to seven neighbours."""
USUAL_SIZE = 3
"""Sets are tried up to this size, or one larger than the set that removed the edge."""
MOST_TRIPLES = 1_000_000
"""Triples are listed this many at a time. If time is up and there are more, none is judged."""


class Verdicts(NamedTuple):
    """Whether each unshielded triple is a collider, and how strong the evidence is."""

    #: Rows of (x, middle, y).
    triples: np.ndarray
    #: Neither is set for an ambiguous triple.
    is_collider: np.ndarray
    is_non_collider: np.ndarray
    strength: np.ndarray
    #: The strength of the two edges, which breaks ties.
    effects: np.ndarray

    def apply_to(self, graph: Orientation) -> None:
        """Record the non-colliders in `graph`, and orient the colliders, the strongest first."""
        for x, middle, y in in_time(map(np.ndarray.tolist, self.triples[self.is_non_collider])):
            graph.add_non_collider(x, middle, y)
        order = np.lexsort((-self.effects, -self.strength))
        for index in in_time(order[self.is_collider[order]]):
            x, middle, y = self.triples[index].tolist()
            graph.add_collider(x, middle, y, self.strength.item(index))


class _Votes:
    """A tally of each triple's conditioning sets: row 0 without its middle, and row 1 with it."""

    def __init__(self, pair_of: np.ndarray, middles: np.ndarray, alpha: float) -> None:
        self.pair_of, self.middles, self.alpha = pair_of, middles, alpha
        self.largest_p = np.full((2, len(middles)), np.nan)
        self.separating = np.zeros((2, len(middles)), int)
        self.asked = np.zeros((2, len(middles)), bool)

    def add(self, pairs: np.ndarray, given: np.ndarray, p: np.ndarray) -> None:
        question, triple = _ranges(
            np.searchsorted(self.pair_of, pairs), np.searchsorted(self.pair_of, pairs, side="right")
        )
        holds_middle = (given.T[:, question] == self.middles[triple]).any(axis=0)
        cells, p = holds_middle * len(self.middles) + triple, p[question]
        np.fmax.at(self.largest_p.ravel(), cells, p)
        np.add.at(self.separating.ravel(), cells[p > self.alpha], 1)
        self.asked.ravel()[cells] = True


def judge_triples(skeleton: Skeleton, ask: Ask, rule: str) -> Verdicts:
    """Find the unshielded triples, test their ends again, and apply `rule` to each."""
    evidence, pair_at = skeleton.evidence, skeleton.pair_at
    # An untested pair may have an edge, so its triples do not count as unshielded.
    apart = ~skeleton.joined & ~skeleton.undecided
    triples = _unshielded(skeleton, apart)
    pair_of = pair_at[triples[:, 0], triples[:, 2]].astype(int)
    order = np.argsort(pair_of, kind="stable")
    pair_of, triples = pair_of[order], triples[order]
    pairs = np.unique(pair_of)

    # A pair that knowledge keeps apart has no separating set yet, which is not the empty set.
    recorded = skeleton.separated[pairs]
    votes = _Votes(pair_of, triples[:, 1], skeleton.alpha)
    if rule == "sepset":
        _try_sets(skeleton, ask, pairs[~recorded], None)
    else:
        _try_sets(skeleton, ask, pairs, votes)
    # The sets tried need not include the recorded one, whose members may be neighbours no more.
    recorded = pairs[skeleton.separated[pairs]]
    fallback = _Votes(pair_of, triples[:, 1], skeleton.alpha)
    fallback.add(recorded, evidence.given[recorded], evidence.p[recorded])
    without, within = np.where(votes.separating.any(axis=0), votes.separating, fallback.separating)
    p_without, p_within = np.nan_to_num(np.fmax(votes.largest_p, fallback.largest_p))

    if rule == "conservative":
        is_collider, is_non_collider = within == 0, without == 0
    elif rule == "majority":
        is_collider, is_non_collider = without > within, within > without
    else:
        is_collider, is_non_collider = p_without > p_within, p_within > p_without
    # If no set with the middle could be tested, its absence from the others shows nothing.
    is_collider &= ~(votes.asked[1] & np.isnan(votes.largest_p[1]))
    judged = without + within > 0
    strength = np.log(p_without + 1e-300) - np.log(p_within + 1e-300)
    effects = skeleton.strength[triples[:, ::2], triples[:, 1:2]].sum(axis=1)
    return Verdicts(triples, is_collider & judged, is_non_collider & judged, strength, effects)


def _unshielded(skeleton: Skeleton, apart: np.ndarray) -> np.ndarray:
    """List the unshielded triples (x, middle, y) with x < y, in order of the middle."""
    middles, ends = np.nonzero(skeleton.neighbours)
    starts, stops = np.arange(1, len(ends) + 1), np.searchsorted(middles, middles, side="right")
    count, found = (stops - starts).sum(), [np.empty((0, 3), int)]
    if count > MOST_TRIPLES and should_hurry():
        return found[0]
    for part in in_time(np.array_split(np.arange(len(ends)), 1 + count // MOST_TRIPLES)):
        owners, second = _ranges(starts[part], stops[part])
        triples = np.column_stack([ends[part][owners], middles[part][owners], ends[second]])
        found.append(triples[apart[skeleton.pair_at[triples[:, 0], triples[:, 2]]]])
    return np.concatenate(found)


def _ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate ranges of integers. Return the range that each entry is from, and the entry."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(lengths))[owners]


def _try_sets(skeleton: Skeleton, ask: Ask, pairs: np.ndarray, votes: _Votes | None) -> None:
    """Test the pairs given ever larger sets. With no `votes`, stop at the first that separates."""
    evidence = skeleton.evidence
    largest = np.zeros(len(evidence.p), np.int16)
    largest[pairs] = np.maximum(USUAL_SIZE, (evidence.given[pairs] >= 0).sum(axis=1) + 1)
    for size in itertools.count():
        searching = ~skeleton.separated[pairs]
        if votes is not None:
            searching |= size <= largest[pairs]
        pairs = pairs[searching]
        if not len(pairs) or size > skeleton.max_depth:
            return
        remaining = []
        for group in skeleton.in_groups(pairs, size):
            candidates = skeleton.candidates(group, size)
            if (candidates.counts > MAX_SETS).any():
                skeleton.hit_set_limit.add(STAGE)
            sides = np.arange(len(candidates.counts))
            questions, pair_of = candidates.questions(sides, 0, MAX_SETS)
            try:
                for part, answers in skeleton.answers(ask, questions, STAGE, 0, len(questions)):
                    asked = group[pair_of[part]]
                    evidence.record(asked, questions[part], answers)
                    if votes is not None:
                        votes.add(asked, questions[part, 2:], answers["p"])
            except OutOfTime:
                return
            remaining.append(group[np.unique(pair_of)])
        pairs = np.concatenate(remaining)
