"""Small runs of each search, strategy and test. Run as a script, it prints their answers."""

import json

import numpy as np

import mgraph


def answers():
    numbers = mgraph.simulate(5, rows=300, mechanism="mnar", seed=1).data
    levels = np.sign(numbers)
    mixed = numbers.assign(X1=levels["X1"], X2=numbers["X2"].round().clip(-1, 1).astype("category"))
    runs = [
        (numbers, {"m": 2}),
        (mixed, {"m": 2}),
        (numbers, {"search": "pc", "missing": "permc"}),
        (numbers, {"search": "fci", "missing": "drw"}),
        (mixed, {"search": "pc", "missing": "mvpc"}),
        (levels, {"search": "pc", "missing": "drw", "test": "gsq"}),
        (levels, {"search": "pc", "missing": "impute", "m": 2}),
        (numbers.round().dropna(), {"search": "pc", "test": "chisq", "alpha": 0.5}),
        (numbers.dropna(), {"search": "pc"}),
        (levels.dropna(), {"search": "boss"}),
        (numbers, {"search": "pc", "missing": "testwise", "test": "rcot"}),
    ]
    found = [mgraph.discover(data, n_jobs=1, **options).edges for data, options in runs]
    return [
        [edges[["source", "mark", "target"]].sum(axis=1).tolist(), edges["p_value"].tolist()]
        for edges in found
    ]


if __name__ == "__main__":
    print(json.dumps(answers()))
