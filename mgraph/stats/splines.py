"""Bases for curves. Each function returns a row for each feature and a column for each point."""

import numpy as np


def natural_spline(points: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A cubic spline that is straight beyond its outer knots, without the constant.

    The first feature is the line. See Hastie, Tibshirani and Friedman (2009), section 5.2.1.
    """
    cubes = np.maximum(points - knots[:, None], 0)
    cubes *= cubes * cubes
    differences = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.vstack([points, differences[:-1] - differences[-1]])


def linear_spline(points: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A ramp from 0 to 1 between each two knots. Their sums are level beyond the outer knots."""
    return np.clip((points - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)


def orthonormal(features: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Uncorrelated features of mean 0 and variance 1, if the points occur with these shares.

    The first k of them span the first k that were given. Redundant features are left out.
    """
    features = features - (features @ shares)[:, None]
    covariance = (features * shares) @ features.T
    kept = np.empty((0, len(features)))
    for direction, variance in zip(np.eye(len(features)), covariance.diagonal(), strict=True):
        new = direction - kept @ covariance @ direction @ kept
        if (left := new @ covariance @ new) > 1e-7 * variance + 1e-20:
            kept = np.vstack([kept, new / np.sqrt(left)])
    return kept @ features
