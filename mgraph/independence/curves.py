"""One answer from up to three: line against line, and each side's curve against the other's line.

Curve against curve is left out. Neither side's curve is then fitted well by the given columns, and
what the two fits miss passes for dependence.
"""

from collections.abc import Callable

import numpy as np

from mgraph.table.table import Table

CURVE_SHARE = 0.1
"""Each curve gets this share of the level. The lines keep the rest, and so most of their power."""


def best_of_views(
    table: Table,
    features: np.ndarray,
    questions: np.ndarray,
    judge: Callable[[np.ndarray | slice, np.ndarray], np.ndarray],
) -> np.ndarray:
    """`judge(chosen, owners)` answers some questions, without the features whose owner is -1."""
    owners = table.feature_owner.take(features)
    if not table.is_curved.any():
        return judge(slice(None), owners)
    is_bend = table.feature_is_bend.take(features)
    of_x, of_y = (is_bend & (owners == questions[:, side, None]) for side in (0, 1))
    lines = judge(slice(None), np.where(of_x | of_y, np.int32(-1), owners))

    best, curves = lines.copy(), table.is_curved[questions[:, :2]]
    best["p"] = _allowing_for_choice(lines["p"], 1 - CURVE_SHARE * curves.sum(axis=1))
    for side, left_out in enumerate([of_y, of_x]):
        if not len(chosen := np.flatnonzero(curves[:, side] & ~np.isnan(lines["p"]))):
            continue
        found = judge(chosen, np.where(left_out[chosen], np.int32(-1), owners[chosen]))
        found["p"] = _allowing_for_choice(found["p"], CURVE_SHARE)
        # A curve has a direction if its line accounts for most of it.
        line, before = lines[chosen], best[chosen]
        found["sign"] = line["sign"] * (2 * line["effect"] ** 2 > found["effect"] ** 2)
        is_tied = (found["p"] == before["p"]) & (found["effect"] > before["effect"])
        wins = (found["p"] < before["p"]) | is_tied
        best[chosen[wins]] = found[wins]
    return best


def _allowing_for_choice(p: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """Šidák's correction for a test that has this share of the level."""
    with np.errstate(divide="ignore"):
        return np.where(share == 1, p, -np.expm1(np.log1p(-p) / share))
