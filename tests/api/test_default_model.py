"""Tables that no linear model fits, each with the graph that a bare call must give."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import linear, pair, pairs

import mgraph
from mgraph import Graph, Knowledge, discover

CHAIN = Graph([("a", "b", "---"), ("b", "c", "---")])
FIVE = Graph([("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")])


def thinned(rng, data, share=0.15):
    return data.mask(rng.random(data.shape) < share)


def among(graph, names):
    return Graph([edge for edge in graph.edges if {*edge[:2]} <= {*names}], names)


def driven_by(rng, cause, effect, rows):
    return pd.DataFrame({"cause": cause} | {n: effect() + rng.normal(size=rows) for n in "xy"})


@pytest.fixture
def five(rng):
    return linear(rng, 2000, a={}, b={}, c={"a": 1, "b": 1}, d={"c": 1}, e={"d": 1})


@pytest.mark.parametrize("noise", [0.1, 0.01])
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_chain_of_precise_instruments(rng, noise, share):
    data = pd.DataFrame(
        (rng.normal(size=(2000, 3)) * [1, noise, noise]).cumsum(axis=1), columns=[*"abc"]
    )
    result = discover(thinned(rng, data, share))
    assert (result.graph, result.derived) == (CHAIN, {})


@pytest.mark.parametrize("spread", [0.5, 1.5, 3])
def test_a_chain_of_log_normal_measurements(rng, spread):
    logs = linear(rng, 3000, a={}, b={"a": 1}, c={"b": 1})
    assert discover(np.exp(spread * logs / logs.std())).graph == CHAIN


def test_a_square_is_an_edge_with_no_arrow_and_no_sign(rng):
    x = rng.normal(size=1000)
    result = discover(thinned(rng, pd.DataFrame({"x": x, "y": x * x + rng.normal(size=1000)})))
    assert result.edges[["mark", "sign"]].values.tolist() == [["---", 0]]


def test_a_curve_in_age_separates_the_two_columns_that_it_drives(rng):
    age = rng.integers(18, 90, 5000)
    data = driven_by(rng, age, lambda: 2 * np.sin(age / 12), 5000)
    assert pairs(discover(data).graph) == {pair("cause", "x"), pair("cause", "y")}


@pytest.mark.parametrize(("levels", "label"), [(6, int), (20, int), (100, "site {}".format)])
def test_a_common_cause_in_no_order_separates(rng, levels, label):
    site = rng.integers(levels, size=4000)
    data = driven_by(rng, [label(s + 1) for s in site], lambda: rng.normal(size=levels)[site], 4000)
    data["y"] += data["x"].groupby(site).transform("mean")
    assert pairs(discover(data).graph) == {pair("cause", "x"), pair("cause", "y")}


@pytest.mark.parametrize("drops_first", [False, True])
@pytest.mark.parametrize("imputer", ["auto", "chained"])
def test_dummies_act_as_one_factor(rng, drops_first, imputer):
    level = rng.integers(6, size=3000)
    data = driven_by(rng, level, lambda: np.array([0, 2, -1, 1, -2, 3])[level], 3000)
    data = pd.get_dummies(data, columns=["cause"], drop_first=drops_first, dtype=float)
    data.iloc[:200, 2:] = np.nan
    result = discover(data, imputer=imputer)
    assert not result.graph.is_adjacent("x", "y")
    assert all(result.graph.is_adjacent("x", dummy) for dummy in data.columns[2:])
    assert "dummy-set" in [note.code for note in result.notes]
    assert result.edges["p_value"].notna().all()


def test_a_condition_of_one_sex_does_not_inherit_the_edges_of_sex(rng):
    is_male, is_chosen = rng.random((2, 3000)) < [[0.5], [0.2]]
    data = pd.DataFrame({"male": is_male, "pregnant": ~is_male & is_chosen})
    data["height"] = is_male + rng.normal(size=3000)
    data["nausea"] = data["pregnant"] + rng.normal(size=3000)
    chain = ["height", "male", "pregnant", "nausea"]
    assert discover(data).graph == Graph([(a, b, "---") for a, b in itertools.pairwise(chain)])


def test_one_wild_row_makes_no_edge(rng):
    data = linear(rng, 500, x={}, y={}) + 10
    data.iloc[7] *= 10
    rare = np.arange(500) == 3
    result = discover(data.assign(p=rare, q=rare))
    assert not len(result.edges)
    assert not result.set_aside


def test_many_independent_columns_stay_apart(rng):
    result = discover(rng.normal(size=(500, 201)))
    assert result.options["search"] == "boss"
    assert len(result.edges) <= 2


def test_declared_ratings_have_signs(rng):
    data = linear(rng, 2000, a={}, b={"a": 1}, c={"b": -1}).apply(
        lambda c: pd.qcut(c, 6, labels=False)
    )
    assert discover(data, kinds=dict.fromkeys(data, "ordinal")).edges["sign"].tolist() == [1, -1]


def test_an_edge_has_evidence_when_its_parents_have_more_strata_than_rows(rng):
    data = pd.DataFrame(rng.integers(9, size=(600, 3)), columns=[*"abc"])
    data["y"] = (data % 2).sum(axis=1) + rng.normal(size=600) / 2 > 1.5
    result = discover(data.astype(str).radd("level "))
    assert pairs(result.graph) == {pair(name, "y") for name in "abc"}
    assert (result.edges["p_value"] < 1e-6).all()


@pytest.mark.parametrize("added", ["follow-up", "total", "site"])
def test_an_awkward_column_leaves_the_others_as_they_were(rng, five, added):
    smokes = rng.random(2000) < 0.4
    extra = {
        "follow-up": {
            "smokes": smokes,
            "packs": np.where(smokes, rng.lognormal(size=2000), np.nan),
        },
        "total": {"total": five["a"] + five["b"] + five["e"]},
        "site": {"site": [f"site {number}" for number in rng.integers(100, size=2000)]},
    }[added]
    result = discover(five.assign(d=thinned(rng, five["d"]), **extra))
    parts = [(part, "total") for part in "abe" if added == "total"]
    assert result.graph == Graph([*FIVE.arrows, *parts], result.graph.nodes)
    assert not result.warnings


def test_a_total_is_a_parent_only_in_place_of_its_parts(rng):
    data = linear(rng, 3000, a={}, b={}, c={}, y={"a": 1, "b": 1, "c": 1}, z={"a": 1})
    graph = discover(data.assign(total=data["a"] + data["b"] + data["c"])).graph
    assert {*graph.parents("total")} == {*"abc"}
    assert ([*graph.neighbours("y")], [*graph.neighbours("z")]) == (["total"], ["a"])


def test_tiers_say_which_column_of_a_relation_is_computed(five):
    knowledge = Knowledge([["total", "a"], ["e"]])
    result = discover(five.assign(total=five["a"] + five["e"]), knowledge=knowledge)
    assert not mgraph.violated_knowledge(result.graph, knowledge)
    assert {*result.graph.parents("e")} == {"a", "total"}


def test_a_split_questionnaire_costs_only_the_pair_that_never_meets(five):
    result = discover(five.assign(a=five["a"][:1000], e=five["e"][1000:]))
    assert (result.graph, result.untested) == (FIVE, [("a", "e")])


def test_a_collider_that_the_data_barely_show_gets_no_arrows(rng):
    weak, strong = (linear(rng, 1000, a={}, b={}, c={"a": w, "b": w}) for w in (0.2, 0.8))
    assert discover(weak).graph == Graph([("a", "c", "---"), ("b", "c", "---")])
    assert discover(strong).graph == Graph([("a", "c"), ("b", "c")])


def test_an_interaction_shows_a_collider_that_lines_barely_do(rng):
    data = linear(rng, 3000, a={}, b={}, c={"a": 0.15, "b": 0.15})
    data["c"] += 0.2 * data["a"] * data["b"]
    assert discover(data).graph == Graph([("a", "c"), ("b", "c")])


def test_a_panel_of_highly_correlated_columns_gets_a_sparse_graph(rng):
    size = rng.lognormal(size=48).repeat(7)
    data = pd.DataFrame(size[:, None] * np.exp(0.1 * rng.normal(size=(336, 34))))
    result = discover(data, time_limit=60)
    assert not result.partial
    assert 33 <= len(result.edges) < 200


def test_lifelike_tables_have_few_errors():
    errors = 0
    for seed in range(4):
        options = {"skew": 0.7, "curves": 0.5, "columns": "mixed", "mechanism": "mnar"}
        truth = mgraph.simulate(12, 4000, seed=seed, **options)
        errors += mgraph.compare_graphs(discover(truth.data).graph, truth.cpdag).shd
    assert errors <= 8
