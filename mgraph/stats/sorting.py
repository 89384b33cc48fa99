"""Sorting by keys that carry their positions, which is several times quicker than `argsort`."""

import numpy as np


def stable_order(keys: np.ndarray, largest: int) -> np.ndarray:
    """The positions of whole numbers from 0 to `largest`, ascending. Ties keep their order."""
    if largest < 2**16:  # NumPy sorts these by their digits.
        return np.argsort(keys.astype(np.uint16), kind="stable")
    bits = len(keys).bit_length()
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= 2**bits - 1
    return packed


def largest_key(count: int) -> int:
    """The largest key that leaves room for one of `count` positions."""
    return 2 ** (62 - count.bit_length())
