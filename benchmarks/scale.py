"""Wide and tall tables, growth with the rows, and stopping. Run it idle."""

import argparse
import contextlib
import functools
import os
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds, warm

import mgraph

STRATEGIES = ("listwise", "testwise", "permc", "drw", "mvpc", "impute")
MEASURED = ("em", "mcmc", "selection", "chained")
# By default these iterate until they are as precise as the rows allow, and so more on more rows.
SAME_SWEEPS = {"em": {"max_iterations": 10}, "mcmc": {"thin": 9}, "selection": {"thin": 9}}
LEVELLED = ("ordinal-logit", "ordinal-tree", "logistic", "forest", "svm")

# A process of its own, so that the peak is of the table and the search alone.
SEARCH_IN_A_PROCESS = """
import sys, time, pandas, mgraph
from pathlib import Path
data = pandas.read_pickle(sys.argv[1])
mgraph.discover(data.iloc[:300, :12], missing=sys.argv[2])
started = time.perf_counter()
mgraph.discover(data, missing=sys.argv[2], progress=False)
peak = next(l for l in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in l)
print(time.perf_counter() - started, int(peak.split()[1]) * 1024)
"""


def in_a_process(title, data, missing, target=None):
    with tempfile.TemporaryDirectory() as folder:
        data.to_pickle(path := Path(folder) / "data.pickle")
        line = [sys.executable, "-c", SEARCH_IN_A_PROCESS, path, missing]
        taken, peak = map(float, subprocess.check_output(line).split())
    size = data.memory_usage(deep=True).sum()
    targets = f" (targets {target} s and {(4 * size + 5e8) / 1e9:.2f} GB)" if target else ""
    print(
        f"{title}, {data.shape[1]:,} × {len(data):,}: {taken:.1f} s, a peak of {peak / 1e9:.2f} GB "
        f"for a table of {size / 1e9:.2f} GB{targets}",
        flush=True,
    )


@functools.cache
def mixed(variables, rows, seed):
    return mgraph.simulate(variables, rows, mechanism="mnar", columns="mixed", seed=seed).data


def bare(seed, folder):
    if folder:
        in_a_process("NHANES", mgraph.read_table(folder / "nhanes.csv"), "auto", 15)
    for shape in [(500, 10_000), (50, 500_000)]:
        in_a_process("Mixed columns", mixed(*shape, seed), "auto", 60)


def large(seed, _):
    for shape in [(1000, 10_000), (50, 1_000_000)]:
        in_a_process("MVPC", mgraph.simulate(*shape, mechanism="mnar", seed=seed).data, "mvpc")


def commands(seed, _, rows=3000):
    """How the work of each command grows with the rows."""
    jobs = {
        "simulate": lambda data: mgraph.simulate(12, len(data), columns="mixed", seed=seed),
        "audit": mgraph.audit,
        "ci_test": lambda data: mgraph.ci_test(data, "X1", "X2", ["X3"], missing="mvpc"),
        "discover": mgraph.discover,
        "discover by PC": lambda data: mgraph.discover(data, search="pc"),
        "discover by FCI": lambda data: mgraph.discover(data, search="fci"),
        "impute": lambda data: mgraph.impute(data, m=2),
        "effect": lambda data: mgraph.effect(data, *data.select_dtypes(float).columns[:2], m=5),
        "stability": lambda data: mgraph.stability(data, resamples=4, n_jobs=1),
    }
    for name, job in jobs.items():
        with warnings.catch_warnings(action="ignore"):
            job(mixed(12, rows, seed))
            before, after = (warm(job, mixed(12, count, seed)) for count in (rows, 10 * rows))
        print(
            f"{name}: {rows:,} rows {before:.2g} s, ten times the rows {after / before:.1f}× "
            "(target 12)",
            flush=True,
        )


def per_test(data, missing):
    counts = []
    taken = seconds(
        mgraph.discover,
        data,
        search="pc",
        missing=missing,
        progress=lambda p: counts.append(p.tests),
    )
    return taken / (1 if missing == "impute" else counts[-1])


def per_table(data, name):
    imputer = mgraph.get_imputer(name, **SAME_SWEEPS.get(name, {}))
    with warnings.catch_warnings(action="ignore"):
        return seconds(mgraph.impute, data, imputer=imputer, m=2)


def growth(seed, _):
    def tables(rows, variables, **options):
        return [mgraph.simulate(variables, n, seed=seed, **options).data for n in (rows, 10 * rows)]

    measured = tables(10_000, 20, mechanism="mnar")
    levelled = tables(2000, 6, mechanism="mar", columns="discrete")
    work = [(per_test, name, measured) for name in STRATEGIES]
    work += [(per_table, name, measured) for name in MEASURED]
    work += [(per_table, name, levelled) for name in LEVELLED]
    for cost, name, (short, long) in work:
        before, after = (min(cost(data, name) for _ in range(3)) for data in (short, long))
        print(
            f"{name}: {len(short):,} rows {before:.2g} s, ten times the rows {after / before:.1f}×"
        )


def until_interrupted(after, function, *args, **options):
    threading.Timer(after, os.kill, [os.getpid(), signal.SIGINT]).start()
    with contextlib.suppress(KeyboardInterrupt):
        function(*args, **options)
        raise RuntimeError("It finished before Ctrl-C.")


def stopping(seed, _, after=3):
    """How late a search ends, on tables that would take it far longer."""
    rng = np.random.default_rng(seed)

    def dense(rows, columns, missing=0.0):
        data = rng.normal(size=(rows, 1)) + 0.5 * rng.normal(size=(rows, columns))
        return np.where(rng.random(data.shape) < missing, np.nan, data)

    holed = dense(20_000, 60, 0.2)
    levelled = np.digitize(holed, [-0.5, 0.5]) + 0 * holed
    for name, function, data, options in [
        ("Bare, wide", mgraph.discover, mixed(500, 10_000, seed), {}),
        ("Bare, long", mgraph.discover, mixed(50, 500_000, seed), {}),
        ("PC", mgraph.discover, dense(20_000, 60), {"search": "pc"}),
        ("MVPC", mgraph.discover, holed, {"missing": "mvpc"}),
        ("MVPC, long", mgraph.discover, dense(500_000, 40, 0.2), {"missing": "mvpc"}),
        ("FCI", mgraph.discover, holed, {"search": "fci"}),
        ("rcot", mgraph.discover, holed, {"test": "rcot"}),
        ("kci", mgraph.discover, dense(1000, 10), {"test": "kci"}),
        ("BOSS", mgraph.discover, dense(5000, 500), {"search": "boss"}),
        ("BOSS, discrete", mgraph.discover, levelled, {"search": "boss"}),
        ("forest", mgraph.discover, levelled[:, :20], {"imputer": "forest"}),
        ("stability", mgraph.stability, dense(5000, 12, 0.2), {"resamples": 10_000}),
    ]:
        corner = pd.DataFrame(data).iloc[:200, :4]
        function(corner, **options | {"time_limit": 30 if name != "stability" else 1})
        limited = seconds(function, data, time_limit=after, **options) - after
        interrupted = seconds(until_interrupted, after, function, data, **options) - after
        print(f"{name}: {limited:.1f} s after the limit, {interrupted:.1f} s after Ctrl-C")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bare, commands, stopping, large, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.seed, options.data)
