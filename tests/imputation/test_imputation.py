import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import hide, linear
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression

import mgraph
from mgraph import MGraphError, impute
from mgraph.imputation.models import match_donors
from mgraph.imputation.registry import installed_imputers

ROOT = Path(__file__).parents[2]
BUNDLED = [
    "chained",
    "em",
    "mcmc",
    "ordinal-tree",
    "ordinal-logit",
    "logistic",
    "svm",
    "forest",
    "selection",
]


@pytest.fixture
def holed(rng):
    data = linear(rng, 300, x={}, m={"x": 1}, y={"m": 1})
    return data.assign(m=data["m"].mask(rng.random(300) < 0.3))


class HotDeck:
    kinds = ("continuous",)
    assumptions = "Missing completely at random."
    proper = True
    wants_mgraph = False

    def draw(self, table, m, rng, learned):
        self.learned = learned
        for _ in range(m):
            values = table.values.copy()
            for cells in values.T:
                cells[np.isnan(cells)] = rng.choice(cells[~np.isnan(cells)], np.isnan(cells).sum())
            yield self.spoil(values)

    def spoil(self, values):
        return values


def faulty(**members):
    return type("Faulty", (HotDeck,), members)()


@pytest.mark.parametrize("imputer", [*BUNDLED, KNNImputer(add_indicator=True)])
def test_conformance(imputer):
    assert {"keeps_the_slopes", "keeps_the_spread"} <= set(mgraph.check_imputer(imputer))


@pytest.mark.parametrize("imputer", [HotDeck(), SimpleImputer(add_indicator=True)])
def test_draws_from_the_margins_are_not_valid(imputer):
    with pytest.raises(MGraphError, match="fails keeps_the_slopes"):
        mgraph.check_imputer(imputer)


@pytest.mark.parametrize("factor", [0, 0.5, 1.5])
def test_draws_with_the_wrong_noise_are_not_valid(factor):
    class Scaled(mgraph.BayesianLinear):
        def draw(self, x, rng):
            self.spread *= factor
            return super().draw(x, rng)

    class WrongNoise(mgraph.ChainedImputer):
        kinds = ("continuous",)

        def model_for(self, variable):
            return Scaled()

    with pytest.raises(MGraphError, match="fails keeps_the_spread"):
        mgraph.check_imputer(WrongNoise())


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"spoil": lambda _, values: values + 1}, "changed observed cells of column"),
        ({"draw": lambda _, table, m, *rest: [table.values] * m}, "left NaN or infinity in column"),
        ({"spoil": lambda _, values: values[1:]}, "shape"),
        ({"spoil": lambda _, values: 1 / 0}, "ZeroDivisionError"),
        ({"draw": lambda _, table, *rest: table.values.fill(0)}, "read-only"),
        ({"draw": lambda *_: []}, "gave 0 tables"),
        ({"proper": None}, "`proper`, True or False"),
        ({"kinds": ["numeric"]}, "`kinds`"),
    ],
)
def test_a_faulty_imputer_is_named(holed, members, message):
    for run in (
        mgraph.check_imputer,
        lambda imputer: impute(holed, imputer=imputer),
        lambda imputer: mgraph.discover(holed, imputer=imputer),
    ):
        with pytest.raises(MGraphError, match=f"'Faulty'.*{message}"):
            run(faulty(**members))


def test_the_suite_catches_what_one_run_cannot():
    def unseeded(self, table, m, rng, learned):
        return HotDeck.draw(self, table, m, np.random.default_rng(), learned)

    def constant(self, table, m, *rest):
        return [
            np.where(np.isnan(table.values), np.nanmean(table.values, axis=0), table.values)
        ] * m

    for members, check in [
        ({"draw": unseeded}, "one_seed_gives_one_answer"),
        ({"draw": constant}, "proper_draws_vary"),
        ({"draw": constant, "kinds": ["ordinal"]}, "not levels of column 'ordinal'"),
    ]:
        with pytest.raises(MGraphError, match=check):
            mgraph.check_imputer(faulty(**members))


def test_an_imputer_gets_the_mgraph_only_if_it_asks(rng):
    data = linear(rng, 1000, w={}, y={})
    data["y"] = hide(rng, data["y"], data["w"] < 0)
    for run in (impute, mgraph.discover):
        asking, plain = faulty(wants_mgraph=True), HotDeck()
        run(data, imputer=asking), run(data, imputer=plain)
        assert (asking.learned.missingness, plain.learned) == ({"y": ["w"]}, None)


def test_a_broken_plugin_stops_no_other(holed, tmp_path, monkeypatch):
    (tmp_path / "explodes.py").write_text("raise RuntimeError('no licence')")
    folder = tmp_path / "bad-1.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Name: bad\nVersion: 1\n")
    (folder / "entry_points.txt").write_text("[mgraph.imputers]\nbad = explodes:Imputer\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MGraphError, match=r"'bad' failed to load.*no licence"):
        impute(holed, imputer="bad")
    broken = [
        name for name, found in installed_imputers().items() if isinstance(found, MGraphError)
    ]
    assert broken == ["bad"]
    assert len(impute(holed, imputer="mcmc", m=2)) == 2


def test_the_template_installs_and_feeds_a_search(tmp_path):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--target", tmp_path, ROOT / "plugins" / "template"], check=True)
    script = """if True:
        import sys, mgraph, numpy as np
        rng = np.random.default_rng(0)
        x, y, noise = rng.normal(size=(3, 800))
        data = np.column_stack([x, np.where(rng.random(800) < 0.2, np.nan, y), x + y + noise])
        mgraph.discover(data, missing="mvpc")
        assert not [name for name in sys.modules if name.startswith("mgraph_")]
        mgraph.check_imputer("neighbours")
        result = mgraph.discover(data, search="pc", missing="impute", imputer="neighbours")
        print(result.options["imputer"], result.graph.arrows)
    """
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.strip() == "neighbours [('X1', 'X3'), ('X2', 'X3')]"


def test_plugins_use_only_public_names():
    for path in (ROOT / "plugins").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "mgraph":
                assert node.attr in mgraph.__all__, path


def test_dtypes_labels_index_and_observed_cells_are_kept(rng):
    rows = 200
    level = rng.integers(0, 3, (6, rows))
    data = pd.DataFrame(
        {
            "float32": rng.normal(size=rows).astype("float32"),
            "Int64": pd.array(rng.integers(0, 90, rows), "Int64"),
            "UInt8": pd.array(rng.integers(0, 40, rows), "UInt8"),
            "arrow": pd.array(rng.normal(size=rows), "float64[pyarrow]"),
            "date": pd.array(rng.integers(18_000, 19_000, rows), "int32[pyarrow]").astype(
                "date32[pyarrow]"
            ),
            "boolean": pd.array(level[0] > 0, "boolean"),
            "string": pd.array(np.array(["a", "b", "c"])[level[1]], "string"),
            "object": pd.Series(np.array(["x", "None", "z"])[level[2]], dtype=object),
            "ordered": pd.Categorical.from_codes(level[3], ["lo", "mid", "hi", "unused"], True),
            "when": pd.Timestamp("2020-01-01", tz="UTC")
            + pd.to_timedelta(rng.integers(0, 99, rows), "D"),
            ("a", 1): level[4] * 5.0,
            7: rng.choice(["on", "off"], rows),
        }
    )
    data["recoded"] = data["string"].str.upper()
    hidden = rng.random(data.shape) < 0.15
    hidden[:, -1] = hidden[:, 6]
    data = (
        data.mask(hidden).assign(row_id=range(rows)).set_axis([f"r{i % 150}" for i in range(rows)])
    )
    before = data.copy()
    for imputer in (
        "auto",
        mgraph.get_imputer("chained", models={"continuous": "normal"}),
        KNNImputer(),
    ):
        tables = impute(data, imputer=imputer, m=2)
        assert not tables[0].equals(tables[1])
        for table in tables:
            assert table.notna().all(axis=None)
            pd.testing.assert_frame_equal(table.mask(data.isna()), data)
            assert set(table[("a", 1)]) == {0, 5, 10}
            assert (table["recoded"] == table["string"].str.upper()).all()
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("imputer", ["chained", "mcmc", "em"])
def test_one_seed_gives_one_answer_in_any_order_on_any_threads(imputer):
    data = mgraph.simulate(6, 200).data
    first = impute(data, imputer=imputer, m=3, n_jobs=1)[2]
    again = impute(data.iloc[:, ::-1], imputer=imputer, m=3, n_jobs=3)[2]
    pd.testing.assert_frame_equal(again[first.columns], first, check_exact=True)
    assert not impute(data, imputer=imputer, m=3, seed=1)[2].equals(first)


@pytest.mark.parametrize("imputer", ["chained", "mcmc", "em"])
def test_nearly_equal_columns_are_filled_closely(rng, imputer):
    data = linear(rng, 1000, a={}, b={"a": 50}, c={})
    for table in impute(data.mask(rng.random(data.shape) < 0.1), imputer=imputer, m=2):
        assert table["a"].corr(table["b"]) > 0.995


@pytest.mark.parametrize("imputer", ["chained", "mcmc"])
def test_columns_with_three_values_or_none_are_named(holed, imputer):
    data = holed.assign(three=pd.Series([1.5, 2.5, 9.0]), none=np.nan)
    with pytest.warns(UserWarning, match="three is observed in only 3 rows.*none is empty"):
        tables = impute(data, imputer=imputer, m=2)
    assert tables[0].isna().sum().tolist() == [0, 0, 0, 297, 300]
    assert ("three", "x") in mgraph.discover(data, imputer=imputer).untested


def test_five_hundred_levels(rng):
    level = rng.integers(0, 500, 3000)
    centres = 10 * rng.normal(size=(500, 3))
    data = pd.DataFrame(centres[level] + 0.3 * rng.normal(size=(3000, 3)))
    data["place"] = truth = pd.Series([f"p{i}" for i in level])
    data.loc[:299, "place"] = None
    filled = impute(data, m=1)[0]["place"]
    assert set(filled) == set(data["place"].dropna())
    assert (filled == truth)[:300].mean() > 0.8


def test_the_logit_agrees_with_scikit_learn(rng):
    x = rng.normal(size=(20_000, 3)) + 2
    y = (x @ rng.normal(size=(3, 4)) / 2 + rng.gumbel(size=(20_000, 4))).argmax(axis=1)
    model = mgraph.MultinomialLogit()
    for _ in range(2):  # The second fit starts from the first.
        model.fit(x, y, rng)
        assert (
            np.abs(model.probabilities(x) - LogisticRegression().fit(x, y).predict_proba(x)).mean()
            < 0.01
        )


def test_donors_are_the_five_nearest(rng):
    donors, wanted = rng.normal(size=40), np.repeat(2 * rng.normal(size=30), 200)
    chosen = match_donors(donors, wanted, rng).reshape(30, 200)
    for value, found in zip(wanted[::200], chosen, strict=True):
        assert set(found) == set(np.argsort(np.abs(donors - value))[:5])
    assert len(set(match_donors(np.ones(40), wanted, rng))) == 40


def test_a_model_can_be_chosen_for_each_column(holed):
    observed = set(holed["m"])
    assert set(impute(holed, imputer="chained", m=1)[0]["m"]) <= observed
    for choice, is_observed in [("normal", False), ("forest", True)]:
        imputer = mgraph.get_imputer("chained", models={"m": choice})
        assert (set(impute(holed, imputer=imputer, m=1)[0]["m"]) <= observed) == is_observed


def test_one_scikit_learn_imputation_is_the_estimators_own(holed):
    for estimator in (SimpleImputer(), KNNImputer()):
        found = impute(holed, imputer=estimator, m=1)[0]
        assert not hasattr(estimator, "n_features_in_")
        assert found.to_numpy() == pytest.approx(estimator.fit_transform(holed))


@pytest.mark.parametrize(
    "estimator", [IterativeImputer(), IterativeImputer(sample_posterior=True, max_iter=2)]
)
def test_several_scikit_learn_imputations_carry_their_noise(holed, estimator):
    draws = np.array([table["m"] for table in impute(holed, imputer=estimator, m=10)])
    spread = draws[:, holed["m"].isna()].var(axis=0, ddof=1).mean()
    assert spread == pytest.approx(0.5, rel=0.3)  # The variance of m given x and y.


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda d: impute(d, imputer="mcmcc"), "Did you mean 'mcmc'"),
        (lambda d: impute(d, imputer=3), "The imputer 'int' needs"),
        (lambda d: impute(d, m=0), "m must be"),
        (lambda d: impute(d.round().clip(0, 1), imputer="em"), "'em' cannot fill column 'm'"),
        (lambda d: mgraph.get_imputer("em", rigde=1), "Did you mean 'ridge'"),
        (lambda d: mgraph.get_imputer("chained", models={"m": "mcmc"}), "column by column"),
        (
            lambda d: impute(d, imputer=mgraph.get_imputer("chained", models={"mm": "pmm"})),
            "mean 'm'",
        ),
        (
            lambda d: impute(d, imputer=mgraph.get_imputer("chained", models={"m": "logistic"})),
            "'m' cannot",
        ),
        (
            lambda d: mgraph.discover(d, imputer=mgraph.get_imputer("em", fill="mean")),
            "not draw properly",
        ),
        (lambda d: mgraph.discover(d, missing="drw", imputer="em"), "need missing='impute'"),
        (lambda d: mgraph.discover(d, missing="impute", m=1), "m must be"),
        (
            lambda d: mgraph.discover(d, missing="impute", test=lambda x, y, z: 1),
            "cannot be pooled",
        ),
    ],
)
def test_bad_requests_are_refused(holed, run, message):
    with pytest.raises(MGraphError, match=message):
        run(holed)


def test_a_sparse_array_stays_sparse(holed):
    filled = impute(holed.astype("Sparse[float]"), m=1)[0]
    assert (filled.dtypes == "Sparse[float]").all()
    assert not filled.sparse.to_dense().isna().any(axis=None)


def test_rounding_error_does_not_change_the_donors(rng):
    predictions, wanted = rng.integers(0, 5, 300) / 7, rng.random(100)
    blurred = predictions * (1 + 1e-15 * rng.normal(size=300))
    first, second = (
        match_donors(donors, wanted, np.random.default_rng(0)) for donors in (predictions, blurred)
    )
    assert (first == second).all()
