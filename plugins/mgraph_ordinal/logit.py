"""The cumulative logit model: logit P(Y ≤ j) = cut_j − x·slopes.

Parameters are one vector, the cuts and then the slopes. With a normal prior on the slopes the
log posterior is strictly concave, so it has one finite mode even where predictors are collinear
or separate the levels, and Newton's method finds it.
"""

import numpy as np
from scipy import linalg, sparse, special

import mgraph

TOLERANCE = 1e-3
"""The length, in standard errors, of a Newton step too short to take."""
HALVINGS = 30


class NoFit(ArithmeticError):
    """Newton's method did not reach the mode."""


class Posterior:
    """The log posterior given rows in which every level occurs."""

    def __init__(self, x: np.ndarray, level: np.ndarray) -> None:
        self.x, self.level, self.cuts = x, level, int(level.max())
        rows, width = x.shape
        # A spread of 2.5 for each slope, narrower where there are few rows for each predictor.
        self.ridge = 1 / 2.5**2 + width * min(1, width / rows) / 9
        is_level = sparse.csr_array((np.ones(rows), (level, np.arange(rows))))
        self.is_below, self.is_above = is_level[:-1], is_level[1:]  # Rows beside each cut.

    def start(self) -> np.ndarray:
        """The mode when all slopes are zero."""
        shares = np.cumsum(np.bincount(self.level))[:-1] / len(self.level)
        return np.append(special.logit(shares), np.zeros(self.x.shape[1]))

    def _bounds(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's level as an interval of logistic noise: its two ends, and its width."""
        edges = np.concatenate([[-np.inf], parameters[: self.cuts], [np.inf]])
        shift = self.x @ parameters[self.cuts :]
        return edges[self.level] - shift, edges[self.level + 1] - shift, np.diff(edges)[self.level]

    def value(self, parameters: np.ndarray) -> float:
        low, high, width = self._bounds(parameters)
        if not (width > 0).all():
            return -np.inf
        # F(high) − F(low) as a product, which does not cancel to zero in the tails.
        logs = special.log_expit(high) + special.log_expit(-low) + np.log(-np.expm1(-width))
        return logs.sum() - self.ridge * np.sum(parameters[self.cuts :] ** 2) / 2

    def derivatives(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and minus the Hessian."""
        low, high, width = self._bounds(parameters)
        x, below, above = self.x, self.is_below, self.is_above
        under, over = special.expit(low), special.expit(-high)
        push = np.exp(-width) / -np.expm1(-width)
        by_cuts = below @ (over + push) - above @ (under + push)
        by_slopes = (under - over) @ x - self.ridge * parameters[self.cuts :]

        at_low, at_high, between = under * (1 - under), over * (1 - over), push * (1 + push)
        neighbours = np.diag((above @ between)[:-1], 1)
        cuts = np.diag(below @ (at_high + between) + above @ (at_low + between))
        mixed = -(below * at_high + above * at_low) @ x
        weighted = x * np.sqrt(at_low + at_high)[:, None]
        slopes = weighted.T @ weighted + self.ridge * np.eye(x.shape[1])
        curvature = np.block([[cuts - neighbours - neighbours.T, mixed], [mixed.T, slopes]])
        return np.append(by_cuts, by_slopes), curvature


def find_mode(
    posterior: Posterior, start: np.ndarray, max_iter: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mode, and the upper Cholesky factor of the curvature there."""
    parameters, value = start, posterior.value(start)
    for _ in range(max_iter):
        gradient, curvature = posterior.derivatives(parameters)
        try:
            factor = linalg.cholesky(curvature)
        except ValueError as error:  # Singular, or not finite.
            raise NoFit("its curvature is singular") from error
        step = linalg.cho_solve((factor, False), gradient)
        if gradient @ step < TOLERANCE**2:
            return parameters, factor
        for size in 0.5 ** np.arange(HALVINGS):
            if (reached := posterior.value(parameters + size * step)) >= value:
                break
        else:
            raise NoFit("no step improves it")
        parameters, value = parameters + size * step, reached
    raise NoFit(f"it did not converge within max_iter={max_iter}")


class CumulativeLogit:
    """A column model, which hands over to `fallback` for each fit that fails."""

    def __init__(
        self,
        variable: mgraph.Variable,
        fallback: mgraph.ColumnModel,
        *,
        proper: bool,
        max_iter: int,
    ) -> None:
        self.variable, self.fallback = variable, fallback
        self.proper, self.max_iter = proper, max_iter
        self.mode: np.ndarray | None = None

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        self.levels, level = np.unique(y, return_inverse=True)
        posterior = Posterior(x, level)
        # Only imputed predictors change between sweeps, so the last mode is a step or two away.
        start = posterior.start() if self.mode is None else self.mode
        try:
            self.mode, factor = find_mode(posterior, start, self.max_iter)
        except NoFit as reason:
            self.mode = None
            self.variable.note(f"the cumulative logit failed ({reason}), so a tree imputed it.")
            self.fallback.fit(x, y, rng)
            return
        parameters = self.mode
        if self.proper:
            parameters = parameters + linalg.solve_triangular(factor, rng.normal(size=len(factor)))
        # The normal approximation can swap the two cuts around a rare level.
        self.cuts, self.slopes = np.sort(parameters[: posterior.cuts]), parameters[posterior.cuts :]

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        cumulative = special.expit(self.cuts - (x @ self.slopes)[:, None])
        return np.diff(cumulative, axis=1, prepend=0, append=1)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.mode is None:
            return self.fallback.draw(x, rng)
        chances = self.probabilities(x)
        return self.levels[mgraph.draw_levels(chances, rng) if self.proper else chances.argmax(1)]
