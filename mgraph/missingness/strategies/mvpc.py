"""When a corrected test is asked, and when it is believed (Tu et al., AISTATS 2019)."""

import numpy as np

from mgraph.independence.questions import Ask, effect_along
from mgraph.missingness.causes import Mechanism
from mgraph.missingness.strategies.correction import Correction
from mgraph.search.skeleton import Skeleton

STAGE = "correction"
MAX_SETS = 50
MOVED = 1.0
"""The standard errors by which a correction must shrink an effect to overrule deletion."""


def suspects(skeleton: Skeleton, mechanisms: dict[int, Mechanism]) -> np.ndarray:
    """The edges that deletion can have made: their ends have a common neighbour or indicator."""
    indicators = np.zeros((len(skeleton.neighbours), len(mechanisms)), bool)
    for index, mechanism in enumerate(mechanisms.values()):
        indicators[list(mechanism.causes), index] = True
    around = np.concatenate([skeleton.neighbours, indicators], axis=1)
    edges = np.flatnonzero(skeleton.joined)
    x, y = skeleton.evidence.pairs[edges].T
    return edges[(around[x] & around[y]).any(axis=1)]


def unrelated(skeleton: Skeleton) -> np.ndarray:
    """Which pairs of columns were separated by the empty set."""
    evidence = skeleton.evidence
    x, y = evidence.pairs[skeleton.separated & (evidence.given < 0).all(axis=1)].T
    marked = np.zeros_like(skeleton.neighbours)
    marked[x, y] = marked[y, x] = True
    return marked


def corrected(deletion: Ask, correction: Correction) -> Ask:
    """The corrected answer wherever deletion can be biased."""

    def ask(questions: np.ndarray) -> np.ndarray:
        biased, answers = correction.answer(questions)
        if not biased.all():
            answers[~biased] = deletion(questions[~biased])
        return answers

    return ask


def corrected_where_it_matters(deletion: Ask, correction: Correction, alpha: float) -> Ask:
    """The answer under deletion, unless the correction shows it to be biased.

    A corrected test has less power, so a large p-value from it may only mean that it saw less.
    It is believed when it moves the estimate by more than its extra noise explains (Hausman).
    """

    def ask(questions: np.ndarray) -> np.ndarray:
        answers = deletion(questions)
        # An independence under deletion holds in the full law too (the paper's Proposition 1).
        dependent = np.flatnonzero(answers["p"] <= alpha)
        if not len(dependent):
            return answers
        _, after = correction.answer(questions[dependent])
        tested = ~np.isnan(after["p"])
        dependent, after = dependent[tested], after[tested]
        before = answers[dependent]
        shrinkage = before["effect"] - effect_along(after, before)
        noise = np.sqrt(np.abs(1 / after["size"] - 1 / before["size"]))
        moved = shrinkage > MOVED * noise
        answers[dependent[moved]] = after[moved]
        return answers

    return ask
