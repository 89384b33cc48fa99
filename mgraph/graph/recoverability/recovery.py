"""The search for a formula (Mohan, Pearl and Tian 2013; Mohan and Pearl 2021).

Every step is the chain rule or a d-separation, so a formula holds in all positive laws of every
DAG with those d-separations. The search is not complete: finding no formula proves nothing.
"""

from collections.abc import Iterator

from mgraph.graph.graph import Node
from mgraph.graph.indicators import Indicator, in_order
from mgraph.graph.recoverability.formula import (
    Expression,
    OddsRatioPropensity,
    Probability,
    Ratio,
    product,
    summed,
)
from mgraph.graph.structure import Structure

Nodes = set[Node]
Found = tuple[Expression, str]
"""An expression, and the name of its method."""


def find_formulas(graph: Structure, target: Nodes, given: Nodes) -> Iterator[Found]:
    """Formulas for P(target | given): first direct ones, then those that sum over more columns."""
    # A column that was set aside only seems to be independent of the rest, so it must stay.
    asked = target | given
    if asked.intersection(graph.unjudged.set_aside) and asked.isdisjoint(graph.incomplete):
        yield Probability(frozenset(target), frozenset(given), frozenset()), "complete cases"
    given = graph.blanket(target, given)
    tried = []
    for extra in _auxiliaries(graph, target | given):
        if extra in tried:
            continue
        tried.append(extra)
        if found := _recover(graph, target | extra, given):
            yield summed(extra, found[0]), found[1]
        if given and (found := _recover(graph, target | given | extra, set())):
            yield Ratio(summed(extra, found[0]), summed(extra | target, found[0])), found[1]


def _auxiliaries(graph: Structure, asked: Nodes) -> Iterator[Nodes]:
    """Sets of nodes that may separate the indicators from `asked`, the smallest first.

    Each is added to the distribution that is recovered, and then summed out.
    """
    yield set()
    unmasked = {
        name
        for name in graph.variables.difference(graph.unjudged.set_aside)
        if name not in graph.incomplete or not graph.graph.is_adjacent(name, Indicator(name))
    }
    yield from _separating_causes(graph, asked, graph.variables - graph.incomplete)
    yield from _separating_causes(graph, asked, unmasked)
    yield unmasked - asked
    # An indicator with effects can be the only node that separates another from its causes.
    acting = in_order(node for node in graph.indicators if graph.dag.children[node])
    yield from ({indicator} for indicator in acting)
    yield from _separating_causes(graph, asked, unmasked.union(acting))
    yield from (unmasked - asked | {indicator} for indicator in acting)


def _separating_causes(graph: Structure, asked: Nodes, usable: Nodes) -> Iterator[Nodes]:
    """Yield the indicators' nearest usable causes, and then add those of their indicators too."""
    held = set(asked)
    while True:
        indicators = graph.indicators_of(held)
        causes = graph.blanket(indicators, graph.dag.ancestors(held | indicators) & usable | held)
        if causes <= held:
            return
        held |= causes
        yield held - asked


def _recover(graph: Structure, head: Nodes, given: Nodes) -> Found | None:
    """Look for a formula for P(head | given) that sums over no further variable."""
    if direct := _observable(graph, head, given):
        return direct, "complete cases"
    seen = head - graph.incomplete
    if seen and seen != head:
        blocks = [_observable(graph, head - seen, given | seen), _observable(graph, seen, given)]
        if blocks[0] and blocks[1]:
            return product([blocks[0], blocks[1]]), "ordered factorisation"
    # Weights come first, since they rest on the causes of missingness and on few other edges.
    weighted = _by_weighting(graph, head, given)
    if weighted and weighted[1] == "inverse probability":
        return weighted
    factors, left = _factorise(graph, head, given)
    if not left:
        return product(factors), "ordered factorisation"
    if not weighted and factors and (rest := _by_weighting(graph, left, given)):
        return product([*factors, rest[0]]), f"ordered factorisation and {rest[1]}"
    return weighted


def _observable(
    graph: Structure, head: Nodes, given: Nodes, zero: Nodes | None = None
) -> Probability | None:
    """P(head | given) from the rows that hold its variables, if deleting the others is harmless.

    `zero` are the indicators that stand at 0 already. Any others take both values.
    """
    zero = zero or set()
    given = graph.blanket(head, given)
    needed = graph.indicators_of(head | given)
    if needed & (head | (given - zero)) or not graph.dag.separates(head, needed - given, given):
        return None
    at_zero = needed | zero & (head | given)
    return Probability(frozenset(head), frozenset(given | needed), frozenset(at_zero))


def _factorise(
    graph: Structure, head: Nodes, given: Nodes, zero: Nodes | None = None
) -> tuple[list[Expression], Nodes]:
    """Split P(head | given) by the chain rule into observable factors and the nodes left over."""
    factors: list[Expression] = []
    left, before = set(head), None
    while left != before:
        before = set(left)
        for node in in_order(before):
            if factor := _observable(graph, {node}, left | given, zero):
                factors.append(factor)
                left.remove(node)
    return factors, left


def _by_weighting(graph: Structure, head: Nodes, given: Nodes) -> Found | None:
    """Divide the distribution of the complete rows by the probability that a row is complete."""
    zero = graph.indicators_of(head | given)
    related = zero & graph.dag.reached(head, given)
    if not related or zero & head or related & graph.indicators_of(given):
        return None
    context = head | given | zero - related
    factors: list[Expression] = []
    method = "inverse probability"
    for group in _dependent_groups(graph, related, context):
        chain, left = _factorise(graph, group, context, zero)
        if left:
            if not all(is_free_of_its_variable(graph, one, context | zero) for one in group):
                return None
            causes = graph.blanket(group, context)
            if causes & graph.indicators - zero:
                return None
            causes |= graph.indicators_of(causes) - group
            fixed = frozenset(group | causes & zero)
            chain = [OddsRatioPropensity(frozenset(group), frozenset(causes), fixed)]
            method = "odds ratios"
        factors += chain
    complete = Probability(
        frozenset(head | related), frozenset(given | zero - related), frozenset(zero)
    )
    return Ratio(complete, product(factors)), method


def _dependent_groups(graph: Structure, indicators: Nodes, given: Nodes) -> Iterator[Nodes]:
    """The finest split of `indicators` into groups that are independent given `given`."""
    left = set(indicators)
    while left:
        group = set(in_order(left)[:1])
        while more := graph.dag.reached(group, given) & left - group:
            group |= more
        left -= group
        yield group


def is_free_of_its_variable(graph: Structure, indicator: Node, among: Nodes) -> bool:
    """Whether R_X is independent of X given the rest of `among`: no self-censoring."""
    return indicator not in graph.indicators_of(graph.blanket({indicator}, among))
