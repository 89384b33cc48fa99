"""The errors of a bare `discover` on real tables with a reference graph, and on noise."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import mgraph
from mgraph.evaluation.peer import causal_learn
from mgraph.evaluation.simulation import hide_cells


def sachs(folder, seeds):
    complete, dag = (
        mgraph.read_table(folder / "sachs.txt"),
        mgraph.read_graph(folder / "sachs.graph.txt"),
    )
    errors = []
    for seed in seeds:
        data = hide_cells(complete, dag, 1 / 2, seed)
        graphs = mgraph.discover(data).graph, causal_learn(data, 0.01, "mvpc")
        errors.append([mgraph.compare_graphs(graph, dag).skeleton_errors for graph in graphs])
    print(
        "Sachs, skeleton errors, ours and causal-learn's MVPC:", np.mean(errors, axis=0), flush=True
    )


def causal_learns_table(folder, seeds):
    data, truth = (
        mgraph.read_table(folder / "mvpc-mar.csv"),
        mgraph.cpdag(mgraph.read_graph(folder / "mvpc-mar.graph.txt")),
    )
    errors = [mgraph.compare_graphs(mgraph.discover(data, seed=s).graph, truth).shd for s in seeds]
    print("mvpc-mar.csv, SHD by seed:", errors, flush=True)


def independent_columns(folder, seed):
    rng = np.random.default_rng(seed)
    for rows, share, repeats in [
        (200, 0, 200),
        (10_000, 0, 100),
        (200, 0.3, 100),
        (10_000, 0.3, 10),
    ]:
        tables = (pd.DataFrame(rng.normal(size=(rows, 20))) for _ in range(repeats))
        edges = [len(mgraph.discover(t.mask(rng.random(t.shape) < share)).edges) for t in tables]
        print(
            f"20 independent columns, {rows} rows, {share:.0%} missing: {np.mean(edges):.2f} edges",
            flush=True,
        )
    real = mgraph.read_table(folder / "myocardial.txt", missing_codes=["*"])
    edges = [len(mgraph.discover(real.apply(lambda c: rng.permutation(c))).edges) for _ in range(2)]
    print("myocardial.txt, each column shuffled: edges", edges)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--seed", type=int, default=0)
    run = parser.parse_args()
    for study in (sachs, causal_learns_table):
        study(run.data, range(run.seed, run.seed + 10))
    independent_columns(run.data, run.seed)
