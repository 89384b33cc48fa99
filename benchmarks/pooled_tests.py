"""The level and power of tests pooled over each imputer, and the coverage of pooled intervals.

The question is x ⊥ y | z, c on 500 rows. 30% of y is hidden, at random given x and z. In the
design "two", 30% of c is hidden too. In the design "curved", y depends on z² and not on z.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import mgraph

ROWS = 500
SLOPE = {"continuous": 0.13, "binary": 0.3, "ordinal": 0.26}
CASES = [
    *(
        (name, "continuous", design)
        for name in ("mcmc", "em", "chained", "selection")
        for design in ("one", "two")
    ),
    ("IterativeImputer", "continuous", "one"),
    *((name, "binary", "one") for name in ("chained", "logistic", "svm", "forest")),
    *((name, "ordinal", "one") for name in ("ordinal-logit", "ordinal-tree")),
    ("logistic", "binary", "two"),
    ("ordinal-logit", "ordinal", "two"),
    ("forest", "continuous", "curved"),
    ("ordinal-tree", "ordinal", "curved"),
]


def sample(kind, design, slope, rng):
    z, c = rng.normal(size=(2, ROWS))
    x = 0.6 * z + 0.5 * c + rng.normal(size=ROWS)
    signal = slope * x + (0.8 * z**2 - 0.8 if design == "curved" else 0.8 * z)
    if kind == "continuous":
        y = signal + rng.normal(size=ROWS)
    else:
        cuts = [0] if kind == "binary" else [-1.5, 0, 1.5]
        y = np.digitize(signal + rng.logistic(size=ROWS), cuts).astype(float)
    data = pd.DataFrame({"x": x, "y": y, "z": z, "c": c})
    for name, cause in [("y", 0.7 * (x + z)), *([("c", -x)] if design == "two" else [])]:
        data[name] = data[name].mask(rng.random(ROWS) < expit(cause - 1.1))
    return data


def rejections(name, kind, design, slope, repeats):
    imputer = IterativeImputer() if name == "IterativeImputer" else name
    p_values = []
    for seed in range(repeats):
        data = sample(kind, design, slope, np.random.default_rng(seed))
        pooled = mgraph.ci_test(
            data, "x", "y", ["z", "c"], missing="impute", imputer=imputer, seed=seed
        )
        listwise = mgraph.ci_test(data, "x", "y", ["z", "c"], missing="listwise")
        p_values.append([pooled.p_value, listwise.p_value])
    return (np.array(p_values) < 0.05).mean(axis=0)


def coverage(repeats):
    covered = []
    for seed in range(repeats):
        data = sample("continuous", "two", 0.3, np.random.default_rng(seed))
        estimates, variances = [], []
        for table in mgraph.impute(data, imputer="mcmc", seed=seed):
            design = np.column_stack([table[["x", "z", "c"]], np.ones(ROWS)])
            slopes, squares, *_ = np.linalg.lstsq(design, table["y"])
            estimates.append(slopes)
            variances.append(squares[0] / (ROWS - 4) * np.linalg.inv(design.T @ design).diagonal())
        pooled = mgraph.pool(estimates, variances, df_complete=ROWS - 4)
        covered.append((pooled["low"] < [0.3, 0.8, 0, 0]) & (pooled["high"] > [0.3, 0.8, 0, 0]))
    return np.mean(covered, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=400, help="for the level; half for power")
    parser.add_argument("--only", nargs="*", help="imputers to run")
    options = parser.parse_args()
    print("| Imputer | y | Design | Level | Power | List-wise power |\n" + "| --- " * 6 + "|")
    for name, kind, design in CASES:
        if name in (options.only or [name]):
            level, _ = rejections(name, kind, design, 0, options.repeats)
            power, listwise = rejections(name, kind, design, SLOPE[kind], options.repeats // 2)
            print(
                f"| `{name}` | {kind} | {design} | {level:.1%} | {power:.1%} | {listwise:.1%} |",
                flush=True,
            )
    if "mcmc" in (options.only or ["mcmc"]):
        print("Coverage of mcmc's 95% intervals for x, z, c, 1:", coverage(1000).round(3))
