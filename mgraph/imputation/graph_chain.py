"""A Markov chain that imputes under an m-graph, in which each node has a family.

A missing cell is proposed from its own family, and accepted by the likelihood of its children.
Those include the indicators that it causes, which is what corrects for missingness not at random.
The families are refitted at each sweep, as in stochastic EM (Celeux and Diebolt, 1985).
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.threads import in_parallel
from mgraph.families.nodes import Cells, Nodes
from mgraph.families.protocol import Family, pick
from mgraph.families.registry import family_for
from mgraph.families.terms import Term, choose_terms
from mgraph.table.column import Column
from mgraph.table.scale import Scale

MOST_STEPS = 32
"""Missingness often jumps at a threshold, so an indicator's curve has up to this many knots."""
SKIPPED = 0.1
"""A column is skipped with its cause if it is then observed under this share as often as usual."""

Indicator = tuple[np.ndarray, Sequence[int]]
"""Its values, which are NaN behind a gate, and its causes."""


class GraphChain:
    def __init__(self, nodes: Nodes, indicators: Iterable[Indicator], seed: int) -> None:
        """Start with random observed values in the missing cells."""
        self.nodes, self.rng = nodes, np.random.default_rng(seed)
        codes = [*nodes.as_observed()]
        for j, rows in nodes.holes.items():
            codes[j][rows] = self.rng.choice(codes[j][nodes.observed[j]], len(rows))
        self.indicators: list[Family] = []
        for values, causes in indicators:
            # If a column is skipped along with its cause, it says nothing of the cause's value.
            least = SKIPPED * np.mean(values == 0)
            if any(
                j in nodes.holes and np.mean(values[nodes.holes[j]] == 0) > least for j in causes
            ):
                self._add_indicator(values, causes, codes)
        self.codes = np.array(codes)

    def _add_indicator(
        self, values: np.ndarray, causes: Sequence[int], codes: list[np.ndarray]
    ) -> None:
        """Fit it once, on the rows that hold its causes. No indicator causes another."""
        nodes, causes = self.nodes, list(causes)
        known = (nodes.observed[causes] | ~nodes.applies[causes]).all(axis=0) & ~np.isnan(values)
        if 0 < values[known].sum() < known.sum():
            scale = Scale.of(Column("indicator", "binary", values))
            codes.append(np.where(scale.codes < 0, scale.closed, scale.codes))
            count = int(np.clip(np.sqrt(known.sum() / len(causes)) / 3, 3, MOST_STEPS))
            terms = [Term.on(j, nodes.scales[j].steps(count)) for j in causes]
            family = family_for(len(codes) - 1, scale, terms)
            family.fit(Cells(codes, np.flatnonzero(known)))
            self.indicators.append(family)

    def table(self) -> np.ndarray:
        """A copy of the completed table, as columns by rows."""
        return self.codes[: len(self.nodes)].copy()

    def chained_sweep(
        self, predictors: Mapping[int, Sequence[int]], families: dict[int, Family]
    ) -> None:
        """Redraw each column given its predictors, as chained equations do. This needs no graph.

        A column that has no family in `families` is given one.
        """
        nodes, children = self.nodes, _children(self.indicators)
        for j, others in predictors.items():
            if should_hurry():
                return
            cells = nodes.where_observed([j], self.codes)
            if j not in families:
                terms = choose_terms(nodes.scales, j, others, cells, is_rich=False)
                families[j] = family_for(j, nodes.scales[j], terms)
            families[j].fit(cells)
            self._redraw(families[j], children[j])

    def sweep(self, families: Sequence[Family]) -> None:
        """Refit the families of a DAG, and then redraw each of their columns."""

        def fit(family: Family) -> None:
            if not should_hurry():
                family.fit(self.nodes.where_it_applies(family.child, self.codes))

        in_parallel(fit, families, self.nodes.is_light)
        children = _children([*families, *self.indicators])
        for family in families:
            if family.child in self.nodes.holes and not should_hurry():
                self._redraw(family, children[family.child])

    def _redraw(self, family: Family, children: Sequence[Family]) -> None:
        rows = self.nodes.holes[family.child]
        cells = Cells(self.codes, rows, self.nodes.sampling)
        candidates, weights, children = family.propose(cells, children, self.rng)
        if len(candidates) == 1:
            self.codes[family.child][rows] = candidates[0]
            return
        cells[family.child] = candidates
        for child in children:
            likelihood, applies = (
                child.log_likelihood(cells),
                cells.applies(child.child, child.scale),
            )
            weights = weights + (likelihood if applies is None else likelihood * applies)
        chosen = pick(np.asarray(weights), self.rng) * len(rows) + np.arange(len(rows))
        self.codes[family.child][rows] = candidates.take(chosen)


def _children(families: Iterable[Family]) -> defaultdict[int, list[Family]]:
    children = defaultdict(list)
    for family in families:
        for parent in family.parents:
            children[parent].append(family)
    return children
