"""Sampling designs: agreement with R, level and power, graph errors, and time.

    python benchmarks/design_study.py [agreement] [level] [power] [graphs] [time] --repeats 400

`agreement` and `power` need R with the package survey. Name its `Rscript` in RSCRIPT.
"""

import argparse
import io
import os
import subprocess
import tempfile
import time
from pathlib import Path

import mgraph_datasets
import numpy as np
import pandas as pd
from scipy import special

import mgraph

NHANES = {"weights": "weight", "strata": "stratum", "clusters": "psu"}
DESIGNS = {"weights": 0, "30 clusters": 30, "300 clusters": 300}
ROWS, POPULATION = 1500, 4


def in_r(table, script):
    """Run a script that finds the table in `d`, and read the numbers that it prints."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), index=False)
        start = "suppressMessages(library(survey)); d <- read.csv(commandArgs(TRUE));"
        command = [os.environ.get("RSCRIPT", "Rscript"), "-e", start + script, str(path)]
        return np.loadtxt(io.StringIO(subprocess.check_output(command, text=True)), ndmin=2)


def agreement(repeats):
    """A test's t is the slope over its standard error, so it checks both."""
    table = mgraph_datasets.load("nhanes").data
    table["older"], table["high"] = table["age"].cat.codes, table["high_cholesterol"] == "yes"
    table["high"] = table["high"].astype(float).where(table["high_cholesterol"].notna())
    questions = [
        ("sex", "older", []),
        ("older", "high", ["sex"]),
        ("sex", "high", ["older", "race"]),
    ]
    script = "s <- subset(svydesign(~psu, strata=~stratum, weights=~weight, nest=TRUE, data=d), weight > 0);"  # noqa: E501
    for x, y, given in questions:
        fit = f"svyglm({y} ~ {' + '.join([x, *given])}, s)"
        script += f"cat(format(coef(summary({fit}))[2, 3:4], digits=10), '\\n');"
    for (x, y, given), (t, p) in zip(questions, in_r(table, script), strict=True):
        ours = mgraph.ci_test(table, x, y, given, test="mixed", **NHANES)
        print(f"{y} on {x}: |t| {ours.statistic**0.5:.6f} against {abs(t):.6f}, ", end="")
        print(f"p {ours.p_value:.6g} against {p:.6g}")


def survey(rng, clusters, slope=0.0, hidden_by=None, is_binary=False):
    """z causes x and y, which cause c. Sampling favours the rows in which x and y agree."""
    size = ROWS * POPULATION
    cluster = np.arange(size) * (clusters or size) // size
    effects = rng.normal(size=(4, cluster[-1] + 1))[:, cluster]
    z, x, y, c = np.sqrt(0.7) * rng.normal(size=(4, size)) + np.sqrt(0.3) * effects
    z = (z > 0) * 1.0 if is_binary else z
    x = x + 0.5 * z
    y = y + 0.5 * z + slope * x
    x, y = ((x > 0.5) * 1.0, (y > 0) * 1.0) if is_binary else (x, y)
    table = pd.DataFrame({"x": x, "y": y, "z": z, "c": c + x + y, "cluster": cluster})
    agreement = (x - x.mean()) * (y - y.mean()) / x.std() / y.std()
    table["weight"] = 1 / (0.1 + 0.4 * special.expit(2 * agreement - 1))
    if hidden_by:
        cause = table[hidden_by]
        chance = 0.1 + 0.5 * special.expit(3 * (cause.mean() - cause) / cause.std() - 1)
        table["x"] = table["x"].mask(rng.random(size) < chance)
    return table[rng.random(size) < 1 / table["weight"]]


def p_value(table, clusters, **options):
    design = {"weights": "weight", "clusters": "cluster" if clusters else None}
    table = table if clusters else table.drop(columns="cluster")
    return mgraph.ci_test(table, "x", "y", "z", **design, **options).p_value


def level(repeats):
    """The share of true independences that are rejected at 0.05."""
    cases = {
        "complete": ({}, {}),
        "complete, binary": ({"is_binary": True}, {}),
        "testwise": ({"hidden_by": "z"}, {}),
        **{s: ({"hidden_by": "c"}, {"missing": s}) for s in ("mvpc", "permc", "drw")},
        "impute": ({"hidden_by": "c"}, {"missing": "impute", "m": 5}),
    }
    for case, (shape, options) in cases.items():
        shares = {}
        for name, clusters in DESIGNS.items():
            rngs = map(np.random.default_rng, range(repeats))
            found = [p_value(survey(rng, clusters, **shape), clusters, **options) for rng in rngs]
            shares[name] = f"{np.mean(np.less(found, 0.05)):.3f}"
        print(case, shares, flush=True)


def power(repeats):
    script = """for (part in split(d, d$draw)) cat(coef(summary(svyglm(y ~ x + z,
        svydesign(~cluster, weights=~weight, data=part))))[2, 4], '\\n')""".replace("\n", " ")
    for (name, clusters), slope in zip(DESIGNS.items(), (0.08, 0.16, 0.09), strict=True):
        for hidden_by in (None, "z"):
            rngs = map(np.random.default_rng, range(repeats // 4))
            tables = [survey(rng, clusters, slope, hidden_by) for rng in rngs]
            ours = np.mean([p_value(table, clusters) < 0.05 for table in tables])
            stacked = pd.concat(dict(enumerate(tables)), names=["draw"]).reset_index("draw")
            theirs = np.mean(in_r(stacked, script) < 0.05)
            print(f"{name}, hidden by {hidden_by}: {ours:.2f} against R's {theirs:.2f}", flush=True)


SIMULATED = {
    "50 clusters": {"clusters": 50},
    "500 clusters": {"clusters": 500},
    "selection": {"selection": 4},
    "selection, complete": {"selection": 4, "mechanism": "none"},
}


def with_and_without(simulation):
    """The table and options that use the design, and those that ignore it."""
    roles = {"weights": "weight", "clusters": "cluster"}
    design = {role: name for role, name in roles.items() if name in simulation.data}
    return (simulation.data, design), (simulation.data.drop(columns=[*design.values()]), {})


def graphs(repeats):
    for name, options in SIMULATED.items():
        errors = []
        for seed in range(repeats // 20):
            simulation = mgraph.simulate(20, 5000, seed=seed, **options)
            found = [mgraph.discover(t, **design) for t, design in with_and_without(simulation)]
            errors.append([mgraph.compare_graphs(one.graph, simulation.cpdag).shd for one in found])
        used, ignored = np.mean(errors, axis=0)
        print(f"{name}: SHD {used:.2f} with the design, {ignored:.2f} without", flush=True)


def cpu_seconds(function, table, **options):
    times = []
    for _ in range(3):
        started = time.process_time()
        function(table, n_jobs=1, **options)
        times.append(time.process_time() - started)
    return min(times)


def timing(repeats):
    calls = {
        "discover": (mgraph.discover, {}),
        "pc, mvpc": (mgraph.discover, {"missing": "mvpc"}),
        "pc, impute": (mgraph.discover, {"search": "pc", "missing": "impute"}),
        "impute": (mgraph.impute, {"m": 5}),
    }
    for name in ("500 clusters", "selection"):
        pair = with_and_without(mgraph.simulate(20, 5000, **SIMULATED[name]))
        for call, (function, options) in calls.items():
            used, ignored = (cpu_seconds(function, t, **design, **options) for t, design in pair)
            print(f"{name}, {call}: {used:.2f} s, {used / ignored:.2f} times as long", flush=True)


if __name__ == "__main__":
    parts = {
        "agreement": agreement,
        "level": level,
        "power": power,
        "graphs": graphs,
        "time": timing,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--repeats", type=int, default=400)
    arguments = parser.parse_args()
    for part in arguments.parts:
        print(f"== {part}")
        parts[part](arguments.repeats)
