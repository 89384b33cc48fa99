"""No row is lost on the way in, no cell is changed on the way out, and no private text leaks."""

import csv
import os
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import mgraph
from mgraph.cli import main
from mgraph.table.intake import take_in

SECRET = "zelda"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(monkeypatch):
    def run(command):
        monkeypatch.setattr(sys, "argv", ["mgraph", *command.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert not stopped.value.code

    return run


def write_rows(rows, name="t.csv"):
    if name.endswith(".xlsx"):
        pd.DataFrame(rows).to_excel(name, header=False, index=False)
    else:
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows(rows)


def read_rows(name):
    with open(name, newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("place", [1, 40, 250])
@pytest.mark.parametrize("form", ["ragged.csv", "padded.csv", "t.xlsx"])
@pytest.mark.parametrize("values", [[1.5, 2.5, 7.25], ["red", "green", "blue"]])
def test_a_remark_beside_the_table_costs_no_row(rng, place, form, values):
    table = pd.DataFrame(rng.choice(values, (260, 3)), columns=["a", "b", "c"])
    rows = [list(table), *table.to_numpy().tolist()]
    rows = [row + ["", ""] * (form != "ragged.csv") for row in rows]
    rows[place][3:] = ["check this", "ask the nurse"]
    write_rows(rows, form)
    data = mgraph.read_table(form)
    assert data.to_dict("list") == table.to_dict("list")
    assert "remarks" in {note.code for note in take_in(data).notes}


@pytest.mark.parametrize("options", [{}, {"missing": "impute", "m": 2}])
def test_no_output_holds_a_rare_label(rng, tmp_path, options):
    x = rng.normal(size=400)
    comment = rng.choice(["ok", "none"], 400).astype(object)
    data = pd.DataFrame({"x": x, "comment": comment, "flag": "ok", "mood": comment[::-1]})
    data["follow_up"] = np.where(comment == "ok", x + rng.normal(size=400), np.nan)
    data.loc[np.flatnonzero(comment == "none")[0], "comment"] = f"{SECRET} is ill"
    data.loc[3, "flag"] = data.loc[7, "mood"] = f"{SECRET} moved"
    data.loc[9, "mood"], data.loc[300:, "mood"] = "refused", None
    for found in mgraph.discover(data, **options), mgraph.audit(data):
        found.save("out.json")
        found.save("out.html")
        text = found.summary() + "".join(path.read_text("utf-8") for path in tmp_path.iterdir())
        assert "'none' or a rare label" in text
        assert SECRET not in text
        assert "'refused'" not in text


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes.")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_an_overwritten_output_keeps_its_mode(rng, tmp_path, mode):
    path = tmp_path / "out.json"
    path.write_text("old")
    path.chmod(mode)
    mgraph.discover(rng.normal(size=(30, 2))).save(path)
    assert path.stat().st_mode & 0o777 == mode
    assert mgraph.load(path).rows == 30


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.sav"])
def test_impute_keeps_every_digit_of_a_long_id(rng, run, name):
    ids = [str(10**17 + 3 * number + 1) for number in range(40)]
    frame = pd.DataFrame({"id": ids, "x": rng.normal(size=40), "y": rng.normal(size=40)})
    frame.loc[5, "id"] = ids[5] = ""
    frame.loc[9, "x"] = np.nan
    if name == "t.parquet":
        frame.assign(id=pd.array([int(i) if i else None for i in ids])).to_parquet(name)
    elif name == "t.sav":
        pyreadstat.write_sav(frame, name)
    else:
        frame.to_csv(name, index=False)
    run(f"impute {name} --m 1 --out out.csv")
    found = [row[0] for row in read_rows("out.csv")[1:]]
    assert found[:5] + found[6:] == ids[:5] + ids[6:]
    assert found[5] in ids


def test_impute_keeps_unnamed_columns_and_empty_rows(rng, run):
    rows = [[f"P{i:03}", *(f"{value:.2f}" for value in rng.normal(size=2)), ""] for i in range(40)]
    rows = [["", "x", "y", ""], *rows]
    rows[10], rows[20][3], rows[30][1] = [""] * 4, "see notes", ""
    write_rows(rows)
    run("impute t.csv --m 1 --out out.csv")
    found = read_rows("out.csv")
    assert float(found[30][1])
    found[30][1] = ""
    assert found == rows


def test_notes_keep_their_codes_through_parquet():
    write_rows([["A title"], ["a", "b"], [1.5, "?"], ["?", 2.5], [3.5, 4.5]])
    mgraph.read_table("t.csv").to_parquet("t.parquet")
    notes = take_in(pd.read_parquet("t.parquet")).notes
    assert [(note.code, note.columns) for note in notes] == [
        ("skipped-lines", ()),
        ("read-as-missing", ("a", "b")),
    ]
