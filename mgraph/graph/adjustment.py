"""What to adjust for, by the generalised adjustment criterion.

Perković, Textor, Kalisch and Maathuis (JMLR 2018) give it for DAGs, CPDAGs, MAGs and PAGs, and
Perković, Kalisch and Maathuis (UAI 2017) for CPDAGs with background knowledge. A set is valid if:

1. Amenability: every possibly causal path starts with an arrow that hides no confounder.
2. The set holds nothing forbidden: no possible descendant of a later node on such a path.
3. The set separates exposure and outcome, once the first edges of those paths are removed.

The data are conditioned on every selection node, so those count as part of any set.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from mgraph._runtime.errors import MGraphError, as_list, check_known, checks_keywords
from mgraph.graph.graph import KINDS, Graph, Node, check_kind
from mgraph.graph.members import Members
from mgraph.graph.missingness_graph import MGraph
from mgraph.graph.separation import Digraph, reachable


@dataclass(frozen=True, repr=False)
class Adjustment:
    """A set of columns to adjust for, or the reason why there is none.

    It is true if there is a valid set, even an empty one.
    """

    _columns: tuple[Node, ...] = ()
    reason: str | None = None
    #: The graph's selection nodes. The effect is that among the rows which they let through.
    selected: tuple[Node, ...] = ()

    def __bool__(self) -> bool:
        return self.reason is None

    @property
    def columns(self) -> list[Node]:
        """The set. If there is none, this raises, so that it is never taken for the empty set."""
        if not self:
            raise MGraphError(repr(self))
        return list(self._columns)

    def __repr__(self) -> str:
        if not self:
            return f"No valid adjustment set. {self.reason}"
        advice = f"Adjust for {', '.join(map(str, self._columns)) or 'nothing'}."
        if self.selected:
            advice += (
                f" The effect is among the rows selected by {', '.join(map(str, self.selected))}."
            )
        return advice


@checks_keywords
def adjustment_set(
    graph: Any,
    exposure: Node,
    outcome: Node,
    *,
    exclude: Any = (),
    minimal: bool = True,
    kind: str = "auto",
) -> Adjustment:
    """Find the columns to adjust for, to estimate the total effect of an exposure on an outcome.

    Parameters
    ----------
    graph : Graph, MGraph or Result
        The causal graph. The set is valid in every model that it allows, given its `selected`
        nodes, and holds its `adjusted` ones.
    exposure, outcome : node
        The cause and the effect.
    exclude : node or list of nodes, optional
        Columns that cannot be used. Latent variables and indicators never are.
    minimal : bool, default True
        Whether to give the smallest set, or all the usable ancestors.
    kind : {"auto", "dag", "cpdag", "mag", "pag"}, default "auto"
        How to read the graph. By default, as its own `kind` or its marks say.

    Returns
    -------
    Adjustment
        True, with the set as `columns`; or false, with the `reason` why there is none.

    Examples
    --------
    >>> dag = mgraph.Graph([("age", "smoking"), ("age", "sbp"), ("smoking", "sbp")])
    >>> mgraph.adjustment_set(dag, "smoking", "sbp")
    Adjust for age.
    """
    exclude = as_list(exclude)
    question = _Question(graph, exposure, outcome, exclude, kind)
    graph = question.members.graph
    adjusted = set(graph.adjusted).difference([exposure, outcome, *exclude, *graph.selected])
    fixed = adjusted.union(graph.selected)
    if obstacle := question.obstacle(adjusted):
        return Adjustment(reason=obstacle)
    back_door, doubtful = question.back_door_graph(fixed)
    # If any set is valid, then the set of all usable ancestors is valid too.
    ancestors = back_door.ancestors([exposure, outcome, *fixed]).intersection(graph.nodes)
    usable = ancestors.difference(question.forbidden, question.unmeasured, exclude, fixed)
    if path := back_door.open_path(exposure, outcome, usable | fixed):
        return Adjustment(reason=question.explain(path, doubtful))
    chosen = back_door.smallest_separator(exposure, outcome, usable, fixed) if minimal else usable
    return Adjustment(tuple(sorted([*chosen, *adjusted], key=str)), selected=tuple(graph.selected))


@checks_keywords
def is_adjustment_set(
    graph: Any, exposure: Node, outcome: Node, given: Any, *, kind: str = "auto"
) -> bool:
    """Say whether adjusting for a set gives the total effect in every model that a graph allows.

    Parameters
    ----------
    graph : Graph, MGraph or Result
        The causal graph.
    exposure, outcome : node
        The cause and the effect.
    given : node, list of nodes or Adjustment
        The set to adjust for.
    kind : {"auto", "dag", "cpdag", "mag", "pag"}, default "auto"
        How to read the graph, as for `adjustment_set`.

    Examples
    --------
    >>> mgraph.is_adjustment_set(mgraph.Graph([("x", "m"), ("m", "y")]), "x", "y", ["m"])
    False
    """
    given = given.columns if isinstance(given, Adjustment) else as_list(given)
    question = _Question(graph, exposure, outcome, given, kind)
    if question.obstacle(given):
        return False
    fixed = {*given, *question.members.graph.selected}
    back_door, _ = question.back_door_graph(fixed)
    return back_door.separates([exposure], [outcome], fixed)


def may_cause(graph: Graph, exposure: Node, outcome: Node, kind: str) -> bool:
    """Whether a causal path leads from the exposure to the outcome in some member of the class."""
    return bool(_Question(graph, exposure, outcome, [], kind).causal)


class _Question:
    """An exposure and an outcome, with the possibly causal paths between them."""

    def __init__(self, source: Any, x: Node, y: Node, named: list[Node], kind: str) -> None:
        # An m-graph and a result each hold their graph.
        graph = getattr(source, "graph", source)
        if not isinstance(graph, Graph):
            raise MGraphError(
                f"graph must be a Graph, an MGraph or a Result, not a {type(source).__name__}."
            )
        self.members = Members(graph, has_latents=kind_of(graph, kind) in ("mag", "pag"))
        if isinstance(x, list | set) or isinstance(y, list | set):
            raise MGraphError("Give one exposure and one outcome, each by its name.")
        check_known("node", [x, y, *named], self.members.marks)
        if x == y:
            raise MGraphError(f"{x!r} cannot be both the exposure and the outcome.")
        self.x, self.y = x, y
        #: A possibly causal path for each node that can be the first step of one.
        self.causal: dict[Node, list[Node]] = {}
        self.forbidden = {x, y}
        self.unmeasured = {*source.latent, *source.indicators} if isinstance(source, MGraph) else ()
        earlier = self.members.arrows.ancestors([x])
        for first in self.members.possible_children[x]:
            paths = self.members.possible_descendants(first, barred=earlier)
            if y in paths and first not in earlier:
                self.causal[first] = [x, *paths[y]]
                self.forbidden.update(paths)

    def obstacle(self, held: Collection[Node]) -> str | None:
        """Say why no set that includes `held` can be valid, whichever paths it blocks."""
        members, graph = self.members, self.members.graph
        for node in (self.x, self.y):
            if node in graph.unjudged.set_aside:
                return f"{graph.unjudged.why_set_aside(node)}."
        for node in sorted({*held, *graph.selected}, key=str):
            role = "selected on" if node in graph.selected else "adjusted for"
            if node in self.forbidden:
                return f"{node} is {role}, but may lie on a causal path or be caused by one."
            if node in self.unmeasured and node not in graph.selected:
                return f"{node} is {role}, but is not a measured variable."
        if edge := self._selection_edge():
            shown = members.format_path(edge)
            return f"{shown} shows selection bias, which the criterion does not cover."
        for first, path in sorted(self.causal.items(), key=lambda item: len(item[1])):
            if members.is_unconfounded(self.x, first):
                continue
            flaw = {
                None: "joins a pair that could not be tested",
                "-->": "is not visible: it may hide a confounder",
                "o->": "may be due to a hidden confounder",
            }.get(members.marks[self.x].get(first), "may point either way")
            return f"The first edge of {members.format_path(path)} {flaw}."
        return None

    def _selection_edge(self) -> list[Node]:
        """Find a --- or --o edge of a MAG or PAG that is connected to x or y, and give its ends."""
        marks, untested = self.members.marks, self.members.untested
        linked = reachable([self.x, self.y], lambda node: [*marks[node], *untested[node]])
        edges = [[a, b] for a in linked for b, mark in marks[a].items() if mark in ("---", "--o")]
        return min(edges, key=str, default=[])

    def back_door_graph(self, given: Collection[Node]) -> tuple[Digraph, list[Node]]:
        """Return the graph without the first edges of causal paths, and the nodes in doubt.

        A node is in doubt if its open marks can be settled in ways that differ in their
        separations.
        """
        parents, doubtful = self.members.representative([self.x, self.y, *given])
        for first in self.causal:
            parents[first].remove(self.x)
        return Digraph(parents), doubtful

    def explain(self, path: list[Node], doubtful: list[Node]) -> str:
        """Say in words that this non-causal path cannot be blocked."""
        shown = self.members.format_path([node for node in path if node in self.members.marks])
        reason = f"The usable columns cannot block {shown} along with all other non-causal paths."
        if doubtful:
            reason += f" The edges at {doubtful[0]} are in doubt, so every reading was allowed for."
        if not self.causal:
            reason += (
                f" No causal path leads from {self.x} to {self.y}, so if the graph is right, "
                "the effect is zero."
            )
        return reason


def kind_of(graph: Graph, asked: str) -> str:
    """Settle how a graph is to be read."""
    check_known("kind of graph", [asked], ["auto", *KINDS])
    if asked != "auto":
        check_kind(graph, asked)
        return asked
    if graph.kind:
        return graph.kind
    fitting = graph.kinds_that_fit()
    # Read as a MAG, an arrow may hide a confounder too, so this is the cautious guess.
    if "mag" in fitting and any(edge.mark == "<->" for edge in graph.edges):
        return "mag"
    return fitting[0]
