"""What a cell means. Each case is tried as a file and as a DataFrame, which must agree."""

import numpy as np
import pandas as pd
import pytest
from helpers import linear, pair, pairs

import mgraph
from mgraph import MGraphError
from mgraph.io.frames import as_frame
from mgraph.table.intake import take_in


@pytest.fixture(params=["file", "frame"])
def given(request, tmp_path):
    """The table as a caller would give it."""

    def given(frame):
        if request.param == "frame":
            return frame
        frame.to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    return given


@pytest.fixture
def typed(given):
    """One column, and the codes of the notes about it."""

    def typed(cells):
        frame = pd.DataFrame({"x": cells, "y": np.sin(np.arange(len(cells)))})
        intake = take_in(as_frame(given(frame)))
        return intake.columns[0], {note.code for note in intake.notes}

    return typed


def labels(column):
    return [None if np.isnan(value) else column.label(value) for value in column.values]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["$1,200", "$900", "-$30"], [1200, 900, -30]),
        (["$1,200.50", "($30.25)", "$ 4"], [1200.5, -30.25, 4]),
        (["1 200 €", "950 €", "1\N{NO-BREAK SPACE}000,50 €"], [1200, 950, 1000.5]),
        (["70 kg", "81.5kg", "64"], [70, 81.5, 64]),
        (["1,00,000", "12,500.5", "7"], [100_000, 12_500.5, 7]),
        (["70,5", "3,25", "64"], [70.5, 3.25, 64]),
        (["1.5", "Refused", "2.5", "don't know"], [1.5, None, 2.5, None]),
    ],
)
def test_amounts_are_numbers(typed, cells, numbers):
    assert labels(typed(cells)[0]) == numbers


def test_a_value_past_a_limit_is_that_limit(typed):
    numbers = np.linspace(1, 190, 30).round(1).tolist()
    column, notes = typed([*map(str, numbers), "<0.5", "> 200", "≤0.5"])
    assert labels(column) == [*numbers, 0.5, 200, 0.5]
    assert "read-at-limit" in notes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*"012345678" * 5, "4q"], "data row 46 has '4q'"),
        ([*"01" * 20, "l"], "data row 41 has 'l'"),
        ([*(f"${n}" for n in range(20)), "€4"], "both '\\$' and '€'"),
        (["12%", "0.3", "45%"], "could be shares"),
    ],
)
def test_a_doubtful_cell_is_named(typed, cells, message):
    with pytest.raises(MGraphError, match=message):
        typed(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["1,2", "1", "2,3", "3"],
        ["2,1", "1", "1,3", "3"],
        ["1,2,4", "1", "2,3", "10"],
        ["007", "07", "7", "12"],
        ["1", "2", "3a", "3b"],
        ["100000000000000001", "100000000000000002", "100000000000000000003"],
    ],
)
def test_digits_that_are_labels(typed, cells):
    column, _ = typed(cells * 8)
    assert (column.kind, labels(column)) == ("nominal", cells * 8)


def test_a_point_in_euros_may_mark_thousands():
    data = pd.DataFrame({"pay": ["1.200 €", "950 €"]})
    with pytest.raises(MGraphError, match="`decimal`"):
        mgraph.read_table(data)
    assert mgraph.read_table(data, decimal=",")["pay"].tolist() == [1200, 950]


def test_a_leading_zero_counts_however_late_it_comes(typed):
    assert typed(["7", "8", "9"] * 500 + ["07"])[0].level_count == 4


@pytest.mark.parametrize("code", [-999, 9999, -(2**31), 999.9, -3.4028234663852886e38])
def test_a_code_far_outside_is_missing(rng, typed, code):
    values = rng.normal(120, 15, 200).round()
    values[[3, 50]] = code
    column, notes = typed(values)
    np.testing.assert_array_equal(column.values, np.where(values == code, np.nan, values))
    assert "missing-code" in notes


def test_values_that_only_look_like_codes_stay(rng, typed):
    for values in (
        np.arange(100).repeat(2),
        [*rng.normal(0, 60, 200).round(), -99],
        [*rng.integers(0, 30, 200), -7],
        [*rng.integers(1, 6, 200), 9],
    ):
        assert typed(values)[0].is_complete


def test_a_code_in_doubt_is_refused_with_what_settles_it(rng, given):
    x = [*rng.integers(100, 800, 200), *[999] * 20]
    data = given(pd.DataFrame({"x": x, "y": rng.normal(size=220)}))
    with pytest.raises(MGraphError, match=r"missing_codes=\{'x': \[999\]\}"):
        mgraph.discover(data)
    assert mgraph.audit(data).missing_codes["code"].tolist() == [999]
    assert mgraph.read_table(data, missing_codes={"x": [999]})["x"].count() == 200
    assert not mgraph.discover(data, kinds={"x": "continuous"}).missing_cells


def test_an_empty_list_of_codes_keeps_every_value(rng, given):
    data = given(pd.DataFrame({"x": [*rng.normal(size=50), -999], "y": rng.normal(size=51)}))
    assert not mgraph.discover(mgraph.read_table(data, missing_codes={"x": []})).missing_cells


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly Agree",
        "Never|Rarely|Sometimes|Often|Always",
        "Very dissatisfied|Somewhat dissatisfied|Neutral|Somewhat satisfied|Very satisfied",
        "poor|fair|good|very good|excellent",
        "under 18|18-24|25 to 64|65+",
        "$0-$9,999|$10,000-$49,999|$50,000 or more",
        "0|1|2|3+",
        "1 - Poor|2|3|4 - Excellent",
        "low|high",
    ],
)
def test_a_scale_is_ordered_by_its_words(rng, given, scale):
    steps = scale.split("|")
    data = linear(rng, 400, cause={}, rating={"cause": 1})
    data["rating"] = pd.qcut(data["rating"], len(steps), steps).astype(str)
    if len(steps) > 2:
        data.loc[:9, "rating"] = "Don't know"
    column = take_in(as_frame(given(data))).columns[1]
    assert [str(column.label(level)) for level in column.levels] == steps
    assert mgraph.discover(given(data)).edges["sign"].tolist() == [1]


@pytest.mark.parametrize("words", ["never|former|current", "1 - north|2 - south|3 - west"])
def test_other_labels_have_no_order(typed, words):
    assert typed(words.split("|") * 9)[0].kind == "nominal"


def test_many_whole_numbers_in_a_categorical_are_labels(rng):
    site = rng.integers(20, size=2000)
    data = linear(rng, 2000, x={}, y={}).add(rng.normal(size=20)[site], axis=0)
    result = mgraph.discover(data.assign(site=pd.Categorical(site)))
    assert result.kinds["site"] == "nominal"
    assert pairs(result.graph) == {pair("site", "x"), pair("site", "y")}


@pytest.mark.parametrize("name", ["t", "seconds", "class_rank", "elapsed"])
def test_a_counter_that_drives_other_columns_is_kept(rng, name):
    data = linear(rng, 500, x={}, y={}).add(np.arange(500) / 100, axis=0)
    result = mgraph.discover(data.assign(**{name: range(500)}))
    assert pairs(result.graph) == {pair(name, "x"), pair(name, "y")}


@pytest.mark.parametrize("words", [["Mean", "SD"], ["Total"], ["N", "Min", "Max"], [None]])
def test_summary_rows_are_not_data(rng, given, words):
    data = pd.DataFrame(rng.normal(50, 5, (40, 3)).round(1), columns=["a", "b", "c"])
    names = {"SD": "std", "Total": "sum", None: "sum", "N": "count"}
    below = data.agg([names.get(word) or word.lower() for word in words]).round(2)
    table = pd.concat([data, below], ignore_index=True)
    table.insert(0, "who", [*(f"P{n}" for n in range(40)), *words])
    intake = take_in(as_frame(given(table)))
    np.testing.assert_array_equal(intake.columns[1].values, data["a"])
    assert "summary-rows" in {note.code for note in intake.notes}


def test_a_summary_in_the_index_is_not_data(rng):
    data = pd.DataFrame(rng.normal(size=(40, 2)))
    assert mgraph.discover(pd.concat([data, data.describe()])).rows == 40


@pytest.mark.parametrize("last", ["SD", "Max"])
def test_a_label_that_could_name_a_summary_is_data(rng, given, last):
    data = linear(rng, 4, a={}, b={})
    data.insert(0, "who", ["NY", "Ann", "TX", last])
    assert len(as_frame(given(data))) == 4


@pytest.mark.parametrize("form", ["corr", "cov", "triangle", "named"])
def test_a_covariance_matrix_needs_its_sample_size(rng, given, form):
    data = linear(rng, 300, c={}, b={}, a={"b": 0.5, "c": 0.5}, d={"a": 0.5})
    matrix = data.corr() if form == "corr" else data.cov()
    if form == "triangle":
        matrix = matrix.where(np.tri(4, dtype=bool))
    table = given(matrix.reset_index(names="variable") if form == "named" else matrix)
    with pytest.raises(MGraphError, match="`sample_size`"):
        mgraph.discover(table)
    found, expected = (
        mgraph.discover(source, test="fisherz", **options)
        for source, options in [(table, {"sample_size": 300}), (data, {})]
    )
    pd.testing.assert_frame_equal(found.edges, expected.edges)
    assert mgraph.discover(table, sample_size=300).graph == expected.graph


def test_a_sample_size_is_refused_for_rows_of_data(rng):
    with pytest.raises(MGraphError, match="not square"):
        mgraph.discover(rng.normal(size=(30, 3)), sample_size=30)


@pytest.mark.parametrize("code", [6, 0, "skipped"])
def test_a_code_for_not_asked_makes_a_gate_and_no_edges(rng, given, code):
    asked = rng.random(900) < 0.6
    data = pd.DataFrame(rng.integers(1, 6, (900, 3)), columns=["a", "b", "c"])
    data = data.map("vwxyz ".__getitem__).replace(" ", "u") if code == "skipped" else data
    data.loc[~asked] = code
    result = mgraph.discover(given(data.assign(drinks=np.where(asked, "yes", "no"))))
    assert not pairs(result.graph)
    assert result.gates == {name: ["drinks is 'no'"] for name in "abc"}
    assert not mgraph.discover(given(data)).graph.edges
    assert (mgraph.impute(given(data), m=1)[0] == data).all(axis=None)


def test_a_shared_level_that_is_real_stays(rng):
    accident = rng.integers(4, size=600)
    damage = np.where(accident, np.minimum(accident + rng.integers(2, size=600), 4), 0)
    data = pd.DataFrame({"accident": accident, "damage": damage, "town": rng.integers(6, size=600)})
    assert not mgraph.discover(data.assign(region=data["town"].clip(3))).missing_cells


def test_a_gate_on_a_date_is_given_in_dates(rng):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(1000) % 100, "D")
    data = linear(rng, 1000, x={}, y={}).assign(day=day)
    data["y"] = data["y"].where(day >= "2020-02-01")
    assert mgraph.discover(data).gates == {"y": ["day is from 2020-01-01 to 2020-01-31"]}


def test_dates_and_amounts_in_text_are_imputed_as_text(rng):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=60), "D")
    data = pd.DataFrame(
        {"day": days.astype(str), "pay": [f"${n}" for n in rng.integers(90, size=60)]}
    )
    filled = mgraph.impute(data.astype(object).mask(np.eye(60, 2, dtype=bool)), m=1, imputer="mcmc")
    assert all(set(filled[0][name]) <= set(data[name]) for name in data)


def test_the_audit_points_at_slipped_decimal_points(rng):
    data = pd.DataFrame({"height": rng.normal(170, 9, 300), "weight": rng.normal(75, 11, 300)})
    data = data.assign(pay=rng.lognormal(9, 1, 300), wait=rng.exponential(size=300)).round(2)
    assert mgraph.audit(data).outliers.empty
    data.loc[41, ["height", "weight"]] = 1702.0, 7.4
    audit = mgraph.audit(data)
    assert audit.outliers.iloc[:, :3].to_numpy().tolist() == [
        ["height", 42, 1702],
        ["weight", 42, 7.4],
    ]
    assert "height is 1702 in data row 42" in audit.summary()
