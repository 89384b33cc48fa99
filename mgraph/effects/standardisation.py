"""Standardisation: predict every row's outcome at each exposure, and average the differences.

The variance is by linearisation. A row has an influence through the fitted model, and another
through its own place in the average. Those are summed as the sampling design says.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgraph._runtime.errors import MGraphError, Name
from mgraph.effects.features import Adjuster, Amount, Levels, Parts, matrix_of
from mgraph.effects.regression import regress, respond, whitening
from mgraph.effects.selection import choose_terms
from mgraph.stats.linearisation import cluster_deviations
from mgraph.table.column import Column
from mgraph.table.design import Design
from mgraph.table.table import spread_rows

SAMPLED_ROWS = 20_000
"""In a table of over twice this many rows, the terms are chosen on a sample."""
DETERMINED = 1e-6
SPARE_ROWS = 3
NUISANCE = "the subjects' levels and the trend"


@dataclass(frozen=True)
class Rows:
    """The rows of one completed table in which the exposure and the outcome apply."""

    exposure: Column
    outcome: Column
    adjusters: Sequence[Column]
    #: Further numbers to adjust for, which are known to act as lines.
    nuisance: Sequence[Column]
    design: Design | None
    #: The rows that the model is fitted to. The average is over all.
    is_fitted: np.ndarray


class Estimate(NamedTuple):
    """Each array has an entry for each contrast."""

    values: np.ndarray
    variances: np.ndarray
    degrees: np.ndarray


class OutcomeModel:
    """The form of the model. It is chosen on one completed table, and fitted to each."""

    def __init__(self, rows: Rows, exposure: Levels | Amount) -> None:
        self.exposure, self.x = exposure, rows.exposure.name
        self.adjusters = [Adjuster(column) for column in rows.adjusters]
        outcome = rows.outcome
        self.is_binary = outcome.kind == "binary"
        self.low, self.reach = outcome.values.min(), np.ptp(outcome.values) or 1.0
        #: A risk has no units, whatever two numbers the outcome has.
        self.unit = (1.0 if self.is_binary else self.reach) / exposure.unit

        self._straight: set[Name] = set()
        fitted = np.flatnonzero(rows.is_fitted)
        some = fitted[spread_rows(len(fitted), SAMPLED_ROWS)]
        parts, weights = self._parts(rows, some), _weights(rows)[some]
        response = self._response(rows)[some]
        self.shared, self.own = choose_terms(parts, self.x, response, weights, self.is_binary)
        terms = self.shared + self.own
        self._straight = parts.keys() - {n for term in terms for n, part in term if part != "line"}
        #: The least share of the variance of an exposure's feature that the adjusters leave.
        self.overlap = self._overlap(self._parts(rows, fitted), _weights(rows)[fitted])

    def added_terms(self) -> list[str]:
        """The curves and products, in words."""
        terms = [term for term in self.shared + self.own if term[-1][1] != "line"]
        words = (
            " × ".join(str(name) for name, _ in term) if term[1:] else f"a curve in {term[0][0]}"
            for term in terms
        )
        return list(dict.fromkeys(words))

    def _parts(self, rows: Rows, some: np.ndarray | slice = slice(None)) -> dict[Name, Parts]:
        pairs = zip(self.adjusters, rows.adjusters, strict=True)
        parts = {
            column.name: coding.parts(column.values[some], column.name in self._straight)
            for coding, column in pairs
        }
        if rows.nuisance:
            lines = np.column_stack([column.values[some] for column in rows.nuisance])
            parts[NUISANCE] = Parts(lines, lines[:, :0], lines[:, :0])
        return parts | {self.x: self.exposure.parts(rows.exposure.values[some])}

    def _response(self, rows: Rows) -> np.ndarray:
        return (rows.outcome.values - self.low) / self.reach

    def _overlap(self, parts: dict[Name, Parts], weights: np.ndarray) -> float:
        matrix, own = matrix_of(self.shared, parts), parts[self.x].line
        basis, shares = matrix @ whitening(matrix, weights), weights / weights.sum()
        names = ", ".join(str(name) for name in parts if name != self.x) or "nothing"
        if (needed := basis.shape[1] + own.shape[1] + SPARE_ROWS) > len(own):
            raise MGraphError(
                f"Adjusting for {names} takes {needed} rows, and only {len(own)} are usable."
            )
        centred = own - shares @ own
        white = centred @ whitening(centred, weights)
        left = white - basis @ ((basis.T * shares) @ white)
        overlap = np.linalg.eigvalsh((left.T * shares) @ left).min(initial=1)
        if overlap < DETERMINED or white.shape != own.shape:
            raise MGraphError(
                f"{self.x} does not vary among rows that agree in {names}, so its effect cannot be "
                "told from theirs. Leave out a column that determines it."
            )
        return float(overlap)

    def estimate(self, rows: Rows) -> Estimate:
        parts, weights = self._parts(rows), _weights(rows)
        shared = matrix_of(self.shared, parts)
        matrix = np.hstack([shared, matrix_of(self.own, parts)[:, 1:]])
        in_fit, shares = weights * rows.is_fitted, weights / weights.sum()
        fit = regress(matrix, self._response(rows), in_fit, self.is_binary)
        slopes, own_slopes = np.split(fit.slopes, [shared.shape[1]])

        base, means, gradients = shared @ slopes, [], []
        for values in self.exposure.settings(rows.exposure.values):
            own = matrix_of(self.own, parts | {self.x: self.exposure.parts(values)})[:, 1:]
            mean, derivatives = respond(base + own @ own_slopes, self.is_binary)
            means.append(mean)
            gradients.append(
                np.append((shares * derivatives) @ shared, (shares * derivatives) @ own)
            )
        differences = (np.array(means[1:]) - means[0]) * self.unit
        estimates = differences @ shares

        solved = matrix @ fit.inverse
        pulls = (np.array(gradients[1:]) - gradients[0]) @ solved.T * in_fit
        # A row pulls the fit towards itself, which shrinks its residual (the variance is HC2).
        leverage = np.einsum("ij,ij->i", solved, matrix) * in_fit * fit.derivatives
        influence = pulls * (self.unit * fit.residuals / np.sqrt((1 - leverage).clip(1e-3)))
        influence += (differences - estimates[:, None]) * shares
        # Satterthwaite's degrees of freedom are few if a few rows decide the estimate.
        squares = np.square(pulls / np.abs(pulls).max(axis=1, keepdims=True).clip(1e-300))
        degrees = squares.sum(axis=1) ** 2 / np.square(squares).sum(axis=1).clip(1)
        most = rows.is_fitted.sum() - fit.rank
        if rows.design:
            influence = cluster_deviations(influence, rows.design.layout)
            most = min(most, rows.design.degrees)
        return Estimate(estimates, np.square(influence).sum(axis=1), degrees.clip(1, max(most, 1)))


def _weights(rows: Rows) -> np.ndarray:
    return rows.design.weights if rows.design else np.ones(len(rows.is_fitted))
