"""The independences that an incomplete table can refute (Mohan and Pearl, AISTATS 2014).

A test sees only the rows that hold its variables, so their indicators must be in the conditioning
set. R_X is constant on the rows that hold X, so no statement has both X and a varying R_X.
"""

import itertools
import math
from collections.abc import Collection
from typing import NamedTuple

from mgraph.graph.graph import Node
from mgraph.graph.indicators import Indicator, in_order
from mgraph.graph.recoverability.formula import spell
from mgraph.graph.separation import Digraph
from mgraph.graph.structure import Structure

MAX_WALKS = 64
"""The search for a pair's separating set is exponential on dense graphs, so it stops here."""


class Implication(NamedTuple):
    """x is independent of y given `given`, on the rows that hold every `observed` variable."""

    x: Node
    y: Node
    given: tuple[Node, ...]
    observed: tuple[Node, ...]

    def __repr__(self) -> str:
        zero = [Indicator(name) for name in self.observed]
        given = spell([*self.given, *zero], (), zero)
        return f"{self.x} _||_ {self.y}" + (f" | {given}" if given else "")


def implications(graph: Structure) -> list[Implication]:
    """List one testable independence for each pair of variables or indicators that has any."""
    # The empty set or the parents of one end separate most pairs, so those are tried first.
    usual = {node: _usual_separators(graph, node) for node in graph.measured}
    own = {node: graph.indicators_of([node]) for node in graph.measured}
    found = []
    for x, y in itertools.combinations(in_order(graph.measured), 2):
        if y in own[x] or graph.graph.is_adjacent(x, y) or graph.unjudged.touches([x, y]):
            continue
        hidden = {node.variable for node in (x, y) if isinstance(node, Indicator)}
        separators = [
            given
            for a, b in ((x, y), (y, x))
            for given, joined in usual[a]
            if b not in joined and b not in given and not own[b] & joined and not hidden & given
        ]
        if separators:
            separator: set[Node] | None = min(separators, key=len)
        else:
            separator = separator_under_deletion(
                graph.dag, x, y, graph.measured - hidden, graph.incomplete, MAX_WALKS
            )
        if separator is not None and not graph.unjudged.touches([x, y, *separator]):
            observed = graph.incomplete & {x, y, *separator}
            given = separator - graph.indicators_of(observed)
            found.append(Implication(x, y, in_order(given), in_order(observed)))
    return found


def _usual_separators(graph: Structure, node: Node) -> list[tuple[set[Node], set[Node]]]:
    """Conditioning sets, each with the other nodes that stay joined to `node` under deletion."""
    separators = []
    for given in (set(), graph.measured.intersection(graph.dag.parents[node])):
        deleted = graph.indicators_of([node, *given])
        if node not in deleted:
            joined = graph.dag.reached([node], given | deleted) - given - deleted
            separators.append((given, joined))
    return separators


def separator_under_deletion(
    dag: Digraph,
    x: Node,
    y: Node,
    usable: set[Node],
    incomplete: Collection[Node],
    max_walks: float = math.inf,
) -> set[Node] | None:
    """Find a subset of `usable` that separates x from y after test-wise deletion.

    Conditioning on an incomplete variable adds its indicator, so the search branches on whether
    each is used or barred. With no limit, it finds a set if there is one.
    """
    waiting: list[tuple[set[Node], set[Node]]] = [({x, y}, {x, y})]
    walks = 0
    while waiting and walks < max_walks:
        used, barred = waiting.pop()
        deleted = {Indicator(name) for name in used if name in incomplete}
        # If any set separates, given these indicators, then the set of all ancestors does.
        given = dag.ancestors([x, y, *deleted]) & usable - barred | deleted
        reached = dag.reached([x], given)
        walks += 1
        if y in reached:
            continue
        # Only those that a path reaches are doing any blocking.
        blocking = given & reached
        undecided = in_order(blocking.intersection(incomplete) - used)
        if not undecided:
            return blocking
        # Either all are used, which is tried first, or one is the first to be barred.
        waiting += [(used.union(undecided[:i]), barred | {z}) for i, z in enumerate(undecided)]
        waiting.append((used.union(undecided), barred))
    return None
