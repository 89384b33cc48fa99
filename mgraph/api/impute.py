"""`impute`: completed copies of the caller's table."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import Name, check_whole, checks_keywords, is_auto
from mgraph._runtime.notes import Note, as_notes
from mgraph._runtime.threads import threads
from mgraph.api.cohorts.long_columns import LongColumns
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.drawing import choose, draw_cells
from mgraph.imputation.registry import Named, get_imputer
from mgraph.imputation.structure import Structure
from mgraph.imputation.within_subjects import carried_over, draw_within_subjects
from mgraph.independence.registry import AUTO
from mgraph.io.frames import as_frame
from mgraph.missingness.causes import causes_in, find_causes
from mgraph.table.column import Column
from mgraph.table.copies import rows_without_copies
from mgraph.table.derived import find_derivations
from mgraph.table.design import Design
from mgraph.table.design_columns import put_back
from mgraph.table.gates import find_gates
from mgraph.table.intake import Intake, take_in
from mgraph.table.limits import check_imputation_size
from mgraph.table.restoring import with_cells
from mgraph.table.table import Table


class Imputations(list[pd.DataFrame]):
    """The completed tables, with the imputer's name and all that it recorded."""

    imputer: str
    notes: list[Note]


@checks_keywords
def impute(
    data: Any,
    *,
    imputer: Any = "auto",
    m: int = 20,
    kinds: Mapping[Name, str] | None = None,
    fill_gated: bool = False,
    weights: Name | None = None,
    strata: Name | None = None,
    clusters: Name | None = None,
    subject: Name | None = None,
    time: Name | None = None,
    lags: int = 1,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Imputations:
    """Fill the missing cells of a table, several times over.

    Each completed table keeps the rules of the observed one. Totals, ratios and classes agree with
    their sources, dummies stay exclusive, and a question that did not apply stays unanswered.

    Parameters
    ----------
    data : DataFrame, array or path
        The table, with NaN or None where a cell is missing. It is never changed.
    imputer : str or Imputer, default "auto"
        The name of an installed imputer, an imputer object, or a scikit-learn imputer.
    m : int, default 20
        The number of completed tables.
    kinds : mapping, optional
        For any column whose kind should not be guessed: "continuous", "binary", "ordinal" or
        "nominal".
    fill_gated : bool, default False
        Whether to fill the cells behind a gate too. That suits a value that exists but was not
        measured, as in one wave of a survey, and not a question that did not apply.
    weights, strata, clusters : str or int, optional
        The columns that hold a survey's design, which then enters the imputer's model. A row whose
        weight is 0 is outside the domain, and is left as it is.
    subject, time : str or int, optional
        For a long table, the columns that say whose visit a row is, and when. A cell is then
        drawn given the subject's other visits, and a column that never changes within a subject
        gets one value for each.
    lags : int, default 1
        As in `discover`. Any number above 0 uses the visit before, the one after, and the mean of
        the rest.
    seed : int, default 0
        The seed of any random draws.
    n_jobs : int, optional
        The number of threads. By default every core is used. It does not affect the answer.

    Returns
    -------
    list of DataFrame
        Each has the dtypes, labels, index and observed cells of `data`. The list also has the
        attributes `imputer` and `notes`. Analyse each table, and combine the analyses with
        `pool`.

    Examples
    --------
    >>> import mgraph
    >>> tables = mgraph.impute(mgraph.simulate(variables=5, rows=200).data, m=3)
    >>> [int(table.isna().sum().sum()) for table in tables]
    [0, 0, 0]
    """
    check_whole("m", m, 1)
    check_whole("seed", seed, 0)
    whole = as_frame(data, kinds)
    long = LongColumns(subject, time, lags)
    long.nodes_in(whole, ())
    named_columns = long.kept(kinds or ())
    frame, design, in_domain = long.with_design(weights, strata, clusters).domain(
        whole, named_columns
    )
    visits, kinds = long.visits_to_impute(whole.loc[in_domain], design), long.other_kinds(kinds)
    frame = frame.drop(columns=[subject]) if subject in frame else frame
    tables = Imputations()
    with threads(n_jobs):
        intake = take_in(frame, kinds, keeps_shared_codes=True)
        check_imputation_size(intake.usable, m, frame.memory_usage().sum())
        if is_auto(imputer):
            # People read these tables, so every cell should be a value that really occurs.
            imputer = get_imputer("selection", base="chained")
        usable = [carried_over(c, visits, long.is_lagged) if visits else c for c in intake.usable]
        structure = _structure(frame, replace(intake, usable=usable), kinds, design)
        columns = structure.columns if structure else []
        named = choose(imputer, columns, pooled=m > 1)
        tables.imputer, tables.notes = named.name, as_notes(intake.notes, "table")
        if m > 1 and not named.imputer.proper:
            text = "These draws are not proper: pooling them understates variances. Do not pool."
            tables.notes.append(Note("improper-draws", text, severity="warning"))
        learned = _causes(structure) if structure and named.imputer.wants_mgraph else None
        rng = np.random.default_rng(seed)
        draw = partial(draw_within_subjects, visits, long.is_lagged) if visits else draw_cells
        for cells in draw(columns, named, m, seed, learned, tables.notes, design):
            drawn = structure.complete(cells, rng, fill_gated) if structure else []
            completed = with_cells(frame, intake.columns, _cells(intake, drawn))
            completed = put_back(completed, whole, in_domain)
            completed.columns = data.columns if isinstance(data, pd.DataFrame) else whole.columns
            tables.append(completed)

    left = list(_left_as_they_are(intake, structure))
    tables.notes += [*left, *(structure.notes(fill_gated) if structure else ())]
    if left:
        warnings.warn(" ".join(left), stacklevel=3)
    return tables


def _structure(
    frame: pd.DataFrame, intake: Intake, stated: Collection[Name], design: Design | None
) -> Structure | None:
    """The rules of the usable columns, which come first in its table. None if there are none."""
    if not intake.usable:
        return None
    # A box that is ticked or blank is an answer in every row, so it can predict, or be a gate.
    boxes = [
        Column(c.name, "binary", c.observed, ("blank", "ticked"))
        for c in sorted(intake.columns, key=lambda c: str(c.name))
        if _is_box(c)
    ]
    table = Table([*intake.usable, *boxes], design)
    rows = rows_without_copies(frame)
    distinct = table if len(rows) == len(frame) else Table([c.on_rows(rows) for c in table.columns])
    derivations = find_derivations(distinct) if len(table.incomplete) else []
    return Structure(table, derivations, find_gates(table), stated)


def _is_box(column: Column) -> bool:
    return column.level_count == 1 and not column.is_complete


def _causes(structure: Structure) -> MGraph:
    table = structure.table
    causes = find_causes(table, AUTO, structure.derivations, structure.gates).by_name(table)
    return MGraph(missingness=structure.causes(causes), nodes=[c.name for c in structure.columns])


def _left_as_they_are(intake: Intake, structure: Structure | None) -> Iterator[Note]:
    """Name each column whose missing cells no model could fill."""
    reasons = {name: why for name, why in intake.set_aside.items() if name not in intake.recodings}
    if structure:
        reasons |= {structure.table.names[j]: why for j, why in structure.left.items()}
    for column in intake.columns:
        why = reasons.get(intake.recodings.get(column.name, column.name))
        if why and not column.is_complete:
            why = "either one value or blank" if _is_box(column) else why
            text = (
                f"{column.name} is {why}, so its missing cells stay missing. Fill them yourself, "
                "or leave it out of the analysis."
            )
            yield Note("not-imputed", text, [column.name], "warning")


def mgraph_for(named: Named, columns: list[Column]) -> MGraph | None:
    """The learned causes of missingness, if the imputer asks for them."""
    if not (named.imputer.wants_mgraph and columns):
        return None
    table = Table(columns)
    return causes_in(table).mgraph(table)


def _cells(intake: Intake, completed: list[np.ndarray]) -> dict[Column, np.ndarray]:
    """The missing cells of each usable column, and those that match them in its recodings."""
    cells = {c: values[~c.observed] for c, values in zip(intake.usable, completed, strict=False)}
    by_name = {column.name: column for column in cells}
    for column in intake.columns:
        if column.name in intake.recodings:
            original = by_name[intake.recodings[column.name]]
            rows = original.order[np.unique(original.codes[original.order], return_index=True)[1]]
            cells[column] = np.interp(cells[original], original.levels, column.values[rows])
    return cells
