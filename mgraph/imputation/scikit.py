"""A scikit-learn imputer as an `Imputer`.

Most of them fill in a best guess. Repeated, that gives m equal tables, which would pass for n
complete rows. So each table comes from a fit to a bootstrap sample, and each guess is swapped
for the observed value of a left-out row that got a similar guess.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.models import match_donors
from mgraph.imputation.protocol import IncompleteTable, draw_levels
from mgraph.table.column import KINDS

MOST_DONORS = 2000


class ScikitImputer:
    kinds = KINDS
    assumptions = "Missing at random; the estimator's guesses are conditional means."
    wants_mgraph = False

    def __init__(self, estimator: Any, proper: bool = True) -> None:
        """With `proper=False`, the estimator's own guesses are used as they are."""
        self.estimator, self.proper = estimator, proper

    def draw(
        self,
        table: IncompleteTable,
        m: int,
        rng: np.random.Generator,
        learned: MGraph | None = None,
    ) -> Iterator[np.ndarray]:
        blocks = [
            np.where(
                np.isnan(cells)[:, None], np.nan, cells[:, None] == range(len(variable.levels))
            )
            if variable.kind == "nominal"
            else cells[:, None]
            for variable, cells in zip(table.variables, table.values.T, strict=True)
        ]
        design = np.concatenate(blocks, axis=1)
        owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        missing = np.isnan(table.values)
        adds_noise = self.proper and not getattr(self.estimator, "sample_posterior", False)
        if self.proper:
            table.note(
                "The estimator was refitted to a bootstrap sample for each imputation"
                + (", and noise was added by matching." if adds_noise else ".")
            )
        for _ in range(m):
            sample = self._bootstrap(missing, rng) if self.proper else np.arange(len(design))
            fitted = self._fresh(rng).fit(design[sample])
            guesses, values = _transform(fitted, design), table.values.copy()
            for column in np.flatnonzero(missing.any(axis=0)):
                variable, rows, own = table.variables[column], missing[:, column], owner == column
                guess = guesses[np.ix_(rows, own)]
                if variable.kind == "nominal":
                    # The trace of each level's share settles a tie, such as all zeros.
                    chances = guess.clip(0) + 1e-9 * np.nanmean(design[:, own], axis=0)
                    cells = draw_levels(chances, rng) if adds_noise else chances.argmax(axis=1)
                elif adds_noise:
                    donors = _donors(np.flatnonzero(~rows), sample, rng)
                    their_guess = _transform(fitted, np.where(own, np.nan, design[donors]))[:, own]
                    matched = donors[match_donors(their_guess[:, 0], guess[:, 0], rng)]
                    cells = values[matched, column]
                else:
                    cells = guess[:, 0]
                    cells = (
                        cells.round().clip(0, len(variable.levels) - 1)
                        if variable.levels
                        else cells
                    )
                values[rows, column] = cells
            yield values

    def _fresh(self, rng: np.random.Generator) -> Any:
        from sklearn.base import clone

        estimator = clone(self.estimator, safe=False)
        if hasattr(estimator, "get_params"):
            seeds = [key for key in estimator.get_params() if key.endswith("random_state")]
            estimator.set_params(**{key: int(rng.integers(2**31)) for key in seeds})
        return estimator

    @staticmethod
    def _bootstrap(missing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        sample = rng.integers(len(missing), size=len(missing))
        # An estimator drops a column that it never sees.
        unseen = missing[sample].all(axis=0)
        return np.append(sample, missing[:, unseen].argmin(axis=0))


def _transform(fitted: Any, design: np.ndarray) -> np.ndarray:
    # A copy, as an estimator may work in place. Any indicator columns that it adds come last.
    return np.asarray(fitted.transform(design.copy()), float)[:, : design.shape[1]]


def _donors(observed: np.ndarray, sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows outside the sample, since an estimator may remember those in it."""
    left_out = np.setdiff1d(observed, sample)
    return rng.permutation(left_out if len(left_out) > 1 else observed)[:MOST_DONORS]
