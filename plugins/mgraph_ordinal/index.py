"""One extra predictor for a tree: a regression's prediction from all the others.

A small tree cannot add up several causes, but it can split on their sum.
"""

import numpy as np

REACH = 3
"""Squares stop growing this many standard deviations out, so that no outlier decides a slope."""


class AdditiveIndex:
    """A weighted ridge regression on standardised predictors and their squares."""

    def __init__(self, x: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
        terms = _terms(x)
        rows, width = terms.shape
        root = np.sqrt(weights)
        terms = (terms - np.average(terms, axis=0, weights=weights)) * root[:, None]
        # Shrinkage moves a cause's slope onto its proxies, so it must fade as rows are added.
        ridge = 1e-6 * rows + width * min(1, width / rows)
        scatter = terms.T @ terms + ridge * np.eye(width)
        self.slopes = np.linalg.solve(scatter, (target * root) @ terms)

    def appended_to(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([x, _terms(x) @ self.slopes])


def _terms(x: np.ndarray) -> np.ndarray:
    return np.hstack([x, np.clip(x, -REACH, REACH) ** 2])
