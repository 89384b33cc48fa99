"""Learning a DAG from completed tables.

Order search finds a DAG that holds every dependence. The observed rows then get a second look at
each edge. A part of the graph whose columns are all discrete is searched again by tables, and keeps
whichever model fits better.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph.families.evidence import (
    ObservedTest,
    design_effects,
    most_information,
    observed_information,
)
from mgraph.families.gaussian_score import GaussianScore
from mgraph.families.interactions import collider_bonuses
from mgraph.families.nodes import Cells, Nodes
from mgraph.families.penalty import (
    Calibration,
    calibrated,
    edge_penalty,
    gaussian_score,
    multinomial_score,
)
from mgraph.families.registry import family_for
from mgraph.families.scores import Score
from mgraph.families.terms import Term, choose_terms
from mgraph.graph.knowledge import Constraints
from mgraph.search.backward import prune
from mgraph.search.boss import DEFAULT_RESTARTS, Boss, Ordering
from mgraph.search.classes import as_matrix, extension, pattern_of
from mgraph.search.doubts import doubtful_arrows
from mgraph.search.grow_shrink import TIE
from mgraph.stats.paths import components, topological_order

DRAFT_PENALTY = 0.6
"""A draft only guides the imputations. There a missed edge does more harm than a false one."""
DRAFT_RESTARTS = 3
DRAFT_SECONDS, ROUGH_SECONDS, SECONDS = 1.0, 2.0, 5.0
"""The most work for each kind of search, as estimated for one core."""
COSTLY = 3e6
"""A draft is costly if its edges times the table's rows pass this."""
DENSE = 4
"""Beyond this mean degree a search seldom converges in any time, and gets less in proportion."""
BEYOND_DOUBT = 8
"""A draft keeps an edge that gains this many penalties, without the cost of a second look."""
WORTH_TRYING, FEWEST_CANDIDATES, CANDIDATE_PAIRS = 3.0, 10, 700
"""To save time, a pair is tried only if its evidence reaches this χ², and if it is among the best
few of either column. On a narrow table the best few are all."""
SECOND_LOOK = 0.75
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
    #: The pairs whose evidence is beyond doubt.
    is_sure: np.ndarray
    score: GaussianScore | None = None

    @classmethod
    def empty(cls, size: int) -> "Learned":
        none = np.zeros((size, size), bool)
        return cls(none, np.zeros(size, bool), np.zeros((size, size)), none, none)

    def agrees_with(self, other: "Learned") -> bool:
        """Whether the two differ in weak edges and in directions alone."""
        own, theirs = self.arrows | self.arrows.T, other.arrows | other.arrows.T
        return not (own & ~theirs & self.is_sure | theirs & ~own & other.is_sure).any()


class _Tables(NamedTuple):
    score: Score
    constraints: Constraints
    found: Ordering
    is_tabular: np.ndarray


@dataclass(frozen=True)
class Learner:
    nodes: Nodes
    constraints: Constraints
    #: The pairs that may be joined.
    allowed: np.ndarray
    #: If it is None, a dense graph gets fewer restarts than usual, to bound the work.
    restarts: int | None
    seed: int
    #: Whether an edge may rest on imputed cells alone, as it must in a sensitivity analysis.
    trusts_imputations: bool = False

    def draft(self, draws: Sequence[np.ndarray], last: Learned) -> Learned:
        """A quick and generous graph, under which to draw the next imputations."""
        nodes, information = self.nodes, most_information(self.nodes)
        information = information / design_effects(nodes, last.arrows, draws[-1])
        score = gaussian_score(nodes, draws)
        judged = self._calibrated(score, last.arrows, information, DRAFT_PENALTY)
        score, relevance = self._penalised(score, judged, last.relevance, last.arrows)

        def search(score: Score, constraints: Constraints, start: np.ndarray) -> Ordering:
            boss = Boss(score, constraints, np.isfinite(score.penalties))
            return boss.search(self.order_of(start), DRAFT_RESTARTS, self.seed, DRAFT_SECONDS)

        arrows = search(score, self.constraints, last.arrows).arrows
        evidence = self._calibrated(score, arrows, information, DRAFT_PENALTY).evidence
        is_sure = evidence * information > BEYOND_DOUBT * judged.penalty
        if not self.is_costly(arrows):
            arrows = self._pruned(arrows, self.test_on(draws), judged.penalty, is_sure)
        is_tabular = np.zeros(len(nodes), bool)
        if tables := self._by_tables(draws, arrows, judged.penalty, information, search):
            is_tabular = tables.is_tabular
            arrows = np.where(is_tabular, tables.found.arrows, arrows)
        return Learned(arrows, is_tabular, relevance, np.zeros_like(arrows), is_sure, score)

    def final(self, draws: Sequence[np.ndarray], draft: Learned, test: ObservedTest) -> Learned:
        """The best graph for these completed tables, with the arrows that are in doubt."""
        nodes, constraints = self.nodes, self.constraints
        observed = observed_information(nodes, draft.arrows, draws)
        information = observed / design_effects(nodes, draft.arrows, draws[-1])
        # Penalties are judged around a DAG, so a rough one comes first. It starts from nothing,
        # and takes no seed, since penalties that varied with those would make the answer vary.
        score, nothing = gaussian_score(nodes, draws), np.zeros_like(draft.arrows)
        judged = self._calibrated(score, nothing, information, 1.0)
        score, relevance = self._penalised(score, judged, draft.relevance, draft.arrows)
        boss = Boss(score, constraints, np.isfinite(score.penalties))
        seconds = ROUGH_SECONDS * _effort(draft.arrows)
        rough = boss.search(self.order_of(draft.arrows), DEFAULT_RESTARTS, 0, seconds, True)
        information = observed / design_effects(nodes, rough.arrows, draws[-1])
        judged = self._calibrated(score, rough.arrows, information, 1.0)
        score, relevance = self._penalised(score, judged, relevance, rough.arrows)
        bonuses = collider_bonuses(nodes, rough.arrows, draws[-1], information, judged)
        score = score._replace(bonuses=bonuses)

        def search(score: Score, constraints: Constraints, start: np.ndarray) -> Ordering:
            boss = Boss(score, constraints, np.isfinite(score.penalties))
            restarts = self.restarts or DEFAULT_RESTARTS
            seconds = math.inf if self.restarts else SECONDS * _effort(start)
            found = boss.search(self.order_of(start), restarts, self.seed, seconds, converges=True)
            # Equivalent DAGs tie. Later steps start from one that does not depend on the seed.
            if (usual := extension(as_matrix(pattern_of(found.arrows, constraints)))) is None:
                return found
            same = boss.climb(self.order_of(usual), np.random.default_rng(0))
            return same if same.score > found.score - TIE else found

        found = search(score, constraints, rough.arrows)
        margin = judged.penalty / information.max(where=self.allowed, initial=1e-3)
        arrows = self._pruned(found.arrows, test, judged.penalty, nothing)
        doubtful = doubtful_arrows(score, constraints, found, margin)
        is_tabular = np.zeros(len(nodes), bool)
        if tables := self._by_tables(draws, arrows, judged.penalty, information, search):
            is_tabular = tables.is_tabular
            arrows = np.where(is_tabular, tables.found.arrows, arrows)
            in_doubt = doubtful_arrows(tables.score, tables.constraints, tables.found, margin)
            doubtful = np.where(is_tabular, in_doubt, doubtful)
        return Learned(arrows, is_tabular, relevance, doubtful, draft.is_sure, score)

    def is_costly(self, arrows: np.ndarray) -> bool:
        """Whether a draft is so large that it gets no second look, and fewer turns of imputing."""
        return bool(arrows.sum() * self.nodes.rows > COSTLY)

    def test_on(self, draws: Sequence[np.ndarray]) -> ObservedTest:
        return ObservedTest(self.nodes, draws[-1], self.trusts_imputations)

    def order_of(self, arrows: np.ndarray) -> np.ndarray:
        """An order that keeps to these arrows, and as far as it can to the tiers."""
        known = self.constraints
        return topological_order(arrows | known.required, known.later.sum(axis=1))

    def _calibrated(
        self, score: GaussianScore, arrows: np.ndarray, information: np.ndarray, leniency: float
    ) -> Calibration:
        return calibrated(score, self.nodes, self.order_of(arrows), arrows, information, leniency)

    def _penalised(
        self, score: GaussianScore, judged: Calibration, earlier: np.ndarray, arrows: np.ndarray
    ) -> tuple[GaussianScore, np.ndarray]:
        """The score for the pairs that are worth trying, and each pair's relevance."""
        relevance = (judged.evidence + earlier.clip(max=judged.penalty) / 2) * self.allowed
        count = min(max(FEWEST_CANDIDATES, CANDIDATE_PAIRS // len(relevance)), len(relevance))
        tried = relevance >= np.maximum(np.sort(relevance, axis=1)[:, [-count]], WORTH_TRYING)
        # If a direct effect cancels an indirect one, the pair passes for two causes of a collider.
        squares = judged.squares(self.nodes.rows) * arrows
        may_cancel = self.nodes.rows * squares @ squares.T > BEYOND_DOUBT * judged.penalties
        tried |= arrows | self.constraints.required | may_cancel & self.allowed
        return score._replace(
            penalties=np.where(tried | tried.T, judged.penalties, np.inf)
        ), relevance

    def _pruned(
        self, arrows: np.ndarray, test: ObservedTest, penalty: float, is_sure: np.ndarray
    ) -> np.ndarray:
        alpha = special.chdtrc(1, SECOND_LOOK * penalty)
        return prune(arrows, self.constraints, test, alpha, is_sure)

    def _by_tables(
        self,
        draws: Sequence[np.ndarray],
        arrows: np.ndarray,
        penalty: float,
        information: np.ndarray,
        search: Callable[[Score, Constraints, np.ndarray], Ordering],
    ) -> _Tables | None:
        """Search the discrete parts of a DAG again by tables, in case those fit better."""
        offered, required = self._in_discrete_parts(arrows), self.constraints.required
        within = np.outer(offered, offered) & (self.allowed | required | required.T)
        # A table has no place for a cluster's effect.
        if within.sum() <= 2 or (self.nodes.sampling and self.nodes.sampling.between):
            return None
        score = multinomial_score(self.nodes, draws, within, penalty, information)
        constraints = replace(self.constraints, required=required & offered)
        found = search(score, constraints, arrows)
        is_tabular = self._tables_fit_better(found.arrows, arrows, offered, draws[-1])
        return _Tables(score, constraints, found, is_tabular) if is_tabular.any() else None

    def _in_discrete_parts(self, arrows: np.ndarray) -> np.ndarray:
        """Mark the columns that no path joins to a number or to a follow-up."""
        part = components(arrows)
        is_discrete = np.array([scale.is_discrete for scale in self.nodes.scales])
        return ~np.isin(part, part[~is_discrete | self.nodes.is_gated])

    def _tables_fit_better(
        self, by_tables: np.ndarray, by_logits: np.ndarray, offered: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """Mark the parts of the graph in which tables score better than logits do.

        Tables suit columns that act jointly. Logits suit rating scales, whose order spares them
        most of a table's parameters.
        """
        scales, advantage = self.nodes.scales, np.zeros(len(offered))
        cells = Cells(codes, None, self.nodes.sampling)
        for j in np.flatnonzero(offered).tolist():
            of_table = [Term.of(scales, a, None) for a in np.flatnonzero(by_tables[:, j]).tolist()]
            parents = np.flatnonzero(by_logits[:, j]).tolist()
            of_logit = choose_terms(scales, j, parents, cells, is_rich=False)
            table = family_for(j, scales[j], of_table, is_tabular=True)
            logit = family_for(j, scales[j], of_logit)
            table.fit(cells)
            logit.fit(cells)
            advantage[j] = table.score - logit.score
        advantage -= edge_penalty(self.nodes) * (by_tables.sum(axis=0) - by_logits.sum(axis=0))
        part = components(by_tables | by_logits)
        return offered & (np.bincount(part, advantage)[part] > 0)


def _effort(arrows: np.ndarray) -> float:
    """The share of the usual work that a search gets around this DAG."""
    return min(DENSE * len(arrows) / max(2 * arrows.sum(), 1), 1)
