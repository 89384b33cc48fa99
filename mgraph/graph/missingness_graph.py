"""The m-graph (Mohan, Pearl and Tian, NeurIPS 2013).

An m-graph is a causal graph that also says why values are missing. Each incomplete variable X has
an indicator R_X, which is 1 where X is missing, and a proxy X*, which is what the table holds.
Deleting the rows that lack X conditions on R_X, so d-separation tells what deletion does.
"""

import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from mgraph.errors import MGraphError, as_list, check_known, check_mapping, checks_keywords
from mgraph.graph.graph import Graph, Node
from mgraph.graph.separation import Dag


@dataclass(frozen=True, repr=False)
class Indicator:
    """R_X. It has a type of its own so that a column named "R_x" stays a different node."""

    variable: Node

    def __repr__(self) -> str:
        return f"R_{self.variable}"


@dataclass(frozen=True, repr=False)
class Proxy:
    """X*, which equals X where X is observed."""

    variable: Node

    def __repr__(self) -> str:
        return f"{self.variable}*"


class BrokenAssumption(NamedTuple):
    assumption: str
    nodes: tuple[Node, ...]


class MGraph:
    """Variables and their edges, with the causes of each incomplete variable's missingness.

    `edges` are as for `Graph`, and may be undirected, as in a learned CPDAG. `missingness` has a
    key for each incomplete variable. `nodes` adds variables that have no edge.
    """

    @checks_keywords
    def __init__(
        self,
        edges: Iterable[Sequence[Any]] = (),
        missingness: Mapping[Any, Iterable[Node]] | None = None,
        latent: Iterable[Node] = (),
        nodes: Iterable[Node] = (),
    ) -> None:
        check_mapping("missingness", missingness)
        causes = {
            n: [] if some is None else as_list(some) for n, some in (missingness or {}).items()
        }
        hidden = [(cause, Indicator(name)) for name in causes for cause in causes[name]]
        stated = Graph(edges, nodes)
        named = dict.fromkeys([*stated.nodes, *causes, *(cause for cause, _ in hidden)])
        indicators = [Indicator(name) for name in causes]
        check_known("indicator", (n for n in named if isinstance(n, Indicator)), indicators)
        substantive = [node for node in named if not isinstance(node, Indicator)]

        self.latent = as_list(latent)
        check_known("latent variable", self.latent, substantive)
        for name in set(self.latent) & set(causes):
            raise MGraphError(f"{name!r} is latent, so it cannot have a missingness indicator.")
        self.variables = [node for node in substantive if node not in self.latent]
        #: The variables, latents and indicators. Proxies follow from these, and are left out.
        self.graph = Graph([*stated.edges, *hidden], [*substantive, *indicators])
        self.missingness = {name: self.graph.parents(Indicator(name)) for name in causes}

    @staticmethod
    def indicator(variable: Node) -> Indicator:
        return Indicator(variable)

    @staticmethod
    def proxy(variable: Node) -> Proxy:
        return Proxy(variable)

    @property
    def indicators(self) -> list[Indicator]:
        return [Indicator(name) for name in self.missingness]

    @property
    def proxies(self) -> list[Proxy]:
        return [Proxy(name) for name in self.missingness]

    @cached_property
    def _dag(self) -> Dag:
        return Dag(self._with_proxies())

    def _with_proxies(self) -> Graph:
        into = [(node, Proxy(x)) for x in self.missingness for node in (x, Indicator(x))]
        return Graph([*self.graph.edges, *into], self.graph.nodes)

    def is_d_separated(self, x: Any, y: Any, given: Any = ()) -> bool:
        """Whether `given` blocks every path from `x` to `y`. Each is a node or a list of nodes."""
        xs, ys, zs = as_list(x), as_list(y), as_list(given)
        check_known("node", xs + ys + zs, self._dag.parents)
        for node in set(xs) & set(ys) | {*xs, *ys} & set(zs):
            raise MGraphError(f"{node!r} stands in more than one of x, y and given.")
        if not self._dag.is_consistent:
            warnings.warn(
                "No DAG has exactly this graph's colliders, so the answer is for one with more.",
                stacklevel=2,
            )
        return self._dag.separates(xs, ys, set(zs))

    @property
    def mechanism(self) -> str:
        """ "MCAR", "MAR" or "MNAR"."""
        complete = {name for name in self.variables if name not in self.missingness}
        if self._dag.separates(self.indicators, self.variables, ()):
            return "MCAR"
        unseen = [*self.missingness, *self.latent]
        return "MAR" if self._dag.separates(self.indicators, unseen, complete) else "MNAR"

    def broken_assumptions(self) -> list[BrokenAssumption]:
        """The assumptions of MVPC that this graph breaks, with the nodes that break each.

        Faithfulness and faithful observability are about the law, so no graph can show them.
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
        return [BrokenAssumption(*entry) for entry in broken]

    def _nearest_effects(self, latent: Node) -> list[Node]:
        """The variables and indicators that `latent` causes through latents alone."""
        effects: list[Node] = []
        for child in self.graph.children(latent):
            effects += self._nearest_effects(child) if child in self.latent else [child]
        return list(dict.fromkeys(effects))

    def spurious_edges(self) -> list[tuple[Node, Node]]:
        """The pairs that some set separates, but none does under test-wise deletion."""
        observed = set(self.variables)
        return [
            (x, y)
            for x, y in itertools.combinations(self.variables, 2)
            if self._dag.separates([x], [y], self._dag.ancestors([x, y]) & observed - {x, y})
            and not self._separable_with_deletion(x, y, used={x, y}, barred=set())
        ]

    def _separable_with_deletion(self, x: Node, y: Node, used: set, barred: set) -> bool:
        """Branch on the incomplete variables, since conditioning on one adds its indicator."""
        deleted = {Indicator(name) for name in used if name in self.missingness}
        # If any set separates, given these indicators, then the set of all ancestors does.
        ancestors = self._dag.ancestors([x, y, *deleted]).intersection(self.variables)
        given = (ancestors - barred - {x, y}) | deleted
        reached = self._dag.reached([x], given)
        if y in reached:
            return False
        # Only those that a path reaches are doing any blocking.
        undecided = (given & reached).intersection(self.missingness) - used
        if not undecided:
            return True
        choice = {min(undecided, key=str)}
        return self._separable_with_deletion(
            x, y, used | choice, barred
        ) or self._separable_with_deletion(x, y, used, barred | choice)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MGraph):
            return False
        return self.graph == other.graph and set(self.latent) == set(other.latent)

    def __repr__(self) -> str:
        edges = [tuple(e) for e in self.graph.edges if not isinstance(e.target, Indicator)]
        return f"MGraph(edges={edges}, missingness={self.missingness}, latent={self.latent})"

    def to_networkx(self) -> Any:
        """A `DiGraph` whose nodes have a `role`: variable, latent, indicator or proxy."""
        graph = self._with_proxies().to_networkx()
        roles: dict[str, Sequence[Node]] = {
            "variable": self.variables,
            "latent": self.latent,
            "indicator": self.indicators,
            "proxy": self.proxies,
        }
        for role, nodes in roles.items():
            graph.add_nodes_from(nodes, role=role)
        return graph

    @classmethod
    def from_networkx(cls, graph: Any) -> "MGraph":
        latent = [node for node, role in graph.nodes(data="role") if role == "latent"]
        kept = graph.subgraph(node for node in graph if not isinstance(node, Proxy))
        return cls._from_graph(Graph.from_networkx(kept), latent)

    def to_causal_learn(self) -> Any:
        """A `GeneralGraph` with an indicator named "R_x" for each incomplete x, and no proxies."""
        from causallearn.graph.NodeType import NodeType

        graph = self.graph.to_causal_learn()
        for name in self.latent:
            graph.get_node(str(name)).set_node_type(NodeType.LATENT)
        return graph

    @classmethod
    def from_causal_learn(cls, graph: Any) -> "MGraph":
        """Read a `GeneralGraph`. A node "R_x" is the indicator of x, if there is an x."""
        peers = getattr(graph, "G", graph).get_nodes()
        names = [node.get_name() for node in peers]
        nodes = [Indicator(n[2:]) if n[:2] == "R_" and n[2:] in names else n for n in names]
        latent = [node.get_name() for node in peers if node.get_node_type().name == "LATENT"]
        return cls._from_graph(Graph.from_causal_learn(graph, nodes), latent)

    @classmethod
    def _from_graph(cls, graph: Graph, latent: list[Node]) -> "MGraph":
        incomplete = [node.variable for node in graph.nodes if isinstance(node, Indicator)]
        return cls(graph.edges, dict.fromkeys(incomplete, ()), latent, graph.nodes)
