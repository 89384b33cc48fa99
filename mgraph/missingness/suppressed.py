"""Causes of missingness that hide each other.

If a value is missing where one measure exceeds another, and the two are correlated, neither shows
alone, and a skeleton search drops both. An indicator has no effects, so a column that depends on it
given its other causes and any further column is a cause too. This grows the set of causes in that
way, and then shrinks it (Margaritis and Thrun, 2000).
"""

from collections.abc import Callable

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph.independence.questions import Ask, padded
from mgraph.table.table import Table

PARTNERS, TESTED = 3, 3
"""Each column is screened beside the few that are most like it, and the best pairs are tested."""
WORTH_TESTING = 3.5
"""The screen's z. It rests on pairwise correlations, so it only says what to test."""
ROUNDS = 3


def with_suppressed(
    table: Table,
    causes: dict[int, list[int]],
    offered: np.ndarray,
    ask_about: Callable[[np.ndarray], Ask],
    alpha: float,
) -> dict[int, list[int]]:
    """Complete each indicator's `causes` from the columns that its row of `offered` marks.

    `ask_about(columns)` gives a test for questions among those columns.
    """
    if should_hurry():
        return causes
    correlation = _correlations(table)
    likeness = np.abs(correlation - np.eye(len(table))) * offered.any(axis=0)
    partners = np.argsort(-likeness, axis=1)[:, :PARTNERS]
    causes, waiting = dict(causes), list(causes)

    def p_values(questions: list[list[int]]) -> np.ndarray:
        asked = padded(questions)
        return ask_about(np.unique(asked[asked >= 0]))(asked)["p"]

    for _ in range(ROUNDS):
        questions = [
            [indicator, *pair, *causes[indicator]]
            for indicator in waiting
            for pair in _screen(table, correlation, partners, indicator, causes[indicator], offered)
        ]
        if not questions or should_hurry():
            break
        grown: dict[int, list[int]] = {}
        for question, p in zip(questions, p_values(questions), strict=True):
            if p < alpha / (1 + PARTNERS):
                grown.setdefault(question[0], question[1:])
        _shrink(grown, p_values, alpha)
        waiting = [j for j, found in grown.items() if not {*found} <= {*causes[j]}]
        causes |= {j: sorted(grown[j]) for j in waiting}
    return causes


def _shrink(
    causes: dict[int, list[int]], p_values: Callable[[list[list[int]]], np.ndarray], alpha: float
) -> None:
    """Drop the weakest cause of each indicator, until each matters given the rest."""
    unsettled = list(causes)
    while questions := [
        [j, cause, *(other for other in causes[j] if other != cause)]
        for j in unsettled
        for cause in causes[j]
    ]:
        weakest = {}
        for p, (indicator, cause, *_) in sorted(
            zip(np.nan_to_num(p_values(questions)), questions, strict=True)
        ):
            if p > alpha:
                weakest[indicator] = cause
        for indicator, cause in weakest.items():
            causes[indicator].remove(cause)
        unsettled = list(weakest)


def _screen(
    table: Table,
    correlation: np.ndarray,
    partners: np.ndarray,
    indicator: int,
    causes: list[int],
    offered: np.ndarray,
) -> list[list[int]]:
    """The columns, alone or with a partner, that seem to matter most given the `causes`."""
    with_causes = correlation[causes]
    slopes = np.linalg.pinv(with_causes[:, causes], 1e-3, hermitian=True) @ with_causes
    spread = np.sqrt((1 - (slopes * with_causes).sum(axis=0)).clip(0.01))

    def partial(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        left = correlation[a, b] - (slopes[:, a] * with_causes[:, b]).sum(axis=0)
        return (left / (spread[a] * spread[b])).clip(-0.999, 0.999)

    is_open = offered[indicator].copy()
    is_open[causes] = False
    every = np.arange(len(table))
    own, rows = partial(every, np.full(len(table), indicator)), table.overlap[indicator]
    between = partial(every[:, None], partners)
    paired = (own[:, None] - between * own[partners]) / np.sqrt(1 - between**2)
    paired *= is_open[partners] * np.sqrt(np.minimum(rows[:, None], rows[partners]))
    alone = np.abs(own) * np.sqrt(rows)
    # A partner costs rows and parameters, so it must add a good deal.
    z = np.column_stack([alone, np.abs(paired) - 1]) * is_open[:, None]
    best = np.argsort(-z.max(axis=1), kind="stable")[:TESTED]
    return [
        [int(j), *([int(partners[j, k - 1])] if (k := z[j].argmax()) else [])]
        for j in best
        if z[j].max() > WORTH_TESTING
    ]


def _correlations(table: Table) -> np.ndarray:
    """The correlation of each two columns' first features, on the rows that hold both."""
    moments = table.pair_moments
    mean, variance = (one[:, table.mask_of] for one in (moments.mean, moments.variance))
    covariance = moments.products / table.overlap.clip(1) - mean * mean.T
    scale = np.sqrt(variance * variance.T)
    return covariance / np.where(scale > 0, scale, np.inf)
