"""Where a linear score would be wrong about a table, and the forms of its columns that mend it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from mgraph._runtime.notes import Note
from mgraph._runtime.threads import gram, in_parallel, slices
from mgraph.independence.questions import Samples
from mgraph.independence.registry import G_SQUARED, MIXED, ROWS_PER_CELL
from mgraph.table.column import Column
from mgraph.table.table import Table

CLEAR = 1e-6
CLEAR_MISFIT = 2.0


def _linear_shares(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The clearly dependent discrete pairs that have an ordinal, and how much order explains."""
    pairs = np.column_stack(np.triu_indices(len(table), 1)).astype(np.int32)
    pairs = pairs[table.is_ordinal[pairs].any(axis=1) & table.is_discrete[pairs].all(axis=1)]
    if not len(pairs):
        return pairs, np.empty(0)
    linear, free = (t.answer(table, pairs, Samples.unweighted(pairs)) for t in (MIXED, G_SQUARED))
    dense = free["rows"] >= ROWS_PER_CELL * table.level_counts[pairs].prod(axis=1)
    clear = (dense & (free["p"] < CLEAR)) | (linear["p"] < CLEAR)
    shares = np.minimum(linear["effect"] / np.maximum(free["effect"], 1e-9), 1) ** 2
    return pairs[clear], np.where(dense, shares, 1)[clear]


def without_false_order(table: Table, notes: list[Note]) -> Table:
    """Treat an ordinal column as nominal if its order hides a relation, such as a U.

    Where order carries the dependence, one parameter for an edge sees far more than a table of
    them. A discrete table in which it often does not is taken for codes throughout.
    """
    pairs, shares = _linear_shares(table)
    bent = {j for j in pairs[shares < 0.25].ravel().tolist() if table.is_ordinal[j]}
    if table.is_discrete.all() and len(shares) and shares.mean() < 0.85:
        bent = {*np.flatnonzero(table.is_ordinal).tolist()}
    if not bent:
        return table
    names = ", ".join(str(table.names[j]) for j in sorted(bent))
    text = f"Scored as nominal, since their order hides a relation: {names}."
    notes.append(Note("scored-as-nominal", text, (table.names[j] for j in sorted(bent))))
    return Table([c.but(kind="nominal") if j in bent else c for j, c in enumerate(table.columns)])


def as_normal_scores(table: Table, completed: Table) -> Table:
    """Each continuous column by its rank in `completed`, which is free of selection."""
    columns = []
    for column, whole in zip(table.columns, completed.columns, strict=True):
        scores = np.where(column.observed, special.ndtri(whole.quantiles.astype(float)), np.nan)
        columns.append(column if column.is_discrete else replace(column, values=scores))
    return Table(columns)


class Misfit(NamedTuple):
    """Both are 1 if the linear model is true."""

    #: Large if most relations are curved.
    median: float
    #: Large if any are, as around a column with skewed noise.
    mean: float


def misfit(table: Table, centred: np.ndarray, most: int | None) -> Misfit:
    """The χ² of a column on another's bends, given all the rest, over its null value.

    Where no linear model is true, unmodelled curves leave traces of this size in partial
    correlations too. As in quasi-likelihood, it is the unit in which evidence should be counted.
    The bends are those of `most` columns, spread from the best explained to the worst.
    """
    curved = [column for column in table.columns if not column.is_discrete]
    if len(curved) < 4 or table.rows < 10 * len(table.features):
        return Misfit(1.0, 1.0)
    products = gram(centred)
    precision = np.linalg.pinv(products, hermitian=True)
    own = table.feature_starts[:-1][~table.is_discrete] - 1
    bent = np.argsort((precision.diagonal() * products.diagonal())[own], kind="stable")
    bent = bent[:: -(-len(bent) // (most or len(bent)))]

    def explained(part: slice) -> np.ndarray:
        bends = np.stack([_centred_bends(curved[index]) for index in bent[part]])
        shared = (bends.reshape(-1, table.rows) @ centred.T).reshape(len(bends), 2, -1)
        slopes = shared @ precision
        # What the other columns leave of the bends, with each child put back in turn.
        u, v = slopes[:, :, own].swapaxes(0, 1) / np.sqrt(precision.diagonal()[own].clip(1e-300))
        left = (bends @ bends.mT - slopes @ shared.mT)[..., None]
        uu, uv, vv = left[:, 0, 0] + u * u, left[:, 0, 1] + u * v, left[:, 1, 1] + v * v
        ridge = 1e-9 * (uu + vv) + 1e-12
        uu, vv = uu + ridge, vv + ridge
        return (vv * u * u - 2 * uv * u * v + uu * v * v) / (uu * vv - uv * uv)

    parts = slices(len(bent), 30 * len(bent) * table.rows, least=len(bent) // 10)
    shares = np.concatenate(in_parallel(explained, parts))
    statistics = table.rows * shares[bent[:, None] != range(len(curved))]
    return Misfit(np.median(statistics) / special.chdtri(2, 0.5), statistics.mean() / 2)


def _centred_bends(column: Column) -> np.ndarray:
    bends = column.bends()
    means = bends.sum(axis=1, keepdims=True) / column.count
    return np.subtract(bends, means, out=bends, where=column.observed)


def centred_features(table: Table) -> np.ndarray:
    """The features less their means. Behind a gate they are 0, and so say nothing."""
    masks = table.mask_of[table.feature_owner[1:]]
    means = table.features[1:].sum(axis=1) / table.masks.sum(axis=1)[masks]
    centred = table.features[1:] - means[:, None]
    for feature in np.flatnonzero(masks):
        centred[feature] *= table.masks[masks[feature]]
    return centred
