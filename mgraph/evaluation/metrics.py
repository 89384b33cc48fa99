"""How far a learned graph is from the truth, or from what experts know."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mgraph._runtime.errors import check_known
from mgraph.graph.graph import Edge, Graph, Node, reverse
from mgraph.graph.knowledge import Knowledge


@dataclass(frozen=True)
class Scores:
    """The errors of a learned graph. A precision or recall with nothing to count is NaN."""

    #: The pairs whose edge differs in presence or in marks.
    shd: int
    #: The pairs whose edge differs in presence.
    skeleton_errors: int
    adjacency_precision: float
    adjacency_recall: float
    arrow_precision: float
    arrow_recall: float
    #: The edge ends that differ. A false or a missed edge has two.
    wrong_marks: int


def compare_graphs(learned: Graph | Sequence[Edge], truth: Graph) -> Scores:
    """Count the differences between a learned graph and the true one.

    Parameters
    ----------
    learned : Graph or list of edges
        What a search found.
    truth : Graph
        It is compared as it stands, so to judge a search pass the true DAG's `cpdag` or `pag`.

    Returns
    -------
    Scores
        The structural Hamming distance `shd`, `skeleton_errors`, `wrong_marks`, and the
        precision and recall of adjacencies and arrows.
    """
    found = _marks(learned.edges if isinstance(learned, Graph) else learned)
    true = _marks(truth.edges)
    check_known("node", (source for source, _ in found), dict.fromkeys(truth.nodes))
    heads = [{pair for pair, mark in marks.items() if mark[2] == ">"} for marks in (found, true)]
    return Scores(
        sum(found.get(pair) != true.get(pair) for pair in found.keys() | true.keys()) // 2,
        len(found.keys() ^ true.keys()) // 2,
        *precision_and_recall(set(found), set(true)),
        *precision_and_recall(*heads),
        sum(found.get(end, "")[2:] != true.get(end, "")[2:] for end in found.keys() | true.keys()),
    )


def _marks(edges: Iterable[Edge]) -> dict[tuple[Node, Node], str]:
    marks = {}
    for source, target, mark in edges:
        marks[source, target], marks[target, source] = mark, reverse(mark)
    return marks


def precision_and_recall(found: set, true: set) -> tuple[float, float]:
    hits = len(found & true)
    return hits / len(found) if found else math.nan, hits / len(true) if true else math.nan


def cause_pairs(causes: Mapping[Any, Iterable[Node]]) -> set[tuple[Node, Node]]:
    """Causes of missingness as (cause, incomplete column), for `precision_and_recall`."""
    return {(cause, name) for name, found in causes.items() for cause in found}


def violated_knowledge(graph: Graph, knowledge: Knowledge) -> list[str]:
    """List the constraints that a graph breaks, whichever program learned it.

    Parameters
    ----------
    graph : Graph
        The graph to check.
    knowledge : Knowledge
        The tiers, and the required and forbidden edges.

    Returns
    -------
    list of str
        A line for each broken constraint.
    """
    knowledge.check_names(graph.nodes)
    tier: Mapping[Any, int] = knowledge.tier_of
    broken = [
        f"{cause} --> {effect} is required"
        for cause, effect in knowledge.required
        if graph.mark(cause, effect) != "-->"
    ]
    edges: list[Any] = graph.edges
    for a, b, mark in edges:
        against_time = a in tier and b in tier and tier[a] > tier[b]
        if mark == "-->" and against_time:
            broken.append(f"{a} --> {b} runs against the tiers")
        elif knowledge.objection(a, b) and (mark == "-->" or knowledge.objection(b, a)):
            broken.append(f"{a} {mark} {b} is forbidden")
        elif any(
            end in knowledge.exogenous for end, at in ((a, mark[0]), (b, mark[2])) if at in "<>"
        ):
            broken.append(f"{a} {mark} {b} points into an exogenous column")
    return broken
