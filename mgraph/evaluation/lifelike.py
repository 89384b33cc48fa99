"""What real tables have and linear Gaussian ones lack: curves, skew, gates and totals."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from mgraph._runtime.deferred import stats
from mgraph._runtime.errors import MGraphError
from mgraph.graph.indicators import Indicator, Node

CURVES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda z: np.tanh(2 * z),
    lambda z: np.maximum(z, 0),
    np.square,
    lambda z: np.sin(2 * z),
)
"""Functions of a standardised parent: a plateau, a hinge, a U and a wave."""

SKEWS: tuple[Callable[[np.ndarray, float], np.ndarray], ...] = (
    lambda ranks, degree: np.exp((0.5 + degree) * special.ndtri(ranks)),
    lambda ranks, degree: special.gammaincinv(2 - 1.5 * degree, ranks),
    lambda ranks, degree: -special.gammaincinv(2 - 1.5 * degree, 1 - ranks),
)
"""Quantile functions, for a degree from 0 to 1: log-normal, gamma, and gamma below a ceiling."""

WEIGHTS = (0.4, 1.0)
PARTS = 3
"""A total is the sum of this many columns."""

Effect = Callable[[np.ndarray], np.ndarray]
"""From each variable's signal to the part of one variable that its parents explain."""


def curved_effect(
    parents: np.ndarray,
    is_number: np.ndarray,
    curves: float,
    interactions: float,
    rng: np.random.Generator,
) -> Effect:
    """A term for each parent, and perhaps the product of two, with weights of either sign."""
    shapes = [
        CURVES[rng.integers(len(CURVES))] if is_curved else np.positive
        for is_curved in (rng.random(len(parents)) < curves) & is_number[parents]
    ]
    weights = rng.uniform(*WEIGHTS, len(parents) + 1) * rng.choice([-1, 1], len(parents) + 1)
    pair = rng.permutation(len(parents))[:2]
    has_product = rng.random() < interactions and len(pair) == 2

    def effect(signals: np.ndarray) -> np.ndarray:
        # Without the limit, a square of a square would leave a few rows with all the variance.
        scores = [standardised(signals[parent]).clip(-4, 4) for parent in parents]
        terms = [shape(score) for shape, score in zip(shapes, scores, strict=True)]
        if has_product:
            terms.append(scores[pair[0]] * scores[pair[1]])
        total = np.zeros(signals.shape[1])
        for weight, term in zip(weights, terms, strict=False):
            total += weight * standardised(term)
        return total

    return effect


def skewed(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The values in the same order, with a skewed distribution."""
    ranks = (stats.rankdata(values) - 0.5) / len(values)
    return SKEWS[rng.integers(len(SKEWS))](ranks, rng.random()) * rng.uniform(0.5, 5)


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def add_gates_and_totals(
    complete: pd.DataFrame,
    data: pd.DataFrame,
    signals: dict[Node, np.ndarray],
    gates: int,
    totals: int,
    rng: np.random.Generator,
) -> tuple[list[tuple[Node, Node]], dict[Node, list[Node]]]:
    """Add the columns to both tables. Returns their edges, and the causes of their missingness."""
    edges: list[tuple[Node, Node]] = []
    missingness: dict[Node, list[Node]] = {}
    names = list(complete.columns)
    numbers = [n for n in names if complete[n].dtype.kind in "iuf"]
    if totals * PARTS > len(numbers):
        raise MGraphError(
            f"Each total needs {PARTS} columns of numbers, and the table has {len(numbers)} in "
            "all. Lower `totals`, or raise `variables`."
        )
    added = [f"{letter}{i + 1}" for letter in "QF" for i in range(gates)]
    if taken := set(names) & {*added, *(f"T{i + 1}" for i in range(totals))}:
        raise MGraphError(f"An added column is named {min(taken)}. Rename the one in `like`.")
    for_gates, for_totals = rng.spawn(2)

    for number, own in enumerate(for_gates.spawn(gates), 1):
        question, follow_up = f"Q{number}", f"F{number}"
        causes = [names[i] for i in own.choice(len(names), 2, replace=False)]
        share, weights = own.uniform(0.3, 0.7), own.uniform(*WEIGHTS, 2)
        leaning, answer = (
            weight * standardised(signals[cause]) + own.standard_normal(len(complete))
            for weight, cause in zip(weights, causes, strict=True)
        )
        applies = leaning > np.quantile(leaning, share)
        complete[question] = data[question] = np.where(applies, "yes", "no")
        complete[follow_up] = data[follow_up] = np.where(applies, answer, np.nan)
        edges += [(causes[0], question), (causes[1], follow_up)]
        missingness[follow_up] = [question]

    chosen = for_totals.permutation(len(numbers))[: totals * PARTS].reshape(totals, PARTS)
    for number, positions in enumerate(chosen, 1):
        total, parts = f"T{number}", [numbers[i] for i in positions]
        for table in (complete, data):
            table[total] = table[parts].sum(axis=1, skipna=False)
        edges += [(part, total) for part in parts]
        if incomplete := [Indicator(part) for part in parts if data[part].hasnans]:
            missingness[total] = [*incomplete]
    return edges, missingness
