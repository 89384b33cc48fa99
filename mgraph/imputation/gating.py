"""Keeping a completed table true to its gates.

`values` holds every column of the table with all its cells filled, and is changed in place.
"""

import numpy as np

from mgraph.table.column import Column
from mgraph.table.gates import Gate
from mgraph.table.table import Table


def open_answered_gates(
    table: Table, gates: dict[int, list[Gate]], values: list[np.ndarray], rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """Whoever answered a follow-up was asked it, so an imputed gate must be open in that row.

    Returns the rows that were changed in each gate's column.
    """
    by_column: dict[int, list[tuple[Gate, np.ndarray]]] = {}
    for mask, own in gates.items():
        for gate in own:
            by_column.setdefault(gate.column, []).append((gate, table.masks[mask]))
    changed = {}
    for j, own_gates in by_column.items():
        column, cells = table.columns[j], values[j]
        wrong = [answered & _shuts(gate, column, cells) for gate, answered in own_gates]
        changed[j] = rows = np.flatnonzero(np.any(wrong, axis=0) & ~column.observed)
        answers = np.array([answered[rows] for _, answered in own_gates]).T
        for pattern in np.unique(answers, axis=0):
            shut = [gate.shut for (gate, _), was in zip(own_gates, pattern, strict=True) if was]
            allowed = column.values[column.observed & ~np.any(shut, axis=0)]
            if len(allowed):
                alike = rows[(answers == pattern).all(axis=1)]
                cells[alike] = rng.choice(allowed, len(alike))
    return changed


def blank_behind_gates(
    table: Table, gates: dict[int, list[Gate]], values: list[np.ndarray]
) -> None:
    """Empty the imputed cells whose gate is shut, or is itself a question that was not asked."""
    follow_ups = [(j, gate) for j, mask in enumerate(table.mask_of) for gate in gates.get(mask, ())]
    is_settled = False
    while not is_settled:
        is_settled = True
        for j, gate in follow_ups:
            cells = values[gate.column]
            shut = _shuts(gate, table.columns[gate.column], cells) | (np.isnan(cells) & gate.shut)
            shut &= ~table.columns[j].observed & ~np.isnan(values[j])
            values[j][shut] = np.nan
            is_settled &= not shut.any()


def _shuts(gate: Gate, column: Column, cells: np.ndarray) -> np.ndarray:
    """Whether the gate is shut at each of these values of its column."""
    seen = column.values[gate.shut & column.observed]
    if column.is_discrete:
        return np.isin(cells, np.unique(seen))
    low = -np.inf if seen.min() == column.profile.low else seen.min()
    high = np.inf if seen.max() == column.profile.high else seen.max()
    return (cells >= low) & (cells <= high)
