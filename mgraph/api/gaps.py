"""The tests that a result keeps for the pairs with no edge.

PC and FCI remove an edge by a test, so they only have to keep it. The default search goes by a
score, so its gaps are tested afterwards. Those tests explain the graph, and never change it.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from mgraph._runtime.deadline import should_hurry
from mgraph._runtime.deferred import sparse
from mgraph._runtime.errors import Name
from mgraph.api.reduction import Reduction
from mgraph.families.evidence import ObservedTest, design_effects, unexplained_evidence
from mgraph.independence.questions import padded
from mgraph.result.reasons import MOST_GAPS, GapTests
from mgraph.search.skeleton import Skeleton

SUSPECT = 0.01
"""Below this p-value a gap gets the test of an edge, which allows for deleted rows."""


def separating_tests(skeleton: Skeleton, names: Sequence[Name]) -> GapTests:
    """The test with the largest p-value, for each pair that was tested and has no edge."""
    evidence, joined = skeleton.evidence, skeleton.joined
    is_gap = ~joined & ~skeleton.untested
    kept = _most_telling(evidence.pairs, is_gap, evidence.pairs[joined], evidence.given[:, 0] >= 0)
    questions = np.column_stack([evidence.pairs[kept], evidence.given[kept]])
    return GapTests.of([*names], questions, evidence.p[kept], evidence.best["rows"][kept])


def tests_given_parents(reduction: Reduction, arrows: np.ndarray, test: ObservedTest) -> GapTests:
    """Test each pair that the DAG does not join given the parents of both, which separate them.

    The residuals of all the columns on their parents give every such test in one matrix product.
    """
    nodes, node_of = reduction.nodes, reduction.node_of
    if should_hurry(1.0):
        return GapTests.none()
    statistics = unexplained_evidence(nodes, arrows, test.codes)[0].clip(0)
    statistics /= design_effects(nodes, arrows, test.codes)
    is_gap = reduction.allowed & ~(arrows | arrows.T) & np.isfinite(statistics)

    by_column = reduction.by_column(arrows)
    pairs = np.argwhere(np.triu(reduction.by_column(is_gap)))
    statistics = statistics[*node_of[pairs].T]
    is_suspect = statistics > special.chdtri(1, SUSPECT)
    kept = _most_telling(pairs, np.ones(len(pairs), bool), np.argwhere(by_column), is_suspect)
    pairs, p_values = pairs[kept], special.chdtrc(1, statistics[kept])
    parents = padded([np.flatnonzero(column).tolist() for column in by_column.T])
    questions = np.hstack([pairs, parents[pairs[:, 0]], parents[pairs[:, 1]]])

    suspects = np.argsort(p_values, kind="stable")[: min(is_suspect.sum(), len(nodes) // 4 + 3)]
    if len(suspects) and not should_hurry(1.0):
        second = test(np.append(node_of, -1)[questions[suspects]])["p"]
        p_values[suspects] = np.where(np.isnan(second), p_values[suspects], second)
    names = [*reduction.problem.table.names]
    return GapTests.of(names, questions, p_values, nodes.overlap[*node_of[pairs].T])


def _most_telling(
    pairs: np.ndarray, is_gap: np.ndarray, edges: np.ndarray, is_notable: np.ndarray
) -> np.ndarray:
    """The positions of the gaps to keep, among `pairs`, which are sorted and have x < y.

    If there are too many, those with a common neighbour come first, since marks rest on them.
    """
    if np.count_nonzero(is_gap) <= MOST_GAPS:
        return np.flatnonzero(is_gap)
    size = max(pairs[:, 1].max(), edges.max(initial=0)) + 1
    skeleton = sparse.csr_array((np.ones(len(edges), np.float32), edges.T), (size, size))
    skeleton += skeleton.T
    is_near = (skeleton @ skeleton).astype(bool).toarray()[pairs[:, 0], pairs[:, 1]]
    groups = (is_near, is_notable & ~is_near, ~is_notable & ~is_near)
    ranked = [np.flatnonzero(is_gap & group)[:MOST_GAPS] for group in groups]
    return np.sort(np.concatenate(ranked)[:MOST_GAPS])
