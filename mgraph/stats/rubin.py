"""Pooling over imputations: Rubin's rules, D1 for Wald tests, and D4 for likelihood ratios."""

from typing import NamedTuple

import numpy as np

LEAST_INCREASE = 1e-4
"""Equal imputations would have infinite degrees of freedom."""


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


def d1(estimates: np.ndarray, within: np.ndarray, df_complete: float | None) -> Pooled:
    """Li, Raghunathan and Rubin (1991): the F statistic that all the parameters are zero.

    `estimates` are imputations by parameters, and `within` is their mean covariance matrix.
    """
    m, k = estimates.shape
    scales = np.sqrt(within.diagonal())
    root = np.linalg.cholesky(within / np.outer(scales, scales))
    whitened = np.linalg.solve(root, (estimates / scales).T)
    increase = (1 + 1 / m) * whitened.var(axis=1, ddof=1).mean()
    statistic = np.square(whitened.mean(axis=1)).mean() / (1 + increase)
    return Pooled(statistic, increase, np.array(_d1_degrees(m, k, increase, df_complete)))


def _d1_degrees(m: int, k: int, increase: float, df_complete: float | None) -> float:
    t, r = k * (m - 1), max(increase, LEAST_INCREASE)
    large = (
        4 + (t - 4) * (1 + (1 - 2 / t) / r) ** 2
        if t > 4
        else t * (1 + 1 / k) * (1 + 1 / r) ** 2 / 2
    )
    if df_complete is None:
        return large
    complete = _adjusted(df_complete)
    a = increase * t / max(t - 2, 1)
    c1, c2 = complete - 2 * (1 + a), complete - 4 * (1 + a)
    if t < 4 or c2 <= 0:  # Reiter's expansion does not exist here.
        return float(small_sample_degrees(large, increase, df_complete))
    # Reiter (2007), for small samples.
    terms = c1 / ((1 + a) ** 2 * c2) + 8 * c1 / ((1 + a) * c2**2) + 4 / ((1 + a) * c2)
    terms += 4 / (c1 * c2) + 16 * c1 / c2**3 + 8 / c2**2
    return 4 + (t - 4) / ((t - 4) / c2 + a**2 * terms) if a else complete


def small_sample_degrees(
    degrees: np.ndarray | float, increase: np.ndarray | float, df_complete: float
) -> np.ndarray:
    """Barnard and Rubin (1999): never more degrees of freedom than a complete table would have."""
    return np.reciprocal(1 / degrees + (1 + increase) / _adjusted(df_complete))


def _adjusted(df_complete: float) -> float:
    return df_complete * (df_complete + 1) / (df_complete + 3)


def d4(each: np.ndarray, stacked: np.ndarray, degrees: np.ndarray) -> Pooled:
    """Chan and Meng (2022), from each table's likelihood ratio and the stacked tables' over m.

    `stacked / (degrees * (1 + increase))` is then F, on `degrees` and the pooled degrees.
    """
    m = len(each)
    increase = np.maximum((m + 1) / (m - 1) * (each.mean(axis=0) - stacked) / degrees, 0)
    return Pooled(stacked, increase, _degrees(degrees * (m - 1), increase))


def _degrees(between: np.ndarray | int, increase: np.ndarray) -> np.ndarray:
    return between * (1 + 1 / np.maximum(increase, LEAST_INCREASE)) ** 2
