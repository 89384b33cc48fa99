"""Keeping a completed table true to its exact relations.

`values` holds every column of the table, and is changed in place.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mgraph.table.column import Column
from mgraph.table.derived import Derivation
from mgraph.table.derived.derivation import Formula
from mgraph.table.precision import as_recorded, nearest_level, step_of
from mgraph.table.table import Table

STAGES = ("occurring", "in range", "not negative", "any")
"""The values that a part may take. Each stage is for the rows that the last could not settle."""


def deduce(table: Table, derivations: Sequence[Derivation], values: list[np.ndarray]) -> None:
    """Fill each missing cell that follows from known ones. Earlier derivations are preferred."""
    is_settled = False
    while not is_settled:
        is_settled = True
        for one in derivations:
            cells, computed = values[one.column], one.compute(values)
            rows = np.isnan(cells) & ~np.isnan(computed)
            if rows.any():
                cells[rows] = as_recorded(table.columns[one.column], computed[rows])
                is_settled = False


def recompute(table: Table, one: Derivation, values: list[np.ndarray], known: np.ndarray) -> None:
    """Compute a column where it is not `known`, and the rule gives a value."""
    computed = one.compute(values)
    rows = ~known & ~np.isnan(computed)
    values[one.column][rows] = as_recorded(table.columns[one.column], computed[rows])


def reconcile(
    table: Table,
    definitions: Sequence[Derivation],
    values: list[np.ndarray],
    known: list[np.ndarray],
    bounds: Mapping[int, tuple[float, float]],
    rng: np.random.Generator,
) -> None:
    """Move imputed parts until they give each known total, and compute the totals that are not."""
    for one in definitions:
        recompute(table, one, values, known[one.column])
    fixed = [rows.copy() for rows in known]
    ranges = _ranges(table, definitions, values, known, bounds)
    for one in reversed(definitions):
        free = ~np.array([fixed[j] for j in one.sources])
        rows = np.flatnonzero(fixed[one.column] & free.any(axis=0))
        parts, wanted = np.array([values[j][rows] for j in one.sources]), values[one.column][rows]
        if isinstance(one.rule, Formula):
            limits = [ranges[j][:, rows] for j in one.sources]
            _share_gap(table, one, one.rule, parts, free[:, rows], limits, wanted, rng)
        else:
            _redraw_in_class(table.columns[one.sources[0]], one, parts[0], wanted, rng)
        for j, cells in zip(one.sources, parts, strict=True):
            values[j][rows], fixed[j][rows] = cells, True
    for one in definitions:
        recompute(table, one, values, known[one.column])


def _ranges(
    table: Table,
    definitions: Sequence[Derivation],
    values: list[np.ndarray],
    known: list[np.ndarray],
    bounds: Mapping[int, tuple[float, float]],
) -> dict[int, np.ndarray]:
    """The least and the most that each cell can be. A subtotal is bounded by its own parts."""
    ranges = {}
    for j in {j for one in definitions for j in (one.column, *one.sources)}:
        profile = table.columns[j].profile
        ends = np.clip([[profile.low], [profile.high]], *bounds.get(j, (-np.inf, np.inf)))
        ranges[j] = np.where(known[j], values[j], ends)
    for one in definitions:
        rule, ends = one.rule, np.array([ranges[j] for j in one.sources])
        if isinstance(rule, Formula) and not (rule.in_logs and ends.min() <= 0):
            ends[rule.weights < 0] = ends[rule.weights < 0, ::-1]
            least, most = np.sort([rule(ends[:, 0]), rule(ends[:, 1])], axis=0)
            ranges[one.column] = ranges[one.column].clip(least, most)
    return ranges


def _share_gap(
    table: Table,
    one: Derivation,
    rule: Formula,
    parts: np.ndarray,
    free: np.ndarray,
    limits: list[np.ndarray],
    wanted: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Share what each row lacks of `wanted` among its free parts, in step with their variances."""
    total, columns = table.columns[one.column], [table.columns[j] for j in one.sources]
    tolerance = max(step_of(total) / 2, 1e-9 * (total.profile.high - total.profile.low))
    seen = [column.values[column.observed] for column in columns]
    sizes = [np.log(np.abs(own[own != 0])) if rule.in_logs else own for own in seen]
    variances = np.square(rule.weights * [np.std(own) for own in sizes])
    pull = free * variances.clip(1e-300)[:, None]
    if rule.in_logs and min(column.profile.low for column in columns) < 0:
        # Signed factors have no logs to share a gap in, so the one that is nearest to a fit moves.
        moves = [_moved(rule, k, parts, wanted, 1) - parts[k] for k in range(len(parts))]
        distances = np.where(free, np.abs(moves) / [[np.std(own)] for own in seen], np.inf)
        pull = free * np.where(distances == distances.min(axis=0), 1, 1e-300)
    order = rng.permutation(len(columns))
    for stage in STAGES:
        for place, k in enumerate(order):
            column = columns[k]
            rows = np.flatnonzero(free[k] & ~(np.abs(rule(parts) - wanted) <= tolerance))
            if not len(rows):
                continue
            if rule.in_logs:  # No factor can undo a zero.
                zeros = rows[(parts[k, rows] == 0) & (wanted[rows] != 0)]
                parts[k, zeros] = rng.choice(column.levels[column.levels != 0], len(zeros))
            share = pull[k, rows] / pull[order[place:]][:, rows].sum(axis=0)
            moved = _moved(
                rule, k, parts[:, rows], wanted[rows], share if stage == "occurring" else 1
            )
            if stage == "occurring" or (stage == "in range" and column.is_discrete):
                moved = nearest_level(column, moved)
            if stage in ("occurring", "in range"):
                moved = moved.clip(*limits[k][:, rows])
            elif stage == "not negative" and column.profile.low >= 0:
                moved = moved.clip(0)
            parts[k, rows] = as_recorded(column, moved)


def _moved(
    rule: Formula, k: int, parts: np.ndarray, wanted: np.ndarray, share: np.ndarray | float
) -> np.ndarray:
    """The value of part `k` that closes this share of the gap."""
    if not rule.in_logs:
        return parts[k] + share * (wanted - rule(parts)) / rule.weights[k]
    with np.errstate(all="ignore"):
        ratio = wanted / rule(parts)
        moved = parts[k] * np.abs(ratio) ** (share / rule.weights[k])
    moved[(ratio < 0) & rule.is_odd[k] & (share == 1)] *= -1
    return np.where(np.isfinite(moved), moved, parts[k])


def _redraw_in_class(
    source: Column, one: Derivation, cells: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> None:
    """Where a value lies outside its known class, draw one from the observed values inside it."""
    donors = source.values[source.observed]
    classes, wrong = one.rule([donors]), one.rule([cells]) != wanted
    for value in np.unique(wanted[wrong]):
        if len(inside := donors[classes == value]):
            rows = wrong & (wanted == value)
            cells[rows] = rng.choice(inside, rows.sum())
