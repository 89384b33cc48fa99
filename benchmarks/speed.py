"""Warm times beside the peers, through the API and the command line. Run it on an idle machine.

It needs the extra `benchmarks`.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from timing import seconds, warm

import mgraph
from mgraph.evaluation.peer import causal_learn

NHANES_COLUMNS = [
    "Gender", "Age", "Race1", "Education", "MaritalStatus", "HHIncome", "Poverty", "HomeRooms",
    "HomeOwn", "Work", "Weight", "Height", "BMI", "Pulse", "BPSysAve", "BPDiaAve", "DirectChol",
    "TotChol", "Diabetes", "HealthGen", "DaysPhysHlthBad", "LittleInterest", "Depressed",
    "SleepHrsNight", "SleepTrouble", "PhysActive", "TVHrsDay", "Alcohol12PlusYr", "Smoke100",
    "Marijuana",
]  # fmt: skip


def command(data, name, **options):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder) / "data.csv", index=False)
        flags = [f"--{option}={value}" for option, value in options.items()]
        line = [sys.executable, "-m", "mgraph", name, "data.csv", *flags]
        return seconds(subprocess.run, line, cwd=folder, check=True, capture_output=True)


def compare(title, tables, options, theirs, target=None):
    """`theirs` holds the peer's seconds for each table."""
    ours = [warm(mgraph.discover, data, progress=False, **options) for data in tables]
    whole, least = command(tables[0], "discover", **options), min(np.divide(theirs, ours))
    print(
        f"{title}: {np.mean(ours):.3f} s, command {whole:.1f} s, peer {np.mean(theirs):.2f} s, "
        f"{sum(theirs) / sum(ours):.1f} times faster (least {least:.1f}, of {len(tables)})"
        + (f", target {target}" if target else ""),
        flush=True,
    )


def incomplete(seeds, _):
    """Beside causal-learn, on the tables that it finishes."""
    for variables, rows, targets in [
        (20, 1000, (None, None, 2)),
        (20, 10_000, (None, None, None)),
        (50, 10_000, (150, 80, 5)),
    ]:
        mechanisms = ("mar", "mnar")
        drawn = (
            mgraph.simulate(variables, rows, mechanism=mechanisms[s % 2], seed=s) for s in seeds
        )
        tables, finished, peer = [one.data for one in drawn], [], []
        deleting = [warm(causal_learn, data, 0.01) for data in tables]
        compare(
            f"TD-PC, {variables} × {rows}", tables, {"missing": "testwise"}, deleting, targets[0]
        )
        compare("  with its test", tables, {"missing": "testwise", "test": "fisherz"}, deleting)
        for data in tables:
            with contextlib.suppress(ValueError):
                peer.append(warm(causal_learn, data, 0.01, "mvpc"))
                finished.append(data)
        compare(f"MVPC, {variables} × {rows}", finished, {"missing": "mvpc"}, peer, targets[1])
        compare("  with its test", finished, {"missing": "mvpc", "test": "fisherz"}, peer)
        compare(f"Bare, {variables} × {rows}", finished, {}, peer, targets[2])


def hidden(seeds, _):
    tables = [mgraph.simulate(50, 10_000, latents=5, seed=seed).data for seed in seeds]
    peer = [seconds(causal_learn, data, 0.01, "fci") for data in tables]
    compare("Test-wise FCI, 50 × 10000", tables, {"search": "fci", "missing": "testwise"}, peer)


def complete(seeds, folder):
    """Beside Andrey."""
    import andrey

    for search, variables, rows, degree in [
        ("pc", 500, 5000, 2),
        ("pc", 1000, 10_000, 2),
        ("fci", 100, 10_000, 2),
        ("boss", 100, 10_000, 2),
        ("pc", 50, 10_000, 6),
        ("fci", 50, 10_000, 6),
        ("boss", 50, 10_000, 6),
    ]:
        setting = {"mechanism": "none", "degree": degree, "latents": 10 * (search == "fci")}
        tables = [mgraph.simulate(variables, rows, seed=seed, **setting).data for seed in seeds]
        options = {"seed": 0} if search == "boss" else {"alpha": 0.01}
        peer = [warm(getattr(andrey, search), data.to_numpy(), **options) for data in tables]
        title = f"{search.upper()}, {variables} × {rows}, degree {degree}"
        compare(title, tables, {"search": search}, peer, 3)
        if search != "boss":
            compare("  with its test", tables, {"search": search, "test": "fisherz"}, peer)
    if folder:
        alarm = mgraph.read_table(folder / "networks" / "alarm.txt")
        peer = [warm(andrey.pc, alarm.to_numpy(), alpha=0.01, indep_test="chisq")]
        compare("PC with chi-square, alarm", [alarm], {"search": "pc", "test": "chisq"}, peer)


def imputation(seeds, _):
    setting = {"mechanism": "mcar", "incomplete": 1, "missing_rate": 0.3}
    data = mgraph.simulate(20, 10_000, seed=seeds[0], **setting).data
    theirs = seconds(IterativeImputer(sample_posterior=True, random_state=0).fit_transform, data)
    print(f"One imputation by scikit-learn, 20 × 10000: {theirs:.1f} s")
    for imputer in ("em", "mcmc", "chained"):
        ours = warm(mgraph.impute, data, imputer=imputer)
        whole = command(data, "impute", imputer=imputer, out="out.csv")
        print(f"Twenty by {imputer}: {ours:.2f} s, command {whole:.1f} s", flush=True)


def real_files(seeds, folder):
    import mgraph_datasets

    if not folder:
        return
    nhanes = mgraph.read_table(folder / "nhanes.csv")
    sparse = {"mechanism": "mnar", "incomplete": 1, "missing_rate": 0.7}
    tables = {
        "NHANES": nhanes,
        "myocardial": mgraph.read_table(folder / "myocardial.txt"),
        "NHEFS": mgraph_datasets.load("nhefs")[0],
        "70% missing": mgraph.simulate(100, 10_000, seed=seeds[0], **sparse).data,
    }
    for name, data in tables.items():
        ours, whole = warm(mgraph.discover, data), command(data, "discover")
        print(f"{name}, {data.shape}: {ours:.2f} s, command {whole:.1f} s", flush=True)
    chained = seconds(mgraph.impute, nhanes[NHANES_COLUMNS], imputer="chained")
    print(f"20 chained imputations of 30 NHANES columns: {chained:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (incomplete, complete, hidden, imputation, real_files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--graphs", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for columns in ("continuous", "mixed"):
        small = mgraph.simulate(8, mechanism="mnar", columns=columns).data
        mgraph.discover(small, missing="mvpc"), mgraph.discover(small), mgraph.impute(small)
        causal_learn(small, 0.01)
    for part in options.parts:
        parts[part](range(options.seed, options.seed + options.graphs), options.data)
