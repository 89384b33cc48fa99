"""The column models that chained equations use unless an imputer brings its own."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from mgraph._runtime.deferred import linalg, spatial, stats
from mgraph._runtime.errors import MGraphError, Name
from mgraph.imputation.protocol import Variable, draw_levels
from mgraph.stats.descent import minimise

DONORS = 5
BLUR = 0.05
"""Noise of this many residual standard deviations adds a quarter of a per cent to a variance."""
SLACK = 1.0
"""In a plane, a donor may be this much further than the nearest, which speeds the search."""
WEAK = 16
"""A fit is weak if it explains less than this many residual variances. Drawn slopes would then
often predict beyond every donor, and the few at the ends would fill most cells. So a weak model is
refitted to a bootstrap sample of its donors, and its slopes are used as they are."""
MOST_LOGISTIC_LEVELS = 30

Pick = Callable[[np.random.Generator], np.ndarray]
"""Draws a donor for each row, from those that were found to be near it."""


class ColumnModel(Protocol):
    """A model of one column given the others. One object serves one column of one chain."""

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        """Fit anew, on the rows where the column is observed. To be proper, draw the parameters.

        Parameters
        ----------
        x : ndarray
            The encoded predictors, rows by features.
        y : ndarray
            The column's values, or the positions of its levels.
        rng : numpy.random.Generator
            The source of all randomness.
        """

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a value of the column for each row.

        Parameters
        ----------
        x : ndarray
            The encoded predictors of the rows where the column is missing.
        rng : numpy.random.Generator
            The source of all randomness.
        """


def default_model(variable: Variable) -> ColumnModel:
    if variable.kind == "continuous" or (len(variable.levels) > 2 and variable.kind == "ordinal"):
        return PredictiveMeanMatching()
    if len(variable.levels) > MOST_LOGISTIC_LEVELS:
        return Discriminant()
    return MultinomialLogit()


def _whitening(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the matrix that make the columns of x orthonormal, up to a ridge penalty.

    The penalty steadies a fit with collinear or too many predictors, and fades as rows are added.
    """
    rows, width = x.shape
    centre = np.ones(rows) @ x / rows
    ridge = 1e-6 * rows + min(width, 10 * width**2 / rows)
    scatter = x.T @ x - (rows * centre)[:, None] * centre
    scatter.flat[:: width + 1] += ridge
    root, failure = linalg.lapack.dpotrf(scatter)
    if failure:
        raise np.linalg.LinAlgError("The predictors are not finite, or not of about unit scale.")
    return centre, linalg.lapack.dtrtri(root)[0]


class BayesianLinear:
    """A `ColumnModel`: normal linear regression, with parameters drawn from their posterior."""

    _bounds: tuple[float, float] | None = None

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        """Fit the model and draw its parameters, as `ColumnModel.fit` describes."""
        centre, whiten = _whitening(x)
        self.mean, self.reach = y.mean(), np.ptp(y) or 1
        scaled = (y - self.mean) / self.reach
        projections = (scaled @ x) @ whiten
        slopes = whiten @ projections
        self.fitted = x @ slopes - centre @ slopes
        left = max(scaled @ scaled - projections @ projections, 1e-12)
        self.spread = np.sqrt(left / rng.chisquare(max(len(y) - 1 - len(slopes), len(y) / 2)))
        self._as_fitted = slopes, -centre @ slopes
        self.slopes = slopes + self.spread * whiten @ rng.normal(size=len(slopes))
        self.shift = self.spread * rng.normal() / np.sqrt(len(y)) - centre @ self.slopes

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a value for each row, as `ColumnModel.draw` describes."""
        means, spread = self.mean + self.reach * (x @ self.slopes + self.shift), self.spread
        if self._bounds is None:
            return means + self.reach * spread * rng.normal(size=len(x))
        low, high = ((end - means) / (self.reach * spread) for end in self._bounds)
        return means + self.reach * spread * stats.truncnorm.ppf(rng.random(len(x)), low, high)

    def keep_within(self, low: float, high: float, name: Name) -> None:
        """Draw only values within bounds, until the next fit.

        Parameters
        ----------
        low, high : float
            The least and the greatest value, which may be infinite.
        name : str or int
            The column's name, for any error.
        """
        self._bounds = low, high


class PredictiveMeanMatching(BayesianLinear):
    """A `ColumnModel`: a cell takes the value of a row with a near prediction (Little, 1988)."""

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        """Fit the model and draw its parameters, as `ColumnModel.fit` describes."""
        super().fit(x, y, rng)
        self.observed = y
        if self.fitted @ self.fitted < WEAK * self.spread**2:
            sample = rng.integers(len(y), size=len(y))
            super().fit(x[sample], y[sample], rng)
            self.observed, (self.slopes, self.shift) = y[sample], self._as_fitted

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a value for each row, as `ColumnModel.draw` describes."""
        return self.observed[match_donors(self.fitted, x @ self.slopes + self.shift, rng)]

    def keep_within(self, low: float, high: float, name: Name) -> None:
        """Take only donors within bounds, as `BayesianLinear.keep_within` describes."""
        _drop_donors_outside(self, low, high, name)


class ShapeMatching:
    """Predictive mean matching on a column's own scale, and on its best predicted bend too.

    If y is near x², the mean of x says nothing, but donors with a like x² give both its roots.
    `shape` has the features of the observed cells: the line, and then any bends.
    """

    def __init__(self, shape: np.ndarray) -> None:
        self.shape = shape - shape.mean(axis=0)

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        self._fit(x, y, self.shape, rng)
        if np.vdot(self.fitted, self.fitted) < WEAK:
            sample = rng.integers(len(y), size=len(y))
            shape = self.shape[sample]
            self._fit(x[sample], y[sample], shape - shape.mean(axis=0), None)

    def _fit(
        self, x: np.ndarray, y: np.ndarray, shape: np.ndarray, rng: np.random.Generator | None
    ) -> None:
        """With no `rng`, the parameters are not drawn."""
        centre, whiten = _whitening(x)
        projections = whiten.T @ (x.T @ shape)
        left = (shape.T @ shape - projections.T @ projections) / len(y)
        # In these directions the errors are uncorrelated and of unit size. The first is the line.
        root = np.linalg.cholesky(left + 1e-9 * np.eye(len(left)))
        projections = np.linalg.solve(root, projections.T).T
        scale = np.ones(1)
        if len(left) > 1:
            best = np.linalg.svd(projections[:, 1:], full_matrices=False)[2][0]
            projections = np.column_stack([projections[:, 0], projections[:, 1:] @ best])
            # A bend that is known almost exactly must not crowd the line out of the match.
            line, bend = np.linalg.norm(projections, axis=0) / np.sqrt(len(y))
            scale = np.array([1, min(1, max(line, 2) / max(bend, 1))])
        slopes, size = whiten @ projections * scale, (1 + len(centre), len(scale))
        noise = rng.normal(size=size) if rng else np.zeros(size)
        self.observed, self.fitted = y, x @ slopes - centre @ slopes
        self.slopes = slopes + whiten @ noise[1:] * scale
        self.shift = noise[0] * scale / np.sqrt(len(y)) - centre @ self.slopes
        self._rows: np.ndarray | None = None

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # A tilted step draws several times for the same rows, and the search is the slow part.
        if x is not self._rows:
            self._rows, wanted = x, x @ self.slopes + self.shift
            if wanted.shape[1] == 1:
                self._pick = _nearest_on_line(self.fitted[:, 0], wanted[:, 0])
            else:
                self._pick = _nearest_in_plane(self.fitted, wanted, rng)
        return self.observed[self._pick(rng)]

    def keep_within(self, low: float, high: float, name: Name) -> None:
        _drop_donors_outside(self, low, high, name)


def _drop_donors_outside(
    model: PredictiveMeanMatching | ShapeMatching, low: float, high: float, name: Name
) -> None:
    inside = (model.observed >= low) & (model.observed <= high)
    if not inside.any():
        raise MGraphError(
            f"No observed value of {name!r} could be a donor within its bounds. "
            "Give it the method 'norm', or wider bounds."
        )
    model.observed, model.fitted = model.observed[inside], model.fitted[inside]


def match_donors(donors: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each wanted prediction, one of the few donors whose predictions are nearest to it."""
    return _nearest_on_line(donors, wanted)(rng)


def _nearest_on_line(donors: np.ndarray, wanted: np.ndarray) -> Pick:
    # Predictions that differ by rounding error alone must tie, and tied rows keep their order.
    least, bits = donors.min(), len(donors).bit_length()
    steps = 1e9 / (donors.max() - least or 1)
    keys = np.rint((donors - least) * steps).astype(np.int64) << bits | np.arange(len(donors))
    keys.sort()
    ascending, order, wanted = keys >> bits, keys & (2**bits - 1), (wanted - least) * steps
    count = min(DONORS, len(order))
    # The nearest donors are a window, which moves on when its midpoint passes the wanted value.
    midpoints = (ascending[:-count] + ascending[count:]) / 2
    first, by_value = np.empty(len(wanted), int), np.argsort(wanted)
    first[by_value] = np.searchsorted(midpoints, wanted[by_value])  # Far quicker in order.
    is_new = np.ones(len(ascending) + 1, bool)
    np.not_equal(ascending[1:], ascending[:-1], out=is_new[1:-1])
    bounds, ties = np.flatnonzero(is_new), np.cumsum(is_new)

    def pick(rng: np.random.Generator) -> np.ndarray:
        # All the donors with the chosen one's prediction are as near as each other.
        among_near, among_tied = rng.random((2, len(wanted)))
        tie = ties[first + (among_near * count).astype(int)]
        starts = bounds[tie - 1]
        return order[starts + (among_tied * (bounds[tie] - starts)).astype(int)]

    return pick


def _nearest_in_plane(donors: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> Pick:
    # A little noise breaks ties, so that all the rows with one prediction can be donors.
    donors, wanted = (points + rng.normal(0, BLUR, points.shape) for points in (donors, wanted))
    count = min(DONORS, len(donors))
    nearest = spatial.KDTree(donors, balanced_tree=False).query(wanted, count, eps=SLACK)[1]
    nearest = nearest.reshape(len(wanted), count)
    return lambda rng: nearest[np.arange(len(wanted)), rng.integers(count, size=len(wanted))]


class MultinomialLogit:
    """A `ColumnModel`: logistic regression on a Bayesian bootstrap, which leaves no level out.

    A weak normal prior keeps the odds finite where the predictors separate the levels. Each fit
    starts from the last, which makes a long chain much quicker.
    """

    slopes: np.ndarray | None = None
    #: What is added to the log odds of each level when it is drawn.
    offsets: np.ndarray | float = 0.0

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        """Fit the model and draw its parameters, as `ColumnModel.fit` describes."""
        centre, whiten = _whitening(x)
        rows, level = len(y), y.astype(int)
        shares = np.bincount(level) / rows
        # On this scale the likelihood curves about equally in every direction.
        basis = np.zeros((1 + len(centre), 1 + len(centre)))
        basis[0, 0], basis[0, 1:], basis[1:, 1:] = 1 / np.sqrt(rows), -centre @ whiten, whiten
        stretch = 1 / np.sqrt(np.maximum(shares, 1 / rows))[:, None]
        # Single precision halves the time, and errs by far less than the fit's tolerance.
        design = np.empty((len(basis), rows), np.float32)
        design[0] = basis[0, 0]
        centred = np.subtract(x, centre, out=np.empty(x.shape, np.float32), casting="same_kind")
        np.matmul(whiten.T.astype(np.float32), centred.T, out=design[1:])
        weights = rng.standard_exponential(rows)
        seen = ((level == np.arange(len(shares))[:, None]) * weights).astype(np.float32)
        light, cells = weights.astype(np.float32), level * rows + np.arange(rows)
        # The prior gives the predictors together a spread of about 3 on the logit scale.
        prior = np.append(0, np.full(len(centre), max(1, len(centre) / 9) / rows))

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = flat.reshape(len(shares), -1) * stretch
            odds = coefficients.astype(np.float32) @ design
            odds -= odds.max(axis=0)
            own = odds.take(cells)
            total = np.exp(odds, out=odds).sum(axis=0)
            shrunk = coefficients * prior
            value = weights @ (np.log(total) - own) + np.vdot(shrunk, coefficients) / 2
            odds *= light / total
            odds -= seen
            gradient = (design @ odds.T).T + shrunk
            return value, (gradient * stretch).ravel()

        start = np.zeros((len(shares), len(basis)))
        if self.slopes is None or len(self.slopes) != len(basis):
            start[:, 0] = np.log(np.maximum(shares, 1 / rows)) * np.sqrt(rows)
        else:
            start = np.linalg.solve(basis, self.slopes).T
        # A gradient of 0.05 here is a twentieth of a standard error.
        found = minimise(loss, (start / stretch).ravel(), tolerance=0.05)
        self.slopes = basis @ (found.reshape(start.shape) * stretch).T

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Give the chance of each level in each row, under the last fit.

        Parameters
        ----------
        x : ndarray
            The encoded predictors, rows by features.
        """
        assert self.slopes is not None
        return _softmax(x, self.slopes[1:], self.slopes[0] + self.offsets)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a value for each row, as `ColumnModel.draw` describes."""
        return draw_levels(self.probabilities(x), rng)


class Discriminant:
    """Linear discriminant analysis, for columns with too many levels for a logit.

    Each level's mean is shrunk to the overall one, since most levels have few rows.
    """

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        level = y.astype(int)
        counts = np.bincount(level)[:, None]
        sums = np.zeros((len(counts), x.shape[1]))
        np.add.at(sums, level, x)
        centre = x.mean(axis=0)
        _, whiten = _whitening(x - (sums / np.maximum(counts, 1))[level])
        whiten *= np.sqrt(max(len(y) - len(counts), 1))
        totals = (sums - counts * centre) @ whiten
        between = (totals**2 / np.maximum(counts, 1) - 1).sum(axis=0) / len(y)
        precision = counts + 1 / np.maximum(between, 1e-4)
        means = totals / precision + rng.normal(size=totals.shape) / np.sqrt(precision)
        self.slopes = whiten @ means.T
        shares = np.log(rng.standard_gamma(counts[:, 0]) + 1e-300)
        self.intercepts = shares - (means**2).sum(axis=1) / 2 - centre @ self.slopes

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return _softmax(x, self.slopes, self.intercepts)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return draw_levels(self.probabilities(x), rng)


def _softmax(x: np.ndarray, slopes: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    odds = slopes.T @ x.T + intercepts[:, None]  # Sums over levels are quicker with levels first.
    odds = np.exp(odds - odds.max(axis=0))
    return (odds / odds.sum(axis=0)).T


LINEAR_MODELS = (BayesianLinear, MultinomialLogit, Discriminant)
