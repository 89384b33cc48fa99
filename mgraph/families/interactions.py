"""Interactions as evidence for a collider.

If c is not a collider on a — c — b, then a and b are independent at every value of c. If it is one
and they interact, they are associated one way at some values and the other way at others. A score
that adds its parents up cannot see that, so it is given as a bonus for having both as parents.
"""

import itertools

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.threads import in_parallel
from mgraph.families.evidence import flexible_terms
from mgraph.families.gaussian_score import Bonuses
from mgraph.families.nodes import Nodes
from mgraph.families.penalty import Calibration, on_one_degree
from mgraph.families.terms import design, features, residuals, whitened

FEWEST_ROWS = 200
BY_CHANCE = 7.0
"""Only what a χ² has beyond this counts. One triple in a hundred gets so far by chance."""
SETTLED = 10
"""A collider that the score shows by this many penalties needs no further evidence."""
MOST_TRIPLES = 300
MOST_GIVEN = 4


def collider_bonuses(
    nodes: Nodes,
    arrows: np.ndarray,
    codes: np.ndarray,
    information: np.ndarray,
    judged: Calibration,
) -> Bonuses:
    """Judge the unshielded triples of a DAG, starting with those of the least connected columns."""
    joined = arrows | arrows.T
    squares = judged.squares(nodes.rows)

    def is_settled(c: int, a: int, b: int) -> bool:
        """Whether both edges are so strong that the score already shows if they collide."""
        rows = nodes.rows * information[a, b] * min(information[a, c], information[b, c])
        return rows * squares[a, c] * squares[b, c] > SETTLED * judged.penalty

    every = (
        (c, a, b)
        for c in np.argsort(joined.sum(axis=0), kind="stable").tolist()
        for a, b in itertools.combinations(np.flatnonzero(joined[c]).tolist(), 2)
        if not (joined[a, b] or is_settled(c, a, b))
    )
    triples = sorted(itertools.islice(every, MOST_TRIPLES))

    def bonus(triple: tuple[int, int, int]) -> float:
        c, a, b = triple
        # Other paths between a and b are blocked at their parents, and at common neighbours.
        others = np.flatnonzero(joined[a] & joined[b] & ~(arrows[a] & arrows[b])).tolist()
        others += np.flatnonzero(arrows[:, a] | arrows[:, b]).tolist()
        given = [*dict.fromkeys([c, *others])][: 1 + MOST_GIVEN]
        statistic = 0.0 if should_hurry() else _interaction(nodes, codes, a, b, given)
        return max(statistic - BY_CHANCE, 0) / information[[a, b], c].min()

    values = np.array(in_parallel(bonus, triples, nodes.is_light))
    kept = np.array(triples, np.int64).reshape(-1, 3)[values > 0]
    starts = np.searchsorted(kept[:, 0], range(len(nodes) + 1))
    return Bonuses(starts, np.ascontiguousarray(kept[:, 1:]), values[values > 0])


def _interaction(nodes: Nodes, codes: np.ndarray, a: int, b: int, given: list[int]) -> float:
    """The χ², on one degree of freedom, for an association of a and b that varies with c."""
    cells = nodes.where_observed([a, b, given[0]], codes)
    if (rows := cells.count) < FEWEST_ROWS:
        return 0.0
    own = [features(nodes.scales[j].basis[: nodes.curves[j]], cells[j]) for j in (a, b, given[0])]
    *ends, middle = (whitened(one - one.mean(axis=1, keepdims=True), rows) for one in own)
    # Each end stands as its first canonical variate with c, which spares all but two degrees.
    variates, of_middle = [], []
    for end in ends:
        left, _, right = np.linalg.svd(end @ middle.T, full_matrices=False)
        variates.append(left[:, 0] @ end)
        of_middle.append(right[0] @ middle)
    matrix = design(flexible_terms(nodes, given, rows), cells)
    one, other = residuals(cells.scaled(np.array(variates)), cells.scaled(matrix))
    scores = np.array(of_middle, float) * (one * other)
    covariance = scores @ scores.T
    if cells.sampling and cells.sampling.design.is_clustered and covariance.any():
        covariance *= max(
            np.square(cells.sampling.deviations(scores)).sum() / covariance.trace(), 1
        )
    covariance += (0.01 * covariance.trace() + 1e-12) * np.eye(2)
    totals = scores.sum(axis=1)
    return float(on_one_degree(totals @ np.linalg.solve(covariance, totals), np.array(2)))
