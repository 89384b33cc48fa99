"""Logistic regression as a labeller."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from mgraph_classifier.learner import Learner, Scorer


class Logit(Learner):
    def fit(
        self, x: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> Scorer:
        rows = weights > 0
        # The faint penalty keeps the odds finite where the predictors separate the classes.
        model = LogisticRegression(C=10, max_iter=10_000)
        model.fit(x[rows], classes[rows], sample_weight=weights[rows] / weights[rows].mean())
        return model.predict_proba
