"""Intervals that count the uncertainty of the search.

Other graphs might have been learned, and each gives its own estimate from the same rows. Taking the
union of their intervals is safe (Chang, Guo and Malinsky, 2024), but one odd graph then decides
the width. Here each effect gets the central part of a mixture of its rivals' estimates.

Half of the mixture is the graphs of resamples. Those repeat the search's blindness to weak edges,
so the other half adjusts for the exposure's parents, which rests on no gap after the exposure.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

POINTS = 400


class Interval(NamedTuple):
    """Each array has an entry for each contrast."""

    estimate: np.ndarray
    std_error: np.ndarray
    low: np.ndarray
    high: np.ndarray


def widened(
    own: Sequence[Interval],
    by_parents: Sequence[Interval],
    resampled: Sequence[Sequence[Interval]],
    level: float,
) -> list[Interval]:
    """Widen each of `own`. A resample's effects each count for the one of those that is nearest."""
    estimates = np.array([interval.estimate for interval in own])
    rivals: list[list[Interval]] = [[] for _ in own]
    for found in resampled:
        nearest = [np.square(estimates - one.estimate).sum(axis=1).argmin() for one in found]
        for row, interval in enumerate(own):
            close = [one for one, near in zip(found, nearest, strict=True) if near == row]
            rivals[row] += close or [interval]
    return [
        _with_rivals(interval, [*others, *[parents] * max(len(others), 1)], level)
        for interval, parents, others in zip(own, by_parents, rivals, strict=True)
    ]


def _with_rivals(own: Interval, rivals: Sequence[Interval], level: float) -> Interval:
    estimate, std_error, low, high = np.array(rivals).transpose(1, 0, 2)
    scores = special.ndtri((np.arange(POINTS) + 0.5) / POINTS) / special.ndtri((1 + level) / 2)
    points = (estimate + scores[:, None, None] * (high - low) / 2).reshape(-1, len(own.estimate))
    ends = np.quantile(points, [(1 - level) / 2, (1 + level) / 2], axis=0)
    spread = np.sqrt(np.mean(std_error**2 + (estimate - own.estimate) ** 2, axis=0))
    return Interval(
        own.estimate,
        np.maximum(own.std_error, spread),
        np.minimum(own.low, ends[0]),
        np.maximum(own.high, ends[1]),
    )
