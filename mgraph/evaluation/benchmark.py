"""Accuracy and time on simulated tables, beside causal-learn in the same run."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import as_list, check_between, check_known, check_whole, checks_keywords
from mgraph.api.discover import discover
from mgraph.api.plan import DEFAULT_ALPHA
from mgraph.evaluation.metrics import Scores, cause_pairs, compare_graphs
from mgraph.evaluation.peer import causal_learn
from mgraph.evaluation.simulation import Simulation, simulate

SETTING = ["variables", "mechanism", "rows"]
SHAPES = ("columns", "skew", "curves", "gates", "like")
"""The options of `simulate` that decide which code a method runs."""
REFERENCE, FCI_REFERENCE = "causal-learn-mvpc", "causal-learn-fci"


def _incomplete(simulation: Simulation) -> pd.DataFrame:
    return simulation.data


def _complete(simulation: Simulation) -> pd.DataFrame:
    return simulation.complete


def _missing_at_random(simulation: Simulation) -> pd.DataFrame:
    """As many cells missing from each column, but completely at random."""
    hidden = np.random.default_rng(0).permuted(simulation.data.isna().to_numpy(), axis=0)
    return simulation.complete.mask(hidden)


@dataclass(frozen=True)
class Method:
    options: Mapping[str, Any] = field(default_factory=dict)
    table: Callable[[Simulation], pd.DataFrame] = _incomplete
    is_peer: bool = False


METHODS = {
    "default": Method(),
    "boss-mcmc": Method({"search": "boss", "imputer": "mcmc"}),
    "selection": Method({"search": "pc", "missing": "impute", "imputer": "selection"}),
    **{
        name: Method({"search": "pc", "missing": name})
        for name in ("mvpc", "permc", "drw", "testwise", "listwise")
    },
    "mcmc": Method({"search": "pc", "missing": "impute", "imputer": "mcmc"}),
    "chained": Method({"search": "pc", "missing": "impute", "imputer": "chained"}),
    "ideal": Method({"search": "pc", "missing": "testwise"}, _complete),
    "target": Method({"search": "pc", "missing": "testwise"}, _missing_at_random),
    REFERENCE: Method({"search": "mvpc"}, is_peer=True),
    "causal-learn-testwise": Method(is_peer=True),
    "causal-learn-ideal": Method(table=_complete, is_peer=True),
    "fci": Method({"search": "fci"}),
    **{
        f"fci-{name}": Method({"search": "fci", "missing": name})
        for name in ("impute", "mvpc", "testwise", "listwise")
    },
    FCI_REFERENCE: Method({"search": "fci"}, is_peer=True),
}
USUAL_METHODS = ("default", "mvpc", "testwise", REFERENCE, "causal-learn-testwise")
WITH_LATENTS = ("fci", "fci-testwise", FCI_REFERENCE)

PAPER: dict[str, Any] = {
    "variables": (20, 50),
    "rows": (100, 1000, 5000, 10_000),
    "methods": ("mvpc", "permc", "drw", "testwise", "listwise", "ideal", "target", REFERENCE),
}
"""The experiment of Tu et al., with its four baselines."""


@checks_keywords
def benchmark(
    *,
    variables: int | Iterable[int] = 20,
    rows: int | Iterable[int] = (1000, 10_000),
    mechanisms: str | Iterable[str] = ("mar", "mnar"),
    methods: str | Iterable[str] | None = None,
    graphs: int = 5,
    alpha: float = DEFAULT_ALPHA,
    seed: int = 0,
    variation: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Measure accuracy and time on simulated tables, beside causal-learn.

    Parameters
    ----------
    variables, rows : int or list of int
        The sizes of table to try.
    mechanisms : str or list of str, default ("mar", "mnar")
        The mechanisms of missingness to try, as in `simulate`.
    methods : str or list of str, optional
        By default, mgraph's default method and both libraries' MVPC and test-wise deletion;
        with latents, both libraries' FCI.
    graphs : int, default 5
        The number of random graphs for each setting.
    alpha : float, default 0.01
        The level of the tests.
    seed : int, default 0
        The seed of any random draws.
    variation : mapping, optional
        Further options for `simulate`.
    progress : callable, optional
        Called after each run with the number done and the total.

    Returns
    -------
    DataFrame
        A row for each run of each method, with the measures of `compare_graphs` and the
        seconds.
    """
    has_latents = bool((variation or {}).get("latents"))
    usual = WITH_LATENTS if has_latents else USUAL_METHODS
    names = list(dict.fromkeys(as_list(usual if methods is None else methods)))
    check_known("method", names, METHODS)
    check_whole("graphs", graphs, 1)
    check_between("alpha", alpha, 0, 1)
    settings = list(itertools.product(as_list(variables), as_list(mechanisms), as_list(rows)))
    for size, mechanism, length in settings:  # Refuse a bad setting now, not hours from now.
        check_whole("rows", length, 2)
        simulate(size, 2, mechanism=mechanism, seed=seed, **variation or {})
    warm_up = simulate(
        8, 1000, mechanism="mnar", **{k: v for k, v in (variation or {}).items() if k in SHAPES}
    )
    for name in names:  # So that no time includes compiling or importing.
        _run(METHODS[name], warm_up, alpha)

    runs: list[dict[str, Any]] = []
    for setting, number in itertools.product(settings, range(seed, seed + graphs)):
        size, mechanism, length = setting
        simulation = simulate(size, length, mechanism=mechanism, seed=number, **variation or {})
        for name in names:
            labels = dict(zip(SETTING, setting, strict=True), seed=number, method=name)
            runs.append(labels | _run(METHODS[name], simulation, alpha))
            if progress:
                progress(len(runs), len(settings) * graphs * len(names))
    measures = [score.name for score in fields(Scores)]
    measures += ["causes_true", "causes_found", "causes_right", "seconds", "crash"]
    return pd.DataFrame(runs, columns=[*SETTING, "seed", "method", *measures])


def _run(method: Method, simulation: Simulation, alpha: float) -> dict[str, Any]:
    data = method.table(simulation)
    started = time.perf_counter()
    if method.is_peer:
        try:
            edges = causal_learn(data, alpha, **method.options)
        except Exception as error:
            return {"crash": f"{type(error).__name__}: {' '.join(str(error).split())}"}
        run = {"seconds": time.perf_counter() - started}
    else:
        level = alpha if method.options.get("search") in ("pc", "fci") else None
        result = discover(data, alpha=level, progress=False, **method.options)
        run, edges = {"seconds": time.perf_counter() - started}, result.graph.edges
        if method.table is _incomplete:
            true = cause_pairs(simulation.mgraph.missingness)
            found = cause_pairs(result.missingness_causes)
            run |= {
                "causes_true": len(true),
                "causes_found": len(found),
                "causes_right": len(true & found),
            }
    is_fci = method.options.get("search") == "fci"
    return run | asdict(compare_graphs(edges, simulation.pag if is_fci else simulation.cpdag))


def summarise_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over the graphs that each method finished, and ratios to causal-learn's MVPC or FCI."""
    keys = [*SETTING, "method"]
    groups = runs.groupby(keys, sort=False)
    summary = groups[[*(score.name for score in fields(Scores)), "seconds"]].mean()
    causes = groups[["causes_true", "causes_found", "causes_right"]].sum()
    summary["cause_precision"] = causes["causes_right"] / causes["causes_found"]
    summary["cause_recall"] = causes["causes_right"] / causes["causes_true"]
    summary["graphs"], summary["crashes"] = groups.size(), groups["crash"].count()

    # Ratios are over the graphs that both finished, so a crash never flatters either side.
    finished = runs[runs["crash"].isna()]
    peers = np.where(finished["method"].str.contains("fci"), FCI_REFERENCE, REFERENCE)
    reference = finished.rename(columns={"method": "peer"})
    paired = finished.assign(peer=peers).merge(
        reference, on=[*SETTING, "seed", "peer"], suffixes=("", "_peer")
    )
    totals = paired.groupby(keys)[["shd", "shd_peer", "seconds", "seconds_peer"]].sum()
    summary["shd_ratio"] = totals["shd"] / totals["shd_peer"]
    summary["speedup"] = totals["seconds_peer"] / totals["seconds"]
    return summary.reset_index()
