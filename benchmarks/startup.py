"""What a first run adds to the second, and what a command adds to the same work through the API.

Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from timing import seconds, warm

import mgraph

NHEFS = ["--example", "nhefs"]


def process(folder, *arguments, **settings):
    """The seconds that Python takes. It has bytecode to load, as it does after `pip install`."""
    environment = os.environ | settings
    if environment.pop("PYTHONDONTWRITEBYTECODE", None):
        environment["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
    return seconds(subprocess.run, [sys.executable, *arguments], **options)


def first(folder):
    process(folder, "-c", "import mgraph.api.discover, numba; numba.njit(lambda: 0)()")
    process(folder, "-m", "mgraph", "discover", *NHEFS)
    for title, arguments in {
        "The README's command": NHEFS,
        "A bare call on numbers": ["data.csv"],
        "PC on numbers": ["data.csv", "--search", "pc"],
    }.items():
        line, cache = ["-m", "mgraph", "discover", *arguments], tempfile.mkdtemp(dir=folder)
        cold, second = (process(folder, *line, NUMBA_CACHE_DIR=cache) for _ in range(2))
        print(
            f"{title}: {cold:.1f} s, then {second:.1f} s; {cold - second:.1f} s more (target 8)",
            flush=True,
        )


def commands(folder):
    import mgraph_datasets

    path, out = folder / "data.csv", folder / "out.csv"

    def readme():
        data, tiers = mgraph_datasets.load("nhefs")
        return str(mgraph.discover(data, knowledge=tiers))

    def impute():
        pyarrow.csv.write_csv(pa.Table.from_pandas(mgraph.impute(path).to_long()), out)

    def simulate():
        pyarrow.csv.write_csv(pa.Table.from_pandas(mgraph.simulate(20, 1000).data), out)

    jobs = {
        "discover --example nhefs": readme,
        "discover data.csv": lambda: str(mgraph.discover(path)),
        "discover data.csv --search pc": lambda: str(mgraph.discover(path, search="pc")),
        "audit data.csv": lambda: str(mgraph.audit(path)),
        "impute data.csv --long --out out.csv": impute,
        "effect data.csv --exposure X1 --outcome X2": lambda: mgraph.effect(path, "X1", "X2"),
        "simulate --variables 20 --rows 1000 --out out.csv": simulate,
    }
    for line, job in jobs.items():
        lines = ["-c", "import pandas"], ["-m", "mgraph", *line.split()]
        turns = [[process(folder, *one) for one in lines] for _ in range(4)]
        job()
        (pandas, whole), work = map(min, zip(*turns, strict=True)), warm(job)
        print(
            f"{line}: {whole:.2f} s, pandas {pandas:.2f} s, API {work:.2f} s; "
            f"{whole - pandas - work:.2f} s more (target 0.5)",
            flush=True,
        )
    print(f"import mgraph: {process(folder, '-c', 'import mgraph'):.2f} s")
    print(f"mgraph --help: {process(folder, '-m', 'mgraph', '--help'):.2f} s")


if __name__ == "__main__":
    parts = {"first": first, "commands": commands}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = mgraph.simulate(20, 1000, seed=options.seed).data
        table.to_csv(Path(scratch) / "data.csv", index=False)
        for part in options.parts:
            parts[part](Path(scratch))
