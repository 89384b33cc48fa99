"""Tables as other programs save them: survey tools, spreadsheets, SPSS, SAS and Spark."""

import datetime
import gzip
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
from typer.testing import CliRunner

import mgraph
from mgraph import MGraphError
from mgraph.cli import app
from mgraph.table.intake import take_in

TABLE = pd.DataFrame({"X": [1.5, 2.5, 4.0, 8.5], "Y": [3.0, 1.0, 7.5, 2.0]})


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    Path("t.csv").write_text(text, encoding="utf-8")
    return mgraph.read_table("t.csv", **options)


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column]


def codes(data):
    return {note.code for note in take_in(data).notes}


@pytest.mark.parametrize("ids", ["", '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'])
@pytest.mark.parametrize(
    "rows", ["31,2\n45,1\n52,1\n", "yes,red\nno,blue\nno,red\n", "31,red\n45,blue\n"]
)
def test_a_survey_export_is_named_by_its_first_row(ids, rows):
    questions = "How old are you?,Which of these do you like best?\n"
    assert read(f"Q1,Q2\n{questions}{ids}{rows * 4}").equals(read(f"Q1,Q2\n{rows * 4}"))


@pytest.mark.parametrize(
    "rows",
    [
        "P001,34,120\nP002,51,135\nP003,29,118\n",
        "ann,1.5,2.5\nbob,3.5,0.5\neve,2.5,4\n",
        "1001,34,120\n1002,51,135\n1003,29,118\n",
        "P001,yes,red\nP002,no,red\nP003,yes,blue\n",
        "2020-01-01,3.5,2\n2020-01-02,1.5,4\n2020-01-03,1,2\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_names(rows):
    with pytest.raises(MGraphError, match=r"no header.*`header_row`"):
        read(rows)
    assert len(read(rows, header_row=0)) == 3


@pytest.mark.parametrize("header", ["country,2019,2020", "0,1,2", "id,2020-01-01,2020-02-01"])
def test_numbers_can_be_names(header):
    assert list(read(f"{header}\n1,3.5,2\n2,1.5,4\n3,1,2\n")) == header.split(",")


@pytest.mark.parametrize("gap", ["", "\n", ",,\nSummary,,\n"])
def test_summaries_below_a_table_of_numbers(gap):
    rows = "id,a,b\n1,1.5,3\n2,2.5,1\n3,5,5\n"
    found = read(f"{rows}{gap}Mean,3,3\nSD,1.8,2\n\nSource: the registry\n")
    assert found.astype(float).equals(read(rows).astype(float))


def test_na_is_a_country_where_it_is_typed_as_text():
    text = '"","place","x"\n"1","NA",1\n"2",NA,NA\n"3","ZA",3\n'
    assert cells(read(text)["place"]) == ["NA", None, "ZA"]
    assert cells(read("place,x\nNA,1\n,2\nZA,3\n")["place"]) == [None, None, "ZA"]
    assert cells(read('"place","x"\n"NA","NA"\n"ZA","3"\n')["place"]) == [None, "ZA"]
    frame = pd.DataFrame({"place": ["NA", "", "ZA"], "x": [1, 2, 3]})
    for name, write in ("t.dta", pyreadstat.write_dta), ("t.sav", pyreadstat.write_sav):
        write(frame, name)
        assert cells(mgraph.read_table(name)["place"]) == ["NA", None, "ZA"]


def test_impute_keeps_na_limits_and_units_as_written(rng):
    rows = [f"{rng.choice(['NA', 'ZA'])},{rng.integers(1, 99)}%,{n + 1.5}" for n in range(40)]
    rows[0], rows[1] = "NA,12%,<0.5", ",,7.25"
    Path("t.csv").write_text("\n".join(["place,share,level", *rows]))
    command = "impute t.csv --levels place=NA,ZA --m 1 --out out.csv"
    CliRunner().invoke(app, command, catch_exceptions=False)
    _, first, filled, *others = Path("out.csv").read_text().splitlines()
    assert [first, *others] == [rows[0], *rows[2:]]
    assert filled[:3] in ("NA,", "ZA,")


def test_spss_measures_give_the_kinds_of_numbers(rng):
    frame = pd.DataFrame(rng.integers(1, [7, 15, 6, 400], (300, 4)), columns=list("abcd"))
    measures = {"a": "nominal", "b": "ordinal", "c": "scale", "d": "nominal", "id": "scale"}
    pyreadstat.write_sav(frame.assign(id=range(300)), "t.sav", variable_measure=measures)
    result = mgraph.discover("t.sav")
    assert [result.kinds[n] for n in "abcd"] == ["nominal", "ordinal", "continuous", "continuous"]
    assert list(result.set_aside) == ["id"]


def test_spss_durations_impossible_dates_and_broken_characters():
    seconds = (datetime.date(2020, 1, 31) - datetime.date(1582, 10, 14)).total_seconds()
    frame = pd.DataFrame(
        {"took": [82 * 3600 + 720, 5], "día": [seconds, 9e15], "town": ["Jaén", "Léon"]}
    )
    pyreadstat.write_sav(frame, "t.sav", variable_format={"took": "TIME8", "día": "DATE11"})
    whole = Path("t.sav").read_bytes()
    Path("t.sav").write_bytes(whole.replace("Léon".encode(), b"L\xffeon"))
    data = mgraph.read_table("t.sav")
    assert cells(data["took"]) == [pd.Timedelta(hours=82, minutes=12), pd.Timedelta(seconds=5)]
    assert cells(data["día"]) == [pd.Timestamp("2020-01-31"), None]
    assert cells(data["town"]) == ["Jaén", "L\ufffdeon"]
    assert {"broken-text", "impossible-dates"} <= codes(data)


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_files_with_several_members_or_no_end(version):
    longer = pd.concat([TABLE.assign(Z=1.25)] * 10, ignore_index=True)
    for name, frame in ("FIRST", TABLE), ("SECOND", longer):
        pyreadstat.write_xport(frame, name, table_name=name, file_format_version=version)
    first, second = Path("FIRST").read_bytes(), Path("SECOND").read_bytes()
    Path("t.xpt").write_bytes(first + second[240:])
    with pytest.raises(MGraphError, match="`sheet`: 'FIRST', 'SECOND'"):
        mgraph.read_table("t.xpt")
    assert mgraph.read_table("t.xpt", sheet="FIRST").equals(TABLE)
    assert mgraph.read_table("t.xpt", sheet="SECOND").equals(longer)
    for lost in 24, 333, 400, *[240] * (version == 8):
        Path("t.xpt").write_bytes(second[:-lost])
        with pytest.raises(MGraphError, match="cut short"):
            mgraph.read_table("t.xpt")


def test_a_sas_format_with_a_width_finds_its_labels():
    packed = Path(__file__).parents[1] / "samples" / "survey.sas7bcat.gz"
    Path("formats.sas7bcat").write_bytes(gzip.decompress(packed.read_bytes()))
    frame = pd.DataFrame({"health": [3.0, 1.0], "x": [1.0, 2.0]})
    pyreadstat.write_xport(frame, "t.xpt", variable_format={"health": "HEALTH8."})
    assert cells(mgraph.read_table("t.xpt")["health"]) == ["good", "poor"]


def test_merged_cells_and_durations_in_a_sheet():
    book, hours = openpyxl.Workbook(), [1.5, 82.2, 26]
    for row in (
        ["A study"],
        ["site", "before", "after", "took"],
        ["north", 1, 2, datetime.timedelta(hours=hours[0])],
        [None, 5, None, datetime.timedelta(hours=hours[1])],
        ["south", 3, 4, datetime.timedelta(hours=hours[2])],
    ):
        book.active.append(row)
    for cells_merged in "A1:D1", "A3:A4", "B4:C4":
        book.active.merge_cells(cells_merged)
    book.save("t.xlsx")
    assert mgraph.read_table("t.xlsx").to_dict("list") == {
        "site": ["north", "north", "south"],
        "before": [1, 5, 3],
        "after": [2, 5, 4],
        "took": [pd.Timedelta(minutes=round(60 * h)) for h in hours],
    }


def test_parquet_dates_outside_the_range_of_nanoseconds():
    days = [datetime.datetime(1500, 3, 1), datetime.datetime(9999, 12, 31)]
    table = pa.table({"day": pa.array(days, pa.timestamp("us")), "x": [1, 2]})
    pyarrow.parquet.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True)
    assert mgraph.read_table("t.parquet")["day"].tolist() == days


def test_a_falling_order_of_numbers_in_parquet():
    """The file holds the order only in `attrs`. Without that, the guess is a warning."""
    read("grade,x\n1,1\n3,2\n2,4\n", levels={"grade": [3, 2, 1]}).to_parquet("t.parquet")
    assert mgraph.read_table("t.parquet")["grade"].cat.categories.tolist() == [3, 2, 1]
    pd.DataFrame({"grade": pd.Categorical([1, 3, 2], [3, 2, 1], True)}).to_parquet("t.parquet")
    assert "order-not-stored" in codes(mgraph.read_table("t.parquet"))
    stated = mgraph.read_table("t.parquet", levels={"grade": [3, 2, 1]})
    assert stated["grade"].cat.codes.tolist() == [2, 0, 1]
    assert "order-not-stored" not in codes(stated)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip", "t.por", "parts"])
def test_packed_and_portable_files_and_folders(name):
    if name == "t.por":
        pyreadstat.write_por(TABLE, name)
    elif name == "parts":
        TABLE.assign(wave=[1, 1, 2, 2]).to_parquet(name, partition_cols=["wave"])
        Path(name, "_SUCCESS").touch()
        assert mgraph.read_table(name)["wave"].tolist() == [1, 1, 2, 2]
    else:
        TABLE.to_csv(name, index=False)
    assert mgraph.read_table(name, columns=["X", "Y"]).equals(TABLE)


def test_a_table_is_chosen_from_a_zip_archive():
    TABLE.to_stata("b.dta", write_index=False)
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("README.txt", "About the study")
        archive.writestr("__MACOSX/._b.dta", "")
        archive.write("b.dta")
    assert mgraph.read_table("t.zip").equals(TABLE)
    with zipfile.ZipFile("t.zip", "a") as archive:
        archive.writestr("data/a.csv", "a,b\n1,2\n")
    with pytest.raises(MGraphError, match="2 tables"):
        mgraph.read_table("t.zip")
    assert list(mgraph.read_table("t.zip", sheet="data/a.csv")) == ["a", "b"]


def test_the_command_takes_a_triangle_of_correlations():
    Path("t.csv").write_text(",a,b,c\na,1\nb,.6,1\nc,.36,.6,1\n")
    command = "discover t.csv --sample-size 500 --test fisherz --out r.json"
    CliRunner().invoke(app, command, catch_exceptions=False)
    result = mgraph.load("r.json")
    assert (result.rows, len(result.edges)) == (500, 2)
    assert not result.graph.is_adjacent("a", "c")
    rows = mgraph.read_table("t.csv", sample_size=500)
    np.testing.assert_allclose(rows.cov(), [[1, 0.6, 0.36], [0.6, 1, 0.6], [0.36, 0.6, 1]])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal.")
def test_nothing_is_left_when_a_write_is_terminated(tmp_path):
    program = (
        "import os, signal, time\nfrom mgraph.io.files import replacing\n"
        "with replacing('out.csv') as scratch:\n"
        "    scratch.write_text('rows'); os.kill(os.getpid(), signal.SIGTERM); time.sleep(9)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
