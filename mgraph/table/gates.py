"""Gates: levels or ranges of one column in which another is never observed.

A question asked only of smokers has no answer among the others. No weight or model can stand in
for those rows, so the follow-up is judged only where it applies.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.kernels import kernel, leaf
from mgraph._runtime.threads import in_parallel, slices
from mgraph.table.column import Column
from mgraph.table.table import Table

EVIDENCE = 20.0
"""A run of rows with no observed value is a gate if its chance is below exp(-EVIDENCE)."""

NARROWEST = 0.003
"""The least share of the rows that a range must hold to be a gate."""

PROBES = 32
"""One observed cell shows that a level is no gate, so this many of its rows are looked at first."""

MISSING, OBSERVED, SHUT = 0, 1, 2


@dataclass(frozen=True)
class Gate:
    #: The position of the column that decides whether the follow-up is asked.
    column: int
    #: The rows in which the follow-up does not apply.
    shut: np.ndarray
    condition: str


def find_gates(table: Table) -> dict[int, list[Gate]]:
    """The gates of each mask of the table, widest first."""
    if not len(table.incomplete):
        return {}
    suspects = np.ones(len(table), bool)
    if len(table.sampled_columns[0].values) < table.rows:
        # A range that is wide enough to be a gate shows in a sample, which spares the long sorts.
        suspects = table.is_discrete.copy()
        for gates in find_gates(Table(table.sampled_columns)).values():
            suspects[[gate.column for gate in gates]] = True
    states, shares = table.masks.view(np.uint8), table.overlap_of_masks.diagonal() / table.rows
    may_shut = np.zeros((len(states), len(table)), bool)

    def screen(part: slice) -> None:
        for j in itertools.takewhile(lambda _: not should_hurry(), screened[part]):
            column = table.columns[j]
            if column.is_discrete:
                may_shut[1:, j] = _may_lack_a_level(column, table.masks[1:])
            else:
                start, stop = _shut_ranges(column.order, column.values, states[1:], shares[1:])
                may_shut[1:, j] = start < stop

    screened = np.flatnonzero(suspects)
    in_parallel(screen, slices(len(screened), work=20 * len(screened) * table.rows))
    later = np.where(table.is_discrete, may_shut, suspects)
    return {
        mask: [*_gates(table, mask, may_shut[mask], later[mask])] for mask in range(1, len(states))
    }


def _may_lack_a_level(column: Column, masks: np.ndarray) -> np.ndarray:
    """For each mask, whether it holds none of the first rows of some level."""
    starts = column.level_starts
    places = np.minimum(starts[:-1] + np.arange(PROBES)[:, None], starts[1:] - 1)
    return ~masks.take(column.order[places], axis=1).any(axis=1).all(axis=1)


def open_rows(table: Table, gates: list[Gate]) -> np.ndarray:
    """The rows that none of these gates shuts."""
    return ~np.any([np.zeros(table.rows, bool), *(gate.shut for gate in gates)], axis=0)


def _gates(table: Table, mask: int, first: np.ndarray, later: np.ndarray) -> Iterator[Gate]:
    """The widest gate is among the columns marked `first`, and any others among the `later`."""
    state = table.masks[mask].astype(np.uint8)
    observed = np.count_nonzero(state)
    candidates = np.flatnonzero(first & (table.mask_of != mask)).tolist()
    # Each gate must explain rows that wider ones do not, so a proxy of a gate is not listed too.
    while (open_rows := np.count_nonzero(state != SHUT)) > observed:
        found = [_gate(table.columns[j], j, state, observed / open_rows) for j in candidates]
        if not (gates := [gate for gate in found if gate]):
            return
        still_open = state != SHUT
        gate = min(
            gates,
            key=lambda g: (
                -np.count_nonzero(g.shut & still_open),
                table.columns[g.column].level_count,
            ),
        )
        unknown = ~table.columns[gate.column].observed
        if not (unknown & (state == OBSERVED)).any():
            gate = Gate(gate.column, gate.shut | unknown, gate.condition)
        state[gate.shut] = SHUT
        candidates = np.flatnonzero(later & (table.mask_of != mask)).tolist()
        yield gate


def _gate(column: Column, index: int, state: np.ndarray, observed_share: float) -> Gate | None:
    if column.is_discrete:
        in_order, starts = state.take(column.order), column.level_starts[:-1]
        kinds = in_order == np.array([[MISSING], [OBSERVED]], np.uint8)
        tally = np.add.reduceat(kinds, starts, axis=1, dtype=np.int32).T
        never = (tally[:, OBSERVED] == 0) & (tally[:, MISSING] > 0)
        if not never.any() or not tally[:, OBSERVED].any():
            return None
        others = tally[~never].sum(axis=0)
        rate = others[OBSERVED] / (others[OBSERVED] + others[MISSING] + 2)
        if -math.log1p(-rate) * tally[never, MISSING].max() < EVIDENCE:
            return None
        shown = [repr(column.label(value)) for value in column.levels[never & column.may_show]]
        levels = " or ".join(shown + ["a rare label"] * int(len(shown) < never.sum()))
        return Gate(index, never[column.codes] & column.observed, f"{column.name} is {levels}")

    shares = np.array([observed_share])
    start, stop = _shut_ranges(column.order, column.values, state[None], shares)[:, 0]
    if start == stop:
        return None
    low, high = column.values[column.order[[start, stop - 1]]]
    first, last = (
        f"{end:g}" if column.origin is None else column.label(end) for end in (low, high)
    )
    extent = first if low == high else f"from {first} to {last}"
    return Gate(
        index, (column.values >= low) & (column.values <= high), f"{column.name} is {extent}"
    )


@kernel
def _shut_ranges(
    order: np.ndarray, values: np.ndarray, states: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The starts and the stops of `_shut_range`, for each row of `states`."""
    found = np.empty((2, len(states)), np.int64)
    for mask in range(len(states)):
        found[0, mask], found[1, mask] = _shut_range(order, values, states[mask], shares[mask])
    return found


@leaf
def _shut_range(
    order: np.ndarray, values: np.ndarray, state: np.ndarray, observed_share: float
) -> tuple[int, int]:
    """The stretch of `order` that is the widest gate; an empty one if there is none."""
    # A gate is at least this long, so one probe in each such stretch will land in it.
    stride = max(1, int(EVIDENCE / -math.log1p(-observed_share)), int(NARROWEST * len(order)))
    best_start = best_stop = best_count = probe = 0
    while probe < len(order):
        start = stop = probe
        while stop < len(order) and state[order[stop]] != OBSERVED:
            stop += 1
        while 0 < start < stop and state[order[start - 1]] != OBSERVED:
            start -= 1
        probe = stop + stride
        if stop - start < stride:
            continue
        # A value that some observed row shares is not shut.
        while 0 < start < stop and values[order[start]] == values[order[start - 1]]:
            start += 1
        while start < stop < len(order) and values[order[stop - 1]] == values[order[stop]]:
            stop -= 1
        count = 0
        for place in range(start, stop):
            count += state[order[place]] == MISSING
        if count <= best_count or stop - start == len(order):
            continue
        # The rate next to the stretch tells a gate from a slope that merely runs low.
        rate = 1.0
        for step in (-1, 1):
            rate = min(rate, _flank_rate(order, state, stop if step > 0 else start - 1, step))
        if rate > observed_share / 4 and -math.log1p(-rate) * count > EVIDENCE:
            best_start, best_stop, best_count = start, stop, count
    return best_start, best_stop


@leaf
def _flank_rate(order: np.ndarray, state: np.ndarray, position: int, step: int) -> float:
    """The share observed among the next open rows; 1 at the end of the column."""
    seen = observed = 0
    while 0 <= position < len(order) and seen < 100:
        seen += state[order[position]] != SHUT
        observed += state[order[position]] == OBSERVED
        position += step
    return observed / (seen + 2) if seen else 1.0
