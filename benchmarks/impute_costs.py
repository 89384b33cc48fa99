"""What `impute` costs: on the command line, as the rows grow, on a wide table, and after Ctrl-C.

    python benchmarks/impute_costs.py command rows wide interrupt --file nhanes.csv

Times are CPU seconds on one thread, except for the wait after Ctrl-C.
"""

import argparse
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from mice_study import complete_table, with_holes

import mgraph


def mixed_table(rows, blocks):
    rng = np.random.default_rng(0)
    parts = [with_holes(complete_table(rows, rng), rng).add_suffix(f"_{k}") for k in range(blocks)]
    return pd.concat(parts, axis="columns").round(4)


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def child_seconds(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def command(_):
    normal = mgraph.simulate(20, 10_000, mechanism="mcar", incomplete=1, missing_rate=0.3).data
    for imputer, data in {"mcmc": normal, "auto": mixed_table(10_000, 2)}.items():
        with tempfile.TemporaryDirectory() as folder:
            source, out = Path(folder, "in.csv"), Path(folder, "out.csv")
            data.to_csv(source, index=False)

            def through_the_api(source=source, out=out, imputer=imputer):
                stacked = pd.concat(mgraph.impute(source, imputer=imputer, n_jobs=1))
                pyarrow.csv.write_csv(pa.Table.from_pandas(stacked, preserve_index=False), out)

            call = ["-m", "mgraph", "impute", source, "--out", out, "--n-jobs", 1]
            whole = min(child_seconds(*call, "--imputer", imputer) for _ in range(2))
            pandas = min(child_seconds("-c", "import pandas") for _ in range(2))
            work = min(seconds(through_the_api) for _ in range(2))
        print(
            f"{imputer}, 20 × 10,000: command {whole:.2f} s; pandas {pandas:.2f} s; API and "
            f"writing {work:.2f} s; beyond those {whole - pandas - work:.2f} s"
        )


def timed(data, m):
    spent = seconds(lambda: mgraph.impute(data, m=m, n_jobs=1))
    print(f"{data.shape[1]} × {len(data):,}, m = {m}: {spent:.2f} s", flush=True)


def rows(options):
    for count in (2_000, 20_000, 200_000):
        timed(mixed_table(count, 1), options.m)


def wide(options):
    if options.file:
        timed(mgraph.read_table(options.file), options.m)
    timed(mixed_table(2_000, 20), options.m)


def interrupt(options):
    with tempfile.TemporaryDirectory() as folder:
        if (source := options.file) is None:
            mixed_table(5_000, 30).to_csv(source := Path(folder, "in.csv"), index=False)
        call = [sys.executable, "-m", "mgraph", "impute", source, "--out", Path(folder, "out.csv")]
        for delay in (3, 6, 10):
            with subprocess.Popen(call, stderr=subprocess.DEVNULL) as process:
                time.sleep(delay)
                process.send_signal(signal.SIGINT)
                started, code = time.perf_counter(), process.wait()
            print(f"Ctrl-C at {delay} s: exit {code} after {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (command, rows, wide, interrupt)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="+", choices=tasks)
    parser.add_argument("--file", help="A real table, for `wide` and `interrupt`.")
    parser.add_argument("--m", type=int, default=20)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    mgraph.impute(mixed_table(500, 1), m=2)
    for name in given.tasks:
        tasks[name](given)
