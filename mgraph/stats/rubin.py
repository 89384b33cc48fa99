"""Pooling over imputations: Rubin's rules for estimates, and D4 for likelihood ratios."""

from typing import NamedTuple

import numpy as np


class Pooled(NamedTuple):
    estimate: np.ndarray
    #: The relative increase in variance that the missing cells cause.
    increase: np.ndarray
    degrees: np.ndarray


def rubin(estimates: np.ndarray, within: np.ndarray) -> Pooled:
    """Rubin (1987). The first axis runs over imputations. Total variance is W(1 + increase)."""
    m = len(estimates)
    increase = (1 + 1 / m) * estimates.var(axis=0, ddof=1) / within
    return Pooled(estimates.mean(axis=0), increase, _degrees(m - 1, increase))


def d4(each: np.ndarray, stacked: np.ndarray, degrees: np.ndarray) -> Pooled:
    """Chan and Meng (2022), from each table's likelihood ratio and the stacked tables' over m.

    `stacked / (degrees * (1 + increase))` is then F, on `degrees` and the pooled degrees.
    """
    m = len(each)
    increase = np.maximum((m + 1) / (m - 1) * (each.mean(axis=0) - stacked) / degrees, 0)
    return Pooled(stacked, increase, _degrees(degrees * (m - 1), increase))


def _degrees(between: np.ndarray | int, increase: np.ndarray) -> np.ndarray:
    return between * (1 + 1 / np.maximum(increase, 1e-4)) ** 2
