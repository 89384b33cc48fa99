"""Which columns are missing together, and in how many rows."""

from collections.abc import Sequence

import numpy as np

from mgraph._runtime.errors import Name
from mgraph.table.column import Column

MOST_PATTERNS = 30

Pattern = tuple[tuple[Name, ...], int]


def common_patterns(columns: Sequence[Column]) -> list[Pattern]:
    """The missing columns and the row count of each pattern, commonest first."""
    incomplete = [column for column in columns if not column.is_complete]
    # A sum of random keys tells patterns apart without a table of rows by columns.
    keys = np.random.default_rng(0).integers(2**64, size=len(incomplete), dtype=np.uint64)
    hashes = np.zeros(len(columns[0].values), np.uint64)
    for key, column in zip(keys, sorted(incomplete, key=lambda c: str(c.name)), strict=True):
        hashes += key * ~column.observed
    distinct, counts = np.unique(hashes, return_counts=True)
    patterns = []
    for index in np.argsort(-counts, kind="stable")[:MOST_PATTERNS]:
        row = np.argmax(hashes == distinct[index])
        missing = tuple(column.name for column in incomplete if not column.observed[row])
        patterns.append((missing, int(counts[index])))
    return patterns
