import numpy as np
import pandas as pd
import pytest

import mgraph
from mgraph import MGraphError
from mgraph.table.intake import take_in

CLEAN = "age,weight,mood\n31,70.5,None\n45,,Most\n52,81.25,\n28,64.0,None\n"
EXPECTED = pd.DataFrame(
    {
        "age": [31, 45, 52, 28],
        "weight": [70.5, np.nan, 81.25, 64],
        "mood": ["None", "Most", np.nan, "None"],
    }
)
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return mgraph.read_table(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",,", ",NA,").replace(",\n", ",NA\n").replace(",", "  "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("64.0,None", "64.0,NONE"),
        "\ufeff" + CLEAN,
        "Cohort study, wave 2\n\n" + CLEAN,
        "Cohort study,,\n,,\n" + CLEAN + ",,\nSource: the registry,,\n",
        CLEAN.replace("mood\n", "mood\nyears,kg,\n"),
        CLEAN.replace("None", ' "None"'),
        CLEAN + "Total,215.75,\n",
        "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
        "\n".join(["," + HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS))]),
        "\n".join([HEADER, *(f'"{i + 1}",{row}' for i, row in enumerate(ROWS))]),
        *(CLEAN.replace("45,,", f"45,{mark},") for mark in ["NA", ".", "?", "*", "n/a", "None"]),
    ],
)
def test_files_as_people_save_them(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED, check_dtype=False)


def test_what_the_reader_assumed_reaches_the_result(read, rng):
    rows = "".join(f"{a},{b}\n" for a, b in rng.normal(size=(30, 2)))
    notes = mgraph.discover(read(f"My study\nx,y\n{rows}?,1\n")).notes
    assert {"Lines skipped as titles or footers: 1.", "In x, '?' was read as missing."} <= {*notes}


def test_columns_and_missing_codes(read):
    text = "a,b,c\n-99,2,refused\n1,-99.0,x\n2,3,y\n"
    assert read(text, missing_codes=[-99, "refused"]).isna().sum().tolist() == [1, 1, 1]
    assert read(text, missing_codes={"b": [2, 3]}).isna().sum().tolist() == [0, 2, 0]
    assert read(text, missing_codes={...: -99, "a": 1}).isna().sum().tolist() == [2, 1, 0]
    assert list(read(text, columns=["c", "a"])) == ["c", "a"]


def test_levels_and_kinds_reach_discover(read):
    text = "a,b,c\n" + "low,1,1\nhigh,2,3\nmid,3,2\nlow,1,2\n" * 3
    data = read(
        text, levels={"a": ["low", "mid", "high"]}, kinds={"b": "nominal", "c": "continuous"}
    )
    assert data["a"].cat.codes[:3].tolist() == [0, 2, 1]
    assert mgraph.discover(data).kinds == {"a": "ordinal", "b": "nominal", "c": "continuous"}


def test_labels_that_differ_in_case_alone_are_kept(read):
    assert read("gene,y\nAA,1\nAa,2\naa,3\n")["gene"].tolist() == ["AA", "Aa", "aa"]


def test_quoted_cells_and_thousands(read):
    data = read('note,pay\n"two\n\nlines, here","1,200.5"\nplain,900\n')
    assert data.to_numpy().tolist() == [["two\n\nlines, here", 1200.5], ["plain", 900]]


def test_another_encoding_can_be_given(read):
    assert list(read("größe,x\n1,2\n".encode("cp1252"), encoding="cp1252")) == ["größe", "x"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no data rows"),
        ("a,b\n", {}, "no data rows"),
        ("1.5,2\n3,4\n5,6\n", {}, "no header"),
        ("a,a\n1,2\n", {}, "2 columns are named 'a'"),
        ("a,b,c\n1,2,3\n1,2\n4,5,6\n", {}, "Line 3 .* has 2 fields"),
        ("a,b\n1,2\n3,4\n1,2,3\n", {}, "Line 4 .* has 3 fields"),
        ('a,b\n"1,200",2\n900,3\n', {}, "'a', the comma of '1,200'"),
        ("größe,x\n1,2\n".encode("cp1252"), {}, "not utf-8 text"),
        (CLEAN.encode("utf-16-le"), {}, "UTF-16"),
        ('a,b\n1,x\n2,"y\n3,z\n', {}, "Line 3 .* unclosed quote"),
        ("a,b\n1/1/2020,1\n2/1/2020,2\n31/2/2020,3\n", {}, "holds dates, but also '31/2/2020'"),
        (b"a,b\n" + b"1,x\n" * 9000 + b"2,\xf6\n", {}, "not utf-8 text"),
        (CLEAN, {"sheet": 1}, "`sheet` does not apply"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"header_row": 40}, "that line .* holds nothing"),
        (CLEAN, {"encoding": "klingon"}, "Unknown encoding"),
        (CLEAN, {"columns": ["wieght"]}, "Did you mean 'weight'"),
        (CLEAN, {"missing_codes": {"Age": [0]}}, "Did you mean 'age'"),
        (CLEAN, {"levels": {"mood": ["None", "Some"]}}, "level in column 'mood': 'Most'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_get_a_message_that_names_the_cause(read, text, options, message):
    with pytest.raises(MGraphError, match=message):
        read(text, **options)


def test_points_mark_thousands_where_commas_mark_decimals(read):
    assert read("pay;y\n1.200;1,5\n950;2,5\n")["pay"].tolist() == [1200, 950]


@pytest.mark.parametrize("code", [99.9, "99.9", "99,9"])
@pytest.mark.parametrize("hole", ["", "?"])
def test_a_missing_code_may_have_the_decimal_mark_of_its_file(read, code, hole):
    data = read(f"a;b\n1,5;1\n99,9;2\n{hole};3\n", missing_codes=[code])
    assert data["a"].isna().tolist() == [False, True, True]


@pytest.mark.parametrize("levels", ["partial total partial total", "partial partial total total"])
def test_a_level_named_total_is_not_a_footer(read, levels):
    data = read("resection,x\n" + "".join(f"{level},1\n" for level in levels.split()))
    assert data["resection"].tolist() == levels.split()


def test_a_declared_separator_is_not_a_row(read):
    assert read("sep=;\n1;2\n3;4\n", header_row=0).to_dict("list") == {"X1": [1, 3], "X2": [2, 4]}


def test_stated_labels_are_read_as_written(read):
    text = "code,place\n1.10,NA\n1.1,EU\n01,\n"
    data = read(text, kinds={"code": "nominal"}, levels={"place": np.array(["NA", "EU"])})
    assert data["code"].tolist() == ["1.10", "1.1", "01"]
    assert data["place"].cat.codes.tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("text", "options", "asked_for", "expected"),
    [
        ('a,b\n"1,200",2\n900,3\n', {"decimal": "."}, "decimal", {"a": [1200, 900], "b": [2, 3]}),
        ('a,b\n"1,200",2\n900,3\n', {"decimal": ","}, "decimal", {"a": [1.2, 900], "b": [2, 3]}),
        ("a;b\n1.200;2\n900;3\n", {"decimal": ","}, "decimal", {"a": [1200, 900], "b": [2, 3]}),
        ("a;b\n1.200;2\n900;3\n", {"decimal": "."}, "decimal", {"a": [1.2, 900], "b": [2, 3]}),
        ("a;b,c\n1;x,y\n", {"separator": ";"}, "separator", {"a": [1], "b,c": ["x,y"]}),
        ("1.5,2\n3,4\n", {"header_row": 0}, "header_row", {"X1": [1.5, 3], "X2": [2, 4]}),
        ("7,m\n3,m\n", {"header_row": 0}, "header_row", {"X1": [7, 3], "X2": ["m", "m"]}),
        ("t\n9,8\n3,4\n", {"header_row": 2}, "header_row", {"9": [3], "8": [4]}),
        (
            "a,b\n01/02/2024,1\n",
            {"date_format": "%d/%m/%Y"},
            "date_format",
            {"a": [pd.Timestamp("2024-02-01")], "b": [1]},
        ),
        (
            "a,b\n1/31/24,1\n",
            {"date_format": "%m/%d/%y"},
            "date_format",
            {"a": [pd.Timestamp("2024-01-31")], "b": [1]},
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    read, text, options, asked_for, expected
):
    with pytest.raises(MGraphError, match=f"`{asked_for}`"):
        read(text)
    assert read(text, **options).to_dict("list") == expected


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", " %Y-%m-%d ", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y", "%d%b%Y", "%d %B %Y"],
)
def test_dates_are_read_where_one_order_fits_them_all(read, form):
    dates = pd.to_datetime(["2024-02-01", None, "2023-12-31"])
    cells = dates.strftime(form).fillna("NA")
    found = read("x,day\n" + "".join(f"1,{cell}\n" for cell in cells))["day"]
    assert found.tolist() == dates.tolist()


def test_numbers_with_gaps_or_wide_digits(read):
    text = "a;b\n1\N{NO-BREAK SPACE}234,5;\N{FULLWIDTH DIGIT SEVEN}\n12'000;\N{MINUS SIGN}2\n"
    assert read(text).to_dict("list") == {"a": [1234.5, 12000], "b": [7, -2]}


@pytest.mark.parametrize("late", ["", ",,\n", "x,y,z\n", "Total,1,2\n", "\nSource: a registry,,\n"])
def test_long_files_are_exact_and_regular_to_the_end(read, rng, late):
    expected = pd.DataFrame(rng.normal(size=(1200, 3)), columns=["x", "y", "z"])
    expected.loc[1100, "y"] = np.nan
    data = read(expected.to_csv(index=False, na_rep="?") + late)
    pd.testing.assert_frame_equal(data, expected, check_exact=True)
    data.iloc[0, 0] = 1.0  # Arrow's own memory would refuse this.
    assert "In y, '?' was read as missing." in take_in(data).notes
