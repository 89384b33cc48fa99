"""What a subject's other visits say of each cell: the one before, the one after, and their mean.

Those visits have missing cells too, so a Gibbs sampler on normal scores fills them as it goes. Its
own draws are rough, and serve only as predictors for an imputer or for the subjects' levels.
"""

from collections.abc import Sequence

import numpy as np

from mgraph.stats.levels import RIDGE, slopes, subject_means
from mgraph.table.column import Column
from mgraph.table.scale import is_near_normal, normal_scores
from mgraph.table.visits import Visits

SWEEPS = 12
MOST_LABELS = 5
"""Only the commonest labels of a column get a score, since the cost grows with the cube."""
ROWS_PER_PREDICTOR = 5


def scores_of(column: Column) -> np.ndarray:
    """Rows by standardised features: one for an ordered column, or dummies. NaN where missing."""
    seen = column.observed
    if column.kind == "nominal":
        commonest = np.argsort(-np.bincount(column.codes[seen]), kind="stable")
        own = column.codes[seen, None] == commonest[: min(MOST_LABELS, len(commonest) - 1)]
    elif is_near_normal(column):
        own = column.values[seen, None] / np.ptp(column.values[seen])
    else:
        own = normal_scores(column)[:, None]
    scores = np.full((len(seen), own.shape[1]), np.nan)
    scores[seen] = (own - own.mean(axis=0)) / own.std(axis=0)
    return scores


def lasting_scores(columns: Sequence[Column], visits: Visits) -> np.ndarray:
    """Visits by the scores of columns that do not change, with the mean where one is missing."""
    scores = [scores_of(column)[visits.rows] for column in columns]
    return np.nan_to_num(np.hstack([np.empty((len(visits.rows), 0)), *scores]))


def time_terms(visits: Visits) -> np.ndarray:
    """A constant, then a term for each of a few occasions, a cubic, or for one series a line."""
    times, codes = np.unique(visits.times, return_inverse=True)
    if len(times) <= 12 < len(visits.sizes):
        terms = codes[:, None] == np.arange(1, len(times))
    else:
        scaled = (visits.times - visits.times.mean()) / (visits.times.std() or 1)
        terms = scaled[:, None] ** np.arange(1, 4 if len(visits.sizes) > 1 else 2)
    return np.column_stack([np.ones(len(codes)), terms - terms.mean(axis=0)])


class OtherVisits:
    """`scores` are visits by features, with NaN where missing. `given` are complete predictors."""

    def __init__(
        self, scores: np.ndarray, given: np.ndarray, visits: Visits, rng: np.random.Generator
    ) -> None:
        self.visits, self.given, self.rng = visits, given, rng
        self.is_missing = np.isnan(scores)
        self.filled = np.where(self.is_missing, rng.standard_normal(scores.shape), scores)
        # A visit with no neighbour on one side leans more on the other, so it has its own model.
        place = 2 * (visits.numbers == 0) + visits.is_last
        least = ROWS_PER_PREDICTOR * (3 * scores.shape[1] + given.shape[1])
        place[np.bincount(place)[place] < least] = 0
        if np.count_nonzero(place == 0) < least and (place == 0).any():
            place[:] = 0
        self.groups = [np.flatnonzero(place == one) for one in np.unique(place)]

    def predictions(self) -> np.ndarray:
        """Each cell's mean, given the subject's other visits as they are now filled."""
        visits, filled = self.visits, self.filled
        sizes = visits.sizes[visits.subjects, None]
        others = subject_means(filled, visits.sizes)[visits.subjects] * sizes - filled
        others /= np.maximum(sizes - 1, 1)
        before = np.where(visits.numbers[:, None] == 0, others, np.roll(filled, 1, axis=0))
        after = np.where(visits.is_last[:, None], others, np.roll(filled, -1, axis=0))
        # In one series, the mean of the other rows would give the cell itself away.
        levels = [others] * (len(visits.sizes) > ROWS_PER_PREDICTOR * filled.shape[1])
        x, predicted = np.hstack([self.given, before, after, *levels]), np.empty_like(filled)
        for rows in self.groups:
            predicted[rows] = x[rows] @ slopes(x[rows], filled[rows])
        return predicted

    def redraw(self, sweeps: int = SWEEPS) -> np.ndarray:
        """Draw odd and even visits in turn, since each depends on its neighbours."""
        for half in range(2 * sweeps * int(self.is_missing.any())):
            predicted = self.predictions()
            for rows in self.groups:
                left = self.filled[rows] - predicted[rows]
                precision = np.linalg.inv(left.T @ left / len(rows) + RIDGE * np.eye(left.shape[1]))
                is_due = self.is_missing[rows] & (self.visits.numbers[rows, None] % 2 == half % 2)
                for j in np.flatnonzero(is_due.any(axis=0)):
                    due = np.flatnonzero(is_due[:, j])
                    shock = self.rng.standard_normal(len(due)) * np.sqrt(precision[j, j])
                    left[due, j] += (shock - left[due] @ precision[j]) / precision[j, j]
                self.filled[rows] = predicted[rows] + left
        return self.filled
