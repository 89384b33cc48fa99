"""The m-graph (Mohan, Pearl and Tian, NeurIPS 2013).

An m-graph is a causal graph that also says why values are missing. Each incomplete variable X has
an indicator R_X, which is 1 where X is missing, and a proxy X*, which is what the table holds.
Deleting the rows that lack X conditions on R_X, so d-separation tells what deletion does.
"""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from mgraph._runtime.errors import MGraphError, as_list, check_known, check_mapping, checks_keywords
from mgraph.graph.graph import Graph, Node
from mgraph.graph.indicators import Indicator, Proxy
from mgraph.graph.recoverability.testable import Implication, implications, separator_under_deletion
from mgraph.graph.recoverability.verdicts import Verdict, full_law, recoverability
from mgraph.graph.separation import Dag, Digraph, checked_query
from mgraph.graph.structure import Structure, with_common_causes
from mgraph.graph.unjudged import Unjudged


class BrokenAssumption(NamedTuple):
    assumption: str
    nodes: tuple[Node, ...]


class MGraph:
    """A causal graph that also holds the causes of each incomplete variable's missingness.

    Parameters
    ----------
    edges : iterable of tuple
        As for `Graph`. They may have the marks of a learned CPDAG or PAG, and ``<->`` stands for a
        latent common cause.
    missingness : mapping, optional
        Each incomplete variable, with the causes of its missingness.
    latent : iterable, optional
        The variables that are never measured.
    nodes : iterable, optional
        Adds variables that have no edge.
    kind : {"dag", "cpdag", "mag", "pag"}, optional
        As for `Graph`. By default it is a DAG or CPDAG, unless there are circles.
    selected, adjusted, unjudged : optional
        As for `Graph`.
    monotone : iterable of pairs, optional
        Drop-out, as pairs (x, y) of incomplete variables where y is missing whenever x is. Each
        adds the edge R_x --> R_y, and recoverability allows for the pattern that never occurs.

    Attributes
    ----------
    graph : Graph
        The variables, the latent variables and the indicators. Proxies are left out.
    variables : list
        The variables that are not latent.

    Examples
    --------
    >>> graph = mgraph.MGraph([("x", "w"), ("y", "w")], missingness={"y": ["w"]})
    >>> graph.mechanism, graph.spurious_edges()
    ('MAR', [('x', 'y')])
    """

    @checks_keywords
    def __init__(
        self,
        edges: Iterable[Sequence[Any]] = (),
        missingness: Mapping[Any, Iterable[Node]] | None = None,
        latent: Iterable[Node] = (),
        nodes: Iterable[Node] = (),
        *,
        kind: str | None = None,
        selected: Iterable[Node] = (),
        adjusted: Iterable[Node] = (),
        unjudged: Unjudged | None = None,
        monotone: Iterable[Sequence[Node]] = (),
    ) -> None:
        check_mapping("missingness", missingness)
        causes = {
            n: [] if some is None else as_list(some) for n, some in (missingness or {}).items()
        }
        hidden = [(cause, Indicator(name)) for name in causes for cause in causes[name]]
        self.monotone = Graph(monotone).arrows
        stated = Graph([*edges, *((Indicator(x), Indicator(y)) for x, y in self.monotone)], nodes)
        named = dict.fromkeys([*stated.nodes, *causes, *(cause for cause, _ in hidden)])
        indicators = [Indicator(name) for name in causes]
        check_known("indicator", (n for n in named if isinstance(n, Indicator)), indicators)
        substantive = [node for node in named if not isinstance(node, Indicator)]

        self.latent = as_list(latent)
        check_known("latent variable", self.latent, substantive)
        for name in set(self.latent) & set(causes):
            raise MGraphError(f"{name!r} is latent, so it cannot have a missingness indicator.")
        self.variables = [node for node in substantive if node not in self.latent]
        self.graph = Graph(
            [*stated.edges, *hidden],
            [*substantive, *indicators],
            kind=stated.kinds_that_fit()[0] if kind is None else kind,
            selected=selected,
            adjusted=adjusted,
            unjudged=unjudged,
        )
        self.unjudged = self.graph.unjudged
        self.missingness = {name: self.graph.parents(Indicator(name)) for name in causes}

    @staticmethod
    def indicator(variable: Node) -> Indicator:
        """Give the node R_X, which is 1 where X is missing.

        Parameters
        ----------
        variable : node
            The incomplete variable X.
        """
        return Indicator(variable)

    @staticmethod
    def proxy(variable: Node) -> Proxy:
        """Give the node X*, which is what the table holds of X.

        Parameters
        ----------
        variable : node
            The incomplete variable X.
        """
        return Proxy(variable)

    @property
    def indicators(self) -> list[Indicator]:
        """The indicator of each incomplete variable."""
        return [Indicator(name) for name in self.missingness]

    @property
    def proxies(self) -> list[Proxy]:
        """The proxy of each incomplete variable."""
        return [Proxy(name) for name in self.missingness]

    @cached_property
    def _dag(self) -> Dag:
        return Dag(with_common_causes(self._with_proxies()))

    @cached_property
    def _dag_with_untested(self) -> Digraph:
        return self._structure.with_untested(self._dag)

    @cached_property
    def _structure(self) -> Structure:
        return Structure(self.graph, self.variables, self.monotone)

    def _with_proxies(self) -> Graph:
        into = [(node, Proxy(x)) for x in self.missingness for node in (x, Indicator(x))]
        return Graph([*self.graph.edges, *into], self.graph.nodes, kind=self.graph.kind)

    def is_d_separated(self, x: Any, y: Any, given: Any = ()) -> bool:
        """Say whether a set of nodes blocks every path between two others.

        A pair that the search could not test may be joined, so no separation rests on its gap.

        Parameters
        ----------
        x, y : node or list of nodes
            The ends of the paths. Indicators and proxies are nodes too.
        given : node or list of nodes, optional
            The conditioning set.
        """
        xs, ys, zs = checked_query(x, y, given, self._dag.parents)
        if not self._dag.is_consistent:
            warnings.warn(
                "No DAG has exactly this graph's colliders, so the answer is for one with more.",
                stacklevel=2,
            )
        return self._dag_with_untested.separates(xs, ys, zs)

    @property
    def mechanism(self) -> str:
        """Rubin's class of the missingness: ``"MCAR"``, ``"MAR"`` or ``"MNAR"``."""
        complete = {name for name in self.variables if name not in self.missingness}
        # Open marks among the variables cannot change the answer; those at an indicator can.
        structure = self._structure
        dag = self._dag if structure.unsettled & structure.indicators else structure.dag
        if dag.separates(self.indicators, self.variables, ()):
            return "MCAR"
        unseen = [*self.missingness, *structure.latent]
        return "MAR" if dag.separates(self.indicators, unseen, complete) else "MNAR"

    @checks_keywords
    def recoverability(self, target: Any = None, *, given: Any = ()) -> Verdict:
        """Decide whether the incomplete table determines P(target | given).

        Parameters
        ----------
        target : node or list of nodes, optional
            By default, all the variables that are not given.
        given : node or list of nodes, optional
            The variables to condition on.

        Returns
        -------
        Verdict
            Its `answer` is "yes" with a `formula`, "no" with a `path` as proof, or "unknown".

        Examples
        --------
        >>> mgraph.MGraph([("x", "y")], missingness={"y": ["x"]}).recoverability("y").formula
        P(y) = sum_{x} P(y | x, R_y=0) P(x)
        """
        self._check_recoverability_applies()
        targets = None if target is None else as_list(target)
        return recoverability(self._structure, targets, [] if given is None else as_list(given))

    def full_law(self) -> Verdict:
        """Whether the incomplete table determines the law of the variables and indicators."""
        self._check_recoverability_applies()
        return full_law(self._structure)

    def implications(self) -> list[Implication]:
        """An independence that the incomplete table can refute, for each pair that has one."""
        self._check_recoverability_applies()
        if doubt := self._structure.doubt:
            warnings.warn(
                f"Independences among connected variables are left out: {doubt}.", stacklevel=2
            )
        return implications(self._structure)

    def _check_recoverability_applies(self) -> None:
        if self.graph.selected:
            raise MGraphError(
                f"{self.graph.selected[0]!r} is a selection node. Recoverability covers missing "
                "cells, not missing rows: draw the selection as a cause of missingness."
            )
        for node in self.variables:
            if isinstance(node, Proxy):
                raise MGraphError(
                    f"The proxy {node} has an edge. Give it to {node.variable!r} and its indicator."
                )

    def broken_assumptions(self) -> list[BrokenAssumption]:
        """The assumptions of MVPC that this graph breaks, with the nodes that break each.

        Faithfulness and faithful observability are properties of the distribution, so no graph
        can show them.
        """
        broken: list[tuple[str, tuple[Node, ...]]] = []
        for source, target in self.graph.arrows:
            if isinstance(source, Indicator):
                effect = "indicator" if isinstance(target, Indicator) else "variable"
                broken.append((f"indicators cause no {effect}", (source, target)))
        effects = {latent: self._nearest_effects(latent) for latent in self.latent}
        broken += [
            ("no self-masking", (name, Indicator(name)))
            for name, causes in self.missingness.items()
            if name in causes
            or any(Indicator(name) in effects.get(c, ()) for c in self.graph.children(name))
        ]
        broken += [
            ("no latent confounder", (latent, *found))
            for latent, found in effects.items()
            if len(found) > 1
        ]
        broken += [("no latent confounder", e[:2]) for e in self.graph.edges if e.mark == "<->"]
        return [BrokenAssumption(*entry) for entry in broken]

    def _nearest_effects(self, latent: Node) -> list[Node]:
        """The variables and indicators that `latent` causes through latents alone."""
        effects: list[Node] = []
        for child in self.graph.children(latent):
            effects += self._nearest_effects(child) if child in self.latent else [child]
        return list(dict.fromkeys(effects))

    def spurious_edges(self) -> list[tuple[Node, Node]]:
        """The pairs that some set separates, but none does under test-wise deletion."""
        observed, dag = set(self.variables), self._dag_with_untested
        return [
            (x, y)
            for x, y in itertools.combinations(self.variables, 2)
            if dag.separates([x], [y], dag.ancestors([x, y]) & observed - {x, y})
            and separator_under_deletion(dag, x, y, observed, self.missingness) is None
        ]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MGraph):
            return False
        return self.graph == other.graph and set(self.latent) == set(other.latent)

    def __repr__(self) -> str:
        edges = [
            tuple(edge)
            for edge in self.graph.edges
            if edge.mark != "-->" or not isinstance(edge.target, Indicator)
        ]
        rest = f"latent={self.latent}" + f", monotone={self.monotone}" * bool(self.monotone)
        return f"MGraph(edges={edges}, missingness={self.missingness}, {rest})"

    def to_networkx(self) -> Any:
        """A `DiGraph` whose nodes have a `role`: variable, latent, indicator or proxy."""
        graph = self._with_proxies().to_networkx()
        roles: dict[str, Sequence[Node]] = {
            "variable": self.variables,
            "latent": self.latent,
            "indicator": self.indicators,
            "proxy": self.proxies,
        }
        graph.add_nodes_from(self.graph.to_networkx().nodes(data=True))
        for role, nodes in roles.items():
            graph.add_nodes_from(nodes, role=role)
        return graph

    @classmethod
    def from_networkx(cls, graph: Any) -> "MGraph":
        """Convert a networkx graph, such as `to_networkx` gives.

        Parameters
        ----------
        graph : networkx.DiGraph
            Nodes whose `role` is "latent" become latent variables.
        """
        latent = [node for node, role in graph.nodes(data="role") if role == "latent"]
        kept = graph.subgraph(node for node in graph if not isinstance(node, Proxy))
        return with_latents(Graph.from_networkx(kept), latent)

    def to_causal_learn(self) -> Any:
        """A `GeneralGraph` with an indicator named "R_x" for each incomplete x, and no proxies."""
        from causallearn.graph.NodeType import NodeType

        graph = self.graph.to_causal_learn()
        for name in self.latent:
            graph.get_node(str(name)).set_node_type(NodeType.LATENT)
        return graph

    @classmethod
    def from_causal_learn(cls, graph: Any) -> "MGraph":
        """Convert a causal-learn graph.

        Parameters
        ----------
        graph : GeneralGraph or CausalGraph
            A node named "R_x" is the indicator of x, if there is an x.
        """
        peers = getattr(graph, "G", graph).get_nodes()
        names = [node.get_name() for node in peers]
        nodes = [Indicator(n[2:]) if n[:2] == "R_" and n[2:] in names else n for n in names]
        latent = [node.get_name() for node in peers if node.get_node_type().name == "LATENT"]
        return with_latents(Graph.from_causal_learn(graph, nodes), latent)


def with_latents(graph: Graph, latent: Iterable[Node] = ()) -> MGraph:
    """Turn a graph into an m-graph. Its `Indicator` nodes say which variables are incomplete."""
    incomplete = [node.variable for node in graph.nodes if isinstance(node, Indicator)]
    return MGraph(
        graph.edges,
        dict.fromkeys(incomplete, ()),
        latent,
        graph.nodes,
        kind=graph.kind,
        selected=graph.selected,
        adjusted=graph.adjusted,
        unjudged=graph.unjudged,
    )
