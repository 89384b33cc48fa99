"""The trees of a random forest (Breiman, 2001). The column models choose each tree's rows."""

import math

import numpy as np
from scipy import special
from sklearn.tree import DecisionTreeRegressor

import mgraph
from mgraph_classifier.balancing import thin
from mgraph_classifier.learner import Learner, Scorer

LEAF_ROWS = 5
MOST_ROWS = 3000
CURVE_CANDIDATES = 8


class Trees(Learner):
    """The trees of a forest for one column, which are grown one at a time."""

    def __init__(self, variable: mgraph.Variable, count: int, fully_grown: bool = False) -> None:
        self.variable, self.members = variable, count
        self.leaf_rows = 1 if fully_grown else LEAF_ROWS

    def fit(
        self, x: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> Scorer:
        # Squared error on the classes' indicators is the Gini impurity.
        tree = self.grow(x, np.eye(classes.max() + 1)[classes], classes, weights, rng)
        return lambda new: predict(tree, new)

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        margin = 0.02  # Empty leaves are common, and do not mean infinite odds.
        return special.logit(margin + (1 - 2 * margin) * scores)

    def grow(
        self,
        x: np.ndarray,
        outputs: np.ndarray,
        classes: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> DecisionTreeRegressor:
        if np.count_nonzero(weights) > MOST_ROWS:
            self.variable.note(f"each tree was grown on a sample of {MOST_ROWS:,} rows.")
        rows, weights = thin(classes, weights, MOST_ROWS, rng)
        tree = DecisionTreeRegressor(
            min_samples_leaf=self.leaf_rows,
            max_features=self._candidates(x.shape[1]),
            random_state=int(rng.integers(2**32)),
        )
        # The driver's arrays are finite, and checking them takes as long as growing a small tree.
        return tree.fit(x[rows].astype(np.float32), outputs[rows], weights, check_input=False)

    def _candidates(self, width: int) -> int:
        """Return the number of predictors to try at a split.

        The usual square root is too few where most are dummies or irrelevant, and following a curve
        takes many splits on the same one.
        """
        fewest = CURVE_CANDIDATES if self.variable.kind == "continuous" else math.isqrt(width)
        return min(width, max(fewest, math.ceil(width / 3)))


def predict(tree: DecisionTreeRegressor, x: np.ndarray) -> np.ndarray:
    return tree.predict(x.astype(np.float32), check_input=False)


def leaves(tree: DecisionTreeRegressor, x: np.ndarray) -> np.ndarray:
    return tree.apply(x.astype(np.float32), check_input=False)
