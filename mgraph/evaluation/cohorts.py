"""Cohorts with a known graph: repeated visits, lasting levels, drop-out and death."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mgraph._runtime.deferred import optimize
from mgraph._runtime.errors import MGraphError, check_between, check_whole
from mgraph.api.cohorts.window import lagged_name
from mgraph.graph.graph import Graph
from mgraph.graph.indicators import Indicator
from mgraph.graph.missingness_graph import MGraph

SETTLING = 30
"""The visits before the first, by which the process has forgotten its start."""
MOST_PERSISTENT = 0.85
LOG_ODDS = 1.5
"""One standard deviation of its causes changes the log odds of leaving by this much."""


class CohortPlan(NamedTuple):
    visits: int
    level_share: float
    dropout: float
    death: float
    wide: bool

    def check(self, others: Mapping[str, object]) -> None:
        """`others` are the options that a cohort cannot have, each true if it was given."""
        check_whole("visits", self.visits, 1)
        for option in ("level_share", "dropout", "death"):
            if (share := getattr(self, option)) != 0:
                check_between(option, share, 0, 1)
        if self.visits == 1 and (self.dropout or self.death or self.wide):
            raise MGraphError("`dropout`, `death` and `wide` need two `visits` or more.")
        if self.visits > 1 and (given := next(filter(others.get, others), None)):
            raise MGraphError(f"A cohort has lines and normal noise only, so leave `{given}` out.")


class Holes(NamedTuple):
    """The single cells that are missing at visits which took place."""

    columns: int
    rate: float
    mechanism: str


def simulate_cohort(
    variables: int,
    subjects: int,
    degree: float,
    causes: int,
    plan: CohortPlan,
    holes: Holes,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame, Graph, MGraph]:
    """The table as it is collected, the complete one, the DAG and the m-graph."""
    structure, values, leaving = np.random.default_rng(seed).spawn(3)
    names = [f"X{number + 1}" for number in range(variables)]
    now, past = _effects(variables, degree, structure)
    cells = _visits(now, past, subjects, plan, values)

    of_dropout = structure.permutation(variables)[:causes] if plan.dropout else np.empty(0, int)
    of_death = structure.permutation(variables)[:1]
    dead = _gone(cells[..., of_death], plan.death, leaving)
    dropped = _gone(cells[..., of_dropout], plan.dropout, leaving)
    dead &= (dead.sum(axis=1) >= dropped.sum(axis=1))[:, None]  # A later death goes unrecorded.
    shown = np.where((dead | dropped)[..., None], np.nan, cells)
    hiding = _hide(shown, cells, holes, leaving) if holes.rate else {}

    def node(name: str, visit: int) -> str:
        return f"{name}_{visit + 1}" if plan.wide else str(lagged_name(name, 1 - visit))

    edges, chain = [], []
    missingness: dict[str, list[str]] = {}
    for visit in range(plan.visits) if plan.wide else [1]:
        edges += [(node(names[a], visit), node(names[b], visit)) for a, b in np.argwhere(now)]
        if not visit:
            continue
        edges += [(node(names[a], visit - 1), node(names[b], visit)) for a, b in np.argwhere(past)]
        why = [node(names[j], visit - 1) for j in of_dropout]
        why += [node("dead", visit)] * bool(plan.death)
        edges += [(node(names[of_death[0]], visit - 1), why[-1])] if plan.death else []
        if why:
            missingness |= {node(name, visit): why for name in names}
            first, *others = (Indicator(node(name, visit)) for name in names)
            chain += [(first, other) for other in others]
            if node(names[0], visit - 1) in missingness:
                chain.append((Indicator(node(names[0], visit - 1)), first))
    for visit in range(plan.visits) if plan.wide else [0, 1]:
        for j, own in hiding.items():
            name = node(names[j], visit)
            missingness[name] = [*missingness.get(name, ()), *(node(names[k], visit) for k in own)]
    nodes = [node(name, v) for v in (range(plan.visits) if plan.wide else (1, 0)) for name in names]
    dag = Graph(edges, nodes)

    data, complete = (_table(own, dead, names, plan) for own in (shown, cells))
    if not plan.wide:  # Whoever has left has no more rows, but for one that records a death.
        data = data[(~(dead | dropped) | (dead.cumsum(axis=1) == 1)).ravel()].reset_index(drop=True)
    return data, complete, dag, MGraph([*edges, *chain], missingness, nodes=dag.nodes)


def _effects(size: int, degree: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Causes by effects, within a visit and from the one before. Half the edges are of each."""
    shape, order = (size, size), rng.permutation(size)
    chance = degree / 2 / (size - 1)
    signs = rng.choice([-1, 1], (2, *shape))
    now = (order[:, None] < order) * (rng.random(shape) < chance) * rng.uniform(0.3, 0.6, shape)
    past = (rng.random(shape) < chance / 2) * rng.uniform(0.2, 0.4, shape) * signs[0]
    now *= signs[1]
    np.fill_diagonal(past, rng.uniform(0.2, 0.5, size))
    persistence = np.abs(np.linalg.eigvals(past @ np.linalg.inv(np.eye(size) - now))).max()
    return now, past * min(1, MOST_PERSISTENT / persistence)


def _visits(
    now: np.ndarray, past: np.ndarray, subjects: int, plan: CohortPlan, rng: np.random.Generator
) -> np.ndarray:
    """Subjects by visits by columns. One lasting trait makes up half of every column's level."""
    shape, total = (subjects, len(now)), np.linalg.inv(np.eye(len(now)) - now)
    trait = rng.standard_normal((subjects, 1)) * rng.choice([-1, 1], len(now))
    levels = (trait + rng.standard_normal(shape)) * np.sqrt(plan.level_share / 2)
    visits = [np.zeros(shape)]
    for _ in range(SETTLING + plan.visits):
        noise = rng.standard_normal(shape) * np.sqrt(1 - plan.level_share)
        visits.append((visits[-1] @ past + levels + noise) @ total)
    cells = np.stack(visits[-plan.visits :], axis=1)
    # Shifted and rescaled, so that variance says nothing of causal order.
    cells *= rng.uniform(0.5, 5, len(now)) / cells.std(axis=(0, 1))
    return cells + rng.uniform(-10, 10, len(now))


def _hide(
    shown: np.ndarray, cells: np.ndarray, holes: Holes, rng: np.random.Generator
) -> dict[int, list[int]]:
    """Empty cells of `shown`, each because of a cell of its own visit. Return those causes."""
    order, causes = rng.permutation(cells.shape[2]).tolist(), {}
    incomplete, complete = order[: holes.columns], order[holes.columns :]
    for j in incomplete:
        others = [k for k in incomplete if k != j] or complete
        offered = {"mar": complete, "mnar": others, "self-masking": [j]}.get(holes.mechanism, [])
        if holes.mechanism == "mar" and not complete:
            raise MGraphError("Under MAR every cause is complete: lower `incomplete`.")
        causes[j] = rng.permutation(offered).tolist()[:1]
        score = cells[..., causes[j]].sum(axis=2)
        score = LOG_ODDS * (score - score.mean()) / (score.std() or 1) + rng.logistic(
            size=score.shape
        )
        shown[score > np.quantile(score, 1 - holes.rate), j] = np.nan
    return causes


def _gone(causes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Subjects by visits: who has left, where about `share` of them have by the end."""
    gone = np.zeros(causes.shape[:2], bool)
    if share:
        score = ((causes - causes.mean(axis=(0, 1))) / causes.std(axis=(0, 1))).sum(axis=2)
        score = LOG_ODDS * score[:, :-1] / score.std()

        def excess(shift: float) -> float:
            return 1 - special.expit(-score - shift).prod(axis=1).mean() - share

        hazards = special.expit(score + optimize.brentq(excess, -100, 100))
        gone[:, 1:] = (rng.random(score.shape) < hazards).cumsum(axis=1) > 0
    return gone


def _table(cells: np.ndarray, dead: np.ndarray, names: list[str], plan: CohortPlan) -> pd.DataFrame:
    subjects, visits, _ = cells.shape
    columns = dict(zip(names, cells.transpose(2, 0, 1), strict=True))
    columns |= {"dead": dead * 1} if plan.death else {}
    if plan.wide:
        wide = {f"{n}_{v + 1}": own[:, v] for v in range(visits) for n, own in columns.items()}
        wide.pop("dead_1", None)
        return pd.DataFrame(wide)
    subject, visit = np.indices((subjects, visits)) + 1
    columns = {"subject": subject, "visit": visit, **columns}
    return pd.DataFrame({name: own.ravel() for name, own in columns.items()})
