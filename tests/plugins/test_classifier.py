"""The classifier imputers, against the true posterior and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from mgraph_classifier import svm
from mgraph_classifier.balancing import rebalance, thin
from scipy import special
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import mgraph

# The references set C, which scikit-learn 1.10 renames. The plugin itself does not.
pytestmark = pytest.mark.filterwarnings("error", "ignore:'C' was deprecated")

MODELS = ["logistic", "svm", "forest"]
BALANCES = [None, "down", "up", "loss"]


def impute(x, y, hidden, name, m=1, **options):
    """The hidden cells of y in each table, and the notes."""
    frame = pd.DataFrame(x).add_prefix("x").assign(y=pd.Series(y).mask(hidden))
    tables = mgraph.impute(frame, imputer=mgraph.get_imputer(name, **options), m=m, n_jobs=1)
    return np.array([table["y"][hidden] for table in tables]), " ".join(tables.notes)


def two_normals(rng, rows=2000, share=0.1):
    """The paper's simulation with half of the labels hidden, and its Bayes posterior."""
    y = (np.arange(rows) // 2 % round(1 / share) == 0) * 1.0
    x = rng.normal(size=(rows, 2)) + 2 * y[:, None]
    posterior = special.expit(special.logit(share) + 2 * x.sum(axis=1) - 4)
    return x, y, np.arange(rows) % 2 == 1, posterior


@pytest.mark.parametrize("fill", ["draw", "label"])
@pytest.mark.parametrize("balance", BALANCES)
@pytest.mark.parametrize("name", MODELS)
def test_conformance(name, balance, fill, monkeypatch):
    # Short chains and a small grid, for time.
    monkeypatch.setattr(svm, "GAMMAS", (1,))
    monkeypatch.setattr(svm, "COSTS", (2,))
    options = {"trees": 2} if name == "forest" else {}
    imputer = mgraph.get_imputer(name, balance=balance, fill=fill, **options)
    imputer.burn_in = imputer.thin = 1
    assert ("proper_draws_vary" in mgraph.check_imputer(imputer)) == (fill == "draw")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": "smote"}, "'smote'.*'down', 'up', 'loss'"),
        ({"balance": ["up"]}, r"\['up'\]"),
        ({"fill": "mode"}, "'mode'.*'draw', 'label'"),
        ({"trees": 0}, "1 or more, not 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(mgraph.MGraphError, match=message):
        mgraph.get_imputer("forest", **options)


def test_other_spellings():
    assert mgraph.get_imputer("svm", balance="none").balance is None
    assert mgraph.get_imputer("svm", balance="weight").balance == "loss"


@pytest.mark.parametrize(("balance", "total"), [("down", 5), ("up", 80), ("loss", 80)])
def test_balancing_evens_the_classes(balance, total, rng):
    classes = rng.permutation(np.repeat([0, 1, 2], [15, 80, 5]))
    assert np.bincount(classes, rebalance(classes, balance, rng)) == pytest.approx([total] * 3)


def test_thinning_keeps_the_minority_and_the_prior(rng):
    classes = rng.permutation(np.repeat([0, 1], [980, 20]))
    rows, weights = thin(classes, np.ones(1000), 100, rng)
    assert np.bincount(classes[rows]).tolist() == [80, 20]
    assert np.bincount(classes[rows], weights) == pytest.approx([98, 2])


def test_machines_match_scikit_learn(rng):
    x, classes, weights = rng.normal(size=(90, 3)), np.arange(90) % 3, rng.uniform(1, 2, 90)
    scores = svm._machines(x, classes, weights, gamma=0.5, cost=2)(x + 0.1)
    for each in range(3):
        reference = SVC(C=2, gamma=0.5).fit(x, classes == each, sample_weight=weights)
        assert scores[:, each] == pytest.approx(reference.decision_function(x + 0.1), abs=0.01)
    areas = [roc_auc_score(classes == each, scores[:, each]) for each in range(3)]
    assert svm._mean_auc(scores, classes, weights) == pytest.approx(np.mean(areas))


@pytest.mark.parametrize(
    ("name", "balance", "reference", "agreement"),
    [
        ("logistic", None, LogisticRegression(C=1e6), 0.995),
        ("logistic", "loss", LogisticRegression(C=1e6, class_weight="balanced"), 0.995),
        ("forest", None, RandomForestClassifier(random_state=0), 0.98),
    ],
)
def test_labels_match_scikit_learn(name, balance, reference, agreement, rng):
    x, y, hidden, _ = two_normals(rng)
    labels, _ = impute(x, y, hidden, name, balance=balance, fill="label")
    expected = reference.fit(x[~hidden], y[~hidden]).predict(x[hidden])
    assert np.mean(labels == expected) >= agreement


@pytest.mark.parametrize("balance", ["down", "up", "loss"])
@pytest.mark.parametrize("name", MODELS)
def test_balanced_labels_follow_the_cost_sensitive_bayes_rule(name, balance, rng):
    x, y, hidden, posterior = two_normals(rng)
    labels, _ = impute(x, y, hidden, name, balance=balance, fill="label")
    assert np.mean(labels == (posterior[hidden] > 0.1)) > 0.94
    assert labels.mean() > 0.12


@pytest.mark.parametrize("balance", BALANCES)
@pytest.mark.parametrize("name", MODELS)
def test_draws_follow_the_bayes_posterior(name, balance, rng):
    x, y, hidden, posterior = two_normals(rng, share=0.05)
    drawn, _ = impute(x, y, hidden, name, m=6, balance=balance)
    posterior = posterior[hidden]
    assert drawn.mean() == pytest.approx(posterior.mean(), abs=0.01)
    for low, high, tolerance in [(0, 0.02, 0.005), (0.02, 0.5, 0.06), (0.5, 1, 0.12)]:
        band = (low < posterior) & (posterior <= high)
        assert drawn[:, band].mean() == pytest.approx(posterior[band].mean(), abs=tolerance)


@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("name", MODELS)
def test_prevalence_is_kept_under_mar(name, slope, rng):
    x = rng.normal(size=(3000, 3))
    chances = special.expit(slope * x[:, 0] - (4.35 if slope else 2.94))
    y, hidden = rng.random(3000) < chances, rng.random(3000) < special.expit(x[:, 0] - 1)
    drawn, _ = impute(x, y * 1.0, hidden, name, m=4, balance="down")
    assert abs(drawn.mean() - chances[hidden].mean()) * hidden.mean() < 0.01


@pytest.mark.parametrize("name", MODELS)
def test_draws_invent_no_dependence_on_a_correlate_of_the_cause(name, rng):
    cause = rng.normal(size=6000)
    x = np.column_stack([cause, cause + 0.7 * rng.normal(size=6000)])
    y = (rng.random(6000) < special.expit(2 * cause - 1)) * 1.0
    hidden = rng.random(6000) < special.expit(cause - 1)
    drawn, _ = impute(x, y, hidden, name, m=4)
    fit = LogisticRegression(C=1e6).fit(np.tile(x[hidden], (4, 1)), drawn.ravel())
    observed = LogisticRegression(C=1e6).fit(x[~hidden], y[~hidden])
    assert fit.coef_[0, 0] == pytest.approx(observed.coef_[0, 0], rel=0.15)
    assert fit.coef_[0, 1] == pytest.approx(observed.coef_[0, 1], abs=0.15)


@pytest.mark.parametrize("name", MODELS)
def test_draws_carry_the_uncertainty_of_the_fit(name, rng):
    # The share of 40 observed rows has a standard error of 0.08. The draws' noise alone is 0.02.
    x, y = rng.normal(size=(640, 1)), np.arange(640) % 2 * 1.0
    drawn, _ = impute(x, y, np.arange(640) >= 40, name, m=30)
    assert 0.05 < drawn.mean(axis=1).std() < 0.12


@pytest.mark.parametrize("name", ["svm", "forest"])
def test_draws_follow_curved_classes(name, rng):
    x, hidden = rng.normal(size=(900, 2)), rng.random(900) < 0.3
    y = np.array(["core", "ring", "rim"])[np.digitize(np.hypot(*x.T), [0.9, 1.5])]
    drawn, _ = impute(x, y, hidden, name, m=2)
    assert np.mean(drawn == y[hidden]) > 0.8


@pytest.mark.parametrize("fill", ["draw", "label"])
def test_forest_follows_a_curve_with_observed_values(fill, rng):
    x, hidden = rng.uniform(-2, 2, size=(1500, 3)), rng.random(1500) < 0.3
    y = x[:, 0] ** 2 + 0.5 * rng.normal(size=1500)
    drawn, _ = impute(x, y, hidden, "forest", m=2, fill=fill)
    assert np.isin(drawn, y[~hidden]).all()
    spread = (drawn - x[hidden, 0] ** 2).std()
    assert 0.45 < spread < 0.6 if fill == "draw" else spread < 0.3


def test_forest_draws_both_roots_of_a_square(rng):
    y, hidden = rng.uniform(-2, 2, 1000), rng.random(1000) < 0.3
    x = np.column_stack([y**2 + 0.1 * rng.normal(size=1000), rng.normal(size=1000)])
    drawn, _ = impute(x, y, hidden, "forest")
    assert np.corrcoef(drawn[0] ** 2, x[hidden, 0])[0, 1] > 0.8
    assert np.mean(drawn > 0) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("fill", ["draw", "label"])
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("counts", "note"),
    [([4] * 500, "500 levels"), ([40, 40, 1], "fewer than 4"), ([10] + [1] * 20, "fewer than 4")],
)
def test_many_or_rare_levels(counts, note, name, fill, rng):
    levels = np.repeat([f"level {each}" for each in range(len(counts))], counts)
    y = np.append(levels, levels[:20])
    hidden = np.arange(len(y)) >= len(levels)
    frame = pd.DataFrame({"x": rng.normal(size=len(y)), "y": pd.Series(y).mask(hidden)})
    imputer = mgraph.get_imputer(name, balance="down", fill=fill)
    tables = mgraph.impute(frame, imputer=imputer, m=2, kinds={"y": "nominal"}, n_jobs=1)
    assert all(table["y"].isin(levels).all() for table in tables)
    if (name, fill) != ("logistic", "draw"):  # Which needs no minimum.
        assert note in " ".join(tables.notes)


def test_fallbacks_are_recorded(rng):
    x, y, hidden, _ = two_normals(rng, rows=2400)
    assert "sample of 1,000 rows" in impute(x, y, hidden, "svm", fill="label")[1]
    assert "PredictiveMeanMatching" in impute(x[:, :1], x[:, 1], hidden, "svm")[1]
    assert "only fill='label'" in impute(x, y, hidden, "logistic", balance="up")[1]


def test_the_svm_is_tuned_once_for_each_column_of_a_chain(rng, monkeypatch):
    tuned, tune = [], svm.RadialSVM.tune
    monkeypatch.setattr(svm.RadialSVM, "tune", lambda *args: tuned.append(tune(*args)))
    frame = pd.DataFrame(rng.integers(2, size=(80, 2))).mask(rng.random((80, 2)) < 0.2)
    mgraph.impute(frame, imputer="svm", m=1)
    assert len(tuned) == 2


@pytest.mark.parametrize("name", MODELS)
def test_threads_and_earlier_runs_change_nothing(name, rng):
    x, y, hidden, _ = two_normals(rng, rows=200)
    frame = pd.DataFrame(x).assign(y=np.where(hidden, np.nan, y))
    imputer = mgraph.get_imputer(name, balance="up")
    first, second = (mgraph.impute(frame, imputer=imputer, m=2, n_jobs=jobs) for jobs in (1, 2))
    assert all(a.equals(b) for a, b in zip(first, second, strict=True))
