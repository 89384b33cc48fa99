"""Cost-complexity pruning of a regression tree, with the penalty chosen by cross-validation.

Each fold grows one tree and prunes it under all penalties at once. A grid search over
scikit-learn's `ccp_alpha` would grow the same tree again for each.
"""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

MANY_ROWS = 5000
LEAF_ROWS = 5
PENALTIES = np.geomspace(1, 1e-4, 33)
"""The penalties for a leaf, as shares of the root's impurity. A tie goes to the smaller tree."""


def grow(
    x: np.ndarray,
    outputs: np.ndarray,
    rng: np.random.Generator,
    weights: np.ndarray | None = None,
    depth: int | None = None,
) -> DecisionTreeRegressor:
    seed = int(rng.integers(2**31))
    tree = DecisionTreeRegressor(min_samples_leaf=LEAF_ROWS, max_depth=depth, random_state=seed)
    return tree.fit(x, outputs, sample_weight=weights)


def prune(tree: DecisionTreeRegressor, penalties: np.ndarray) -> np.ndarray:
    """For each node (row) and penalty (column), the node that takes its place after pruning."""
    nodes = tree.tree_
    left, right, depths = nodes.children_left, nodes.children_right, nodes.compute_node_depths()
    layers = [np.flatnonzero((depths == d) & (left >= 0)) for d in range(1, depths.max())]
    risk = nodes.impurity * nodes.weighted_n_node_samples
    cost = risk[:, None] + risk[0] * penalties
    is_split = np.zeros(cost.shape, bool)
    for parents in reversed(layers):
        below = cost[left[parents]] + cost[right[parents]]
        is_split[parents] = below < cost[parents]
        cost[parents] = np.minimum(below, cost[parents])

    stand_in = np.zeros(cost.shape, int)
    for parents in layers:
        stays_split = is_split[parents] & (stand_in[parents] == parents[:, None])
        for children in left[parents], right[parents]:
            stand_in[children] = np.where(stays_split, children[:, None], stand_in[parents])
    return stand_in


def cross_validate(
    x: np.ndarray, outputs: np.ndarray, rng: np.random.Generator
) -> tuple[float, int]:
    """The penalty with the least held-out impurity, and the greatest depth that it left."""
    # With many rows, three folds are steady enough, and take half the time of five.
    fold_of = rng.permutation(len(x)) % (3 if len(x) > MANY_ROWS else 5)
    losses, depths = np.zeros(len(PENALTIES)), np.zeros(len(PENALTIES), int)
    for fold in np.unique(fold_of):
        held = fold_of == fold
        tree = grow(x[~held], outputs[~held], rng)
        stand_in = prune(tree, PENALTIES)
        predicted = tree.tree_.value[stand_in[tree.apply(x[held])], :, 0]
        losses += ((predicted - outputs[held, None]) ** 2).sum(axis=(0, 2))
        depths = np.maximum(depths, tree.tree_.compute_node_depths()[stand_in].max(axis=0) - 1)
    best = losses.argmin()
    return float(PENALTIES[best]), int(depths[best])
