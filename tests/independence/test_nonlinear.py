"""The tests "rcot" and "kci". Their level and power at length are in benchmarks/."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import mgraph
from mgraph._runtime.threads import threads
from mgraph.independence import rcot, smoothing
from mgraph.independence.fourier import fixed_features
from mgraph.independence.questions import Samples, padded
from mgraph.independence.registry import get_test
from mgraph.table.column import Column
from mgraph.table.table import Table


def confounded(rows, seed=0):
    """x ⊥ y | u, v."""
    rng = np.random.default_rng(seed)
    u, v, *noise = rng.normal(size=(4, rows))
    x, y = u**2 + np.sin(2 * v) + 0.5 * np.array(noise)
    return pd.DataFrame({"x": x, "y": y, "u": u, "v": v})


def table_of(data):
    return Table([Column(name, "continuous", data[name].to_numpy()) for name in data])


def ask(table, questions, seed=0):
    questions = padded(questions)
    return get_test("rcot", seed).answer(table, questions, Samples.unweighted(questions))


def p_value(data, given=(), **options):
    return mgraph.ci_test(data, "x", "y", given, test="rcot", **options).p_value


def test_curved_confounding_is_removed():
    p = np.array([ask(table_of(confounded(300, s)), [[0, 1, 2, 3]])["p"][0] for s in range(100)])
    assert np.mean(p < 0.05) <= 0.08
    assert 0.4 < p.mean() < 0.65
    assert mgraph.ci_test(confounded(300), "x", "y", ["u", "v"], test="fisherz").p_value < 1e-9


def test_many_rows_are_fitted_in_blocks():
    data = confounded(12_000)
    assert p_value(data, ["u", "v"]) > 0.01
    assert p_value(data.assign(y=data.y + 0.05 * data.x), ["u", "v"]) < 0.001


def test_blocks_part_the_rows_and_keep_ties_together():
    rng = np.random.default_rng(0)
    labels = Column("a", "nominal", rng.integers(300, size=9000).astype(float))
    found = [*smoothing.blocks([labels], np.arange(9000))]
    assert np.array_equal(np.sort(np.concatenate(found)), np.arange(9000))
    levels = [len(np.unique(labels.values[block])) for block in found]
    assert sum(levels) == 300 and max(levels) <= smoothing.BLOCK_LEVELS


def test_the_smoother_is_weighted_least_squares():
    rng = np.random.default_rng(0)
    z = Column("z", "nominal", rng.integers(5, size=200).astype(float))
    rows, weights, target = np.arange(200), rng.uniform(0.5, 2, 200), rng.normal(size=200)
    design = fixed_features([z], rows, 200, 0).T
    hat = design @ np.linalg.solve(design.T * weights @ design, design.T * weights)
    expected = (target - hat @ target) / np.sqrt(1 - np.diagonal(hat))
    found = smoothing.Smoother([z], rows, weights, 0).residuals(target)
    assert found == pytest.approx(expected, abs=1e-6)


def test_thinning_keeps_the_weighted_law():
    weights = np.random.default_rng(1).uniform(0, 2, 20_000)
    rows, left = smoothing.thinned(np.arange(20_000), weights, 0)
    assert np.average(weights[rows], weights=left[rows]) == pytest.approx(4 / 3, abs=0.02)
    assert (left[rows] > left[rows].min()).sum() <= smoothing.HEAVY_ROWS


def test_the_tail_matches_simulation():
    assert rcot.weighted_chi_squared_tail(9, np.eye(4)) == pytest.approx(stats.chi2.sf(9, 4))
    variances = np.outer(rcot.WAVE_WEIGHTS, rcot.WAVE_WEIGHTS).ravel()
    draws = np.random.default_rng(0).normal(size=(100_000, len(variances))) ** 2 @ variances
    for level in (0.05, 0.01):
        found = rcot.weighted_chi_squared_tail(np.quantile(draws, 1 - level), np.diag(variances))
        assert found == pytest.approx(level, rel=0.15)


@pytest.mark.parametrize("given", [[], ["u"], ["u", "v"]])
def test_a_square_is_found(given):
    x, noise, u, v = np.random.default_rng(0).normal(size=(4, 400))
    assert p_value(pd.DataFrame({"x": x, "y": x**2 + u + noise, "u": u, "v": v}), given) < 1e-6


@pytest.mark.parametrize("share", [0, 0.2])
def test_discover_finds_a_square(share):
    rng = np.random.default_rng(0)
    x, noise, other = rng.normal(size=(3, 500))
    data = pd.DataFrame({"x": x, "y": x**2 + noise, "other": other})
    result = mgraph.discover(data.mask(rng.random(data.shape) < share), test="rcot")
    assert result.edges[["source", "target"]].to_numpy().tolist() == [["x", "y"]]


@pytest.mark.parametrize("levels", [2, 4, 20])
@pytest.mark.parametrize("kind", ["ordinal", "nominal"])
def test_discrete_columns_in_every_place(kind, levels):
    rng = np.random.default_rng(0)
    z = rng.integers(levels, size=1500)
    x, y = np.where(rng.random((2, 1500)) < 0.6, z, rng.integers(levels, size=(2, 1500)))
    data = pd.DataFrame({"x": x, "y": y, "z": z, "u": rng.normal(size=1500)})
    kinds = dict.fromkeys("xyz", kind)
    assert p_value(data, kinds=kinds) < 1e-6 and p_value(data, ["u"], kinds=kinds) < 1e-6
    assert p_value(data, ["z"], kinds=kinds) > 0.01
    assert p_value(data, ["z", "u"], kinds=kinds) > 0.01


def test_rare_levels_that_never_meet_are_no_evidence():
    rows = np.arange(2500)
    assert p_value(pd.DataFrame({"x": rows < 40, "y": rows >= 2460})) > 0.2


@pytest.mark.parametrize("missing", ["drw", "mvpc", "permc"])
def test_weights_undo_selection_on_a_common_effect(missing):
    rng = np.random.default_rng(0)
    x, y, noise = rng.normal(size=(3, 3000))
    data = pd.DataFrame({"x": x, "y": y, "w": x + y + noise / 2})
    data.loc[rng.random(3000) < 0.1 + 0.7 * special.expit(3 * data.w), "y"] = np.nan
    assert p_value(data) < 1e-4
    found = mgraph.ci_test(data, "x", "y", test="rcot", missing=missing)
    assert found.p_value > 0.01 and found.effective_n < found.n


def test_deletion_uses_the_complete_rows():
    data = confounded(400)
    data.loc[:49, "u"] = data.loc[350:, "v"] = np.nan
    assert mgraph.ci_test(data, "x", "y", "u", test="rcot").n == 350
    assert mgraph.ci_test(data, "x", "y", "u", test="rcot", missing="listwise").n == 300


def test_only_the_seed_changes_the_answer():
    data = confounded(500)
    with threads(1):
        answer = ask(table_of(data), [[0, 1, 2, 3]])
    with threads(3):
        assert (ask(table_of(data[[*"vuyx"]]), [[2, 3, 0, 1], [3, 2, 1, 0]] * 3) == answer).all()
    rescaled = data.sample(frac=1, random_state=0) * [1e-6, 3, 1e5, 0.1] + [0, 1e6, -7, 0]
    assert ask(table_of(rescaled), [[0, 1, 2, 3]])["p"] == pytest.approx(answer["p"], abs=1e-3)
    assert ask(table_of(data), [[0, 1, 2, 3]], seed=1)["p"] != answer["p"]


def test_effect_and_sign_follow_a_correlation():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    data = pd.DataFrame({"x": x, "up": 0.3 * x + noise, "down": noise - 0.3 * x, "u": x**2 + noise})
    answers = ask(table_of(data), [[0, 1], [0, 2], [0, 3]])
    assert answers["sign"].tolist() == [1, -1, 0]
    assert answers["effect"][:2] == pytest.approx(0.3 / np.hypot(1, 0.3), abs=0.05)
    assert answers["size"] == pytest.approx(5000)


def test_untestable_questions():
    data = confounded(300)
    assert np.isnan(p_value(data[:15]))
    assert np.isnan(p_value(data.assign(x=data.u**2), ["u"]))
    z = data.u > 0
    assert np.isnan(p_value(data.assign(x=z & (data.x > 1), y=~z & (data.y > 1), z=z), ["z"]))
    constant_where_y_is = data.assign(x=data.x.where(data.u > 0, 1), y=data.y.mask(data.u > 0))
    assert np.isnan(p_value(constant_where_y_is))
    assert np.isnan(p_value(data.assign(x=data.x.mask(data.u > 0), y=data.y.mask(data.u <= 0))))


def test_kci_is_causal_learns():
    from causallearn.utils.cit import CIT

    data = confounded(80)
    for given, places in [([], []), (["u", "v"], [2, 3])]:
        found = mgraph.ci_test(data, "x", "y", given, test="kci").p_value
        assert found == pytest.approx(CIT(data.to_numpy(), "kci")(0, 1, places))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (50, {"test": "rcot", "missing": "impute"}, "cannot be pooled"),
        (50, {"test": "kci", "missing": "impute"}, "cannot be pooled"),
        (50, {"test": "kci", "missing": "drw"}, "takes no weights"),
        (5001, {"test": "kci"}, "more than 5,000 rows"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(mgraph.MGraphError, match=message):
        mgraph.discover(confounded(rows), **options)
