"""Errors on lifelike tables under MNAR: by kind of table, by rows, and when a column is added.

Tables and scores are kept in --out, and a run resumes where it stopped. Once the tables are there,
any version of mgraph can score them under its own --label. The summary covers every label.
"""

import argparse
import functools
import itertools
import json
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd

import mgraph

BENT = {"skew": 0.7, "curves": 0.5}
SIMULATED = {
    "linear": {},
    "curved": BENT,
    "mixed": BENT | {"columns": "mixed"},
    "interacting": BENT | {"columns": "mixed", "interactions": 0.5},
}
RESAMPLED = ("nhanes", "adult", "bank")
NETWORKS = ("child", "insurance", "alarm")
SUITES = (*SIMULATED, *RESAMPLED, *NETWORKS)
GROUPS = {
    "resampled": RESAMPLED,
    "networks": NETWORKS,
    "all lifelike": ("curved", "mixed", *RESAMPLED, *NETWORKS),
}
DESIGN_COLUMNS = ["WTINT2YR", "WTMEC2YR", "SDMVPSU", "SDMVSTRA"]
ADDITIONS = ("follow-up", "total", "site")
USUAL_ROWS, DEGREE, ALPHA = 5000, 2.5, 0.01
METHODS = {"default": {}, "td-pc": {"search": "pc", "missing": "testwise"}, "pc": {"search": "pc"}}
PEER = "peer"
CASE = ["suite", "rows", "added", "seed"]


def cases(run):
    """Each table to score, with the methods that its study needs."""
    for study, seed, suite in itertools.product(
        run.studies, range(run.seed, run.seed + run.graphs), run.suites
    ):
        ours = [method for method in run.methods if method in ("default", "pc")]
        if study == "accuracy":
            yield (suite, USUAL_ROWS, "nothing", seed), run.methods
        elif study == "rows":
            for rows in (1000, USUAL_ROWS, 10_000 if suite in NETWORKS else 50_000):
                yield (suite, rows, "nothing", seed), ours
        elif suite in SIMULATED:
            for added in ("nothing", *ADDITIONS):
                yield (suite, USUAL_ROWS, added, seed), ours


@functools.cache
def real_table(path):
    table = mgraph.read_table(path, missing_codes=["?"])
    return table.drop(columns=DESIGN_COLUMNS, errors="ignore")


def draw(folder, suite, rows, added, seed):
    """A table, and the true CPDAG of the columns that it had before any was added."""
    if suite in NETWORKS:
        from mgraph.evaluation.simulation import hide_cells

        dag = mgraph.read_graph(folder / "networks" / f"{suite}.graph.txt")
        complete = real_table(folder / "networks" / f"{suite}.txt").sample(rows, random_state=seed)
        return hide_cells(complete, dag, 1 / 3, seed), mgraph.cpdag(dag)
    shape = (
        SIMULATED[suite] if suite in SIMULATED else {"like": real_table(folder / f"{suite}.csv")}
    )
    options = {"mechanism": "mnar", "degree": DEGREE, "seed": seed, **shape}
    simulation = mgraph.simulate(20, rows, **options)
    data, rng = simulation.data, np.random.default_rng([seed, 1])
    if added == "total":
        data = mgraph.simulate(20, rows, totals=1, **options).data
    elif added == "follow-up":
        data["smokes"] = rng.choice(["yes", "no"], rows, p=[0.4, 0.6])
        data["packs"] = np.where(data["smokes"] == "yes", rng.lognormal(size=rows), np.nan)
    elif added == "site":
        data["site"] = [f"site {number}" for number in rng.integers(100, size=rows)]
    return data, simulation.cpdag


def saved(run, case):
    """The table and its truth as read from their files, so that every version sees the same."""
    stem = run.out / "tables" / "-".join(map(str, case))
    table, truth = stem.with_suffix(".csv"), stem.with_suffix(".json")
    if not truth.exists():
        data, cpdag = draw(run.data, *case)
        data.to_csv(table, index=False)
        truth.write_text(json.dumps({"edges": list(cpdag.edges), "nodes": list(cpdag.nodes)}))
    data = pd.read_csv(table, keep_default_na=False, na_values=[""], low_memory=False)
    return data, mgraph.Graph(**json.loads(truth.read_text()))


class OutOfTime(BaseException):
    """It is no Exception, so that the code being timed cannot swallow it."""


def stop(*_):
    raise OutOfTime


def learn(method, data):
    if method == PEER:
        from mgraph.evaluation.peer import causal_learn

        return causal_learn(data, ALPHA, "mvpc")
    return mgraph.discover(data, progress=False, **METHODS[method]).graph.edges


def score(method, data, truth, timeout):
    """One run's errors and CPU time. A run that crashes or is out of time has no errors."""
    started = time.process_time()
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, timeout)
    try:
        edges = learn(method, data)
    except (Exception, OutOfTime) as error:
        print(f"  {method}: {error!r:.200}", flush=True)
        return {"crash": type(error).__name__}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - started
    scores = mgraph.compare_graphs([e for e in edges if {*e[:2]} <= {*truth.nodes}], truth)
    return {"shd": scores.shd, "skeleton": scores.skeleton_errors, "seconds": round(seconds, 2)}


def read_scores(folder):
    files = sorted(folder.glob("scores-*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def measure(run):
    (run.out / "tables").mkdir(parents=True, exist_ok=True)
    done = {tuple(row[key] for key in (*CASE, "method")) for row in read_scores(run.out)}
    for case, methods in cases(run):
        data, truth = saved(run, case)
        for method in methods:
            label = PEER if method == PEER else run.label
            name = label if method in ("default", PEER) else f"{label} {method}"
            if (*case, name) in done:
                continue
            done.add((*case, name))
            row = dict(zip(CASE, case, strict=True), method=name, edges=len(truth.edges))
            row |= score(method, data, truth, run.peer_timeout if method == PEER else 0)
            with (run.out / f"scores-{label}.jsonl").open("a") as file:
                print(json.dumps(row), file=file)


def show(title, table):
    if len(table):
        print(f"\n{title}\n{table.to_string(na_rep='', float_format='{:.2f}'.format)}")


def summarise(run):
    columns = [*CASE, "method", "edges", "shd", "skeleton", "seconds", "crash"]
    runs = pd.DataFrame(read_scores(run.out), columns=columns).drop_duplicates([*CASE, "method"])
    runs = runs[runs["seed"].between(run.seed, run.seed + run.graphs - 1)]
    runs = runs[runs["suite"].isin(run.suites)]
    groups = [runs[runs["suite"].isin(parts)].assign(group=n) for n, parts in GROUPS.items()]
    runs = pd.concat([runs.assign(group=runs["suite"]), *groups])
    plain, usual = runs[runs["added"] == "nothing"], runs[runs["rows"] == USUAL_ROWS]

    accuracy = plain[plain["rows"] == USUAL_ROWS]
    by_method = accuracy.groupby(["group", "method"], sort=False)
    table = by_method[["edges", "shd", "skeleton", "seconds"]].mean()
    table["graphs"], table["crashes"] = by_method.size(), by_method["crash"].count()
    finished = accuracy.dropna(subset="shd")
    for other in ("before", PEER):  # Each ratio is over the graphs that both finished.
        paired = finished.merge(finished[finished["method"] == other], on=["group", *CASE])
        totals = paired.groupby(["group", "method_x"])[["shd_x", "shd_y"]].sum()
        table[f"of {other}"] = (totals["shd_x"] / totals["shd_y"]).reindex(table.index)
    order = [name for name in (*SUITES, *GROUPS) if name in set(accuracy["group"])]
    show(f"Means at {USUAL_ROWS:,} rows", table.loc[order])

    every = ["group", "method", "suite", "seed"]
    grown = plain[plain.groupby(every)["shd"].transform("count") == 3]
    show("Mean SHD by rows", grown.pivot_table("shd", ["group", "method"], "rows"))

    added = usual[usual["added"] != "nothing"].merge(accuracy, on=every)
    added["change"] = added["shd_x"] - added["shd_y"]
    show(
        "Mean change in SHD among the other columns",
        added.pivot_table("change", ["group", "method"], "added_x"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--out", type=Path, default=Path("lifelike-results"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--graphs", type=int, default=20)
    studies = ["accuracy", "rows", "additions"]
    parser.add_argument("--studies", nargs="+", choices=studies, default=studies)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=GROUPS["all lifelike"])
    parser.add_argument(
        "--methods",
        nargs="*",
        choices=[*METHODS, PEER],
        default=["default", "td-pc", PEER],
        help="peer is causal-learn's MVPC; with none, the tables are only saved",
    )
    parser.add_argument(
        "--label", default="now", help="this version's name; ratios are to 'before'"
    )
    parser.add_argument("--peer-timeout", type=float, default=120, help="in seconds of CPU time")
    arguments = parser.parse_args()
    measure(arguments)
    summarise(arguments)
