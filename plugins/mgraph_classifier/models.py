"""The two ways to fill a discrete column from a classifier: its labels, or calibrated draws."""

import numpy as np

import mgraph
from mgraph_classifier.balancing import bootstrap, rebalance
from mgraph_classifier.crossfit import CrossFit, informative
from mgraph_classifier.learner import Learner, Scorer
from mgraph_classifier.logistic import BootstrapLogit

MIN_CLASS_ROWS = 4
"""A rarer level cannot be cross-validated, and down-sampling to it would leave no rows."""


class _ClassModel:
    #: The levels that the classifier tells apart. A class is a position in this array.
    levels: np.ndarray | None = None

    def __init__(self, variable: mgraph.Variable, learner: Learner, balance: str | None) -> None:
        self.variable, self.learner, self.balance = variable, learner, balance

    def _prepare(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Choose the rows to learn from, and number their classes. The first call also tunes."""
        counts = np.bincount(y.astype(int))
        common = np.flatnonzero(counts >= MIN_CLASS_ROWS)
        rows = np.isin(y, common)
        classes = np.searchsorted(common, y[rows])
        if self.levels is None:
            if not rows.all():
                self.variable.note(
                    f"levels with fewer than {MIN_CLASS_ROWS} rows were left out of the classifier."
                )
            if len(common) > 1:
                self.learner.tune(x[rows], classes, rebalance(classes, self.balance, rng), rng)
        self.levels = common if len(common) > 1 else np.array([counts.argmax()])
        return rows, classes


class Labels(_ClassModel):
    """Fills in the predicted class, without undoing the balancing (Kim, Kang and Song, 2015)."""

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        rows, classes = self._prepare(x, y, rng)
        members = self.learner.members if classes.any() else 0
        x = x[rows]
        self.scorers = [self._member(x, classes, rng) for _ in range(members)]

    def _member(self, x: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> Scorer:
        weights = rebalance(classes, self.balance, rng)
        if self.learner.members > 1:
            weights = weights * bootstrap(classes, weights > 0, rng)
        return self.learner.fit(x, classes, weights, rng)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        assert self.levels is not None
        votes = sum((scorer(x) for scorer in self.scorers), np.zeros((len(x), len(self.levels))))
        return self.levels[votes.argmax(axis=1)]


class Draws(_ClassModel):
    """Draws from a logit on the classifier's held-out scores and on the predictors.

    The logit sees all rows unbalanced, so it restores the true prior. It needs the predictors
    too: a classifier blurs a strong cause and leans on its correlates, and draws from its
    scores alone would make the column depend on those correlates.
    """

    def __init__(self, variable: mgraph.Variable, learner: Learner, balance: str | None) -> None:
        super().__init__(variable, learner, balance)
        self.calibration = BootstrapLogit()
        self.crossfit: CrossFit | None = None

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        rows, classes = self._prepare(x, y, rng)
        if classes.any():
            known = x[rows]
            # A Bayesian bootstrap, which all the members share, never leaves a class out.
            resample = rng.standard_exponential(len(classes))

            def fit_half(half: np.ndarray) -> Scorer:
                weights = rebalance(classes[half], self.balance, rng) * resample[half]
                return self.learner.fit(known[half], classes[half], weights, rng)

            self.crossfit = CrossFit(fit_half, classes, self.learner.members, rng)
            held_out = self.learner.log_odds(self.crossfit.held_out(known))
            self.used = informative(held_out, np.eye(classes.max() + 1)[classes], known)
            if len(self.used) == 2:
                self.used[0] = False  # With two classes, either score determines the other.
            odds = np.empty((len(x), len(self.used)))
            odds[rows] = held_out
            if not rows.all():
                odds[~rows] = self.learner.log_odds(self.crossfit.scores(x[~rows], rng))
            x = np.column_stack([x, odds * self.used])
        self.calibration.fit(x, y, rng)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.crossfit is not None:
            odds = self.learner.log_odds(self.crossfit.scores(x, rng))
            x = np.column_stack([x, odds * self.used])
        return self.calibration.draw(x, rng)
