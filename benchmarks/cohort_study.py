"""Edges and causes of drop-out in simulated cohorts, and what `subject` and `time` cost.

    python benchmarks/cohort_study.py --graphs 10 --first-seed 1000

Each cohort has 8 columns, 1,000 subjects, 5 visits and 40% drop-out caused by the last visit. An
edge between columns joins two different columns, within a visit or across one.
"""

import argparse
import time

import numpy as np

import mgraph

LONG = {"subject": "subject", "time": "visit"}
SETTINGS = {
    "default": ({}, {}),
    "pc": ({}, {"search": "pc"}),
    "fci": ({}, {"search": "fci"}),
    "no-levels": ({"level_share": 0}, {}),
    "large-levels": ({"level_share": 0.6}, {}),
    "death": ({"death": 0.15}, {}),
    "cells": ({"missing_rate": 0.2}, {}),
    "cells-pc": ({"missing_rate": 0.2}, {"search": "pc"}),
}


def between_columns(graph):
    pairs = (edge[:2] for edge in graph.edges if "dead" not in edge[:2])
    return {frozenset(pair) for pair in pairs if len({n.removesuffix("(t-1)") for n in pair}) > 1}


def timed(data, **options):
    started = time.process_time()
    result = mgraph.discover(data, n_jobs=1, progress=False, **options)
    return result, time.process_time() - started


def counts(found, true):
    return len(found & true), len(found), len(true)


def one_run(seed, variation, options):
    cohort = mgraph.simulate(8, 1000, visits=5, dropout=0.4, seed=seed, **variation)
    result, seconds = timed(cohort.data, **LONG, **options)
    plain, without = timed(cohort.data.drop(columns=[*LONG.values()]), **options)
    true = between_columns(cohort.dag)
    causes = set.intersection(*(set(cohort.mgraph.missingness[f"X{j}"]) for j in range(1, 9)))
    causes = {name for name in causes if isinstance(name, str)}
    return (
        *counts(between_columns(result.graph), true),
        *counts(set(result.dropout[-1].causes), causes),
        *counts(between_columns(plain.graph), true),
        seconds,
        without,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--settings", nargs="+", default=[*SETTINGS], choices=[*SETTINGS])
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.graphs)
    print("setting       edges P, R   causes P, R  no option P  seconds  no option")
    for name in given.settings:
        one_run(seeds[0], *SETTINGS[name])  # This loads the kernels.
        total = np.sum([one_run(seed, *SETTINGS[name]) for seed in seeds], axis=0)
        edges, causes, plain = (total[i] / total[i + 1 : i + 3] for i in (0, 3, 6))
        seconds, without = total[9:] / len(seeds)
        print(
            f"{name:<13} {edges[0]:.2f}, {edges[1]:.2f}   {causes[0]:.2f}, {causes[1]:.2f}   "
            f"{plain[0]:<12.2f} {seconds:<8.2f} {without:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
