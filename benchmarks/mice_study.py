"""`impute` and `pool` beside R's mice, with the packages mice and mitml installed.

    python benchmarks/mice_study.py pool
    python benchmarks/mice_study.py accuracy --tables 60 --m 5
    python benchmarks/mice_study.py speed --rows 1000 --blocks 1

`pool` has R read the long output, and compares the pooled figures. `accuracy` gives both programs
the same mixed tables, whose cells are missing at random, and pools the same analyses of each.
Times are CPU seconds on one thread. Each program has its default settings, apart from `m`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special

import mgraph

SCRIPT = Path(__file__).with_suffix(".R")


def run_r(rscript, *arguments):
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    subprocess.run([rscript, SCRIPT, *map(str, arguments)], check=True, env=one_thread)


def complete_table(rows, rng):
    """Ten columns: normal and skewed numbers, a count, binary, ordinal and nominal columns."""
    age, sex = rng.normal(size=rows), rng.integers(2, size=rows)
    odds = np.column_stack([np.zeros(rows), 0.6 * age, 0.8 * sex - 0.4 * age - 0.5])
    region = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
    grade = np.digitize(0.7 * age + 0.6 * (region == 1) + rng.logistic(size=rows), [-1, 0.3, 1.5])
    income = np.exp(0.15 * grade + 0.2 * sex + rng.normal(0, 0.5, rows))
    smokes = rng.random(rows) < special.expit(-0.3 * grade + 0.6 * sex)
    bmi = 0.4 * age + 0.5 * (region == 2) - 0.4 * smokes + rng.normal(size=rows)
    visits = rng.poisson(np.exp(1.5 + 0.25 * age + 0.2 * bmi))
    sbp = 0.5 * age + 0.4 * bmi + 0.6 * smokes - 0.3 * income + 0.4 * (region == 1)
    sbp += rng.normal(size=rows)
    ill = rng.random(rows) < special.expit(-0.8 + 0.6 * sbp + 0.7 * smokes + 0.3 * age)
    numbers = {"age": age, "grade": grade, "income": income, "bmi": bmi, "visits": visits}
    no_yes = np.array(["no", "yes"])
    labels = {"sex": no_yes[sex], "smokes": no_yes[1 * smokes], "ill": no_yes[1 * ill]}
    labels["region"] = np.array(["east", "north", "west"])[region]
    return pd.DataFrame(numbers | {"sbp": sbp} | labels)


def with_holes(table, rng):
    """Seven columns each lose about a quarter of their cells, by age, sex and illness."""
    causes = np.column_stack([table["age"], table["sex"] == "yes", table["ill"] == "yes"])
    causes = (causes - causes.mean(axis=0)) / causes.std(axis=0)
    holed = table.copy()
    for name in table.columns.drop(["age", "sex", "ill"]):
        slopes = rng.uniform(0.3, 0.9, 3) * [1, rng.choice([-1, 1]), 1]
        holed[name] = table[name].mask(
            rng.random(len(table)) < special.expit(causes @ slopes - 1.4)
        )
    return holed


def analyses(table):
    """The estimates and variances of a linear model, a logistic model and four means."""
    terms = table[["age", "bmi", "income", "sbp", "grade"]].astype(float)
    terms = terms.assign(const=1.0, smokes=1.0 * (table["smokes"] == "yes"))
    terms = terms.assign(**{name: 1.0 * (table["region"] == name) for name in ("north", "west")})
    linear = terms[["const", "age", "bmi", "income", "smokes", "north", "west"]]
    fits = {
        "sbp": sm.OLS(terms["sbp"], linear).fit(),
        "ill": sm.Logit(table["ill"] == "yes", terms[["const", "sbp", "smokes", "age"]]).fit(
            disp=0
        ),
    }
    averaged = terms[["sbp", "income", "grade", "smokes"]]
    estimates = {name: fit.params for name, fit in fits.items()} | {"mean": averaged.mean()}
    variances = {name: fit.bse**2 for name, fit in fits.items()} | {"mean": averaged.sem() ** 2}
    return pd.concat(estimates), pd.concat(variances)


def pooled(tables):
    estimates, variances = zip(*map(analyses, tables), strict=True)
    return mgraph.pool(estimates, variances, df_complete=len(tables[0]) - 7)


def both_imputations(tables, m, rscript):
    """For each table, what each program made of it and how long that took."""
    mgraph.impute(tables[0], m=2)
    with tempfile.TemporaryDirectory() as folder:
        for number, table in enumerate(tables):
            table.to_csv(Path(folder, f"table{number}.csv"), index=False, na_rep="NA")
        run_r(rscript, "impute", folder, m)
        for number, table in enumerate(tables):
            started = time.process_time()
            ours = mgraph.impute(table, m=m, n_jobs=1, seed=number)
            seconds = time.process_time() - started
            long = pd.read_csv(Path(folder, f"mice{number}.csv"))
            theirs = [own for _, own in long.groupby(".imp")]
            yield {"mgraph": (ours, seconds), "mice": (theirs, long["seconds"][0])}


def accuracy(options):
    truth = analyses(complete_table(400_000, np.random.default_rng(10**6)))[0]
    rngs = [np.random.default_rng(options.seed + number) for number in range(options.tables)]
    wholes = [complete_table(options.rows, rng) for rng in rngs]
    tables = list(map(with_holes, wholes, rngs))
    found = {"mgraph": [], "mice": [], "complete rows": []}
    seconds = dict.fromkeys(found, 0.0)
    imputations = both_imputations(tables, options.m, options.rscript)
    for whole, table, imputed in zip(wholes, tables, imputations, strict=True):
        estimates, variances = analyses(whole)
        for name, (completed, spent) in (
            imputed | {"complete rows": ([table.dropna()] * 2, 0)}
        ).items():
            fit, seconds[name] = pooled(completed), seconds[name] + spent
            # Measured from the same table before it lost cells, bias has far less noise.
            figures = {
                "error": (fit["estimate"] - estimates) / np.sqrt(variances),
                "covers": (fit["low"] <= truth) & (truth <= fit["high"]),
                "width": (fit["high"] - fit["low"]) / (3.92 * np.sqrt(variances)),
            }
            found[name].append(pd.DataFrame(figures))
    summary = {}
    for name, figures in found.items():
        by_term = pd.concat(figures).groupby(level=[0, 1], sort=False)
        means = by_term.mean()
        summary[name] = {
            "mean |bias|": means["error"].abs().mean(),
            "worst |bias|": means["error"].abs().max(),
            "noise of a bias": by_term["error"].sem().mean(),
            "RMS error": np.sqrt(np.square(pd.concat(figures)["error"]).mean()),
            "coverage": means["covers"].mean(),
            "width": means["width"].mean(),
            "seconds a table": seconds[name] / len(tables),
        }
    print("Bias, error and width are relative to the standard errors of the complete table.")
    print(pd.DataFrame(summary).round(3))


def speed(options):
    rng = np.random.default_rng(options.seed)
    blocks = [with_holes(complete_table(options.rows, rng), rng) for _ in range(options.blocks)]
    table = pd.concat([own.add_suffix(f"_{k}") for k, own in enumerate(blocks)], axis="columns")
    [imputed] = both_imputations([table], options.m, options.rscript)
    ours, theirs = imputed["mgraph"][1], imputed["mice"][1]
    print(f"{table.shape}: mgraph {ours:.2f} s, mice {theirs:.1f} s, {theirs / ours:.0f} times")


def pool(options):
    rng = np.random.default_rng(options.seed)
    whole = complete_table(options.rows, rng)
    names = {"sbp": "y", "bmi": "x", "region": "group", "ill": "ill"}
    table = with_holes(whole, rng)[[*names]].rename(columns=names).round(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.keep or scratch)
        table.to_csv(source := Path(scratch, "table.csv"), index=False)
        command = ["impute", source, "--long", "-m", str(options.m), "--out", folder / "long.csv"]
        subprocess.run([sys.executable, "-m", "mgraph", *command], check=True)
        run_r(options.rscript, "pool", folder)
        theirs, their_tests = (pd.read_csv(folder / f"{name}.csv") for name in ("pooled", "tests"))
    tables = mgraph.impute(table, m=options.m)
    ols = [smf.ols("y ~ x + group", own).fit() for own in tables]
    logit = [smf.logit("I(1 * (ill == 'yes')) ~ x + y", own).fit(disp=0) for own in tables]
    ours = pd.concat([mgraph.pool(ols).iloc[[0, 3, 1, 2]], mgraph.pool(logit)])
    theirs = theirs[["estimate", "std.error", "df", "p.value", "conf.low", "conf.high", "fmi"]]
    tests = [mgraph.D1(ols, "group"), mgraph.D1(ols, "x"), mgraph.D1(ols), mgraph.D1(logit)]
    print("The largest relative differences from mice:")
    for part, rows in {"least squares": slice(4), "logistic": slice(4, None)}.items():
        print(f"pool, {part}: {np.abs(ours.to_numpy() / theirs.to_numpy() - 1)[rows].max():.1e}")
    gaps = np.abs(np.array(tests) / their_tests.to_numpy() - 1).max(axis=1)
    print(f"D1, least squares: {gaps[:3].max():.1e}\nD1, logistic: {gaps[3]:.1e}")


if __name__ == "__main__":
    tasks = {"pool": pool, "accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--blocks", type=int, default=1, help="Each block is ten columns.")
    parser.add_argument("--tables", type=int, default=60)
    parser.add_argument("--m", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument(
        "--keep", help="A folder in which `pool` leaves the long table and R's figures."
    )
    given = parser.parse_args()
    tasks[given.task](given)
