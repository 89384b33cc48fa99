"""The curves and products that the outcome's model needs beside its lines.

A term is taken if it predicts the outcome, or else the exposure: one that is weak in the outcome
still biases the effect if it is strong in the exposure (Belloni, Chernozhukov and Hansen, 2014).
Terms are added one at a time, by score tests that allow for unequal spread.
"""

import itertools
from collections.abc import Mapping

import numpy as np
from scipy import special

from mgraph._runtime.errors import Name
from mgraph.effects.features import Parts, Term, features_of, matrix_of
from mgraph.effects.regression import regress, whitening
from mgraph.families.terms import ROWS_PER_FEATURE, WIDEST_PRODUCT

LEVEL = 0.05
"""The level of the test of each curve. The products are many, so they share one such level."""
MOST_PAIRED = 10
"""Products of two adjusters are tried among this many, those most correlated with the outcome."""


def choose_terms(
    parts: Mapping[Name, Parts], x: Name, y: np.ndarray, weights: np.ndarray, is_binary: bool
) -> tuple[list[Term], list[Term]]:
    """The terms of the adjusters alone, and those that hold the exposure `x`."""
    adjusters = [name for name in parts if name != x]
    lines: list[Term] = [((name, "line"),) for name in adjusters]
    own: list[Term] = [((x, "line"),)]

    def relevance(name: Name) -> float:
        centred = parts[name].line - parts[name].line.mean(axis=0)
        return float(np.sum((y @ centred) ** 2 / np.square(centred).sum(axis=0).clip(1e-12)))

    paired = sorted(adjusters, key=relevance, reverse=True)[:MOST_PAIRED]
    offered: list[Term] = [((name, "bends"),) for name in adjusters]
    offered += [((a, "factor"), (b, "factor")) for a, b in itertools.combinations(paired, 2)]
    with_exposure: list[Term] = [((x, "bends"),)]
    with_exposure += [((x, "line"), (name, "factor")) for name in adjusters]
    with_exposure += [((x, "line"), (name, "bends")) for name in paired]
    blocks = {
        term: features_of(term, parts)
        for term in offered + with_exposure
        if 0 < _width(term, parts) <= (np.inf if len(term) == 1 else 2 * WIDEST_PRODUCT)
    }

    matrix = matrix_of(lines + own, parts)
    # A rare outcome has as much to say as a few times its events.
    rows = min(len(y), 3 * y.sum(), 3 * (1 - y).sum()) if is_binary else len(y)
    room = rows / ROWS_PER_FEATURE - matrix.shape[1]
    fit = regress(matrix, y, weights, is_binary)
    working = (fit.residuals / fit.derivatives)[:, None]
    chosen = _forward(working, matrix, blocks, weights * fit.derivatives, room)

    shared = lines + [term for term in chosen if term in offered]
    room -= sum(blocks[term].shape[1] for term in chosen)
    left = {term: blocks[term] for term in blocks if term in offered and term not in chosen}
    shared += _forward(parts[x].line, matrix_of(shared, parts), left, weights, room)
    return shared, own + [term for term in chosen if term in with_exposure]


def _width(term: Term, parts: Mapping[Name, Parts]) -> int:
    return int(np.prod([getattr(parts[name], part).shape[1] for name, part in term]))


def _forward(
    responses: np.ndarray,
    matrix: np.ndarray,
    blocks: Mapping[Term, np.ndarray],
    weights: np.ndarray,
    room: float,
) -> list[Term]:
    """Add the clearest of the `blocks` to a regression on `matrix`, while any is clear and fits."""
    root, ones = np.sqrt(weights / weights.mean())[:, None], np.ones(len(weights))

    def orthonormal(block: np.ndarray) -> np.ndarray:
        return block @ whitening(block, ones) / np.sqrt(len(block))

    def less(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """An orthonormal basis for what is new in an orthonormal block."""
        block = block - basis @ (basis.T @ block)
        values, vectors = np.linalg.eigh(block.T @ block)
        return block @ (vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8]))

    chosen: list[Term] = []
    left = {term: orthonormal(block * root) for term, block in blocks.items()}
    residuals, newest = orthonormal(responses * root), orthonormal(matrix * root)
    while True:
        residuals = less(residuals, newest)
        left = {term: less(block, newest) for term, block in left.items()}
        left = {term: block for term, block in left.items() if 0 < block.shape[1] <= room}
        if not (left and residuals.size):
            return chosen
        surplus = {
            term: _clarity(block, residuals)
            + special.ndtri(LEVEL / (len(blocks) if term[1:] else 1))
            for term, block in left.items()
        }
        best = max(surplus, key=surplus.__getitem__)
        if surplus[best] < 0:
            return chosen
        chosen.append(best)
        newest = left.pop(best)
        room -= newest.shape[1]


def _clarity(block: np.ndarray, residuals: np.ndarray) -> float:
    """The score statistic as a z-score (Wilson and Hilferty), since a p-value would underflow."""
    squares = (block.T @ residuals) ** 2 / (np.square(block).T @ np.square(residuals) + 1e-30)
    spread = 2 / (9 * squares.size)
    return float((np.cbrt(squares.mean()) - 1 + spread) / np.sqrt(spread))
