"""The batches in which searches ask, and tests answer.

A batch of questions is an integer array with one row (x, y, given…) for each, padded with -1.
Its answers are a structured array of `ANSWER`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mgraph.stats.rows import count_each
from mgraph.table.design import Design
from mgraph.table.table import Table

ANSWER = np.dtype(
    [
        ("p", float),  # NaN if the question is untestable.
        ("statistic", float),
        ("rows", float),
        ("size", float),  # How many independent, unweighted rows those are worth.
        ("effect", float),  # The strength of the dependence, on the scale of a correlation.
        ("sign", float),  # 0 where a direction has no meaning.
    ]
)

Ask = Callable[[np.ndarray], np.ndarray]
"""All that a search knows of the data: questions in, answers out."""


def untestable(count: int) -> np.ndarray:
    """Make an array of answers that are all untestable, for a `CITest` to fill in.

    Parameters
    ----------
    count : int
        The number of questions.

    Returns
    -------
    ndarray
        A record for each question, whose `p` and `statistic` are NaN and other fields 0.

    Examples
    --------
    >>> mgraph.untestable(2).dtype.names
    ('p', 'statistic', 'rows', 'size', 'effect', 'sign')
    """
    answers = np.zeros(count, ANSWER)
    answers["p"] = answers["statistic"] = np.nan
    return answers


def effect_along(answers: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The effects of `answers`, negative where their sign is opposite to the reference's."""
    return np.where(answers["sign"] * reference["sign"] < 0, -answers["effect"], answers["effect"])


def excess(statistic: np.ndarray, degrees: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    """The correlation that would exceed chance by as much as this χ² does."""
    return np.sqrt(-np.expm1(-np.maximum(statistic - degrees + 1, 0) / size))


def padded(rows: list[list[int]]) -> np.ndarray:
    array = np.full((len(rows), max(map(len, rows), default=0)), -1, np.int32)
    for index, row in enumerate(rows):
        array[index, : len(row)] = row
    return array


@dataclass(frozen=True)
class Samples:
    """The rows and weights that each question of a batch is to be answered on."""

    #: For each question, the columns that a row must hold; padded with -1.
    needed: np.ndarray
    #: For each question, the rows of `weights` whose product weights its rows; padded with -1.
    factors: np.ndarray
    weights: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))

    @classmethod
    def unweighted(cls, needed: np.ndarray) -> "Samples":
        return cls(needed, np.empty((len(needed), 0), np.int32))

    @property
    def is_weighted(self) -> bool:
        return self.factors.shape[1] > 0

    def __getitem__(self, chosen: np.ndarray | slice) -> "Samples":
        return Samples(self.needed[chosen], self.factors[chosen], self.weights)

    def under(self, design: Design | None) -> "Samples":
        """The same samples, with the sampling weights as one more factor of each."""
        if design is None or not design.is_weighted:
            return self
        used = np.unique(self.factors[self.factors >= 0])
        factors = np.where(self.factors < 0, -1, 1 + np.searchsorted(used, self.factors))
        weights = np.array([design.weights, *self.weights[used]], np.float32)
        return Samples(self.needed, np.pad(factors, [(0, 0), (1, 0)]).astype(np.int32), weights)

    def masks(self, table: Table) -> np.ndarray:
        """For each question, the masks of `table` that its rows must pass."""
        return np.append(table.mask_of, np.int32(0))[self.needed]

    def count_rows(self, table: Table) -> np.ndarray:
        return count_each(table.mask_bits, self.masks(table))
