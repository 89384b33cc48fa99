"""Choosing a column's predictors in a wide table, by forward selection.

A fit costs the square of its width, and most columns of a wide table say nothing of one another.
So a few dozen predictors are kept, and with them every one that adds to the fit beyond chance.
Unlike mice's `quickpred`, this judges each predictor given the others.
"""

import math

import numpy as np

WIDE = 80
"""A model with no more features than this keeps them all."""
LEAST_KEPT, MOST_KEPT, ROWS_PER_KEPT = 10, 50, 50
"""How many features are kept whatever they add. More would fit the noise of a short column."""


def select(scatter: np.ndarray, rows: int, targets: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Those `features` that best predict the `targets`. Both are positions in `scatter`."""
    cross = scatter[np.ix_(targets, features)]
    unexplained, spread = scatter.diagonal()[targets], scatter.diagonal()[features]
    # A feature or a target that is nearly explained has only rounding error left.
    least_unexplained, least_spread = 1e-6 * unexplained + 1e-12, 1e-6 * spread + 1e-6
    kept = int(np.clip(rows // ROWS_PER_KEPT, LEAST_KEPT, MOST_KEPT))
    factor, chosen = np.empty((min(len(features), max(kept, rows // 5)), len(features))), []
    for count in range(len(factor)):
        shares = (1 / np.maximum(unexplained, least_unexplained)) @ (cross * cross)
        shares = np.where(spread > least_spread, shares / np.maximum(spread, least_spread), -1)
        best = int(shares.argmax())
        # Pure noise reaches about this far among so many features.
        chance = 2 * (len(targets) - 1) + max(4, 2 * math.log(len(features) / (count + 1)))
        if shares[best] < 0 or (count >= kept and rows * shares[best] < chance):
            break
        chosen.append(best)
        size = math.sqrt(spread[best])
        own = scatter[features[best], features] - factor[:count, best] @ factor[:count]
        factor[count], explained = own / size, cross[:, best] / size
        cross -= explained[:, None] * factor[count]
        unexplained, spread = unexplained - explained**2, spread - factor[count] ** 2
    return features[sorted(chosen)]
