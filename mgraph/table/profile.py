"""What one pass over a column tells. It spares most measurements a sort."""

from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import kernel

GLANCE = 128
"""Observed values, evenly spaced, that stand for the column."""


class Profile(NamedTuple):
    observed: int
    low: float
    high: float
    #: The first row that holds each extreme, and how many do.
    low_row: int
    high_row: int
    at_low: int
    at_high: int
    is_whole: bool
    #: The rest are of the glance: its median, its distinct values, and whether any repeats.
    middle: float
    distinct: int
    has_ties: bool
    #: A hash of which of its values are equal, which every recoding shares.
    ties: int

    @classmethod
    def of(cls, values: np.ndarray) -> "Profile":
        return cls(*_scan(values), *_glance(values))


@kernel
def _scan(values: np.ndarray) -> tuple[int, float, float, int, int, int, int, bool]:
    low, high = np.inf, -np.inf
    observed = low_row = high_row = at_low = at_high = fractions = 0
    for row in range(len(values)):
        if values[row] < low:
            low, low_row = values[row], row
        if values[row] > high:
            high, high_row = values[row], row
    for row in range(len(values)):  # A loop of its own, since without branches it takes SIMD.
        value = values[row]
        observed += value == value
        at_low += value == low
        at_high += value == high
        fractions += np.floor(value) < value
    return observed, low, high, low_row, high_row, at_low, at_high, fractions == 0


@kernel
def _glance(values: np.ndarray) -> tuple[float, int, bool, int]:
    seen, count, step = np.empty(GLANCE), 0, max(1, len(values) // GLANCE)
    row = 0
    while row < len(values) and count < GLANCE:
        if np.isnan(values[row]):
            row += 1
        else:
            seen[count] = values[row]
            count, row = count + 1, row + step
    middle, distinct, ties = 0.0, 0, 0
    for i in range(count):
        below = equal = earlier = 0
        for j in range(count):
            below += seen[j] < seen[i]
            equal += seen[j] == seen[i]
        for j in range(i if equal > 1 else 0):
            earlier += (j + 1) * (seen[j] == seen[i])
        if below <= count // 2 < below + equal:
            middle = seen[i]
        distinct += earlier == 0
        ties = (ties * 1_000_003 + earlier) % 2**40
    return middle, distinct, distinct < count, ties
