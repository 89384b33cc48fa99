"""The family of a column with levels or heaps: a logit.

The log odds of class k are a_k + T_k · η, where η is a sum of terms. For labels, T is their
dummies, which gives the multinomial logit. For ordered classes it is a line and a bend, which
gives the adjacent-category logit with a term for spread (Agresti, 2010).
"""

from collections.abc import Sequence

import numpy as np

from mgraph.families.nodes import Cells
from mgraph.families.protocol import (
    MOST_ENUMERATED,
    PER_PARAMETER,
    PROPOSALS,
    Family,
    Proposal,
    every_level,
    pick,
)
from mgraph.families.terms import Predictor, Term, design, ridged
from mgraph.table.scale import Scale

FIRST_STEPS, LATER_STEPS = 25, 3
TOLERANCE = 0.2
"""A fit stops once a step gains less than this in log-likelihood."""
LONGEST_STEP = 5.0
"""No step changes any log odds by more than this. Newton's rule overshoots at the extremes."""
PRIOR = 0.25
"""The precision of a normal prior on each slope. It keeps the odds finite under separation."""


class Logit(Family):
    def __init__(self, child: int, scale: Scale, terms: Sequence[Term]) -> None:
        super().__init__(child, scale, terms)
        assert scale.classes is not None
        self.classes = np.append(scale.classes, 0)
        #: The observed codes in order, so that those of one class lie together.
        self.donors = np.sort(scale.codes[scale.codes >= 0])
        of_donors = self.classes[self.donors]
        self.counts = np.bincount(of_donors)
        width = scale.line if scale.is_nominal else min(2, len(self.counts) - 1)
        sums = [np.bincount(of_donors, feature[self.donors]) for feature in scale.basis[:width]]
        #: T: classes by features.
        self.contrasts = (np.array(sums) / self.counts).T.astype(np.float32)
        self.intercepts = np.log(self.counts / len(self.donors))
        self.slopes = np.zeros((width, 1 + sum(term.width for term in terms)))
        self._inverse: np.ndarray | None = None

    @staticmethod
    def suits(scale: Scale, is_tabular: bool) -> bool:
        return scale.classes is not None

    def fit(self, cells: Cells) -> None:
        """Climb by conjugate gradients, scaled by the information that zero slopes would have."""
        matrix, steps = design(self.terms, cells), LATER_STEPS
        weights = cells.weights

        def weighted(by_row: np.ndarray) -> np.ndarray:
            return by_row if weights is None else by_row * weights

        if self._inverse is None:
            products = weighted(matrix) @ matrix.T
            self._inverse, steps = np.linalg.inv(ridged(products, PRIOR)), FIRST_STEPS
        own = self.classes.take(cells[self.child])
        counts = np.bincount(own, weights, len(self.counts))
        observed = weighted(self.contrasts.T.take(own, axis=1)) @ matrix.T
        odds = self._odds(self.intercepts, self.slopes, matrix)
        direction, last = (0.0, 0.0), np.inf
        for _ in range(steps):
            chances = np.exp(odds - odds.max(axis=0))
            chances /= chances.sum(axis=0)
            expected = weighted(chances)
            gradient = (
                counts - expected.sum(axis=1),
                observed - (self.contrasts.T @ expected) @ matrix.T - PRIOR * self.slopes,
            )
            scaled = gradient[0] / np.maximum(counts, 1), gradient[1] @ self._inverse
            size = sum(map(np.vdot, gradient, scaled))
            moves = [new + size / last * old for new, old in zip(scaled, direction, strict=True)]
            if not (rise := sum(map(np.vdot, gradient, moves))) > 0:
                break
            change = self._odds(moves[0], moves[1], matrix)
            change -= (chances * change).sum(axis=0)
            curvature = np.vdot(expected * change, change) + PRIOR * np.vdot(moves[1], moves[1])
            length = float(min(rise / (curvature + 1e-12), LONGEST_STEP / (change.max() + 1e-12)))
            self.intercepts += length * moves[0]
            self.slopes += length * moves[1]
            odds += length * change
            direction, last = (moves[0], moves[1]), size
            if rise * rise < 2 * TOLERANCE * curvature:
                break
        self.predictor = Predictor(self.terms, self.slopes)
        parameters = self.slopes[:, 1:].size + len(counts) - 1
        self.score = (
            2 * weighted(_log_chance(odds, own)).sum(dtype=float) - PER_PARAMETER * parameters
        )

    def log_likelihood(self, cells: Cells) -> np.ndarray:
        return _log_chance(self._odds_for(cells), self.classes.take(cells[self.child]))

    def propose(
        self, cells: Cells, children: Sequence[Family], rng: np.random.Generator
    ) -> Proposal:
        odds = self._odds_for(cells)[:, 0]
        if self.scale.closed == len(odds) <= MOST_ENUMERATED:
            return every_level(odds, children)
        drawn = np.array([pick(odds, rng) for _ in range(PROPOSALS if children else 1)])
        places = np.cumsum(self.counts)[drawn] - 1 - rng.integers(self.counts[drawn])
        present = [cells[self.child]] if children else []
        return Proposal(np.vstack([*present, self.donors[places]]), 0.0, children)

    def _odds(self, intercepts: np.ndarray, slopes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        odds = np.dot(self.contrasts, slopes.astype(np.float32) @ matrix)
        return np.add(odds, intercepts[:, None].astype(np.float32), out=odds)

    def _odds_for(self, cells: Cells) -> np.ndarray:
        """Classes by candidates by rows."""
        predictors = self.predictor(cells)
        odds = np.dot(self.contrasts, predictors.reshape(len(predictors), -1))
        odds += self.intercepts[:, None].astype(np.float32)
        return odds.reshape(len(odds), *predictors.shape[1:])


def _log_chance(odds: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The log of the chance of each row's own class. The classes run along the first axis."""
    odds = odds - odds.max(axis=0)
    places = np.arange(odds[0].size).reshape(odds.shape[1:])
    return odds.take(places + own * places.size) - np.log(np.exp(odds).sum(axis=0))
