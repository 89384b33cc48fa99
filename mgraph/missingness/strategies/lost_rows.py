"""No edge is removed by lost rows alone.

Conditioning on a sparse column can hide any edge, just by leaving few rows, or only the rows of a
subgroup. So when such a test finds independence, the pair is tested again without that column: on
the same rows, to see how much of the effect the column explains, and on all rows, to see how much
there is to explain. If most of it is left, the first test counts as untestable.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Ask, Samples, effect_along
from mgraph.search.skeleton import Skeleton
from mgraph.table.table import Table

COSTLY = 0.8
"""A column is costly if it leaves less than this share of the pair's rows."""
PER_LOG_ROWS = 1.7
"""What is left must have a χ² of this many times log n, as well as being significant."""
MANY_SETS, CLEAR_MARGIN = 1000, 3
"""At a hub with this many sets to try, what is left must be this many times the critical value.
Keeping its marginal edges too would leave so many neighbours that their subsets took hours."""


@dataclass(frozen=True)
class LostRowsGuard:
    """Wraps an `Ask`, and makes an independence untestable if lost rows explain it."""

    ask: Ask
    #: The table as observed, and the one that `test` is asked about, which may be imputed.
    observed: Table
    table: Table
    test: BaseTest
    #: As `Causes.is_gated_by`.
    is_gated_by: np.ndarray
    skeleton: Skeleton

    def __call__(self, questions: np.ndarray) -> np.ndarray:
        answers = self.ask(questions)
        doubted = np.flatnonzero(answers["p"] > self.skeleton.alpha)
        if questions.shape[1] == 2 or not len(doubted):
            return answers
        reduced = questions[doubted]
        kept = self._shares_kept(reduced)
        gated = np.zeros(len(doubted), bool)
        # Leave out the costliest column, then the next as well, and so on.
        while (costly := kept.min(axis=1) < COSTLY).any():
            doubted, reduced, kept, gated = (a[costly] for a in (doubted, reduced, kept, gated))
            every, costliest = np.arange(len(doubted)), kept.argmin(axis=1)
            gated |= self.is_gated_by[reduced[every, costliest + 2], reduced[:, :2].T].all(axis=0)
            reduced[every, costliest + 2], kept[every, costliest] = -1, 1
            hidden = self._is_hidden(questions[doubted], answers[doubted], reduced, gated)
            answers["p"][doubted[hidden]] = np.nan
            kept[hidden] = 1
        return answers

    def _shares_kept(self, questions: np.ndarray) -> np.ndarray:
        """For each given column, the share of the pair's rows that hold it."""
        pairs = questions[:, :2]
        subsets = [pairs, *(np.column_stack([pairs, given]) for given in questions[:, 2:].T)]
        rows = np.column_stack([Samples.unweighted(s).count_rows(self.observed) for s in subsets])
        return rows[:, 1:] / rows[:, :1]

    def _is_hidden(
        self, questions: np.ndarray, answers: np.ndarray, reduced: np.ndarray, gated: np.ndarray
    ) -> np.ndarray:
        """Tell, for each question, whether a real dependence was hidden by the loss of rows."""
        on_all_rows = self.test.answer(self.table, reduced, Samples.unweighted(reduced))
        on_same_rows = self.test.answer(self.table, reduced, Samples.unweighted(questions))
        found = effect_along(answers, on_all_rows)
        left = on_all_rows["effect"] - (effect_along(on_same_rows, on_all_rows) - found)
        critical = -special.ndtri(self.skeleton.alpha / 2)
        with np.errstate(divide="ignore"):
            seen_on_all = critical / np.sqrt(on_all_rows["size"])
            seen_on_same = critical / np.sqrt(answers["size"])
        degree = self.skeleton.neighbours.sum(axis=1)[questions[:, :2]].max(axis=1)
        sets = special.comb(degree - 1, questions.shape[1] - 2)
        # As in BIC, the threshold grows with the rows, so that chance edges do not pass it.
        usual = np.sqrt(PER_LOG_ROWS * np.log(np.maximum(on_all_rows["rows"], 1))) / critical
        margin = np.where(sets > MANY_SETS, CLEAR_MARGIN, np.maximum(usual, 1))
        stands = on_all_rows["p"] < 2 * special.ndtr(-margin * critical)
        # So few rows that even the whole effect would go unseen cannot show that it is gone.
        blind = (answers["size"] < on_all_rows["size"] / 10) & (
            on_all_rows["effect"] < seen_on_same
        )
        left = np.where(blind, on_all_rows["effect"], left)
        stands &= left > np.maximum(on_all_rows["effect"] / 2, margin * seen_on_all)
        # A test with enough rows to see the remaining effect is believed, since MVPC assumes that
        # the missing rows would agree. That cannot apply to gated rows, which have no values.
        return stands & (gated | blind | (left - found < seen_on_same))
