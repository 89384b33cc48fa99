"""mgraph shares a process with other code, and runs under the limits of other machines."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numba
import numpy as np
import plain_python_runs
import pytest
import typer.core
from threadpoolctl import threadpool_info

import mgraph
from mgraph import cli
from mgraph._runtime import memory
from mgraph.table.table import Table


def run_python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_callers_own_numba_functions_compile(rng, capsys):
    mgraph.discover(rng.normal(size=(50, 2)))
    capsys.readouterr()
    made = {}
    exec("def double(x): return 2 * x", made)  # A generated function has no module.
    assert numba.njit(made["double"])(2) == 4
    assert not capsys.readouterr().err


def test_without_the_compiler_the_answers_are_the_same():
    script = plain_python_runs.__file__
    plain = json.loads(run_python("-W", "error::RuntimeWarning", script, NUMBA_DISABLE_JIT="1"))
    for (edges, p_values), expected in zip(plain, plain_python_runs.answers(), strict=True):
        assert edges == expected[0]
        np.testing.assert_allclose(p_values, expected[1], rtol=1e-3)


def test_overlapping_calls_restore_the_threads_of_blas(rng):
    data = rng.normal(size=(50, 2))
    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    def blas_threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    def run(began, may_end):
        def test(x, y, given):
            began.set()
            assert may_end.wait(60)
            during.append(min(blas_threads()))
            return 0.5

        mgraph.ci_test(data, 0, 1, test=test)

    during = []
    before = blas_threads()
    if min(before, default=1) == 1:
        pytest.skip("BLAS has one thread here in any case.")
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(run, first_began, second_began)
        assert first_began.wait(60)
        second = pool.submit(run, second_began, first_ended)
        first.result()
        first_ended.set()
        second.result()
        assert (during, blas_threads()) == ([1, 1], before)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
def test_a_table_beyond_ulimit_is_refused():
    script = """if True:
        import resource, mgraph, numpy as np, psutil
        data = np.random.default_rng(0).normal(size=(400, 4000))
        data[::7, 0] = np.nan
        mgraph.discover(data[:, :3])
        cap = psutil.Process().memory_info().vms + 2**29
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for run in lambda: mgraph.discover(data), lambda: mgraph.impute(data[:, :100], m=5000):
            try:
                run()
            except mgraph.MGraphError as error:
                print(error)
    """
    searching, imputing = run_python("-c", script).splitlines()
    assert "(ulimit) leaves 0." in searching
    assert "fewer imputations than m=5000" in imputing


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has cgroups.")
@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "1000000"}),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "1000000"}),
        ("4:memory:/docker/a1\n0::/", {"memory/memory.limit_in_bytes": "1000000"}),
    ],
)
@pytest.mark.parametrize("run", [mgraph.discover, mgraph.impute])
def test_a_table_beyond_a_containers_cap_is_refused(
    rng, tmp_path, monkeypatch, run, membership, files
):
    for name, text in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "cgroup")
    with pytest.raises(mgraph.MGraphError, match="container or job"):
        run(rng.normal(size=(300, 400)))


@pytest.mark.parametrize("run", [mgraph.discover, mgraph.impute])
def test_memory_that_runs_out_later_is_a_plain_error(rng, monkeypatch, run):
    monkeypatch.setattr(Table, "__init__", lambda *_: np.empty(2**58))
    with pytest.raises(mgraph.MGraphError, match="ran out of memory"):
        run(rng.normal(size=(50, 2)))


def test_windows_does_not_expand_a_wildcard_argument(tmp_path, monkeypatch, capsys):
    (tmp_path / "table.csv").write_text(
        "a,b\n" + "".join(f"{n % 7},{n % 5 or 't*'}\n" for n in range(50))
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["mgraph", "audit", "table.csv", "--missing-codes", "t*"])
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    assert not stopped.value.code
    assert "10.0% of cells missing" in capsys.readouterr().out
