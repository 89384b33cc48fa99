"""The possible effects, against exact regressions in every DAG that a graph allows."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import mgraph
from mgraph.effects.identification import possible_effects
from mgraph.graph.unjudged import Unjudged


def random_model(seed, size=6, density=0.5):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.random((size, size)) < density, 1) * rng.uniform(0.3, 1, (size, size))
    names, total = [f"v{j}" for j in rng.permutation(size)], np.linalg.inv(np.eye(size) - weights)
    dag = mgraph.Graph([(names[a], names[b]) for a, b in np.argwhere(weights)], names)
    x, y = map(str, rng.choice(names, 2, replace=False))
    return dag, pd.DataFrame(total.T @ total, names, names), x, y, rng


def orientations(graph, untested=()):
    ways = [[[(a, b)], [(b, a)]] for a, b, mark in graph.edges if mark == "---"]
    ways += [[[(a, b)], [(b, a)]] for a, b in untested]
    for chosen in itertools.product(*ways):
        arrows = [*graph.arrows, *itertools.chain(*chosen)]
        if nx.is_directed_acyclic_graph(nx.DiGraph(arrows)):
            yield mgraph.Graph(arrows, graph.nodes)


def slope(covariance, x, y, given):
    if given is None or y in given:
        return 0.0
    block = covariance.loc[[x, *given]]
    return round(np.linalg.solve(block[[x, *given]], block[y])[0], 8)


def optimal_set(dag, x, y):
    arrows = dag.to_networkx()
    causal = {node for path in nx.all_simple_paths(arrows, x, y) for node in path[1:]}
    parents = {parent for node in causal for parent in dag.parents(node)}
    return tuple(sorted(parents - causal - {x})) if causal else None


def sets(graph, x="x", y="y", kind="cpdag", **options):
    return [one.adjustment for one in possible_effects(graph, x, y, kind, **options)]


def test_each_effect_of_a_class_has_one_row():
    counts = []
    for seed in range(60):
        dag, covariance, x, y, _ = random_model(seed)
        cpdag = mgraph.cpdag(dag)
        members = [one for one in orientations(cpdag) if mgraph.cpdag(one) == cpdag]
        effects = {slope(covariance, x, y, one.parents(x)) for one in members}
        found = sets(cpdag, x, y)
        assert sorted(slope(covariance, x, y, given) for given in found) == sorted(effects)
        assert set(found) == {optimal_set(one, x, y) for one in members}
        counts.append(len(found))
    assert max(counts) > 3


def test_edges_in_doubt_and_untested_pairs_may_point_either_way():
    for seed in range(60):
        dag, _, x, y, rng = random_model(seed)
        doubtful = [arrow for arrow in dag.arrows if rng.random() < 0.5]
        gaps = [p for p in itertools.combinations(dag.nodes, 2) if not dag.is_adjacent(*p)]
        untested = gaps[: seed % 3]
        edges = [(*arrow, "---" if arrow in doubtful else "-->") for arrow in dag.arrows]
        graph = mgraph.Graph(edges, dag.nodes, unjudged=Unjudged(untested, doubtful=doubtful))
        expected = {optimal_set(one, x, y) for one in orientations(graph, untested)}
        expected |= {optimal_set(one, x, y) for one in orientations(graph)} & {None}
        assert set(sets(graph, x, y)) == expected


def test_a_clique_is_not_enumerated_dag_by_dag():
    names = ["x", "y", *"abcdef"]
    clique = mgraph.Graph([(*pair, "---") for pair in itertools.combinations(names, 2)])
    assert len(sets(clique)) == 2**6 + 1


def test_a_cycle_with_no_chord_may_have_its_collider_anywhere():
    ring = mgraph.Graph([(*pair, "---") for pair in ["xa", "ay", "yb", "bx"]])
    assert set(sets(ring)) == {optimal_set(one, "x", "y") for one in orientations(ring)}


def test_knowledge_directs_an_untested_pair():
    graph = mgraph.Graph([("x", "y"), ("z", "y")], unjudged=Unjudged([("x", "z")]))
    assert sets(graph) == [(), ("z",)]
    assert sets(graph, forbidden={("x", "z")}) == [("z",)]


def test_a_hidden_parent_is_replaced_or_refused():
    graph = mgraph.Graph([("x", "y"), ("u", "y"), ("u", "z"), ("z", "x"), ("w", "y")])
    assert sets(graph, unusable={"u"}) == [("w", "z")]
    with pytest.raises(mgraph.MGraphError, match="cannot block x <-- z <-- u --> y"):
        sets(graph, unusable={"u", "z"})


def test_a_pag_gives_a_set_a_zero_or_a_reason():
    visible = mgraph.Graph([("a", "x", "o->"), ("b", "x", "o->"), ("x", "y"), ("w", "y", "o->")])
    assert sets(visible, kind="pag") == [("w",)]
    assert sets(visible, "y", "x", kind="pag") == [None]
    with pytest.raises(mgraph.MGraphError, match="may be due to a hidden confounder"):
        sets(visible, "a", "y", kind="pag")
