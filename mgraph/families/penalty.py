"""What an edge must gain, and the scores that charge it.

A pair is joined if its line, or a curve of either column in the other's line, is strong enough.
Imputed cells make a gain look larger than it is, so it counts only by the share of the
information that the observed cells hold. Weights and clusters are charged in the same way.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph._runtime.threads import gram
from mgraph.families.gaussian_score import Bonuses, GaussianScore, pair_gains
from mgraph.families.multinomial_score import MultinomialScore
from mgraph.families.nodes import Cells, Nodes
from mgraph.families.protocol import PER_PARAMETER
from mgraph.families.terms import features

DENSEST = 0.1
"""The prior chance of an edge is never taken to be more than this."""
MOST_TRUSTED = 10_000
"""No model fits exactly, and its misfit gains in proportion to the rows. So beyond this many rows
the penalty grows with them, and an edge must explain about 0.15% of a column's variance."""
FOR_CURVES = 5.0
"""A curve must gain this much more than a line, which leaves it a twelfth of the false edges."""
MOST_COUNTED = 5
"""Each imputation costs the score of tables a pass over the rows, so it counts only this many."""
MOST_CORRELATIONS = 2**25
"""Row sets get a matrix of their own until the matrices have this many entries."""


def edge_penalty(nodes: Nodes, edges: float = math.inf) -> float:
    """The χ² on one degree of freedom that an edge must reach.

    It is BIC's log n, plus twice the log of the prior odds against an edge. Those come from the
    number of `edges` that the table seems to have, so a table of noise is asked for more.
    """
    chance = min((edges + 0.5) / max(math.comb(len(nodes), 2), 1), DENSEST)
    penalty = math.log(rows := nodes.rows / nodes.kish) + 2 * math.log((1 - chance) / chance)
    return penalty * max(1, rows / MOST_TRUSTED)


def on_one_degree(statistic: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The χ² on one degree of freedom that has the same p-value."""
    same = np.array(np.maximum(statistic, 1e-9), float)
    if not (has_more := degrees != 1).any():
        return same
    has_more = has_more & np.ones(same.shape, bool)
    statistic, degrees = same[has_more], (degrees * has_more)[has_more]
    tail = special.chdtrc(degrees, statistic)
    # Where the tail has no digits left, its leading terms give the answer.
    far = statistic - (degrees - 1) * (np.log(statistic / degrees) + 1)
    same[has_more] = np.where(tail > 1e-200, special.ndtri(np.maximum(tail, 1e-200) / 2) ** 2, far)
    return same


def best_evidence(nodes: Nodes, of_lines: np.ndarray, of_curves: np.ndarray) -> np.ndarray:
    """For each pair, the best of three gains. Entry [a, b] of `of_curves` takes a as the curve."""
    curved = on_one_degree(of_curves, np.outer(nodes.curves, nodes.lines))
    straight = on_one_degree(of_lines, np.outer(nodes.lines, nodes.lines))
    return np.maximum(straight, np.maximum(curved, curved.T) - FOR_CURVES)


def gaussian_score(nodes: Nodes, draws: Sequence[np.ndarray]) -> GaussianScore:
    """The correlations of the features over these completed tables. It has no penalties yet."""
    starts = np.cumsum([0, *nodes.curves])
    counts, row_set = nodes.applies.sum(axis=1), np.zeros(len(nodes), np.int64)
    sets = {b"": np.arange(nodes.rows)}
    for j in np.argsort(counts, kind="stable")[: nodes.is_gated.sum()]:
        key = np.packbits(nodes.applies[j]).tobytes()
        if key in sets or len(sets) * starts[-1] ** 2 < MOST_CORRELATIONS:
            sets.setdefault(key, np.flatnonzero(nodes.applies[j]))
            row_set[j] = list(sets).index(key)

    products = np.zeros((len(sets), starts[-1] + 1, starts[-1] + 1))
    matrix = np.ones((starts[-1] + 1, nodes.rows))
    for codes in draws:
        for j, scale in enumerate(nodes.scales):
            own = features(scale.basis[: scale.curve], codes[j], matrix[starts[j] : starts[j + 1]])
            if nodes.is_gated[j]:  # Behind the gate the features are 0, which must be their mean.
                own -= own.sum(axis=1, keepdims=True) / counts[j] * nodes.applies[j]
        for total, rows in zip(products, sets.values(), strict=True):
            cells = Cells(codes, rows, nodes.sampling)
            total += gram(cells.scaled(matrix if len(rows) == nodes.rows else matrix.take(rows, 1)))

    # Levels can imply one another exactly. A little noise keeps that from gaining without bound.
    noise = np.repeat([1e-6 if s.classes is None else 5e-3 for s in nodes.scales], nodes.curves)
    correlations = np.empty((len(sets), starts[-1], starts[-1]))
    for correlation, total in zip(correlations, products, strict=True):
        means = total[-1, :-1] / total[-1, -1]
        covariance = total[:-1, :-1] / total[-1, -1] - np.outer(means, means)
        # Centring within clusters changes the features' scale, which the noise must follow.
        covariance += np.diag(noise * (covariance.diagonal().clip(1) if nodes.sampling else 1))
        spreads = np.sqrt(covariance.diagonal())
        np.divide(covariance, np.outer(spreads, spreads), out=correlation)
    rows = np.array([len(rows) for rows in sets.values()], float)[row_set]
    return GaussianScore(
        correlations,
        row_set,
        rows,
        starts,
        nodes.curves,
        np.empty((0, 0)),
        Bonuses.none(len(nodes)),
    )


class Calibration(NamedTuple):
    #: The penalty of an edge between two complete lines, and what each pair is charged for it.
    penalty: float
    penalties: np.ndarray
    #: For each pair, the best gain on one degree of freedom.
    evidence: np.ndarray

    def squares(self, rows: int) -> np.ndarray:
        """For each pair, the squared partial correlation that would give its evidence."""
        return -np.expm1(-self.evidence / rows)


def calibrated(
    score: GaussianScore,
    nodes: Nodes,
    order: np.ndarray,
    arrows: np.ndarray,
    information: np.ndarray,
    leniency: float,
) -> Calibration:
    """Each pair's penalty, as judged around the DAG `arrows`, and multiplied by `leniency`.

    The score takes both columns as curves, which adds chance gains that would drown a weak line.
    They hardly depend on the other parents, so each pair's penalty can take its own off again.
    """
    gains = pair_gains(score, nodes.lines, order, np.ascontiguousarray(arrows))
    evidence = best_evidence(nodes, gains[0, 0] * information, gains[1, 0] * information)
    penalty = leniency * edge_penalty(nodes, np.count_nonzero(evidence > edge_penalty(nodes)) / 2)
    wanted = gains[1, 1] * information - evidence + penalty
    # A strong pair's further gains are partly real, so it is charged only what chance would give.
    chance = np.outer(nodes.curves, nodes.curves) - 1
    most = penalty + np.where(evidence > 3 * penalty, 1, 2) * chance
    return Calibration(
        penalty, np.clip(wanted, penalty, most) / information, evidence / information
    )


def multinomial_score(
    nodes: Nodes,
    draws: Sequence[np.ndarray],
    within: np.ndarray,
    penalty: float,
    information: np.ndarray,
) -> MultinomialScore:
    """The score of tables, for the pairs of discrete columns that `within` marks."""
    takes_part = np.asarray(within.any(axis=0))
    levels = np.where(takes_part, [scale.closed for scale in nodes.scales], 1)
    penalties = np.where(within, (penalty - PER_PARAMETER) / information, np.inf)
    per_parameter = PER_PARAMETER * min(penalty / edge_penalty(nodes), 1) * nodes.kish
    inflation = 1 / (information.max(axis=1) * nodes.kish).clip(max=1)
    codes = (
        np.hstack(draws[:: -(-len(draws) // MOST_COUNTED)]).astype(np.uint32) * takes_part[:, None]
    )
    score = MultinomialScore(codes, levels, nodes.rows, penalties, per_parameter, inflation)
    if not (nodes.sampling and nodes.sampling.design.is_weighted):
        return score
    weights = np.tile(nodes.sampling.design.weights, codes.shape[1] // nodes.rows)
    return score._replace(mass=np.rint(weights * 2**30 / len(weights)).astype(np.int32))
