"""The law of a regression's residuals, when it is not normal."""

from typing import NamedTuple

import numpy as np

REACH, STEPS = 8.0, 320
"""The density is tabulated this many standard deviations either way, in this many steps."""
DEPARTURE = 40.0
"""Residuals count as normal below this Jarque-Bera statistic, which has 2 degrees of freedom."""
FLOOR = 1e-4


class Noise(NamedTuple):
    """A kernel density estimate for residuals of variance 1."""

    log_densities: np.ndarray

    @classmethod
    def unless_normal(cls, residuals: np.ndarray) -> "Noise | None":
        squares, rows = residuals * residuals, len(residuals)
        variance = float(residuals @ residuals) / rows + 1e-12  # Weights or clusters change it.
        skew = float(squares @ residuals) / rows / variance**1.5
        excess = float(squares @ squares) / rows / variance**2 - 3
        if rows * (skew**2 / 6 + excess**2 / 24) < DEPARTURE:
            return None
        counts = np.bincount(_places(residuals), minlength=STEPS) * (STEPS / 2 / REACH / rows)
        bandwidth = 0.6 * rows**-0.2 * STEPS / 2 / REACH
        radius = round(4 * bandwidth)
        bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / bandwidth) ** 2)
        mirrored = np.pad(counts, radius, "symmetric")
        density = np.convolve(mirrored, bell / bell.sum(), "valid") + FLOOR
        return cls(np.log(density).astype(np.float32))

    def log_density(self, residuals: np.ndarray) -> np.ndarray:
        return self.log_densities.take(_places(residuals))


def _places(residuals: np.ndarray) -> np.ndarray:
    return ((residuals + REACH) * (STEPS / 2 / REACH)).clip(0, STEPS - 1).astype(int)
