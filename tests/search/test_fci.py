import itertools

import networkx as nx
import numpy as np
import pytest
from enumeration import brute_force_pag
from helpers import STRATEGIES, hide, linear, pair, pairs, random_dag, with_oracle

import mgraph
from mgraph.search.pag import Pag


def written(text):
    return mgraph.Graph((a, b, mark) for a, mark, b in map(str.split, text.split(",")))


def with_perfect_test(dag, latent=(), selection=(), **options):
    """A selection variable hides a column, and list-wise deletion then conditions on it."""
    carriers = {f"in {name}": [name] for name in selection}
    graph = mgraph.MGraph(dag.edges, carriers, [*latent, *selection], dag.nodes)

    class Selected(mgraph.Oracle):
        def is_independent(self, x, y, given=(), *, observed=()):
            return (
                x in carriers or y in carriers or graph.is_d_separated(x, y, [*given, *selection])
            )

    oracle = Selected(graph)
    names = [name for name in graph.variables if name not in carriers]
    data = linear(np.random.default_rng(0), 50, **{name: {} for name in names})
    return mgraph.discover(data, search="fci", test=oracle, **options).graph


def as_dag(mag):
    """Each <-> as a hidden cause, and each --- as a selected effect."""
    arrows, latent, selection = list(mag.arrows), [], []
    for a, b, mark in mag.edges:
        if mark == "<->":
            latent.append(a + b)
            arrows += [(a + b, a), (a + b, b)]
        elif mark == "---":
            selection.append(a + b)
            arrows += [(a, a + b), (b, a + b)]
    return mgraph.Graph(arrows, mag.nodes), latent, selection


@pytest.mark.parametrize("colliders", ["max-p", "sepset", "conservative"])
def test_a_perfect_test_gives_the_marks_that_all_equivalent_mags_share(rng, colliders):
    for _ in range(25):
        dag = random_dag(rng, 8, 0.3)
        hidden = [str(name) for name in rng.permutation(dag.nodes)[:3]]
        cut = rng.integers(1, 4)
        latent, selection = hidden[:cut], hidden[cut:]
        truth = brute_force_pag(mgraph.mag(dag, latent, selection))
        assert mgraph.pag(dag, latent, selection) == truth
        assert with_perfect_test(dag, latent, selection, colliders=colliders) == truth


FIRES_RULE = {
    1: "a --> c, b --> c, c --> d",
    2: "a --> c, b --> c, c --> d, a --> d",
    3: "a --> b, c --> b, d --> a, d --> c, d --> b",
    4: "d --> c, c <-> b, c --> a, b <-> a",
    5: "a --- b, b --- c, c --- d, d --- a",
    6: "a --- b, b --- c, c --- d, d --- a, a --> e",
    7: "a --- b, b --- c, c --- d, d --- a, a --> e, e --> f",
    8: "d --> a, e --> a, d --> c, e --> c, a --> c, a --> b, b --> c, b --> g, g --> h, h --> c",
    9: "a --> b, a --> c, b --> d, c --> d",
    10: "c --> d, c --> a, c --> e, c --> b, d --> a, d --> b, a --> e, e --> b",
}


@pytest.mark.parametrize("number", FIRES_RULE)
def test_each_rule_fires(number, monkeypatch):
    reasons, orient = [], Pag.orient

    def recording(pag, changes, strength, reason, by=()):
        reasons.append(reason)
        orient(pag, changes, strength, reason)

    monkeypatch.setattr(Pag, "orient", recording)
    mag = written(FIRES_RULE[number])
    assert with_perfect_test(*as_dag(mag)) == brute_force_pag(mag)
    assert f"FCI's rule {number}" in reasons


BEYOND_NEIGHBOURS = "x <-> u, y <-> v, u --> y, v --> x, z --> u, z --> v"


def test_possible_d_sep_removes_an_edge_that_pc_cannot():
    dag, latent, _ = as_dag(written(BEYOND_NEIGHBOURS))
    by_pc = with_oracle(mgraph.MGraph(dag.edges, latent=latent), search="pc")
    assert by_pc.graph.is_adjacent("x", "y")
    assert with_perfect_test(dag, latent) == brute_force_pag(written(BEYOND_NEIGHBOURS))


def test_possible_d_sep_suffices_inside_larger_graphs(rng):
    core, latent, _ = as_dag(written(BEYOND_NEIGHBOURS))
    for _ in range(15):
        order = ["a", *latent, "z", "b", "u", "v", "c", "x", "y", "d"]
        extra = [e for e in itertools.combinations(order, 2) if rng.random() < 0.08]
        dag = mgraph.Graph([*core.arrows, *extra], order)
        assert with_perfect_test(dag, latent) == mgraph.pag(dag, latent)


def test_sound_test_wise_deletion_gives_the_pag_of_the_complete_rows(rng):
    for _ in range(20):
        dag = random_dag(rng, 7, 0.3)
        latent, *shown = dag.nodes
        missingness = {shown[i]: [shown[rng.integers(6)]] for i in rng.permutation(6)[:2]}
        graph = mgraph.MGraph(dag.edges, missingness, [latent], dag.nodes)
        found = with_oracle(graph, search="fci", missing="testwise")
        assert found.graph == mgraph.pag(graph.graph, [latent], graph.indicators)
        assert found.unconfirmed == []


@pytest.mark.parametrize("missing", STRATEGIES)
@pytest.mark.parametrize("rows", [300, 5000])
def test_hiding_z_puts_no_arrowhead_at_z(rng, missing, rows):
    for _ in range(3):
        data = linear(rng, rows, z={}, y={}, x={"z": 1}, w={"z": 1, "y": 1})
        data["z"] = hide(rng, data["z"], data["w"] < 0)
        graph = mgraph.discover(data, search="fci", missing=missing).graph
        assert graph.mark("x", "z")[2] != ">"


def test_too_few_complete_rows_are_reported_and_still_give_no_false_arrowhead(rng):
    data = linear(rng, 5000, z={}, y={}, x={"z": 1}, w={"z": 1, "y": 1}, a={}, b={})
    data["z"] = hide(rng, data["z"], data["w"] < 0)
    first = rng.random(5000) < 0.5
    data["a"], data["b"] = data["a"].mask(first), data["b"].mask(~first)
    result = mgraph.discover(data, search="fci", missing="testwise")
    assert pair("x", "y") in map(frozenset, result.unconfirmed)
    assert "0 complete rows could not confirm" in result.summary()
    assert result.untested == [("a", "b")]
    assert result.graph.mark("x", "z")[2] != ">"


@pytest.mark.parametrize("missing", ["mvpc", "impute"])
def test_a_hidden_cause_is_found_through_missing_values(rng, missing):
    data = linear(rng, 5000, a={}, h={}, d={}, b={"a": 1, "h": 1}, c={"d": 1, "h": 1})
    data["a"] = hide(rng, data["a"], data["b"] < 0)
    result = mgraph.discover(data.drop(columns="h"), search="fci", missing=missing)
    assert result.graph == written("a o-> b, b <-> c, d o-> c")


def test_tiers_give_an_arrowhead_and_no_tail(rng):
    data = linear(rng, 500, a={}, b={"a": 1})
    knowledge = mgraph.Knowledge(tiers=[["b"], ["a"]])
    assert mgraph.discover(data, search="fci", knowledge=knowledge).graph == written("b o-> a")


def test_required_and_forbidden_edges_hold(rng):
    data = linear(rng, 2000, a={}, b={"a": 1}, c={"b": 1}, d={})
    knowledge = mgraph.Knowledge(required=[("d", "a")], forbidden=[("a", "c"), ("c", "a")])
    result = mgraph.discover(data, search="fci", knowledge=knowledge)
    assert result.graph.mark("d", "a") == "-->"
    assert result.graph.mark("c", "b")[2] != ">"
    assert result.disputed == [("d", "a")]


def test_a_depth_limit_marks_the_result_as_partial(rng):
    data = linear(rng, 2000, a={}, b={"a": 1}, c={"a": 1}, d={"b": 1, "c": 1})
    result = mgraph.discover(data, search="fci", max_depth=1)
    assert result.partial
    assert pair("a", "d") in pairs(result.graph)


def test_a_test_that_answers_at_random_cannot_break_the_search(rng):
    for _ in range(10):
        data = linear(rng, 30, **{name: {} for name in "abcdefghij"})
        result = mgraph.discover(
            data, search="fci", test=lambda x, y, given: float(rng.random() < 0.08), alpha=0.5
        )
        assert len(result.graph.edges) == len(result.edges)  # A Graph refuses a cycle.


def test_column_order_does_not_change_the_marks():
    data = mgraph.simulate(12, 500, latents=3, degree=3, seed=1).data
    first, second = (mgraph.discover(d, search="fci") for d in (data, data[data.columns[::-1]]))
    assert first.graph == second.graph


@pytest.mark.parametrize("tiers", [[], [["X1"], ["X2", "X3", "X4", "X5", "X6", "X7"]]])
@pytest.mark.parametrize("seed", range(40))
def test_no_arrowhead_meets_an_ancestor_when_tests_disagree(seed, tiers):
    data = mgraph.simulate(7, 500, mechanism="none", latents=2, degree=3, seed=seed).data
    graph = mgraph.discover(data, search="fci", knowledge=mgraph.Knowledge(tiers)).graph
    directed = nx.DiGraph(graph.arrows)
    directed.add_nodes_from(graph.nodes)
    for a in graph.nodes:
        for b in nx.descendants(directed, a):
            assert not (graph.mark(b, a) or "").endswith(">")


@pytest.mark.parametrize(
    "graph",
    [
        mgraph.MGraph([("a", "b")]),
        mgraph.Graph([("a", "b", "o->")]),
        mgraph.Graph([("a", "b"), ("b", "c"), ("a", "c", "<->")]),
        mgraph.Graph([(*"ab", "<->"), (*"bc", "<->"), (*"cd", "<->"), ("b", "d"), ("c", "a")]),
    ],
)
def test_pag_refuses_what_is_neither_a_dag_nor_a_mag(graph):
    with pytest.raises(mgraph.MGraphError, match="pag needs a DAG or a MAG"):
        mgraph.pag(graph)
