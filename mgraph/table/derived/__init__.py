"""Columns that others determine: age in months, BMI, a mean of repeats, a binning.

Given columns that determine it, a column is a constant, and so independent of everything. A search
that took this as evidence would strip it of its real edges. Only a relation that is exact up to
rounding counts: however little noise an instrument adds, that noise is evidence.
"""

from collections.abc import Sequence

import numpy as np

from mgraph.table.derived.binning import find_binnings
from mgraph.table.derived.derivation import Derivation as Derivation
from mgraph.table.derived.dummies import as_factor as as_factor
from mgraph.table.derived.dummies import dummy_sets as dummy_sets
from mgraph.table.derived.linear import find_linear
from mgraph.table.derived.monotone import find_monotone
from mgraph.table.derived.orientation import definitions as definitions
from mgraph.table.table import Table


def find_derivations(table: Table) -> list[Derivation]:
    """Every column that others determine, once for each smallest set that does so."""
    found: dict[int, list[Derivation]] = {}
    for one in [*find_binnings(table), *find_linear(table)]:
        found.setdefault(one.column, []).append(one)
    pairs = {frozenset((one.column, *one.sources)) for ways in found.values() for one in ways}
    for one in find_monotone(table):
        if frozenset((one.column, *one.sources)) not in pairs:
            found.setdefault(one.column, []).append(one)
    minimal = {}
    for ways in found.values():
        for one in ways:
            if not any({*other.sources} < {*one.sources} for other in ways):
                # A relation can be found in several forms, such as a sum and a product.
                rivals = [other for other in ways if other == one]
                minimal[one] = min(rivals, key=lambda d: _error(table, d)) if rivals[1:] else one
    return sorted(minimal.values())


def _error(table: Table, derivation: Derivation) -> float:
    values = [column.values for column in table.sampled_columns]
    return float(np.nanmean(np.abs(derivation.compute(values) - values[derivation.column])))


def is_determined(derivations: Sequence[Derivation], questions: np.ndarray) -> np.ndarray:
    """For each row (x, y, given…), whether the given columns determine x or y."""
    involved = sorted({column for one in derivations for column in (one.column, *one.sources)})
    slot = np.full(max(questions.max(), *involved) + 2, len(involved))
    slot[involved] = range(len(involved))
    ends, every = slot[questions[:, :2].T], np.arange(len(questions))
    known = np.zeros((len(involved) + 1, len(questions)), bool)
    known[slot[questions[:, 2:].T], every] = True
    known[-1] = False
    # Twice, since weight and height determine BMI, which determines its class.
    for one in [*derivations] * 2:
        known[slot[one.column]] |= known[slot[list(one.sources)]].all(axis=0)
    return known[ends, every].any(axis=0)
