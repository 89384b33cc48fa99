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
from mgraph.api import plan as choices
from mgraph.independence.contingency import ContingencyTest
from mgraph.independence.questions import padded
from mgraph.independence.registry import check_kinds, get_test
from mgraph.io.frames import as_frame
from mgraph.missingness.strategies.strategy import DEFAULT_M, Strategy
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
    m: int = DEFAULT_M,
    kinds: Mapping[Name, str] | None = None,
    seed: int = 0,
) -> CIResult:
    """Test x ⊥ y | given. An array's columns go by position, or as X1, X2 and so on."""
    strategy = Strategy(missing, get_test(test, seed), imputer, m, seed)
    frame = as_frame(data, kinds)
    names = [x, y, *as_list(() if given is None else given)]
    if isinstance(data, np.ndarray | list):
        by_position = dict(enumerate(frame.columns))
        names = [by_position.get(name, name) for name in names]  # type: ignore[arg-type]
    check_known("column", [*names, *(kinds or ())], dict.fromkeys(frame.columns))
    if len(set(names)) < len(names):
        raise MGraphError(f"{max(names, key=names.count)!r} stands twice among x, y and given.")
    if strategy.name == "testwise":
        frame = frame.take([frame.columns.get_loc(name) for name in names], axis="columns")
        kinds = {name: kind for name, kind in (kinds or {}).items() if name in names}

    with threads(None):
        intake = take_in(frame, kinds, names, isinstance(strategy.test, ContingencyTest))
        if not intake.set_aside.keys().isdisjoint(names):
            return CIResult(math.nan, math.nan, len(frame[names].dropna()), 0.0)
        table = intake.table()
        question = padded([[table.names.index(name) for name in names]])
        check_kinds(strategy.test, Table([table.columns[index] for index in question[0]]))
        if strategy.name == "auto":
            strategy.name, _ = choices.strategy_for("pc", strategy.test, suits_imputing=False)
        strategy.choose_imputer(table)
        answer = strategy.single_test(table)(question)[0]
    p, statistic, rows, size = answer[["p", "statistic", "rows", "size"]].item()
    return CIResult(p, statistic, int(rows), size)
