"""Missing-value PC (Tu et al., AISTATS 2019): when a corrected test is asked, and believed."""

from dataclasses import dataclass

import numpy as np

from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask, effect_along
from mgraph.missingness.causes import Causes, causes_in
from mgraph.missingness.strategies.correction import Correction, suspects
from mgraph.missingness.strategies.deletion import testwise
from mgraph.missingness.strategies.protocol import Problem, Strategy, Tested
from mgraph.search import pc
from mgraph.search.skeleton import Skeleton
from mgraph.table.table import Table

STAGE = "correction"
MAX_SETS = 50
MOVED = 1.0
"""The standard errors by which a correction must shrink an effect to overrule deletion."""


@dataclass(frozen=True)
class CorrectedDeletion(Strategy):
    """Test-wise deletion, and then a corrected test of each edge that it can have made."""

    #: "permc", "drw", or "mvpc", which picks one of those two for each test.
    name: str
    title: str

    def obstacle(self, test: BaseTest) -> str | None:
        if test.takes_weights:
            return None
        return (
            f"The test {test.name!r} takes no weights, which a correction needs. "
            "Give it a `weights` parameter, or use 'testwise'."
        )

    def prepare(self, table: Table, test: BaseTest, causes: Causes) -> Table:
        if not (table := test.prepare(table)).is_curved.any():
            return table
        return Correction(table, test, causes.mechanisms, self.name).without_selection_curves()

    def single_test(self, table: Table, test: BaseTest) -> Ask:
        causes = causes_in(table, test)
        table = self.prepare(table, test, causes)
        correction = Correction(table, test, causes.mechanisms, self.name)

        def ask(questions: np.ndarray) -> np.ndarray:
            biased, answers = correction.answer(questions)
            if not biased.all():
                answers[~biased] = testwise(table, test)(questions[~biased])
            return answers

        return ask

    def remove_edges(self, problem: Problem, skeleton: Skeleton) -> Tested:
        table, mechanisms, plain = problem.table, problem.causes.mechanisms, problem.testwise
        pc.remove_edges(skeleton, ask := problem.guarded(plain, skeleton, table))
        if not any(mechanism.causes for mechanism in mechanisms.values()):
            return Tested(ask, problem.confirmation(skeleton))

        correction = Correction(table, problem.test, mechanisms, self.name, _unrelated(skeleton))
        ask = problem.guarded(_where_it_matters(plain, correction, skeleton.alpha), skeleton, table)
        # Through hidden causes, deletion can join columns that have no neighbour in common.
        edges = np.flatnonzero(skeleton.joined)
        edges = edges if problem.allows_hidden else suspects(skeleton, mechanisms)
        before = skeleton.evidence.p[edges]
        skeleton.search(ask, STAGE, edges, MAX_SETS)
        removed = ~skeleton.joined[edges]
        corrected = dict(zip(edges[removed].tolist(), before[removed].tolist(), strict=True))
        return Tested(ask, problem.confirmation(skeleton), corrected=corrected)


def _unrelated(skeleton: Skeleton) -> np.ndarray:
    """Which pairs of columns were separated by the empty set."""
    evidence = skeleton.evidence
    x, y = evidence.pairs[skeleton.separated & (evidence.given < 0).all(axis=1)].T
    marked = np.zeros_like(skeleton.neighbours)
    marked[x, y] = marked[y, x] = True
    return marked


def _where_it_matters(deletion: Ask, correction: Correction, alpha: float) -> Ask:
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
