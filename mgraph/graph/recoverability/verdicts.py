"""Whether a distribution can be recovered from the incomplete table: yes, no or unknown.

A "no" needs a structure that proves it, and a "yes" needs a formula. The search for formulas is not
complete, so where neither is found the answer is "unknown".
"""

import itertools
from dataclasses import dataclass

from mgraph._runtime.errors import MGraphError, check_known
from mgraph.graph.graph import Node
from mgraph.graph.indicators import in_order
from mgraph.graph.recoverability.formula import Formula, needs_pattern, spell
from mgraph.graph.recoverability.obstructions import Path, Projection
from mgraph.graph.recoverability.recovery import find_formulas, is_free_of_its_variable
from mgraph.graph.structure import Structure


@dataclass(frozen=True, repr=False)
class Verdict:
    #: The law that was asked about, as text.
    query: str
    #: "yes", "no" or "unknown".
    answer: str
    reason: str
    formula: Formula | None = None
    #: What proves a "no".
    path: Path | None = None

    def __repr__(self) -> str:
        first = f"{self.query}: {self.answer} ({self.reason})"
        return "\n".join([first, *(str(proof) for proof in (self.formula, self.path) if proof)])

    def __bool__(self) -> bool:
        raise MGraphError('A verdict has three values. Compare its `answer` with "yes".')


def recoverability(graph: Structure, target: list[Node] | None, given: list[Node]) -> Verdict:
    if target is None:
        target = list(in_order(graph.variables.difference(given)))
    check_known("measured variable", target + given, in_order(graph.variables))
    if not target:
        raise MGraphError("The target is empty. Name at least one variable.")
    if len(asked := {*target, *given}) < len(names := target + given):
        raise MGraphError(f"{max(names, key=names.count)!r} stands twice in target and given.")
    query = f"P({spell(target, given)})"

    # A path among the given alone is no obstacle: x --> R_x leaves P(y | x) as it is.
    projection = Projection(graph)
    if path := _shortest_collider_path(projection, asked, set(target)):
        kind = "an edge" if len(path.marks) == 1 else "a path of colliders"
        return Verdict(query, "no", f"{kind} joins {path.nodes[0]} to its indicator", path=path)
    if (path := projection.criss_cross(target)) and not _is_monotone_along(graph, path):
        return Verdict(query, "no", "a criss-cross", path=path)
    if obstacle := graph.unjudged.obstacle(asked, graph.incomplete):
        return Verdict(query, "unknown", obstacle)
    for expression, method in find_formulas(graph, set(target), set(given)):
        if any(needs_pattern(expression, *pair) for pair in graph.monotone):
            continue
        if not (found := graph.unjudged.obstacle(expression.nodes, graph.incomplete)):
            formula = Formula(tuple(target), tuple(given), expression, frozenset(graph.incomplete))
            return Verdict(query, "yes", method, formula)
        obstacle = obstacle or found
    if obstacle:
        return Verdict(query, "unknown", f"a formula was found, but {obstacle}")
    reason = "no formula was found, and no proof that there is none"
    return Verdict(query, "unknown", f"{reason}; {graph.doubt}" if graph.doubt else reason)


def full_law(graph: Structure) -> Verdict:
    """Apply the criterion of Nabi, Bhattacharya and Shpitser (2020), which is complete."""
    query = "The full law"
    if path := _shortest_collider_path(Projection(graph), graph.measured, graph.measured):
        return Verdict(query, "no", "a colluding path", path=path)
    if obstacle := graph.unjudged.obstacle(graph.measured, graph.incomplete):
        return Verdict(query, "unknown", obstacle)
    if graph.monotone:
        if not graph.doubt and all(_has_causes_in_sight(graph, one) for one in graph.indicators):
            return Verdict(query, "yes", "the causes of drop-out are observed until it happens")
        return Verdict(query, "unknown", "drop-out rules out patterns that the criterion needs")
    if all(is_free_of_its_variable(graph, one, graph.measured) for one in graph.indicators):
        return Verdict(query, "yes", "no colluding path")
    return Verdict(query, "unknown", graph.doubt or "undirected edges may hide a colluding path")


def _has_causes_in_sight(graph: Structure, indicator: Node) -> bool:
    """Whether it acts only on indicators, and its causes are observed whenever it could be 0."""
    causes = set(graph.dag.parents[indicator])
    return (
        graph.indicators.issuperset(graph.dag.children[indicator])
        and causes <= graph.measured
        and all((one, indicator) in graph.monotone for one in graph.indicators_of(causes))
    )


def _is_monotone_along(graph: Structure, path: Path) -> bool:
    """A proof varies each edge of its path freely, which a step of drop-out does not allow."""
    steps = itertools.pairwise(path.nodes)
    return any((a, b) in graph.monotone or (b, a) in graph.monotone for a, b in steps)


def _shortest_collider_path(
    projection: Projection, among: set[Node], touching: set[Node]
) -> Path | None:
    starts = in_order(among & projection.structure.incomplete)
    paths = (projection.collider_path(start, among, touching) for start in starts)
    proofs = (path for path in paths if path and not _is_monotone_along(projection.structure, path))
    return min(proofs, key=lambda path: len(path.nodes), default=None)
