"""What a family is: the model of one column given its parents. It scores, fits and draws."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mgraph.families.nodes import Cells
from mgraph.families.terms import Term
from mgraph.table.scale import Scale

PROPOSALS = 3
"""A cell that cannot be drawn exactly is chosen among its present value and this many others."""
MOST_ENUMERATED = 8
PER_PARAMETER = 3.0
"""The penalty of a parameter. BIC's log n would bar all but the strongest tables."""


class Pull(NamedTuple):
    """A child's log-likelihood as a function of its parent z: shift × z − precision × z² / 2."""

    precision: np.ndarray | float
    shift: np.ndarray
    #: If it is not exact, it only guides the proposals.
    is_exact: bool


class Proposal(NamedTuple):
    #: Candidates by rows, and their weights on the log scale.
    codes: np.ndarray
    log_weights: np.ndarray | float
    #: The children whose likelihood the weights do not include yet.
    children: Sequence["Family"]


class Family(Protocol):
    """Subclass it to inherit the defaults, and list the class in `registry.FAMILIES`."""

    child: int
    scale: Scale
    terms: Sequence[Term]
    #: Twice the log-likelihood of the last fit, less the penalty for its parameters.
    score: float

    def __init__(self, child: int, scale: Scale, terms: Sequence[Term]) -> None:
        self.child, self.scale, self.terms = child, scale, terms

    @staticmethod
    def suits(scale: Scale, is_tabular: bool) -> bool:
        """Whether it can model this column. A tabular column's parents are all discrete."""

    @property
    def parents(self) -> list[int]:
        return [term.parents[0] for term in self.terms if len(term.parents) == 1]

    def fit(self, cells: Cells) -> None:
        """Fit to these rows. A chain refits at each sweep, so a step from the last fit will do."""

    def log_likelihood(self, cells: Cells) -> np.ndarray:
        """Candidates by rows, up to a constant for each row."""

    def pull(self, parent: int, cells: Cells) -> Pull | None:
        """The likelihood of one parent as a normal curve, if it is close to one."""
        return None

    def propose(
        self, cells: Cells, children: Sequence["Family"], rng: np.random.Generator
    ) -> Proposal:
        """Offer values for the child in these rows, given the rest of each row."""


def pick(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, draw the number of one candidate."""
    cumulative = np.exp(log_weights - log_weights.max(axis=0), dtype=np.float32)
    for candidate in range(1, len(cumulative)):
        cumulative[candidate] += cumulative[candidate - 1]
    threshold = rng.random(cumulative.shape[1], np.float32) * cumulative[-1]
    return (cumulative[:-1] < threshold).sum(axis=0)


def every_level(log_chances: np.ndarray, children: Sequence[Family]) -> Proposal:
    """Offer each level with its own chance, which makes the draw exact."""
    levels = np.repeat(np.arange(len(log_chances))[:, None], log_chances.shape[1], axis=1)
    return Proposal(levels, log_chances, children)
