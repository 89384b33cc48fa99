"""Logistic regression: as a labeller, and as the model that every class is drawn from."""

import numpy as np
from sklearn.linear_model import LogisticRegression

import mgraph
from mgraph_classifier.learner import Learner, Scorer

PRIOR_VARIANCE = 10
"""The prior variance of a slope, which keeps the odds finite where the predictors separate the
classes. A tighter prior would flatten strong predictors, and impute too few of a rare class."""

MOST_FREE_SLOPES = 10
"""More predictors than this share the same total variance, or they would fit any rare class."""


class Logit(Learner):
    """A logistic regression whose scores are the probabilities of the classes."""

    def fit(
        self, x: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> Scorer:
        rows = weights > 0
        model = LogisticRegression(max_iter=10_000)
        # The weights' scale sets the prior, since scikit-learn has renamed the option for it.
        scaled = PRIOR_VARIANCE * weights[rows] / weights[rows].mean()
        model.fit(x[rows], classes[rows], sample_weight=scaled)
        return model.predict_proba


class BootstrapLogit:
    """A logit on a Bayesian bootstrap, which never leaves a level out."""

    def __init__(self) -> None:
        # Each fit starts from the last, which is close to it.
        self.model = LogisticRegression(max_iter=10_000, warm_start=True)

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        self.levels, weights = np.unique(y), rng.standard_exponential(len(y))
        if len(self.levels) == 1:
            return
        if 2 * len(self.levels) > len(y):
            # scikit-learn would warn that y looks continuous. Each row twice is the same fit.
            x, y, weights = np.tile(x, (2, 1)), np.tile(y, 2), np.tile(weights / 2, 2)
        variance = PRIOR_VARIANCE * min(1, MOST_FREE_SLOPES / x.shape[1])
        self.model.fit(x, y.astype(int), sample_weight=variance * weights)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if len(self.levels) == 1:
            return np.repeat(self.levels, len(x))
        return self.levels[mgraph.draw_levels(self.model.predict_proba(x), rng)]
