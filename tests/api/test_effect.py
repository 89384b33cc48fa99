import itertools

import mgraph_datasets
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from typer.testing import CliRunner

import mgraph
from mgraph.cli import app
from mgraph.graph.unjudged import Unjudged

EDGES = [("z", "x"), ("z", "y"), ("x", "y")]
GRAPH = mgraph.Graph(EDGES)
FIGURES = ["estimate", "std_error", "low", "high"]


def confounded(rows=1500, seed=0):
    z, x, y = np.random.default_rng(seed).normal(size=(3, rows))
    return pd.DataFrame({"z": z, "x": z + x, "y": 2 * z + 0.5 * (z + x) + y})


def hidden(data, name, cause):
    chance = np.where(data[cause] < data[cause].median(), 0.8, 0.1)
    return data[name].mask(np.random.default_rng(list(name.encode())).random(len(data)) < chance)


def only(data, x="x", y="y", graph=GRAPH, **options):
    (row,) = mgraph.effect(data, x, y, graph=graph, **options).itertuples()
    return row


def codes(table):
    return {note.code for note in table.attrs["notes"]}


def is_near(row, truth):
    return abs(row.estimate - truth) < 3 * row.std_error


def test_quitting_smoking_adds_what_hernan_and_robins_found():
    names = "sex race age education smokeintensity smokeyrs exercise active wt71".split()  # noqa: SIM905
    graph = mgraph.Graph([*itertools.product(names, ["qsmk", "wt82_71"]), ("qsmk", "wt82_71")])
    row = only(mgraph_datasets.load("nhefs").data, "qsmk", "wt82_71", graph)
    assert (row.contrast, row.adjustment) == ("yes vs no", sorted(names))
    assert 3.3 < row.estimate < 3.6
    assert (row.low, row.high) == pytest.approx((2.5, 4.5), abs=0.2)


def test_lines_give_least_squares_with_a_robust_variance():
    data = confounded()
    fit, row = smf.ols("y ~ x + z", data).fit(cov_type="HC2"), only(data, level=0.9)
    assert (row.estimate, row.std_error) == pytest.approx((fit.params["x"], fit.bse["x"]))
    assert (row.low, row.high) == pytest.approx(tuple(fit.conf_int(0.1).loc["x"]), abs=1e-3)


@pytest.mark.parametrize("is_amount", [True, False])
def test_a_risk_difference_is_the_average_marginal_effect(is_amount):
    data = confounded()
    data["x"] = data.x if is_amount else (data.x - data.z > 0) * 1
    data["y"] = (np.random.default_rng(1).random(len(data)) < expit(data.x - data.z)) * 1
    margins = smf.logit("y ~ x + z", data).fit(disp=0).get_margeff(dummy=not is_amount)
    row = only(data.assign(y=data.y.map({0: "no", 1: "yes"})))
    assert row.estimate == pytest.approx(margins.margeff[0], rel=1e-3)
    assert row.std_error == pytest.approx(margins.margeff_se[0], rel=0.06)


def test_the_design_gives_what_the_survey_package_gives():
    data = mgraph_datasets.load("nhanes").data.dropna()
    graph = mgraph.Graph([("sex", "high_cholesterol")])
    design = {"weights": "weight", "strata": "stratum", "clusters": "psu"}
    row = only(data, "sex", "high_cholesterol", graph, **design)
    # From svyglm(high_cholesterol == "yes" ~ sex), on the design's 16 degrees of freedom.
    expected = [-0.0223488, 0.0074830, -0.0382121, -0.0064854]
    assert [getattr(row, name) for name in FIGURES] == pytest.approx(expected, abs=1e-5)


def test_curves_and_interactions_are_modelled_and_their_average_is_counted():
    rng = np.random.default_rng(0)
    z = rng.normal(size=4000)
    x = rng.random(4000) < expit(0.5 * z**2 - 0.5)
    data = pd.DataFrame({"z": z, "x": x, "y": z**2 + x * (1 + 4 * z) + 0.3 * rng.normal(size=4000)})
    row = only(data)
    assert row.estimate == pytest.approx(1 + 4 * z.mean(), abs=0.05)
    assert row.std_error == pytest.approx(4 / np.sqrt(4000), rel=0.05)
    assert is_near(only(confounded().assign(y=lambda d: d.y + (d.x + 2) ** 2)), 4.5)


def test_each_label_is_compared_with_the_first_and_a_rare_one_is_not_shown():
    data = confounded()
    labels = pd.cut(data.x, [-9, -1, 1, 9], labels=["low", "mid", "high"])
    data = data.assign(
        x=labels.cat.add_categories("Jo's"), y=data.y - data.x / 2 + labels.cat.codes
    )
    data.loc[0, "x"] = "Jo's"
    with pytest.warns(UserWarning, match="1 of the labels of x"):
        found = mgraph.effect(data, "x", "y", graph=GRAPH)
    assert list(found.contrast) == ["mid vs low", "high vs low"]
    assert all(map(is_near, found.itertuples(), [1, 2]))


def test_the_causes_of_missingness_guide_the_imputations():
    full = confounded(6000)
    data = full.assign(x=hidden(full, "x", "y"))
    data["y"] = data.y.mask(np.random.default_rng(5).random(len(data)) < 0.6)
    before, graph = data.copy(), mgraph.MGraph(EDGES, {"x": ["y"], "y": []})
    stated = only(data, graph=graph)
    assert is_near(stated, 0.5)
    assert only(data).estimate == stated.estimate  # The same causes are learned.
    assert only(data, graph=mgraph.MGraph(EDGES, {"x": [], "y": []})).estimate != stated.estimate
    assert stated.std_error > only(full).std_error
    pd.testing.assert_frame_equal(data, before)


def test_order_units_and_threads_do_not_matter():
    data = confounded(600)
    data["x"] = hidden(data, "x", "z")
    first = mgraph.effect(data, "x", "y", graph=GRAPH, m=4, n_jobs=1)
    rescaled = data[["y", "x", "z"]] * [1e6, 100, 1e-3] + 7
    second = mgraph.effect(rescaled, "x", "y", graph=GRAPH, m=4, n_jobs=2)
    np.testing.assert_allclose(second[FIGURES], 1e4 * first[FIGURES], rtol=1e-5)


@pytest.mark.parametrize(("name", "law"), [("y", r"P\(y \| x, z\)"), ("z", r"P\(z\)")])
def test_an_effect_that_is_lost_is_refused(name, law):
    data = confounded()
    data[name] = hidden(data, name, name)
    with pytest.raises(mgraph.MGraphError, match=f"{law}.*{name} --> R_{name}"):
        only(data, graph=mgraph.MGraph(EDGES, {name: [name]}))


def test_an_effect_that_may_be_lost_has_a_warning():
    data = confounded(400)
    graph = mgraph.Graph(EDGES[1:], unjudged=Unjudged(untested=[("x", "z")]))
    with pytest.warns(UserWarning, match="unknown whether .* not enough to test them"):
        found = mgraph.effect(data.assign(x=hidden(data, "x", "y")), "x", "y", graph=graph, m=2)
    assert list(found.adjustment) == [[], ["z"]]


def test_a_column_that_hides_itself_is_avoided_or_not_imputed():
    data = confounded(4000).assign(w=lambda d: np.random.default_rng(3).normal(size=len(d)))
    data = data.assign(y=data.y + data.w, w=hidden(data, "w", "w"))
    assert only(data, graph=mgraph.MGraph([*EDGES, ("w", "y")], {"w": ["w"]})).adjustment == ["z"]
    data = data.assign(x=hidden(data, "x", "x")).drop(columns="w")
    with pytest.warns(UserWarning, match="x cannot be imputed"):
        row = only(data, graph=mgraph.MGraph(EDGES, {"x": ["x"]}), m=2)
    assert row.estimate == pytest.approx(smf.ols("y ~ x + z", data).fit().params["x"], abs=0.005)


def test_a_gated_outcome_is_about_the_rows_where_it_applies():
    data = confounded().assign(asked=lambda d: np.where(d.z > -0.3, "yes", "no"))
    data["y"] = data.y.where(data.asked == "yes")
    found = mgraph.effect(data, "x", "y", graph=GRAPH, m=3)
    assert found.estimate[0] == pytest.approx(only(data.dropna()).estimate)
    assert "gated-effect" in codes(found)
    with pytest.warns(UserWarning, match="x may affect asked"):
        only(data, graph=mgraph.Graph([*EDGES, ("x", "asked")]), m=2)


def test_a_gated_confounder_has_a_level_for_the_rows_where_it_does_not_apply():
    data = confounded().assign(asked=np.arange(1500) % 3 > 0)
    data["x"] -= data.z * ~data.asked
    data = data.assign(
        y=data.x / 2 + (data.y - data.x / 2) * data.asked, z=data.z.where(data.asked)
    )
    found = mgraph.effect(data, "x", "y", graph=GRAPH, m=2)
    assert any(note.figures.get("rows") == 1500 for note in found.attrs["notes"])
    assert is_near(next(found.itertuples()), 0.5)


def test_a_wide_table_is_imputed_from_the_columns_that_matter():
    data, rng = confounded(600), np.random.default_rng(1)
    noise = pd.DataFrame(rng.normal(size=(600, 35))).add_prefix("n")
    data = data.join(noise.mask(rng.random(noise.shape) < 0.1))
    data = data.assign(proxy=data.y + rng.normal(size=600), why=rng.normal(size=600))
    found = mgraph.effect(data.assign(y=hidden(data, "y", "why")), "x", "y", graph=GRAPH, m=2)
    (note,) = (note for note in found.attrs["notes"] if note.code == "wide-imputation")
    assert {"x", "y", "z", "proxy", "why"} <= set(note.columns)
    assert len(note.columns) < 15


@pytest.mark.parametrize(
    ("simulated", "roles"),
    [
        ({"rows": 150, "visits": 4}, {"subject": "subject", "time": "visit"}),
        ({"clusters": 40, "selection": 1}, {"clusters": "cluster", "weights": "weight"}),
    ],
)
def test_the_search_is_resampled_in_cohorts_and_surveys(simulated, roles):
    data = mgraph.simulate(4, **simulated, missing_rate=0.1).data
    found = mgraph.effect(data, "X1", "X2", m=2, resamples=2, **roles)
    (note,) = (note for note in found.attrs["notes"] if note.code == "resamples")
    assert note.figures["count"] == 2
    assert ((found.low <= found.estimate) & (found.estimate <= found.high)).all()


def test_a_class_has_a_row_for_each_effect():
    found = mgraph.effect(confounded(), "x", "y", graph=mgraph.cpdag(GRAPH))
    assert list(found.columns) == ["contrast", *FIGURES, "adjustment"]
    assert list(found.adjustment) == [[], ["z"], None]
    assert not found[FIGURES].iloc[2].any()


def test_a_learned_gap_is_no_proof_of_no_effect():
    data = confounded(500).assign(y=lambda d: d.y - 0.42 * d.x)
    knowledge = mgraph.Knowledge([["z"], ["x"], ["y"]])
    result = mgraph.discover(data, knowledge=knowledge)
    with pytest.warns(UserWarning, match="zero by the graph alone"):
        assert only(data, graph=result).high == 0
    row = only(data, graph=None, knowledge=knowledge, resamples=4)
    assert (row.estimate, row.adjustment) == (0, None)
    assert row.low <= 0 < 0.08 < row.high


def test_lasting_levels_do_not_confound_a_lagged_effect():
    rng, visits = np.random.default_rng(0), []
    level = x = rng.normal(size=300)
    for visit in range(6):
        x, y = level + rng.normal(size=300), level + 0.5 * x + rng.normal(size=300)
        visits.append(pd.DataFrame({"who": range(300), "when": visit, "x": x, "y": y}))
    data, graph = pd.concat(visits[1:]), mgraph.Graph([("x(t-1)", "y")])
    row = only(data, "x(t-1)", "y", graph, subject="who", time="when")
    assert is_near(row, 0.5)
    assert row.std_error < 0.1
    assert only(data, "x(t-1)", "y", mgraph.discover(data, subject="who", time="when")).low > 0


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"x": "X"}, "Did you mean 'x'"),
        ({}, {"x": "y"}, "both the exposure and the outcome"),
        ({}, {"graph": EDGES}, "not a list"),
        ({}, {"graph": mgraph.Graph([("z", "y")])}, "Unknown node 'x'"),
        (
            {},
            {"graph": mgraph.Graph([*EDGES, ("u", "x"), ("u", "y")])},
            "cannot block x <-- u --> y",
        ),
        ({}, {"kind": "pag"}, "not visible"),
        ({}, {"alpha": 0.05}, "an option of the search"),
        ({}, {"level": 95}, "level must be"),
        ({"x": 1.0}, {}, "'x' is constant"),
        ({"y": list("abc") * 500}, {}, "has no mean"),
        (
            {"w": lambda d: d.x - d.z},
            {"graph": mgraph.Graph([*EDGES, ("w", "y")])},
            "does not vary",
        ),
    ],
)
def test_errors_name_their_cause(change, options, message):
    with pytest.raises(mgraph.MGraphError, match=message):
        only(confounded().assign(**change), **options)


def test_the_command_prints_and_writes_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = confounded().rename(columns={"z": "=z"})
    data.to_csv("data.csv", index=False)
    graph = mgraph.Graph([("=z", "x"), ("=z", "y"), ("x", "y")])
    mgraph.write_graph(graph, "graph.dagitty")
    command = "effect data.csv --exposure x --outcome y --graph graph.dagitty --out effect.csv"
    outcome = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    written, row = pd.read_csv("effect.csv"), only(data, graph=graph)
    assert f"{row.estimate:.4g}" in outcome.stdout
    assert (written.estimate[0], written.adjustment[0]) == (pytest.approx(row.estimate), "'=z")
