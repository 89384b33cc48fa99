"""How the graph changes with the analyst's choices, and with what no test can show.

`sweep` repeats the search over levels of the tests and strategies. `self_masking` repeats it with
one column's imputations shifted, as if that column caused its own missingness.
"""

import functools
import itertools
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import (
    MGraphError,
    Name,
    as_list,
    check_between,
    check_known,
    checks_keywords_with,
    is_auto,
)
from mgraph._runtime.progress import report, reporting
from mgraph.api.discover import discover
from mgraph.api.plan import Options
from mgraph.evaluation.jobs import cluster, run_jobs
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.drawing import DEFAULT_IMPUTER, MIN_OBSERVED
from mgraph.imputation.protocol import Imputer, IncompleteTable
from mgraph.imputation.registry import resolve
from mgraph.independence.registry import get_test
from mgraph.io.frames import as_frame
from mgraph.missingness.strategies.registry import STRATEGIES
from mgraph.result.result import Result
from mgraph.table.intake import take_in

ALPHAS = (0.001, 0.01, 0.05)
USUAL_STRATEGIES = ("testwise", "mvpc", "impute")
SHIFTS = (-1.0, -0.5, -0.25, 0.25, 0.5, 1.0)


@checks_keywords_with(discover)
def sweep(
    data: Any,
    *,
    alphas: float | Iterable[float] = ALPHAS,
    strategies: str | Iterable[str] | None = None,
    scheduler: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Show how the edges change with the level of the tests and the strategy.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    alphas : float or list of float, default (0.001, 0.01, 0.05)
        The levels to try.
    strategies : str or list of str, optional
        By default, those of "testwise", "mvpc" and "impute" that the test allows.
    scheduler : str or distributed.Client, optional
        A Dask scheduler to run the jobs on, in place of this machine's cores.
    **options
        Any other option of `discover`.

    Returns
    -------
    DataFrame
        A row for each pair that is ever an edge, with its mark under each setting and the
        `share` of settings that have the edge.
    """
    test = get_test(options.get("test", "auto"))
    if strategies is None:
        strategies = [name for name in USUAL_STRATEGIES if not STRATEGIES[name].obstacle(test)]
    alphas, strategies = as_list(alphas), as_list(strategies)
    for name in strategies:  # Refuse now what cannot work.
        Options(missing=name, test=test)
    for alpha in alphas:
        check_between("alpha", alpha, 0, 1)
    if not (alphas and strategies) or options.keys() & {"alpha", "missing"}:
        raise MGraphError("A sweep takes lists, `alphas` and `strategies`, with an entry or more.")
    for_imputing = {
        name: options.pop(name) for name in ("imputer", "m") if options.get(name) is not None
    }
    if for_imputing and "impute" not in strategies:
        raise MGraphError("`imputer` and `m` need 'impute' among the strategies.")
    settings = {
        f"{missing} {alpha:g}": {"missing": missing, "alpha": alpha}
        | (for_imputing if missing == "impute" else {})
        for missing, alpha in itertools.product(strategies, alphas)
    }
    table = _marks_by_setting(as_frame(data, options.get("kinds")), settings, scheduler, options)
    is_edge = ~table[list(settings)].isin(["", "untested"])
    table.insert(2, "share", is_edge.mean(axis=1))
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


@checks_keywords_with(discover)
def self_masking(
    data: Any,
    column: Name,
    *,
    shifts: float | Iterable[float] = SHIFTS,
    scheduler: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Show which edges would change if a column caused its own missingness.

    The data cannot test for that, so the column's imputations are shifted and the search is
    repeated.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    column : str or int
        The column whose hidden values may lie off what the other columns predict.
    shifts : float or list of float, optional
        In standard deviations of its observed values. By default they run from -1 to 1.
    scheduler : str or distributed.Client, optional
        A Dask scheduler to run the jobs on, in place of this machine's cores.
    **options
        Any other option of `discover`.

    Returns
    -------
    DataFrame
        A row for each edge that changes, with its mark under each shift.
    """
    frame = as_frame(data, options.get("kinds"))
    check_known("column", [column], dict.fromkeys(frame.columns))
    for shift in (shifts := as_list(shifts)):
        check_between("a shift", shift, -math.inf, math.inf)
    if options.get("missing", "auto") not in ("auto", "impute"):
        raise MGraphError("self_masking shifts imputations, so `missing` must be 'impute'.")
    if not (test := get_test(options.get("test", "auto"))).can_pool:
        raise MGraphError(f"self_masking pools imputations, which the test {test.name!r} cannot.")
    intake = take_in(frame, options.get("kinds"), getattr(options.get("knowledge"), "names", ()))
    chosen = next(one for one in intake.columns if one.name == column)
    obstacles = {
        f"it is {intake.set_aside.get(column)}": column in intake.set_aside,
        "none of its cells is missing": chosen.is_complete,
        "too few of its cells are observed": chosen.observed.sum() < MIN_OBSERVED,
        "its levels have no order. Give one with `levels`": chosen.kind == "nominal",
    }
    if reason := next(filter(obstacles.get, obstacles), None):
        raise MGraphError(f"The imputations of {column!r} cannot be shifted: {reason}.")
    imputer = options.pop("imputer", "auto")
    base = resolve(DEFAULT_IMPUTER if is_auto(imputer) else imputer).imputer
    settings = {
        s: {"imputer": Shifted(base, column, s)} for s in sorted({0.0, *map(float, shifts)})
    }
    table = _marks_by_setting(frame, settings, scheduler, options)
    return table[table[list(settings)].nunique(axis=1) > 1].reset_index(drop=True)


@dataclass(frozen=True)
class Shifted:
    """Another imputer's draws, with one column's moved: the delta adjustment (Rubin, 1987)."""

    base: Imputer
    column: Name
    shift: float

    def __getattr__(self, name: str) -> Any:
        if name not in ("kinds", "assumptions", "proper", "wants_mgraph"):
            raise AttributeError(name)
        return getattr(self.base, name)

    def draw(
        self, table: IncompleteTable, m: int, rng: np.random.Generator, learned: MGraph | None
    ) -> Iterator[np.ndarray]:
        place = [variable.name for variable in table.variables].index(self.column)
        missing, levels = np.isnan(table.values[:, place]), table.variables[place].levels
        step = self.shift * np.nanstd(table.values[:, place])
        # Every shift sees the same draws, so that what changes is the shift's doing.
        for_rounding = np.random.default_rng(0)
        for drawn in self.base.draw(table, m, rng, learned):
            completed = np.array(drawn, float)
            cells = completed[missing, place] + step
            if levels:  # Rounded at random, so that a small shift moves a few cells.
                cells = np.floor(cells + for_rounding.random(len(cells))).clip(0, len(levels) - 1)
            completed[missing, place] = cells
            yield completed


def _marks_by_setting(
    frame: pd.DataFrame, settings: dict[Any, dict], scheduler: Any, options: dict[str, Any]
) -> pd.DataFrame:
    """Search under each setting, and tabulate the marks of each pair that is ever an edge.

    The mark is empty text under a setting that gives the pair no edge.
    """
    first, *others = settings.values()
    with cluster(scheduler):
        started, results = time.monotonic(), [discover(frame, **options | first)]
        job = functools.partial(_discover, frame, options | {"n_jobs": 1, "progress": False})
        seconds = (time.monotonic() - started) * len(others)
        with reporting(options.get("progress")):
            for result in run_jobs(job, others, options.get("n_jobs"), seconds):
                results.append(result)
                report("settings", len(results), len(settings))
    pairs = {frozenset(e[:2]): e[:2] for result in results[::-1] for e in result.graph.edges}
    untested = [set(map(frozenset, result.untested)) for result in results]
    rows = [
        (a, b, *("untested" if {a, b} in unknown else result.graph.mark(a, b) or ""
                 for result, unknown in zip(results, untested, strict=True)))
        for a, b in sorted(pairs.values(), key=lambda pair: tuple(map(str, pair)))
    ]  # fmt: skip
    table = pd.DataFrame(rows, columns=["source", "target", *settings])
    table.attrs["partial"] = [s for s, one in zip(settings, results, strict=True) if one.partial]
    return table


def _discover(frame: pd.DataFrame, options: dict[str, Any], setting: dict[str, Any]) -> Result:
    return discover(frame, **options | setting)
