"""For each pair, the test that came closest to separating it: that with the largest p-value.

It decides whether the pair keeps its edge, and it is what a result shows as evidence.
"""

import numpy as np

from mgraph._runtime.kernels import kernel
from mgraph.independence.questions import untestable


class Evidence:
    def __init__(self, pairs: np.ndarray) -> None:
        self.pairs = pairs
        self.best = untestable(len(pairs))
        #: The p-values of `best` again, side by side, since every step of a search reads them.
        self.p = np.full(len(pairs), np.nan)
        #: The conditioning set of each best answer, padded with -1.
        self.given = np.full((len(pairs), 4), -1, np.int32)

    def conditioning_set(self, pair: int) -> list[int]:
        return sorted(column for column in self.given[pair].tolist() if column >= 0)

    def record(self, pair_of: np.ndarray, questions: np.ndarray, answers: np.ndarray) -> None:
        """Keep each answer that beats its pair's best. Of equals, the earliest stays."""
        if questions.shape[1] - 2 > self.given.shape[1]:
            self.given = np.pad(self.given, [(0, 0), (0, questions.shape[1])], constant_values=-1)
        _record(self.best, self.p, self.given, pair_of, questions, answers)


@kernel
def _record(
    best: np.ndarray,
    best_p: np.ndarray,
    given: np.ndarray,
    pair_of: np.ndarray,
    questions: np.ndarray,
    answers: np.ndarray,
) -> None:
    for index in range(len(answers)):
        pair, p = pair_of[index], answers[index]["p"]
        # Where p has rounded to 0, the weaker effect counts as the closer.
        is_weaker = p == 0 and best_p[pair] == 0 and answers[index]["effect"] < best[pair]["effect"]
        if is_weaker or (p == p and not p <= best_p[pair]):
            best[pair], best_p[pair] = answers[index], p
            for k in range(given.shape[1]):
                given[pair, k] = questions[index, 2 + k] if 2 + k < questions.shape[1] else -1
