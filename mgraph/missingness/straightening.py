"""Taking the curves away from a part of the table that lines fit.

If the noise is skewed, a cause is a curved function of its effect even in a linear model, and
selection bends lines too. The screen for curves cannot tell those from real ones, but a graph can:
under a linear model, what the parents leave of a column is independent of all that it cannot cause.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph.families.evidence import FEWEST_COMPLETE, innovations
from mgraph.families.nodes import Cells, Nodes
from mgraph.families.penalty import on_one_degree
from mgraph.families.terms import Term, design, features, residuals, whitened
from mgraph.missingness.learning import Learned, Learner
from mgraph.search.classes import as_matrix, pattern_of
from mgraph.stats.paths import components, descendants
from mgraph.table.scale import CLEAR


def straightened(learner: Learner, draws: Sequence[np.ndarray]) -> Learner:
    """The same learner, with lines alone in each part that is all numbers and shows no curve."""
    nodes = learner.nodes
    is_curved = nodes.curves > nodes.lines
    is_smooth = np.array([scale.classes is None for scale in nodes.scales]) & ~nodes.is_gated
    if not (is_curved & is_smooth).any() or should_hurry():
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

    for a, b in np.argwhere(suspected & (~may_cause.T | open_edges)).tolist():
        parents = np.flatnonzero(directed[:, b]).tolist()
        # Imputations can bend a line, and so can deletion. A real curve shows either way.
        cells = nodes.where_observed([a, b, *parents], draws[-1])
        if offered[a] and cells.count >= FEWEST_COMPLETE:
            if not _shows_curve(nodes, a, b, parents, cells):
                continue
            # An open edge need only be linear one way. A triangle may stand in for a curve.
            if open_edges[a, b] > is_in_triangle[a, b] and _is_linear(nodes, b, a, parents, cells):
                continue
        offered &= part != part[a]
    return _with_lines(learner, offered)


def _shows_curve(nodes: Nodes, cause: int, effect: int, given: list[int], cells: Cells) -> bool:
    terms = [Term.of(nodes.scales, effect, 1), Term.of(nodes.scales, cause, nodes.curves[cause], 1)]
    left = residuals(design(terms, cells)[1:], _lines(nodes, [*{cause, *given}], cells))
    return bool(_evidence(left[1:], left[:1])[0] > CLEAR)


def _is_linear(nodes: Nodes, cause: int, effect: int, given: list[int], cells: Cells) -> bool:
    """Whether a line leaves noise whose mean and spread are both the same along the cause."""
    matrix = _lines(nodes, [cause, *given], cells)
    noise = residuals(_lines(nodes, [effect], cells)[1:], matrix)
    powers = np.vstack([matrix[1], matrix[1] ** 2, matrix[1] ** 3, noise, np.abs(noise)])
    powers -= powers.mean(axis=1, keepdims=True)
    return bool(_evidence(whitened(powers[:3], cells.count), powers[3:]).max() < CLEAR)


def _lines(nodes: Nodes, columns: list[int], cells: Cells) -> np.ndarray:
    return design([Term.of(nodes.scales, j, 1) for j in columns], cells)


def _with_lines(learner: Learner, chosen: np.ndarray) -> Learner:
    scales = [s.straightened() if chosen[j] else s for j, s in enumerate(learner.nodes.scales)]
    return replace(learner, nodes=replace(learner.nodes, scales=scales))


def _evidence(bends: np.ndarray, left: np.ndarray) -> np.ndarray:
    """For each row of residuals, the χ² on one degree of freedom for its relation to the bends."""
    gains = (bends @ left.T) ** 2 / (bends**2 @ (left**2).T + 1e-12)
    return on_one_degree(gains.sum(axis=0, dtype=float), np.array(len(bends)))
