"""The forest's models for a continuous column. Both fill in only values that were observed."""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from mgraph_classifier.balancing import bootstrap
from mgraph_classifier.crossfit import CrossFit, informative
from mgraph_classifier.forest import Trees, leaves, predict
from mgraph_classifier.learner import Scorer

RIDGE = 0.1


class _ContinuousModel:
    def __init__(self, trees: Trees) -> None:
        self.trees = trees

    def _standardise(self, y: np.ndarray) -> np.ndarray:
        centred = (y - y.mean()) / (np.ptp(y) or 1)  # So that huge values do not overflow.
        standard = centred / (centred.std() or 1)
        self.observed, first = np.unique(y, return_index=True)
        self.midpoints = (standard[first][:-1] + standard[first][1:]) / 2
        return standard

    def _nearest_observed(self, standard: np.ndarray) -> np.ndarray:
        return self.observed[np.searchsorted(self.midpoints, standard)]


class ForestMean(_ContinuousModel):
    """The observed value that is nearest to the forest's prediction."""

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        standard, one_class = self._standardise(y), np.zeros(len(y), int)
        self.grown = [
            self.trees.grow(x, standard, one_class, bootstrap(one_class, one_class == 0, rng), rng)
            for _ in range(self.trees.members)
        ]

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._nearest_observed(np.mean([predict(tree, x) for tree in self.grown], axis=0))


class ForestDonors(_ContinuousModel):
    """A prediction, plus the residual of a donor from the same leaf of a random tree.

    The prediction is a regression on the forest's held-out mean and on the predictors, as for
    classes. A donor's bare value would flatten every slope within its leaf.
    """

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        standard, one_class = self._standardise(y), np.zeros(len(y), int)
        # The second output splits on spread, which is all that x shows of y when x is y squared.
        outputs = np.column_stack([standard, np.abs(standard)])
        self.x, self.resample = x, rng.standard_exponential(len(y))
        self.grown: list[DecisionTreeRegressor] = []

        def fit_half(half: np.ndarray) -> Scorer:
            tree = self.trees.grow(x, outputs, one_class, self.resample * half, rng)
            self.grown.append(tree)
            return lambda new: predict(tree, new)[:, :1]

        self.crossfit = CrossFit(fit_half, one_class, self.trees.members, rng)
        means = self.crossfit.held_out(x)
        used = informative(means, standard[:, None], x)
        design = np.column_stack([np.ones(len(x)), x, means * used])
        weighted = design.T * self.resample
        scatter = weighted @ design + RIDGE * np.eye(len(weighted))
        self.slopes = np.linalg.solve(scatter, weighted @ standard)
        self.residuals = standard - design @ self.slopes

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        drawn = np.column_stack([np.ones(len(x)), x, self.crossfit.scores(x, rng)]) @ self.slopes
        chosen = rng.integers(len(self.grown), size=len(x))
        for index in np.unique(chosen):
            tree, rows = self.grown[index], chosen == index
            donors = _leaf_mates(leaves(tree, self.x), leaves(tree, x[rows]), self.resample, rng)
            drawn[rows] += self.residuals[donors]
        return self._nearest_observed(drawn)


def _leaf_mates(
    known: np.ndarray, wanted: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each wanted leaf, one of the known rows in it, with chances in proportion to weight."""
    order = np.argsort(known, kind="stable")
    edges = np.append(0, np.cumsum(weights[order]))
    first = np.searchsorted(known[order], wanted)
    end = np.searchsorted(known[order], wanted, side="right")
    place = np.searchsorted(edges, rng.uniform(edges[first], edges[end])) - 1
    return order[np.clip(place, first, end - 1)]
