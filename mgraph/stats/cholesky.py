"""Cholesky factors of small covariance matrices that may be singular."""

from typing import Any

import numpy as np

from mgraph._runtime.kernels import leaf

SINGULAR = 1e-10
"""A feature with less than this share of its variance left is a function of earlier ones."""
NO_COLUMN: Any = np.int32(-1)  # Typed as columns are, so that kernels compile once.


@leaf
def cholesky(covariance: np.ndarray, owners: np.ndarray, omit: int, factor: np.ndarray) -> None:
    """Factor the covariance without column `omit`. A redundant feature gets a zero diagonal."""
    for i in range(len(owners)):
        factor[i, i] = 0.0
        if owners[i] < 0 or owners[i] == omit:
            for j in range(i):
                factor[i, j] = 0.0
            continue
        for j in range(i + 1):
            left = covariance[i, j]
            for k in range(j):
                left -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = left / factor[j, j] if factor[j, j] > 0 else 0.0
            elif covariance[i, i] > 0 and left > SINGULAR * covariance[i, i]:
                factor[i, i] = np.sqrt(left)
