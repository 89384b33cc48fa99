"""Weights, strata and clusters, through the public functions."""

import mgraph_datasets
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from typer.testing import CliRunner

import mgraph
from mgraph.cli import app
from mgraph.report.caveats import assumptions
from mgraph.report.methods import methods_paragraph

DESIGN = {"weights": "weight", "strata": "stratum", "clusters": "cluster"}


@pytest.fixture(scope="module")
def survey():
    return mgraph.simulate(5, 1200, selection=1, strata=4, clusters=40, seed=1).data


def clustered(seed, clusters=40, size=25):
    """x and y are independent, and c is their effect. Sampling favours rows where they agree."""
    rng, cluster = np.random.default_rng(seed), np.arange(3 * clusters * size) // (3 * size)
    x, y, c = rng.normal(size=(3, len(cluster))) + 0.7 * rng.normal(size=(3, clusters))[:, cluster]
    weight = np.where(x * y > 0, 2, 5)
    table = pd.DataFrame({"x": x, "y": y, "c": c + x + y, "weight": weight, "cluster": cluster})
    return table[rng.random(len(x)) < 1 / weight].reset_index(drop=True)


def test_the_figures_are_those_of_svyglm():
    """The expected values are from R's package survey: see benchmarks/design_study.py."""
    table = mgraph_datasets.load("nhanes").data
    design = {"weights": "weight", "strata": "stratum", "clusters": "psu"}
    found = mgraph.ci_test(
        table, "sex", "high_cholesterol", ["age", "race"], test="mixed", **design
    )
    assert found.statistic**0.5 == pytest.approx(2.400377, rel=1e-5)
    assert found.p_value == pytest.approx(0.0352091, rel=1e-5)


def test_the_statistic_is_a_weighted_slope_over_its_cluster_sandwich():
    table = clustered(0)
    fit = sm.WLS(table["y"], sm.add_constant(table[["x", "c"]]), table["weight"]).fit(
        cov_type="cluster", cov_kwds={"groups": table["cluster"], "use_correction": False}
    )
    for scale in (1, 1000):
        scaled = table.assign(weight=table["weight"] * scale)
        found = mgraph.ci_test(
            scaled, "x", "y", "c", test="fisherz", weights="weight", clusters="cluster"
        )
        assert found.statistic == pytest.approx(fit.tvalues["x"] * np.sqrt(39 / 40))


@pytest.mark.parametrize("missing", ["testwise", "permc", "drw", "mvpc", "impute"])
@pytest.mark.parametrize("is_binary", [False, True])
def test_every_strategy_sees_through_the_design(missing, is_binary):
    with_design, without = [], []
    for seed in range(5):
        table = clustered(seed)
        table[["x", "y"]] = (table[["x", "y"]] > 0) * 1.0 if is_binary else table[["x", "y"]]
        is_hidden = np.random.default_rng(seed).random(len(table)) < 0.35
        table["x"] = table["x"].mask(is_hidden & ((table["c"] < 0) | (missing == "testwise")))
        options = {"missing": missing, "m": 3 if missing == "impute" else None}
        found = mgraph.ci_test(table, "x", "y", weights="weight", clusters="cluster", **options)
        with_design.append(found.p_value)
        without.append(mgraph.ci_test(table[["x", "y"]], "x", "y").p_value)
    assert np.median(without) < 1e-6
    assert np.median(with_design) > 0.1
    assert mgraph.ci_test(table, "x", "c", clusters="cluster", **options).p_value < 1e-4


def test_two_rare_conditions_that_never_meet_are_not_dependent():
    rows = np.arange(2000)
    table = pd.DataFrame({"a": rows % 200 == 0, "b": rows % 200 == 1, "w": 1 + rows % 7})
    assert mgraph.ci_test(table, "a", "b", test="fisherz", weights="w").p_value > 0.3


def test_a_test_that_cannot_follow_the_design_is_refused(survey):
    with pytest.raises(mgraph.MGraphError, match="cannot allow for clusters"):
        mgraph.discover(survey, test="rcot", **DESIGN)
    with pytest.raises(mgraph.MGraphError, match="takes no weights"):
        mgraph.discover(survey, test=lambda x, y, given: 0.5, weights="weight")


def test_a_function_is_given_the_sampling_weights():
    table, seen = clustered(0), []

    def test(x, y, given, weights=None):
        seen.append(weights)
        return 0.5

    mgraph.ci_test(table, "x", "y", test=test, weights="weight")
    np.testing.assert_allclose(seen[0], table["weight"] / table["weight"].mean(), rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "design"),
    [
        ({"clusters": 30}, {"clusters": "cluster"}),
        ({"selection": 3}, {"weights": "weight"}),
        ({"selection": 3, "columns": "discrete", "mechanism": "none"}, {"weights": "weight"}),
    ],
)
def test_the_default_search_drops_the_edges_that_the_design_made(shape, design):
    simulation = mgraph.simulate(8, 4000, degree=1, seed=0, **shape)

    def false_edges(table, **options):
        edges = mgraph.discover(table, **options).graph.edges
        return sum(not simulation.dag.mark(a, b) for a, b, _ in edges)

    assert false_edges(simulation.data.drop(columns=[*design.values()])) >= 2
    assert false_edges(simulation.data, **design) == 0


def test_a_column_that_is_constant_within_clusters_keeps_its_edge():
    rng, cluster = np.random.default_rng(0), np.arange(2000) // 20
    area, other, *effects = rng.normal(size=(4, 100))[:, cluster]
    x, y = rng.normal(size=(2, 2000)) + 0.6 * np.array(effects)
    table = pd.DataFrame({"area": area, "other": other, "x": x + area, "y": y, "g": cluster})
    assert mgraph.discover(table, clusters="g").graph.edges == [("area", "x", "---")]


def test_the_design_is_recorded_saved_and_stated(survey, tmp_path):
    mgraph.discover(survey, search="fci", m=3, **DESIGN).save(tmp_path / "result.json")
    result = mgraph.load(tmp_path / "result.json")
    assert result.options.items() >= DESIGN.items()
    assert set(result.kinds).isdisjoint(DESIGN.values())
    assert "40 clusters in 4 strata" in methods_paragraph(result)
    assert "clusters in cluster" in next(assumptions(result))


def test_imputations_keep_cluster_effects_and_leave_rows_outside_the_domain():
    table = clustered(0).drop(columns="c")
    holed = table.assign(x=table["x"].mask(table.index % 3 == 0))
    holed.loc[:5, "weight"] = 0
    (completed,) = mgraph.impute(holed, m=1, weights="weight", clusters="cluster")
    pd.testing.assert_frame_equal(completed.where(holed.notna()), holed)
    assert completed.index[completed["x"].isna()].tolist() == [0, 3]
    imputed = completed[holed["x"].isna()].groupby("cluster")["x"].mean()
    assert imputed.corr(table.groupby("cluster")["x"].mean()) > 0.6


def test_stability_resamples_clusters(survey):
    pairs = survey.assign(stratum=(survey["cluster"] + 1) // 2, cluster=survey["cluster"] % 2)
    result = mgraph.stability(pairs, resamples=4, missing="testwise", n_jobs=1, **DESIGN)
    assert any("of the clusters of each stratum" in note for note in result.notes)
    assert result.edges["stability"].max() == 1


def test_simulated_weights_undo_the_selection():
    table = mgraph.simulate(2, 20_000, degree=0, selection=1, mechanism="none").data
    covariance = np.cov(table["X1"], table["X2"], aweights=table["weight"])
    assert abs(covariance[0, 1]) < 0.03 * np.sqrt(covariance.diagonal().prod())
    assert table["X1"].corr(table["X2"]) > 0.3


def test_the_command_line_takes_a_design(tmp_path):
    path, out = str(tmp_path / "survey.csv"), str(tmp_path / "completed.csv")
    design = [f"--{role}={name}" for role, name in DESIGN.items()]
    for command in (
        [
            "simulate",
            "--out",
            path,
            "--variables=4",
            "--selection=1",
            "--strata=3",
            "--clusters=30",
        ],
        ["impute", path, "--out", out, "-m", "1", *design],
        ["discover", path, "--missing=mvpc", "--details", *design],
    ):
        outcome = CliRunner().invoke(app, command, catch_exceptions=False)
        assert outcome.exit_code == 0
    assert "30 clusters in 3 strata" in outcome.output
    assert pd.read_csv(out).notna().all(axis=None)
