"""A radial support vector machine for each class against the rest."""

import itertools

import numpy as np
from scipy import stats
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import mgraph
from mgraph_classifier.balancing import folds, thin
from mgraph_classifier.learner import Learner, Scorer

MOST_ROWS = 1000
MOST_TUNING_ROWS = 600
FOLDS = 3
BATCH = 4000
# Smoothest first, so that it wins ties. Gamma is in units of 1 / the predictors' total variance.
GAMMAS = (1 / 16, 1 / 4, 1, 4)
COSTS = (1 / 4, 2, 16)


class RadialSVM(Learner):
    """A support vector machine whose kernel width and cost are chosen by cross-validation.

    Labels are tuned for their weighted error. Draws are tuned for the AUC, as recalibration needs a
    good ranking, and on a rare class every setting makes about the same errors.
    """

    def __init__(self, variable: mgraph.Variable, for_labels: bool) -> None:
        self.variable = variable
        self.merit = _accuracy if for_labels else _mean_auc

    def tune(
        self, x: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        unit = 1 / (x.var(axis=0).sum() or 1)
        rows, weights = thin(classes, weights, MOST_TUNING_ROWS, rng)
        x, classes = x[rows], classes[rows]
        fold = folds(classes, FOLDS, rng)

        def cross_validate(setting: tuple[float, float]) -> float:
            merit = 0.0
            for test in fold == np.arange(FOLDS)[:, None]:
                scorer = _machines(x[~test], classes[~test], weights[~test], *setting)
                merit += self.merit(scorer(x[test]), classes[test], weights[test])
            return round(merit, 9)

        grid = itertools.product([unit * gamma for gamma in GAMMAS], COSTS)
        self.gamma, self.cost = max(grid, key=cross_validate)

    def fit(
        self, x: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> Scorer:
        if np.count_nonzero(weights) > MOST_ROWS:
            self.variable.note(f"each SVM was trained on a sample of {MOST_ROWS:,} rows.")
        rows, weights = thin(classes, weights, MOST_ROWS, rng)
        return _machines(x[rows], classes[rows], weights, self.gamma, self.cost)


def _machines(
    x: np.ndarray, classes: np.ndarray, weights: np.ndarray, gamma: float, cost: float
) -> Scorer:
    # A kernel from matrix products is much quicker than libsvm's own, and all classes share it.
    kernel, count = rbf_kernel(x, gamma=gamma), classes.max() + 1
    duals, intercepts = np.zeros((len(x), count)), np.zeros(count)
    for each in range(count) if count > 2 else [1]:
        # The seed goes unused, but without one scikit-learn advances numpy's global generator.
        machine = SVC(C=cost, kernel="precomputed", random_state=0)
        machine.fit(kernel, classes == each, sample_weight=weights)
        duals[machine.support_, each] = machine.dual_coef_[0]
        intercepts[each] = machine.intercept_[0]
    if count == 2:
        duals[:, 0], intercepts[0] = -duals[:, 1], -intercepts[1]
    used = duals.any(axis=1)
    support, duals = x[used], duals[used]

    def scores(new: np.ndarray) -> np.ndarray:
        batches = np.array_split(new, 1 + len(new) // BATCH)
        sums = [rbf_kernel(batch, support, gamma=gamma) @ duals for batch in batches]
        return np.concatenate(sums) + intercepts

    return scores


def _accuracy(scores: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    return weights @ (scores.argmax(axis=1) == classes)


def _mean_auc(scores: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """Average the AUC of each class against the rest, by the rank-sum formula."""
    counts = np.bincount(classes)
    own_ranks = stats.rankdata(scores, axis=0)[np.arange(len(classes)), classes]
    wins = np.bincount(classes, own_ranks) - counts * (counts + 1) / 2
    return float(np.mean(wins / (counts * (len(classes) - counts))))
