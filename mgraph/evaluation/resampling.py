"""Tables that hold a real table's values, on a known graph.

Each column has a small tree, fitted to the real table, that predicts it from its parents. A new
cell is the real value of a random row in the same leaf. It depends on the other columns through its
parents alone, so the new table is Markov to the graph, whatever the real table's own graph is.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError
from mgraph.table.column import Column
from mgraph.table.derived import find_derivations
from mgraph.table.intake import take_in
from mgraph.table.scale import normal_scores
from mgraph.table.table import Table

LEAST_OBSERVED = 0.5
"""A column with a smaller share of observed cells is left out."""
MOST_LABELS = 50
MOST_PARENTS = 4
LEAVES_PER_PARENT = 4
ROWS_PER_LEAF = 30
LEAST_EFFECT = 0.02
"""Each parent has at least this partial R², given the other parents, in the new table."""
MOST_EXPLAINED = 0.9
"""Parents that explain more than this share nearly determine the column, and hide its edges."""
TRIAL_ROWS = 3000
"""Effects are measured on a trial table, so that the graph does not depend on the rows drawn."""


@dataclass(frozen=True)
class _Node:
    """A column and its tree. A new table is held as the real row that each of its cells is from."""

    parents: list[int]
    tree: Any
    #: The real rows in order of their leaf, and the leaf of each.
    donors: np.ndarray
    leaves: np.ndarray

    def draw(self, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        leaves = self.tree.apply(inputs) if self.parents else np.zeros(len(inputs))
        first, last = np.searchsorted(self.leaves, [leaves, leaves + 1])
        return self.donors[rng.integers(first, last)]


def resample(
    real: pd.DataFrame,
    variables: int,
    rows: int,
    degree: float,
    structure: np.random.Generator,
    values: np.random.Generator,
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The new table in causal order, its adjacency matrix, and a signal for each column."""
    usable = _usable_columns(real)
    columns = [usable[i] for i in structure.permutation(len(usable))[:variables]]
    features = [_features(column) for column in columns]
    nodes: list[_Node] = []
    trial: list[np.ndarray] = []
    edges = np.zeros((len(columns), len(columns)), bool)
    for child in range(len(columns)):
        # The edges still wanted are shared among the columns still to come.
        share = max(0, degree * len(columns) / 2 - edges.sum()) / (len(columns) - child)
        wanted = min(int(share + structure.uniform(0, 1.5)), MOST_PARENTS) if share else 0
        node = _choose_parents(child, wanted, features, trial, structure)
        trial.append(node.draw(_inputs(node.parents, features, trial, TRIAL_ROWS), structure))
        nodes.append(node)
        edges[node.parents, child] = True

    drawn: list[np.ndarray] = []
    for node in nodes:
        drawn.append(node.draw(_inputs(node.parents, features, drawn, rows), values))
    cells = {label: real[label].array for label in real.columns}
    table = pd.DataFrame({c.name: cells[c.name][d] for c, d in zip(columns, drawn, strict=True)})
    return table, edges, np.array([_signal(c)[d] for c, d in zip(columns, drawn, strict=True)])


def _usable_columns(real: pd.DataFrame) -> list[Column]:
    """All but IDs, copies, very sparse columns, and those that others determine."""
    columns = [
        column
        for column in take_in(real).usable
        if column.count >= max(LEAST_OBSERVED * len(real), 2 * ROWS_PER_LEAF)
        and (column.kind != "nominal" or column.level_count <= MOST_LABELS)
    ]
    if len(columns) < 2:
        raise MGraphError(
            f"`like` needs two usable columns, each at least half observed and with "
            f"{2 * ROWS_PER_LEAF} cells or more. It has {len(columns)}."
        )
    derived: set[int] = set()
    for derivation in find_derivations(Table(columns)):
        if derived.isdisjoint(derivation.sources):
            derived.add(derivation.column)
    return [column for position, column in enumerate(columns) if position not in derived]


def _features(column: Column) -> np.ndarray:
    """Dummies for labels, or normal scores, with a row for each real row. NaN where missing."""
    if column.kind == "nominal":
        features = np.eye(column.level_count, dtype=np.float32)[column.codes]
    else:
        features = np.zeros((len(column.values), 1), np.float32)
        features[column.observed, 0] = normal_scores(column)
    features[~column.observed] = np.nan
    return features


def _inputs(
    parents: list[int], features: list[np.ndarray], drawn: list[np.ndarray], rows: int
) -> np.ndarray:
    return np.hstack([np.empty((rows, 0), np.float32), *(features[p][drawn[p]] for p in parents)])


def _choose_parents(
    child: int,
    wanted: int,
    features: list[np.ndarray],
    trial: list[np.ndarray],
    rng: np.random.Generator,
) -> _Node:
    """Try the earlier columns in random order, and take each that leaves every parent an effect."""
    observed = np.flatnonzero(~np.isnan(features[child][:, 0]))
    node = _Node([], None, observed, np.zeros(len(observed)))
    for candidate in rng.permutation(child).tolist():
        if len(node.parents) == wanted:
            break
        larger = _fit(child, [*node.parents, candidate], features)
        if larger and _has_real_effects(larger, features, trial):
            node = larger
    return node


def _tree(leaves: int, rows_per_leaf: int) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor(
        max_leaf_nodes=leaves, min_samples_leaf=rows_per_leaf, random_state=0
    )


def _fit(child: int, parents: list[int], features: list[np.ndarray]) -> _Node | None:
    rows = np.flatnonzero(~np.isnan([features[c][:, 0] for c in (child, *parents)]).any(axis=0))
    if len(rows) < 2 * ROWS_PER_LEAF:
        return None
    inputs = np.hstack([features[parent][rows] for parent in parents])
    tree = _tree(LEAVES_PER_PARENT * len(parents), ROWS_PER_LEAF).fit(inputs, features[child][rows])
    leaves = tree.apply(inputs)
    order = np.argsort(leaves, kind="stable")
    return _Node(parents, tree, rows[order], leaves[order])


def _has_real_effects(node: _Node, features: list[np.ndarray], trial: list[np.ndarray]) -> bool:
    """Whether each parent moves the leaf's mean in a way that the others cannot stand in for."""
    inputs = _inputs(node.parents, features, trial, TRIAL_ROWS)
    means = node.tree.predict(inputs).reshape(TRIAL_ROWS, -1)
    noise = node.tree.tree_.impurity[node.tree.apply(inputs)].mean()
    explained = means.var(axis=0).mean()
    if not LEAST_EFFECT < explained / (explained + noise + 1e-12) < MOST_EXPLAINED:
        return False
    for parent in node.parents[::-1] if len(node.parents) > 1 else ():
        others = _inputs([p for p in node.parents if p != parent], features, trial, TRIAL_ROWS)
        guess = _tree(4 * node.tree.get_n_leaves(), 10).fit(others, means).predict(others)
        own = np.mean((means - guess.reshape(means.shape)) ** 2)
        if own < LEAST_EFFECT * (own + noise):
            return False
    return True


def _signal(column: Column) -> np.ndarray:
    """Ranks, for causing missingness. Low ones hide cells, so a majority's value goes on top."""
    counts = np.bincount(column.codes[column.observed])
    return column.quantiles.astype(float) + (counts > column.count / 2)[column.codes]
