"""The default imputer, which alternates with the search: structural EM (Friedman, 1998).

Cells that are drawn under a graph agree with that graph, so a wrong one could confirm itself.
Two things prevent that. The first draws use no graph at all. Later ones use the last draft
together with every further pair that the observed rows show to be dependent.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from mgraph._runtime.deadline import deadline, seconds_left, should_hurry
from mgraph._runtime.progress import report
from mgraph._runtime.threads import in_parallel
from mgraph.families.evidence import unexplained_evidence
from mgraph.families.nodes import Nodes
from mgraph.families.protocol import Family
from mgraph.families.registry import family_for
from mgraph.families.terms import Term, choose_terms, features
from mgraph.imputation.graph_chain import GraphChain, Indicator
from mgraph.missingness.directions import best_fitting
from mgraph.missingness.learning import Learned, Learner
from mgraph.missingness.straightening import straightened

NAME = "m-graph"
ASSUMPTIONS = (
    "Each column follows its family, given its parents. The learned causes of missingness are "
    "all there are, and no column hides itself."
)
MOST_PREDICTORS, MOST_EXTRAS = 20, 6
NEARBY, ELSEWHERE = 4.0, 10.0
"""The χ² at which a further pair enters the model, with a common neighbour and without one."""
CHAINED_SWEEPS = 2, 4
BURN_IN, KEPT_SWEEPS = 5, 15
MOST_DRAFTS = 5
ROWS_PER_STRATUM = 20
FEW_MISSING = 0.03
"""If no column lacks more than this share, a graph would add nothing to chained equations."""


def usual_m(rows: int) -> int:
    """Five tables add little noise to the score. A short table can afford more."""
    return int(np.clip(10_000 // rows, 5, 20))


def alternate(
    learner: Learner, indicators: Iterable[Indicator], m: int
) -> tuple[list[np.ndarray], Learner, Learned]:
    """Return `m` completed tables, and the learner and the draft under which they were drawn."""
    nodes, draft = learner.nodes, Learned.empty(len(learner.nodes))
    chain = GraphChain(nodes, indicators, learner.seed)
    # Imputation gets half of the time that is left, so that the graph is always searched.
    with deadline(seconds_left() / 2):
        if max(map(len, nodes.holes.values())) <= FEW_MISSING * nodes.rows:
            draws = _without_a_graph(chain, learner.allowed, m)
            return draws, straightened(learner, draws), draft
        draws = _without_a_graph(chain, learner.allowed, 2)
        learner = straightened(learner, draws)
        for number in range(1, MOST_DRAFTS + 1):
            if should_hurry():
                break
            last, draft = draft, learner.draft(draws, draft)
            is_costly = learner.is_costly(draft.arrows)
            is_last = number == MOST_DRAFTS or (
                number > 1 and (is_costly or draft.agrees_with(last))
            )
            if is_last and m <= len(draws) and draft.agrees_with(last):
                return draws[-m:], learner, draft
            count, thin = (m, int(np.clip(KEPT_SWEEPS // m, 1, 3))) if is_last else (2, 2)
            thin = 1 if is_costly else thin
            step = partial(chain.sweep, _families(learner, draft, chain.table()))
            draws = _tables(chain, step, BURN_IN, count, thin)
            if is_last:
                break
    return draws, learner, draft


def _tables(
    chain: GraphChain, sweep: Callable[[], None], burn_in: int, count: int, thin: int
) -> list[np.ndarray]:
    """Take a table every `thin` sweeps after the burn-in. When time is up, fewer are taken."""
    tables: list[np.ndarray] = []
    for number in range(1 - burn_in, count * thin + 1):
        sweep()
        report("imputation", burn_in + number, burn_in + count * thin)
        if should_hurry():
            return [*tables, chain.table()]
        if number > 0 and number % thin == 0:
            tables.append(chain.table())
    return tables


def _without_a_graph(chain: GraphChain, allowed: np.ndarray, count: int) -> list[np.ndarray]:
    """Tables from chained equations. The models are chosen again once the cells make sense."""
    for burn_in, kept in zip(CHAINED_SWEEPS, (0, count), strict=True):
        sweep = partial(chain.chained_sweep, _predictors(chain.nodes, allowed, chain.codes), {})
        tables = _tables(chain, sweep, burn_in, kept, 1)
    return tables


def _predictors(nodes: Nodes, allowed: np.ndarray, codes: np.ndarray) -> dict[int, list[int]]:
    """For each incomplete column, those most related to it, on their own or given all the rest."""
    if should_hurry():
        return {j: [] for j in nodes.holes if allowed[j].any()}
    alone, _ = unexplained_evidence(nodes, np.zeros_like(allowed), codes)
    lines = np.vstack([features(s.basis[:1], codes[j]) for j, s in enumerate(nodes.scales)])
    precision = np.linalg.inv(np.cov(lines) + (0.01 + len(nodes) / nodes.rows) * np.eye(len(nodes)))
    given_rest = nodes.overlap * precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    # Marginal dependence spreads far along the paths of a graph, so it counts for less.
    relevance = np.where(allowed, given_rest + np.sqrt(alone.clip(0)), -1)
    chosen = {}
    for j in (j for j in nodes.holes if allowed[j].any()):
        best = np.argsort(-relevance[j], kind="stable")[: min(MOST_PREDICTORS, allowed[j].sum())]
        affordable = np.cumsum(nodes.lines[best]) * nodes.lines[j] <= nodes.overlap[j, j] / 3
        chosen[j] = sorted(best[affordable].tolist())
    return chosen


def _families(learner: Learner, draft: Learned, codes: np.ndarray) -> list[Family]:
    """The families of the draft, with further parents, for all that bears on a missing cell."""
    nodes, scales = learner.nodes, learner.nodes.scales
    arrows = best_fitting(learner, draft, codes)
    joined, place = arrows | arrows.T, np.argsort(learner.order_of(arrows))
    evidence, is_curved = unexplained_evidence(nodes, arrows, codes)
    is_nearby = joined.astype(np.float32) @ joined > 0
    is_extra = evidence > np.where(is_nearby, NEARBY, ELSEWHERE)
    is_extra &= learner.allowed & ~joined & (place[:, None] < place)
    is_extra &= draft.is_tabular[:, None] >= draft.is_tabular

    def family_of(j: int) -> Family | None:
        parents, extras = np.flatnonzero(arrows[:, j]).tolist(), np.flatnonzero(is_extra[:, j])
        extras = extras[np.argsort(-evidence[extras, j], kind="stable")[:MOST_EXTRAS]].tolist()
        if draft.is_tabular[j]:  # A table grows with the product of its parents' levels.
            strata = np.cumprod([scales[a].closed for a in (*parents, *extras)], dtype=float)
            extras = extras[
                : np.count_nonzero(strata[len(parents) :] < nodes.rows / ROWS_PER_STRATUM)
            ]
        if nodes.holes.keys().isdisjoint([j, *parents, *extras]):
            return None
        cells = nodes.where_it_applies(j, codes)
        terms = choose_terms(scales, j, parents, cells, is_rich=not draft.is_tabular[j])
        terms += [
            Term.of(scales, a, scales[a].curve if is_curved[a, j] else scales[a].line)
            for a in extras
        ]
        return family_for(j, scales[j], terms, bool(draft.is_tabular[j]))

    return [*filter(None, in_parallel(family_of, range(len(nodes)), nodes.is_light))]
