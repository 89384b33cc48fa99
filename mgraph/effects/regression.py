"""Weighted least squares and logistic regression, on features that may be redundant."""

from typing import NamedTuple

import numpy as np
from scipy import special

REDUNDANT = 1e-10
PRIOR = 0.01
"""The precision of a normal prior on each log odds ratio. It keeps them finite under separation."""
MOST_STEPS, LONGEST_STEP, TOLERANCE = 50, 5.0, 1e-7


def whitening(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The map that makes the features orthonormal under the weights, and drops redundant ones."""
    products = (matrix.T * weights) @ matrix / weights.sum()
    sizes = np.sqrt(products.diagonal())
    sizes = np.where(sizes > REDUNDANT, sizes, np.inf)
    values, vectors = np.linalg.eigh(products / np.outer(sizes, sizes))
    kept = values > REDUNDANT
    return vectors[:, kept] / np.sqrt(values[kept]) / sizes[:, None]


def respond(predictor: np.ndarray, is_binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean at each value of the linear predictor, and its derivative."""
    if not is_binary:
        return predictor, np.ones(len(predictor))
    risk = special.expit(predictor)
    return risk, (risk * (1 - risk)).clip(1e-12)


class Fit(NamedTuple):
    slopes: np.ndarray
    #: The inverse of the information matrix.
    inverse: np.ndarray
    residuals: np.ndarray
    #: For each row, the derivative of its mean in the linear predictor.
    derivatives: np.ndarray
    rank: int


def regress(matrix: np.ndarray, response: np.ndarray, weights: np.ndarray, is_binary: bool) -> Fit:
    whiten = whitening(matrix, weights)
    rank, total = whiten.shape[1], weights.sum()
    if not is_binary:
        inverse = whiten @ whiten.T / total
        slopes = whiten @ ((weights * response) @ matrix @ whiten) / total
        return Fit(slopes, inverse, response - matrix @ slopes, np.ones(len(matrix)), rank)
    white, slopes = matrix @ whiten, np.zeros(rank)
    for _ in range(MOST_STEPS):
        risk, derivatives = respond(white @ slopes, True)
        inverse = np.linalg.inv((white.T * (weights * derivatives)) @ white + PRIOR * np.eye(rank))
        step = inverse @ ((weights * (response - risk)) @ white - PRIOR * slopes)
        if (length := np.abs(white @ step).max()) < TOLERANCE:
            break
        slopes += step * min(1, LONGEST_STEP / length)
    return Fit(whiten @ slopes, whiten @ inverse @ whiten.T, response - risk, derivatives, rank)
