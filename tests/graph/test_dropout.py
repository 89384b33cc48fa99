"""Recoverability under drop-out, against exact binary models in which nobody comes back."""

import itertools

import numpy as np
import pytest
from binary_models import BinaryModel, R, queries, random_mgraph

from mgraph import MGraph


def without_returns(graph, rng):
    """A model in which an indicator is 1 whenever the one before it is, and its free parameters."""
    model, fixed = BinaryModel(graph, rng), set()
    for x, y in graph.monotone:
        fixed |= {*model.slots[model.states[R(x)] == 1, graph.graph.nodes.index(R(y))]}
    model.theta[[*fixed]] = 1
    model.p = model.joint(model.theta)
    return model, np.delete(np.eye(len(model.theta)), [*fixed], axis=0)


def is_identified(model, steps, law):
    moved = np.array([model.joint(model.theta + 1e-30j * step) for step in steps])
    observed, asked = model.observed_law(moved).imag, np.array([law(p) for p in moved]).imag
    both = np.hstack([observed, asked])
    return len({np.linalg.matrix_rank(part * 1e30, 1e-10) for part in (observed, both)}) == 1


def is_proof(path, graph, target, given, rng):
    """Whether the law is not identified when only the path and the drop-out act."""
    steps = zip(itertools.pairwise(path.nodes), path.marks, strict=True)
    edges, causes = [(*ends, mark) for ends, mark in steps], dict.fromkeys(graph.missingness, ())
    model, steps = without_returns(
        MGraph(edges, causes, nodes=graph.variables, monotone=graph.monotone), rng
    )
    return not is_identified(model, steps, lambda p: model.law(target, given, p))


def test_verdicts_hold_when_nobody_comes_back():
    rng, answers = np.random.default_rng(0), []
    for _ in range(25):
        plain = random_mgraph(rng)
        chain = [*itertools.pairwise(plain.missingness)]
        graph = MGraph(plain.graph.edges, plain.missingness, nodes=plain.variables, monotone=chain)
        model, steps = without_returns(graph, rng)
        for target, given in queries(graph.variables):
            verdict = graph.recoverability(target, given=given)
            answers.append(verdict.answer)
            if verdict.answer == "yes":
                found = verdict.formula.evaluate(model.table, weights=model.p)
                assert found.to_numpy() == pytest.approx(model.law(target, given)), graph
            elif verdict.answer == "no":
                assert is_proof(verdict.path, graph, target, given, rng), graph
        if (verdict := graph.full_law()).answer == "no":
            assert is_proof(verdict.path, graph, graph.graph.nodes, [], rng), graph
        elif verdict.answer == "yes" and chain:
            assert is_identified(model, steps, lambda p: p), graph
    assert min(map(answers.count, ["yes", "no"])) > 20


def test_drop_out_caused_by_the_last_visit_is_recoverable():
    edges, causes = [("a", "b"), ("b", "c"), ("a", "c")], {"b": ["a"], "c": ["b"]}
    graph = MGraph(edges, causes, monotone=[("b", "c")])
    assert graph.recoverability().answer == graph.full_law().answer == "yes"
    # If people could come back, their chance of that might depend on the value that they missed.
    assert MGraph([*edges, (R("b"), R("c"))], causes).full_law().answer == "no"
