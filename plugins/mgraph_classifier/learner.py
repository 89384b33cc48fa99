"""What the column models ask of a classifier."""

from collections.abc import Callable

import numpy as np

Scorer = Callable[[np.ndarray], np.ndarray]
"""A fitted classifier. It gives each row a score for each class, highest for the likeliest."""


class Learner:
    """A classifier whose score is the mean of its members': one machine, or many trees."""

    members = 1

    def tune(
        self, x: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Choose settings. This is called once for a column, before its first fit."""

    def fit(
        self, x: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> Scorer:
        """Fit one member. Classes count from 0, and each has some weight."""
        raise NotImplementedError

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        """Mean scores, on a scale on which the true log odds are about linear."""
        return scores
