"""The family of a number: a sum of terms plus noise, on the column's scale.

The noise is normal unless the residuals clearly show otherwise. It then has their own law.
"""

from collections.abc import Sequence

import numpy as np

from mgraph.families.nodes import Cells
from mgraph.families.protocol import PER_PARAMETER, PROPOSALS, Family, Proposal, Pull
from mgraph.families.terms import Predictor, design, features, ridged
from mgraph.stats.lookup import add_up
from mgraph.stats.noise import Noise
from mgraph.table.scale import Scale

OVERSHOOT = 0.5
"""Each refit moves the slopes this much further than least squares would. Imputed cells hold the
slopes back, and over-relaxation makes up for some of that (Salakhutdinov and Roweis, 2003)."""


class Gaussian(Family):
    slopes: np.ndarray | None = None
    #: Each cluster's effect on the column, if the design has clusters that differ.
    intercepts: np.ndarray | None = None

    @staticmethod
    def suits(scale: Scale, is_tabular: bool) -> bool:
        return scale.classes is None

    def fit(self, cells: Cells) -> None:
        response, matrix = self._points(cells), design(self.terms, cells)
        scaled = cells.scaled(matrix)
        products, shared = scaled @ scaled.T, scaled @ cells.scaled(response[None])[0]
        # The prior matters when there are few rows for the features, and fades fast as they grow.
        slopes = np.linalg.solve(ridged(products, len(matrix) ** 2 / cells.count), shared)
        noise = response - slopes.astype(np.float32) @ matrix
        left = float(noise @ noise)
        if (sampling := cells.sampling) and sampling.between:
            self.intercepts, variance = sampling.intercepts(noise)
            left = variance * cells.count
            noise = noise - self.intercepts.take(sampling.design.clusters)
        elif sampling:
            left = float(sampling.design.weights @ noise**2)
        self.variance = max(left / max(cells.count - len(matrix) / 2, 1), 1e-6)
        self.noise = Noise.unless_normal(noise * self.variance**-0.5)
        self.score = -cells.count * np.log(self.variance) - PER_PARAMETER * len(matrix)
        if self.slopes is not None:
            slopes += OVERSHOOT * (slopes - self.slopes)
        self.slopes, self.predictor = slopes, Predictor(self.terms, slopes[None])

    def log_likelihood(self, cells: Cells) -> np.ndarray:
        noise = self._points(cells) - self._mean(cells)
        if self.noise:
            return self.noise.log_density(noise * self.variance**-0.5)
        return noise * noise * (-0.5 / self.variance)

    def pull(self, parent: int, cells: Cells) -> Pull:
        assert self.slopes is not None
        # The features are orthonormal, so squared slopes give the variance of what is not a line.
        slope, bend, start = 0.0, 0.0, 1
        for term in self.terms:
            if parent in term.parents:
                own = self.slopes[start : start + term.width]
                slope, own = (own[0], own[1:]) if len(term.parents) == 1 else (slope, own)
                bend += own @ own
            start += term.width
        left = self._points(cells) - self._mean(cells)[0]
        add_up(self.predictor.effects[parent], cells[parent], left[None])
        weight: np.ndarray | float = float(slope / (self.variance + 2 * bend))
        if (applies := cells.applies(self.child, self.scale)) is not None:
            weight = np.float32(weight) * applies
        return Pull(float(slope) * weight, left * weight, not (bend or self.noise))

    def propose(
        self, cells: Cells, children: Sequence[Family], rng: np.random.Generator
    ) -> Proposal:
        """Draw from the normal law that the parents and the linear part of each child give."""
        precision, shift = 1 / self.variance, self._mean(cells)[0] / self.variance
        others: list[Family] = []
        guides = []
        if self.noise:  # The normal law then only guides, and the true one is weighed like a child.
            others, guides = [self], [Pull(precision, shift, False)]
        for child in children:
            if pull := child.pull(self.child, cells):
                precision, shift = precision + pull.precision, shift + pull.shift
                guides += [] if pull.is_exact else [pull]
            if not (pull and pull.is_exact):
                others.append(child)
        noise = rng.standard_normal((PROPOSALS if others else 1, cells.count), np.float32)
        drawn, grid = shift / precision + noise * precision**-0.5, self.scale.basis[0]
        step = float(grid[1] - grid[0])
        places = drawn * (1 / step) + (0.5 - float(grid[0]) / step)
        # A proposal beyond the grid is refused, or such proposals would pile up at its ends.
        is_outside = (places < 0) | (places >= self.scale.closed)
        codes = np.empty((1 + len(places), cells.count), int)
        codes[:] = cells[self.child]
        np.copyto(codes[1:], places, "unsafe", ~is_outside)
        if not others:
            return Proposal(codes[1:], 0.0, others)
        weights = np.zeros(codes.shape, np.float32)
        weights[1:][is_outside] = -np.inf
        if guides:  # A guide was an approximation, so its child's true likelihood takes its place.
            points = features(self.scale.basis[:1], codes)[0]
            for guide in guides:
                weights += points * (guide.precision / 2 * points - guide.shift)
        return Proposal(codes, weights, others)

    def _mean(self, cells: Cells) -> np.ndarray:
        """Candidates by rows."""
        mean = self.predictor(cells)[0]
        if self.intercepts is None or cells.sampling is None:
            return mean
        return mean + self.intercepts.take(cells.sampling.design.clusters)

    def _points(self, cells: Cells) -> np.ndarray:
        return features(self.scale.basis[:1], cells[self.child])[0]
