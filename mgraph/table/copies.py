"""Rows that are copies of each other, as when a table was appended to itself.

Copies add no evidence. Equal rows of a coarse table are different people, however, and the sign of
that is that rows which differ in just one cell are common too.
"""

import numpy as np
import pandas as pd

from mgraph._runtime.notes import Note
from mgraph.table.intake import ATTRS, as_record

LEAST_COPIED = 0.1
"""The share of the distinct rows that must be repeated. Fewer copies change no conclusion."""
MOST_NEAR_TWINS = 0.25
"""Chance makes more near twins than copies, so under this many for each copy it is ruled out."""
LEAST_ROWS, MOST_LEVELS = 10, 10


def without_copies(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` without the copies that chance cannot explain, and with a note of them in `attrs`."""
    rows = rows_without_copies(frame)
    if len(rows) == len(frame):
        return frame
    text = (
        f"{len(frame) - len(rows):,} of the {len(frame):,} rows are copies of others, which chance "
        f"cannot explain. They add no evidence, so only {len(rows):,} rows were used."
    )
    note = Note("copied-rows", text, rows=len(frame), distinct=len(rows))
    kept, carried = frame.iloc[rows], frame.attrs.get(ATTRS, {})
    notes = [*carried.get("notes", ()), as_record(note)]
    kept.attrs = {**frame.attrs, ATTRS: {**carried, "notes": notes}}
    return kept


def rows_without_copies(frame: pd.DataFrame) -> np.ndarray:
    """The positions of the rows that are left when the copies are dropped."""
    every_row = np.arange(len(frame))
    codes = _codes(frame)
    if len(codes) < 2:
        return every_row
    multipliers = np.random.default_rng(0).integers(0, 2**63, len(codes), np.uint64) | np.uint64(1)
    keys = sum(own.astype(np.uint64) * k for own, k in zip(codes, multipliers, strict=True))
    groups, distinct = pd.factorize(keys)
    counts = np.bincount(groups)
    repeated, times = np.count_nonzero(counts > 1), np.gcd.reduce(counts)
    is_coarse = max(own.max() for own in codes) <= MOST_LEVELS
    if repeated < max(LEAST_ROWS, LEAST_COPIED * len(counts)) or (is_coarse and times == 1):
        return every_row

    first = np.unique(groups, return_index=True)[1]
    near_twins = sum(
        len(first) - len(pd.unique(distinct - own[first].astype(np.uint64) * k))
        for own, k in zip(codes, multipliers, strict=True)
    )
    if times > 1 and not is_coarse:  # The table was stacked, and may have had equal rows before.
        place = pd.Series(groups).groupby(groups).cumcount().to_numpy()
        return every_row[place < counts[groups] // times]
    return first if near_twins < MOST_NEAR_TWINS * repeated else every_row


def _codes(frame: pd.DataFrame) -> list[np.ndarray]:
    """The columns as level codes, without any IDs. None, if one of them rules out many copies."""
    found = []
    for _, cells in frame.items():
        try:
            codes, levels = pd.factorize(cells)
        except (TypeError, NotImplementedError):  # Such a column is refused when it is typed.
            return []
        if len(levels) <= len(frame) / (1 + LEAST_COPIED):
            found.append((codes + 1).astype(np.min_scalar_type(len(levels))))
        elif len(levels) < len(frame) or not _is_row_label(cells):
            return []
    return found


def _is_row_label(cells: pd.Series) -> bool:
    """Whether cells that all differ are text, or number the rows."""
    if cells.dtype.kind in "iuf":
        return bool(cells.max() - cells.min() == len(cells) - 1)
    return cells.dtype.kind not in "mM" and pd.to_numeric(cells[:20], errors="coerce").isna().all()
