import subprocess
import sys

import pandas as pd
import pytest
from helpers import linear

import mgraph
from mgraph._runtime import progress
from mgraph.cli import main


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    """Run a command in an empty folder; give its exit code or message, and its output."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["mgraph", *command.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr()

    return run


def test_the_example(run):
    code, output = run("discover --example nhefs")
    assert code == 0
    assert "sex --> ht" in output.out
    assert "never observed where sex is 'male'" in output.out


def test_options_mirror_the_python_names(run, rng):
    data = linear(rng, 500, a={}, b={"a": 1}, c={"b": 1}, d={}, unused={})
    data["e"] = rng.choice(["lo", "mid", "hi", "refused"], 500)
    data.loc[:30, "a"] = -99
    data.to_csv("data.csv", index=False)
    code, _ = run(
        "discover data.csv --columns a,b,c,d,e --missing-codes -99 --missing-codes e=refused "
        "--levels e=lo,mid,hi --kinds d=continuous --tier a --tier b,c --required d,c "
        "--forbidden c,b --missing drw --alpha 0.05 --colliders majority --max-depth 2 --n-jobs 1 "
        "--out edges.csv --out result.json"
    )
    result = mgraph.load("result.json")
    assert code == 0
    assert {("a", "b"), ("b", "c"), ("d", "c")} <= set(result.graph.arrows)
    assert (result.kinds["e"], list(result.missing_cells)) == ("ordinal", ["a", "e"])
    assert (result.options["missing"], result.options["alpha"]) == ("drw", 0.05)
    assert list(pd.read_csv("edges.csv")) == list(result.edges)


def test_long_runs_show_progress(run, monkeypatch):
    assert "tests so far" not in run("discover --example nhefs --columns age,sbp")[1].err
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    assert "tests so far" in run("discover --example nhefs")[1].err
    assert "tests so far" not in run("discover --example nhefs --no-progress")[1].err
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "━" in run("discover --example nhefs")[1].err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("discover", "Give either a file"),
        ("discover absent.csv", "Cannot read absent.csv"),
        ("discover --example nhef", "Did you mean 'nhefs'"),
        ("discover data.csv --tier X1,Y2", "Unknown column in the knowledge"),
        ("discover data.csv --kinds X1", "needs a name"),
        ("discover data.csv --out data.csv", "is the input file"),
        ("discover data.csv --out graph.docx", "Unknown suffix"),
        ("discover data.csv --out nowhere/edges.csv", "a folder that exists"),
        ("benchmark --rows many", "rows must be a whole number"),
        ("benchmark --methods mvcp", "Did you mean 'mvpc'"),
    ],
)
def test_errors_are_one_line(run, command, message):
    assert run("simulate --variables 4 --rows 50 --out data.csv")[0] == 0
    assert message in run(command)[0]


def test_an_error_ends_the_process_with_no_traceback(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n1,inf\n2,3\n")
    command = [sys.executable, "-m", "mgraph", "discover", "data.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("mgraph: Column 'b' is infinite")
    assert "Traceback" not in done.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, mgraph.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_simulate_writes_the_table_and_its_truth(run):
    assert run("simulate --variables 6 --rows 80 --seed 3 --out t.csv --truth g.csv")[0] == 0
    simulation = mgraph.simulate(6, 80, seed=3)
    pd.testing.assert_frame_equal(mgraph.read_table("t.csv"), simulation.data)
    assert len(pd.read_csv("g.csv")) == len(simulation.mgraph.graph.edges)


def test_benchmark_writes_a_table_and_a_plot(run, tmp_path):
    code, output = run("benchmark --paper --variables 6 --rows 100,300 --graphs 1 --out results")
    assert code == 0
    summary = pd.read_csv("results/summary.csv")
    assert {"listwise", "testwise", "ideal", "target", "causal-learn-mvpc"} <= set(
        summary["method"]
    )
    assert len(summary) == 2 * 2 * 8
    assert "6 variables, MNAR, 300 rows" in output.out
    assert (tmp_path / "results" / "benchmark.png").read_bytes().startswith(b"\x89PNG")


def test_impute_keeps_observed_cells_as_written(run, rng, tmp_path):
    rows = [
        f"{i:04},{rng.normal():.2f},{rng.integers(20, 70)},{rng.choice(['=a', 'b'])}"
        for i in range(60)
    ]
    rows[3] = "0003,NA,,"
    (tmp_path / "data.csv").write_text("\n".join(["id,x,age,group", *rows]))
    assert run("impute data.csv --m 3 --imputer chained --option thin=2 --out all.csv")[0] == 0
    assert run("impute data.csv --m 3 --imputer chained --option thin=2 --out t{}.csv")[0] == 0
    header, *lines = (tmp_path / "t2.csv").read_text().splitlines()
    assert [line for line in lines if line[:4] != "0003"] == [
        r.replace("=", "'=") for r in rows if r[:4] != "0003"
    ]
    assert lines[3].split(",")[2].isdigit()
    together = (tmp_path / "all.csv").read_text().splitlines()
    assert [together[0], *together[61:121]] == [
        f"imputation,{header}",
        *(f"2,{line}" for line in lines),
    ]
    assert (
        "by em(ridge=2)"
        in run("discover data.csv --columns x,age --imputer em --option ridge=2")[1].out
    )


def test_plugins_are_listed(run):
    code, output = run("plugins")
    assert code == 0
    assert {"mcmc", "forest", "fisherz"} <= set(output.out.split())
    assert "BROKEN" not in output.out
