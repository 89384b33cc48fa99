"""Which column of each exact relation was computed from the others.

A total and its parts all determine each other, so the relation alone does not say. How the columns
were rounded, where they are missing and the signs of the weights usually do.
"""

from collections.abc import Sequence

import numpy as np

from mgraph.stats.paths import descendants, topological_order
from mgraph.table.derived.derivation import Curve, Derivation, Formula, Lookup
from mgraph.table.derived.dummies import dummy_sets
from mgraph.table.precision import step_of
from mgraph.table.table import Table


def definitions(table: Table, derivations: Sequence[Derivation]) -> list[Derivation]:
    """One derivation for each relation, of the column that was most plausibly computed.

    No column is defined twice, and each comes after the definitions of its sources. A relation
    that follows from the others is left out, and so is any that holds a dummy of `dummy_sets`.
    """
    if not derivations:
        return []
    dummies = {column for members in dummy_sets(table) for column in members}
    return oriented(table, [d for d in derivations if dummies.isdisjoint((d.column, *d.sources))])


def oriented(table: Table, derivations: Sequence[Derivation]) -> list[Derivation]:
    """The most plausible derivation of each relation, among those that are given."""
    return without_cycles(sorted(derivations, key=lambda d: _plausibility(table, d), reverse=True))


def without_cycles(derivations: Sequence[Derivation]) -> list[Derivation]:
    """Take each in turn, unless its column is taken or it closes a cycle. Sources come first."""
    size = 1 + max((j for one in derivations for j in (one.column, *one.sources)), default=0)
    arrows = np.zeros((size, size), bool)
    chosen: dict[int, Derivation] = {}
    for one in derivations:
        sources = list(one.sources)
        if one.column not in chosen and not descendants(arrows, one.column)[sources].any():
            chosen[one.column], arrows[sources, one.column] = one, True
    return [chosen[j] for j in topological_order(arrows).tolist() if j in chosen]


def _plausibility(table: Table, one: Derivation) -> tuple[float, ...]:
    """The clues that this column was the computed one, from the strongest to the weakest."""
    column, sources = table.columns[one.column], [table.columns[j] for j in one.sources]
    computable = np.logical_and.reduce([source.observed for source in sources])
    if isinstance(one.rule, Lookup):
        # A class follows from its number, and a group's size from its name, before the reverse.
        return 1, sources[0].kind == "nominal", computable.sum(), -sources[0].level_count
    if isinstance(one.rule, Curve):
        return 0, column.level_count < sources[0].level_count, step_of(sources[0]) > step_of(column)
    assert isinstance(one.rule, Formula)
    weights = one.rule.weights
    # Parts that are missing as a block would pass this too, but they share their rows.
    has_own_rows = all(source.count > column.count for source in sources)
    is_missing_with_sources = has_own_rows and (computable == column.observed).all()
    has_more_digits = not step_of(column) and any(map(step_of, sources))
    # An index such as BMI divides one measure by a power of another.
    is_index = one.rule.in_logs and np.allclose(np.sort(weights)[[-1]], 1) and weights.min() < -1.5
    return (
        0,
        is_missing_with_sources,
        one.is_rounded,
        has_more_digits,
        is_index,
        bool((weights > 0).all()),
        np.allclose(weights, weights[0]),
        np.allclose(weights, weights.round()),
        -len(sources),
        -column.count,
    )
