"""The score of a regression on lines and curves, from the correlations of the features alone.

If each child stands as all its features, as it does when it is a parent, then equivalent DAGs
score alike, and so a curve cannot turn an arrow. This is the degenerate Gaussian score of Andrews,
Ramsey and Cooper (2019), with splines beside the dummies.
"""

from typing import Any, NamedTuple

import numpy as np

from mgraph._runtime.kernels import inner, kernel, leaf

ROWS_PER_FEATURE = 4
SLACK = 1.3
"""A column's features are nearly uncorrelated, so together they seldom gain more than this many
times the sum of what each gains alone."""


class Bonuses(NamedTuple):
    """What a child gains by having both parents of a pair, beyond what each adds."""

    #: Child j has the entries from `starts[j]` up to `starts[j + 1]`.
    starts: np.ndarray
    pairs: np.ndarray
    values: np.ndarray

    @classmethod
    def none(cls, size: int) -> "Bonuses":
        return cls(np.zeros(size + 1, np.int64), np.empty((0, 2), np.int64), np.empty(0))


class GaussianScore(NamedTuple):
    #: Positive definite correlation matrices: one for each set of rows on which a child applies.
    correlations: np.ndarray
    #: For each column, which of those is its own, and how many rows that has.
    row_set: np.ndarray
    rows: np.ndarray
    #: Column j has the features from `starts[j]` up to `starts[j + 1]`.
    starts: np.ndarray
    #: How many of its first features stand for each column when it is the child.
    responses: np.ndarray
    #: The penalty of each edge, by child and parent. It is infinite for an edge not worth trying.
    penalties: np.ndarray
    bonuses: Bonuses

    @property
    def batch(self) -> int:
        """The number of families that it scores in a fraction of a second."""
        return 1 + 10**6 // self.correlations.shape[1]

    def cost(self, arrows: np.ndarray) -> float:
        """About how many seconds it takes to score a family like those of this DAG."""
        widths = np.diff(self.starts) @ arrows + self.responses
        tried = np.isfinite(self.penalties) @ np.diff(self.starts)
        return 2e-6 + 3e-10 * float(np.mean(widths**2 * (tried + 8 * widths)))


@inner
def around(score: GaussianScore, child: int, parents: np.ndarray, adds: bool) -> np.ndarray:
    correlation, starts = score.correlations[score.row_set[child]], score.starts
    rows, own, nobody = score.rows[child], score.responses[child], len(score.rows)
    penalties, penalty = _net_penalties(score, child, parents)
    scores = np.empty(len(penalties))
    for column in range(len(scores)):
        scores[column] = -np.inf
    for dropped in parents[: 0 if adds else len(parents)]:
        left = _left_by_parents(correlation, starts, parents, dropped, starts[child], own)
        scores[dropped] = -rows * left - penalty + penalties[dropped]
    left = _left_by_parents(correlation, starts, parents, nobody, starts[child], own)
    scores[child] = -rows * left - penalty
    if not adds:
        return scores

    # From here on, features are numbered by their place among those that are listed.
    listed, starts = _worth_trying(starts, penalties, parents, child)
    given = _features_of(starts, parents, nobody, starts[child], own)
    factor, work, rank = _factor(correlation, listed, given), _workspace(starts), len(given) - own
    # What each feature would gain on its own rules out most columns at little cost.
    explained, shared = np.zeros(len(listed)), np.zeros(len(listed))
    for k in range(len(given)):
        for feature in range(len(listed)):
            square = factor[k, feature] * factor[k, feature]
            explained[feature] += square
            shared[feature] += square * (k >= rank)
    passed, most = 0, 1 + rows / ROWS_PER_FEATURE
    for column in range(len(penalties)):
        width, rough = starts[column + 1] - starts[column], 0.0
        for feature in range(starts[column], starts[column + 1]):
            rough += rows * shared[feature] / max(1 - explained[feature], 1e-12)
        if passed < len(parents) and parents[passed] == column:
            passed += 1
        elif column != child and penalties[column] < SLACK * rough and rank + width <= most:
            left = _left(
                correlation, listed, factor[:rank], starts[column], width, starts[child], own, work
            )
            scores[column] = -rows * left - penalty - penalties[column]
    return scores


@kernel
def pair_gains(
    score: GaussianScore, lines: np.ndarray, order: np.ndarray, arrows: np.ndarray
) -> np.ndarray:
    """The likelihood ratio of each pair, given the other parents of the later one in `order`.

    Entry [i, j, a, b] takes a as a curve if i is 1 and as a line otherwise, and b likewise by j.
    """
    starts, size = score.starts, len(order)
    none: Any = np.int64(0)  # A literal 0 would have the kernels below compiled once more.
    gains, work = np.zeros((2, 2, size, size)), _workspace(score.starts)
    found, listed = np.empty(size, np.int64), np.empty(starts[size], np.int64)
    for feature in range(len(listed)):
        listed[feature] = feature
    for place in range(size):
        b, count = order[place], 0
        for column in range(size):
            found[count], count = column, count + arrows[column, b]
        parents = found[:count]
        correlation = score.correlations[score.row_set[b]]
        of_all = _factor(correlation, listed, _features_of(starts, parents, size, starts[b], none))
        for a in order[:place]:
            factor = of_all
            if arrows[a, b]:
                factor = _factor(
                    correlation, listed, _features_of(starts, parents, a, starts[b], none)
                )
            for j in range(2):
                own = starts[b + 1] - starts[b] if j else lines[b]
                before = _left(correlation, listed, factor, starts[a], none, starts[b], own, work)
                for i in range(2):
                    width = starts[a + 1] - starts[a] if i else lines[a]
                    after = _left(
                        correlation, listed, factor, starts[a], width, starts[b], own, work
                    )
                    gains[i, j, a, b] = gains[j, i, b, a] = score.rows[b] * (before - after)
    return gains


@inner
def _net_penalties(
    score: GaussianScore, child: int, parents: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each column's penalty less its bonuses with these parents, and the total for the parents."""
    penalties, is_parent = np.empty(len(score.rows)), np.zeros(len(score.rows), np.bool_)
    for column in range(len(penalties)):
        penalties[column] = score.penalties[child, column]
    bonuses = score.bonuses
    total: Any = 0.0
    for parent in parents:
        total, is_parent[parent] = total + penalties[parent], True
    for index in range(bonuses.starts[child], bonuses.starts[child + 1]):
        a, b, value = bonuses.pairs[index, 0], bonuses.pairs[index, 1], bonuses.values[index]
        penalties[a] -= value * is_parent[b]
        penalties[b] -= value * is_parent[a]
        total -= value * (is_parent[a] and is_parent[b])
    return penalties, total


@inner
def _worth_trying(
    starts: np.ndarray, penalties: np.ndarray, parents: np.ndarray, child: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features of the family and of each possible parent, and where each column's start."""
    listed, places = np.empty(starts[len(penalties)], np.int64), np.zeros(len(starts), np.int64)
    count = passed = 0
    for column in range(len(penalties)):
        is_parent = passed < len(parents) and parents[passed] == column
        if is_parent or column == child or penalties[column] < np.inf:
            for feature in range(starts[column], starts[column + 1]):
                listed[count], count = feature, count + 1
        places[column + 1], passed = count, passed + is_parent
    return listed[:count], places


@inner
def _workspace(starts: np.ndarray) -> np.ndarray:
    widest = 0
    for column in range(len(starts) - 1):
        widest = max(widest, starts[column + 1] - starts[column])
    return np.empty((2 * widest, 2 * widest))


@inner
def _features_of(
    starts: np.ndarray, columns: np.ndarray, omitted: int, first: int, own: int
) -> np.ndarray:
    """The features of these columns but one, and then `own` features from `first` on."""
    count = 0
    for column in columns:
        count += (starts[column + 1] - starts[column]) * (column != omitted)
    features, count = np.empty(count + own, np.int64), 0
    for column in columns:
        for feature in range(starts[column], starts[column + 1] if column != omitted else 0):
            features[count], count = feature, count + 1
    for index in range(own):
        features[count + index] = first + index
    return features


@inner
def _left_by_parents(
    correlation: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
    omitted: int,
    first: int,
    own: int,
) -> float:
    """The log-determinant of what the parents leave of `own` features from `first` on."""
    features = _features_of(starts, parents, omitted, first, own)
    given, block = len(features) - own, np.empty((len(features), len(features)))
    for i in range(len(features)):
        for j in range(i + 1):
            block[i, j] = correlation[features[i], features[j]]
    return _log_determinant(block, given, len(features))


@inner
def _factor(correlation: np.ndarray, listed: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Each listed feature's coordinates in an orthonormal basis of those at the `given` places."""
    factor = np.empty((len(given), len(listed)))
    for rank in range(len(given)):
        new, source = factor[rank], correlation[listed[given[rank]]]
        for feature in range(len(new)):
            new[feature] = source[listed[feature]]
        for k in range(rank):
            earlier, slope = factor[k], factor[k, given[rank]]
            for feature in range(len(new)):
                new[feature] -= slope * earlier[feature]
        scale = 1 / np.sqrt(max(new[given[rank]], 1e-12))
        for feature in range(len(new)):
            new[feature] *= scale
    return factor


@leaf
def _left(
    correlation: np.ndarray,
    listed: np.ndarray,
    factor: np.ndarray,
    added: int,
    width: int,
    first: int,
    own: int,
    work: np.ndarray,
) -> float:
    """As `_left_by_parents`, given the basis in `factor` and `width` features from `added` on."""
    for i in range(width + own):
        a = added + i if i < width else first + i - width
        for j in range(i + 1):
            b = added + j if j < width else first + j - width
            shared = correlation[listed[a], listed[b]]
            for k in range(len(factor)):
                shared -= factor[k, a] * factor[k, b]
            work[i, j] = shared
    return _log_determinant(work, width, width + own)


@leaf
def _log_determinant(block: np.ndarray, given: int, size: int) -> float:
    """Of the features after the first `given`, given those. The lower triangle is overwritten."""
    total = 0.0
    for i in range(size):
        row = block[i]
        for j in range(i + 1):
            other, shared = block[j], row[j]
            for k in range(j):
                shared -= row[k] * other[k]
            row[j] = shared * other[j] if j < i else 1 / np.sqrt(max(shared, 1e-12))
        total -= 2 * np.log(row[i]) if i >= given else 0.0
    return total
