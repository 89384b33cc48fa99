"""FCI's ten orientation rules (Zhang, Artificial Intelligence 2008), and the PAG of a known graph.

Each rule looks at one circle, at b on the edge between a and b, and returns the changes that it
forces. A star stands for any mark, and two nodes are "apart" if they have no edge. A rule that
needs a non-collider asks for a known one, so that a triple on which the tests disagree forces
nothing.
"""

import itertools
from collections.abc import Callable, Iterable

from mgraph._runtime.deadline import in_time
from mgraph._runtime.errors import MGraphError, as_list, checks_keywords
from mgraph.graph.ancestral import canonical_dag, mag
from mgraph.graph.graph import Graph, Node, check_marks
from mgraph.graph.separation import reachable
from mgraph.search.orientation import pairs_by_position
from mgraph.search.pag import ARROW, CIRCLE, TAIL, Change, Pag

Rule = Callable[[Pag, int, int], list[Change]]


def _rule_1(pag: Pag, a: int, b: int) -> list[Change]:
    """c *-> b o-* a, with c and a apart: b is no collider, so b --> a."""
    return [Change(b, a, ARROW), Change(a, b, TAIL)] if _pointing_through(pag, a, b) else []


def _pointing_through(pag: Pag, a: int, b: int) -> list[int]:
    """Each c of rule 1."""
    return [c for c in pag.ends[b] if pag.ends[c][b] == ARROW and (c, b, a) in pag.non_colliders]


def _rule_2(pag: Pag, a: int, b: int) -> list[Change]:
    """a --> c *-> b, or a *-> c --> b: b cannot be a cause of a."""
    return [Change(a, b, ARROW)] if _on_the_way(pag, a, b) else []


def _on_the_way(pag: Pag, a: int, b: int) -> list[int]:
    """Each c of rule 2."""
    return [
        c
        for c in pag.ends[a].keys() & pag.ends[b].keys()
        if pag.ends[a][c] == pag.ends[c][b] == ARROW and TAIL in (pag.ends[c][a], pag.ends[b][c])
    ]


def _rule_3(pag: Pag, a: int, b: int) -> list[Change]:
    """c *-> b <-* d and c *-o a o-* d, with c and d apart: a causes one of them, so a *-> b."""
    into = [c for c in pag.ends[b] if pag.ends[c][b] == ARROW and pag.ends[c].get(a) == CIRCLE]
    if any((c, a, d) in pag.non_colliders for c, d in itertools.combinations(into, 2)):
        return [Change(a, b, ARROW)]
    return []


def _rule_4(pag: Pag, a: int, b: int) -> list[Change]:
    """A path d *-> … <-> c <-* b o-* a whose colliders are all parents of a, with d and a apart.

    Every set that separates d and a holds those colliders, so the path is open up to b. The set
    then tells whether b is a collider, as it would for an unshielded triple.
    """
    for c in sorted(pag.ends[b]):
        if pag.ends[b][c] != ARROW or not pag.is_parent(c, a):
            continue
        colliders = [c]
        for node in colliders:  # Breadth first: the shortest path rests on the fewest marks.
            for d in sorted(pag.ends[node].keys() - {a, b, *colliders}):
                if pag.ends[d][node] != ARROW:
                    continue
                if pag.is_parent(d, a) and pag.ends[node][d] == ARROW:
                    colliders.append(d)
                elif a not in pag.ends[d] and (collides := pag.collides(d, b, a)) is not None:
                    if collides:
                        return [Change(b, a, ARROW), Change(a, b, ARROW), Change(c, b, ARROW)]
                    return [Change(b, a, ARROW), Change(a, b, TAIL)]
    return []


def _rule_5(pag: Pag, a: int, b: int) -> list[Change]:
    """a o-o b on an uncovered cycle of circles: one arrowhead would run all round, so a --- b."""
    if pag.mark(a, b) == "o-o" and (a, b) in _forced_steps(
        pag, a, b, lambda c, d: pag.mark(c, d) == "o-o"
    ):
        return [Change(a, b, TAIL), Change(b, a, TAIL)]
    return []


def _rule_6(pag: Pag, a: int, b: int) -> list[Change]:
    """c --- b o-* a: b is a cause of being in the sample, so no arrowhead meets it."""
    return [Change(a, b, TAIL)] if any(pag.mark(c, b) == "---" for c in pag.ends[b]) else []


def _rule_7(pag: Pag, a: int, b: int) -> list[Change]:
    """c --o b o-* a, with c and a apart: rule 1 or rule 6 applies, whichever the circle is."""
    if any(pag.mark(c, b) == "--o" and (c, b, a) in pag.non_colliders for c in pag.ends[b]):
        return [Change(a, b, TAIL)]
    return []


def _rule_8(pag: Pag, a: int, b: int) -> list[Change]:
    """b --> c --> a, or b --o c --> a, beside b o-> a: b is a cause of a."""
    if pag.ends[b][a] == ARROW and any(
        pag.mark(b, c) in ("-->", "--o") and pag.is_parent(c, a) for c in pag.ends[b]
    ):
        return [Change(a, b, TAIL)]
    return []


def _rule_9(pag: Pag, a: int, b: int) -> list[Change]:
    """b o-> a beside an uncovered path b, c, … a that may be directed, with c and a apart."""
    if pag.ends[b][a] == ARROW and any(
        (a, b, c) in pag.non_colliders and a in _path_ends(pag, b, c) for c in pag.ends[b]
    ):
        return [Change(a, b, TAIL)]
    return []


def _rule_10(pag: Pag, a: int, b: int) -> list[Change]:
    """b o-> a, and two such paths from b to parents of a, whose first steps c and d are apart."""
    parents = {c for c in pag.ends[a] if pag.is_parent(c, a)}
    if pag.ends[b][a] != ARROW or len(parents) < 2:
        return []
    firsts = [c for c in pag.ends[b] if c != a and parents & _path_ends(pag, b, c)]
    if any((c, b, d) in pag.non_colliders for c, d in itertools.combinations(firsts, 2)):
        return [Change(a, b, TAIL)]
    return []


RULES: tuple[Rule, ...] = (
    _rule_1, _rule_2, _rule_3, _rule_4, _rule_5, _rule_6, _rule_7, _rule_8, _rule_9, _rule_10,
)  # fmt: skip
_PREMISES = {1: _pointing_through, 2: _on_the_way}


def _forced_steps(
    pag: Pag, a: int, b: int, allowed: Callable[[int, int], bool]
) -> set[tuple[int, int]]:
    """The steps that a --> b would force in turn by rule 1, among the `allowed` ones."""

    def after(step: tuple[int, int]) -> list[tuple[int, int]]:
        c, d = step
        return [(d, e) for e in pag.ends[d] if (c, d, e) in pag.non_colliders and allowed(d, e)]

    return reachable(after((a, b)), after)


def _path_ends(pag: Pag, a: int, b: int) -> set[int]:
    """The ends of the uncovered, potentially directed paths that start with a, b."""
    if not pag.may_point(a, b):
        return set()
    return {b, *(node for _, node in _forced_steps(pag, a, b, pag.may_point))}


def apply_rules(pag: Pag) -> None:
    """Orient all that the marks force: the earliest rule first, then the best-founded change."""
    tried: set[tuple[Change, ...]] = set()
    while True:
        circles = [(a, b) for a, ends in enumerate(pag.ends) for b in ends if ends[b] == CIRCLE]
        for number, rule in enumerate(RULES, start=1):  # noqa: B007
            forced = [(a, b, tuple(rule(pag, a, b))) for a, b in in_time(circles)]
            if forced := [one for one in forced if one[2] and one[2] not in tried]:
                break
        else:
            return
        weighed = ((-_support(pag, one[1]), *one) for one in forced)
        for weakness, a, b, changes in in_time(sorted(weighed)):
            if changes not in tried:
                tried.add(changes)
                by = _PREMISES[number](pag, a, b)[:1] if number in _PREMISES else []
                pag.orient(changes, -weakness, f"FCI's rule {number}", by=by)


def _support(pag: Pag, node: int) -> float:
    """A change at a node is as well founded as the best mark that the node has."""
    return max(pag.strength.get((other, node), 0.0) for other in pag.ends[node])


def _as_mag(graph: Graph, latent: list[Node], selection: list[Node]) -> Graph:
    check_marks(graph, ["-->", "<->", "---"], "pag needs a DAG or a MAG")
    if latent or selection or len(graph.arrows) == len(graph.edges):
        return mag(graph, latent, selection)
    dag, selected = canonical_dag(graph)
    arrows = [(parent, child) for child, parents in dag.parents.items() for parent in parents]
    hidden = dag.parents.keys() - {*graph.nodes, *selected}
    if mag(Graph(arrows, graph.nodes), hidden, selected) != graph:
        raise MGraphError("pag needs a DAG or a MAG, and this graph is not maximal and ancestral.")
    return graph


@checks_keywords
def pag(graph: Graph, latent: Iterable[Node] = (), selection: Iterable[Node] = ()) -> Graph:
    """Return the partial ancestral graph that a perfect FCI would find.

    Parameters
    ----------
    graph : Graph
        A MAG, or a DAG that may have hidden and selected nodes.
    latent : list, optional
        The nodes that are not observed.
    selection : list, optional
        The nodes on which the sample was selected.

    Returns
    -------
    Graph
        A PAG over the observed nodes.
    """
    truth = _as_mag(graph, as_list(latent), as_list(selection))
    names = truth.nodes
    found = Pag(names, pairs_by_position(truth))
    # On a discriminating path, an arrowhead from the far end makes the middle a collider.
    found.collides = lambda _, middle, end: truth.mark(names[end], names[middle]) in ("-->", "<->")
    found.copy_triples(truth)
    apply_rules(found)
    return Graph([(names[a], names[b], mark) for a, b, mark in found.edges()], names, kind="pag")
