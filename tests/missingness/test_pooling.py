import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import hide, linear, pair, pairs
from scipy import stats
from sklearn import metrics
from sklearn.impute import SimpleImputer

import mgraph
from mgraph import MGraphError, ci_test


def holed(rng, data, share=0.2):
    return data.mask(rng.random(data.shape) < share)


def test_rubins_rules_by_hand():
    row = mgraph.pool([1.0, 2.0, 3.0], [0.5, 1.0, 1.5]).iloc[0]
    total, degrees = 1 + 4 / 3, 2 * (1 + 3 / 4) ** 2
    assert row[["estimate", "std_error", "df"]].tolist() == pytest.approx([2, total**0.5, degrees])
    assert (row["low"], row["high"]) == pytest.approx(
        stats.t(degrees, 2, total**0.5).interval(0.95)
    )
    small = mgraph.pool([1.0, 2.0, 3.0], [0.5, 1.0, 1.5], df_complete=10)["df"][0]
    assert small == pytest.approx(1 / (1 / degrees + 1 / (11 / 13 * 10 * 3 / 7)))
    for bad in [([1.0], [1.0]), ([1, 2], [1, -1]), ([1, 2], [1]), ([1, 2], None), ("ab", "cd")]:
        with pytest.raises(MGraphError):
            mgraph.pool(*bad)


def test_statsmodels_results_pool_by_name(rng):
    data = linear(rng, 500, x={}, y={"x": 0.5})
    pooled = mgraph.pool(smf.ols("y ~ x", t).fit() for t in mgraph.impute(holed(rng, data)))
    assert pooled.loc["x", "low"] < 0.5 < pooled.loc["x", "high"]
    assert 0.15 < pooled.loc["x", "missing_information"] < 0.6


def test_pooled_fisher_z_is_rubins_rules_on_the_imputed_tables(rng):
    data = holed(rng, linear(rng, 300, z={}, x={"z": 1}, y={"z": 1, "x": -0.1}))
    z = []
    for table in mgraph.impute(data, imputer="mcmc"):
        precision = np.linalg.inv(table[["x", "y", "z"]].cov())
        z.append(np.arctanh(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])))
    within, between = 1 / 296, (1 + 1 / 20) * np.var(z, ddof=1)
    t = np.mean(z) / np.sqrt(within + between)
    found = ci_test(data, "x", "y", "z", missing="impute", imputer="mcmc")
    assert found.statistic == pytest.approx(t)
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(t), 19 * (1 + within / between) ** 2))
    assert found.n == len(data[["x", "y"]].dropna())
    assert found.effective_n < 300


@pytest.mark.parametrize("test", ["gsq", "chisq", "mixed"])
def test_other_tests_pool_by_d4_on_the_stacked_tables(rng, test):
    data = holed(rng, pd.DataFrame(rng.choice(list("abc"), (900, 3)), columns=list("xyz")))
    tables = mgraph.impute(data, m=6)
    each = np.mean([ci_test(table, "x", "y", "z", test=test).statistic for table in tables])
    stacked = ci_test(pd.concat(tables), "x", "y", "z", test=test).statistic
    stacked *= (900 - 5.5) / (5400 - 5.5) if test == "mixed" else 1 / 6
    k = 4 if test == "mixed" else 12
    r = 7 / (k * 5) * (each - stacked)
    expected = stats.f.sf(stacked / (k * (1 + r)), k, k * 5 * (1 + 1 / r) ** 2)
    assert ci_test(data, "x", "y", "z", test=test, missing="impute", m=6).p_value == pytest.approx(
        expected
    )


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_pooled_tests_hold_their_level(rng, kind):
    def rejects():
        data = linear(rng, 400, z={}, x={"z": 1}, y={"z": 1})
        if kind == "binary":
            z = data["z"] > 0
            data = pd.DataFrame({c: (rng.random(400) < 0.3 + 0.4 * z) * 1.0 for c in "xy"}).assign(
                z=z
            )
        data["y"] = data["y"].mask(rng.random(400) < np.where(data["x"] > 0, 0.5, 0.1))
        return ci_test(data, "x", "y", "z", missing="impute", m=10).p_value < 0.05

    assert 0.015 <= np.mean([rejects() for _ in range(200)]) <= 0.08


@pytest.mark.parametrize("imputer", ["mcmc", "em", "chained"])
def test_pc_over_imputations_avoids_the_false_edge_of_deletion(rng, imputer):
    data = linear(rng, 3000, x={}, y={}, w={"x": 1, "y": 1})
    data["y"] = data["y"].mask((data["w"] < 0) & (rng.random(3000) < 0.7))
    result = mgraph.discover(data, search="pc", missing="impute", imputer=imputer)
    assert result.graph == mgraph.Graph([("x", "w"), ("y", "w")])
    assert f"20 imputations by {imputer}" in result.summary()


def test_a_pair_never_seen_together_stays_untested(rng):
    data = linear(rng, 1000, x={}, m={"x": 1}, y={"m": 1})
    data.loc[:499, "x"] = data.loc[500:, "y"] = np.nan
    result = mgraph.discover(data, missing="impute")
    assert result.untested == [("x", "y")]
    assert pairs(result.graph) == {pair("x", "m"), pair("m", "y")}


def test_cells_imputed_behind_a_gate_are_no_evidence(rng):
    data = linear(rng, 2000, age={}, cigarettes={}, lung={"cigarettes": 1})
    data["smoker"] = rng.random(2000) < 0.5
    data["lung"] += 3 * data["smoker"]
    data["cigarettes"] = data["cigarettes"].where(data["smoker"])
    found, deleted = (
        ci_test(data, "cigarettes", "lung", missing=how) for how in ("impute", "testwise")
    )
    assert found.statistic == pytest.approx(deleted.statistic)
    data["age"] = hide(rng, data["age"], data["lung"] < 0)
    result = mgraph.discover(data, missing="impute")
    assert result.untested == [("cigarettes", "smoker")]
    assert pairs(result.graph) == {pair("cigarettes", "lung"), pair("lung", "smoker")}


def test_a_time_limit_cuts_the_imputations_short(rng):
    result = mgraph.discover(mgraph.simulate(6, 200).data, missing="impute", m=10**6, time_limit=1)
    assert result.partial
    assert 2 <= result.options["m"] < 10**6


def test_comparing_imputers(rng, tmp_path):
    data = linear(rng, 1500, x={}, y={"x": 2}, latent={"x": 2})
    data["$sick$"] = np.where(data.pop("latent") > 2, "yes", "no")
    data.loc[:99, "y"] = np.nan
    before = data.copy()
    imputers = {"chained": "chained", "mean": SimpleImputer()}
    found = mgraph.compare_imputers(data, imputers, columns=["y", "$sick$"], repeats=2)
    pd.testing.assert_frame_equal(data, before)
    table = found.table.set_index(["imputer", "column"])
    assert table.loc[("chained", "y"), "mse"] == pytest.approx(1.1, rel=0.2)
    assert table.loc[("mean", "y"), "mse"] == pytest.approx(5, rel=0.2)
    assert table.loc[("mean", "$sick$"), ["g_mean", "auc"]].tolist() == [0, 0.5]

    key = "chained", "$sick$"
    (true_negatives, false_positives), (false_negatives, true_positives) = found.confusion[
        key
    ].to_numpy()
    sensitivity = true_positives / (true_positives + false_negatives)
    specificity = true_negatives / (true_negatives + false_positives)
    share = (data["$sick$"] == "yes").mean()
    assert table.loc[key, "accuracy"] == (true_positives + true_negatives) / 600
    assert table.loc[key, "g_mean"] == pytest.approx(np.sqrt(sensitivity * specificity))
    assert table.loc[key, "total_loss"] == pytest.approx(
        5 * (false_positives * share + false_negatives * (1 - share))
    )
    assert table.loc[key, "auc"] == pytest.approx(metrics.auc(*found.roc[key].to_numpy().T))
    found.plot_roc(tmp_path / "roc.png")
    assert (tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")
