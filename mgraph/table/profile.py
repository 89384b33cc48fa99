"""Summary statistics from one pass over a column, so that most columns are never sorted."""

from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import kernel

SAMPLE_SIZE = 128
"""The median and the ties are estimated from this many evenly spaced values."""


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
    #: The rest describe the sample: its median, its distinct values, and whether any repeats.
    middle: float
    distinct: int
    has_ties: bool
    #: A hash of which of its values are equal, which every recoding shares.
    ties: int

    @classmethod
    def of(cls, values: np.ndarray) -> "Profile":
        return cls(*_scan(values), *_scan_sample(values))


@kernel
def _scan(values: np.ndarray) -> tuple[int, float, float, int, int, int, int, bool]:
    low, high = np.inf, -np.inf
    observed = low_row = high_row = at_low = at_high = fractions = 0
    for row in range(len(values)):
        if values[row] < low:
            low, low_row = values[row], row
        if values[row] > high:
            high, high_row = values[row], row
    for row in range(len(values)):  # This loop has no branches, so the compiler vectorises it.
        value = values[row]
        observed += value == value
        at_low += value == low
        at_high += value == high
        fractions += np.floor(value) < value
    return observed, low, high, low_row, high_row, at_low, at_high, fractions == 0


@kernel
def _scan_sample(values: np.ndarray) -> tuple[float, int, bool, int]:
    seen, count, step = np.empty(SAMPLE_SIZE), 0, max(1, len(values) // SAMPLE_SIZE)
    row = 0
    while row < len(values) and count < SAMPLE_SIZE:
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
