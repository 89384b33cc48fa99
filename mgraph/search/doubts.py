"""The arrows that the data barely support."""

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.threads import in_parallel
from mgraph.families.scores import Score
from mgraph.graph.knowledge import Constraints
from mgraph.search.boss import SHORT, Boss, Ordering
from mgraph.search.classes import as_matrix, pattern_of

SECONDS = 3.0
"""The most work for thorough challenges, as estimated for one core."""


def doubtful_arrows(
    score: Score, constraints: Constraints, found: Ordering, margin: float
) -> np.ndarray:
    """Mark each arrow that is reversed in a rival, which scores within the margin.

    A rival joins no further pair. With one more edge any collider could be shielded and turned,
    at the cost of just that edge's penalty, and no arrow would ever be left.
    """
    marks = as_matrix(pattern_of(found.arrows, constraints))
    may_join = marks | marks.T | constraints.required.T
    score = score._replace(penalties=np.where(may_join, score.penalties, np.inf))
    boss, doubtful = Boss(score, constraints, marks | marks.T), np.zeros_like(marks)

    # A challenge scores about 20 families for each squared degree. In a dense graph that is slow,
    # and few rivals there differ by more than a move of the arrow's own ends.
    families = 20 * found.arrows.sum() * np.square((marks | marks.T).sum(axis=0)).mean()
    seconds = float(families * score.cost(found.arrows))
    is_thorough = seconds < SECONDS

    def challenge(arrow: list[int]) -> None:
        a, b = arrow
        for moves_a in (True, False) if is_thorough else (True,):
            if should_hurry():
                return
            rival = boss.reversing(found, a, b, moves_a, np.random.default_rng(arrow), is_thorough)
            if rival is not None and found.score - rival.score < margin:
                doubtful[rival.arrows.T] = True

    in_parallel(
        challenge, np.argwhere(marks & ~marks.T).tolist(), seconds < SHORT * found.arrows.sum()
    )
    return doubtful & marks & ~marks.T
