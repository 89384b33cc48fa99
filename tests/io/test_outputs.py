"""What the commands write: names stay text, and an interruption leaves no half of a file."""

import json
import re
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import hide, linear
from typer.testing import CliRunner

import mgraph
from mgraph import MGraphError
from mgraph.cli import app
from mgraph.report.output import AUDIT_SUFFIXES, SUFFIXES

SCRIPT, QUOTE, FORMULA, MATHS, KOREAN = NAMES = ["<script>", 'a"b', "=1+1", "$x$", "소득"]
IN_A_SHEET = {SCRIPT, QUOTE, f"'{FORMULA}", MATHS, KOREAN}

# A machine may have no Korean font.
pytestmark = pytest.mark.filterwarnings("ignore:.*font")


@pytest.fixture(autouse=True)
def table(rng, tmp_path, monkeypatch):
    """A confounded exposure, in t.csv: the formula causes both the maths and the Korean."""
    monkeypatch.chdir(tmp_path)
    data = linear(rng, 600, a={}, b={}, c={"a": 1, "b": 1}, d={"c": 1}, e={"c": 1, "d": 0.7})
    data["e"] = hide(rng, data["e"], data["a"] < -0.5)
    data.set_axis(NAMES, axis=1).to_csv("t.csv", index=False)


def invoke(command, *more):
    return CliRunner().invoke(app, [*command.split(), *more], catch_exceptions=False)


def run(command, *more):
    outcome = invoke(command, *more)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def outs(suffixes):
    return [f"--out=out{suffix}" for suffix in suffixes]


def text_of(name):
    return Path(name).read_text("utf-8")


def ends_in(name):
    return set(pd.read_csv(name)[["source", "target"]].to_numpy().ravel())


def svg_texts(markup):
    return {text.text for text in ElementTree.fromstring(markup).findall(".//{*}text")}


def figures_in(page):
    return [svg_texts(svg) for svg in re.findall(r"<svg.*?</svg>", page, re.S)]


@pytest.mark.parametrize("search", ["pc", "fci"])
def test_names_stay_text_in_every_output_of_discover(search):
    printed = run(f"discover t.csv --search {search} --bootstrap 2 --n-jobs 1", *outs(SUFFIXES))
    assert all(name in printed for name in NAMES)
    result = mgraph.load("out.json")
    assert result.graph.nodes == NAMES
    assert {*result.stability["source"], *result.stability["target"]} == set(NAMES)
    assert ends_in("out.csv") == IN_A_SHEET
    assert not pd.read_csv("out.csv")["given"].dropna().str.startswith("=").any()
    for suffix in (".graphml", ".dagitty", ".tetrad", ".txt"):
        assert mgraph.read_graph(f"out{suffix}") == result.graph
    for suffix in (".dot", ".gv"):
        assert all(json.dumps(n, ensure_ascii=False) in text_of(f"out{suffix}") for n in NAMES)
    assert svg_texts(text_of("out.svg")) > set(NAMES)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    assert Path("out.pdf").read_bytes().startswith(b"%PDF")

    page = text_of("out.html")
    assert page.count("<script") == page.count("</script>") == 1  # The report's own.
    graph, missingness, *_ = figures_in(page)
    assert graph > set(NAMES)
    assert missingness > {*NAMES, f"R_{KOREAN}"}


def test_names_stay_text_in_an_audit():
    printed = run("audit t.csv", *outs(AUDIT_SUFFIXES))
    assert all(name in printed for name in NAMES)
    assert text_of("out.txt") == printed
    assert [entry["column"] for entry in json.loads(text_of("out.json"))["columns"]] == NAMES
    assert set(pd.read_csv("out.csv").iloc[:, 0]) == IN_A_SHEET
    assert SCRIPT not in text_of("out.html")
    assert "&lt;script&gt;" in text_of("out.html")


@pytest.mark.parametrize(("out", "written"), [("all.csv", "all.csv"), ("{}.csv", "2.csv")])
def test_names_stay_text_in_imputed_tables(out, written):
    run(f"impute t.csv --m 2 --out {out}")
    assert set(pd.read_csv(written).dropna(axis=1)) - {"imputation"} == IN_A_SHEET


def test_sweep_has_a_column_for_each_setting():
    printed = run("sweep t.csv --alphas 0.01,0.05 --strategies testwise,mvpc --out out.csv")
    settings = ["testwise 0.01", "testwise 0.05", "mvpc 0.01", "mvpc 0.05"]
    assert list(pd.read_csv("out.csv")) == ["source", "target", "share", *settings]
    assert ends_in("out.csv") == IN_A_SHEET
    assert all(name in printed for name in [*NAMES, *settings])


def test_self_masking_shows_the_edges_that_change():
    printed = run(f"self-masking t.csv --column {KOREAN} --shifts=-3,3 --m 3 --out out.csv")
    assert list(pd.read_csv("out.csv")) == ["source", "target", "-3.0", "0.0", "3.0"]
    assert {SCRIPT, KOREAN} <= ends_in("out.csv") <= IN_A_SHEET
    assert KOREAN in printed
    assert run(f"self-masking t.csv --column {KOREAN} --shifts 0 --m 3") == "No edge changes.\n"


def test_a_sweep_says_when_it_is_partial_or_empty():
    sweep = "sweep t.csv --alphas 0.01 --strategies testwise"
    assert "PARTIAL" in run(sweep, "--max-depth=0")
    assert run(sweep, f"--columns={SCRIPT},{QUOTE}") == "No setting finds an edge.\n"


@pytest.mark.parametrize("suffix", [".json", ".dagitty", ".tetrad", ".graphml"])
def test_adjust_reads_what_discover_saves(suffix):
    run(f"discover t.csv --search pc --required {MATHS},{KOREAN} --out out{suffix}")
    adjust = f"adjust out{suffix} --outcome {KOREAN} --exposure"
    assert run(adjust, MATHS) == f"Adjust for {FORMULA}.\n"
    assert run(adjust, QUOTE) == "Adjust for nothing.\n"
    assert run(adjust, MATHS, f"--exclude={FORMULA}").startswith("No valid adjustment set.")


def test_adjust_takes_numbered_nodes_and_a_kind():
    mgraph.write_graph(mgraph.Graph([(0, 1), (0, 2), (1, 2)]), "g.graphml")
    adjust = "adjust g.graphml --exposure 1 --outcome 2"
    assert run(adjust) == "Adjust for 0.\n"
    assert "not visible" in run(adjust, "--kind=mag")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("discover t.csv --scheduler nowhere", "--bootstrap, which is not given"),
        ("discover t.csv --bootstrap 1", "resamples must be"),
        ("discover t.csv --out g.htm", "Did you mean '.html'"),
        ("discover t.csv --out t.csv", "t.csv"),
        ("sweep t.csv --alphas low", "--alphas"),
        ("sweep t.csv --alphas 2", "alpha must be"),
        ("sweep t.csv --alpha 0.05", "takes lists"),
        ("sweep t.csv --strategies test-wise", "Did you mean 'testwise'"),
        ("sweep t.csv --out s.html", "'.html'"),
        ("self-masking t.csv --column $x", r"Did you mean '\$x\$'"),
        ("self-masking t.csv --column =1+1", "none of its cells is missing"),
        ("self-masking t.csv --column 소득 --shifts up", "--shifts"),
        ("self-masking t.csv --column 소득 --missing testwise", "imput"),
        ("adjust absent.json --exposure x --outcome y", "Cannot read absent.json"),
        ("adjust t.csv --exposure x --outcome y", "suffix for t.csv"),
        ("adjust g.dagitty --exposure xx --outcome y", "Did you mean 'x'"),
        ("adjust g.dagitty --exposure x --outcome y --kind dags", "Did you mean 'dag'"),
    ],
)
def test_bad_commands_name_the_cause_and_write_nothing(command, message):
    Path("g.dagitty").write_text("dag { x -> y }")
    before = files()
    with pytest.raises(MGraphError, match=message):
        invoke(command)
    assert files() == before


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        *((f"discover t.csv --search pc --columns {QUOTE},{FORMULA}", s) for s in SUFFIXES),
        *(("audit t.csv", suffix) for suffix in AUDIT_SUFFIXES),
        ("impute t.csv --m 2", ".csv"),
        ("sweep t.csv --alphas 0.01 --strategies testwise", ".csv"),
        (f"self-masking t.csv --column {KOREAN} --shifts 0 --m 2", ".csv"),
    ],
)
def test_an_interrupted_write_keeps_the_old_file(command, suffix, monkeypatch):
    from matplotlib.figure import Figure

    def interrupt(owner, method, path_of):
        write = getattr(owner, method)

        def halfway(*arguments, **options):
            if not isinstance(path := path_of(*arguments), str | Path):
                return write(*arguments, **options)  # To memory, as for a report's figures.
            with open(path, "w") as file:
                file.write("half")
            raise KeyboardInterrupt

        monkeypatch.setattr(owner, method, halfway)

    for method in ("write_text", "write_bytes"):
        interrupt(Path, method, lambda path, *_: path)
    interrupt(pd.DataFrame, "to_csv", lambda _, path=None: path)
    monkeypatch.setattr("mgraph.io.imputations.Sheets._lines", Mock(side_effect=KeyboardInterrupt))
    interrupt(Figure, "savefig", lambda _, path: path)
    with open(f"out{suffix}", "w") as file:
        file.write("old")
    before = files()
    assert invoke(command, *outs([suffix])).exit_code == 130
    assert files() == before


@pytest.fixture
def one_skipped_exam(rng):
    """Age hides both results of an exam, and one of them hides age: only weights can undo that."""
    full = pd.DataFrame(rng.integers(0, 2, (20_000, 3)), columns=["age", "pulse", "sbp"])
    skipped = rng.random(len(full)) < np.where(full["age"], 0.6, 0.1)
    unknown = rng.random(len(full)) < np.where(full["sbp"], 0.5, 0.1)
    data = full.mask(np.column_stack([unknown, skipped, skipped]))
    return data, mgraph.discover(data, search="pc")


def test_a_shared_mechanism_is_weighted_once_in_the_formula(one_skipped_exam):
    data, result = one_skipped_exam
    assert list(map(sorted, result.missing_together)) == [["pulse", "sbp"]]
    law = result.mgraph.recoverability().formula.evaluate(data)
    assert law.tolist() == pytest.approx([1 / 8] * 8, abs=0.015)


def test_a_shared_mechanism_is_drawn(one_skipped_exam):
    from test_plots import drawn_edges

    result = one_skipped_exam[-1]
    joined = {frozenset(edge[:2]) for edge in drawn_edges(mgraph.plot_mgraph(result))}
    assert {"R_pulse", "R_sbp"} in joined
    result.save("out.html")
    assert figures_in(text_of("out.html"))[1] > {"R_pulse", "R_sbp"}
