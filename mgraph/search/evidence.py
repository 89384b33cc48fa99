"""For each pair, the test that came closest to separating it."""

import numpy as np

from mgraph.independence.questions import untestable


class Evidence:
    def __init__(self, pairs: np.ndarray) -> None:
        self.pairs = pairs
        self.best = untestable(len(pairs))
        #: The conditioning set of each best answer, padded with -1.
        self.given = np.full((len(pairs), 0), -1, np.int32)

    @property
    def p(self) -> np.ndarray:
        return self.best["p"]

    def conditioning_set(self, pair: int) -> list[int]:
        return sorted(column for column in self.given[pair].tolist() if column >= 0)

    def record(self, pair_of: np.ndarray, questions: np.ndarray, answers: np.ndarray) -> None:
        """Keep each answer that beats its pair's best. Of equals, the earliest stays."""
        score = _closeness(answers)
        order = np.lexsort((-score, pair_of))
        leaders = order[np.diff(pair_of[order], prepend=-1) != 0]
        leaders = leaders[score[leaders] > _closeness(self.best[pair_of[leaders]])]
        given = questions[leaders, 2:]
        if (wider := given.shape[1] - self.given.shape[1]) > 0:
            self.given = np.pad(self.given, [(0, 0), (0, wider)], constant_values=-1)
        self.best[pair_of[leaders]] = answers[leaders]
        self.given[pair_of[leaders]] = -1
        self.given[pair_of[leaders], : given.shape[1]] = given


def _closeness(answers: np.ndarray) -> np.ndarray:
    """The p-value; where that has rounded to 0, the weaker effect counts as the closer."""
    p = answers["p"]
    return np.where(p > 0, p, np.where(p == 0, -answers["effect"], -np.inf))
