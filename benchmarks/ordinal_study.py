"""Son and An (2022), "Performance Comparison of Imputation Methods Using Machine Learning
Techniques for Ordinal Missing Data", and the level of a test pooled over the ordinal imputers.

    python benchmarks/ordinal_study.py simulation
    python benchmarks/ordinal_study.py nhanes --data FOLDER
    python benchmarks/ordinal_study.py level
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import mgraph

METHODS = {
    "Tree, linear": ("ordinal-tree", {"cost": "linear", "fill": "label"}),
    "Tree, quadratic": ("ordinal-tree", {"cost": "quadratic", "fill": "label"}),
    "Random forest": ("forest", {"fill": "label", "trees": 100}),
    "Cumulative logit, drawn": ("ordinal-logit", {}),
    "Cumulative logit, label": ("ordinal-logit", {"fill": "label"}),
    "Tree, linear, drawn": ("ordinal-tree", {}),
}
# The paper's Table 1: the cuts, and the slopes of X1², X3² and X4².
DESIGNS = {5: ([-4, -2, 1, 3], [10, -7, -7]), 3: ([-2, 2], [-7.5, -4.5, 8.5])}
# Its Table 3, without waist circumference, which this extract of NHANES lacks.
RESPONSE_SLOPES = {"Gender": 1.5, "Age": 0.7, "Height": 0.11, "Weight": 0.45}
CASE_STUDY_MISSING = 0.296
HEALTH = ["Poor", "Fair", "Good", "Vgood", "Excellent"]
# How four causes combine into one, and the direct effect of X on Y.
RELATIONS = {
    "Linear": (lambda z: z.sum(axis=1), 0),
    "Curved": (lambda z: np.abs(z).sum(axis=1), 0),
    "Products": (lambda z: z[:, 0] * z[:, 1] + z[:, 2] * z[:, 3], 0),
    "Linear, dependent": (lambda z: z.sum(axis=1), 0.4),
}
REPEATS = {"simulation": 200, "nhanes": 10, "level": 200}
ROWS = 1000


def imputed(frame, hidden, imputer, m, seed):
    """Column Y of each completed table, as rows."""
    holed = frame.assign(Y=frame["Y"].mask(hidden))
    tables = mgraph.impute(holed, imputer=imputer, m=m, kinds={"Y": "ordinal"}, seed=seed, n_jobs=1)
    return np.array([table["Y"] for table in tables])


def compare(samples):
    """The paper's table, from samples that are each a complete frame and the rows to hide."""
    imputers = {row: mgraph.get_imputer(name, **more) for row, (name, more) in METHODS.items()}
    records = []
    for seed, (frame, hidden) in enumerate(samples):
        truth = frame["Y"].to_numpy()
        for method, imputer in imputers.items():
            (filled,) = imputed(frame, hidden, imputer, 1, seed)
            records.append((method, filled.mean() - truth.mean(), (filled == truth)[hidden].mean()))
        records.append(("Complete cases", truth[~hidden].mean() - truth.mean(), np.nan))
    runs = pd.DataFrame(records, columns=["method", "error", "hits"]).groupby("method", sort=False)
    columns = {
        "bias": runs["error"].mean().abs(),
        "bias s.e.": runs["error"].sem(),
        "MSE": runs["error"].agg(lambda errors: (errors**2).mean()),
        "accuracy": runs["hits"].mean(),
        "accuracy s.e.": runs["hits"].sem(),
    }
    return 100 * pd.DataFrame(columns)


def simulated_sample(categories, rng):
    cuts, slopes = DESIGNS[categories]
    x1, x4 = rng.normal(size=(2, ROWS))
    x = np.column_stack([x1, rng.integers(2, size=ROWS), rng.exponential(size=ROWS), x4])
    shift = 0.02 * x.sum(axis=1) + x[:, [0, 2, 3]] ** 2 @ slopes
    y = 1 + np.digitize(rng.logistic(size=ROWS) - shift, cuts)
    hidden = rng.random(ROWS) > special.expit(-1.5 + 3 * x.sum(axis=1))
    return pd.DataFrame(x, columns=["X1", "X2", "X3", "X4"]).assign(Y=y), hidden


def nhanes_samples(folder, repeats, rng):
    survey = pd.read_csv(folder / "nhanes.csv")[[*RESPONSE_SLOPES, "HealthGen"]].dropna()
    frame = survey.drop(columns="HealthGen").assign(
        Gender=(survey["Gender"] == "female").astype(int),
        Y=1 + survey["HealthGen"].map(HEALTH.index),
    )
    odds = sum(slope * frame[name].to_numpy() for name, slope in RESPONSE_SLOPES.items())
    intercept = optimize.brentq(
        lambda c: special.expit(-c - odds).mean() - CASE_STUDY_MISSING, -odds.max(), -odds.min()
    )
    print(f"NHANES, {len(frame)} rows")
    for _ in range(repeats):
        yield frame, rng.random(len(frame)) > special.expit(intercept + odds)


def rejects(x, common, completions):
    """Whether X predicts Y beyond a cubic in their common cause, at 0.05, by Rubin's rules."""
    design = np.column_stack([x, np.vander(common, 4)])
    solver = np.linalg.pinv(design)
    slopes = completions @ solver.T
    noise = ((completions - slopes @ design.T) ** 2).sum(axis=1) / (len(x) - design.shape[1])
    within, m = noise.mean() * solver[0] @ solver[0], len(completions)
    between = (1 + 1 / m) * slopes[:, 0].var(ddof=1) if m > 1 else 0
    freedom = (m - 1) * (1 + within / between) ** 2 if between else len(x) - design.shape[1]
    return 2 * stats.t.sf(abs(slopes[:, 0].mean()) / np.sqrt(within + between), freedom) < 0.05


def rejection_rates(combine, effect, repeats, rng):
    """X is a close proxy for the causes of Y, and hides 30% of Y: a hard case for an imputer."""
    outcomes = []
    for seed in range(repeats):
        causes = rng.normal(size=(ROWS, 4))
        common = stats.zscore(combine(causes))
        x = 0.85 * common + 0.5 * rng.normal(size=ROWS)
        y = np.digitize(2.5 * common + effect * x + rng.logistic(size=ROWS), [-2, -0.7, 0.7, 2])
        hidden = rng.random(ROWS) < special.expit(1.3 * x - 1.15)
        frame = pd.DataFrame(causes).add_prefix("Z").assign(X=x, Y=y)
        outcome = {"list-wise": rejects(x[~hidden], common[~hidden], y[None, ~hidden])}
        for imputer in "ordinal-tree", "ordinal-logit":
            outcome[imputer] = rejects(x, common, imputed(frame, hidden, imputer, 10, seed))
        outcomes.append(outcome)
    return 100 * pd.DataFrame(outcomes).mean()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=REPEATS)
    parser.add_argument("--data", type=Path, help="the folder that holds nhanes.csv")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    repeats, rng = options.repeats or REPEATS[options.study], np.random.default_rng(options.seed)

    if options.study == "simulation":
        tables = {
            f"{categories} categories": compare(
                simulated_sample(categories, rng) for _ in range(repeats)
            )
            for categories in DESIGNS
        }
        table = pd.concat(tables)
    elif options.study == "nhanes":
        if options.data is None or not (options.data / "nhanes.csv").is_file():
            parser.error("nhanes needs --data, a folder that holds nhanes.csv")
        table = compare(nhanes_samples(options.data, repeats, rng))
    else:
        rates = {name: rejection_rates(*how, repeats, rng) for name, how in RELATIONS.items()}
        table = pd.DataFrame(rates).T
    print(table.to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    main()
