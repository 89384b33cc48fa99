import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import STRATEGIES, linear, pair, pairs, random_dag, with_oracle

import mgraph
from mgraph import Graph, Knowledge, MGraphError

CHAIN = Graph([("x", "m"), ("m", "y")])


def test_true_knowledge_orients_all_that_the_remaining_dags_share(rng):
    for _ in range(120):
        dag = random_dag(rng, 5, 0.6)
        required = [arrow for arrow in dag.arrows if rng.random() < 0.2]
        absent = [p for p in itertools.permutations(dag.nodes, 2) if p not in dag.arrows]
        forbidden = [arrow for arrow in absent if rng.random() < 0.25]
        possible, truth = set(), mgraph.cpdag(dag)
        for order in itertools.permutations(dag.nodes):
            arrows = {tuple(sorted(arrow, key=order.index)) for arrow in dag.arrows}
            allowed = arrows.issuperset(required) and arrows.isdisjoint(forbidden)
            if (
                allowed
                and not arrows <= possible
                and mgraph.cpdag(Graph(arrows, dag.nodes)) == truth
            ):
                possible |= arrows
        expected = Graph(
            [(a, b, "---" if (b, a) in possible else "-->") for a, b in possible], dag.nodes
        )
        knowledge = Knowledge(required=required, forbidden=forbidden)
        assert with_oracle(dag, knowledge=knowledge).graph == expected


@pytest.mark.parametrize("missing", STRATEGIES)
def test_wrong_knowledge_holds_too(rng, missing):
    data = mgraph.simulate(10, 3000, mechanism="mnar", degree=3).data
    names = rng.permutation(data.columns).tolist()
    knowledge = Knowledge(
        tiers=[names[:3], names[3:6], names[6:9]],
        required=[(names[0], names[7]), (names[9], names[4])],
        forbidden=[(names[3], names[4]), (names[4], names[3]), (names[6], names[8])],
    )
    result = mgraph.discover(data, missing=missing, knowledge=knowledge)
    assert mgraph.violated_knowledge(result.graph, knowledge) == []


def test_a_required_edge_that_the_data_reject_is_disputed(rng):
    data = linear(rng, 500, a={}, b={}, c={"a": 1}).assign(constant=1)
    required = [("a", "b"), ("a", "c"), ("constant", "a")]
    result = mgraph.discover(data, knowledge=Knowledge(required=required))
    assert set(result.graph.arrows) == set(required)
    assert result.disputed == [("a", "b")]
    assert "the data reject" in result.summary()


@pytest.mark.parametrize("rule", ["max-p", "sepset", "conservative", "majority"])
def test_a_forbidden_pair_has_no_assumed_separating_set(rule):
    knowledge = Knowledge(forbidden=[("x", "y"), ("y", "x")])
    result = with_oracle(CHAIN, knowledge=knowledge, colliders=rule)
    assert (result.graph, result.untested) == (mgraph.cpdag(CHAIN), [])
    collider = Graph([("x", "m"), ("y", "m")])
    assert with_oracle(collider, knowledge=knowledge, colliders=rule).graph == collider
    triangle = Graph([("x", "m"), ("m", "y"), ("x", "y")])
    assert not with_oracle(triangle, knowledge=knowledge, colliders=rule).graph.arrows


def test_only_columns_later_than_both_are_left_out(rng):
    assert with_oracle(CHAIN, knowledge=Knowledge([["x"], ["m"], ["y"]])).graph == CHAIN
    late = with_oracle(CHAIN, knowledge=Knowledge([["x", "y"], ["m"]]))
    assert pair("x", "y") in pairs(late.graph)


def test_forbidden_pairs_are_not_tested(rng):
    data = pd.DataFrame(rng.normal(size=(200, 300)))
    far = [(a, b) for a, b in itertools.permutations(range(300), 2) if abs(a - b) > 3]
    free, limited = [], []
    mgraph.discover(data, search="pc", progress=free.append)
    mgraph.discover(data, search="pc", progress=limited.append, knowledge=Knowledge(forbidden=far))
    assert limited[-1].tests < free[-1].tests / 20


def test_forbidden_arrows_that_would_force_a_cycle_are_a_conflict():
    triangle = Graph([("a", "b"), ("b", "c"), ("a", "c")])
    result = with_oracle(triangle, knowledge=Knowledge(forbidden=[*zip("abc", "bca", strict=True)]))
    assert len(result.graph.arrows) == 2
    assert "cycle" in result.conflicts[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": [["agee"]]}, "Did you mean 'age'"),
        ({"forbidden": [("age", "Sex")]}, "Did you mean 'sex'"),
        ({"forbiden": []}, "Did you mean 'forbidden'"),
        ({"required": [("age", "sex"), ("sex", "age")]}, "cycle"),
        ({"tiers": [["age"], ["sex"]], "required": [("sex", "age")]}, "contradicts the tiers"),
        ({"tiers": ["age", "sex"], "required": [("sex", "z"), ("z", "age")]}, "contradicts"),
        ({"tiers": [["age"], ["age"]]}, "two tiers"),
        ({"required": [("age", "z")], "forbidden": [("age", "z")]}, "both required and forbidden"),
        ({"required": ("age", "sex")}, "a pair"),
    ],
)
def test_bad_knowledge_is_refused(options, message):
    data = pd.DataFrame(np.tri(3), columns=["age", "sex", "z"])
    with pytest.raises(MGraphError, match=message):
        mgraph.discover(data, knowledge=Knowledge(**options))


def test_an_edge_that_could_point_neither_way_is_ruled_out():
    triangle = Graph([("x", "m"), ("m", "y"), ("x", "y")])
    knowledge = Knowledge(required=CHAIN.arrows, forbidden=[("x", "y")])
    assert with_oracle(triangle, knowledge=knowledge).graph == CHAIN
