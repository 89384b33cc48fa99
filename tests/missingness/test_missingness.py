import numpy as np
import pandas as pd
import pytest
from helpers import hide, linear, pair, pairs, random_dag, with_oracle
from scipy import special

import mgraph
from mgraph import MGraph, ci_test
from mgraph.evaluation.metrics import cause_pairs, precision_and_recall
from mgraph.missingness.strategies.drw import density_ratio
from mgraph.table.kinds import as_column

CORRECTIONS = ["permc", "drw", "mvpc"]


def collider(rng, rows=2000, slope=0.0, kind="continuous"):
    """x --> w <-- y, with y mostly hidden where w is low."""
    data = linear(rng, rows, x={}, y={"x": slope})
    if kind == "nominal":
        data["x"] = np.digitize(data["x"], [-0.5, 0.5])
    elif kind != "continuous":
        data = (data > 0).astype(float)
    w = data["x"] + data["y"] + rng.normal(size=rows) * (1 if kind == "continuous" else 0.5)
    low = w < w.median()
    if kind == "nominal":
        data["x"] = data["x"].map(dict(enumerate("cab")))
    return data.assign(y=hide(rng, data["y"], low), w=~low if kind == "binary" else w)


def rejections(samples, missing):
    return np.mean([ci_test(data, "x", "y", missing=missing).p_value < 0.05 for data in samples])


@pytest.mark.parametrize("kind", ["continuous", "binary", "mixed", "nominal"])
def test_corrected_tests_hold_their_level(rng, kind):
    samples = [collider(rng, kind=kind) for _ in range(200)]
    assert rejections(samples[:30], "testwise") > 0.9
    for missing in ("permc", "drw"):
        assert rejections(samples, missing) <= 0.08


def test_corrected_tests_keep_their_power(rng):
    samples = [collider(rng, slope=0.15) for _ in range(200)]
    for missing in CORRECTIONS:
        assert rejections(samples, missing) >= 0.75


def test_permc_is_the_mean_of_literal_permutations(rng):
    data = collider(rng, slope=0.4)
    complete = data.dropna()
    fit = np.polyfit(complete["w"], complete[["x", "y"]], 1)
    residuals = complete[["x", "y"]].to_numpy() - np.outer(complete["w"], fit[0])
    virtual = [
        np.corrcoef((residuals + np.outer(rng.choice(data["w"], len(complete)), fit[0])).T)[0, 1]
        for _ in range(300)
    ]
    found = ci_test(data, "x", "y", missing="permc")
    r = np.tanh(found.statistic / np.sqrt(found.effective_n - 3))
    assert r == pytest.approx(np.mean(virtual), abs=0.005)
    assert found.n == len(complete)


def test_mvpc_recovers_the_law_of_an_incomplete_cause(rng):
    data = linear(rng, 60_000, x={}, y={}, w={"x": 1, "y": 1}, d={"w": 1})
    data["y"], data["w"] = hide(rng, data["y"], data["w"] < 0), hide(rng, data["w"], data["d"] < 0)
    assert ci_test(data, "x", "y", missing="testwise").p_value < 1e-6
    for missing in ("mvpc", "drw"):
        assert ci_test(data, "x", "y", missing=missing).p_value > 0.01


def test_mvpc_turns_to_drw_where_the_regression_bends(rng):
    data = collider(rng, 20_000)
    assert ci_test(data, "x", "y", missing="mvpc") == ci_test(data, "x", "y", missing="permc")
    data["w"] = np.exp(data["w"])
    on_raw_values = {
        missing: ci_test(data, "x", "y", test="fisherz", missing=missing)
        for missing in ("permc", "drw", "mvpc")
    }
    assert on_raw_values["permc"].p_value < 1e-6
    assert on_raw_values["mvpc"] == on_raw_values["drw"]
    assert on_raw_values["mvpc"].p_value > 0.01
    assert ci_test(data, "x", "y", missing="permc").p_value > 0.01  # Ranks straighten this bend.


@pytest.mark.parametrize("kind", ["continuous", "binary", "mixed", "nominal"])
@pytest.mark.parametrize("missing", CORRECTIONS)
def test_the_correction_removes_the_false_edge(rng, kind, missing):
    data = collider(rng, 8000, kind=kind)
    assert pair("x", "y") in pairs(mgraph.discover(data, missing="testwise").graph)
    result = mgraph.discover(data, missing=missing)
    assert result.graph == mgraph.Graph([("x", "w"), ("y", "w")])
    assert result.removed[["source", "target"]].to_numpy().tolist() == [["x", "y"]]
    assert result.missingness_causes == {"y": ["w"]}
    assert (result.mgraph.mechanism, result.mgraph.spurious_edges()) == ("MAR", [("x", "y")])


@pytest.mark.parametrize("missing", CORRECTIONS)
@pytest.mark.parametrize("discrete", [False, True])
def test_two_causes_of_one_indicator_are_corrected(rng, missing, discrete):
    data = linear(rng, 10_000, a={}, b={}, y={})
    data = (data > 0).astype(float) if discrete else data
    data["y"] = hide(rng, data["y"], data["a"] + data["b"] <= 0)
    assert ci_test(data, "a", "b", "y").p_value < 1e-9
    assert ci_test(data, "a", "b", "y", missing=missing).p_value > 0.01
    assert mgraph.discover(data).missingness_causes == {"y": ["a", "b"]}


def test_with_the_oracle_deletion_errs_as_predicted_and_the_correction_repairs_it(rng):
    spurious = 0
    for seed in range(60):
        truth = mgraph.simulate(8, 2, mechanism=["mar", "mnar"][seed % 2], seed=seed)
        deleted = with_oracle(truth.mgraph, missing="testwise")
        expected = {pair(*edge) for edge in truth.mgraph.spurious_edges()}
        assert pairs(deleted.graph) == pairs(truth.dag) | expected
        assert cause_pairs(deleted.missingness_causes) == cause_pairs(truth.mgraph.missingness)
        assert with_oracle(truth.mgraph).graph == truth.cpdag
        spurious += len(expected)
    assert spurious > 50


def test_with_the_oracle_mcar_deletion_is_harmless(rng):
    dag = random_dag(rng, 7, 0.4)
    g = MGraph(dag.edges, {name: [] for name in dag.nodes[:4]}, nodes=dag.nodes)
    for missing in ["listwise", "testwise", *CORRECTIONS]:
        assert with_oracle(g, missing=missing).graph == mgraph.cpdag(dag)


@pytest.mark.parametrize(
    "variation",
    [{}, {"mechanism": "mnar"}, {"noise": "exponential"}, {"columns": "mixed"}, {"causes": 2},
     {"link": "logistic"}],
)  # fmt: skip
def test_causes_of_missingness_are_found(variation):
    found, true = set(), set()
    for seed in range(8):
        simulation = mgraph.simulate(20, 4000, seed=seed, **variation)
        result = mgraph.discover(simulation.data, missing="testwise", max_depth=0)
        found |= {(seed, cause) for cause in cause_pairs(result.missingness_causes)}
        true |= {(seed, cause) for cause in cause_pairs(simulation.mgraph.missingness)}
    assert min(precision_and_recall(found, true)) >= 0.95


def test_a_u_shaped_cause_is_found(rng):
    data = linear(rng, 2000, w={}, near={"w": 1}, y={})
    data["y"] = hide(rng, data["y"], data["w"].abs() > 1)
    assert mgraph.discover(data).missingness_causes == {"y": ["w"]}


@pytest.mark.parametrize("count", [1, 2, 4])
def test_density_ratios_are_inverse_probabilities(rng, count):
    causes = rng.normal(size=(count, 40_000))
    chance = 0.2 + 0.7 * special.expit(causes.sum(axis=0))
    observed = rng.random(40_000) < chance
    columns = [as_column(i, pd.Series(cause)) for i, cause in enumerate(causes)]
    weights = density_ratio(columns, observed, np.ones(40_000, bool))
    assert not weights[~observed].any()
    assert np.abs(np.average(causes, axis=1, weights=weights) - causes.mean(axis=1)).max() < 0.01
    # Four causes are estimated one at a time, which misses some of their interaction.
    assert np.mean(np.abs(weights * chance / observed.mean() - 1)[observed]) < (
        0.08 if count < 4 else 0.12
    )


def test_listwise_uses_the_complete_rows(rng):
    data = mgraph.simulate(8, 3000, mechanism="mcar", missing_rate=0.2).data
    listwise = mgraph.discover(data, missing="listwise")
    pd.testing.assert_frame_equal(listwise.edges, mgraph.discover(data.dropna(), search="pc").edges)
    assert ci_test(data, "X1", "X2", missing="listwise").n == len(data.dropna())


def test_columns_that_are_missing_together_are_weighted_once(rng):
    data = collider(rng, 6000)
    data["twin"] = pd.Series(rng.normal(size=6000)).mask(data["y"].isna())
    alone, shared = (ci_test(data, "x", "y", z, missing="drw") for z in ([], ["twin"]))
    assert shared.effective_n == pytest.approx(alone.effective_n, rel=0.05)
    assert shared.p_value > 0.01
    result = mgraph.discover(data)
    assert result.missingness_causes == {"y": ["w"], "twin": ["w"]}
    assert "Always missing together: twin, y." in result.notes


def test_a_sparse_column_does_not_remove_an_edge_by_losing_rows(rng):
    data = linear(rng, 3000, x={}, y={"x": 0.25}, sparse={"x": 3})
    data.loc[40:, "sparse"] = np.nan
    assert pair("x", "y") not in pairs(mgraph.discover(data, missing="testwise").graph)
    for options in ({"missing": "mvpc"}, {"missing": "impute", "search": "pc"}, {}):
        assert pair("x", "y") in pairs(mgraph.discover(data, **options).graph)


@pytest.mark.parametrize("missing", ["testwise", *CORRECTIONS])
def test_gates(rng, missing):
    data = linear(rng, 4000, age={}, cigarettes={}, lung={"cigarettes": 0.7}, young={"lung": 0.5})
    data["age"] = (50 + 12 * data["age"]).round()
    data["smoker"] = rng.choice(["yes", "no"], 4000)
    data["cigarettes"] = data["cigarettes"].where(data["smoker"] == "yes")
    data["young"] = data["young"].where((data["age"] < 60) & (rng.random(4000) < 0.9))
    result = mgraph.discover(data, missing=missing)
    assert result.missingness_causes == {"cigarettes": ["smoker"], "young": ["age"]}
    assert result.gates == {
        "cigarettes": ["smoker is 'no'"],
        "young": [f"age is from 60 to {data['age'].max():g}"],
    }
    assert pairs(result.graph) == {pair("cigarettes", "lung"), pair("lung", "young")}
    assert result.untested == [("cigarettes", "smoker")]


def test_a_gate_can_be_a_range_in_the_middle(rng):
    data = linear(rng, 3000, y={}).assign(year=rng.integers(2000, 2020, 3000))
    data["y"] = data["y"].mask(data["year"] == 2011)
    assert mgraph.discover(data).gates == {"y": ["year is 2011"]}


def test_heavy_missingness_is_no_gate():
    for seed in range(10):
        assert not mgraph.discover(mgraph.simulate(12, 2000, seed=seed).data).gates


def test_a_wide_and_mostly_empty_table_finishes():
    simulation = mgraph.simulate(100, 3000, mechanism="mnar", incomplete=1, missing_rate=0.7)
    result = mgraph.discover(simulation.data)
    assert not result.partial
    assert mgraph.compare_graphs(result.graph, simulation.cpdag).adjacency_precision > 0.7
