"""Counting rows by cell. A row's key spells its cell, with a digit for each column."""

import numpy as np

from mgraph._runtime.kernels import inner, leaf


@leaf
def append_digit(
    keys: np.ndarray, codes: np.ndarray, column: int, levels: int, rows: np.ndarray
) -> bool:
    """Extend each row's key by its code, and tell whether the code varies."""
    differences, base = np.int32(0), np.uint32(levels)
    for version in range(len(codes)):
        digits, own = codes[version, column], keys[version * len(rows) :]
        if len(rows) == len(digits):  # With no rows to look up, the loop takes SIMD.
            for i in range(len(rows)):
                own[i] = own[i] * base + np.uint32(digits[i])
            differences |= levels > 1
        else:
            for i in range(len(rows)):
                own[i] = own[i] * base + np.uint32(digits[rows[i]])
                differences |= digits[rows[i]] ^ digits[rows[0]]
    return differences != 0


@inner
def tally(keys: np.ndarray, mass: np.ndarray) -> None:
    """Count each key. Four sets of counts keep a common key's additions from waiting in line."""
    lanes = 4 if 16 * len(mass) < len(keys) else 0
    counts, whole = np.zeros((lanes, len(mass)), np.uint32), len(keys) // 4 * lanes
    for i in range(whole // 4):
        for lane in range(4):
            counts[lane, keys[np.uint64(4 * i + lane)]] += np.uint32(1)
    for lane in range(lanes):
        for cell in range(len(mass)):
            mass[cell] += counts[lane, cell]
    for i in range(whole, len(keys)):
        mass[keys[i]] += 1


@inner
def renumber(keys: np.ndarray) -> np.ndarray:
    """Replace each key by its position among the distinct keys, and return those, ascending."""
    order, spare = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    largest, shift = 0, 0
    for place in range(len(keys)):
        order[place], largest = place, max(largest, keys[place])
    while shift < 63 and largest >> shift:  # A radix sort: linear in the rows.
        starts = np.zeros(2049, np.int64)
        for key in keys:
            starts[((key >> shift) & 2047) + 1] += 1
        for digit in range(2048):
            starts[digit + 1] += starts[digit]
        for row in order:
            digit = (keys[row] >> shift) & 2047
            spare[starts[digit]] = row
            starts[digit] += 1
        order, spare, shift = spare, order, shift + 11
    count = 0
    for row in order:
        if count == 0 or keys[row] != spare[count - 1]:
            spare[count] = keys[row]
            count += 1
        keys[row] = count - 1
    return spare[:count]
