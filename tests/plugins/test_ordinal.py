"""The ordinal imputers, against statsmodels, scikit-learn's pruning and brute force."""

import numpy as np
import pandas as pd
import pytest
from mgraph_ordinal import pruning, tree
from mgraph_ordinal.logit import Posterior
from scipy import optimize, special
from sklearn.base import clone
from statsmodels.miscmodels.ordinal_model import OrderedModel

import mgraph

NAMES = ["ordinal-tree", "ordinal-logit"]
CUTS = [-1.5, 0, 1]


def sample(rng, rows=600, slopes=(1.5, -1, 0)):
    x = rng.normal(size=(rows, len(slopes)))
    return x, np.digitize(x @ slopes + rng.logistic(size=rows), CUTS)


def holed(x, y, hidden=None):
    hidden = np.arange(len(y)) % 3 == 0 if hidden is None else hidden
    return pd.DataFrame(x).add_prefix("x").assign(y=np.where(hidden, np.nan, y))


def impute(frame, name, m=1, **options):
    imputer = mgraph.get_imputer(name, **options)
    return mgraph.impute(frame, imputer=imputer, m=m, kinds={"y": "ordinal"}, n_jobs=1)


def model(name, levels=4, **options):
    variable = mgraph.Variable("y", "ordinal", tuple(range(levels)))
    return mgraph.get_imputer(name, **options).model_for(variable)


@pytest.mark.parametrize("fill", ["draw", "label"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ordinal-tree", {}),
        ("ordinal-tree", {"cost": "quadratic"}),
        ("ordinal-tree", {"scores": [0, 1, 2, 10]}),
        ("ordinal-tree", {"scores": {"binary": [0, 3], "pain": [0, 1, 5]}}),
        ("ordinal-logit", {}),
        ("ordinal-logit", {"max_iter": 1}),
    ],
)
def test_conformance(name, options, fill):
    imputer = mgraph.get_imputer(name, fill=fill, **options)
    assert imputer.proper == (fill == "draw")
    mgraph.check_imputer(imputer)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ordinal-tree", {"cost": "cubic"}, "'cubic'.*'linear', 'quadratic'"),
        ("ordinal-tree", {"fill": "mode"}, "'mode'.*'draw', 'label'"),
        ("ordinal-logit", {"fill": None}, "None.*'draw', 'label'"),
        ("ordinal-logit", {"max_iter": 0}, "1 or more, not 0"),
        ("ordinal-tree", {"scores": [1, 3, 2]}, r"increasing numbers, not \[1, 3, 2\]"),
        ("ordinal-tree", {"scores": [1, np.nan]}, "increasing numbers"),
        ("ordinal-tree", {"scores": 3}, "increasing numbers, not 3"),
        ("ordinal-tree", {"scores": "quadratic"}, "values of `cost`"),
        ("ordinal-tree", {"scores": {"y": ["a", "b"]}}, r"scores\['y'\] must be"),
        ("ordinal-tree", {"scores": {"y": [1, 2]}}, r"must have 4 numbers.*not \[1.0, 2.0\]"),
    ],
)
def test_bad_options(rng, name, options, message):
    with pytest.raises(mgraph.MGraphError, match=message):
        impute(holed(*sample(rng, 60)), name, **options)


@pytest.mark.parametrize(
    ("scores", "note"),
    [([1, 2, 4], "y: has 4 levels for 3 scores"), ({"yy": [1, 2]}, "Did you mean 'y'?")],
)
def test_unused_scores_are_recorded(rng, scores, note):
    assert note in " ".join(impute(holed(*sample(rng, 60)), "ordinal-tree", scores=scores).notes)


@pytest.mark.parametrize("name", NAMES)
def test_other_kinds_get_the_default_model(rng, name):
    frame = holed(*sample(rng, 90))
    frame.loc[::7, "x0"] = np.nan
    tables = impute(frame, name)
    assert tables[0].notna().all(axis=None)
    assert "x0: is continuous, so it was imputed by PredictiveMeanMatching." in tables.notes


@pytest.mark.parametrize(("cost", "power"), [("linear", 1), ("quadratic", 2)])
def test_the_tree_minimises_the_papers_impurity(rng, cost, power):
    x, y = sample(rng, 80)
    scores = np.array([0, 1, 1.5, 6])

    def impurity(levels):
        return (np.abs(scores[levels, None] - scores[levels]) ** power).sum() / len(levels)

    splits = [column <= cut for column in x.T for cut in np.sort(column)[4:-5]]
    least = min(impurity(y[left]) + impurity(y[~left]) for left in splits)
    outputs = tree.level_outputs(scores, cost)[y]
    nodes = pruning.grow(x, outputs, rng, depth=1).tree_
    left = x[:, nodes.feature[0]] <= nodes.threshold[0]
    assert impurity(y[left]) + impurity(y[~left]) == pytest.approx(least)
    assert 2 * outputs.shape[1] * nodes.impurity[0] == pytest.approx(impurity(y) / len(y))


def test_pruning_matches_scikit_learn(rng):
    x, y = sample(rng)
    outputs, weights = tree.level_outputs(np.arange(4), "linear")[y], rng.poisson(1, len(y))
    full = pruning.grow(x, outputs, rng, weights)
    stand_ins = pruning.prune(full, pruning.PENALTIES)
    for penalty, stand_in in zip(pruning.PENALTIES, stand_ins.T, strict=True):
        reference = clone(full).set_params(ccp_alpha=penalty * full.tree_.impurity[0])
        expected = reference.fit(x, outputs, sample_weight=weights).predict(x)
        assert np.allclose(full.tree_.value[stand_in[full.apply(x)], :, 0], expected)


def test_cross_validation_keeps_a_step_and_prunes_noise(rng):
    x = rng.normal(size=(600, 3))
    fitted = model("ordinal-tree", fill="label")
    fitted.fit(x, 2 * (x[:, 0] > 0) + rng.integers(2, size=600), rng)
    assert 2 <= len(np.unique(fitted.leaves(x))) <= 4
    assert np.mean((fitted.draw(x, rng) >= 2) == (x[:, 0] > 0)) > 0.99


@pytest.mark.parametrize(
    ("options", "label"),
    [({}, 0), ({"cost": "quadratic"}, 1), ({"cost": "quadratic", "scores": [0, 1, 4, 10]}, 2)],
)
def test_a_label_is_the_median_or_the_level_nearest_the_mean(rng, options, label):
    y = np.repeat([0, 1, 2, 3], [55, 5, 5, 35])
    fitted = model("ordinal-tree", fill="label", **options)
    fitted.fit(np.zeros((100, 1)), y, rng)
    assert fitted.draw(np.zeros((1, 1)), rng) == label


def test_a_long_chain_tunes_twice(rng, monkeypatch):
    calls = []
    monkeypatch.setattr(tree, "cross_validate", lambda *_: calls.append(1) or (0.01, 3))
    fitted = model("ordinal-tree")
    for _ in range(40):
        fitted.fit(*sample(rng, 60), rng)
    assert len(calls) == 2


def test_a_level_missing_from_a_bootstrap_sample_is_still_drawn(rng):
    x, y = np.zeros((30, 1)), np.append(np.arange(29) % 3, 3)
    fitted, lacking = model("ordinal-tree"), 0
    for _ in range(30):
        fitted.fit(x, y, rng)
        lacking += fitted.tree.tree_.value[0, -1, 0] == pytest.approx(np.sqrt(1 / 3))
        assert (fitted.donors[0] > 0).all()
        assert set(fitted.draw(x, rng)) <= {0, 1, 2, 3}
    assert lacking >= 5


def test_tree_draws_do_not_lean_on_a_proxy(rng):
    causes, y = sample(rng, 6000, slopes=[1.2] * 4)
    x = np.column_stack([causes.sum(axis=1) + rng.normal(size=6000), causes])
    hidden = np.arange(6000) % 2 == 0
    drawn = np.mean([t["y"] for t in impute(holed(x, y, hidden), "ordinal-tree", m=6)], axis=0)
    slopes = np.linalg.lstsq(np.column_stack([x, np.ones(6000)])[hidden], drawn[hidden])[0]
    assert abs(slopes[0]) < 0.05  # A tree on the columns alone gives about 0.3.


@pytest.mark.parametrize("name", NAMES)
def test_draws_remove_the_bias_of_deletion(rng, name):
    x, y = sample(rng, 3000)
    hidden = rng.random(3000) < special.expit(1.5 * x[:, 0] - 1)
    means = [table["y"].mean() for table in impute(holed(x, y, hidden), name, m=6)]
    assert abs(y[~hidden].mean() - y.mean()) > 0.2
    assert np.mean(means) == pytest.approx(y.mean(), abs=0.04)


@pytest.mark.parametrize("name", NAMES)
def test_draws_carry_the_uncertainty_of_the_fit(rng, name):
    y, fitted, means = np.arange(100) % 4, model(name), []
    for _ in range(300):
        fitted.fit(np.zeros((100, 1)), y, rng)
        means.append(fitted.draw(np.zeros((3000, 1)), rng).mean())
    assert np.std(means) == pytest.approx(y.std() / 10, rel=0.15)


@pytest.mark.parametrize("levels", [2, 4])
def test_the_logit_matches_statsmodels(rng, levels):
    x, y = sample(rng, 1500)
    y = np.minimum(y, levels - 1)
    reference = OrderedModel(y, x, distr="logit").fit(method="bfgs", disp=False)
    fitted = model("ordinal-logit", levels, fill="label")
    fitted.fit(x, y, rng)
    assert np.allclose(fitted.probabilities(x), reference.predict(x), atol=2e-3)
    assert np.mean(fitted.draw(x, rng) == reference.predict(x).argmax(axis=1)) > 0.995

    fitted, slopes = model("ordinal-logit", levels), []
    for _ in range(400):
        fitted.fit(x, y, rng)
        slopes.append(fitted.slopes)
    assert np.allclose(np.mean(slopes, axis=0), reference.params[:3], atol=0.02)
    assert np.allclose(np.std(slopes, axis=0), reference.bse[:3], rtol=0.12)


def test_the_logits_derivatives_match_differences(rng):
    posterior, at = Posterior(*sample(rng, 100)), np.array([-1, 0.2, 0.9, 1, -2, 0.5])
    gradient, curvature = posterior.derivatives(at)
    second = optimize.approx_fprime(at, lambda p: posterior.derivatives(p)[0])
    assert np.allclose(gradient, optimize.approx_fprime(at, posterior.value), atol=1e-3)
    assert np.allclose(curvature, -second, atol=1e-3)


def test_separating_and_collinear_predictors_need_no_fallback(rng):
    x = rng.normal(size=600)
    y = np.digitize(x, CUTS)
    tables = impute(holed(np.column_stack([x, x + 1e-6 * rng.random(600)]), y), "ordinal-logit")
    assert not any("failed" in note for note in tables.notes)
    assert np.mean(tables[0]["y"][::3] == y[::3]) > 0.85


@pytest.mark.parametrize("fill", ["draw", "label"])
def test_a_logit_that_fails_to_fit_records_its_fallback(rng, fill):
    x, y = sample(rng)
    tables = impute(holed(x, y), "ordinal-logit", max_iter=1, fill=fill)
    assert tables.notes.count(
        "y: the cumulative logit failed (it did not converge within max_iter=1), "
        "so a tree imputed it."
    )
    assert np.corrcoef(tables[0]["y"][::3], y[::3])[0, 1] > 0.25


@pytest.mark.parametrize("name", NAMES)
def test_five_hundred_levels(rng, name):
    x = rng.normal(size=(1500, 2))
    y = np.argsort(np.argsort(x[:, 0] + 0.3 * rng.normal(size=1500))) // 3
    frame = holed(x, y)
    tables = impute(frame, name)
    assert tables[0]["y"].isin(frame["y"].dropna()).all()
    assert np.corrcoef(tables[0]["y"][::3], y[::3])[0, 1] > 0.8
    assert any("cost is quadratic" in note for note in tables.notes) == (name == "ordinal-tree")
    assert not any("failed" in note for note in tables.notes)
