"""Files other than text, study files and knowledge files."""

import datetime
import gzip
import sys
from pathlib import Path

import mgraph_datasets
import numpy as np
import pandas as pd
import pyreadstat
import pytest

import mgraph
from mgraph import Knowledge, MGraphError
from mgraph.cli import main
from mgraph.table.intake import take_in

HEALTH = {1: "poor", 2: "fair", 3: "good"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    return write


@pytest.fixture
def run(monkeypatch):
    def run(command):
        monkeypatch.setattr(sys, "argv", ["mgraph", *command.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return run


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column]


def blanks(frame):
    return frame.fillna({"mood": ""})


def labelled_stata(frame, path):
    frame = frame.astype({"mood": pd.CategoricalDtype(["Some", "None", "Most"]), "dose": "float32"})
    frame.to_stata(path, write_index=False)


WRITERS = {
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.parquet": lambda frame, path: frame.set_axis(frame.index[::-1].tolist()).to_parquet(path),
    "t.dta": lambda frame, path: pyreadstat.write_dta(blanks(frame), path),
    "labelled.DTA": labelled_stata,
    "t.sav": lambda frame, path: pyreadstat.write_sav(blanks(frame), path),
    "t.xpt": lambda frame, path: pyreadstat.write_xport(blanks(frame), path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_columns_and_the_graph_of_the_csv(rng, name):
    dose = rng.normal(size=200).round(2)
    frame = pd.DataFrame(
        {
            "dose": dose,
            "mood": np.array(["None", "Some", "Most"])[
                np.digitize(dose + rng.normal(size=200), [-1, 1])
            ],
            "visits": rng.integers(0, 5, 200),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 200), "D"),
        }
    )
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    frame.to_csv("t.csv", index=False)
    WRITERS[name](frame, name)
    for expected, found in zip(
        take_in(frame).columns, take_in(mgraph.read_table(name)).columns, strict=True
    ):
        assert (found.name, found.kind) == (expected.name, expected.kind)
        assert found.labels == expected.labels
        np.testing.assert_array_equal(found.values, expected.values)
    graph = mgraph.discover(name).graph
    assert graph.edges
    assert graph == mgraph.discover("t.csv").graph


def test_stata_missing_codes_and_labels():
    pyreadstat.write_dta(
        pd.DataFrame({"health": [3, 1, "a", 2, "b"], "소득": [1.5, "a", 2.0, 3.0, 4.0]}),
        "t.dta",
        column_labels={"health": "Self-rated health"},
        variable_value_labels={"health": {**HEALTH, "a": "refused"}},
        missing_user_values={"health": ["a", "b"], "소득": ["a"]},
    )
    data = mgraph.read_table("t.dta")
    assert cells(data["health"]) == ["good", "poor", None, "fair", None]
    assert list(data["health"].cat.categories) == ["poor", "fair", "good"]
    assert cells(data["소득"]) == [1.5, None, 2, 3, 4]
    assert data.attrs["labels"] == {"health": "Self-rated health"}
    assert data["health"].cat.ordered

    def health(**options):
        column = take_in(mgraph.read_table("t.dta", **options)).columns[0]
        return column.kind, cells(column.values)

    assert health(kinds={"health": "ordinal"}) == ("ordinal", [2, 0, None, 1, None])
    assert health(kinds={"health": "continuous"}) == ("continuous", [3, 1, None, 2, None])
    assert health(levels={"health": ["good", "fair", "poor"]})[1] == [0, 2, None, 1, None]
    assert health(levels={"health": [3, 2, 1]})[1] == [0, 2, None, 1, None]
    assert health(missing_codes=["fair"]) == health(missing_codes={"health": 2})
    assert health(missing_codes=["fair"])[0] == "binary"


def test_spss_missing_values_ranges_and_measures():
    pyreadstat.write_sav(
        pd.DataFrame(
            {"health": [3, 1, 9, 2], "pay": [-8, 10, -1, 999], "town": ["x", "DK", "", "y"]}
        ),
        "t.sav",
        variable_value_labels={"health": {**HEALTH, 9: "refused"}, "town": {"x": "Ayr"}},
        missing_ranges={"health": [9], "pay": [{"lo": -9, "hi": -1}, 999], "town": ["DK"]},
        variable_measure={"health": "ordinal"},
    )
    data = mgraph.read_table("t.sav")
    assert data["health"].dtype == pd.CategoricalDtype(["poor", "fair", "good"], ordered=True)
    assert cells(data["health"]) == ["good", "poor", None, "fair"]
    assert cells(data["pay"]) == [None, 10, None, None]
    assert cells(data["town"]) == ["Ayr", None, None, "y"]


def test_sas_special_missing_values(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1, np.nan, 0], "y": [4, 5, 6]}), "t.xpt")
    # A missing value is its letter, or a point, and seven zero bytes.
    plain, written = b"." + bytes(7), (tmp_path / "t.xpt").read_bytes()
    assert written.count(plain) == 1
    (tmp_path / "t.xpt").write_bytes(written.replace(plain, b"R" + bytes(7)))
    assert cells(mgraph.read_table("t.xpt")["x"]) == [1, None, 0]


def test_sas_data_with_its_catalog():
    """The samples are from ReadStat's C writer, which pyreadstat does not offer. One cell is .R."""
    for name in ("survey.sas7bdat", "survey.sas7bcat"):
        packed = Path(__file__).parents[1] / "samples" / f"{name}.gz"
        Path(name).write_bytes(gzip.decompress(packed.read_bytes()))
    data = mgraph.read_table("survey.sas7bdat")
    assert cells(data["health"]) == ["good", "poor", None, "fair"]
    assert cells(data["town"]) == ["x", None, "y", "x"]
    assert data.attrs["labels"] == {"health": "Self-rated health"}
    Path("survey.sas7bcat").unlink()
    assert cells(mgraph.read_table("survey.sas7bdat")["health"]) == [3, 1, None, 2]


def test_partly_labelled_numbers_stay_numbers():
    pyreadstat.write_sav(
        pd.DataFrame({"age": [31, 99, 45], "twice": [1, 2, 3]}),
        "t.sav",
        variable_value_labels={
            "age": {99: "Refused", 45: "Or more"},
            "twice": {1: "a", 2: "a", 3: "b"},
        },
    )
    data = mgraph.read_table("t.sav")
    assert cells(data["age"]) == [31, None, 45]
    assert cells(data["twice"]) == ["a (1)", "a (2)", "b"]
    assert {"partly-labelled", "labels-unordered"} < {note.code for note in take_in(data).notes}
    assert cells(mgraph.read_table("t.sav", missing_codes="Or more")["age"]) == [31, None, None]


def test_parquet_keeps_order_labels_and_types():
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["small", "large", None], ["small", "large"], ordered=True),
            "grade": pd.Categorical([10, 20, 40], ordered=True),
            "count": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "day": [datetime.date(2020, 1, 2), None, None],
        }
    )
    frame.attrs["labels"] = {"size": "Shirt size"}
    frame.to_parquet("t.parquet")
    data = mgraph.read_table("t.parquet")
    assert data.dtypes[:2].tolist() == frame.dtypes[:2].tolist()
    assert data.iloc[0].tolist() == ["small", 10, 1, "True", pd.Timestamp("2020-01-02")]
    assert data.count().tolist() == [2, 3, 2, 2, 1]
    assert data.attrs["labels"] == {"size": "Shirt size"}


def test_sheets():
    first = pd.DataFrame({'a"b': [1.5, 2], "b": ["x\ty", "z"]})
    with pd.ExcelWriter("one.xlsx") as book:
        pd.DataFrame({"About": ["A study"]}).to_excel(book, sheet_name="Notes", index=False)
        first.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "A title"
    assert mgraph.read_table("one.xlsx").to_dict("list") == first.to_dict("list")
    assert mgraph.read_table("one.xlsx", header_row=3).to_dict("list") == first.to_dict("list")
    with pd.ExcelWriter("two.xlsx") as book:
        first.to_excel(book, sheet_name="2019")
        first[["b", 'a"b']].to_excel(book, sheet_name="2020")
    with pytest.raises(MGraphError, match=r"2 sheets .* `sheet`: '2019', '2020'"):
        mgraph.read_table("two.xlsx")
    for sheet in ("2020", 2020, 2):
        assert list(mgraph.read_table("two.xlsx", sheet=sheet)) == ["b", 'a"b']
    with pytest.raises(MGraphError, match="Unknown sheet '2021'"):
        mgraph.read_table("two.xlsx", sheet="2021")


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "parquet", "dta", "sav", "sas7bdat", "xpt"])
def test_a_file_that_is_not_what_its_suffix_says(write, suffix):
    with pytest.raises(MGraphError, match=f"Cannot read t.{suffix}"):
        mgraph.read_table(write(f"t.{suffix}", "a,b\n1,2\n"))


def test_impute_writes_labels_and_dates(run, rng):
    frame = pd.DataFrame({"health": rng.integers(1, 4, 40), "age": rng.integers(20, 70, 40)})
    frame["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 40), "D")
    frame = frame.mask(np.eye(40, 3, dtype=bool))
    pyreadstat.write_sav(frame, "t.sav", variable_value_labels={"health": HEALTH})
    assert run("impute t.sav -m 1 --out filled.csv") == 0
    filled = mgraph.read_table("filled.csv")
    assert filled.notna().all(axis=None)
    assert filled["seen"].dt.normalize().equals(filled["seen"])
    expected = frame.assign(health=frame["health"].map(HEALTH))
    assert filled[3:].to_dict("list") == expected[3:].to_dict("list")


STUDY = """
file = "t.csv"
columns = ["age", "bp1", "bp2", "size"]
decimal = ","
tiers = [["age", "unread"], ["bp*"]]
forbidden = [["bp*", "bp*"]]
missing_codes = { "*" = -9, age = [0] }
levels = { size = ["small", "large"] }
"""


@pytest.fixture
def study(write, rng):
    rows = [f"{a};{b};{c};{['small', 'large'][a % 2]};1" for a, b, c in rng.integers(1, 9, (60, 3))]
    write("in/t.csv", "\n".join(["age;bp1;bp2;size;unread", "0;-9;1.200;small;2", *rows]))
    return write("in/study.toml", STUDY)


def test_a_study_file(study):
    data, knowledge = mgraph.read_study(study)
    assert cells(data.iloc[0]) == [None, None, 1200, "small"]
    assert data["size"].cat.ordered
    both_ways = [("bp1", "bp2"), ("bp2", "bp1")]
    assert knowledge == Knowledge([["age"], ["bp1", "bp2"]], forbidden=both_ways)
    data, knowledge = mgraph.read_study(study, columns=["age", "bp1"], missing_codes={"age": []})
    assert cells(data.iloc[0]) == [0, None]
    assert knowledge == Knowledge([["age"], ["bp1"]])


def test_the_example_is_a_study_file():
    data, knowledge = mgraph.read_study(mgraph_datasets.study_file("nhefs"))
    assert set(knowledge.names) == set(data)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("decimal", "decimals", "Unknown key .* Did you mean 'decimal'"),
        ('"unread"', '"unraed"', "Did you mean 'unread'"),
        ('["bp*"]]', '["sbp*"]]', "matches no column"),
        ('file = "t.csv"', "", "names no table"),
        ('= ","', "= ,", "not a study file in TOML.* line 4"),
    ],
)
def test_bad_study_files(study, write, old, new, message):
    with pytest.raises(MGraphError, match=message):
        mgraph.read_study(write(study, STUDY.replace(old, new)))


def test_the_command_line_overrides_the_files(study, write, run):
    def result(options):
        assert run(f"discover {options} --missing testwise --out r.json") == 0
        return mgraph.load("r.json")

    found = result(f"{study} --required bp1,bp2 --kinds age=nominal")
    assert ("bp1", "bp2") in found.graph.arrows
    assert (found.kinds["age"], list(found.missing_cells)) == ("nominal", ["age", "bp1"])
    write("k.txt", "/knowledge\nrequiredirect\nbp2 age\n")
    found = result(f"in/t.csv --study {study} --knowledge k.txt --columns age,bp2")
    assert list(found.graph.arrows) == [("bp2", "age")]


def test_tetrad_knowledge(write):
    path = write(
        "k.txt",
        '/knowledge\naddtemporal\n// A comment\n\n3 y\n1*- a\t"b c"\n2 x*\n\n'
        'forbiddirect\nx* y\n\nrequiredirect\nx2 y\na "b c"\nforbiddengroup\nx1\nx2 z\n',
    )
    knowledge = mgraph.read_knowledge(path, columns=["a", "b c", "x1", "x2", "y", "z"])
    assert knowledge.tiers == (("a", "b c"), ("x1", "x2"), ("y",))
    assert knowledge.required == (("x2", "y"), ("a", "b c"))
    assert set(knowledge.forbidden) == {
        ("b c", "a"), ("a", "y"), ("b c", "y"), ("x1", "y"), ("x1", "x2"), ("x1", "z")
    }  # fmt: skip
    with_commas = write("k.txt", "/knowledge comma\naddtemporal\n0 a, b c\n")
    assert mgraph.read_knowledge(with_commas) == Knowledge([["a", "b c"]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("addtemporal\n1 a\nforbidirect\n", "Line 4 .* Did you mean 'forbiddirect'"),
        ("addtemporal\nfirst a\n", "Line 3 .* number of a tier"),
        ("requiredirect\na b c\n", "Line 3 .* a cause and an effect"),
        ("requiredgroup\na b\n", "Line 3 .* line of effects"),
        ("addtemporal\n1 x*\n", "Give the `columns`"),
    ],
)
def test_bad_tetrad_knowledge(write, text, message):
    with pytest.raises(MGraphError, match=message):
        mgraph.read_knowledge(write("k.txt", "/knowledge\n" + text))
