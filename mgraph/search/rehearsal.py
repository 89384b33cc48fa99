"""An order search on two columns, whose only use is that its kernels get compiled."""

import numpy as np

from mgraph.families.gaussian_score import Bonuses, GaussianScore
from mgraph.graph.knowledge import Knowledge
from mgraph.search.boss import Boss
from mgraph.search.moves import move_some, refresh

KERNELS = (refresh, move_some)


def rehearse() -> None:
    """The arguments must have the types that a real search gives them."""
    order, ones = np.arange(2), np.ones(2, np.int64)
    score = GaussianScore(
        np.eye(2)[None], 0 * ones, 9.0 * ones, np.arange(3), ones, np.ones((2, 2)), Bonuses.none(2)
    )
    boss = Boss(score, Knowledge().constraints([0, 1]), ~np.eye(2, dtype=bool))
    boss.climb(order, np.random.default_rng(0))
