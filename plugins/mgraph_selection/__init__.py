"""`selection`: imputation guided by the m-graph.

Ordinary imputers assume missingness at random, which fails when a cause of missingness is itself
incomplete. But then the indicators that it causes are evidence about its missing values. So each
such value is drawn from its usual conditional, tilted by the chance of the row's indicators.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

import mgraph
from mgraph_selection.samplers import TiltedChains, TiltedMCMC

HEAP = 0.1
"""A column with more than this share of its cells at one value is not modelled as normal."""
ROWS_PER_DUMMY = 20


class Selection:
    """`base` is a chained imputer, by name or as an object, whose conditionals are to be tilted.

    By default a table whose incomplete columns are all measurements is jointly normal, unless a
    first draw shows that ranks or curves would pay. Any other goes by chained equations.
    """

    kinds = ("continuous", "binary", "ordinal", "nominal")
    assumptions = "The learned causes of missingness are all there are; no column hides itself."
    proper = True
    wants_mgraph = True

    def __init__(self, base: Any = None, thin: int | None = None) -> None:
        self.base: Any = mgraph.get_imputer(base) if isinstance(base, str) else base
        if base is not None and not (
            isinstance(self.base, mgraph.ChainedImputer) and self.base.proper
        ):
            raise mgraph.MGraphError(f"base must be a chained imputer that draws, not {base!r}.")
        if thin is not None:
            mgraph.check_whole("thin", thin, 1)
        self.thin, self.is_chained = thin, base is not None

    def draw(
        self,
        table: mgraph.IncompleteTable,
        m: int,
        rng: np.random.Generator,
        learned: mgraph.MGraph | None = None,
    ) -> Iterable[np.ndarray]:
        if self.base is not None:
            yield from TiltedChains(self.base, self.thin).draw(table, m, rng, learned)
            return
        if all(map(_is_complete_or_measured, table.variables, table.values.T)):
            normal = TiltedMCMC(thin=self.thin).draw(table, m, rng, learned)
            first = next(normal)
            if mgraph.should_hurry() or table.is_linear(first):
                yield first
                yield from normal
                return
        chains = TiltedChains(mgraph.ChainedImputer(), self.thin)
        yield from chains.draw(_unordered(table), m, rng, learned)


def _is_complete_or_measured(variable: mgraph.Variable, cells: np.ndarray) -> bool:
    """A measurement has many values and no heap at any one, as counts with many zeros have."""
    observed = cells[~np.isnan(cells)]
    if len(observed) == len(cells):
        return True
    commonest = np.unique(observed, return_counts=True)[1].max()
    return not variable.levels and commonest <= max(2, HEAP * len(observed))


def _unordered(table: mgraph.IncompleteTable) -> mgraph.IncompleteTable:
    """In a discrete table with rows to spare, assume nothing of the order of the levels."""
    levels = [len(variable.levels) for variable in table.variables]
    if min(levels) == 0 or len(table.values) < ROWS_PER_DUMMY * (sum(levels) - len(levels)):
        return table
    return replace(table, variables=tuple(replace(v, kind="nominal") for v in table.variables))
