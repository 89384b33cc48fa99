"""Tables with a known m-graph: the protocol of Tu et al. (AISTATS 2019), and its variations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import (
    MGraphError,
    check_between,
    check_known,
    check_whole,
    checks_keywords,
)
from mgraph.evaluation.cohorts import CohortPlan, Holes, simulate_cohort
from mgraph.evaluation.lifelike import Effect, add_gates_and_totals, curved_effect, skewed
from mgraph.evaluation.resampling import resample
from mgraph.evaluation.surveys import Survey
from mgraph.graph.graph import Graph
from mgraph.graph.missingness_graph import MGraph
from mgraph.io.frames import as_frame
from mgraph.search.meek import cpdag
from mgraph.search.zhang import pag

MECHANISMS = ("mar", "mnar", "mcar", "self-masking", "none")
LINKS = ("step", "logistic")
NOISES = ("gaussian", "exponential", "uniform")
COLUMNS = ("continuous", "discrete", "mixed")
DISCRETE_KINDS = ("binary", "ordinal", "nominal")


@dataclass(frozen=True)
class Simulation:
    #: The table as a researcher would get it.
    data: pd.DataFrame
    #: The same table before any cell was hidden. A follow-up is still empty behind its gate.
    complete: pd.DataFrame
    #: The true DAG, with its latents.
    dag: Graph
    mgraph: MGraph

    @property
    def cpdag(self) -> Graph:
        return cpdag(self.dag)

    @cached_property
    def pag(self) -> Graph:
        """What a perfect FCI would learn from the complete table."""
        return pag(self.dag, self.mgraph.latent)


@checks_keywords
def simulate(
    variables: int = 20,
    rows: int = 1000,
    *,
    mechanism: str = "mar",
    degree: float = 2.0,
    incomplete: float = 0.5,
    missing_rate: float | None = None,
    causes: int = 1,
    link: str = "step",
    noise: str = "gaussian",
    columns: str = "continuous",
    latents: int = 0,
    skew: float = 0.0,
    curves: float = 0.0,
    interactions: float = 0.0,
    gates: int = 0,
    totals: int = 0,
    selection: int = 0,
    strata: int = 0,
    clusters: int = 0,
    cluster_share: float = 0.3,
    visits: int = 1,
    level_share: float = 0.3,
    dropout: float = 0.0,
    death: float = 0.0,
    wide: bool = False,
    like: Any = None,
    seed: int = 0,
) -> Simulation:
    """Draw a random DAG, a table from it, and the cells to hide.

    One seed gives the same DAG for any `rows`, and the same complete table for any `mechanism`.

    Parameters
    ----------
    variables : int, default 20
        The number of columns.
    rows : int, default 1000
        The number of rows.
    mechanism : {"mar", "mnar", "mcar", "self-masking", "none"}, default "mar"
        Under "mnar", some causes of missingness are themselves incomplete.
    degree : float, default 2
        The mean number of neighbours.
    incomplete : float, default 0.5
        The share of the columns that have missing cells.
    missing_rate : float, optional
        The share of their cells that is missing. By default it is drawn for each column.
    causes : int, default 1
        The number of causes of each column's missingness.
    link : {"step", "logistic"}, default "step"
        How the chance of being missing follows its causes.
    noise : {"gaussian", "exponential", "uniform"}, default "gaussian"
        The distribution of each column's noise.
    columns : {"continuous", "discrete", "mixed"}, default "continuous"
        The kinds of column.
    latents : int, default 0
        The number of hidden variables, each a cause of two columns.
    skew : float, default 0
        The share of the continuous columns that are recorded on a skewed scale.
    curves : float, default 0
        The share of the edges out of continuous columns that are a tanh, a hinge, a square or a
        sine. With curves or interactions, all weights are from 0.4 to 1, of either sign.
    interactions : float, default 0
        The share of the columns with two parents or more that also depend on a product of two.
    gates : int, default 0
        The number of added yes/no questions, each with a follow-up that applies only after "yes".
    totals : int, default 0
        The number of added columns that are each the sum of three others.
    selection : int, default 0
        The number of pairs of columns on which a row's chance of being sampled depends. `data`
        gains the column "weight".
    strata, clusters : int, default 0
        Their numbers. `data` gains the columns "stratum" and "cluster".
    cluster_share : float, default 0.3
        The share of each column's noise that the rows of a cluster have in common.
    visits : int, default 1
        With two or more, the table is a cohort of `rows` subjects, with the columns "subject" and
        "visit". It has lines and normal noise, and its cells go missing as `incomplete` says only
        if `missing_rate` is given.
    level_share : float, default 0.3
        The share of each column's noise that is the subject's lasting level.
    dropout, death : float, default 0
        The share of the subjects that each would remove by the last visit. Both are caused by the
        visit before. With deaths, `data` gains the column "dead".
    wide : bool, default False
        Whether a cohort has a row for each subject, with columns such as "X1_2" for visit 2.
    like : DataFrame, optional
        A real table whose values are resampled on a random graph. `variables` and `degree` are
        then upper limits, since only edges that have a real effect are kept.
    seed : int, default 0
        The seed of any random draws.

    Returns
    -------
    Simulation
        The `data`, the `complete` table, and the true `dag`, `mgraph`, `cpdag` and `pag`.
    """
    mechanism = str(mechanism).lower()
    for option, value, choices in [
        ("mechanism", mechanism, MECHANISMS),
        ("link", link, LINKS),
        ("noise", noise, NOISES),
        ("columns", columns, COLUMNS),
    ]:
        check_known(option, [value], choices)
    for option, count, least in [
        ("variables", variables, 2),
        ("rows", rows, 2),
        ("causes", causes, 1),
        ("latents", latents, 0),
        ("gates", gates, 0),
        ("totals", totals, 0),
        ("seed", seed, 0),
    ]:
        check_whole(option, count, least)
    if degree != 0:
        check_between("degree", degree, 0, np.inf)
    shapes = {"skew": skew, "curves": curves, "interactions": interactions}
    for option, share in {"incomplete": incomplete, **shapes}.items():
        if share not in (0, 1):
            check_between(option, share, 0, 1)
    if missing_rate is not None:
        check_between("missing_rate", missing_rate, 0, 1)

    survey = Survey(selection, strata, clusters, cluster_share)
    survey.check(variables, rows)

    changed = shapes | {
        "selection": selection,
        "strata": strata,
        "clusters": clusters,
        "latents": latents,
        "noise": noise != "gaussian",
        "columns": columns != "continuous",
    }
    cohort = CohortPlan(visits, level_share, dropout, death, wide)
    cohort.check(changed | {"gates": gates, "totals": totals, "like": like is not None})
    if visits > 1:
        rate = 0 if mechanism == "none" else missing_rate or 0
        holes = Holes(round(variables * incomplete), rate, mechanism)
        return Simulation(*simulate_cohort(variables, rows, degree, causes, cohort, holes, seed))
    if like is not None and (given := [option for option in changed if changed[option]]):
        raise MGraphError(f"`like` decides what the values are like, so leave `{given[0]}` out.")

    structure, values, hiding, bending, skewing, adding = np.random.default_rng(seed).spawn(6)
    names: list[Any]
    design = pd.DataFrame()
    if like is None:
        weights = _random_dag(variables, latents, degree, structure)
        edges = weights != 0
        # Names are dealt at random, so that column order says nothing of causal order.
        names = [f"L{i + 1}" for i in range(latents)]
        names += [f"X{i + 1}" for i in structure.permutation(variables)]
        offered = {"continuous": ["continuous"], "discrete": DISCRETE_KINDS}.get(
            columns, ["continuous"] * 3 + list(DISCRETE_KINDS)
        )
        kinds = ["continuous"] * latents + list(structure.choice(offered, variables))
        is_number = np.array(kinds) == "continuous"
        effects = [
            curved_effect(np.flatnonzero(incoming), is_number, curves, interactions, bending)
            if curves or interactions
            else _linear_effect(incoming)
            for incoming in weights.T
        ]
        signals, cells = _sample(effects, kinds, survey.population(rows), noise, values, survey)
        sampled, design = survey.draw(signals[latents:], rows, values)
        signals, cells = signals[:, sampled], [own[sampled] for own in cells]
        for node in np.flatnonzero(is_number & (skewing.random(len(kinds)) < skew)):
            cells[node] = skewed(cells[node], skewing)
        header = [f"X{i + 1}" for i in range(variables)]
        complete = pd.DataFrame(dict(zip(names, cells, strict=True)))[header]
    else:
        complete, edges, signals = resample(
            as_frame(like), variables, rows, degree, structure, values
        )
        names = list(complete.columns)
        complete = complete[sorted(names, key=str)]

    count = 0 if mechanism == "none" else round(complete.shape[1] * incomplete)
    plan = _choose_causes(edges[latents:, latents:], count, causes, mechanism, structure)
    plan = {latents + x: [latents + cause for cause in found] for x, found in plan.items()}
    data = complete.copy()
    for x, found in plan.items():
        hidden = hiding.random(rows) < _chance_missing(signals[found], link, missing_rate, hiding)
        data[names[x]] = data[names[x]].mask(
            hiding.permutation(hidden) if mechanism == "mcar" else hidden
        )
    missingness = {
        names[x]: [] if mechanism == "mcar" else [names[cause] for cause in found]
        for x, found in plan.items()
    }

    added_edges, added_causes = add_gates_and_totals(
        complete, data, dict(zip(names, signals, strict=True)), gates, totals, adding
    )
    header, latent = list(complete.columns), names[:latents]
    dag = Graph(
        [(names[a], names[b]) for a, b in np.argwhere(edges)] + added_edges, header + latent
    )
    for name, own in design.items():
        data[name] = complete[name] = own
    return Simulation(
        data, complete, dag, MGraph(dag.edges, missingness | added_causes, latent, header)
    )


def hide_cells(complete: pd.DataFrame, dag: Graph, incomplete: float, seed: int) -> pd.DataFrame:
    """Hide cells of a real table of numbers, by the protocol's MNAR mechanism on its known DAG."""
    rng, data = np.random.default_rng(seed), complete.astype(float)
    edges = np.array([[dag.mark(a, b) == "-->" for b in data] for a in data])
    signals = complete.to_numpy(float).T
    for x, found in _choose_causes(edges, round(len(edges) * incomplete), 1, "mnar", rng).items():
        hidden = rng.random(len(data)) < _chance_missing(signals[found], "step", None, rng)
        data.iloc[hidden, x] = np.nan
    return data


def _random_dag(
    variables: int, latents: int, degree: float, rng: np.random.Generator
) -> np.ndarray:
    """Edge weights in causal order. Latents come first, each confounding two variables."""
    chance = degree / (variables - 1)
    for _ in range(200):  # A tiny or empty graph cannot have the protocol's two colliders.
        edges = np.triu(rng.random((variables, variables)) < chance, 1)
        if len(_colliders(edges)) >= 2:
            break
    edges = np.pad(edges, (latents, 0))
    for latent in range(latents):
        edges[latent, latents + rng.choice(variables, 2, replace=False)] = True
    return edges * rng.uniform(0.1, 1, edges.shape)


def _colliders(edges: np.ndarray) -> dict[int, list[int]]:
    """For each unshielded collider, the parents that take part in one."""
    apart = ~(edges | edges.T | np.eye(len(edges), dtype=bool))
    found = {}
    for child in range(len(edges)):
        parents = np.flatnonzero(edges[:, child])
        if involved := parents[apart[np.ix_(parents, parents)].any(axis=1)].tolist():
            found[child] = involved
    return found


def _linear_effect(weights: np.ndarray) -> Effect:
    parents = np.flatnonzero(weights)
    return lambda signals: weights[parents] @ signals[parents]


def _sample(
    effects: list[Effect],
    kinds: list[str],
    rows: int,
    noise: str,
    rng: np.random.Generator,
    survey: Survey,
) -> tuple[np.ndarray, list]:
    """Each variable's effect on its children, and the cells that the table shows.

    A discrete variable acts through its level alone, so the table is Markov to the DAG.
    """
    draw = {
        "gaussian": lambda: rng.standard_normal(rows),
        "exponential": lambda: rng.standard_exponential(rows) - 1,
        "uniform": lambda: rng.uniform(-(3**0.5), 3**0.5, rows),
    }[noise]
    signals = np.empty((len(kinds), rows))
    cells: list = []
    for node, kind in enumerate(kinds):
        signal = effects[node](signals) + survey.with_effects(draw(), rng)
        if kind == "continuous":
            signals[node] = signal
            # Shifted and rescaled, so that variance says nothing of causal order.
            cells.append(signal / signal.std() * rng.uniform(0.5, 5) + rng.uniform(-10, 10))
            continue
        levels = 2 if kind == "binary" else int(rng.integers(3, 5))
        shares = (np.arange(1, levels) + rng.uniform(-0.3, 0.3, levels - 1)) / levels
        level = np.searchsorted(np.quantile(signal, shares), signal)
        effect = rng.permutation(levels)[level] if kind == "nominal" else level
        signals[node] = (effect - effect.mean()) / (effect.std() or 1) * signal.std()
        cells.append(rng.permutation(list("abcd"))[level] if kind == "nominal" else level * 1.0)
    return signals, cells


def _choose_causes(
    edges: np.ndarray, count: int, causes: int, mechanism: str, rng: np.random.Generator
) -> dict[int, list[int]]:
    """Choose `count` incomplete variables, half of them hidden by a child that is a collider."""
    size = len(edges)
    plan: dict[int, list[int]] = {}
    colliders = _colliders(edges)
    used: list[int] = []
    for collider in rng.permutation(list(colliders)).tolist():
        free = [x for x in colliders[collider] if x not in plan and x not in used]
        if free and collider not in plan and len(used) < count // 2:
            plan[int(rng.choice(free))] = [collider]
            used.append(collider)
    if mechanism == "mnar":
        plan |= {collider: [] for collider in used}
    others = [x for x in rng.permutation(size).tolist() if x not in plan]
    others.sort(key=lambda x: x in used)
    plan |= {x: [] for x in others[: count - len(plan)]}

    complete = [x for x in range(size) if x not in plan]
    if mechanism == "mar" and (len(complete) < causes or any(x in plan for x in used)):
        raise MGraphError("Under MAR every cause is complete: lower `incomplete` or `causes`.")
    for x, found in plan.items():
        pool = complete if len(complete) >= causes else range(size)
        offered = [cause for cause in pool if cause != x and cause not in found]
        found += rng.permutation(offered)[: causes - len(found)].tolist()
        if mechanism == "self-masking":
            found[0] = x
    return plan


def _chance_missing(
    signals: np.ndarray, link: str, rate: float | None, rng: np.random.Generator
) -> np.ndarray:
    """High where the causes' standardised sum is low: a step from 0.9 to 0.1, or a slope."""
    score = (signals / (signals.std(axis=1, keepdims=True) + 1e-12)).sum(axis=0)
    low, high = (0.1, 0.9) if rate is None else (min(0.1, rate / 2), max(0.9, (1 + rate) / 2))
    share = rng.uniform(0.1, 0.7) if rate is None else (rate - low) / (high - low)
    cut = np.quantile(score, share)
    if link == "logistic":
        return 1 / (1 + np.exp(2 * (score - cut) / (score.std() or 1)))
    # A discrete cause may have its top level at the cut, and must still make a difference.
    return np.where((score <= cut) & (score < score.max()), high, low)
