"""FCI (Spirtes, Meek and Richardson, 1995), the search that allows for hidden common causes.

It starts from PC's skeleton and colliders. It then tests the doubtful edges given columns beyond
their neighbours (Possible-D-SEP), judges the colliders again, and applies Zhang's ten rules.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mgraph._runtime.deadline import in_time, should_hurry
from mgraph.graph.graph import Node
from mgraph.graph.knowledge import Constraints
from mgraph.independence.questions import Ask
from mgraph.search.colliders import Verdicts, judge_triples
from mgraph.search.orientation import KNOWN
from mgraph.search.pag import ARROW, TAIL, Change, Pag
from mgraph.search.possible_d_sep import possible_d_sep
from mgraph.search.skeleton import Skeleton
from mgraph.search.zhang import apply_rules

STAGE = "Possible-D-SEP"
MAX_SETS = 500
"""The most sets tried for each side and size. That is all of them, up to eleven candidates."""

Confirm = Callable[[np.ndarray], np.ndarray]
"""For questions (x, y, middle, separating set…): whether the middle may be taken for a collider."""


@dataclass(frozen=True)
class Fci:
    """The steps that follow PC's skeleton."""

    skeleton: Skeleton
    ask: Ask
    constraints: Constraints
    rule: str
    names: Sequence[Node]
    confirm: Confirm | None = None

    def search(self) -> Pag:
        verdicts = judge_triples(self.skeleton, self.ask, self.rule)
        if not should_hurry() and self._removes_more(verdicts):
            verdicts = judge_triples(self.skeleton, self.ask, self.rule)
        pag = self._start(self._check(verdicts, self.confirm) if self.confirm else verdicts)
        pag.collides = functools.cache(self._collides)
        apply_rules(pag)
        return pag

    def _removes_more(self, verdicts: Verdicts) -> bool:
        """Search Possible-D-SEP, and tell whether that removed an edge."""
        skeleton = self.skeleton
        # Some edges may still be false. A middle that makes its ends dependent causes neither of
        # them whatever the edges are, so only those arrowheads may narrow the search.
        proven = self._check(verdicts, lambda asked: self.ask(asked)["p"] <= skeleton.alpha)
        edges = np.flatnonzero(skeleton.joined & ~skeleton.required)
        doubtful, pools = possible_d_sep(self._start(proven), skeleton.evidence.pairs[edges])
        skeleton.search(self.ask, STAGE, edges[doubtful], MAX_SETS, first_depth=1, pools=pools)
        return not skeleton.joined[edges].all()

    def _with_middle(self, triples: np.ndarray) -> np.ndarray:
        """For each (x, middle, y), the question (x, y, middle, their separating set…)."""
        evidence = self.skeleton.evidence
        given = evidence.given[self.skeleton.pair_at[triples[:, 0], triples[:, 2]]]
        given = -np.sort(-np.where(given == triples[:, 1:2], -1, given), axis=1)
        return np.column_stack([triples[:, [0, 2, 1]], given]).astype(np.int32)

    def _check(self, verdicts: Verdicts, passes: Confirm) -> Verdicts:
        """Keep only the colliders that also pass a test given their middle."""
        is_collider = np.zeros_like(verdicts.is_collider)
        chosen, step = np.flatnonzero(verdicts.is_collider), self.skeleton.batch
        for start in in_time(range(0, len(chosen), step)):
            part = chosen[start : start + step]
            is_collider[part] = passes(self._with_middle(verdicts.triples[part]))
        return verdicts._replace(is_collider=is_collider)

    def _start(self, verdicts: Verdicts) -> Pag:
        """The skeleton, with the marks that the knowledge and the colliders give it."""
        edges = self.skeleton.evidence.pairs[self.skeleton.joined]
        pag = Pag(self.names, edges.tolist())
        for cause, effect in np.argwhere(self.constraints.required).tolist():
            arrow = [Change(cause, effect, ARROW), Change(effect, cause, TAIL)]
            pag.orient(arrow, KNOWN, "required", is_stated=True)
        # That a is no cause of b does not make b a cause of a: a hidden one may act on both.
        both_ways = np.concatenate([edges, edges[:, ::-1]])
        for a, b in both_ways[self.constraints.forbidden[tuple(both_ways.T)]].tolist():
            pag.orient([Change(b, a, ARROW)], KNOWN, "its reverse is forbidden", is_stated=True)
        # Nothing hidden acts on an exogenous column, so there the edge has a tail.
        is_exogenous = np.broadcast_to(self.constraints.exogenous, len(self.names))
        for a, b in both_ways[is_exogenous[both_ways[:, 0]]].tolist():
            pag.orient([Change(b, a, TAIL)], KNOWN, "exogenous", is_stated=True)
        verdicts.apply_to(pag)
        return pag

    def _collides(self, x: int, middle: int, y: int) -> bool | None:
        """Whether x and y are better separated without `middle` than with it."""
        skeleton = self.skeleton
        pair = skeleton.pair_at[x, y]
        if not skeleton.separated[pair]:
            return None
        given = skeleton.evidence.conditioning_set(pair)
        question = self._with_middle(np.array([[x, middle, y]]))
        if self.rule != "sepset" and len(given) < skeleton.max_depth:
            other = np.delete(question, 2, axis=1) if middle in given else question
            # Both separate only by a test's error, and then the middle stays undecided.
            if not self.ask(other)["p"][0] <= skeleton.alpha:
                return None
        if middle in given:
            return False
        return True if self.confirm is None or self.confirm(question)[0] else None
