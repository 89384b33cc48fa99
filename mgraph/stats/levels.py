"""Subjects' lasting levels, in a regression of each visit on the ones before it.

Taking off each subject's mean biases the lagged slopes when visits are few (Nickell, 1981). Here
the levels are random intercepts, which may correlate across columns, and the likelihood is taken
given the first visit (Wooldridge, 2005). That also holds when earlier visits cause drop-out.
"""

from typing import NamedTuple

import numpy as np

from mgraph._runtime.deferred import linalg

MOST_STEPS, TOLERANCE = 300, 1e-4
LEAST_PAIRS = 50
RIDGE = 1e-6
"""Added to the variances of standardised columns, so that an exact relation can be solved."""


class RandomIntercepts(NamedTuple):
    #: Predictors by responses.
    slopes: np.ndarray
    #: The covariances of the responses within a subject, and of the intercepts.
    noise: np.ndarray
    spread: np.ndarray
    #: Subjects by responses: one draw of the intercepts, given the data.
    intercepts: np.ndarray


def subject_means(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mean row of each subject, whose rows are consecutive."""
    return np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes[:, None]


def within(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return values - np.repeat(subject_means(values, sizes), sizes, axis=0)


def slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Least squares for standardised predictors, which may be collinear."""
    return np.linalg.solve(x.T @ x + RIDGE * len(x) * np.eye(x.shape[1]), x.T @ y)


def unexplained(x: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The sum of squares of each column of `x`, given the other columns and `given`."""
    both = np.hstack([x, given])
    inverse = np.linalg.inv(both.T @ both + RIDGE * len(x) * np.eye(both.shape[1]))
    return 1 / inverse.diagonal()[: x.shape[1]]


def fit_random_intercepts(
    x: np.ndarray, y: np.ndarray, sizes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> RandomIntercepts:
    """Maximise the likelihood by ECME. `sizes` and `weights` have an entry for each subject.

    Each step turns the responses so that both covariances are diagonal. Each turned response is
    then a regression of its own, which needs only the moments within and between subjects.
    """
    both, width, count = np.hstack([x, y]), x.shape[1], y.shape[1]
    means = subject_means(both, sizes)
    inner = within(both, sizes) * np.sqrt(np.repeat(weights, sizes))[:, None]
    inner = inner.T @ inner + RIDGE * len(x) * np.eye(width + count)
    lengths = np.unique(sizes)[:, None]
    groups = sizes == lengths
    outer = np.array([(means[own].T * weights[own]) @ means[own] for own in groups])
    subjects = groups @ weights

    # The likelihood can have a false peak with no levels at all, so the climb starts far from it.
    noise, spread, fitted = np.eye(count), 10 * np.eye(count), np.zeros((width, count))
    for _ in range(MOST_STEPS):
        ratios, turn = linalg.eigh(spread, noise)
        back, ratios = turn.T @ noise, ratios.clip(0)
        kept = 1 / (1 + lengths * ratios)  # The share of a subject's mean that is noise.
        moments = inner + np.tensordot((lengths * kept).T, outer, 1)
        targets = moments[:, :width, width:] @ turn.T[:, :, None]
        turned = np.linalg.solve(moments[:, :width, :width], targets)[:, :, 0].T
        before, fitted = fitted, turned @ back
        if np.abs(fitted - before).max() < TOLERANCE:
            break
        to_residuals = np.vstack([-turned, turn])
        between, doubt = to_residuals.T @ outer @ to_residuals, subjects[:, None] * ratios * kept
        spread = np.einsum("ga,gab,gb->ab", 1 - kept, between, 1 - kept) + np.diag(doubt.sum(0))
        noise = np.einsum("ga,gab,gb->ab", lengths * kept, between, kept)
        noise += to_residuals.T @ inner @ to_residuals + np.diag((lengths * doubt).sum(0))
        spread = back.T @ spread @ back / subjects.sum()
        noise = back.T @ noise @ back / (subjects @ lengths)

    kept = 1 / (1 + sizes[:, None] * ratios)
    drawn = (1 - kept) * (means @ np.vstack([-turned, turn]))
    drawn += np.sqrt(ratios * kept) * rng.standard_normal(drawn.shape)
    return RandomIntercepts(fitted, noise, spread, drawn @ back)


def null_variances(
    residuals: np.ndarray, past: np.ndarray, sizes: np.ndarray, ratio: float
) -> np.ndarray | None:
    """The variances of an estimated covariance and of lagged slopes, between unrelated columns.

    `residuals` are one column's, with noise of variance 1 and intercepts of variance `ratio`, and
    `past` holds its lags. The unrelated column is the same one in another subject with as many
    visits. The scores of such pairs give the information. With too few pairs, there is no answer.
    """
    starts, partners = np.cumsum(sizes) - sizes, np.arange(len(sizes))
    for size in np.unique(sizes):
        partners[sizes == size] = np.roll(partners[sizes == size], 1)
    is_paired = partners != np.arange(len(sizes))
    if is_paired.sum() < LEAST_PAIRS * past.shape[1]:
        return None
    twin = np.arange(len(past)) + np.repeat(starts[partners] - starts, sizes)
    shared = np.add.reduceat(residuals, starts) * ratio / (1 + sizes * ratio)
    own = (residuals - np.repeat(shared, sizes))[:, None]
    total, first = np.add.reduceat(own, starts), past[starts]
    by_rows = np.add.reduceat(
        np.hstack([own * own[twin], own * past[twin], own[twin] * past]), starts
    )
    of_levels = [total * total[partners], total * first[partners], total[partners] * first]
    scores = np.hstack([by_rows, *of_levels])[is_paired]
    variances = 1 / unexplained(scores[:, : 1 + past.shape[1]], scores[:, 1 + past.shape[1] :])
    return variances * sizes[is_paired].sum() / len(past)
