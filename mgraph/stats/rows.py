"""Kernels that turn masks into rows, and weight factors into weights."""

import numpy as np

from mgraph._runtime.kernels import kernel, leaf


@leaf
def intersect(mask_bits: np.ndarray, masks: np.ndarray, bits: np.ndarray) -> None:
    """Set `bits` to the rows that pass all of `masks`."""
    for word in range(len(bits)):
        bits[word] = mask_bits[0, word]
    for mask in masks:
        if mask > 0:
            for word in range(len(bits)):
                bits[word] &= mask_bits[mask, word]


@leaf
def count_rows(bits: np.ndarray) -> int:
    count = 0
    for word in bits:
        while word:  # The compiler turns this loop into one instruction.
            word &= word - np.uint64(1)
            count += 1
    return count


@kernel
def count_each(mask_bits: np.ndarray, masks: np.ndarray) -> np.ndarray:
    counts, bits = np.zeros(len(masks)), np.empty(mask_bits.shape[1], np.uint64)
    for question in range(len(masks)):
        intersect(mask_bits, masks[question], bits)
        counts[question] = count_rows(bits)
    return counts


@leaf
def list_rows(bits: np.ndarray, rows: np.ndarray) -> int:
    """Write the rows whose bit is set into `rows`, and count them."""
    count = 0
    for index in range(len(bits)):
        word = bits[index]
        while word:
            lower = ~word & (word - np.uint64(1))
            position = 0
            while lower:
                lower &= lower - np.uint64(1)
                position += 1
            rows[count] = 64 * index + position
            count += 1
            word &= word - np.uint64(1)
    return count


@leaf
def weigh(weights: np.ndarray, factors: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(rows)):
        out[index] = 1.0
    for factor in factors:
        if factor >= 0:
            for index in range(len(rows)):
                out[index] *= weights[factor, rows[index]]


@kernel
def fingerprints(mask_bits: np.ndarray, masks: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each question's rows and weights: equal samples get equal hashes."""
    hashes = np.zeros(len(masks), np.uint64)
    bits = np.empty(mask_bits.shape[1], np.uint64)
    for question in range(len(masks)):
        deletes = False
        for mask in masks[question]:
            deletes |= mask > 0
        if deletes:
            intersect(mask_bits, masks[question], bits)
            for word in range(len(bits)):
                hashes[question] += _mix(bits[word] ^ _mix(np.uint64(word + 1)))
        for factor in factors[question]:
            if factor >= 0:
                hashes[question] = _mix(hashes[question] + np.uint64(factor + 1))
    return hashes


@leaf
def _mix(word: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
