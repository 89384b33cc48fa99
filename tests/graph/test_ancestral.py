import itertools

import pytest
from enumeration import (
    brute_force_pag,
    descendants,
    ends_of,
    equivalent_mags,
    graph_of,
    is_ancestral,
    m_separated,
)
from helpers import random_dag, subsets

from mgraph import Graph, MGraphError, is_m_separated, mag


def random_model(rng, observed):
    dag = random_dag(rng, observed + 3, 0.35)
    hidden = [dag.nodes[i] for i in rng.permutation(len(dag.nodes))[:3]]
    split = rng.integers(1, 4)
    return dag, hidden[:split], hidden[split:]


def questions(nodes):
    for x, y in itertools.combinations(nodes, 2):
        for given in subsets([node for node in nodes if node not in (x, y)]):
            yield x, y, given


def test_a_mag_keeps_the_separations_and_ancestors_of_its_dag(rng):
    marks = set()
    for _ in range(60):
        dag, latent, selection = random_model(rng, 4)
        projected = mag(dag, latent, selection)
        separable = set()
        for x, y, given in questions(projected.nodes):
            expected = m_separated(dag, x, y, [*given, *selection])
            assert m_separated(projected, x, y, given) == expected
            assert is_m_separated(projected, x, y, given) == expected
            separable |= {(x, y)} if expected else set()
        assert len(projected.edges) + len(separable) == 6
        below = descendants(ends_of(dag), dag.nodes)
        for (a, b), end in ends_of(projected).items():
            assert (end == ">") == below[b].isdisjoint([a, *selection])
        marks |= {edge.mark for edge in projected.edges}
    assert marks == {"-->", "<->", "---"}


def test_an_inducing_path_joins_its_ends():
    dag = Graph([("z", "x"), ("x", "y"), ("hidden", "x"), ("hidden", "y")])
    assert mag(dag, latent="hidden") == Graph([("z", "x"), ("x", "y"), ("z", "y")])


def test_pruning_loses_no_equivalent_mag(rng):
    for _ in range(12):
        truth = mag(*random_model(rng, 4))
        if len(truth.edges) > 4:
            continue
        answers = {question: m_separated(truth, *question) for question in questions(truth.nodes)}
        expected = []
        for marks in itertools.product("->", repeat=2 * len(truth.edges)):
            ends = dict(zip(ends_of(truth), marks, strict=True))
            if is_ancestral(ends, truth.nodes):
                graph = graph_of(ends, truth.nodes)
                if all(m_separated(graph, *asked) == answer for asked, answer in answers.items()):
                    expected.append(graph)
        found = equivalent_mags(truth)
        assert len(found) == len(expected) and all(graph in found for graph in expected)


def test_the_enumerated_pag_of_a_y_structure():
    pag = brute_force_pag(Graph([("a", "x"), ("b", "x"), ("x", "y")]))
    assert pag == Graph([("a", "x", "o->"), ("b", "x", "o->"), ("x", "y")])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mag(Graph([("a", "b", "---")])), "needs a DAG"),
        (lambda: mag([("a", "b")]), "mgraph.Graph"),
        (lambda: mag(Graph([("age", "b")]), latent="agee"), "Did you mean 'age'"),
        (lambda: mag(Graph([("a", "b")]), "a", "a"), "both latent"),
        (lambda: is_m_separated(Graph([("a", "b", "o->")]), "a", "b"), "ancestral"),
        (lambda: is_m_separated(Graph([("a", "b"), ("b", "c", "---")]), "a", "c"), "CPDAG"),
        (lambda: is_m_separated(Graph([("a", "b")]), "a", "b", "a"), "more than one"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(MGraphError, match=message):
        call()
