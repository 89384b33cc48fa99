import json
from pathlib import Path

import mgraph_datasets
import pandas as pd
import pytest
from helpers import assert_same, linear

import mgraph
from mgraph import MGraphError
from mgraph.report.caveats import assumptions
from mgraph.report.methods import methods_paragraph

SAVED = Path(__file__).parents[1] / "saved"


def test_nhefs_makes_sense_and_survives_saving(tmp_path):
    data, knowledge = mgraph_datasets.load("nhefs")
    assert data[["hbp", "diabetes", "alcoholfreq", "marital"]].isna().sum().tolist() == [
        791,
        791,
        5,
        1,
    ]
    result = mgraph.discover(data, knowledge=knowledge)
    assert {("sex", "ht"), ("age", "death"), ("education", "income")} <= set(result.graph.arrows)
    assert result.gates["pregnancies"] == ["sex is 'male'"]
    assert not mgraph.violated_knowledge(result.graph, knowledge)
    result.save(tmp_path / "result.json")
    assert_same(mgraph.load(tmp_path / "result.json"), result)


def test_numbered_columns_and_edges_with_no_evidence_survive_saving(rng, tmp_path):
    data = linear(rng, 200, a={}, b={"a": 1}).set_axis([1, 2], axis=1).assign(c=0)
    result = mgraph.discover(data, knowledge=mgraph.Knowledge(required=[("c", 1)]))
    result.save(tmp_path / "result.json")
    assert_same(mgraph.load(tmp_path / "result.json"), result)


@pytest.mark.parametrize(("version", "mark"), [(1, "-->"), (2, "o->"), (3, "-->")])
def test_each_saved_format_opens_whole(tmp_path, version, mark):
    result = mgraph.load(path := SAVED / f"format-{version}.json")
    assert result.graph.mark("x", "w") == mark
    result.save(tmp_path / "again.json")
    result.save(tmp_path / "report.html")
    again, saved = (json.loads(p.read_text()) for p in (tmp_path / "again.json", path))
    strengths = [edge.pop("strength") for edge in again["edges"]] if version < 3 else []
    assert not any(strengths)
    if version < 3:
        added = {"disputed", "untested"}
        again["notes"] = [note["text"] for note in again["notes"] if note["code"] not in added]
    assert all(again[key] == value for key, value in saved.items() if key != "version")


def test_the_notes_of_an_old_format_get_the_codes_that_its_report_needs():
    result = mgraph.load(SAVED / "format-2.json")
    by_code = {note.code: note for note in result.notes}
    assert by_code["imputer-assumptions"] in assumptions(result)
    assert by_code["resamples"] in methods_paragraph(result)


def test_an_old_format_warns_of_its_disputed_and_untested_pairs():
    warnings = mgraph.load(SAVED / "format-1.json").warnings
    assert [(note.code, note.columns) for note in warnings] == [
        ("disputed", ("z", "x")),
        ("untested", ("asked", "follow")),
    ]
    assert not mgraph.load(SAVED / "format-2.json").warnings


def test_names_stay_text(rng, tmp_path):
    data = linear(rng, 200, a={}, b={"a": 1}).set_axis(["=1+1", "소득\x1b[31m"], axis=1)
    result = mgraph.discover(data)
    result.save(tmp_path / "edges.csv")
    assert pd.read_csv(tmp_path / "edges.csv")["source"].tolist() == ["'=1+1"]
    assert "소득" in result.summary()
    assert "\x1b" not in result.summary()


def test_a_failed_write_leaves_the_old_file(rng, tmp_path, monkeypatch):
    def interrupted(self, path, **options):
        Path(path).write_text("half")
        raise KeyboardInterrupt

    result = mgraph.discover(linear(rng, 100, a={}, b={"a": 1}))
    (tmp_path / "edges.csv").write_text("old")
    monkeypatch.setattr(pd.DataFrame, "to_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        result.save(tmp_path / "edges.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target", "not a saved mgraph result"),
        ("[]", "not a saved mgraph result"),
        ('{"format": "mgraph-result", "version": 1}', "not a saved mgraph result"),
        ('{"format": "mgraph-result", "version": 99}', "Upgrade mgraph"),
    ],
)
def test_other_files_do_not_load(tmp_path, text, message):
    (tmp_path / "file.json").write_text(text)
    with pytest.raises(MGraphError, match=message):
        mgraph.load(tmp_path / "file.json")
