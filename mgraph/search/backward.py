"""Backward equivalence search (Chickering, 2002): removing the edges that a test can separate.

An edge is tested given its child's other parents in each DAG of the class, since a false edge
may only be separable once some others have been turned round.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from mgraph._runtime.deadline import should_hurry
from mgraph.graph.knowledge import Constraints
from mgraph.independence.questions import Ask, padded
from mgraph.search.classes import as_matrix, extension, pattern_of

MOST_TURNED = 2
BATCH = 32


def prune(
    arrows: np.ndarray, constraints: Constraints, ask: Ask, alpha: float, is_sure: np.ndarray
) -> np.ndarray:
    """Remove edges from a DAG, the weakest first, until every test is significant at `alpha`.

    The required edges stay, and so do the pairs that `is_sure` marks.
    """
    fixed = is_sure | constraints.required | constraints.required.T
    known: dict[tuple[int, ...], float] = {}
    while True:
        marks = as_matrix(pattern_of(arrows, constraints))
        deletions = [one for one in _deletions(marks) if not fixed[one[0][:2]]]
        new = [question for question, _ in deletions if question not in known]
        for start in range(0, len(new), BATCH):
            if should_hurry():
                return arrows
            batch = new[start : start + BATCH]
            known.update(zip(batch, ask(padded([*map(list, batch)]))["p"].tolist(), strict=True))
        weak = [one for one in deletions if known[one[0]] > alpha]
        if not weak:
            return arrows
        # Removals that share no column leave each other's tests as they are, and can go together.
        touched: set[int] = set()
        for number, (question, turned) in enumerate(sorted(weak, key=lambda one: -known[one[0]])):
            x, y = question[:2]
            is_plain = not (marks[y] & marks[:, y]).any()
            if touched.isdisjoint(question) and (is_plain or not number):
                marks[x, y] = marks[y, x] = False
                for other in turned:
                    marks[other, y] = False
                    marks[other, x] &= not marks[x, other]
                if not is_plain:
                    break
            touched.update(question, turned)
        # If the knowledge or the other removals leave no such DAG, the edges are just taken out.
        if (pruned := extension(marks)) is None:
            pruned = arrows & (marks | marks.T)
        arrows = pruned


def _deletions(marks: np.ndarray) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Each test that can remove an edge, with the common neighbours that then become colliders."""
    into = [set(np.flatnonzero(column).tolist()) for column in marks.T]
    for y, around in enumerate(into):
        lines = {other for other in around if y in into[other]}
        for x in sorted(around):
            common = sorted(z for z in lines if z in into[x] or x in into[z])
            for count in range(MOST_TURNED + 1):
                for turned in itertools.combinations(common, count):
                    kept = set(common) - set(turned)
                    pairs = itertools.combinations(kept, 2)
                    if all(a in into[b] or b in into[a] for a, b in pairs):
                        yield (x, y, *sorted((around - lines - {x}) | kept)), turned
