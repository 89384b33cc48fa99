"""A learned m-graph claims nothing that its search could not judge."""

import numpy as np
import pytest
from helpers import hide, linear

import mgraph
from mgraph import MGraph
from mgraph.graph.unjudged import Unjudged


@pytest.fixture
def chain(rng):
    return linear(rng, 3000, a={}, b={"a": 1}, c={"b": 1})


def assert_unknown(verdict, reason):
    assert (verdict.answer, verdict.formula) == ("unknown", None)
    assert reason in verdict.reason


def pairs(graph):
    return {(statement.x, statement.y) for statement in graph.implications()}


@pytest.mark.filterwarnings("ignore:Independences among")
@pytest.mark.parametrize("search", ["auto", "fci"])
def test_columns_that_are_never_observed_together(chain, search):
    data = chain.assign(b=chain["b"][:1500], c=chain["c"][1500:])
    graph = mgraph.discover(data, search=search).mgraph
    for verdict in graph.recoverability(), graph.recoverability("b", given="c"), graph.full_law():
        assert_unknown(verdict, "both b and c")
    assert graph.recoverability(["a", "b"]).answer == "yes"
    assert pairs(graph) == {("a", graph.indicator("b")), ("a", graph.indicator("c"))}
    assert len(mgraph.check_implications(graph, data)) == 2
    assert "could not be tested" in mgraph.adjustment_set(graph, "b", "c").reason


def test_nothing_rests_on_the_gap_of_an_untested_pair():
    edges = [("a", "b"), ("c", "d"), ("d", "e")]
    graph = MGraph(edges, unjudged=Unjudged(untested=[("b", "c")]))
    stated, careful = (
        {(s.x, s.y): s.given for s in g.implications()} for g in (MGraph(edges), graph)
    )
    assert (stated["a", "d"], careful["a", "d"], careful["c", "e"]) == ((), ("c",), ("d",))
    assert ("a", "c") in stated.keys() - careful.keys()
    assert str(graph.recoverability("b", given="c").formula) == "P(b | c) = P(b | c)"


def test_undirected_edges_around_an_untested_pair_may_point_either_way():
    edges = [("x", "a", "---"), ("a", "m", "---"), ("m", "b", "---")]
    graph = MGraph(edges, unjudged=Unjudged(untested=[("m", "z")]), nodes=["z"])
    assert not {("x", "z"), ("a", "z"), ("b", "z")} & pairs(graph)


def test_an_empty_column(chain):
    graph = mgraph.discover(chain.assign(e=np.nan)).mgraph
    for verdict in (
        graph.recoverability("e"),
        graph.recoverability("a", given="e"),
        graph.full_law(),
    ):
        assert_unknown(verdict, "e was set aside (empty)")
    assert graph.recoverability(["a", "b", "c"]).answer == "yes"
    assert pairs(graph) == {("a", "c")}


def test_a_recoding(chain):
    data = chain.assign(k=12 * chain["b"])
    graph = mgraph.discover(data).mgraph
    assert pairs(graph) == {("a", "c")}
    assert len(mgraph.check_implications(graph, data)) == 1
    assert str(graph.recoverability("a", given="k").formula) == "P(a | k) = P(a | k)"
    assert graph.full_law().answer == "yes"


def test_a_complete_constant_is_no_obstacle(rng, chain):
    graph = mgraph.discover(chain.assign(c=hide(rng, chain["c"], chain["a"] < 0), site=1)).mgraph
    assert graph.recoverability().answer == graph.full_law().answer == "yes"


def test_a_gate(rng):
    data = linear(rng, 3000, age={}, smoker={"age": 1}, cigs={"age": 1})
    data = data.assign(smoker=(data["smoker"] > 0) * 1, cigs=data["cigs"].where(data["smoker"] > 0))
    graph = mgraph.discover(data).mgraph
    for verdict in graph.recoverability("cigs"), graph.full_law():
        assert_unknown(verdict, "cigs is never observed where smoker is 0")
    assert graph.recoverability("smoker", given="age").answer == "yes"


def test_a_formula_that_needs_a_gated_column():
    gate = Unjudged(gates={"cigs": ["smoker is 0"]})
    graph = MGraph([("cigs", "y")], {"cigs": [], "y": ["cigs"], "z": []}, unjudged=gate)
    assert_unknown(graph.recoverability("y"), "a formula was found, but cigs is never observed")
    assert graph.recoverability("z").answer == "yes"
