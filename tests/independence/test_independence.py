import math
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from causallearn.utils.cit import CIT
from helpers import linear, pair, pairs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mgraph
from mgraph import MGraphError, ci_test
from mgraph.independence.moments import features_of, moments_of
from mgraph.independence.questions import Samples, padded
from mgraph.independence.registry import G_SQUARED, MIXED
from mgraph.table.intake import take_in


def random_questions(rng, columns, count):
    return [rng.permutation(columns)[: rng.integers(2, 6)].tolist() for _ in range(count)]


@pytest.mark.parametrize(
    ("ours", "theirs", "columns", "mechanism"),
    [
        ("fisherz", "fisherz", "continuous", "none"),
        ("fisherz", "mv_fisherz", "continuous", "mnar"),
        ("gsq", "gsq", "discrete", "none"),
        ("chisq", "chisq", "discrete", "none"),
    ],
)
def test_p_values_equal_causal_learns(rng, ours, theirs, columns, mechanism):
    data = mgraph.simulate(8, 1500, columns=columns, mechanism=mechanism, incomplete=0.3).data
    if columns == "discrete":
        data = data.apply(lambda column: pd.factorize(column)[0])
    values = data.to_numpy(float)
    peer = CIT(values, theirs)
    for x, y, *z in random_questions(rng, 8, 40):
        found = ci_test(values, x, y, z, test=ours).p_value
        assert found == pytest.approx(peer(x, y, z), rel=1e-7, abs=1e-12)


@pytest.mark.parametrize(("test", "power"), [("gsq", 0), ("chisq", 1)])
@pytest.mark.parametrize("levels", [3, 40])
def test_counts_agree_with_scipy_in_each_stratum(rng, test, power, levels):
    data = pd.DataFrame(rng.integers(0, [3, 4, levels, levels], (600, 4)), columns=list("xyab"))
    data = data.mask(rng.random(data.shape) < 0.1)
    tables = [pd.crosstab(g["x"], g["y"]) for _, g in data.dropna().groupby(["a", "b"])]
    parts = [stats.chi2_contingency(t, False, power) for t in tables]
    statistic, degrees = sum(p.statistic for p in parts), sum(p.dof for p in parts)
    found = ci_test(data, "x", "y", ["a", "b"], test=test)
    assert found.statistic == pytest.approx(statistic)
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic, degrees))
    assert found.n == len(data.dropna())


def test_the_mixed_test_is_the_likelihood_ratio_of_two_regressions(rng):
    data = linear(rng, 300, z={}, y={"z": 0.5})
    data["x"], data["g"] = rng.choice(list("abcd"), 300), rng.choice(list("uvw"), 300)
    data["y"] += 0.3 * (data["x"] == "b")
    data = data.mask(rng.random(data.shape) < 0.1)
    full, null = (smf.ols(f, data.dropna()).fit() for f in ("y ~ z + g + x", "y ~ z + g"))
    for x, y in ["xy", "yx"]:
        found = ci_test(data, x, y, ["z", "g"], test="mixed")
        bartlett = (found.n - 1 - 3 - 2.5) / found.n
        assert found.statistic == pytest.approx(full.compare_lr_test(null)[0] * bartlett)
        assert found.p_value == pytest.approx(full.compare_f_test(null)[1], rel=0.01)


def test_auto_picks_by_the_kinds_of_each_question(rng):
    data = linear(rng, 200, x={}, y={}).assign(a=rng.choice(list("abc"), 200), b=[0, 1] * 100)
    for columns, test in [("xy", "fisherz"), ("ab", "gsq"), ("ax", "mixed")]:
        assert ci_test(data, *columns) == ci_test(data, *columns, test=test)


@given(st.integers(0, 10**6), st.integers(30, 700), st.floats(0, 0.4), st.booleans())
def test_moments_equal_numpys(seed, rows, missing, weighted):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 6))).assign(g=rng.choice(list("abc"), rows))
    table = take_in(data.mask(rng.random(data.shape) < missing * (rng.random(7) < 0.6))).table()
    questions = padded(random_questions(rng, 7, 12))
    weights = rng.uniform(0.2, 3, (2, rows))
    factors = rng.integers(-1, 2, (12, 2 * weighted), dtype=np.int32)
    features = features_of(table, questions)
    found = moments_of(table, features, Samples(questions, factors, weights))
    for i, question in enumerate(questions):
        kept = np.all([table.columns[c].observed for c in question if c >= 0], axis=0)
        assert found.rows[i] == kept.sum()
        if kept.any():
            w = weights[factors[i][factors[i] >= 0]].prod(axis=0)[kept]
            expected = np.cov(table.features[features[i]][:, kept], aweights=w, bias=True)
            assert found.covariance[i] == pytest.approx(expected, abs=1e-12)


def test_effective_size_is_the_sandwich_variance(rng):
    data = linear(rng, 700, c={}, a={"c": 1}, b={"c": 1})
    weights = np.exp(0.5 * data["a"].to_numpy())
    a, b = (smf.wls(f"{v} ~ c", data, weights=weights).fit().resid for v in "ab")
    question = padded([[0, 1, 2]])
    samples = Samples(question, padded([[0]]), weights[None])
    found = MIXED.answer(take_in(data).table(), question, samples)
    design_effect = (weights**2 * (a * b) ** 2).sum() / (weights * (a * b) ** 2).sum()
    assert found["size"][0] == pytest.approx(weights.sum() / design_effect)


@pytest.mark.parametrize("test", [MIXED, G_SQUARED])
def test_equal_weights_change_nothing(rng, test):
    table = take_in(pd.DataFrame(rng.integers(0, 3, (300, 3)))).table()
    question = padded([[0, 1, 2]])
    plain = test.answer(table, question, Samples.unweighted(question))
    weighted = test.answer(
        table, question, Samples(question, padded([[0]]), np.full((1, 300), 7.0))
    )
    assert weighted[0].item() == pytest.approx(plain[0].item())


def test_no_digits_are_lost(rng):
    data = linear(rng, 500, z={}, x={"z": 1}, y={"z": 1})
    expected = ci_test(data, "x", "y", "z").p_value
    assert ci_test(data + 1e9, "x", "y", "z").p_value == pytest.approx(expected, rel=1e-5)
    assert ci_test(data * 1e200, "x", "y", "z").p_value == pytest.approx(expected)
    close = data.assign(x=data["z"] + 4e-4 * data["x"])
    assert ci_test(close, "x", "y", "z").p_value == pytest.approx(expected, rel=1e-5)
    assert ci_test(close, "x", "z").p_value == 0
    outlier = pd.concat([data, pd.DataFrame({"x": [1e9], "y": [0.0]})])
    assert ci_test(outlier, "x", "y", "z", test="fisherz").p_value == pytest.approx(expected)


@pytest.mark.parametrize("discrete", [False, True])
def test_a_column_that_is_constant_after_deletion_is_untestable(rng, discrete):
    data = linear(rng, 300, x={}, y={"x": 1}, z={})
    data = (data > 0).astype(float) if discrete else data
    data["g"] = np.where(np.arange(300) < 200, 0.1, 1 if discrete else data["z"])
    data.loc[200:, "y"] = np.nan
    for question in [("g", "y"), ("x", "y", ["g"]), ("x", "g", ["y"])]:
        assert math.isnan(ci_test(data, *question).p_value)


def test_singular_and_tiny_questions_are_untestable(rng):
    data = linear(rng, 100, a={}, b={}, y={"a": 1}).assign(x=lambda d: d["a"] + d["b"])
    assert math.isnan(ci_test(data, "x", "y", ["a", "b"]).p_value)
    assert math.isnan(ci_test(data[:4], "x", "y", ["a"]).p_value)
    assert math.isnan(ci_test(data.assign(x=1), "x", "y").p_value)


@pytest.mark.parametrize("columns", [7, 16])
def test_only_strata_that_occur_are_counted(rng, columns):
    given = pd.DataFrame(rng.integers(0, 20, (100, columns)))
    sparse = given.assign(x=rng.integers(0, 2, 100), y=rng.integers(0, 2, 100))
    assert math.isnan(ci_test(sparse, "x", "y", list(given), test="gsq").p_value)
    x = rng.integers(0, 2, 2000)
    repeated = pd.concat([given] * 20, ignore_index=True).assign(
        x=x, y=x ^ (rng.random(2000) < 0.4)
    )
    one_key = repeated.assign(key=repeated.index % 100)
    found = ci_test(repeated, "x", "y", list(given), test="gsq")
    assert found.p_value == pytest.approx(ci_test(one_key, "x", "y", "key", test="gsq").p_value)


def partial_correlation(x, y, given):
    design = np.column_stack([np.ones(len(x)), given])
    x, y = (v - design @ np.linalg.lstsq(design, v)[0] for v in (x, y))
    return stats.pearsonr(x, y)


def test_a_plain_function_is_a_test(rng):
    data = linear(rng, 500, x={}, m={"x": 1}, y={"m": 1})
    data.loc[::5, "m"] = np.nan
    result = mgraph.discover(data, test=partial_correlation)
    assert pairs(result.graph) == {pair("x", "m"), pair("m", "y")}
    assert result.options["missing"] == "testwise"
    assert any("takes no weights" in note for note in result.notes)
    with pytest.raises(MGraphError, match="takes no weights"):
        mgraph.discover(data, test=partial_correlation, missing="drw")


def test_a_function_can_take_weights(rng):
    data = linear(rng, 4000, x={}, y={}, w={"x": 1, "y": 1})
    data["y"] = data["y"].mask((data["w"] < 0) & (rng.random(4000) < 0.8))
    means = []

    def spy(x, y, given, weights=None):
        means.append(np.average(y, weights=weights))
        return 0.5

    for missing in ("testwise", "drw"):
        ci_test(data, "x", "y", test=spy, missing=missing)
    assert means[0] > 0.25 > 0.08 > abs(means[1])


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("fisher", "Did you mean 'fisherz'"),
        (3, "A test is a name"),
        (lambda x: 1, r"must take \(x, y, given\)"),
        (lambda x, y, given: 2, "no p-value"),
        (lambda x, y, given: 1 / 0, "failed on 'x' and 'y'"),
        ("gsq", "cannot take column 'x'"),
    ],
)
def test_bad_tests_are_refused(rng, test, message):
    with pytest.raises(MGraphError, match=message):
        mgraph.discover(linear(rng, 50, x={}, y={}), test=test)


def test_entry_points_add_tests(rng, tmp_path, monkeypatch):
    (tmp_path / "my_tests.py").write_text("def quarter(x, y, given):\n    return 0.25\n")
    for package, lines in [
        ("one", "quarter = my_tests:quarter\nbroken = nowhere:test\ntwice = my_tests:quarter"),
        ("two", "twice = my_tests:other"),
    ]:
        folder = tmp_path / f"{package}-1.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[mgraph.ci_tests]\n{lines}\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    data = linear(rng, 50, x={}, y={})
    assert ci_test(data, "x", "y", test="quarter").p_value == 0.25
    for name, message in [("broken", "'broken' failed to load"), ("twice", "Two packages")]:
        with pytest.raises(MGraphError, match=message):
            ci_test(data, "x", "y", test=name)
