"""Test-wise deletion in the form that is sound for FCI (Strobl, Visweswaran and Spirtes, 2018).

Each test-wise test speaks of its own selection of rows, and mixing selections can give false
arrowheads. A dependence on any of them holds on the complete rows too, if no indicator causes
another. So once each independence is confirmed there, all the answers describe those rows.
"""

from dataclasses import dataclass

import numpy as np

from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask, Samples
from mgraph.missingness.causes import Mechanism
from mgraph.missingness.strategies.correction import suspects
from mgraph.missingness.strategies.deletion import listwise
from mgraph.search.skeleton import Skeleton
from mgraph.table.table import Table

FEWEST_ROWS = 100
"""Fewer complete rows than this would overlook a correlation of 0.25, and confirm nothing."""
STRICTER = 10
"""A second test at the same level would double the false edges, so its level is this much lower."""


@dataclass(frozen=True)
class Confirmation:
    """Asks by test-wise deletion, and repeats each independence on the complete rows."""

    testwise: Ask
    table: Table
    test: BaseTest
    mechanisms: dict[int, Mechanism]
    skeleton: Skeleton

    def __call__(self, questions: np.ndarray) -> np.ndarray:
        answers = self.testwise(questions)
        independent = np.flatnonzero(answers["p"] > self.skeleton.alpha)
        if len(independent) and self.table.complete_rows:
            second = listwise(self.table, self.test)(questions[independent])
            refuted = second["p"] <= self.skeleton.alpha / STRICTER
            answers[independent[refuted]] = second[refuted]
        return answers

    def colliders(self, questions: np.ndarray) -> np.ndarray:
        """Whether each middle itself, and not the loss of its rows, makes x and y dependent.

        The complete rows may be too few to tell, and these two tests need only the triple's own.
        They are asked where deletion can have made one of the triple's edges.
        """
        skeleton, middles = self.skeleton, questions[:, 2]
        edges = skeleton.pair_at[questions[:, :2], middles[:, None]]
        selective = [mask for mask, mechanism in self.mechanisms.items() if mechanism.all_causes]
        doubted = np.isin(edges, suspects(skeleton, self.mechanisms)).any(axis=1)
        doubted &= np.isin(self.table.mask_of[middles], selective)
        if doubted.any():
            within, rows = questions[doubted], Samples.unweighted(questions[doubted])
            before = self.test.answer(self.table, np.delete(within, 2, axis=1), rows)["p"]
            after = self.test.answer(self.table, within, rows)["p"]
            doubted[doubted] = ~((before > skeleton.alpha) & (after <= skeleton.alpha))
        return ~doubted

    def unconfirmed(self) -> np.ndarray:
        """The pairs whose separating test could not be repeated on enough complete rows."""
        evidence, doubted = (
            self.skeleton.evidence,
            self.skeleton.separated & ~self.skeleton.required,
        )
        doubted &= self.table.complete_rows < 0.9 * evidence.best["rows"]
        if self.table.complete_rows >= FEWEST_ROWS and doubted.any():
            questions = np.column_stack([evidence.pairs, evidence.given])[doubted]
            doubted[doubted] = np.isnan(listwise(self.table, self.test)(questions)["p"])
        return doubted
