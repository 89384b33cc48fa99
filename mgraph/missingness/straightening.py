"""Taking the curves away from a part of the table that lines fit.

If the noise is skewed, a cause is a curved function of its effect even in a linear model, and
selection bends lines too. The screen for curves cannot tell those from real ones, but a graph can:
under a linear model, what the parents leave of a column is independent of all that it cannot cause.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgraph.families.evidence import FEWEST_COMPLETE, innovations
from mgraph.families.penalty import on_one_degree
from mgraph.families.terms import Term, design, features, residuals
from mgraph.missingness.learning import Learned, Learner
from mgraph.search.classes import as_matrix, pattern_of
from mgraph.stats.paths import components, descendants
from mgraph.table.scale import CLEAR


def straightened(learner: Learner, draws: Sequence[np.ndarray]) -> Learner:
    """The same learner, with lines alone in each part that is all numbers and shows no curve."""
    nodes = learner.nodes
    is_curved = nodes.curves > nodes.lines
    is_smooth = np.array([scale.classes is None for scale in nodes.scales]) & ~nodes.is_gated
    if not (is_curved & is_smooth).any():
        return learner
    lines = np.vstack([features(s.basis[:1], draws[-1][j]) for j, s in enumerate(nodes.scales)])
    is_related = (lines @ lines.T / nodes.rows) ** 2 * nodes.overlap > CLEAR
    part = components(is_related)
    offered = np.isin(part, part[is_curved]) & ~np.isin(part, part[~is_smooth])
    if not offered.any():
        return learner

    trial = _with_lines(learner, offered)
    trial = replace(trial, allowed=trial.allowed & offered & offered[:, None])
    arrows = trial.draft(draws, Learned.empty(len(nodes))).arrows
    marks = as_matrix(pattern_of(arrows, learner.constraints))
    directed, open_edges = marks & ~marks.T, marks & marks.T
    may_cause = np.array([descendants(marks, node) for node in range(len(marks))])
    np.fill_diagonal(may_cause, True)
    is_in_triangle = open_edges.astype(np.float32) @ open_edges > 0
    left = np.vstack([own[:1] for own in innovations(trial.nodes, directed, draws[-1])])
    suspected = np.zeros_like(marks)
    for a in np.flatnonzero(offered & is_curved).tolist():
        own = features(nodes.scales[a].basis[: nodes.curves[a]], draws[-1][a])
        bends = residuals(own[1:], np.vstack([np.ones_like(own[0]), own[0]]))
        suspected[a] = _evidence(bends, left) > CLEAR

    def is_shown(a: int, b: int) -> bool:
        """Imputations can bend a line, and so can deletion. A real curve shows either way."""
        if not suspected[a, b]:
            return False
        given = sorted({a, *np.flatnonzero(directed[:, b]).tolist()})
        cells = nodes.where_observed([b, *given], draws[-1])
        if cells.count < FEWEST_COMPLETE:
            return True
        terms = [Term.of(nodes.scales, b, 1), Term.of(nodes.scales, a, nodes.curves[a], 1)]
        matrix = design([Term.of(nodes.scales, j, 1) for j in given], cells)
        own = residuals(design(terms, cells)[1:], matrix)
        return bool(_evidence(own[1:], own[:1])[0] > CLEAR)

    for a, b in np.argwhere(suspected & (~may_cause.T | open_edges)).tolist():
        # An edge with no direction need only be straight one way, unless it is in a triangle.
        is_excused = open_edges[a, b] and not (is_in_triangle[a, b] or is_shown(b, a))
        if offered[a] and not is_excused and is_shown(a, b):
            offered &= part != part[a]
    return _with_lines(learner, offered)


def _with_lines(learner: Learner, chosen: np.ndarray) -> Learner:
    scales = [s.straightened() if chosen[j] else s for j, s in enumerate(learner.nodes.scales)]
    return replace(learner, nodes=replace(learner.nodes, scales=scales))


def _evidence(bends: np.ndarray, left: np.ndarray) -> np.ndarray:
    """For each row of residuals, the χ² on one degree of freedom for its relation to the bends."""
    gains = (bends @ left.T) ** 2 / (bends**2 @ (left**2).T + 1e-12)
    return on_one_degree(gains.sum(axis=0, dtype=float), np.array(len(bends)))
