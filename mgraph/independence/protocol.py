"""What a test of conditional independence must offer, and what more it may offer."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from mgraph.independence.questions import Samples
from mgraph.table.table import Table


class CITest(Protocol):
    """A test of conditional independence that answers whole batches of questions.

    Any object with these four members can be passed as `test`. A plain function
    ``test(x, y, given)`` that returns a p-value works too, and is the simpler start.

    Notes
    -----
    A test may also have ``with_seed(seed)``, which returns it seeded; ``max_rows``, the longest
    table that it takes; and ``batch``, the most questions that it should be asked at once.
    """

    @property
    def name(self) -> str:
        """What results and error messages call the test."""

    @property
    def kinds(self) -> frozenset[str]:
        """Those of "continuous", "binary", "ordinal" and "nominal" that its columns may be."""

    @property
    def takes_weights(self) -> bool:
        """Whether it honours the weights in `samples`. The corrections need that."""

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        """Answer each question on its own rows and weights.

        Parameters
        ----------
        table : Table
            The data. ``table.columns[j]`` has a `name`, a `kind` and `values`, which are floats
            with NaN where a cell is missing.
        questions : ndarray of int
            A row (x, y, given…) of column positions for each question, padded with -1.
        samples : Samples
            For question i, use only the rows that hold every column in ``samples.needed[i]``.
            Weight them by the product of ``samples.weights[k]`` over k in
            ``samples.factors[i]``. Both lists are padded with -1.

        Returns
        -------
        ndarray
            A record of floats for each question, with these fields in this order: `p`, which is
            NaN if the question is untestable; `statistic`; `rows`, the number used; `size`, how
            many independent, unweighted rows those are worth; `effect`, the strength of the
            dependence from 0 to 1; and `sign`, which is 0 where a direction has no meaning.
        """


class Imputations(Protocol):
    """What a test needs of m imputed tables in order to pool its statistic over them."""

    table: Table

    @property
    def m(self) -> int:
        """The number of imputations."""

    @property
    def codes(self) -> np.ndarray:
        """The level codes of the discrete columns, by imputation, column and row."""

    def tables(self) -> Iterator[Table]:
        """Yield a table with each imputation's moments in turn."""

    def most_rows(self, questions: np.ndarray) -> np.ndarray:
        """The most rows that the imputations can be worth for each question."""


class BaseTest:
    """A `CITest` with everything else that the engine may ask of a test, and the defaults."""

    name: str
    kinds: frozenset[str]
    takes_weights: bool
    #: The most questions to ask at once. None leaves that to the size of the table.
    batch: int | None = None
    max_rows: float = math.inf
    #: Whether its variances allow for the clusters of `table.design`.
    takes_clusters = False
    #: Whether its `effect` is on the scale of a correlation, and does not merely rank the pairs.
    measures_strength = True
    #: Whether `answer_pooled` works.
    can_pool = False
    #: Whether it needs discrete columns, so that whole numbers should be read as levels.
    needs_levels = False
    #: Whether it reads its answers off a known graph, and so can judge indicators too.
    is_oracle = False
    #: Whether it picks its own model, so that a caller may refine that model with splines.
    is_automatic = False

    def prepare(self, table: Table) -> Table:
        """The table to ask about: the same columns and values, perhaps with other features."""
        return table

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        raise NotImplementedError

    def answer_pooled(
        self, imputed: Imputations, questions: np.ndarray, samples: Samples
    ) -> np.ndarray:
        """Answer from all the imputations together."""
        raise NotImplementedError

    @property
    def from_moments(self) -> Any:
        """The `GaussianTest` that judges a covariance matrix as this test would, or None."""
        return None

    def for_search(self, table: Table, neighbours: np.ndarray) -> "BaseTest":
        """The test for one search, which keeps `neighbours` up to date as it removes edges."""
        return self

    def with_seed(self, seed: int) -> "BaseTest":
        return self

    def describe(self, table: Table) -> str:
        """What a result should call the test, when it ran on this table."""
        return self.name


class PluginTest(BaseTest):
    """A user's `CITest`, with the defaults for whatever it does not declare."""

    def __init__(self, test: CITest) -> None:
        self.test, self.name = test, test.name
        self.kinds, self.takes_weights = test.kinds, test.takes_weights
        self.batch = getattr(test, "batch", self.batch)
        self.max_rows = getattr(test, "max_rows", self.max_rows)

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        return self.test.answer(table, questions, samples.under(table.design))

    def with_seed(self, seed: int) -> BaseTest:
        return PluginTest(self.test.with_seed(seed)) if hasattr(self.test, "with_seed") else self
