"""Kernels for G² and Pearson's χ², summed over the strata of a contingency table."""

from typing import NamedTuple

import numpy as np

from mgraph._runtime.kernels import inner, kernel
from mgraph.stats.counts import append_digit, renumber, tally
from mgraph.stats.rows import count_rows, intersect, list_rows, weigh

MOST_CELLS = 2**32
"""Keys have 32 bits. A table with more cells in the strata that occur is untestable."""
CELLS_PER_ROW = 16
"""A table with more possible cells than this for each row is renumbered to those that occur."""


class Counts(NamedTuple):
    statistic: np.ndarray
    degrees: np.ndarray
    rows: np.ndarray
    size: np.ndarray
    sign: np.ndarray


@kernel
def count_statistics(
    codes: np.ndarray,
    levels: np.ndarray,
    mask_bits: np.ndarray,
    masks: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    questions: np.ndarray,
    is_pearson: bool,
) -> np.ndarray:
    """The fields of `Counts` for each question."""
    found = np.zeros((len(questions), 5))
    total_rows = len(codes) * codes.shape[2]
    most_cells = CELLS_PER_ROW * total_rows
    bits, all_rows = np.empty(mask_bits.shape[1], np.uint64), np.empty(total_rows, np.uint32)
    all_keys, row_weights = np.empty(total_rows, np.uint32), np.empty(total_rows)
    for index in range(len(questions)):
        question, length = questions[index], questions.shape[1]
        intersect(mask_bits, masks[index], bits)
        found[index, 2] = kept = count_rows(bits)
        if kept < codes.shape[2] or factors.shape[1]:
            list_rows(bits, all_rows)
        rows, keys = all_rows[:kept], all_keys[: len(codes) * kept]
        for i in range(len(keys)):
            keys[i] = 0
        # The digits of a key are the given columns, then x, then y.
        cells, is_testable = 1, kept > 0
        for place in range(2, length + 2):
            column = question[place % length]
            if column >= 0 and is_testable:
                room = levels[column] * (levels[question[1]] if place == length else 1)
                if place <= length and cells * room > MOST_CELLS:
                    cells = len(renumber(keys))
                is_testable = cells * room <= MOST_CELLS
                is_testable &= append_digit(keys, codes, column, levels[column], rows)
                cells *= levels[column]
        if not is_testable:
            continue
        if cells > most_cells:
            cell_keys = renumber(keys)
        else:
            cell_keys = np.empty(cells, np.int64)
            for cell in range(cells):
                cell_keys[cell] = cell

        mass = np.zeros(len(cell_keys))
        squares = mass
        if factors.shape[1]:
            weigh(weights, factors[index], rows, row_weights)
            squares = np.zeros(len(cell_keys))
            for start in range(0, len(keys), kept):
                for i in range(kept):
                    mass[keys[start + i]] += row_weights[i]
                    squares[keys[start + i]] += row_weights[i] * row_weights[i]
        else:
            tally(keys, mass)
        x_levels, y_levels = levels[question[0]], levels[question[1]]
        _sum_strata(cell_keys, mass, squares, x_levels, y_levels, is_pearson, found[index])
    return found


@inner
def _sum_strata(
    keys: np.ndarray,
    mass: np.ndarray,
    squares: np.ndarray,
    x_levels: int,
    y_levels: int,
    is_pearson: bool,
    found: np.ndarray,
) -> None:
    """Add up the strata. Cells come in order of key, which is (stratum, x, y)."""
    x_mass, y_mass = np.zeros(x_levels), np.zeros(y_levels)
    longest = min(len(keys), x_levels * y_levels)
    cells, xs, ys = (
        np.empty(longest, np.int64),
        np.empty(longest, np.int64),
        np.empty(longest, np.int64),
    )
    position = 0
    while position < len(keys):
        if mass[position] == 0:
            position += 1
            continue
        base = keys[position] - keys[position] % (x_levels * y_levels)
        count, x_seen, y_seen, total, x_sum, y_sum = 0, 0, 0, 0.0, 0.0, 0.0
        while position < len(keys) and keys[position] < base + x_levels * y_levels:
            if mass[position] > 0:
                x, y = divmod(keys[position] - base, y_levels)
                cells[count], xs[count], ys[count] = position, x, y
                x_seen, y_seen = x_seen + (x_mass[x] == 0), y_seen + (y_mass[y] == 0)
                x_mass[x] += mass[position]
                y_mass[y] += mass[position]
                total += mass[position]
                x_sum, y_sum = x_sum + x * mass[position], y_sum + y * mass[position]
                count += 1
            position += 1

        statistic, first_moment, second_moment = -total if is_pearson else 0.0, 0.0, 0.0
        informative = x_seen > 1 and y_seen > 1
        for i in range(count):
            observed, x, y = mass[cells[i]], xs[i], ys[i]
            influence = 1.0
            if informative:
                ratio = observed * total / (x_mass[x] * y_mass[y])
                statistic += observed * (ratio if is_pearson else 2 * np.log(ratio))
                influence = (total / x_mass[x] - 1) * (total / y_mass[y] - 1)
                found[4] += observed * (x - x_sum / total) * (y - y_sum / total)
            first_moment += observed * influence
            second_moment += squares[cells[i]] * influence
        design_effect = second_moment / first_moment
        found[3] += total / design_effect
        if informative:
            found[0] += statistic / design_effect
            found[1] += (x_seen - 1) * (y_seen - 1)
        for i in range(count):
            x_mass[xs[i]] = y_mass[ys[i]] = 0.0
