"""Cross-fitting: each training row is scored by classifiers that did not see it.

A classifier is too sure of its own training rows. A calibration that was fitted to those scores
would not hold for the rows to be imputed.
"""

from collections.abc import Callable

import numpy as np

from mgraph_classifier.balancing import folds
from mgraph_classifier.learner import Scorer


class CrossFit:
    """An ensemble of members in pairs. Each is fitted to half the rows and scores the rest.

    `fit_half` takes a mask of rows. Every class is split evenly.
    """

    def __init__(
        self,
        fit_half: Callable[[np.ndarray], Scorer],
        classes: np.ndarray,
        members: int,
        rng: np.random.Generator,
    ) -> None:
        self.halves = [folds(classes, 2, rng) == 0 for _ in range((members + 1) // 2)]
        self.pairs = [(fit_half(half), fit_half(~half)) for half in self.halves]

    def held_out(self, x: np.ndarray) -> np.ndarray:
        """The training rows' mean scores, from the members that did not see them."""
        return self._mean(x, self.halves)

    def scores(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Score new rows by one member of each pair, as the training rows were.

        Both members would give less noisy scores than those that were calibrated, and so
        probabilities that are too flat.
        """
        return self._mean(x, [rng.random(len(x)) < 0.5 for _ in self.pairs])

    def _mean(self, x: np.ndarray, halves: list[np.ndarray]) -> np.ndarray:
        total = sum(
            np.where(half[:, None], second(x), first(x))
            for half, (first, second) in zip(halves, self.pairs, strict=True)
        )
        return np.asarray(total) / len(halves)


def informative(scores: np.ndarray, outcomes: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Whether each column of held-out scores still rises with its outcome, given x.

    Leaving a row out pushes its score away from its own value. Where x explains all the rest,
    a regression would learn that artefact, which new rows do not share.
    """
    design = np.column_stack([np.ones(len(x)), x])
    slopes = np.linalg.lstsq(design.T @ design, design.T @ scores)[0]
    return np.mean((scores - design @ slopes) * outcomes, axis=0) > 1e-9
