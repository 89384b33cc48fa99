"""`check_implications`: does a table refute an m-graph?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_between, check_known, checks_keywords
from mgraph._runtime.threads import threads
from mgraph.api.plan import Options
from mgraph.graph.missingness_graph import MGraph
from mgraph.graph.recoverability.testable import Implication
from mgraph.independence.protocol import BaseTest
from mgraph.independence.questions import padded, untestable
from mgraph.independence.registry import AUTO, check_kinds
from mgraph.io.frames import as_frame
from mgraph.missingness.causes import as_spline
from mgraph.missingness.strategies.deletion import testwise, unless_determined
from mgraph.table.column import Column
from mgraph.table.derived import find_derivations
from mgraph.table.intake import Intake, take_in
from mgraph.table.table import Table


@checks_keywords
def check_implications(
    graph: MGraph,
    data: Any,
    *,
    test: Any = "auto",
    alpha: float = 0.05,
    kinds: Mapping[Name, str] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test whether a table refutes an m-graph.

    Each of `graph.implications()` is tested on the rows that hold its variables.

    Parameters
    ----------
    graph : MGraph
        The graph to check, written by hand or taken from `result.mgraph`.
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    test : str, callable or CITest, default "auto"
        "fisherz", "gsq", "chisq", "mixed", "rcot", "kci", the name of a plugin, or your own
        test. "auto" picks one for each question by the kinds of its columns.
    alpha : float, default 0.05
        Holm's correction keeps the chance of any false rejection within this.
    kinds : mapping, optional
        For any column whose kind should not be guessed: "continuous", "binary", "ordinal" or
        "nominal".
    seed : int, default 0
        The seed of any random draws.

    Returns
    -------
    DataFrame
        A row for each implication, in order of p-value, with the outcome "rejected", "passed"
        or "untestable".
    """
    if not isinstance(graph, MGraph):
        raise MGraphError(
            f"graph must be an MGraph, such as result.mgraph, not this {type(graph).__name__}."
        )
    check_between("alpha", alpha, 0, 1)
    test = Options(test=test, seed=seed).ci_test
    frame = as_frame(data, kinds)
    names: list[Any] = graph.variables
    check_known("column", [*names, *(kinds or ())], dict.fromkeys(frame.columns))
    kinds = {name: kind for name, kind in (kinds or {}).items() if name in names}
    statements = graph.implications()
    with threads(None):
        intake = take_in(frame[names], kinds, names, test.needs_levels)
        answers = _answer(statements, intake, _indicators(graph, intake), test, alpha)

    adjusted = holm(answers["p"])
    checked = pd.DataFrame(statements, columns=Implication._fields, dtype=object).assign(
        n=answers["rows"].astype(int),
        p_value=answers["p"],
        adjusted_p_value=adjusted,
        outcome=np.select(
            [adjusted <= alpha, adjusted > alpha], ["rejected", "passed"], "untestable"
        ),
    )
    return checked.sort_values("p_value", kind="stable", ignore_index=True)


def _indicators(graph: MGraph, intake: Intake) -> list[Column]:
    """The indicators that vary, as columns."""
    for column in intake.usable:
        if column.name not in graph.missingness and not column.observed.all():
            raise MGraphError(
                f"{column.name!r} has missing values, but no indicator in the graph. "
                "Add it to `missingness`."
            )
    return [
        Column(graph.indicator(column.name), "binary", (~column.observed).astype(float))
        for column in sorted(intake.columns, key=lambda column: str(column.name))
        if column.name in graph.missingness and 0 < column.observed.mean() < 1
    ]


def _answer(
    statements: list[Implication],
    intake: Intake,
    indicators: list[Column],
    test: BaseTest,
    alpha: float,
) -> np.ndarray:
    columns = [*intake.usable, *indicators]
    place = {column.name: index for index, column in enumerate(columns)}
    rows = [[place.get(node, -1) for node in (s.x, s.y, *s.given)] for s in statements]
    askable = [index for index, row in enumerate(rows) if -1 not in row]
    answers = untestable(len(statements))
    if not askable:
        return answers
    table, questions = Table(columns), padded([rows[index] for index in askable])
    check_kinds(test, table)
    derivations = find_derivations(Table(intake.usable)) if len(intake.usable) > 1 else []
    found = unless_determined(testwise(table, test), derivations)(questions)

    # Missingness is seldom linear in its causes, and what a line leaves over looks like dependence.
    doubtful = (found["p"] <= alpha) & (questions[:, 2:] >= 0).any(axis=1)
    if test.is_automatic and doubtful.any():
        again = questions[doubtful]
        again[:, 2:] += len(columns) * (again[:, 2:] >= 0)
        finer = testwise(Table([*columns, *map(as_spline, columns)]), AUTO)(again)
        found[doubtful] = np.where(np.isnan(finer["p"]), found[doubtful], finer)
    answers[askable] = found
    return answers


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. NaN stays NaN, and does not count as a test."""
    count = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:count]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(count, 0, -1)).clip(max=1)
    return adjusted
