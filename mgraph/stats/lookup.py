"""Looking codes up in short tables. These loops are several times as fast as NumPy's `take`."""

import numpy as np

from mgraph._runtime.kernels import kernel


@kernel
def look_up(tables: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    """Set each row of `out` to its table's entry for each code."""
    for index in range(len(tables)):
        table, target = tables[index], out[index]
        for row in range(len(codes)):
            target[row] = table[np.uint32(codes[row])]


@kernel
def add_up(tables: np.ndarray, codes: np.ndarray, total: np.ndarray) -> None:
    """Add to each row of `total` its table's entry for each code."""
    for index in range(len(tables)):
        table, target = tables[index], total[index]
        for row in range(len(codes)):
            target[row] += table[np.uint32(codes[row])]
