"""Answering on the rows that remain: list-wise and test-wise deletion."""

import numpy as np

from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask, Samples, untestable
from mgraph.table.derived import Derivation, is_determined
from mgraph.table.table import Table


def testwise(table: Table, test: BaseTest) -> Ask:
    """Each test uses the rows that are complete in its own columns."""
    return lambda questions: test.answer(table, questions, Samples.unweighted(questions))


def listwise(table: Table, test: BaseTest) -> Ask:
    """Every test uses the rows that are complete in all columns."""
    incomplete = table.incomplete.astype(np.int32)

    def ask(questions: np.ndarray) -> np.ndarray:
        needed = np.tile(incomplete, (len(questions), 1))
        return test.answer(table, questions, Samples.unweighted(needed))

    return ask


def unless_determined(ask: Ask, derivations: list[Derivation]) -> Ask:
    """Make a question untestable if its conditioning set determines x or y."""

    def guarded(questions: np.ndarray) -> np.ndarray:
        answers = untestable(len(questions))
        if (fair := ~is_determined(derivations, questions)).any():
            answers[fair] = ask(questions[fair])
        return answers

    return guarded if derivations else ask
