"""Numbers that rise or fall together without fail, as a wage and its logarithm do."""

from collections.abc import Iterator

import numpy as np

from mgraph.table.column import Column
from mgraph.table.derived.derivation import DETERMINED, MISTYPED, Curve, Derivation
from mgraph.table.derived.sample import Sample, sampled_rows
from mgraph.table.table import Table

LEAST_STEPS = 40
"""Noise of a hundredth of a standard deviation seldom leaves this many values in order."""
PARTNERS = 3
DISORDER = 0.05
"""Columns that order more than this share of the pairs of rows differently are no partners."""


def find_monotone(table: Table) -> Iterator[Derivation]:
    """Each number that is a monotone function of one other, of whatever form."""
    numbers = np.flatnonzero(~table.is_discrete).tolist()
    if len(numbers) < 2:
        return
    rows = sampled_rows(table)
    kept = np.compress(_may_have_partner([table.columns[j] for j in numbers], rows), numbers)
    if len(numbers := kept.tolist()) < 2:
        return
    sampled = (table.columns[j].on_rows(rows) for j in numbers)
    ranks = [Column(c.name, c.kind, np.where(c.observed, c.quantiles, np.nan)) for c in sampled]
    correlation = Sample(ranks, np.arange(len(rows)), in_logs=False).correlations()
    likeness = np.abs(correlation) * (1 - np.eye(len(numbers)))
    for a, partners in enumerate(np.argsort(-likeness, axis=1)[:, :PARTNERS]):
        for b in partners[likeness[a, partners] > DETERMINED]:
            source, target = table.columns[numbers[b]], table.columns[numbers[a]]
            if curve := _curve(source, target, np.sign(correlation[a, b])):
                yield Derivation(numbers[a], (numbers[b],), curve)


def _may_have_partner(columns: list[Column], rows: np.ndarray) -> np.ndarray:
    """Mark the columns that order pairs of rows nearly as another does, or nearly in reverse."""
    half = len(rows) // 2
    signs = np.empty((len(columns), half), np.float32)
    for column, own in zip(columns, signs, strict=True):
        first, second = column.values.take(rows[: 2 * half]).reshape(2, half)
        np.subtract(first > second, first < second, out=own, dtype=np.float32)
    net = np.abs(signs @ signs.T)
    compared = np.abs(signs, out=signs) @ signs.T
    is_alike = (compared - net) / 2 <= DISORDER * compared + 2 * np.sqrt(DISORDER * compared) + 1
    return is_alike.sum(axis=1) > 1


def _curve(source: Column, target: Column, direction: float) -> Curve | None:
    both = source.observed & target.observed
    x, y = source.values[both], direction * target.values[both]
    order = np.lexsort((y, x))
    x, y = x[order], y[order]
    steps = np.count_nonzero((np.diff(x) > 0) & (np.diff(y) > 0))
    if steps < LEAST_STEPS or np.count_nonzero(np.diff(y) < 0) > MISTYPED * steps:
        return None
    points, starts, counts = np.unique(x, return_index=True, return_counts=True)
    middles = y[starts + counts // 2]
    # A capped copy follows from the number, but the number does not follow from it.
    errors = np.abs(np.repeat(middles, counts) - y)
    if np.mean(errors > np.sqrt(1 - DETERMINED) * y.std()) > MISTYPED:
        return None
    return Curve(points, direction * middles)
