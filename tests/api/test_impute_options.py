"""What mice's users expect of `impute`: methods, predictors, formulas, bounds, delta and traces."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from typer.testing import CliRunner

import mgraph
from mgraph.cli import app


def holed(data, rng, share=0.3, columns=None):
    hidden = pd.DataFrame(rng.random(data.shape) < share, data.index, data.columns)
    return data.mask(hidden & data.columns.isin(columns or data.columns))


def imputed_rows(tables, column):
    return pd.concat([table[tables.data[column].isna()] for table in tables])


def codes(tables):
    return {note.code for note in tables.notes}


@pytest.fixture
def line(rng):
    x, z, noise = rng.normal(size=(3, 1000))
    return holed(pd.DataFrame({"x": x, "z": z, "y": x + z + noise}), rng, 0.4, ["y"])


@pytest.fixture
def cohort(rng):
    rows = 400
    height, weight = rng.normal(170, 9, rows).round(), rng.normal(75, 11, rows).round(1)
    smoker = rng.choice(["no", "yes"], rows)
    data = pd.DataFrame(
        {
            "id": [f"p{number}" for number in range(rows)],
            "height": pd.array(height, "Int64"),
            "weight": weight,
            "smoker": smoker,
            "cigarettes": np.where(smoker == "yes", rng.gamma(4, 4, rows).round(), np.nan),
            "sbp": (100 + weight / 3 + rng.normal(0, 9, rows)).round(),
            "pain": rng.integers(5, size=rows),
            "group": rng.choice(["a", "b", "c"], rows),
        }
    )
    data = holed(data, rng, 0.15, [*data.columns[1:]])
    return data.assign(bmi=(data["weight"] / (data["height"].astype(float) / 100) ** 2).round(2))


def test_each_column_follows_its_method(cohort):
    method = {"sbp": "norm", "smoker": "logreg", "group": "", "id": ""}
    tables = mgraph.impute(cohort, m=1, method=method)
    assert not tables[0]["sbp"].isin(cohort["sbp"]).all()
    assert tables[0]["weight"].notna().all()
    assert tables[0]["group"].equals(cohort["group"])
    assert tables.imputer == "selection(base='chained')"


def test_one_method_serves_the_columns_that_it_suits(cohort):
    table = mgraph.impute(cohort[["sbp", "group"]], m=1, method="norm")[0]
    assert table.notna().all(axis=None)
    assert not table["sbp"].isin(cohort["sbp"]).all()


@pytest.mark.parametrize("form", ["mapping", "list", "matrix"])
def test_only_the_listed_columns_predict(line, form):
    matrix = pd.DataFrame(0, line.columns, line.columns).assign(x=[0, 1, 1])
    predictors = {"mapping": {"y": "x"}, "list": ["x"], "matrix": matrix}[form]
    drawn = imputed_rows(mgraph.impute(line, m=4, predictors=predictors), "y").cov()["y"]
    assert drawn["x"] == pytest.approx(1, abs=0.25)
    assert drawn["z"] == pytest.approx(0, abs=0.2)


def test_a_barred_column_does_not_return_through_the_design(rng):
    person, visit = np.divmod(np.arange(900), 3)
    z = rng.normal(size=300)[person] + 0.1 * rng.normal(size=900)
    data = pd.DataFrame({"who": person, "t": visit, "z": z, "y": z + 0.3 * rng.normal(size=900)})
    data.loc[person % 3 == 0, "y"] = np.nan
    data.loc[::50, "z"] = np.nan
    tables = mgraph.impute(data, m=2, subject="who", predictors={"y": []})
    assert abs(imputed_rows(tables, "y").corr().loc["y", "z"]) < 0.2


def test_a_passive_product_keeps_an_interaction(rng):
    x, z, noise = rng.normal(size=(3, 1500))
    data = holed(pd.DataFrame({"x": x, "z": z, "y": x * z + noise / 2}), rng, 0.4, ["y"])
    data.loc[:50, "x"] = np.nan
    tables = mgraph.impute(data.assign(xz=np.nan), m=2, method={"xz": "~ I(x * z)"})
    drawn = imputed_rows(tables, "y")
    assert np.allclose(drawn["xz"], drawn["x"] * drawn["z"])
    assert np.polyfit(drawn["xz"], drawn["y"], 1)[0] == pytest.approx(1, abs=0.15)
    assert set(tables.traces["column"]) == {"x", "y"}


@pytest.mark.parametrize(
    "design",
    [{}, {"weights": "w", "clusters": "who"}, {"subject": "who", "time": "t"}],
    ids=["plain", "survey", "cohort"],
)
def test_the_options_hold_together_with_gates_and_designs(cohort, design, rng):
    who, t = np.divmod(np.arange(len(cohort)), 4)
    extra = {"w": rng.uniform(1, 3, len(cohort)), "who": who, "t": t}
    data = cohort.assign(**{name: extra[name] for name in design.values()}, packs=np.nan, big=None)
    tables = mgraph.impute(
        data,
        m=2,
        method={"height": "norm"},
        predictors={"sbp": ["bmi", "group"]},
        formulas={
            "big": "bmi >= 30 & smoker == 'yes'",
            "bmi": "weight / (height / 100)^2",
            "packs": "cigarettes / 20",
        },
        bounds={"height": (160, 180), "sbp": (None, 130), "pain": (1, 3)},
        delta={"sbp": -2.5, "smoker": 1},
        **design,
    )
    for table in tables:
        new = {name: table[name][data[name].isna()] for name in data}
        assert new["height"].between(160, 180).all()
        assert new["sbp"].max() <= 130
        assert set(new["pain"]) == {1, 2, 3}
        bmi = table["weight"] / (table["height"].astype(float) / 100) ** 2
        assert np.allclose(new["bmi"], bmi[data["bmi"].isna()])
        assert table["big"].equals(((table["bmi"] >= 30) & (table["smoker"] == "yes")) * 1.0)
        assert table["packs"].equals(table["cigarettes"] / 20)
        assert table["packs"].isna().equals(table["smoker"] == "no")
        assert table.where(data.notna()).astype(object).compare(data.astype(object)).empty
    assert {"formula", "shifted", "gated-cells"} <= codes(tables)


def test_bounded_normal_draws_are_truncated_and_not_piled_up(rng):
    data = holed(pd.DataFrame({"y": rng.normal(size=3000)}), rng, 0.5)
    drawn = imputed_rows(mgraph.impute(data, m=1, method="norm", bounds={"y": (0.5, None)}), "y")
    assert stats.kstest(drawn["y"], stats.truncnorm(0.5, np.inf).cdf).statistic < 0.07


def test_parts_keep_their_bounds_unless_a_known_total_forbids(rng):
    data = pd.DataFrame(rng.integers(0, 40, (400, 3)), columns=[*"abc"], dtype=float)
    data["total"] = data.sum(axis=1)
    data.loc[:99, ["a", "b"]] = np.nan
    data.loc[100, ["a", "b", "c", "total"]] = [np.nan, 1, 1, 37]
    data = data[~((data["total"] - data["c"] > 55) & data["b"].isna())]
    with pytest.warns(UserWarning, match="Up to 1 cells of a"):
        table = mgraph.impute(data, m=1, bounds={"a": (0, 20)})[0]
    assert table[[*"abc"]].sum(axis=1).equals(table["total"])
    assert table.loc[:99, "a"].max() <= 20
    with pytest.raises(mgraph.MGraphError, match="'total' is computed from a, b, c"):
        mgraph.impute(data.assign(total=data["total"].mask(data.index < 9)), delta={"total": 1})


def test_delta_shifts_numbers_exactly_even_among_integers(line):
    data = line.assign(y=(10 * line["y"]).round().astype("Int64"))
    plain, shifted = (mgraph.impute(data, m=2, delta={"y": d}) for d in (0, 0.4))
    gap = imputed_rows(shifted, "y")["y"] - imputed_rows(plain, "y")["y"]
    assert np.allclose(gap, 0.4)
    assert plain[0]["y"].dtype == "Int64"


def test_delta_is_not_added_again_to_a_cause_of_missingness(rng):
    x, y = rng.normal(size=(2, 2000))
    data = pd.DataFrame({"x": x, "y": np.where(rng.random(2000) < special.expit(3 * x), np.nan, y)})
    data = holed(data, rng, 0.3, ["x"])
    means = [
        imputed_rows(mgraph.impute(data, m=4, method="norm", delta={"x": d}), "x")["x"].mean()
        for d in (0, 1)
    ]
    assert means[1] - means[0] == pytest.approx(1, abs=0.1)


def test_delta_shifts_the_log_odds_of_a_binary_column(rng):
    data = holed(pd.DataFrame({"ill": rng.choice(["no", "yes"], 4000)}), rng, 0.5)
    share = (imputed_rows(mgraph.impute(data, m=4, delta={"ill": 1.0}), "ill") == "yes").mean()
    assert special.logit(share["ill"]) == pytest.approx(1, abs=0.2)


def test_traces_end_at_the_tables_and_leave_out_gated_cells(cohort, tmp_path):
    data = cohort.dropna(subset="smoker")
    tables = mgraph.impute(data, m=2, maxit=4)
    last = tables.traces.query("iteration == 4").set_index(["column", "chain"])
    assert tables.traces["iteration"].max() == 4
    for chain, table in enumerate(tables, start=1):
        for name in ("sbp", "pain", "cigarettes"):
            cells = table[name][data[name].isna()]
            assert [*last.loc[(name, chain), ["mean", "sd"]]] == pytest.approx(
                [cells.mean(), cells.std()]
            )
    figure = mgraph.plot_traces(tables, tmp_path / "traces.svg", columns=["sbp"])
    drawn = [line.get_ydata()[-1] for line in figure.axes[0].lines]
    assert drawn == last.loc["sbp", "mean"].tolist()
    with pytest.raises(mgraph.MGraphError, match="no traces"):
        mgraph.plot_traces(mgraph.impute(data[["sbp", "weight"]], m=1, imputer="em"))


def test_the_long_table_starts_with_the_incomplete_one(line):
    data = line.fillna(-999).set_axis(line.index[::-1])
    tables = mgraph.impute(data, m=2)
    data["x"] = 0.0
    long = tables.to_long()
    assert [*long] == [".imp", ".id", "x", "z", "y"]
    for number, table in enumerate([line, *tables]):
        own = long[long[".imp"] == number]
        assert own[".id"].tolist() == list(range(1, 1001))
        np.testing.assert_array_equal(own[[*line]], table)
    assert tables.to_long(include=False).equals(long[1000:].reset_index(drop=True))


def test_the_command_line_gives_the_same_long_table(cohort, tmp_path):
    source, out = tmp_path / "cohort.csv", tmp_path / "long.csv"
    cohort.assign(group=cohort["group"].replace("a", 'a, "b"')).to_csv(source, index=False)
    typed = "--method sbp=norm,pain= --predictors sbp=bmi,group --bounds sbp=,140 --delta sbp=-3"
    more = ["--formula", "bmi=weight/(height/100)^2", "--maxit", "3", "--long", "-m", "2"]
    command = ["impute", str(source), "--out", str(out), *typed.split(), *more]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    expected = mgraph.impute(
        source,
        m=2,
        method={"sbp": "norm", "pain": ""},
        predictors={"sbp": ["bmi", "group"]},
        bounds={"sbp": (None, 140)},
        delta={"sbp": -3},
        formulas={"bmi": "weight/(height/100)^2"},
        maxit=3,
    ).to_long()
    written = pd.read_csv(out, keep_default_na=False, na_values="NA")
    pd.testing.assert_frame_equal(written, expected, check_dtype=False, check_categorical=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": {"sbq": "norm"}}, "Did you mean 'sbp'"),
        ({"method": {"sbp": "cart"}}, "'cart' is none of 'pmm'"),
        ({"method": {"group": "norm"}}, "cannot fill a nominal"),
        ({"method": "norm", "imputer": "forest"}, "has its own models"),
        ({"bounds": {"sbp": (0, 200)}, "imputer": "mcmc"}, "needs chained equations"),
        ({"bounds": {"sbp": (2, 1)}}, "a low number and a higher one"),
        ({"bounds": {"sbp": (0, 1)}}, "could be a donor"),
        ({"bounds": {"group": (0, 1)}}, "are for amounts"),
        ({"bounds": {"bmi": (15, 50)}}, "computed from height, weight"),
        ({"delta": {"pain": 1}}, "Make it continuous"),
        ({"delta": {"sbp": np.nan}}, "must be a number"),
        ({"delta": {"smoker": 1}, "method": "pmm"}, "must be 'logreg'"),
        ({"delta": {"id": 1}, "clusters": "id"}, "part of the design"),
        ({"predictors": {"sbp": ["wieght"]}}, "Did you mean 'weight'"),
        ({"predictors": pd.DataFrame({"sbp": [-2]}, ["bmi"])}, "only 0 and 1"),
        ({"formulas": {"bmi": "weight / height^2"}}, "disagrees with most"),
        ({"formulas": {"bmi": "bmi ~ weight"}}, "give `predictors`"),
        ({"formulas": {"bmi": "sbp", "sbp": "bmi"}}, "circle"),
        ({"formulas": {"group": "sbp"}}, "gives numbers"),
        ({"formulas": {"bmi": "sbp"}, "delta": {"bmi": 1}}, "computed by its formula"),
        (
            {"formulas": {"bmi": "1e4 * weight / height^2"}, "method": {"weight": ""}},
            "uses 'weight', which is given no method",
        ),
    ],
)
def test_an_option_that_cannot_work_is_refused(cohort, options, message):
    with pytest.raises(mgraph.MGraphError, match=message):
        mgraph.impute(cohort, m=1, **options)


def test_the_written_tables_keep_the_file_as_it_was(rng, tmp_path):
    cells = ['"1,200.5"', "", "+3.50", "7"]
    rows = [
        f'r{k},{cells[k % 4]},{"" if k % 7 == 0 else f"2020-01-{1 + k % 20:02}"},"a, ""b"" {k % 2}"'
        for k in range(60)
    ]
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("\n".join([",cost,day,=label", *rows[:30], ",,,", *rows[30:]]))
    command = ["impute", str(source), "--out", str(out), "-m", "2"]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    written = pd.read_csv(out, dtype=str, keep_default_na=False)
    assert [*written.columns[2:]] == ["cost", "day", "'=label"]
    assert written.iloc[[30, 91]].agg("".join, axis=1).tolist() == ["1", "2"]
    written = written.drop([30, 91])
    assert written.iloc[:, 1].tolist() == [f"r{k}" for k in range(60)] * 2
    assert set(written["cost"]) == {"1200.5", "+3.50", "7"}
    assert written["day"].str.fullmatch(r"2020-01-\d\d").all()
    assert set(written["'=label"]) == {'a, "b" 0', 'a, "b" 1'}
