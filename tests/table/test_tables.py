import numpy as np
import pandas as pd
import pytest
from helpers import STRATEGIES, linear, pair, pairs

import mgraph
from mgraph import Knowledge, MGraphError, discover


@pytest.fixture
def chain(rng):
    return linear(rng, 1000, x={}, m={"x": 1}, y={"m": 1})


def test_kinds(rng, chain):
    data = chain.assign(
        two=rng.choice([1.5, 7], 1000),
        flag=rng.random(1000) < 0.5,
        text=rng.choice(["red", "green", "blue"], 1000),
        ordered=pd.Categorical(rng.choice(list("zam"), 1000), list("zam"), ordered=True),
        likert=rng.integers(1, 6, 1000),
        count=rng.integers(0, 11, 1000),
        halves=rng.integers(1, 6, 1000) / 2,
        stated=rng.integers(1, 6, 1000),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, 1000), "D"),
    )
    result = discover(data, kinds={"stated": "nominal"})
    assert list(result.kinds) == list(data)
    assert " ".join(result.kinds.values()) == (
        "continuous continuous continuous binary binary nominal ordinal ordinal continuous "
        "continuous nominal continuous"
    )
    assert "whole numbers: likert." in result.summary(details=True)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow", "object", "category"])
def test_every_dtype_gives_the_same_result(backend):
    data = mgraph.simulate(10, 1500, columns="mixed", seed=2).data
    data["flag"] = data["X1"].isna().astype(object).mask(data.index % 7 == 0)
    if backend == "object":
        other = data.astype(object).where(data.notna(), None)
    elif backend == "category":
        other = data.astype({c: "category" for c in data if data[c].dtype.kind != "f"})
    else:
        other = data.convert_dtypes(dtype_backend=backend)
    plain, found = discover(data), discover(other)
    pd.testing.assert_frame_equal(found.edges, plain.edges)
    assert (found.kinds, found.missingness_causes) == (plain.kinds, plain.missingness_causes)


def test_arrays_and_numbered_columns(chain):
    assert pairs(discover(chain.to_numpy()).graph) == {pair("X1", "X2"), pair("X2", "X3")}
    assert discover(pd.DataFrame(chain.to_numpy())).graph.nodes == [0, 1, 2]
    masked = np.ma.masked_greater(chain.to_numpy(), 3)
    assert discover(masked).missing_cells["X3"] == (chain["y"] > 3).sum()


def test_unusable_columns_stay_as_isolated_nodes(rng, chain):
    data = chain.assign(
        constant=3,
        empty=np.nan,
        row=rng.permutation(1000) + 5000,
        patient_id=rng.integers(0, 10**9, 1000),
        remark=[f"remark {i % 900}" for i in range(1000)],
    )
    result = discover(data)
    assert result.set_aside == {
        "constant": "constant",
        "empty": "empty",
        "row": "an ID",
        "patient_id": "an ID",
        "remark": "free text or an ID",
    }
    assert result.graph.nodes == list(data) == list(result.graph.to_networkx())
    assert pairs(result.graph) == {pair("x", "m"), pair("m", "y")}
    assert "row" not in discover(data, kinds={"row": "continuous"}).set_aside


def test_only_a_recoding_is_set_aside_and_never_a_named_one(rng, chain):
    data = chain.assign(z_fahrenheit=chain["x"] * -1.8 + 32, code=rng.integers(0, 4, 1000))
    data["a_label"] = data["code"].map(dict(enumerate("dbca")))
    assert discover(data).set_aside == {
        "z_fahrenheit": "a one-to-one recoding of x",
        "code": "a one-to-one recoding of a_label",
    }
    named = discover(data, knowledge=Knowledge([["z_fahrenheit", "code", "a_label"], ["m"]]))
    assert list(named.set_aside) == ["x"]
    assert named.graph.mark("z_fahrenheit", "m") == "-->"


@pytest.mark.parametrize("options", [{"missing": "testwise"}, {}, {"search": "boss"}])
def test_derived_columns_are_named_and_strip_no_edge(rng, options):
    rows = 3000
    months = rng.integers(240, 960, rows)
    height, weight = rng.normal(1.7, 0.1, rows), np.exp(rng.normal(4.3, 0.3, rows))
    repeats = rng.normal(size=(3, rows))
    bmi = (weight / height**2).round(1)
    data = pd.DataFrame(
        {
            "age": months // 12,
            "months": np.where(rng.random(rows) < 0.3, np.nan, months),
            "pressure": months / 200 + rng.normal(size=rows),
            "height": height,
            "weight": weight,
            "bmi": bmi,
            "size": pd.cut(bmi, [0, 20, 27, 1000], labels=["low", "mid", "high"]).astype(str),
            "sugar": bmi / 8 + rng.normal(size=rows),
            **{f"r{i}": repeat for i, repeat in enumerate(repeats)},
            "mean": repeats.mean(axis=0),
        }
    )
    result = discover(data, **options)
    assert not result.set_aside
    assert result.derived["age"] == [["months"]]
    assert result.derived["bmi"] == [["height", "weight"]]
    assert result.derived["size"] == [["bmi"]]
    assert result.derived["mean"] == [["r0", "r1", "r2"]]
    assert not {"sugar", "pressure"} & result.derived.keys()
    assert {pair("age", "pressure"), pair("bmi", "sugar")} <= pairs(result.graph)


def test_sorting_a_file_makes_nothing_derived(rng):
    data = pd.DataFrame(rng.integers(0, [2, 3, 40], (2000, 3))).sort_values([0, 1])
    assert discover(data).derived == {}


def test_one_code_on_the_same_rows_is_missing(rng):
    data = pd.DataFrame(rng.integers(0, 2, (600, 4)), columns=list("abcd"))
    data.loc[:199, ["a", "b", "c"]] = 2
    result = discover(data)
    assert result.missing_cells == {"a": 200, "b": 200, "c": 200}
    assert any("The code 2 is on the same 200 rows of a, b, c" in note for note in result.notes)


@pytest.mark.parametrize("missing", STRATEGIES)
def test_a_split_questionnaire_finishes(chain, missing):
    chain.loc[:499, "x"] = chain.loc[500:, "y"] = np.nan
    assert ("x", "y") in discover(chain, missing=missing).untested


def test_more_columns_than_rows(rng):
    data = pd.DataFrame(rng.normal(size=(20, 80)))
    data[1] = data[0] + 0.3 * data[1]
    result = discover(data.mask(rng.random(data.shape) < 0.1))
    assert result.graph.is_adjacent(0, 1)
    assert result.edges["n"].max() <= 20
    assert not result.derived


def test_a_nominal_column_with_many_levels(rng):
    level = rng.integers(0, 500, 5000)
    data = linear(rng, 5000, y={}, other={}).assign(place=[f"p{i}" for i in level])
    data["y"] += 2 * rng.normal(size=500)[level]
    result = discover(data)
    assert pairs(result.graph) == {pair("place", "y")}
    assert any("500 levels" in note for note in result.notes)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (
            lambda d: d.assign(m=d["m"].mask(d.index == 7, np.inf)),
            {},
            "'m' is infinite in data row 8",
        ),
        (lambda d: d.set_axis(["x", "m", "x"], axis=1), {}, "2 columns are named 'x'"),
        (lambda d: d.assign(m=1, y=np.nan), {}, "'m' is constant, 'y' is empty"),
        (lambda d: d[:0], {}, "no rows"),
        (lambda d: d["x"], {}, "must be a DataFrame"),
        (lambda d: d.assign(m=[[1]] * 1000), {}, "'m' holds neither"),
        (lambda d: d.assign(m=d["m"] * 1j), {}, "'m' holds complex"),
        (
            lambda d: d.astype(object).mask(d.index.to_series() == 3, "5q"),
            {},
            "'x'.*row 4 has '5q'",
        ),
        (lambda d: np.zeros((2, 5001)), {}, "the limit is 5000"),
        (lambda d: d, {"kinds": {"x": "binary"}}, "'x' cannot be binary"),
        (lambda d: d, {"kinds": {"x": "numeric"}}, "kind for column 'x'"),
        (lambda d: d, {"kinds": {"xx": "ordinal"}}, "Did you mean 'x'"),
        (lambda d: d.assign(m=[*"abcd"] * 250), {"kinds": {"m": "ordinal"}}, "order of its levels"),
        (lambda d: d.assign(m=[*"abcd"] * 250), {"test": "fisherz"}, "cannot take column 'm'"),
        (lambda d: d, {"alpah": 0.1}, "Did you mean 'alpha'"),
        (lambda d: d, {"alpha": 1}, "alpha must be"),
        (lambda d: d, {"missing": "test-wise"}, "Did you mean 'testwise'"),
        (lambda d: d, {"colliders": "maxp"}, "Did you mean 'max-p'"),
        (lambda d: d, {"max_depth": -1}, "max_depth must be"),
        (lambda d: d, {"time_limit": 0}, "time_limit must be"),
        (lambda d: d, {"n_jobs": 0}, "n_jobs must be"),
        (lambda d: d, {"knowledge": {"tiers": []}}, "must be an mgraph.Knowledge"),
    ],
)
def test_bad_input_is_refused(chain, spoil, options, message):
    with pytest.raises(MGraphError, match=message):
        discover(spoil(chain), **options)


def test_a_sparse_table_of_ratings_keeps_its_edges(rng):
    data = linear(rng, 400, a={}, b={"a": 1}, c={"b": 1}).apply(pd.qcut, q=10, labels=False)
    assert pairs(discover(data).graph) == {pair("a", "b"), pair("b", "c")}
    assert discover(data / 10).graph == discover(data).graph


def test_a_sparse_table_of_labels_gains_no_edge(rng):
    samples = (
        pd.DataFrame(rng.integers(0, [50, 20], (2000, 2))).astype(str).radd("l") for _ in range(40)
    )
    assert sum(len(discover(data).edges) for data in samples) <= 2


def test_labels_with_more_strata_than_rows_are_untestable(rng):
    data = pd.DataFrame(rng.choice(list("abcdefgh"), (500, 8)))
    assert np.isnan(mgraph.ci_test(data, 0, 1, range(2, 8)).p_value)


def test_a_site_code_and_a_year_are_not_ids(rng):
    site = rng.integers(0, 6, 2000)
    data = linear(rng, 2000, x={}, y={}).add(np.array([0, 2, -1, 1, -2, 3])[site], axis=0)
    result = discover(data.assign(site_id=site))
    assert pairs(result.graph) == {pair("site_id", "x"), pair("site_id", "y")}
    assert not discover(data[:60].assign(year=range(1960, 2020))).set_aside


def test_none_among_counts_is_an_answer(chain):
    result = discover(chain.assign(x=np.array(["None", "1", "2"])[np.digitize(chain["x"], [0, 1])]))
    assert (result.kinds["x"], result.missing_cells) == ("ordinal", {})


def test_date_objects_are_continuous(chain):
    days = (pd.Timestamp("2020-01-01") + pd.to_timedelta(50 * chain["x"], "D")).dt.date
    assert discover(chain.assign(x=days)).graph == discover(chain).graph
