"""Learning a DAG from completed tables: order search on a score, and then a check of each edge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
from scipy import special
from scipy.sparse import csgraph

from mgraph._runtime.tune import E
from mgraph.families.evidence import ObservedTest, observed_information
from mgraph.families.gaussian_score import GaussianScore
from mgraph.families.interactions import collider_bonuses
from mgraph.families.nodes import Cells, Nodes
from mgraph.families.penalty import calibrated, edge_penalty, gaussian_score, multinomial_score
from mgraph.families.registry import family_for
from mgraph.families.scores import Score
from mgraph.families.terms import Term, choose_terms
from mgraph.graph.knowledge import Constraints
from mgraph.search.backward import prune
from mgraph.search.boss import DEFAULT_RESTARTS, Boss, Ordering
from mgraph.search.doubts import doubtful_arrows

DRAFT_PENALTY = 0.6
"""A draft only guides the imputations. There a missed edge does more harm than a false one."""
DRAFT_RESTARTS = 3
DRAFT_SECONDS, SECONDS = 1.0, 10.0
"""The most work for one search, as estimated for one core."""
WORTH_TRYING, FEWEST_CANDIDATES, CANDIDATE_PAIRS = 3.0, 10, 700
"""To save time, a pair is tried only if its evidence reaches this χ², and if it is among the best
few of either column. On a narrow table the best few are all."""
SECOND_LOOK = 0.65
"""The observed rows are a second look with less data, so they need only this share of a penalty."""


@dataclass(frozen=True)
class Learned:
    arrows: np.ndarray
    #: The columns that were scored by tables, and not by regressions.
    is_tabular: np.ndarray
    #: For each pair, its recent evidence, which decides whether it is worth trying.
    relevance: np.ndarray
    #: The arrows that a rival reverses. A draft has none.
    doubtful: np.ndarray
    score: GaussianScore | None = None

    @classmethod
    def empty(cls, size: int) -> "Learned":
        none = np.zeros((size, size), bool)
        return cls(none, np.zeros(size, bool), np.zeros((size, size)), none)


@dataclass(frozen=True)
class Learner:
    nodes: Nodes
    constraints: Constraints
    #: The pairs that may be joined.
    allowed: np.ndarray
    #: If it is None, a dense graph gets fewer restarts than usual, to bound the work.
    restarts: int | None
    seed: int

    def learn(self, draws: Sequence[np.ndarray], last: Learned, is_draft: bool) -> Learned:
        """Search these completed tables, starting from the `last` graph among others."""
        nodes, constraints = self.nodes, self.constraints
        leniency = E("LIB", DRAFT_PENALTY) if is_draft else 1
        required = constraints.required | constraints.required.T
        information = np.ones((len(nodes),) * 2)
        if not is_draft:
            information = observed_information(nodes, last.arrows, draws)

        # The penalties are judged around a DAG, so the first one found serves to judge them anew.
        score, arrows, relevance = gaussian_score(nodes, draws), last.arrows, last.relevance
        for is_rough in [True] if is_draft else [True, False]:
            order = self.order_of(arrows)
            penalty, penalties, evidence = calibrated(score, nodes, order, arrows, information, leniency)
            relevance = np.where(self.allowed, evidence + E('KEEP',.5) * relevance.clip(max=penalty), 0)
            tried = _worth_trying(relevance) | arrows | arrows.T | required
            score = score._replace(penalties=np.where(tried, penalties, np.inf))
            if not is_rough:
                score = score._replace(bonuses=collider_bonuses(nodes, arrows, draws[-1], information))
            found = self._search(score, constraints, tried, order, is_rough)
            arrows = found.arrows
        alpha = special.chdtrc(1, E("OT", SECOND_LOOK) * penalty)
        if not is_draft or E('RB',1):
          arrows = prune(arrows, constraints, ObservedTest(nodes, draws[-1]), alpha)
        searches: list[tuple[Score, Constraints, Ordering]] = [(score, constraints, found)]

        is_tabular = self._in_discrete_parts(arrows)
        if (within := np.outer(is_tabular, is_tabular) & (self.allowed | required)).sum() > 2:
            tables = multinomial_score(nodes, draws, within, penalty, information)
            own = replace(constraints, required=constraints.required & is_tabular)
            start = np.where(is_tabular & last.is_tabular.any(), last.arrows & within, arrows)
            by_tables = self._search(tables, own, within, self.order_of(start), is_draft)
            is_tabular = self._tables_fit_better(by_tables.arrows, arrows, is_tabular, draws[-1])
            arrows = np.where(is_tabular, by_tables.arrows, arrows)
            searches += [(tables, own, by_tables)] * bool(is_tabular.any())
        else:
            is_tabular[:] = False

        doubtful = np.zeros_like(arrows)
        for (*search, best), columns in zip(searches, [~is_tabular, is_tabular], strict=False):
            if not is_draft and columns.any():
                doubtful |= (
                    doubtful_arrows(*search, best, E("DM", 1.0) * penalty / information) & columns
                )
        return Learned(arrows, is_tabular, relevance, doubtful, score)

    def order_of(self, arrows: np.ndarray) -> np.ndarray:
        """An order that keeps to these arrows, and as far as it can to the tiers."""
        graph, tiers = nx.DiGraph(arrows | self.constraints.required), self.constraints.later
        return np.array([*nx.lexicographical_topological_sort(graph, lambda j: tiers[j].sum())])

    def _search(
        self,
        score: Score,
        constraints: Constraints,
        allowed: np.ndarray,
        start: np.ndarray,
        is_rough: bool,
    ) -> Ordering:
        boss = Boss(score, constraints, allowed)
        if is_rough:  # The penalties depend on this search, and they should not vary with the seed.
            return boss.search(start, DRAFT_RESTARTS, 0, DRAFT_SECONDS)
        seconds = math.inf if self.restarts else E("SEC", SECONDS)
        return boss.search(start, self.restarts or DEFAULT_RESTARTS, self.seed, seconds, converges=True)

    def _in_discrete_parts(self, arrows: np.ndarray) -> np.ndarray:
        """Mark the columns that no path joins to a number or to a follow-up."""
        part = csgraph.connected_components(arrows, directed=False)[1]
        is_discrete = np.array([scale.is_discrete for scale in self.nodes.scales])
        return ~np.isin(part, part[~is_discrete | self.nodes.is_gated])

    def _tables_fit_better(
        self, by_tables: np.ndarray, by_logits: np.ndarray, offered: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """Mark the parts of the graph in which tables score better than logits do.

        Tables suit columns that act jointly. Logits suit rating scales, whose order spares them
        most of a table's parameters.
        """
        scales, cells, advantage = self.nodes.scales, Cells(codes), np.zeros(len(offered))
        for j in np.flatnonzero(offered).tolist():
            of_table = [Term.of(scales, a, None) for a in np.flatnonzero(by_tables[:, j])]
            parents = np.flatnonzero(by_logits[:, j]).tolist()
            of_logit = choose_terms(scales, j, parents, cells, is_rich=False)
            table = family_for(j, scales[j], of_table, is_tabular=True)
            logit = family_for(j, scales[j], of_logit)
            table.fit(cells)
            logit.fit(cells)
            advantage[j] = table.score - logit.score
        advantage -= edge_penalty(self.nodes) * (by_tables.sum(axis=0) - by_logits.sum(axis=0))
        part = csgraph.connected_components(by_tables | by_logits, directed=False)[1]
        return offered & (np.bincount(part, advantage)[part] > 0)


def _worth_trying(relevance: np.ndarray) -> np.ndarray:
    count = min(max(FEWEST_CANDIDATES, CANDIDATE_PAIRS // len(relevance)), len(relevance))
    is_best = relevance >= np.maximum(np.sort(relevance, axis=1)[:, [-count]], WORTH_TRYING)
    return is_best | is_best.T
