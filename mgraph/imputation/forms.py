"""Where ranks and curves would impute better than straight lines, judged on a first draw.

A number is ranked if it is likelier, given the other columns, as a normal score than as it is. Two
columns are joined by a curve if a spline of one explains what lines leave of the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph.stats.splines import natural_spline, orthonormal
from mgraph.table.column import Column
from mgraph.table.scale import curve_size, is_near_normal, normal_scores
from mgraph.table.table import spread_rows

SAMPLED_ROWS = 10_000
ROWS_PER_FEATURE = 5
"""With fewer rows than this for each predictor, there are none to spare for a curve."""
LEAST_GAIN = 0.01
"""A change must explain this share of what is left of a column, however many rows show it."""
MOST_CURVES = 8
POINTS = 128


class Shape:
    """The features of one ordered column: a line, which may be of its ranks, and its bends."""

    def __init__(self, column: Column, is_ranked: bool, size: int) -> None:
        """`column` is complete, since its observed cells alone would be a biased sample."""
        self.is_ranked = is_ranked
        ascending, scores = column.values[column.order], normal_scores(column)[column.order]
        # The features are tabulated at values that are evenly spaced in their normal scores.
        picked = np.searchsorted(scores, np.linspace(scores[0], scores[-1], POINTS))
        self._values, first = np.unique(ascending[picked], return_index=True)
        shares = np.diff(picked[first], append=len(scores)) / len(scores)
        as_is = (self._values - self._values[0]) / np.ptp(self._values)
        line = scores[picked[first]] if is_ranked else as_is
        low, high = line[np.searchsorted(np.cumsum(shares), [0.02, 0.98])]
        low, high = (low, high) if low < high else (line[0], line[-1])
        knots = np.linspace(low, high, size + 1)
        # Beside ranks, the number as it is lets a sum of skewed numbers stay straight.
        self._features = orthonormal(np.vstack([natural_spline(line, knots), as_is]), shares).T
        self._slopes = np.diff(self._features, axis=0) / np.diff(self._values)[:, None]

    def encode(self, cells: np.ndarray) -> np.ndarray:
        """Uncorrelated features of unit variance, a row for each cell. The first is the line."""
        below = np.searchsorted(self._values[1:-1], cells)
        past = (cells - self._values[below])[:, None]
        return self._features.take(below, axis=0) + past * self._slopes.take(below, axis=0)


@dataclass(frozen=True)
class Forms:
    """The ranks and curves of one table. With no `shapes`, it is linear as it is."""

    #: The columns that are ranked or have a curve.
    shapes: dict[int, Shape]
    #: For each column, the predictors that enter its model as curves.
    curves: dict[int, set[int]]
    #: The columns whose own bends others predict, as x² predicts the size of x but not its sign.
    bent: set[int]

    @classmethod
    def choose(
        cls,
        completed: np.ndarray,
        observed: np.ndarray,
        kinds: Sequence[str],
        lines: list[np.ndarray],
    ) -> "Forms":
        """`lines` are the usual features of each column of `completed`."""
        rows = spread_rows(len(completed), SAMPLED_ROWS)
        observed, lines = observed[rows], [_standardised(block[rows]) for block in lines]
        if len(observed) < ROWS_PER_FEATURE * sum(block.shape[1] for block in lines) + 25:
            return cls({}, {}, set())
        ordered = [j for j, kind in enumerate(kinds) if kind in ("continuous", "ordinal")]
        columns = {j: Column(j, kinds[j], completed[rows, j]) for j in ordered}
        columns = {j: column for j, column in columns.items() if column.level_count > 2}
        ranked = _worth_ranking(columns, observed, lines)
        if should_hurry():
            return cls({}, {}, set())
        size = curve_size(len(observed))
        shapes = {j: Shape(column, j in ranked, size) for j, column in columns.items()}
        bends = {}
        for j, shape in shapes.items():
            lines[j], bends[j] = np.hsplit(_standardised(shape.encode(columns[j].values)), [1])

        curves: dict[int, set[int]] = {}
        bent = set()
        for target, predictor in _worth_bending(lines, bends, observed):
            if not observed[:, target].all():
                curves.setdefault(target, set()).add(predictor)
            if not observed[:, predictor].all():
                bent.add(predictor)
                curves.setdefault(predictor, set()).update({target} & shapes.keys())
        used = ranked.union(bent, *curves.values())
        return cls({j: shapes[j] for j in sorted(used)}, curves, bent)


def _worth_ranking(
    columns: dict[int, Column], observed: np.ndarray, lines: list[np.ndarray]
) -> set[int]:
    """Compare the likelihoods on the two scales, as Box and Cox (1964) do.

    Selection alone can skew the observed cells of a normal column, so skew does not settle it.
    """
    scores = {
        j: normal_scores(column)
        for j, column in columns.items()
        if not column.is_discrete and not is_near_normal(column)
    }
    if not scores:
        return set()
    owners = np.array([*_owners(lines), *scores])
    features = np.column_stack([*lines, *scores.values()])
    gram, ranked = _with_ridge(features), set()
    precision = np.linalg.inv(gram)
    for j, own in scores.items():
        if should_hurry():
            break
        pair, seen = np.flatnonzero(owners == j), observed[:, j]
        left = features @ precision[:, pair] @ np.linalg.inv(precision[pair][:, pair])
        bins = int(np.clip(np.sqrt(seen.sum()), 2, 50))
        at = np.linspace(0, 1, bins + 1)
        edges = (np.quantile(cells[seen], at, method="nearest") for cells in (lines[j][:, 0], own))
        as_is, as_scores = map(np.diff, edges)
        if as_is.any() and left[seen].std(axis=0).all():
            jacobian = np.log(as_scores[as_is > 0] / as_is[as_is > 0]).mean()
            gain = jacobian + np.log(np.divide(*left[seen].std(axis=0)))
            if gain > LEAST_GAIN + bins / seen.sum():
                ranked.add(j)
    return ranked


def _worth_bending(
    lines: list[np.ndarray], bends: dict[int, np.ndarray], observed: np.ndarray
) -> list[tuple[int, int]]:
    """Pairs of a target and a predictor whose bends explain the target's observed residuals."""
    predictors = np.array([j for j, block in bends.items() if block.shape[1]])
    if not len(predictors):
        return []
    features, owners = np.column_stack(lines), _owners(lines)
    residuals = _standardised(features @ np.linalg.inv(_with_ridge(features))) * observed[:, owners]
    curved = np.column_stack([bends[j] for j in predictors])
    widths = np.array([bends[j].shape[1] for j in predictors])

    def by_pair(values: np.ndarray) -> np.ndarray:
        by_target = np.add.reduceat(values, np.searchsorted(owners, range(len(lines))))
        return np.add.reduceat(by_target, np.cumsum(widths) - widths, axis=1)

    # A score test, with a variance that allows for unequal spread.
    shared, squares = (residuals.T @ curved) ** 2, residuals * residuals
    statistic = by_pair(shared / (squares.T @ (curved * curved)).clip(1e-12))
    rows = observed.sum(axis=0).clip(1)[:, None]
    share = by_pair(shared / squares.sum(axis=0).clip(1e-12)[:, None]) / rows
    parameters = np.bincount(owners)[:, None] * widths
    surplus = statistic - parameters * np.log(rows) - 2 * np.log(len(lines))
    surplus[(share < LEAST_GAIN) | (np.arange(len(lines))[:, None] == predictors)] = 0
    best = np.argsort(-surplus, axis=1)[:, :MOST_CURVES]
    return [(j, int(predictors[k])) for j, own in enumerate(best) for k in own if surplus[j, k] > 0]


def _owners(blocks: list[np.ndarray]) -> np.ndarray:
    return np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])


def _standardised(features: np.ndarray) -> np.ndarray:
    centred = features - features.mean(axis=0)
    return centred / centred.std(axis=0).clip(1e-12)


def _with_ridge(features: np.ndarray) -> np.ndarray:
    return features.T @ features / len(features) + 1e-6 * np.eye(features.shape[1])
