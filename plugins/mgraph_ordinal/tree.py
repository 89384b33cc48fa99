"""Ordinal trees: CART with the impurity Σ C(k, l) p_k p_l, where C is the cost of a miss.

Each cost is the variance of some coding of the levels, so a regression tree on that coding is an
ordinal tree.
"""

import numpy as np

import mgraph
from mgraph_ordinal.index import AdditiveIndex
from mgraph_ordinal.pruning import cross_validate, grow, prune

TUNED_FITS = (1, 5)
"""The first fit sees random values in other columns' holes, so it is tuned once more, later."""
SPARE_DEPTH = 2
"""A split can be worth keeping only for those beneath it, so trees grow past the tuned depth."""


def level_outputs(scores: np.ndarray, cost: str) -> np.ndarray:
    """A row for each level, such that the squared distance between two rows is their cost."""
    if cost == "quadratic":
        return scores[:, None]
    return np.sqrt(np.diff(scores)) * (scores[:, None] <= scores[:-1])


class PrunedTree:
    """What both ways to fill share: a tree, tuned now and then, and the levels in its leaves."""

    def __init__(self, scores: np.ndarray, cost: str) -> None:
        self.scores, self.outputs = scores, level_outputs(scores, cost)
        self.fits = 0

    def grow(
        self, x: np.ndarray, level: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.fits += 1
        if self.fits in TUNED_FITS:
            self.penalty, self.depth = cross_validate(x, self.outputs[level], rng)
        self.tree = grow(x, self.outputs[level], rng, weights, self.depth + SPARE_DEPTH)
        self.stand_in = prune(self.tree, np.array([self.penalty]))[:, 0]

    def leaves(self, x: np.ndarray) -> np.ndarray:
        return self.stand_in[self.tree.apply(x)]

    def tally(self, leaves: np.ndarray, level: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weight of each level (column) in each leaf (row)."""
        totals = np.zeros((len(self.stand_in), len(self.scores)))
        np.add.at(totals, (leaves, level), weights)
        return totals


class LabellingTree(PrunedTree):
    """The paper's tree. A cell gets the level with the least expected cost in its leaf."""

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        level, weights = y.astype(int), np.ones(len(y))
        self.grow(x, level, weights, rng)
        costs = ((self.outputs[:, None] - self.outputs) ** 2).sum(axis=2)
        self.labels = (self.tally(self.leaves(x), level, weights) @ costs).argmin(axis=1)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.labels[self.leaves(x)]


class DrawingTree(PrunedTree):
    """A tree grown on a bootstrap sample. A cell gets the level of an observed row in its leaf.

    A few axis-parallel splits cannot add up several causes. They split on any column that is a
    proxy for the sum, and the draws then show a dependence on it that the data lack. So the tree
    is also offered the sum itself, as an `AdditiveIndex`.
    """

    def fit(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        level, rows = y.astype(int), len(y)
        resampled = np.bincount(rng.integers(rows, size=rows), minlength=rows).astype(float)
        self.index = AdditiveIndex(x, self.scores[level], resampled)
        x = self.index.appended_to(x)
        self.grow(x, level, resampled, rng)
        # The splits overfit the rows that chose them, so every observed row is a donor, under new
        # weights. These are never zero, so a level that the sample lacks can still be drawn.
        self.donors = self.tally(self.leaves(x), level, rng.standard_exponential(rows))

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return mgraph.draw_levels(self.donors[self.leaves(self.index.appended_to(x))], rng)
