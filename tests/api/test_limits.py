"""Sizes that are refused, runs that are stopped, threads, and the cache of compiled kernels."""

import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
import threadpoolctl
from helpers import assert_same, hide, linear

import mgraph
from mgraph import MGraphError
from mgraph.search import grow_shrink
from mgraph.table import table


def test_too_many_levels_are_refused(rng):
    data = pd.DataFrame({"code": np.arange(30_003) // 3, "x": rng.normal(size=30_003)})
    with pytest.raises(MGraphError, match="'code' has 10,001 levels, and the limit is 10,000"):
        mgraph.discover(data, kinds={"code": "nominal"})


def test_too_many_dummies_are_refused(rng):
    data = pd.DataFrame(rng.integers(0, 64, (600, 170))).astype("category")
    with pytest.raises(MGraphError, match="features, counting a nominal column's dummies"):
        mgraph.discover(data, kinds=dict.fromkeys(data, "nominal"))


def test_a_table_beyond_the_machines_memory_is_refused(rng, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**28))
    with pytest.raises(MGraphError, match="GB of memory"):
        mgraph.discover(rng.normal(size=(50, 2000)))


@pytest.mark.parametrize(
    "options", [{"search": "pc"}, {"search": "fci"}, {"search": "boss", "restarts": 10**9}]
)
def test_ctrl_c_stops_a_search_and_its_threads(rng, options, request):
    # A shell's background job ignores SIGINT, and this search would then run for days.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    dense = rng.normal(size=(20_000, 1)) + 0.5 * rng.normal(size=(20_000, 40))
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        mgraph.discover(
            dense, n_jobs=3, progress=lambda _: signal.raise_signal(signal.SIGINT), **options
        )
    assert threading.active_count() <= threads


def test_a_search_keeps_blas_to_one_thread_and_then_restores_it(rng):
    def blas_threads():
        pools = threadpoolctl.threadpool_info()
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    data, during = linear(rng, 200, a={}, b={"a": 1}), set()
    mgraph.discover(data, search="pc")
    before = blas_threads()
    mgraph.discover(data, search="pc", progress=lambda _: during.update(blas_threads()))
    assert (during, blas_threads()) == ({1}, before)


@pytest.mark.parametrize("options", [{}, {"search": "fci"}, {"missing": "mvpc"}])
@pytest.mark.parametrize("columns", ["continuous", "mixed"])
def test_one_seed_gives_one_answer_on_any_number_of_threads(options, columns):
    data = mgraph.simulate(10, 3000, mechanism="mnar", columns=columns, seed=3).data
    first, *others = (mgraph.discover(data, n_jobs=jobs, **options) for jobs in (1, 2, 5))
    for other in others:
        assert_same(other, first)


def test_a_long_table_is_screened_on_a_sample(rng, monkeypatch):
    data = linear(rng, 20_000, age={}, x={}, y={"x": 1}, young={"y": 1})
    data["y"] = hide(rng, data["y"], data["x"] < 0)
    data["young"] = data["young"].where(data["age"] < 1)
    whole = mgraph.discover(data, missing="mvpc")
    monkeypatch.setattr(table, "SAMPLED_ROWS", 4000)
    sampled = mgraph.discover(data, missing="mvpc")
    assert sampled.missingness_causes == {"y": ["x"], "young": ["age"]}
    assert (sampled.gates, sampled.graph) == (whole.gates, whole.graph)
    assert "Causes of missingness were sought in 4,000 of the rows." in sampled.notes


def test_order_search_is_the_same_when_its_memory_overflows(monkeypatch):
    data, empty = mgraph.simulate(15, mechanism="none", degree=4).data, grow_shrink.Families.empty

    def tiny(*constraints):
        families = empty(*constraints)
        return families._replace(steps=families.steps[:16], changes=families.changes[:64])

    roomy = mgraph.discover(data)
    monkeypatch.setattr(grow_shrink.Families, "empty", tiny)
    assert_same(mgraph.discover(data), roomy)


@pytest.fixture
def package(tmp_path):
    """Two kernels in two files, and a way to call the outer one in a new process."""
    folder = tmp_path / "mgraph_example"
    folder.mkdir()
    template = "import mgraph\n{}\n@mgraph.kernel\ndef {}():\n    return {}\n"
    outer = template.format("from mgraph_example.callee import inner", "outer", "inner()")
    (folder / "__init__.py").write_text(outer)

    def run(value, **variables):
        (folder / "callee.py").write_text(template.format("", "inner", value))
        line = [sys.executable, "-B", "-c", "import mgraph_example as e; print(e.outer())"]
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
        done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout.strip(), "Compiling kernels" in done.stderr

    return folder, run


def test_kernels_compile_once_and_again_when_a_callee_changes(package):
    _, run = package
    assert [run(1), run(1), run(2)] == [("1", True), ("1", False), ("2", True)]


def test_kernels_work_with_no_folder_to_write_to(package):
    folder, run = package
    # A file in the folder's place stops every user, root too.
    (blocked := folder / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    assert run(1, **homes) == ("1", True)


@pytest.mark.parametrize("search", ["pc", "fci"])
def test_knowledge_holds_in_a_dense_graph_that_time_ran_out_for(rng, search):
    dense = pd.DataFrame(rng.normal(size=(2000, 1)) + 0.5 * rng.normal(size=(2000, 150)))
    knowledge = mgraph.Knowledge(tiers=[range(50), range(50, 100), range(100, 150)])
    mgraph.discover(dense[[0, 1, 2, 3]], search=search)
    result = mgraph.discover(dense, search=search, knowledge=knowledge, time_limit=1)
    assert result.partial
    assert len(result.edges) > 10_000
    assert all(mark[-1] == ">" for a, b, mark in result.graph.edges if a // 50 != b // 50)
    assert not mgraph.violated_knowledge(result.graph, knowledge)
