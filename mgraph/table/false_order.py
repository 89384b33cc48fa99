"""Whole numbers that are only codes, such as sites numbered 1 to 20 in no order."""

from collections.abc import Sequence

import numpy as np

from mgraph.table.column import Column
from mgraph.table.scale import MOST_DUMMIES, Scale

ROWS_PER_LEVEL = 10
ROUGHNESS = 0.25
"""Among codes in no order, each degree of freedom that a curve lacks explains as much as each one
that it has. Along a real order it explains almost nothing. This ratio parts the two."""


def has_false_order(columns: Sequence[Column], scales: Sequence[Scale]) -> list[bool]:
    """Tell for each column whether the others' means jump about from one level to the next."""
    suspects = [
        column.kind != "nominal"
        and column.profile.is_whole
        and scale.curve + 1 < column.level_count <= min(MOST_DUMMIES, column.count / ROWS_PER_LEVEL)
        for column, scale in zip(columns, scales, strict=True)
    ]
    if not any(suspects):
        return suspects
    # A missing cell has the code -1, which looks up the 0 at the end of the basis.
    lines = np.column_stack([scale.basis[0][scale.codes] for scale in scales])
    observed = np.column_stack([column.observed for column in columns]).astype(float)

    def is_rough(j: int) -> bool:
        column, scale = columns[j], scales[j]
        rows = np.flatnonzero(column.observed)
        by_level = (
            np.add.reduceat(cells.take(column.order, axis=0), column.level_starts[:-1])
            for cells in (lines, observed)
        )
        sums, counts = (np.delete(totals, j, axis=1).T for totals in by_level)
        curve = np.ones((column.level_count, 1 + scale.curve))
        curve[column.codes[rows], 1:] = scale.basis[: scale.curve, scale.codes[rows]].T
        shared = sums @ curve
        products = curve.T * counts[:, None] @ curve + 1e-6 * np.eye(1 + scale.curve)
        by_curve = (shared * np.linalg.solve(products, shared[..., None])[..., 0]).sum(axis=1)
        by_levels = (sums * sums / np.maximum(counts, 1)).sum(axis=1)
        by_mean = shared[:, 0] ** 2 / np.maximum(counts.sum(axis=1), 1)
        degrees = np.maximum((counts > 0).sum(axis=1) - 1 - scale.curve, 1)
        rough, smooth = by_levels - by_curve - degrees, by_curve - by_mean - scale.curve
        is_clear = rough > 10 + 6 * np.sqrt(2 * degrees)
        return (rough / degrees) @ is_clear > ROUGHNESS * smooth.clip(0).sum() / scale.curve

    return [suspect and bool(is_rough(j)) for j, suspect in enumerate(suspects)]
