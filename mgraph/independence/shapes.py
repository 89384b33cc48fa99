"""Ranks and curves for the default test, given only to the columns that need them.

A number that is skewed or has outliers stands as the normal score of its rank. A column gets the
further features of a curve if a screen of all pairs shows that some other column follows it in a
way that no line does. So a linear Gaussian table is left as it is, with one feature a column.
"""

from collections.abc import Iterator

import numpy as np

from mgraph._runtime.notes import Note
from mgraph.independence.screen import find_bends
from mgraph.stats.splines import natural_spline, orthonormal
from mgraph.table.column import MAX_DUMMIES, Coding, Column
from mgraph.table.limits import MAX_FEATURES, check_size
from mgraph.table.scale import MOST_DUMMIES, curve_size, is_near_normal, normal_scores
from mgraph.table.table import Table

OUTLIER = 6
"""No normal sample has a value this many standard deviations from its middle."""
FEW_LEVELS = 10
"""A curve through no more levels than this has a free value for each."""
SPARE_KNOTS = 3
"""What a given column's curve misses passes for dependence, so it is finer than suits a fit."""
MOST_ADDED, MOST_ADDED_CELLS = 2000, 2 * 10**8
"""Limits on the added features, which keep their memory within about 2 GB."""


def with_shapes(table: Table) -> Table:
    """The same columns and values, with the features that fit them."""
    columns = [
        ranked(column) if _needs_ranks(column, table.features[start]) else column
        for column, start in zip(table.columns, table.feature_starts, strict=False)
    ]
    lines = table if columns == table.columns else Table(columns, table.design)
    shaped = {
        j: _with_all_labels(column)
        for j, column in enumerate(columns)
        if column.kind == "nominal" and column.level_count > MAX_DUMMIES + 1
    }
    for bend in find_bends(lines):
        shaped[bend.column] = _curved(columns[bend.column], bend.is_rough, bend.follower)

    room = min(MOST_ADDED, MOST_ADDED_CELLS // table.rows, MAX_FEATURES - len(lines.features))
    for j, column in shaped.items():  # The clearest curves come first.
        if (added := column.width - columns[j].width) <= room:
            columns[j], room = column, room - added
    if columns == lines.columns:
        return lines
    check_size(columns)
    return Table(columns, table.design)


def shape_notes(table: Table) -> Iterator[Note]:
    if by_rank := [c.name for c in table.columns if c.coding and c.coding.is_ranked]:
        text = f"Tested by rank, for their skew or outliers: {', '.join(map(str, by_rank))}."
        yield Note("tested-by-rank", text, by_rank)
    if curved := [c.name for c in table.columns if c.is_curved]:
        text = f"Tested with curves, since no line fits them: {', '.join(map(str, curved))}."
        yield Note("tested-with-curves", text, curved)


def _needs_ranks(column: Column, feature: np.ndarray) -> bool:
    if column.is_discrete:
        return False
    # The usual feature is 1 or -1 at the value that is farthest from the middle.
    return OUTLIER**2 * (feature @ feature) < column.count or not is_near_normal(column)


def ranked(column: Column) -> Column:
    scores = np.empty((1, column.level_count))
    scores[0, column.codes[column.observed]] = normal_scores(column)
    coding = Coding(column.levels, scores, is_ranked=True)
    return column.but(coding=coding)


def _curved(column: Column, is_rough: bool, follower: int) -> Column:
    """The line, and then a natural spline, or a free value for each level."""
    line = column.encode(column.levels)[0]
    shares = np.bincount(column.codes[column.observed]) / column.count
    if is_rough or column.level_count <= FEW_LEVELS:
        features = np.vstack([line, np.eye(column.level_count)])
    else:
        knots = curve_size(column.count) + 1 + SPARE_KNOTS
        low, high = line[np.searchsorted(np.cumsum(shares), [0.02, 0.98])]
        low, high = (low, high) if low < high else line[[0, -1]]
        features = natural_spline(line, np.linspace(low, high, knots))
    is_ranked = column.coding is not None
    coding = Coding(column.levels, orthonormal(features, shares), 1, is_ranked, follower)
    return column.but(coding=coding)


def _with_all_labels(column: Column) -> Column:
    """Merged labels do not separate their effects, so far more of them keep their own dummy."""
    by_count = np.argsort(-np.bincount(column.codes[column.observed]), kind="stable")
    places = np.minimum(np.argsort(by_count), MOST_DUMMIES)
    dummies = np.equal(places, np.arange(1, places.max() + 1)[:, None]).astype(float)
    return column.but(coding=Coding(column.levels, dummies, len(dummies)))
