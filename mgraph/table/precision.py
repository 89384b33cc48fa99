"""The precision to which a column was recorded, read from its digits."""

import numpy as np

from mgraph.table.column import Column

MOST_DIGITS = 11
"""A value with more significant digits than this was not rounded."""
SAMPLED = 2000


def step_of(column: Column) -> float:
    """The step of the grid on which all values lie, such as 0.1 or 2.54; 0 if there is none."""
    levels = column.levels
    if len(levels) < 2:
        return 0.0
    gaps = np.diff(levels)
    smallest = gaps.min()
    if smallest > 1e-7 * (levels[-1] - levels[0]):
        multiples = gaps / smallest
        if np.abs(multiples - multiples.round()).max() < 1e-3:
            return float(f"{gaps.sum() / multiples.round().sum():.12g}")
    sample = levels[:: 1 + len(levels) // SAMPLED]
    return float(_last_places(sample[sample != 0]).min())


def rounding_units(column: Column, values: np.ndarray) -> np.ndarray:
    """For each of these cells of the column, the unit to which it may have been rounded.

    The cells can differ, as when a file keeps six significant digits, or when one wave of a survey
    has a decimal fewer than the next.
    """
    units = np.full(len(values), step_of(column))
    nonzero = np.abs(values) > 0
    if nonzero.any():
        places = _last_places(values[nonzero])
        magnitudes = 10 ** np.floor(np.log10(np.abs(values[nonzero])))
        by_digits = magnitudes * (places / magnitudes).min()
        # One value in ten ends in a zero by chance. One in three shows a coarser unit.
        by_decimals = np.minimum(places, np.quantile(places, 2 / 3, method="lower"))
        units[nonzero] = np.maximum(units[nonzero], np.maximum(by_digits, by_decimals))
    return units


def _last_places(values: np.ndarray) -> np.ndarray:
    """The place of each value's last digit other than zero; 0 if it has too many digits."""
    exponents = np.floor(np.log10(np.abs(values))).clip(-290, 290) - (MOST_DIGITS - 1)
    scaled = values / 10**exponents
    digits = scaled.round()
    places, is_short = np.zeros(len(values)), np.abs(scaled - digits) < 1e-4
    # Dividing is exact here, and far quicker than taking remainders.
    parts = digits[is_short] / 10.0 ** np.arange(1, MOST_DIGITS + 1)[:, None]
    places[is_short] = 10 ** (exponents[is_short] + (parts == np.floor(parts)).sum(axis=0))
    return places


def nearest_level(column: Column, values: np.ndarray) -> np.ndarray:
    """The observed value of the column that is nearest to each of these."""
    return column.levels[np.searchsorted((column.levels[:-1] + column.levels[1:]) / 2, values)]


def as_recorded(column: Column, values: np.ndarray) -> np.ndarray:
    """Computed values, rounded as the column's own are."""
    nearest, step = nearest_level(column, values), step_of(column)
    if column.labels is not None or column.kind in ("binary", "nominal"):
        return nearest
    if not step:
        return values
    steps = np.floor((values - nearest) / step + 0.5 + 1e-9)
    decimals = MOST_DIGITS + 3 - int(np.log10(np.abs(column.levels[[0, -1]]).max()))
    return np.where(steps == 0, nearest, (nearest + steps * step).round(min(decimals, 300)))
