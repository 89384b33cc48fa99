import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import around, hide, linear, nodes_of, pair, pairs, random_dag, scores_of

import mgraph
from mgraph import Graph, Knowledge, MGraphError, discover
from mgraph.independence.questions import untestable
from mgraph.search.backward import prune
from mgraph.search.boss import Boss
from mgraph.search.classes import as_matrix, extension, pattern_of
from mgraph.search.doubts import doubtful_arrows


def no_knowledge(size):
    return Knowledge().constraints(range(size))


def total(score, arrows):
    return sum(around(score, j, np.flatnonzero(own), False)[j] for j, own in enumerate(arrows.T))


def matrix_of(dag):
    return np.array([[dag.mark(a, b) == "-->" for b in dag.nodes] for a in dag.nodes])


def orientations(joined):
    for order in itertools.permutations(range(len(joined))):
        yield joined & np.less.outer(order, order)


def best_ordering(seed):
    data = mgraph.simulate(5, 300, degree=2.5, mechanism="none", seed=seed).data
    score, _ = scores_of(nodes_of(data))
    boss = Boss(score, no_knowledge(5), ~np.eye(5, dtype=bool))
    return score, boss.search(np.arange(5), 20, 0, np.inf, converges=True)


def test_the_search_finds_the_best_of_all_dags():
    for seed in range(15):
        score, found = best_ordering(seed)
        family = {
            (child, parents): around(score, child, np.array(parents, int), False)[child]
            for child in range(5)
            for size in range(5)
            for parents in itertools.combinations({*range(5)} - {child}, size)
        }
        best = max(
            sum(
                max(s for (c, some), s in family.items() if c == child and {*some} <= {*order[:i]})
                for i, child in enumerate(order)
            )
            for order in itertools.permutations(range(5))
        )
        assert found.score == pytest.approx(best, abs=0.01)


def test_the_doubtful_arrows_are_those_that_a_close_orientation_reverses():
    hits = misses = extras = 0
    for seed in range(15):
        score, found = best_ordering(seed)
        marks = as_matrix(pattern_of(found.arrows, no_knowledge(5)))
        expected = np.zeros((5, 5), bool)
        for rival in orientations(marks | marks.T):
            expected |= rival.T & (total(score, rival) > found.score - 12)
        doubtful = doubtful_arrows(score, no_knowledge(5), found, 12.0)
        expected &= ~marks.T
        hits, misses = hits + (doubtful & expected).sum(), misses + (expected > doubtful).sum()
        extras += (doubtful > expected).sum()  # A rival may also drop an edge.
    assert hits > 4 * max(misses, extras)  # The search for rivals is local.


def test_pruning_a_dag_with_further_edges_by_an_oracle_gives_the_true_class(rng):
    for _ in range(30):
        dag = random_dag(rng, 7, 0.3)
        truth, oracle, names = matrix_of(dag), mgraph.Oracle(dag), dag.nodes

        def ask(questions, oracle=oracle, names=names):
            answers = untestable(len(questions))
            asked = ([names[j] for j in row if j >= 0] for row in questions)
            answers["p"] = [oracle.is_independent(x, y, given) for x, y, *given in asked]
            return answers

        # Any DAG in the class of a supergraph still holds every true dependence.
        wider = truth | np.triu(rng.random((7, 7)) < 0.3, 1)
        start = extension(as_matrix(pattern_of(wider, no_knowledge(7))))
        found = pattern_of(
            prune(start, no_knowledge(7), ask, 0.5, np.zeros((7, 7), bool)), no_knowledge(7)
        )
        edges = [(names[a], names[b], mark) for a, b, mark in found.edges()]
        assert Graph(edges, names) == mgraph.cpdag(dag)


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
    data = linear(rng, 1000, x={}, y={}, w={"x": 0.5, "y": -0.5})
    data.loc[:199, "y"] = np.nan
    edges = discover(data).edges.set_index("source")
    assert edges[["target", "given", "n", "sign"]].T.to_dict("list") == {
        "x": ["w", ("y",), 1000, 1],
        "y": ["w", ("x",), 800, -1],
    }
    fit = sm.OLS(data["w"], sm.add_constant(data[["x", "y"]]), missing="drop").fit()
    assert np.log(edges.loc["y", "p_value"]) == pytest.approx(np.log(fit.pvalues["y"]), rel=0.15)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_independent_columns_stay_apart(rng, missing):
    tables = (pd.DataFrame(rng.normal(size=(200, 20))) for _ in range(15))
    assert (
        np.mean([len(discover(t.mask(rng.random(t.shape) < missing)).edges) for t in tables]) < 0.25
    )


def test_rare_conditions_that_meet_by_chance_are_no_edge(rng):
    data = pd.DataFrame(rng.random((1500, 60)) < np.repeat([0.001, 0.004, 0.02], 20))
    assert not len(discover(data.assign(age=rng.normal(size=1500)), search="boss").edges)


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
    ("options", "reason"),
    [
        ({"alpha": 0.05}, "`alpha` was given"),
        ({"test": "fisherz"}, "`test` was given"),
        ({"max_depth": 2}, "`max_depth` was given"),
        ({"missing": "drw"}, "missing='drw' was given"),
    ],
)
def test_an_option_for_tests_asks_for_pc_and_says_so(rng, options, reason):
    result = discover(rng.normal(size=(100, 4)), **options)
    assert result.options["search"] == "pc"
    assert reason in result.notes[0]


@pytest.mark.parametrize("shape", [(8, 3), (30, 20), (20, 40), (100, 4)])
def test_no_shape_of_table_changes_the_search(rng, shape):
    result = discover(np.where(rng.random(shape) < 0.3, np.nan, rng.normal(size=shape)))
    assert result.options["search"] == "boss"
    assert len(result.edges) <= 2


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
