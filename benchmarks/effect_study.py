"""How often the intervals of `mgraph.effect` cover the truth, and how it compares with R.

    python benchmarks/effect_study.py known --tables 500
    python benchmarks/effect_study.py learned --tables 500
    python benchmarks/effect_study.py shapes --tables 300
    python benchmarks/effect_study.py cohorts --tables 100
    python benchmarks/effect_study.py r --rscript Rscript

A simulated table is the first rows of a large population, in which the true effect is measured.
"""

import argparse
import itertools
import subprocess
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path

import mgraph_datasets
import networkx as nx
import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

import mgraph

POPULATION = 100_000


class Tally:
    """For each method, whether its intervals covered, its errors, its widths and its time."""

    def __init__(self) -> None:
        self.rows = defaultdict(list)

    def run(self, name, truth, function, *arguments, **options):
        started = time.process_time()
        found = function(*arguments, **options)
        covers = (found["low"] <= truth) & (truth <= found["high"])
        nearest = found.iloc[np.abs(found["estimate"] - truth).argmin()]
        error = (nearest["estimate"] - truth) / (nearest["std_error"] or np.nan)
        width = nearest["high"] - nearest["low"]
        self.rows[name].append(
            (covers.any(), error, width, len(found), time.process_time() - started)
        )
        return found

    def show(self) -> None:
        print("| Method | Tables | Covered, % | Mean error, in SEs | Width | Rows | CPU seconds |")
        for name, rows in self.rows.items():
            covers, errors, widths, counts, seconds = np.array(rows, float).T
            print(
                f"| {name} | {len(rows)} | {100 * covers.mean():.1f} | {np.nanmean(errors):.2f} "
                f"| {np.median(widths):.3f} | {counts.mean():.1f} | {seconds.mean():.2f} |"
            )


def simulated(options):
    """Yield each table, its population's standardised complete table, and the simulation."""
    ends = time.monotonic() + options.seconds
    for seed in range(options.seed, options.seed + options.tables):
        if time.monotonic() > ends:
            return
        made = mgraph.simulate(options.variables, POPULATION, mechanism="mnar", seed=seed)
        mean, spread = made.complete.mean(), made.complete.std()
        table = (made.data.iloc[: options.rows] - mean) / spread
        yield table, (made.complete - mean) / spread, made, np.random.default_rng(seed)


def true_effect(population, dag, x, y) -> float:
    if not nx.has_path(dag.to_networkx(), x, y):
        return 0.0
    given = population[[x, *dag.parents(x)]].to_numpy()
    return np.linalg.solve(given.T @ given, given.T @ population[y].to_numpy())[0]


def causal_pairs(dag):
    arrows = dag.to_networkx()
    return [(x, y) for x in dag.nodes for y in sorted(nx.descendants(arrows, x))]


def complete_cases(table, x, y, adjustment):
    rows = table[[x, y, *adjustment]].dropna()
    fit = sm.OLS(rows[y], sm.add_constant(rows[[x, *adjustment]])).fit(cov_type="HC2", use_t=True)
    low, high = fit.conf_int().loc[x]
    return pd.DataFrame(
        [{"estimate": fit.params[x], "std_error": fit.bse[x], "low": low, "high": high}]
    )


def by_impute(table, x, y, adjustment):
    tables = mgraph.impute(table, n_jobs=1)
    fits = [sm.OLS(one[y], sm.add_constant(one[[x, *adjustment]])).fit() for one in tables]
    return mgraph.pool(fits).loc[[x]]


def known(options) -> None:
    """The true graph. In a hard pair, the outcome is incomplete and hides the exposure."""
    tally = Tally()
    for table, population, made, rng in simulated(options):
        pairs, causes = causal_pairs(made.dag), made.mgraph.missingness
        hard = [(x, y) for x, y in pairs if y in causes and y in causes.get(x, ())]
        for label, offered in {"hard pairs": hard, "any causal pair": pairs}.items():
            if not offered:
                continue
            x, y = offered[rng.integers(len(offered))]
            truth, question = true_effect(population, made.dag, x, y), (table, x, y)
            given = {"graph": made.mgraph, "n_jobs": 1}
            found = tally.run(f"effect, {label}", truth, mgraph.effect, *question, **given)
            tally.run(
                f"MAR imputation, {label}", truth, mgraph.effect, *question, **given, imputer="mcmc"
            )
            question += (found["adjustment"][0],)
            tally.run(f"Complete cases, {label}", truth, complete_cases, *question)
            if options.impute and offered is hard:
                tally.run(f"impute and pool, {label}", truth, by_impute, *question)
    tally.show()


def learned(options) -> None:
    """No graph. The exposure is an ancestor of the outcome, which is where a search can lose it."""
    tally = Tally()
    for table, population, made, rng in simulated(options):
        pairs = causal_pairs(made.dag)
        x, y = pairs[rng.integers(len(pairs))]
        truth, question = true_effect(population, made.dag, x, y), (table, x, y)
        tally.run("No graph", truth, mgraph.effect, *question, n_jobs=1)
        result = mgraph.discover(table, n_jobs=1)
        tally.run("The result as graph", truth, mgraph.effect, *question, graph=result, n_jobs=1)
    tally.show()


def shapes(options) -> None:
    """Complete tables with a skewed confounder, curves, an interaction and unequal spread."""
    graph = mgraph.Graph([*itertools.product("ab", "xy"), ("x", "y")])

    def draw(rows, rng):
        a, b = rng.lognormal(size=rows), rng.normal(size=rows)
        x = rng.random(rows) < expit(0.6 * np.log(a) + 0.4 * b**2 - 0.8)
        without, gain = np.log(a) + 0.5 * b**2 - 1, 0.5 + 0.5 * b
        return pd.DataFrame({"a": a, "b": b, "x": x * 1}), without, gain

    _, without, gain = draw(2_000_000, np.random.default_rng(0))
    risk, tally = (expit(without + gain) - expit(without)).mean(), Tally()
    for seed in range(options.seed, options.seed + options.tables):
        rng = np.random.default_rng(seed)
        table, without, gain = draw(options.rows, rng)
        mean = without + gain * table["x"]
        number = mean + (1 + table["x"]) * (rng.exponential(size=len(mean)) - 1)
        event = (rng.random(len(mean)) < expit(mean)) * 1
        for label, y, truth in [("a number", number, 0.5), ("a risk", event, risk)]:
            question = (table.assign(y=y), "x", "y")
            tally.run(f"effect, {label}", truth, mgraph.effect, *question, graph=graph, n_jobs=1)
            tally.run(f"Lines alone, {label}", truth, complete_cases, *question, ["a", "b"])
    tally.show()


def cohorts(options) -> None:
    """Five visits, with lasting levels that confound, and a third column that mediates."""
    lagged = [(f"{name}(t-1)", name) for name in "xmy"] + [("y(t-1)", "x"), ("m(t-1)", "y")]
    graph, tally = mgraph.Graph([*lagged, ("x", "m"), ("x", "y")]), Tally()
    for seed in range(options.seed, options.seed + options.tables):
        rng, count, visits = np.random.default_rng(seed), options.rows // 5, []
        levels = 0.5 * (rng.normal(size=(3, count)) + rng.normal(size=count))
        x = m = y = np.zeros(count)
        for visit in range(-10, 5):
            noise, before = levels + rng.normal(size=(3, count)), m
            x = 0.3 * x + 0.2 * y + noise[0]
            m = 0.3 * m + 0.5 * x + noise[1]
            y = 0.3 * y + 0.4 * x + 0.3 * before + noise[2]
            visits.append(
                pd.DataFrame({"who": range(count), "when": visit, "x": x, "m": m, "y": y})
            )
        table, given = pd.concat(visits[-5:]), {"subject": "who", "time": "when", "n_jobs": 1}
        later = 0.4 * (0.3 + 0.2 * 0.4) + 0.3 * 0.4 + 0.3 * 0.5
        for exposure, truth in [("x", 0.4), ("x(t-1)", later)]:
            tally.run(exposure, truth, mgraph.effect, table, exposure, "y", graph=graph, **given)
    tally.show()


DAGITTY = """
library(dagitty)
cases <- read.delim("{0}/cases.tsv", colClasses = "character")
valid <- mapply(function(g, x, y, z) isAdjustmentSet(dagitty(g), strsplit(z, ",")[[1]], x, y),
                cases$dag, cases$x, cases$y, cases$z)
cat("dagitty accepts", sum(valid), "of", length(valid), "sets, each in a DAG of its row\\n")
"""
SURVEY = """
suppressMessages(library(survey))
rows <- read.csv("{0}/survey.csv")
design <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = rows, nest = TRUE)
fit <- svyglm(high_cholesterol == "yes" ~ sex, design)
cat("survey: ", coef(fit)[2], SE(fit)[2], confint(fit, ddf = degf(design))[2, ], "\\n")
"""


def members(cpdag):
    lines = [edge[:2] for edge in cpdag.edges if edge.mark == "---"]
    for turned in itertools.product([1, -1], repeat=len(lines)):
        arrows = cpdag.arrows + [line[::way] for line, way in zip(lines, turned, strict=True)]
        if nx.is_directed_acyclic_graph(nx.DiGraph(arrows)):
            dag = mgraph.Graph(arrows, cpdag.nodes)
            if mgraph.cpdag(dag) == cpdag:
                yield dag


def against_r(options) -> None:
    """Compare the rows with every DAG of a class, and ask dagitty about each set."""
    cases, equal, asked = [], 0, 0
    for seed in range(options.seed, options.seed + options.tables):
        rng = np.random.default_rng(seed)
        weights = np.triu(rng.random((6, 6)) < 0.5, 1) * rng.uniform(0.3, 1, (6, 6))
        names, total = [f"v{j}" for j in rng.permutation(6)], np.linalg.inv(np.eye(6) - weights)
        covariance = pd.DataFrame(total.T @ total, names, names)
        table = pd.DataFrame(rng.normal(size=(100, 6)) @ total, columns=names)
        cpdag = mgraph.cpdag(
            mgraph.Graph([(names[a], names[b]) for a, b in np.argwhere(weights)], names)
        )
        x, y = map(str, rng.choice(names, 2, replace=False))

        def slope(given, x=x, y=y, covariance=covariance):
            block = covariance.loc[[x, *given]]
            return round(np.linalg.solve(block[[x, *given]], block[y])[0], 8) + 0.0

        dags = {0.0 if y in d.parents(x) else slope(d.parents(x)): d for d in members(cpdag)}
        sets = mgraph.effect(table, x, y, graph=cpdag)["adjustment"]
        effects = [0.0 if given is None else slope(given) for given in sets]
        asked, equal = asked + 1, equal + (sorted(effects) == sorted(dags))
        for given, value in zip(sets, effects, strict=True):
            if given is not None:
                text = "; ".join([*names, *(f"{a} -> {b}" for a, b in dags[value].arrows)])
                cases.append({"dag": f"dag {{{text}}}", "x": x, "y": y, "z": ",".join(given)})
    print(f"The rows equal the effects of the class's DAGs in {equal} of {asked} classes.")

    survey = mgraph_datasets.load("nhanes").data
    survey = survey[["high_cholesterol", "sex", "weight", "stratum", "psu"]].dropna()
    graph = mgraph.Graph([("sex", "high_cholesterol")])
    design = {"weights": "weight", "strata": "stratum", "clusters": "psu"}
    print(mgraph.effect(survey, "sex", "high_cholesterol", graph=graph, **design), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(cases).to_csv(Path(folder, "cases.tsv"), sep="\t", index=False)
        survey.to_csv(Path(folder, "survey.csv"), index=False)
        script = Path(folder, "script.R")
        script.write_text((DAGITTY + SURVEY).format(Path(folder).as_posix()))
        subprocess.run([options.rscript, script], check=True)


STUDIES = {"known": known, "learned": learned, "shapes": shapes, "cohorts": cohorts, "r": against_r}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--tables", type=int, default=500)
    parser.add_argument("--variables", type=int, default=10)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="The first table's seed.")
    parser.add_argument("--impute", action="store_true", help="Also run `impute` and `pool`.")
    parser.add_argument("--seconds", type=float, default=np.inf, help="Stop after this long.")
    parser.add_argument("--rscript", default="Rscript")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    STUDIES[arguments.study](arguments)
