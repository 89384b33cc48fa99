"""EM for the mean and covariance (Dempster, Laird and Rubin, 1977), and imputation from it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import mgraph
from mgraph_gaussian.conditional import Parameters
from mgraph_gaussian.model import NormalModel, check_ridge

TOLERANCE = 0.05
"""EM stops once the distance left to its limit is below this many standard errors."""


class Fit(NamedTuple):
    parameters: Parameters
    iterations: int
    converged: bool
    #: The rate of convergence, which equals the largest fraction of missing information.
    rate: float


def fit_em(
    model: NormalModel,
    max_iterations: int,
    weights: np.ndarray | None = None,
    start: Parameters | None = None,
) -> Fit:
    """Fit the mean and precision by EM. `weights` on the rows give a bootstrap fit."""
    is_weighted = weights is not None
    weights = np.ones(model.rows) if weights is None else weights / weights.mean()
    roots = np.sqrt(weights)[:, None]
    parameters = start or Parameters(np.zeros(model.width), np.eye(model.width))
    features, covariance = model.start.copy(), np.linalg.inv(parameters.precision)
    weighted = np.empty_like(features) if is_weighted else features
    step, rate = np.inf, 0.0
    for iteration in range(1, max_iterations + 1):
        spread = model.holes.expect(features, parameters, weights)
        mean = weights @ features / model.rows
        if is_weighted:
            np.multiply(features, roots, out=weighted)
        scatter = weighted.T @ weighted - model.rows * np.outer(mean, mean) + spread
        before, covariance = covariance, (scatter + model.prior) / (model.rows + model.ridge)
        # Measured in the model's own units, so that a nearly collinear direction counts in full.
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        moves = whiten @ (covariance - before) @ whiten.T, whiten @ (mean - parameters.mean)
        last, step = step, max(*(float(np.linalg.norm(move, 2)) for move in moves), 1e-300)
        parameters, rate = Parameters(mean, whiten.T @ whiten), min(step / last, 0.999)
        if start is None:
            model.fit_prior(parameters.precision)
        # The limit is step / (1 − rate) away, and a standard error is 1 / √(rows (1 − rate)).
        if step < 1e-10 or (iteration > 2 and step < TOLERANCE * np.sqrt((1 - rate) / model.rows)):
            return Fit(parameters, iteration, True, rate if step > 1e-10 else 0.0)
        if mgraph.should_hurry():
            break
    return Fit(parameters, iteration, False, rate)


class EM:
    """Each table is drawn under an EM fit to a Bayesian bootstrap of the rows.

    `fill="mean"` fills in conditional means under the one fit instead. That inflates
    correlations, so it is not proper.
    """

    kinds = ("continuous",)
    assumptions = "Missing at random; jointly normal."
    wants_mgraph = False

    def __init__(
        self, ridge: float | None = None, fill: str = "draw", max_iterations: int = 300
    ) -> None:
        check_ridge(ridge)
        mgraph.check_whole("max_iterations", max_iterations, 1)
        mgraph.check_known("fill", [fill], ("draw", "mean"))
        self.ridge, self.proper, self.max_iterations = ridge, fill == "draw", max_iterations

    def covariance(self, table: mgraph.IncompleteTable) -> np.ndarray:
        """The fitted covariance of the columns, each as `table.encode` gives it."""
        fit = fit_em(NormalModel(table, self.ridge), self.max_iterations)
        if not fit.converged:
            table.note(f"EM was stopped after {fit.iterations} iterations.")
        return np.linalg.inv(fit.parameters.precision)

    def draw(
        self,
        table: mgraph.IncompleteTable,
        m: int,
        rng: np.random.Generator,
        learned: mgraph.MGraph | None = None,
    ) -> Iterator[np.ndarray]:
        model = NormalModel(table, self.ridge)
        fit = fit_em(model, self.max_iterations)
        text = (
            f"EM {'converged in' if fit.converged else 'did not converge in'} {fit.iterations} "
            f"iterations. Up to {fit.rate:.0%} of the information is missing."
        )
        if not fit.converged:
            text += " Raise `max_iterations` or any `time_limit`, or leave out sparse columns."
            text = mgraph.Note("not-converged", text, severity="warning", iterations=fit.iterations)
        table.note(text)

        def tables(stream: np.random.Generator) -> Iterator[np.ndarray]:
            features = model.start.copy()
            while True:
                if self.proper:
                    weights = np.asarray(stream.exponential(size=model.rows))
                    refit = fit_em(model, self.max_iterations, weights, fit.parameters)
                    model.holes.draw(features, refit.parameters, stream)
                else:
                    model.holes.expect(features, fit.parameters, np.ones(model.rows))
                yield model.completed(features)

        return mgraph.interleave([tables(stream) for stream in rng.spawn(4)], m)
