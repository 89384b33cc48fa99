"""The two imputers: their options, and the model that each gives a column."""

from collections.abc import Iterator

import numpy as np

import mgraph
from mgraph_ordinal.logit import CumulativeLogit
from mgraph_ordinal.scores import Scores, checked_scores, note_unused_scores, scores_for
from mgraph_ordinal.tree import DrawingTree, LabellingTree

ORDERED_KINDS = ("binary", "ordinal")
COSTS = ("linear", "quadratic")
FILLS = ("draw", "label")
MOST_LINEAR_LEVELS = 30
"""The linear cost needs one output for each level, which makes a tree slow beyond this."""


class OrdinalTree(mgraph.ChainedImputer):
    """A pruned tree whose splits count a far miss as worse than a near one.

    A miss costs the distance between two levels' `scores`, or its square if `cost` is
    "quadratic". `fill` is "draw", or "label" for the level with the least expected cost.
    """

    assumptions = "Missing at random; a small tree on the others describes each ordinal column."

    def __init__(self, cost: str = "linear", scores: Scores = None, fill: str = "draw") -> None:
        mgraph.check_known("cost", [cost], COSTS)
        mgraph.check_known("fill", [fill], FILLS)
        self.cost, self.scores, self.proper = cost, checked_scores(scores), fill == "draw"

    def model_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel | None:
        if variable.kind not in ORDERED_KINDS:
            return None
        cost = self.cost
        if cost == "linear" and len(variable.levels) > MOST_LINEAR_LEVELS:
            cost = "quadratic"
            variable.note(f"has over {MOST_LINEAR_LEVELS} levels, so its tree's cost is quadratic.")
        tree = DrawingTree if self.proper else LabellingTree
        return tree(scores_for(variable, self.scores), cost)

    def draw(
        self,
        table: mgraph.IncompleteTable,
        m: int,
        rng: np.random.Generator,
        learned: mgraph.MGraph | None = None,
    ) -> Iterator[np.ndarray]:
        ordered = [variable.name for variable in table.variables if variable.kind in ORDERED_KINDS]
        note_unused_scores(table, self.scores, ordered)
        return super().draw(table, m, rng, learned)


class OrdinalLogit(mgraph.ChainedImputer):
    """The cumulative logit model. A fit that needs over `max_iter` steps gives way to a tree.

    `fill` is "draw", or "label" for the likeliest level.
    """

    assumptions = "Missing at random; each ordinal column has proportional odds in the others."

    def __init__(self, fill: str = "draw", max_iter: int = 50) -> None:
        mgraph.check_known("fill", [fill], FILLS)
        mgraph.check_whole("max_iter", max_iter, 1)
        self.proper, self.max_iter = fill == "draw", max_iter

    def model_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel | None:
        if variable.kind not in ORDERED_KINDS:
            return None
        tree = DrawingTree if self.proper else LabellingTree
        fallback = tree(scores_for(variable, None), "quadratic")
        return CumulativeLogit(variable, fallback, proper=self.proper, max_iter=self.max_iter)
