"""The columns as the families see them: codes on a scale, with the cells that were observed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgraph.families.sampling import Sampling
from mgraph.table.scale import Scale
from mgraph.table.table import LEAST_OVERLAP

LIGHT = 20_000
"""Below this many cells in a column's features, threads were measured to gain nothing."""
LEAST_VARIATION = 3
"""With fewer rows than this away from its commonest value, one row would decide the edges."""


class Cells(dict[int, np.ndarray]):
    """The codes of each column on some rows. They are gathered when they are first wanted.

    A column can be set to several candidates for each row, as an array of candidates by rows.
    """

    def __init__(
        self,
        codes: Sequence[np.ndarray] | np.ndarray,
        rows: np.ndarray | None = None,
        sampling: Sampling | None = None,
    ) -> None:
        self._codes, self._rows = codes, rows
        self.count = len(codes[0]) if rows is None else len(rows)
        #: The design of these rows, from that of all the rows.
        self.sampling = sampling.on_rows(rows) if sampling else None

    @classmethod
    def where(
        cls, codes: np.ndarray, chosen: np.ndarray, sampling: Sampling | None = None
    ) -> "Cells":
        return cls(codes, None if chosen.all() else np.flatnonzero(chosen), sampling)

    @property
    def weights(self) -> np.ndarray | None:
        """What each row counts for in a likelihood, unless they all count for 1."""
        return self.sampling.worth if self.sampling and self.sampling.design.is_weighted else None

    def scaled(self, features: np.ndarray) -> np.ndarray:
        """These features by rows, in the form on which to do least squares."""
        return self.sampling.scaled(features) if self.sampling else features

    def applies(self, column: int, scale: Scale) -> np.ndarray | None:
        """The rows in which a column is not behind its gate, or None if that is all of them."""
        codes = self[column]
        return codes != scale.closed if codes.max() == scale.closed else None

    def __missing__(self, column: int) -> np.ndarray:
        codes = self._codes[column]
        self[column] = codes if self._rows is None else codes.take(self._rows)
        return self[column]


@dataclass(frozen=True)
class Nodes:
    scales: Sequence[Scale]
    #: Columns by rows. It is False behind a gate, where a cell is neither observed nor missing.
    applies: np.ndarray
    sampling: Sampling | None = None

    def __len__(self) -> int:
        return len(self.scales)

    @property
    def rows(self) -> int:
        return self.applies.shape[1]

    @property
    def kish(self) -> float:
        """The number of rows that it takes to be worth one, given the weights."""
        return self.sampling.design.kish if self.sampling else 1.0

    @cached_property
    def observed(self) -> np.ndarray:
        return np.array([scale.codes >= 0 for scale in self.scales])

    @cached_property
    def holes(self) -> dict[int, np.ndarray]:
        """For each column that has cells to impute, their rows."""
        missing = self.applies & ~self.observed
        return {j: np.flatnonzero(missing[j]) for j in range(len(self)) if missing[j].any()}

    @cached_property
    def is_gated(self) -> np.ndarray:
        return np.logical_not(self.applies.all(axis=1))

    @cached_property
    def lines(self) -> np.ndarray:
        return np.array([scale.line for scale in self.scales])

    @cached_property
    def curves(self) -> np.ndarray:
        return np.array([scale.curve for scale in self.scales])

    @cached_property
    def is_light(self) -> bool:
        """Whether a family's arrays are so small that Python takes most of the time."""
        return bool(self.rows * self.curves.mean() < LIGHT)

    @cached_property
    def overlap(self) -> np.ndarray:
        """The number of rows in which each two columns are observed."""
        observed = self.observed.astype(np.float32)
        return (observed @ observed.T).astype(float)

    @cached_property
    def applying(self) -> np.ndarray:
        """The number of rows in which each two columns apply, or 1 if there is none."""
        applies = self.applies.astype(np.float32)
        return np.maximum(applies @ applies.T, 1, dtype=float)

    @cached_property
    def judgeable(self) -> np.ndarray:
        """The pairs of which the observed rows say something: both columns vary on them."""
        observed, varies = self.observed.astype(np.float32), []
        for scale, seen in zip(self.scales, self.observed, strict=True):
            varies.append(seen & (scale.codes != np.bincount(scale.codes[seen]).argmax()))
        enough = np.array(varies, np.float32) @ observed.T >= min(LEAST_VARIATION, self.rows / 4)
        for a, b in np.argwhere(enough & (self.overlap < self.overlap.diagonal()[:, None])):
            # A gate is constant where its follow-up is observed, and maybe not at its mode.
            if self.is_gated[b]:
                enough[a, b] = np.ptp(self.scales[a].codes[self.observed[a] & self.observed[b]]) > 0
        together = self.overlap >= min(LEAST_OVERLAP, self.rows)
        return together & enough & enough.T & ~np.eye(len(self), dtype=bool)

    def as_observed(self) -> np.ndarray:
        """Columns by rows, with -1 in the cells to impute."""
        pairs = zip(self.scales, self.applies, strict=True)
        return np.array([np.where(applies, s.codes, s.closed) for s, applies in pairs])

    def where_it_applies(self, column: int, codes: np.ndarray) -> Cells:
        return Cells.where(codes, self.applies[column], self.sampling)

    def where_observed(self, columns: Sequence[int], codes: np.ndarray) -> Cells:
        rows = np.logical_and.reduce(self.observed[list(columns)])
        return Cells.where(codes, rows, self.sampling)
