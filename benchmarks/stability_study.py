"""How many stable adjacencies are true, how many true ones are stable, and what that costs."""

import argparse

import numpy as np
from timing import seconds, warm

import mgraph

STABLE = 0.9
LIFELIKE = {"columns": "mixed", "skew": 0.7, "curves": 0.5}
SETTINGS = {
    "default, MNAR": ({"mechanism": "mnar"}, {}),
    "default, MNAR, mixed and curved": ({"mechanism": "mnar", **LIFELIKE}, {}),
    "PC with MVPC, MNAR": ({"mechanism": "mnar"}, {"missing": "mvpc"}),
}


def count(truth, resamples, options):
    """The stable adjacencies, the true ones, and those that are both."""
    found = mgraph.stability(truth.data, resamples=resamples, progress=False, **options).stability
    stable = set(map(frozenset, found[found["adjacency"] >= STABLE][["source", "target"]].values))
    true = {frozenset(edge[:2]) for edge in truth.dag.edges}
    return len(stable), len(true), len(stable & true)


def accuracy(run):
    for name, (setting, options) in SETTINGS.items():
        seeds = range(run.seed, run.seed + run.graphs)
        drawn = (mgraph.simulate(20, run.rows, seed=seed, **setting) for seed in seeds)
        stable, true, both = np.sum([count(one, run.resamples, options) for one in drawn], 0)
        print(
            f"{name}: {both} of {stable} stable adjacencies are true "
            f"({both / stable:.1%}), and they are {both / true:.1%} of the true ones",
            flush=True,
        )


def cost(run):
    """The first call also starts the worker processes, which later calls reuse."""
    for name, setting in {"linear": {}, "mixed and curved": LIFELIKE}.items():
        data = mgraph.simulate(20, run.rows, mechanism="mnar", seed=run.seed, **setting).data
        mgraph.discover(data, progress=False)
        one = warm(mgraph.discover, data, progress=False)
        whole = seconds(mgraph.stability, data, resamples=run.resamples, progress=False)
        print(f"{name}: {whole:.1f} s, or {whole / one:.0f} single runs", flush=True)


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--graphs", type=int, default=6)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--resamples", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
