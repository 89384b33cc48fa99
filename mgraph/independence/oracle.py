"""A perfect test, which reads its answers off a known graph."""

from collections.abc import Iterable

import numpy as np

from mgraph.graph.graph import Graph, Node
from mgraph.graph.missingness_graph import MGraph
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import Samples, untestable
from mgraph.table.column import KINDS
from mgraph.table.table import Table


class Oracle(BaseTest):
    """A perfect test, which answers by d-separation with p = 1 or p = 0.

    Deleting the rows that lack a column conditions on its indicator, and the oracle answers
    accordingly. A correction undoes that, so corrected questions get the answer of the full
    law.

    Parameters
    ----------
    graph : MGraph or Graph
        The true graph.
    """

    name = "oracle"
    kinds = frozenset(KINDS)
    takes_weights = is_oracle = True

    def __init__(self, graph: MGraph | Graph) -> None:
        self.graph = graph if isinstance(graph, MGraph) else MGraph(graph.edges, nodes=graph.nodes)

    def is_independent(
        self, x: Node, y: Node, given: Iterable[Node] = (), *, observed: Iterable[Node] = ()
    ) -> bool:
        """Say whether x is independent of y, given some nodes, in the rows that deletion leaves.

        Parameters
        ----------
        x, y : node
            The two variables.
        given : iterable, optional
            The conditioning set.
        observed : iterable, optional
            The variables that a row must hold.
        """
        deleted = {MGraph.indicator(name) for name in observed if name in self.graph.missingness}
        return self.graph.is_d_separated(x, y, [*given, *deleted - {x, y}])

    def answer(self, table: Table, questions: np.ndarray, samples: Samples) -> np.ndarray:
        """Answer each question by d-separation, as `CITest.answer` describes."""

        def names(columns: np.ndarray) -> list[Node]:
            return [table.names[column] for column in columns if column >= 0]

        independent = []
        for question, needed in zip(questions, samples.needed, strict=True):
            x, y, *given = names(question)
            observed = [] if samples.is_weighted else names(needed)
            independent.append(self.is_independent(x, y, given, observed=observed))
        answers = untestable(len(questions))
        answers["p"] = independent
        answers["effect"] = 1 - answers["p"]
        answers["rows"], answers["size"] = table.rows, np.inf
        return answers
