"""`ci_test`: one test of independence, under any strategy for missing values."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgraph._runtime.errors import (
    MGraphError,
    Name,
    as_list,
    check_known,
    checks_keywords,
)
from mgraph._runtime.threads import threads
from mgraph.api.plan import Options
from mgraph.independence.questions import padded
from mgraph.independence.registry import check_kinds
from mgraph.io.frames import as_frame
from mgraph.table.design_columns import DesignColumns
from mgraph.table.intake import take_in
from mgraph.table.table import Table


@dataclass(frozen=True)
class CIResult:
    #: NaN if the question is untestable.
    p_value: float
    statistic: float
    #: The rows used.
    n: int
    #: How many independent, unweighted rows those are worth.
    effective_n: float


@checks_keywords
def ci_test(
    data: Any,
    x: Name,
    y: Name,
    given: Name | Iterable[Name] = (),
    *,
    test: Any = "auto",
    missing: str = "testwise",
    imputer: Any = "auto",
    m: int | None = None,
    kinds: Mapping[Name, str] | None = None,
    weights: Name | None = None,
    strata: Name | None = None,
    clusters: Name | None = None,
    seed: int = 0,
) -> CIResult:
    """Test whether x and y are independent, given some other columns.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    x, y : str or int
        The two columns. An array's columns go by position, or as X1, X2 and so on.
    given : str, int or list, optional
        The columns to condition on.
    test : str, callable or CITest, default "auto"
        "fisherz", "gsq", "chisq", "mixed", "rcot", "kci", the name of a plugin, or your own
        test. "auto" picks one for each question by the kinds of its columns, and uses ranks
        and curves where they fit better than lines.
    missing : str, default "testwise"
        The strategy for missing values, as in `discover`.
    imputer : str or Imputer, default "auto"
        The name of an installed imputer, an imputer object, or a scikit-learn imputer.
    m : int, optional
        The number of imputations under missing="impute", 20 by default.
    kinds : mapping, optional
        For any column whose kind should not be guessed: "continuous", "binary", "ordinal" or
        "nominal".
    weights, strata, clusters : str or int, optional
        The columns that hold a survey's design, which are then not variables. A weight of 0 marks
        a row outside the domain. Clusters are read within strata.
    seed : int, default 0
        The seed of any random draws.

    Returns
    -------
    CIResult
        The `p_value`, which is NaN if the question is untestable; the `statistic`; the rows
        used, `n`; and what they are worth, `effective_n`.
    """
    options = Options("pc", missing, test, imputer, m=m, seed=seed)
    frame = as_frame(data, kinds)
    names = [x, y, *as_list(() if given is None else given)]
    if isinstance(data, np.ndarray | list):
        by_position = dict(enumerate(frame.columns))
        names = [by_position.get(name, name) for name in names]  # type: ignore[arg-type]
    check_known("column", [*names, *(kinds or ())], dict.fromkeys(frame.columns))
    if len(set(names)) < len(names):
        raise MGraphError(f"{max(names, key=names.count)!r} stands twice among x, y and given.")
    frame, design = DesignColumns(weights, strata, clusters).split(
        frame, {*names, *(kinds or ())}, options.ci_test.takes_clusters
    )
    if missing == "testwise":  # The other columns play no part, so they need not be read.
        frame = frame.take([frame.columns.get_loc(name) for name in names], axis="columns")
        kinds = {name: kind for name, kind in (kinds or {}).items() if name in names}

    with threads(None):
        intake = take_in(frame, kinds, names, options.ci_test.needs_levels)
        if not intake.set_aside.keys().isdisjoint(names):
            return CIResult(math.nan, math.nan, len(frame[names].dropna()), 0.0)
        table = intake.table(design)
        question = padded([[table.names.index(name) for name in names]])
        check_kinds(options.ci_test, Table([table.columns[index] for index in question[0]]))
        plan = options.plan(table)
        answer = plan.strategy.single_test(table, plan.test)(question)[0]
    p, statistic, rows, size = answer[["p", "statistic", "rows", "size"]].item()
    return CIResult(p, statistic, int(rows), size)
