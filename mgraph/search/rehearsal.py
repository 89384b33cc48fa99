"""Searches of three columns, whose only use is that their kernels get compiled.

These are about half of the work of a first run, and the half that it needs last.
"""

import numpy as np

from mgraph.families.gaussian_score import Bonuses, GaussianScore, pair_gains
from mgraph.graph.knowledge import Knowledge
from mgraph.independence import gaussian
from mgraph.independence.registry import FISHER_Z
from mgraph.search import candidates, evidence, pc
from mgraph.search.boss import Boss
from mgraph.search.moves import move_some

KERNELS = (
    gaussian._judge,
    evidence._record,
    candidates._gather,
    candidates._list_subsets,
    pair_gains,
    move_some,
)


def rehearse() -> None:
    """The arguments must have the types that a real search gives them."""
    constraints = Knowledge().constraints([0, 1, 2])
    skeleton = pc.complete_skeleton(constraints, 0.01, 10, None)
    pc.remove_edges(skeleton, _ask)

    order, ones, others = np.arange(3), np.ones(3, np.int64), ~np.eye(3, dtype=bool)
    score = GaussianScore(
        np.eye(3)[None], 0 * ones, 9.0 * ones, np.arange(4), ones, np.ones((3, 3)), Bonuses.none(3)
    )
    pair_gains(score, ones, order, np.triu(others))
    Boss(score, constraints, others).climb(order, np.random.default_rng(0))


def _ask(questions: np.ndarray) -> np.ndarray:
    """Answer as if all the columns were related."""
    count, width = questions.shape
    covariance, rows = np.ones((count, width, width)) + np.eye(width), np.full(count, 1000.0)
    return FISHER_Z.judge(covariance, np.roll(questions, -2, axis=1), questions, rows, rows)[0]
