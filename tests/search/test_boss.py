import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import hide, linear, pair, pairs, random_dag
from mgraph.missingness.penalty import PER_PARAMETER, gaussian_score, multinomial_score

import mgraph
from mgraph import Graph, Knowledge, MGraphError, discover
from mgraph.families import scores
from mgraph.missingness.strategies.imputed import Imputed
from mgraph.search.boss import Boss
from mgraph.table.intake import take_in


def complete(data):
    return Imputed(take_in(data).table(), {}, [])


def neighbours(score, child, parents):
    return np.maximum(
        *(scores.around(score, child, np.sort(parents), adds) for adds in (True, False))
    )


def flipped(parents, column):
    return sorted({*parents} ^ {column})


def test_the_gaussian_score_is_a_regressions_likelihood_ratio(rng):
    data = linear(rng, 300, a={}, b={"a": 1}, y={"a": 1, "b": 1}).assign(
        g=rng.choice([*"uvw"], 300)
    )
    score, names = gaussian_score(complete(data), []), sorted(data)
    empty = smf.ols("y ~ 1", data).fit().llf
    for parents in ([], [0], [0, 2], [0, 1, 2]):
        around = neighbours(score, 3, np.array(parents, int))
        for column in range(4):
            chosen = parents if column == 3 else flipped(parents, column)
            fit = smf.ols(f"y ~ {' + '.join(['1', *(names[j] for j in chosen)])}", data).fit()
            expected = 2 * (fit.llf - empty) - score.prices[3, chosen].sum()
            if around[column] == -np.inf:  # Only an addition that is no gain may be passed over.
                assert column not in parents
                assert expected < around[3]
            else:
                assert around[column] == pytest.approx(expected, abs=1e-6)


def test_the_multinomial_score_counts_each_stratum(rng):
    data = pd.DataFrame(rng.integers(0, [2, 3, 4], (900, 3)))
    data[3] = (data[0] * data[1] + (rng.random(900) < 0.3)) % 3
    score = multinomial_score(complete(data))
    for parents in ([], [1], [0, 2]):
        around = neighbours(score, 3, np.array(parents, int))
        for column in range(4):
            chosen = parents if column == 3 else flipped(parents, column)
            cell = data.groupby([*chosen, 3])[3].transform("size")
            stratum = data.groupby(chosen)[3].transform("size") if chosen else 900
            price = (
                PER_PARAMETER * 2 * data[chosen].nunique().prod() + score.prices[3, chosen].sum()
            )
            assert around[column] == pytest.approx(2 * np.log(cell / stratum).sum() - price)


@pytest.mark.parametrize("make", [lambda imputed: gaussian_score(imputed, []), multinomial_score])
def test_equivalent_dags_score_alike(make):
    score = make(
        complete(mgraph.simulate(3, 500, columns="discrete", mechanism="none", seed=1).data)
    )
    totals = [
        sum(
            neighbours(score, child, np.array(order[:i], int))[child]
            for i, child in enumerate(order)
        )
        for order in itertools.permutations(range(3))
    ]
    assert totals == pytest.approx([totals[0]] * 6)


def test_the_search_finds_the_best_of_all_dags():
    for seed in range(15):
        imputed = complete(mgraph.simulate(5, 300, degree=2.5, mechanism="none", seed=seed).data)
        score = gaussian_score(imputed, [])
        family = {
            (child, parents): neighbours(score, child, np.array(parents, int))[child]
            for child in range(5)
            for size in range(5)
            for parents in itertools.combinations({*range(5)} - {child}, size)
        }
        best = max(
            sum(
                max(
                    s
                    for (c, parents), s in family.items()
                    if c == child and {*parents} <= {*order[:i]}
                )
                for i, child in enumerate(order)
            )
            for order in itertools.permutations(range(5))
        )
        boss = Boss(score, Knowledge().constraints(range(5)), imputed.judgeable)
        assert boss.search(20, 0).score == pytest.approx(best)


def test_many_rows_give_the_true_cpdag(rng):
    exact = 0
    for _ in range(30):
        dag = random_dag(rng, 10, 0.3)
        weights = {
            node: {p: rng.uniform(0.4, 0.8) for p in dag.parents(node)} for node in dag.nodes
        }
        exact += discover(linear(rng, 20_000, **weights), search="boss").graph == mgraph.cpdag(dag)
    assert exact >= 26  # In a few, two paths all but cancel.


def test_the_default_beats_mvpc_when_causes_are_incomplete():
    errors = []
    for seed in range(12):
        truth = mgraph.simulate(15, 4000, mechanism="mnar", seed=seed)
        found = [discover(truth.data, missing=missing).graph for missing in ("auto", "mvpc")]
        errors.append([mgraph.compare_graphs(graph, truth.cpdag).shd for graph in found])
    default, mvpc = np.sum(errors, axis=0)
    assert default <= mvpc / 2


def test_an_interaction_needs_the_multinomial_score(rng):
    data = pd.DataFrame(rng.integers(0, 3, (3000, 2)), columns=["a", "b"])
    data["c"] = np.where(
        rng.random(3000) < 0.8, (data["a"] != 1) ^ (data["b"] == 1), rng.integers(0, 2, 3000)
    )
    result = discover(data)
    assert (result.options["score"], result.graph) == (
        "multinomial",
        Graph([("a", "c"), ("b", "c")]),
    )


def test_edges_carry_evidence(rng):
    data = linear(rng, 1000, x={}, y={}, w={"x": 0.3, "y": -0.3})
    data.loc[:199, "y"] = np.nan
    edges = discover(data).edges.set_index("source")
    assert edges[["target", "given", "n", "sign"]].T.to_dict("list") == {
        "x": ["w", ("y",), 1000, 1],
        "y": ["w", ("x",), 800, -1],
    }
    assert edges.loc["y", "p_value"] == pytest.approx(
        mgraph.ci_test(data, "w", "y", "x", missing="impute").p_value
    )


@pytest.mark.parametrize("missing", [0, 0.3])
def test_independent_columns_stay_apart(rng, missing):
    tables = (pd.DataFrame(rng.normal(size=(200, 20))) for _ in range(40))
    assert (
        np.mean([len(discover(t.mask(rng.random(t.shape) < missing)).edges) for t in tables]) < 0.5
    )


def test_rare_conditions_that_meet_by_chance_are_no_edge(rng):
    data = pd.DataFrame(rng.random((1500, 60)) < np.repeat([0.001, 0.004, 0.02], 20))
    assert not len(discover(data.assign(age=rng.normal(size=1500)), search="boss").edges)


def test_curved_relations_raise_the_price_of_an_edge(rng):
    data = linear(rng, 3000, a={}, b={}, c={}, d={}, e={})
    assert not any("curved" in note for note in discover(data).notes)
    hidden = rng.normal(size=3000)
    data = 0.3 * data + np.column_stack([np.sin(hidden * k / 2) for k in range(1, 6)])
    assert any("curved" in note for note in discover(data).notes)


def test_knowledge_holds(rng):
    data = linear(rng, 2000, x={}, m={"x": 1}, y={"m": 1}, z={})
    knowledge = Knowledge([["y"], ["m"]], required=[("z", "x")], forbidden=[("x", "y"), ("y", "x")])
    result = discover(data, search="boss", knowledge=knowledge)
    assert not mgraph.violated_knowledge(result.graph, knowledge)
    assert result.disputed == [("z", "x")]
    assert {pair("x", "m"), pair("m", "y")} <= pairs(result.graph)
    apart = discover(data, search="boss", knowledge=Knowledge(forbidden=knowledge.forbidden))
    assert not apart.graph.arrows


def test_no_edge_comes_from_cells_imputed_behind_a_gate(rng):
    data = linear(rng, 4000, age={}, cigarettes={"age": 0.8}, lung={"cigarettes": 0.8}, other={})
    data["smoker"] = rng.random(4000) < 0.4
    data["lung"] = data["lung"].where(data["smoker"], rng.normal(size=4000) - 2)
    data["cigarettes"] = data["cigarettes"].where(data["smoker"])
    for search in ("auto", "boss"):
        result = discover(data, search=search)
        assert pairs(result.graph) == {
            pair("age", "cigarettes"),
            pair("cigarettes", "lung"),
            pair("lung", "smoker"),
        }
        assert result.untested == [("cigarettes", "smoker")]


def test_a_time_limit_returns_a_partial_graph(rng):
    result = discover(linear(rng, 500, x={}, y={"x": 1}), restarts=10**9, time_limit=1)
    assert result.partial
    assert pairs(result.graph) == {pair("x", "y")}


@pytest.mark.parametrize(
    ("shape", "options", "search", "reason"),
    [
        ((100, 4), {}, "boss", "fewest errors"),
        ((100, 4), {"missing": "impute"}, "boss", "fewest errors"),
        ((100, 4), {"alpha": 0.05}, "pc", "`alpha` was given"),
        ((100, 4), {"test": "fisherz"}, "pc", "`test` was given"),
        ((100, 4), {"max_depth": 2}, "pc", "`max_depth` was given"),
        ((100, 4), {"missing": "drw"}, "pc", "missing='drw' was given"),
        ((30, 20), {}, "pc", "too few rows"),
        ((500, 201), {}, "pc", "more than 200 columns"),
        ((20_000, 60), {}, "pc", "many minutes"),
    ],
)
def test_auto_says_what_it_chose_and_why(rng, shape, options, search, reason):
    result = discover(np.where(rng.random(shape) < 0.5, np.nan, rng.normal(size=shape)), **options)
    assert result.options["search"] == search
    assert reason in result.notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"search": "boss", "alpha": 0.1},
        {"search": "boss", "missing": "mvpc"},
        {"search": "boss", "test": "gsq"},
        {"search": "boss", "colliders": "sepset"},
        {"search": "pc", "restarts": 3},
        {"max_depth": 1, "restarts": 3},
    ],
)
def test_an_option_that_the_search_cannot_use_is_an_error(options):
    with pytest.raises(MGraphError, match="cannot use"):
        discover(np.eye(3), **options)


@pytest.mark.parametrize("kind", ["continuous", "mixed", "discrete"])
def test_selection_recovers_a_cause_that_ordinary_imputers_cannot(rng, kind):
    """w hides x, so a missing x is a sign that a missing w was low."""
    truth = linear(rng, 8000, x={}, w={"x": 0.8}, other={"w": 0.5})
    cut = {"continuous": [], "mixed": ["x"], "discrete": ["x", "w", "other"]}[kind]
    truth[cut] = (truth[cut] > 0).astype(float)
    data = truth.assign(
        x=hide(rng, truth["x"], truth["w"] <= 0), w=truth["w"].mask(rng.random(8000) < 0.5)
    )
    both = data[["x", "w"]].isna().all(axis=1)

    def bias(imputer):
        drawn = pd.concat(table[both] for table in mgraph.impute(data, imputer=imputer, m=10))
        return np.abs((drawn.mean() - truth[both].mean()) / truth.std()).max()

    assert bias("selection") < 0.1
    assert bias("chained") > 0.4


def test_with_no_incomplete_cause_selection_is_mcmc():
    data = mgraph.simulate(6, 500).data
    pd.testing.assert_frame_equal(
        *(mgraph.impute(data, imputer=name, m=2)[1] for name in ("selection", "mcmc"))
    )


def test_selection_tilts_any_chained_imputer():
    assert mgraph.check_imputer(mgraph.get_imputer("selection", base="ordinal-logit", thin=1))
    with pytest.raises(MGraphError, match="base must be"):
        mgraph.get_imputer("selection", base="em")


@pytest.fixture
def five(rng):
    return linear(rng, 2000, a={}, b={}, c={"a": 1, "b": 1}, d={"c": 1}, e={"d": 1})


FIVE = Graph([("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")])


@pytest.mark.parametrize("missing", [0, 0.2])
def test_skewed_columns_are_scored_by_rank(rng, five, missing):
    skewed = np.exp(1.5 * five / five.std())
    result = discover(skewed.mask(rng.random(five.shape) < missing))
    assert result.graph == FIVE
    assert any("by rank" in note for note in result.notes)


def test_forbidding_a_real_edge_invents_no_other(five):
    result = discover(five, knowledge=Knowledge(forbidden=[("c", "d"), ("d", "c")]))
    assert pairs(result.graph) == pairs(FIVE) - {pair("c", "d")}
    assert result.conflicts == ["c --- d is forbidden, but the data support it"]


def test_a_required_edge_between_two_causes_is_disputed(five):
    assert discover(five, knowledge=Knowledge(required=[("a", "b")])).disputed == [("a", "b")]


def test_a_u_among_ratings_is_found(rng):
    data = pd.DataFrame({0: rng.integers(0, 5, 2000), "x": rng.integers(0, 5, 2000)})
    for item in range(1, 6):
        data[item] = (data[item - 1] + rng.integers(-1, 2, 2000)).clip(0, 4)
    data["y"] = (data["x"] - 2).abs() + rng.integers(0, 2, 2000)
    assert discover(data).graph.is_adjacent("x", "y")


def test_tables_that_would_mislead_a_score_go_to_pc(rng, five):
    level = rng.integers(0, 30, 300)
    labels = (
        pd.DataFrame({"x": level, "y": np.where(rng.random(300) < 0.9, level, 0)})
        .astype(str)
        .radd("l")
    )
    split = five.assign(c=five["c"][:1000], d=five["d"][1000:])
    for data, reason in [
        (five.assign(total=five["a"] + five["e"]), "other columns determine"),
        (labels, "too many levels"),
        (split, "hardly ever observed together"),
    ]:
        assert reason in discover(data).notes[0]
    assert discover(labels, search="boss").untested == [("x", "y")]
