"""Columns that are a weighted sum of others, or a product of their powers.

Pairwise correlations point out the columns that others nearly explain. For each of those, sources
are added until only rounding is left, or until none helps, and then the spare ones are dropped.
"""

from collections.abc import Iterator

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.kernels import kernel
from mgraph._runtime.threads import in_parallel
from mgraph.table.derived.derivation import DETERMINED, Derivation
from mgraph.table.derived.relation import Relation, rows_needed
from mgraph.table.derived.sample import Sample, sampled_rows
from mgraph.table.table import Table

WORTH_CHECKING, WORTH_CHECKING_IF_COMPLETE = 0.85, 0.95
"""The screen uses pairwise correlations, which are rough where columns lack different rows."""
SEARCHED_ROWS = 500
MAX_SOURCES, MOST_WAYS = 40, 8


def find_linear(table: Table) -> Iterator[Derivation]:
    numeric = np.flatnonzero(~table.is_nominal).tolist()
    if len(numeric) < 2:
        return
    rows = sampled_rows(table)
    enough = WORTH_CHECKING if len(table.incomplete) else WORTH_CHECKING_IF_COMPLETE

    def search(in_logs: bool) -> list[Derivation]:
        sample = Sample([table.columns[j] for j in numeric], rows, in_logs)
        simplest = (relation.simplified() for relation in _relations(sample, enough))
        return [one for relation in simplest for one in relation.derivations(numeric)]

    for found in in_parallel(search, [False, True]):
        yield from found


def _relations(sample: Sample, enough: float) -> Iterator[Relation]:
    correlation, chosen = sample.correlations(), np.empty(MAX_SOURCES, np.int64)
    found: list[set[int]] = []
    for target in range(len(correlation)):
        offered = correlation[target] != 0
        offered[target] = False
        # A column can be determined in several ways, so search again without each answer.
        for _ in range(MOST_WAYS):
            if _select_forward(correlation, target, offered, chosen) < enough or should_hurry():
                break
            members = [target, *chosen[chosen >= 0].tolist()]
            known = next((one for one in found if target in one and one <= {*members}), None)
            if known is None:
                grown = _grow(sample, members, offered)
                if grown is None or not (relation := _prune(grown)).is_exact:
                    break
                if (known := {*relation.members}) not in found:
                    found.append(known)
                    yield relation
            offered[min(known - {target}, key=lambda j: -abs(correlation[target, j]))] = False


def _grow(sample: Sample, members: list[int], offered: np.ndarray) -> Relation | None:
    """Add sources to `members` until the relation is exact."""
    # A sparse column that the screen took by chance must not cost most of the rows.
    counts = np.logical_and.accumulate(sample.observed[members]).sum(axis=1)
    least = np.maximum(min(counts[1] // 4, 200), [rows_needed(k) for k in range(len(members))])
    members = members[: np.count_nonzero(counts >= least)]
    while 1 < len(members) <= MAX_SOURCES + 1:
        rows = sample.rows_with(members)
        relation = Relation.fit(sample, members, rows[:: max(1, len(rows) // SEARCHED_ROWS)])
        if relation.is_exact:
            return relation
        gains = _gains(relation) * offered
        if not gains.any():
            break
        members = [*members, int(gains.argmax())]
    return None


def _gains(relation: Relation) -> np.ndarray:
    """The share of the error that each column would explain, on the rows that hold it."""
    sample, kept = relation.sample, relation.is_trusted
    rows, errors = relation.rows[kept], relation.errors[kept]
    design = np.vstack([relation.values[1:, kept], np.ones(len(rows))])
    values, masks = sample.values[:, rows], sample.observed[:, rows].astype(float)
    size, counts = len(design), masks.sum(axis=1)
    products = (design[:, None] * design).reshape(size * size, -1)
    grams = (masks @ products.T).reshape(-1, size, size) + 1e-9 * np.eye(size)
    with_value, with_error = values @ design.T, masks @ (design * errors).T
    solved = np.linalg.solve(grams, np.stack([with_value, with_error], axis=2))
    of_value = (values * values).sum(axis=1) - (with_value * solved[..., 0]).sum(axis=1)
    of_error = masks @ errors**2 - (with_error * solved[..., 1]).sum(axis=1)
    shared = values @ errors - (with_value * solved[..., 1]).sum(axis=1)
    is_usable = (counts >= rows_needed(size)) & (of_value > 1e-8 * counts) & (of_error > 0)
    gains = shared**2 / np.where(is_usable, of_value * of_error, np.inf)
    # One of the parts that are still lacking explains a good share, and more than chance would.
    return gains * (gains > np.maximum(0.1, 12 / counts.clip(1)))


def _prune(relation: Relation) -> Relation:
    """Drop each source that the relation can do without, judged on all of the sample."""
    sample = relation.sample
    weakest_first = np.array(relation.members[1:])[np.argsort(np.abs(relation.weights[1:]))]
    relation = Relation.fit(sample, relation.members, sample.rows_with(relation.members))
    for spare in weakest_first:
        if len(rest := [member for member in relation.members if member != spare]) > 1:
            smaller = Relation.fit(sample, rest, sample.rows_with(rest))
            # The rows in which a rare part is not zero are no slips.
            expected = (relation.slips + 2) * len(smaller.rows) / len(relation.rows)
            if smaller.is_exact and smaller.slips <= 2 * expected:
                relation = smaller
    return relation


@kernel
def _select_forward(
    correlation: np.ndarray, target: int, offered: np.ndarray, chosen: np.ndarray
) -> float:
    """Add the best predictor of `target` to `chosen` until none helps, and return the R²."""
    size = len(correlation)
    variance, covariance, factor = np.empty(size), np.empty(size), np.empty((MAX_SOURCES, size))
    for j in range(size):
        variance[j], covariance[j] = 1.0, correlation[target, j]
    for count in range(MAX_SOURCES):
        chosen[count] = -1
    for count in range(MAX_SOURCES):
        # What is left could not be explained in the steps that remain by smaller gains than this.
        best, best_gain = -1, max(0.002, variance[target] / (2 * MAX_SOURCES))
        for j in range(size):
            square = covariance[j] * covariance[j]
            if offered[j] * square > best_gain * variance[j] and variance[j] > 1e-3:
                best, best_gain = j, square / variance[j]
        if best < 0 or variance[target] <= (1 - DETERMINED) / 4:
            break
        new, scale = factor[count], 1 / np.sqrt(variance[best])
        for j in range(size):
            new[j] = correlation[best, j] * scale
        for k in range(count):
            slope = factor[k, best] * scale
            for j in range(size):
                new[j] -= slope * factor[k, j]
        gained = new[target]
        for j in range(size):
            variance[j] -= new[j] * new[j]
            covariance[j] -= new[j] * gained
        chosen[count] = best
    return 1 - variance[target]
