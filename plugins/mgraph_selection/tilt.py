"""Choosing among candidate values by the chance of the row's indicators."""

import numpy as np

import mgraph
from mgraph_selection.propensity import Curves

SUREST = 4.6
"""The log odds of an indicator are capped here, at 100 to 1, since its causes may be wrong."""


@mgraph.kernel
def chances(
    curves: Curves, values: np.ndarray, own: int, rows: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """The chance of each row's indicators, if column `own` of `values` held each candidate."""
    weights = np.ones(candidates.shape)
    base, logit, sign = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows))
    for curve in range(len(curves.place)):
        if curves.place[curve] != own or not curves.tilts[curve]:
            continue
        indicator = curves.indicator[curve]
        for i in range(len(rows)):
            base[i] = curves.base[indicator, rows[i]]
            sign[i] = 1 - 2 * curves.missing[indicator, rows[i]]
        for other in range(len(curves.place)):
            if other != curve and curves.indicator[other] == indicator:
                for i in range(len(rows)):
                    logit[i] = values[rows[i], curves.place[other]]
                _add_curve(curves, other, logit, base)
        for k in range(len(candidates)):
            for i in range(len(rows)):
                logit[i] = base[i]
            _add_curve(curves, curve, candidates[k], logit)
            for i in range(len(rows)):
                against = min(max(sign[i] * logit[i], -SUREST), SUREST)
                weights[k, i] /= 1 + np.exp(np.float32(against))
    return weights


@mgraph.kernel
def _add_curve(curves: Curves, curve: int, x: np.ndarray, y: np.ndarray) -> None:
    """As `np.interp`, but ten times quicker on unsorted x, since it never branches."""
    knots, heights = curves.knots, curves.heights
    for i in range(len(x)):
        y[i] += heights[curves.starts[curve]]
    for k in range(curves.starts[curve], curves.starts[curve + 1] - 1):
        low, high = knots[k], knots[k + 1]
        slope = (heights[k + 1] - heights[k]) / (high - low)
        for i in range(len(x)):
            y[i] += slope * (min(max(x[i], low), high) - low)


@mgraph.kernel
def metropolis(candidates: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move from the first row of `candidates` through the others, which are proposals."""
    cells = np.empty(candidates.shape[1])
    for i in range(len(cells)):
        at = 0
        for k in range(1, len(candidates)):
            at += (k - at) * (rng.random() * weights[at, i] < weights[k, i])
        cells[i] = candidates[at, i]
    return cells
