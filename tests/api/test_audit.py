"""The audit: Little's test, likely missing codes, and the findings in each output."""

import html
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import hide, linear
from scipy import optimize, stats
from typer.testing import CliRunner

import mgraph
from mgraph.cli import app
from mgraph.missingness import little
from mgraph.table.intake import take_in

AWKWARD = ["<script>", 'a"b', "=1+1", "$x$", "소득"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def correlated(rng, rows, width):
    return pd.DataFrame(rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)))


def holed(rng, data, share):
    return data.mask(rng.random(data.shape) < share)


def mcar(data):
    return little.little_test(take_in(data).table(), [], seed=0)


def codes(values):
    found = mgraph.audit(pd.DataFrame({"x": values})).missing_codes
    return dict(zip(found["code"], found["rows"], strict=True))


def test_little_agrees_with_the_formula_at_a_directly_maximised_likelihood(rng):
    data = holed(rng, correlated(rng, 150, 3), 0.2).dropna(how="all")
    groups = [
        (np.flatnonzero(seen), rows.dropna(axis=1).to_numpy())
        for seen, rows in data.groupby([data[name].notna() for name in data])
    ]

    def laws(theta):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = theta[3:]
        return [(x, theta[seen], (root @ root.T)[np.ix_(seen, seen)]) for seen, x in groups]

    best = optimize.minimize(
        lambda theta: -sum(np.sum(stats.multivariate_normal.logpdf(*law)) for law in laws(theta)),
        [0, 0, 0, 1.4, 0.7, 1.2, 0.7, 0.4, 1.1],
    )
    statistic = sum(
        len(x) * (x.mean(0) - mean) @ np.linalg.solve(covariance, x.mean(0) - mean)
        for x, mean, covariance in laws(best.x)
    )
    test = mcar(data)
    assert (test.df, test.patterns) == (sum(len(seen) for seen, _ in groups) - 3, len(groups))
    assert test.statistic == pytest.approx(statistic, rel=2e-3)
    assert test.p_value == pytest.approx(stats.chi2.sf(statistic, test.df), rel=1e-2)


def test_little_with_one_incomplete_column_is_an_analysis_of_variance(rng):
    data = linear(rng, 300, x={}, y={"x": 1})
    data["y"] = hide(rng, data["y"], data["x"] < 0)
    test = mcar(data)
    assert test.statistic == pytest.approx(300 * data["x"].corr(data["y"].isna()) ** 2, rel=1e-3)
    assert test.df == 1
    assert test.p_value < 1e-10


@pytest.mark.parametrize("form", [np.asarray, np.exp], ids=["normal", "heavy tails"])
def test_little_holds_its_level(rng, form):
    tables = (holed(rng, correlated(rng, 400, 5).apply(form), 0.04) for _ in range(60))
    p_values = np.array([mcar(table).p_value for table in tables])
    assert np.mean(p_values < 0.05) <= 0.1
    assert 0.35 < p_values.mean() < 0.65


def test_little_copes_with_derived_sparse_nominal_and_split_columns(rng):
    data = correlated(rng, 600, 4).set_axis(list("abcd"), axis=1)
    data = data.assign(total=data["a"] + data["b"], group=rng.choice(list("xyz"), 600))
    half = rng.random(600) < 0.5
    data = data.assign(c=data["c"].where(half), d=data["d"].mask(half))
    data = holed(rng, data, 0.05).assign(rare=pd.Series([0.5, 1.5, 2.5]))
    test = mgraph.audit(data).mcar
    assert 0.01 < test.p_value < 0.99
    assert "rare" in test.notes[0]


def test_little_samples_a_long_table(rng, monkeypatch):
    monkeypatch.setattr(little, "MOST_ROWS", 200)
    data = linear(rng, 2000, x={}, y={"x": 1})
    test = mcar(data.assign(y=hide(rng, data["y"], data["x"] < 0)))
    assert 50 < test.statistic < 200
    assert "200 rows" in test.notes[0]


@pytest.mark.parametrize(
    ("rows", "width", "share", "reason"),
    [(100, 3, 0, "No usable column"), (30, 40, 0.1, "too few"), (90, 30, 0.5, "same pattern"),
     (50, 1, 0.2, "two usable")],
)  # fmt: skip
def test_little_says_why_it_cannot_be_made(rng, rows, width, share, reason):
    test = mgraph.audit(holed(rng, correlated(rng, rows, width), share)).mcar
    assert np.isnan(test.p_value)
    assert reason in test.notes[0]


def test_codes_are_found(rng):
    pressure, answers = rng.normal(125, 18, 800).round(), rng.integers(1, 6, 800)
    assert codes([*pressure, -99, 999, 999, *[0] * 6]) == {-99: 1, 0: 6, 999: 2}
    assert codes([*rng.normal(27, 4, 800).round(1), 99.9, 99.9]) == {99.9: 2}
    assert codes([*pressure, 7777, 9999]) == {7777: 1, 9999: 1}
    assert codes([*answers, *[7] * 4, *[9] * 9]) == {7: 4, 9: 9}
    assert codes([*answers, *[-1] * 5]) == {-1: 5}
    assert codes([*rng.lognormal(4.8, 0.6, 400).round(), *[0] * 380]) == {0: 380}
    assert codes([*rng.lognormal(10, 1, 800).round(), *[9999] * 30]) == {9999: 30}
    assert codes(["Yes", "No", "None", "Don't know", "?"] * 5) == {"?": 5, "Don't know": 5}


def test_real_values_are_not_taken_for_codes(rng):
    for values in (
        rng.negative_binomial(2, 0.35, 800),  # Pregnancies.
        rng.lognormal(8, 1, 800).round() * (rng.random(800) < 0.1),  # Capital gains.
        rng.exponential(5, 800).round(1) * (rng.random(800) < 0.6),  # Rainfall.
        rng.integers(0, 100, 800),
        rng.integers(0, 11, 800) * 10,
        rng.integers(1, 10, 800),
        rng.choice([-2, -1, 1, 2], 800),
        rng.integers(-1, 5, 800),
        rng.normal(0, 40, 800).round(),
        [*rng.lognormal(4.8, 0.6, 800).round().clip(0, 700), 888],
        pd.Timestamp("2020") + pd.to_timedelta([0] * 9 + [*rng.integers(300, 400, 99)], "D"),
    ):
        assert codes(values) == {}


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(1)
    data = linear(rng, 1000, age={}, income={"age": 1}, first={}, second={}, weight={}, height={})
    smokes, wave, unasked = (rng.random(1000) < share for share in (0.4, 0.5, 0.1))
    return data.assign(
        id=range(1000),
        income=hide(rng, data["income"], data["age"] < 0),
        smokes=np.where(smokes, "yes", "no"),
        smoker=smokes.astype(int),
        cigarettes=np.where(smokes, rng.gamma(3, 4, 1000), np.nan),
        first=data["first"].where(wave),
        second=data["second"].mask(wave),
        size=data["weight"] + data["height"],
        asthma=np.where(unasked, 2, rng.integers(2, size=1000)),
        gout=np.where(unasked, 2, rng.integers(2, size=1000)),
    )


def test_each_finding_is_reported(survey):
    before = survey.copy()
    audit = mgraph.audit(survey, kinds={"gout": "nominal"})
    pd.testing.assert_frame_equal(survey, before)
    columns = audit.columns.set_index("column")
    absent = survey.isna().assign(asthma=survey["asthma"] == 2, gout=survey["gout"] == 2)
    assert columns["share"].to_dict() == absent.mean().to_dict()
    assert columns.loc[["age", "asthma", "gout"], "kind"].tolist() == [
        "continuous", "binary", "nominal"
    ]  # fmt: skip
    assert columns.loc["id", "set_aside"] == "an ID"
    lacking = absent.apply(lambda row: tuple(row.index[row]), axis=1).value_counts()
    assert dict(audit.patterns[["columns", "rows"]].to_numpy()) == lacking.to_dict()
    assert audit.mcar.p_value < 1e-10
    assert audit.duplicates == {"smokes": "smoker"}
    assert audit.missingness_causes == {
        "asthma": [], "cigarettes": ["smoker"], "first": [], "gout": [], "income": ["age"],
        "second": [],
    }  # fmt: skip
    assert audit.gates.to_numpy().tolist() == [
        ["cigarettes", "smoker", "smoker is 0", (survey["smoker"] == 0).sum()]
    ]
    assert audit.shared_codes.iloc[0, :3].tolist() == [
        ("asthma", "gout"), 2, (survey["gout"] == 2).sum()
    ]  # fmt: skip
    assert audit.derived["size"] == [["height", "weight"]]
    assert audit.never_together == [("first", "second")]
    for text in (repr(audit), html.unescape(audit._repr_html_())):
        for finding in ("Where smoker is 0, never cigarettes", "first with second",
                        "rows of asthma, gout",
                        "size is determined by height, weight", "smokes is a one-to-one",
                        "not missing completely at random", "No likely missing codes"):  # fmt: skip
            assert finding in text
        assert text.count("on the same") == 1


def test_column_order_does_not_matter(survey):
    one, other = mgraph.audit(survey), mgraph.audit(survey.iloc[:, ::-1])
    for finding in ("mcar", "missingness_causes", "derived", "duplicates", "never_together"):
        assert getattr(one, finding) == getattr(other, finding)


@pytest.mark.parametrize(
    "data", [{"a": [None, None]}, {"a": [1], "b": [None]}, {0: [1, 2, None], 1: [3, None, 1.5]}]
)
def test_a_table_too_poor_to_search_is_still_audited(data, tmp_path):
    mgraph.audit(pd.DataFrame(data)).save(tmp_path / "a.json")
    saved = json.loads((tmp_path / "a.json").read_text())
    assert [column["column"] for column in saved["columns"]] == list(data)
    assert saved["mcar"]["p_value"] is None


def run(*arguments):
    outcome = CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def test_names_stay_text_and_each_option_declares_its_code(rng, tmp_path):
    data = pd.DataFrame(rng.normal(100, 10, (200, 5)).round(1), columns=AWKWARD)
    coded = (rng.random(data.shape) < 0.1) & (data.columns != "=1+1")
    data = data.mask(coded, -99).astype(object)
    data["why not"] = rng.choice(["cost", "time", "Don't know"], 200)
    data.iloc[0, :2] = "*"
    data.to_csv(path := tmp_path / "t.csv", index=False)
    outs = {suffix: tmp_path / f"audit.{suffix}" for suffix in ("txt", "html", "json", "csv")}
    printed = run(path, *(part for out in outs.values() for part in ("--out", out)))
    text, page, saved, table = (out.read_text("utf-8") for out in outs.values())
    assert text == printed
    assert printed.count("read as missing") == 1
    assert all(name in printed for name in AWKWARD)
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "$x$" not in page
    assert "\n'=1+1," in table

    options = [found["option"] for found in json.loads(saved)["missing_codes"]]
    assert len(options) == 5
    run(path, *shlex.split(" ".join(options)), "--out", outs["json"])
    after = json.loads(outs["json"].read_text())
    assert after["missing_codes"] == []
    declared = data.isin([-99, "*", "Don't know"]).sum()
    assert [column["missing"] for column in after["columns"]] == declared.tolist()


def test_bad_options_are_refused(survey, tmp_path):
    with pytest.raises(mgraph.MGraphError, match="Did you mean 'kinds'"):
        mgraph.audit(survey, kind={})
    with pytest.raises(mgraph.MGraphError, match="Did you mean 'age'"):
        mgraph.audit(survey, kinds={"agee": "ordinal"})
    with pytest.raises(mgraph.MGraphError, match="suffix"):
        run("--example", "nhefs", "--out", tmp_path / "audit.pdf")
