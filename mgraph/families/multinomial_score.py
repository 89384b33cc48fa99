"""The score of discrete columns, from counts."""

from typing import Any, NamedTuple

import numpy as np

from mgraph._runtime.kernels import inner


class MultinomialScore(NamedTuple):
    """A free distribution of the child in each stratum of its parents."""

    #: Level codes by column. Several versions of the table may stand end to end.
    codes: np.ndarray
    levels: np.ndarray
    #: The rows of one version.
    rows: int
    penalties: np.ndarray
    per_parameter: float
    #: For each column, how much its missing cells inflate a likelihood ratio.
    inflation: np.ndarray
    #: Whole numbers in proportion to the rows' weights, or none if those are equal.
    mass: np.ndarray = np.empty(0, np.int32)

    @property
    def batch(self) -> int:
        return 1 + 10**8 // self.codes.size

    def cost(self, arrows: np.ndarray) -> float:
        """About how many seconds it takes to score a family like those of this DAG."""
        return 2e-6 + 1e-9 * self.codes.shape[1] * float(
            np.isfinite(self.penalties).sum(axis=1).mean()
        )


@inner
def around(score: MultinomialScore, child: int, parents: np.ndarray, adds: bool) -> np.ndarray:
    codes, levels, rows, inflation = score.codes, score.levels, score.rows, score.inflation
    penalties, per_parameter = score.penalties[child], score.per_parameter
    length, own = codes.shape[1], levels[child]
    none: Any = np.int64(0)
    scores, keys = np.full(len(penalties), -np.inf), np.empty(length, np.uint32)
    is_parent = np.zeros(len(penalties), np.bool_)
    for parent in parents:
        is_parent[parent] = True
    for turn in range(len(parents) if adds else 0, len(parents) + 1):
        dropped = parents[turn] if turn < len(parents) else child
        # Each interaction is charged by the inflations of its columns, which this product sums.
        strata, weighted, penalty = 1.0, (own - 1) * inflation[child] * per_parameter, 0.0
        for row in range(length):
            keys[row] = codes[child, row]
        for parent in parents:
            if parent != dropped:
                if strata * levels[parent] <= rows:  # Only required parents can exceed this.
                    step = np.uint32(strata * own)
                    for row in range(length):
                        keys[row] += step * codes[parent, row]
                    strata *= levels[parent]
                weighted *= 1 + (levels[parent] - 1) * inflation[parent]
                penalty += penalties[parent]
        cells = int(strata) * own
        scores[dropped] = (
            _log_likelihood(keys, codes[child], none, cells, own, score.mass) * rows
            - weighted
            - penalty
        )
        for column in range(len(penalties) if adds else 0):
            if column == child or is_parent[column] or penalties[column] == np.inf:
                continue
            cost = (
                weighted * (1 + (levels[column] - 1) * inflation[column])
                + penalty
                + penalties[column]
            )
            if -cost > scores[child] and strata * levels[column] <= rows:  # Else no fit would pay.
                fit = _log_likelihood(
                    keys, codes[column], cells, cells * levels[column], own, score.mass
                )
                scores[column] = fit * rows - cost
    return scores


@inner
def _log_likelihood(
    keys: np.ndarray, digits: np.ndarray, step: int, cells: int, own: int, mass: np.ndarray
) -> float:
    """Twice the mean log-likelihood of the child, whose level is each key's lowest digit."""
    counts, is_weighted = np.zeros(cells, np.int32), len(mass) > 0
    for row in range(len(keys)):
        key = keys[row] + np.uint32(step) * np.uint32(digits[row])
        counts[key] += mass[row] if is_weighted else 1
    total, whole = 0.0, 0
    for start in range(0, cells, own):
        stratum = 0
        for count in counts[start : start + own]:
            stratum += count
            total += count * np.log(count) if count else 0.0
        total -= stratum * np.log(stratum) if stratum else 0.0
        whole += stratum
    return 2 * total / whole
