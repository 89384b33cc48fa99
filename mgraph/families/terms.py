"""The terms through which parents enter a regression: lines, curves and products."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgraph.families.nodes import Cells
from mgraph.stats.lookup import add_up, look_up
from mgraph.table.scale import Scale

WIDEST_PRODUCT = 12
ROWS_PER_FEATURE = 10
RIDGE = 1e-5
"""For each row. It keeps a regression on collinear features solvable."""


@dataclass(frozen=True, slots=True)
class Term:
    """Some features of one parent, or each product of the features of two."""

    parents: tuple[int, ...]
    #: For each of those parents, features by codes.
    bases: tuple[np.ndarray, ...]
    width: int

    @classmethod
    def of(cls, scales: Sequence[Scale], parent: int, stop: int | None, start: int = 0) -> "Term":
        return cls.on(parent, scales[parent].basis[start:stop])

    @classmethod
    def on(cls, parent: int, basis: np.ndarray) -> "Term":
        return cls((parent,), (basis,), len(basis))

    def times(self, other: "Term") -> "Term":
        return Term(
            self.parents + other.parents, self.bases + other.bases, self.width * other.width
        )


def features(basis: np.ndarray, codes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Features by rows, or by candidates by rows if `codes` has candidates."""
    out = np.empty((len(basis), *codes.shape), np.float32) if out is None else out
    if codes.ndim == 1:
        look_up(basis, codes, out)
    else:
        look_up(basis, codes.ravel(), out.reshape(len(basis), -1))
    return out


def design(terms: Sequence[Term], cells: Cells) -> np.ndarray:
    """A row of ones, and then each term's features."""
    matrix, start = np.empty((1 + sum(term.width for term in terms), cells.count), np.float32), 1
    matrix[0] = 1
    for term in terms:
        out, start = matrix[start : start + term.width], start + term.width
        if len(term.parents) == 1:
            features(term.bases[0], cells[term.parents[0]], out)
        else:
            a, b = (
                features(basis, cells[j]) for j, basis in zip(term.parents, term.bases, strict=True)
            )
            np.multiply(a[:, None], b, out=out.reshape(len(a), len(b), cells.count))
    return matrix


def ridged(products: np.ndarray, prior: float = 0.0) -> np.ndarray:
    """The products of a design's features, with `prior` imaginary rows that shrink the slopes."""
    products = products.astype(float, order="C")
    diagonal = products.reshape(-1)[:: len(products) + 1]
    diagonal[1:] += prior + RIDGE * np.maximum(diagonal[1:], diagonal[0])
    diagonal[0] += 1e-12
    return products


def residuals(responses: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """What least squares on a design leaves of each response."""
    slopes = np.linalg.solve(ridged(matrix @ matrix.T), matrix @ responses.T)
    return responses - np.dot(slopes.T.astype(np.float32), matrix)


def whitened(responses: np.ndarray, rows: int, split: int = 0) -> np.ndarray:
    """Responses of mean 0, made uncorrelated and of variance 1. The first stays first.

    Those before `split` are whitened apart from the rest.
    """
    covariance = np.divide(responses @ responses.T, rows, dtype=float)
    covariance[split:, :split] = 0
    diagonal = covariance.reshape(-1)[:: len(covariance) + 1]
    diagonal += 1e-3 * diagonal + 1e-7
    return np.dot(np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32), responses)


def choose_terms(
    scales: Sequence[Scale], child: int, parents: Sequence[int], cells: Cells, is_rich: bool
) -> list[Term]:
    """A line for each parent, and the curves that the rows support.

    A rich model may also have sharper bends, and products of two parents. A term is kept if its
    Wald statistic in the full least-squares fit is three standard deviations above chance.
    """
    chosen = {j: Term.of(scales, j, scales[j].line) for j in parents}
    # Each option is the features that it adds, and the term that would hold them.
    options = [
        (Term.of(scales, j, scales[j].curve, scales[j].line), Term.of(scales, j, scales[j].curve))
        for j in parents
    ]
    if is_rich:
        options += [
            (Term.of(scales, j, None, scales[j].curve), Term.of(scales, j, None)) for j in parents
        ]
        products = itertools.starmap(Term.times, itertools.combinations(chosen.values(), 2))
        options += [(term, term) for term in products if term.width <= WIDEST_PRODUCT]
    options = [option for option in options if option[0].width]
    room = cells.count / ROWS_PER_FEATURE - sum(term.width for term in chosen.values())
    options = options[: np.searchsorted(np.cumsum([added.width for added, _ in options]), room)]
    if not options:
        return [*chosen.values()]

    matrix = design([*(added for added, _ in options), *chosen.values()], cells)
    response = features(scales[child].basis[: scales[child].line], cells[child])
    matrix, response = cells.scaled(matrix), cells.scaled(response)
    inverse, shared = np.linalg.inv(ridged(matrix @ matrix.T)), matrix @ response.T
    slopes = inverse @ shared
    left = (response * response).sum(axis=1) - (slopes * shared).sum(axis=0)
    slopes /= np.sqrt(np.maximum(left / (cells.count - len(matrix)), 1e-9))
    if cells.sampling:
        slopes /= np.sqrt(cells.sampling.design.kish)
    interactions, start = [], 1
    for added, term in options:
        own, start = slice(start, start + added.width), start + added.width
        wald = np.vdot(slopes[own], np.linalg.solve(inverse[own, own], slopes[own]))
        if wald > slopes[own].size + 3 * np.sqrt(2 * slopes[own].size):
            if len(term.parents) > 1:
                interactions.append(term)
            else:
                chosen[term.parents[0]] = term
    return [*chosen.values(), *interactions]


class Predictor:
    """A fitted sum of terms, for each of a child's linear predictors."""

    def __init__(self, terms: Sequence[Term], slopes: np.ndarray) -> None:
        """`slopes` has a row for each predictor, and a column for each feature of the design."""
        self.intercept, start = slopes[:, :1].astype(np.float32), 1
        #: For each parent, its effect on each predictor, by code.
        self.effects: dict[int, np.ndarray] = {}
        #: For each product, its slopes by predictor and by the features of its two parents.
        self.products: list[tuple[Term, np.ndarray]] = []
        for term in terms:
            own, start = slopes[:, start : start + term.width], start + term.width
            if len(term.parents) == 1:
                self.effects[term.parents[0]] = np.dot(own, term.bases[0])
            else:
                own = own.reshape(len(own), len(term.bases[0]), -1).astype(np.float32)
                self.products.append((term, own))

    def __call__(self, cells: Cells) -> np.ndarray:
        """Predictors by candidates by rows."""
        total = np.empty((len(self.intercept), cells.count), np.float32)
        total[:], varying = self.intercept, []
        for parent, effect in self.effects.items():
            if (codes := cells[parent]).ndim == 1:
                add_up(effect, codes, total)
            else:
                varying.append(features(effect, codes))
        for term, slopes in self.products:
            # The parent with candidates, if there is one, comes second.
            step = -1 if cells[term.parents[0]].ndim > 1 else 1
            one, other = (
                features(b, cells[j])
                for j, b in zip(term.parents[::step], term.bases[::step], strict=True)
            )
            slopes = (slopes.swapaxes(1, 2) if step == 1 else slopes).reshape(-1, len(one))
            by_row = np.dot(slopes, one).reshape(len(total), len(other), -1)
            if other.ndim == 2:
                total += np.einsum("pfr,fr->pr", by_row, other)
            else:
                varying.append(np.einsum("pfr,fcr->pcr", by_row, other))
        return sum(varying, total[:, None])
