"""`impute`: completed copies of the caller's table."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_whole, checks_keywords
from mgraph._runtime.notes import Note, as_notes
from mgraph._runtime.threads import threads
from mgraph.api.cohorts.long_columns import LongColumns
from mgraph.api.imputing.computed import Computed
from mgraph.api.imputing.instructing import Instructor
from mgraph.api.imputing.options import ChainOptions
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.completed import Imputations
from mgraph.imputation.drawing import choose, draw_cells
from mgraph.imputation.instructions import Instructions
from mgraph.imputation.registry import Named
from mgraph.imputation.structure import Structure, Wishes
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
from mgraph.table.restoring import Restorer
from mgraph.table.table import Table


@checks_keywords
def impute(
    data: Any,
    *,
    imputer: Any = "auto",
    m: int = 20,
    method: str | Mapping[Name, Any] | None = None,
    predictors: Any = None,
    formulas: Mapping[Name, str] | None = None,
    bounds: Mapping[Name, tuple[float | None, float | None]] | None = None,
    delta: Mapping[Name, float] | None = None,
    maxit: int | None = None,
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
    method : str or mapping, optional
        The model of each column or kind, by mice's names: "pmm", "norm", "logreg", "polyreg",
        "polr" or "rf". With "" a column is left as it is. One name serves every column it suits.
    predictors : mapping, list or DataFrame, optional
        For some columns, the only ones that predict them; or one list for all; or a matrix of 0
        and 1 with a row for each column that is imputed, as mice's ``predictorMatrix``.
    formulas : mapping, optional
        For a derived column, the arithmetic that gives it, such as ``"weight / height^2"``. It is
        computed anew at each sweep, and predicts all columns but its own sources.
    bounds : mapping, optional
        The least and the greatest value to impute in a column. None leaves an end open.
    delta : mapping, optional
        For a sensitivity analysis, what to add to a column's imputed values, or to the log odds of
        a binary column's upper level.
    maxit : int, optional
        The sweeps that each chain makes before its first table. The default is 8.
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
    Imputations
        A list of DataFrames, each with the dtypes, labels, index and observed cells of `data`.
        Analyse each, and combine the analyses with `pool`.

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
    _refuse_design_columns(frame, whole, formulas=formulas, bounds=bounds, delta=delta)
    options = ChainOptions.of(whole.columns, method, predictors, formulas, bounds, delta, maxit)
    tables = Imputations()
    with threads(n_jobs):
        intake = take_in(frame, kinds, options.named, keeps_shared_codes=True)
        check_imputation_size(intake.usable, m, frame.memory_usage().sum())
        computed = Computed(options.formulas, intake)
        usable = [carried_over(c, visits, long.is_lagged) if visits else c for c in intake.usable]
        structure = _structure(
            frame, replace(intake, usable=usable), kinds, design, options, computed
        )
        instructor = Instructor(options, intake, structure, computed) if structure else None
        instructions = instructor.instructions(fill_gated) if instructor else Instructions()
        columns = structure.columns if structure else []
        unmodelled = {*whole.columns} - {column.name for column in columns}
        named = choose(options.imputer(imputer, unmodelled), columns, pooled=m > 1)
        tables.imputer, tables.notes = named.name, as_notes(intake.notes, "table")
        if m > 1 and not named.imputer.proper:
            text = "These draws are not proper: pooling them understates variances. Do not pool."
            tables.notes.append(Note("improper-draws", text, severity="warning"))
        learned = _causes(structure) if structure and named.imputer.wants_mgraph else None
        rng = np.random.default_rng(seed)
        exact = {*options.bounds, *options.delta, *computed.formulas}
        restorer = Restorer(frame, intake.columns, exact.union(*computed.sources.values()))
        labels = data.columns if isinstance(data, pd.DataFrame) else whole.columns
        draw = partial(draw_within_subjects, visits, long.is_lagged) if visits else draw_cells
        for cells in draw(columns, named, m, seed, learned, tables.notes, design, instructions):
            values = _by_name(
                intake, structure.complete(cells, rng, fill_gated) if structure else []
            )
            computed.fill(values)
            if instructor:
                instructor.inspect(values)
            completed = put_back(restorer.with_values(values), whole, in_domain)
            completed.columns = labels
            tables.append(completed)

    tables.data, tables.traces = whole.copy(), instructions.traces.as_frame()
    tables.data.columns, tables._coded = labels, dict(_coded_cells(whole, in_domain, intake))
    left = list(_left_as_they_are(intake, structure, {*options.skipped, *computed.formulas}))
    tables.notes += [*left, *(structure.notes(fill_gated) if structure else ())]
    asked = [*computed.notes(), *(instructor.notes() if instructor else ())]
    tables.notes += asked
    if doubts := [*left, *(note for note in asked if note.severity == "warning")]:
        warnings.warn(" ".join(doubts), stacklevel=3)
    return tables


def _refuse_design_columns(frame: pd.DataFrame, whole: pd.DataFrame, **options: Any) -> None:
    for option, given in options.items():
        for name in given.keys() if isinstance(given, Mapping | pd.Series) else ():
            if name in whole and name not in frame:
                raise MGraphError(f"{name!r} is part of the design, so `{option}` cannot name it.")


def _structure(
    frame: pd.DataFrame,
    intake: Intake,
    stated: Collection[Name],
    design: Design | None,
    options: ChainOptions,
    computed: Computed,
) -> Structure | None:
    """The rules of the usable columns, which come first in its table. None if there are none."""
    if not intake.usable:
        return None
    # A box that is ticked or blank is an answer in every row, so it can predict, or be a gate.
    boxes = [
        Column(c.name, "binary", c.observed, ("blank", "ticked"))
        for c in sorted(intake.columns, key=lambda c: str(c.name))
        if _is_box(c) and c.name not in computed.formulas
    ]
    table = Table([*intake.usable, *boxes], design)
    rows = rows_without_copies(frame)
    distinct = table if len(rows) == len(frame) else Table([c.on_rows(rows) for c in table.columns])
    derivations = find_derivations(distinct) if len(table.incomplete) else []
    wishes = Wishes(
        stated,
        {*options.adjusted, *options.predictors},
        options.skipped,
        list(computed.derivations(table.names)),
        {name: ends for name, ends in options.bounds.items() if name in table.names},
    )
    return Structure(table, derivations, find_gates(table), wishes)


def _is_box(column: Column) -> bool:
    return column.level_count == 1 and not column.is_complete


def _causes(structure: Structure) -> MGraph:
    table = structure.table
    causes = find_causes(table, AUTO, structure.derivations, structure.gates).by_name(table)
    return MGraph(missingness=structure.causes(causes), nodes=[c.name for c in structure.columns])


def _left_as_they_are(
    intake: Intake, structure: Structure | None, settled: Collection[Name]
) -> Iterator[Note]:
    """Name each column whose missing cells no model could fill, unless it is `settled`."""
    reasons = {name: why for name, why in intake.set_aside.items() if name not in intake.recodings}
    if structure:
        reasons |= {structure.table.names[j]: why for j, why in structure.left.items()}
    for column in intake.columns:
        why = reasons.get(intake.recodings.get(column.name, column.name))
        if why and not column.is_complete and column.name not in settled:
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


def _by_name(intake: Intake, completed: list[np.ndarray]) -> dict[Name, np.ndarray]:
    """The values of each usable column, and those that match them in its recodings."""
    usable = {column.name: column for column in intake.usable}
    values = dict(zip(usable, completed, strict=False))
    for column in intake.columns:
        if column.name in intake.recodings and not column.is_complete:
            original = usable[intake.recodings[column.name]]
            rows = original.order[np.unique(original.codes[original.order], return_index=True)[1]]
            values[column.name] = np.interp(
                values[original.name], original.levels, column.values[rows]
            )
    return values


def _coded_cells(
    whole: pd.DataFrame, in_domain: np.ndarray, intake: Intake
) -> Iterator[tuple[int, np.ndarray]]:
    """The position of each column that has codes for missing, and the rows that hold them."""
    is_filled = whole.notna().to_numpy()
    for column in intake.columns:
        position, rows = whole.columns.get_loc(column.name), np.zeros(len(whole), bool)
        rows[in_domain] = is_filled[in_domain, position] & ~column.observed
        if rows.any():
            yield position, rows
