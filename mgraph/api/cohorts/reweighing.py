"""A second look at each edge of a long table, with its evidence counted at its true worth."""

import numpy as np
import pandas as pd
from scipy import special

from mgraph._runtime.errors import Name
from mgraph.api.cohorts.levels import Levels
from mgraph.api.cohorts.window import Window
from mgraph.families.penalty import DENSEST
from mgraph.independence.questions import padded
from mgraph.independence.registry import AUTO
from mgraph.missingness.strategies.deletion import testwise
from mgraph.result.result import Result
from mgraph.table.design import Design
from mgraph.table.table import Table

Pair = tuple[Name, Name]


def reweighed(
    result: Result, window: Window, levels: Levels, design: Design | None
) -> tuple[pd.DataFrame, dict[Pair, float]]:
    """The edges that keep enough evidence or must stay, and the p-values of the weak pairs."""
    edges = result.edges
    pairs = list(map(window.as_searched, edges.source, edges.target))
    effects = np.array([_design_effect(pair, window, levels) for pair in pairs])
    statistics = special.chdtri(1, edges.p_value.to_numpy(float)) / effects
    rows = result.rows / effects
    if len(static := np.flatnonzero([window.origins.keys().isdisjoint(pair) for pair in pairs])):
        p = _among_subjects(edges.iloc[static], window, design)
        statistics[static] = np.fmin(statistics[static], special.chdtri(1, p))
        rows[static] = len(window.visits.sizes)

    # The score search has no level. An edge there pays BIC's penalty, and its prior odds.
    least = np.log(rows) + 2 * np.log((1 - DENSEST) / DENSEST)
    least = special.chdtri(1, result.options["alpha"]) if "alpha" in result.options else least
    is_weak = (statistics < least) & (rows < result.rows)
    is_bound = [
        (a, b) in result.knowledge.required or any(a in own for own in result.derived.get(b, ()))
        for a, b in pairs
    ]
    sources, targets = (pd.array([pair[end] for pair in pairs], object) for end in (0, 1))
    edges = edges.assign(source=sources, target=targets, p_value=special.chdtrc(1, statistics))
    kept = edges[~is_weak | np.array(is_bound, bool)].reset_index(drop=True)
    return kept, {pairs[i]: float(edges.p_value.iloc[i]) for i in np.flatnonzero(is_weak)}


def _design_effect(pair: Pair, window: Window, levels: Levels) -> float:
    changing = [name for name in pair if name in window.origins]
    if len(changing) == 1:
        return levels.with_static.get(window.origins[changing[0]][0], 1.0)
    sources = [name for name in changing if window.origins[name][1]] or changing
    return float(np.mean([levels.effects.get(name, 1) for name in sources] or 1))


def _among_subjects(edges: pd.DataFrame, window: Window, design: Design | None) -> np.ndarray:
    """The p-values of edges between static columns, on one row for each subject."""
    shown = window.visits.only(window.places)
    columns = [column.on_rows(shown.rows[shown.starts]) for column in window.cohort.static]
    columns = [column for column in columns if column.profile.low < column.profile.high]
    place, p = {column.name: j for j, column in enumerate(columns)}, np.full(len(edges), np.nan)
    is_known = (edges.source.isin(place) & edges.target.isin(place)).to_numpy()
    questions = [
        [place[name] for name in (edge.source, edge.target, *edge.given) if name in place]
        for edge in edges[is_known].itertuples()
    ]
    if questions:
        table = Table(columns, design.on_rows(shown.starts) if design and design.names else None)
        p[is_known] = testwise(table, AUTO)(padded(questions))["p"]
    return p
