"""Kim, Kang and Song (2015), "Classification Analysis for Unbalanced Data", and the prevalence
that drawn imputations give a rare class.

    python benchmarks/unbalanced_study.py --data FOLDER

The test set's labels are the missing cells. FOLDER holds the UCI files bank.csv, adult.csv (the
test part, with a header) and pima.txt (tab-separated). Without it, those rows are left out.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import mgraph

MODELS = ("logistic", "svm", "forest")
BALANCES = (None, "down", "up", "loss")
LABELLING_TREES = 100

# Tables 3.5 and 3.10: as is, down-sampled, up-sampled.
PUBLISHED_G_MEAN = {
    "10%": [(0.852, 0.920, 0.921), (0.796, 0.919, 0.922), (0.837, 0.907, 0.901)],
    "Bank": [(0.566, 0.805, 0.806), (0.510, 0.810, 0.708), (0.401, 0.807, 0.793)],
}
# Tables 3.6 and 3.11: symmetric and asymmetric loss.
PUBLISHED_LOSS = {
    "10%": [(248.8, 144.8), (326.7, 144.2), (272.6, 193.9)],
    "5%": [(175.9, 78.0), (312.8, 78.2), (200.9, 100.2)],
    "1%": [(58.5, 19.4), (99.0, 17.1), (99.0, 35.5)],
    "Bank": [(964.6, 529.3), (999.1, 682.4), (1175.9, 697.7)],
    "Adult": [(2169.7, 1193.4), (2277.6, 1293.6), (2258.4, 1432.9)],
    "Pima": [(133.2, 80.5), (146.6, 105.4), (153.1, 104.8)],
}


def two_normals(minority, rng):
    """1,000 training rows, then 1,000 test rows, with the minority centred on (2, 2)."""
    y = np.tile(np.arange(1000) < minority, 2)
    frame = pd.DataFrame(rng.normal(size=(2000, 2)) + 2 * y[:, None], columns=["x1", "x2"])
    return frame, y, np.arange(2000) >= 1000


def split(frame, y, positives_kept, rng):
    """Drop some positives at random, and hold out 30% of each class."""
    positives = rng.permutation(np.flatnonzero(y))[: round(positives_kept * y.sum())]
    negatives = rng.permutation(np.flatnonzero(~y))
    test = [np.arange(len(group)) >= int(0.7 * len(group)) for group in (positives, negatives)]
    rows = np.concatenate([positives, negatives])
    return frame.iloc[rows].reset_index(drop=True), y[rows], np.concatenate(test)


def real_samplers(folder):
    bank = pd.read_csv(folder / "bank.csv")
    adult = pd.read_csv(folder / "adult.csv", skipinitialspace=True, na_values="?").dropna()
    pima = pd.read_csv(folder / "pima.txt", sep="\t")
    return {
        "Bank": partial(split, bank, (bank.pop("y") == "yes").to_numpy(), 1),
        "Adult": partial(split, adult, adult.pop("income").str.startswith(">").to_numpy(), 0.3),
        "Pima": partial(split, pima, (pima.pop("Outcome") == 1).to_numpy(), 0.2),
    }


def fill(frame, y, hidden, imputer, m, seed):
    """The column y of each completed table, as rows of booleans."""
    data = frame.assign(y=np.where(hidden, np.nan, y))
    tables = mgraph.impute(data, imputer=imputer, m=m, seed=seed, n_jobs=1)
    return np.array([table["y"] == 1 for table in tables])


def g_mean(truth, labels):
    return np.sqrt(labels[truth].mean() * (~labels[~truth]).mean())


def total_loss(truth, labels):
    share = truth.mean()
    return 10 * ((labels & ~truth).sum() * share + (~labels & truth).sum() * (1 - share))


def label_study(name, sample, repeats):
    """Print a row for each model and balancing option that the paper reports."""
    for index, model in enumerate(MODELS):
        g_means = PUBLISHED_G_MEAN[name][index] if name in PUBLISHED_G_MEAN else ()
        g_means = dict(zip(BALANCES, g_means, strict=False))
        losses = dict(zip((None, "loss"), PUBLISHED_LOSS[name][index], strict=True))
        options = {"trees": LABELLING_TREES} if model == "forest" else {}
        for balance in g_means | losses:
            imputer = mgraph.get_imputer(model, balance=balance, fill="label", **options)
            scores = []
            for seed in range(repeats):
                frame, y, test = sample(np.random.default_rng(seed))
                labels = fill(frame, y, test, imputer, 1, seed)[0, test]
                scores.append((g_mean(y[test], labels), total_loss(y[test], labels)))
            mean, error = np.mean(scores, axis=0), stats.sem(scores)
            print(
                f"| {name} | {model} | {balance or 'as is'} "
                f"| {mean[0]:.3f} ± {error[0]:.3f} | {g_means.get(balance, '')} "
                f"| {mean[1]:.1f} ± {error[1]:.1f} | {losses.get(balance, '')} |",
                flush=True,
            )


def prevalence_error(imputer, rows, slope, mar, seed):
    """Points of prevalence gained by imputing 30% of a column with a 5% minority.

    One of five predictors has this slope. Under MAR it also hides the rows likeliest to be in
    the minority. The reference is the mean true probability, which is less noisy than the cells.
    """
    grid = stats.norm.ppf(np.linspace(0, 1, 2001)[1:-1])
    intercept = optimize.brentq(lambda c: special.expit(c + slope * grid).mean() - 0.05, -30, 0)
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5))
    chances = special.expit(intercept + slope * x[:, 0])
    y = rng.random(rows) < chances
    hidden = rng.random(rows) < (special.expit(x[:, 0] - 1.02) if mar else 0.3)
    drawn = fill(pd.DataFrame(x).add_prefix("x"), y, hidden, imputer, 1, seed)
    return 100 * (drawn.mean() - np.where(hidden, chances, y).mean())


def prevalence_study(rows, repeats):
    for model in MODELS:
        for balance in BALANCES:
            imputer, cells = mgraph.get_imputer(model, balance=balance), []
            for slope, mar in [(0, False), (0, True), (3, False), (3, True)]:
                errors = [prevalence_error(imputer, rows, slope, mar, s) for s in range(repeats)]
                cells.append(f"{np.mean(errors):+.2f} ± {stats.sem(errors):.2f}")
            print(f"| {rows} | {model} | {balance or 'as is'} | {' | '.join(cells)} |", flush=True)


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n\n")[0])
    parser.add_argument("--data", type=Path, help="the folder of Bank, Adult and Pima")
    parser.add_argument("--repeats", type=int, default=30, help="larger tables get a fifth")
    parser.add_argument("--only", choices=["labels", "prevalence"])
    arguments = parser.parse_args()
    repeats, few = arguments.repeats, max(2, arguments.repeats // 5)

    print("Means ± standard errors.")
    if arguments.only != "prevalence":
        samplers = {f"{share}%": partial(two_normals, 10 * share) for share in (10, 5, 1)}
        samplers |= real_samplers(arguments.data) if arguments.data else {}
        header("Data", "Model", "Balance", "G-mean", "published", "Total loss", "published")
        for name, sample in samplers.items():
            label_study(name, sample, few if name in ("Bank", "Adult") else repeats)
    if arguments.only != "labels":
        header(
            "Rows",
            "Model",
            "Balance",
            "useless, MCAR",
            "useless, MAR",
            "strong, MCAR",
            "strong, MAR",
        )
        prevalence_study(300, repeats)
        prevalence_study(2000, few)


if __name__ == "__main__":
    main()
