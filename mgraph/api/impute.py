"""`impute`: completed copies of the caller's table."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import Name, check_whole, checks_keywords, is_auto
from mgraph._runtime.notes import Note, as_notes
from mgraph._runtime.threads import threads
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.drawing import MIN_OBSERVED, choose, draw_cells
from mgraph.imputation.registry import Named, get_imputer
from mgraph.io.frames import as_frame
from mgraph.missingness.causes import causes_in
from mgraph.report.wording import with_commas
from mgraph.table.column import Column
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
    seed: int = 0,
    n_jobs: int | None = None,
) -> Imputations:
    """Fill the missing cells of a table, several times over.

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
    frame = as_frame(data, kinds)
    tables = Imputations()
    with threads(n_jobs):
        intake = take_in(frame, kinds, keeps_shared_codes=True)
        check_imputation_size(intake.usable, m, frame.memory_usage().sum())
        if is_auto(imputer):
            # People read these tables, so every cell should be a value that really occurs.
            imputer = get_imputer("selection", base="chained")
        named = choose(imputer, intake.usable, pooled=m > 1)
        tables.imputer, tables.notes = named.name, as_notes(intake.notes, "table")
        if m > 1 and not named.imputer.proper:
            text = "These draws are not proper: pooling them understates variances. Do not pool."
            tables.notes.append(Note("improper-draws", text, severity="warning"))
        mgraph = mgraph_for(named, intake.usable)
        for cells in draw_cells(intake.usable, named, m, seed, mgraph, tables.notes):
            drawn = dict(zip(intake.usable, cells, strict=True))
            completed = with_cells(frame, intake.columns, drawn | _implied(intake, drawn))
            completed.columns = data.columns if isinstance(data, pd.DataFrame) else frame.columns
            tables.append(completed)

    cautions = list(_cautions(intake, tables[0]))
    tables.notes += cautions
    sparse = [c.name for c in intake.columns if 0 < c.count < min(MIN_OBSERVED, len(c.values))]
    of_sparse = [f"Too few values are observed to model {with_commas(sparse)}."] if sparse else []
    if cautions or sparse:
        warnings.warn(" ".join([*cautions, *of_sparse]), stacklevel=3)
    return tables


def _cautions(intake: Intake, completed: pd.DataFrame) -> Iterator[Note]:
    """Warn of the cells that stay missing, and of those that were filled but may mislead."""
    for column, (_, cells) in zip(intake.columns, completed.items(), strict=True):
        name = column.name
        if name in intake.set_aside and cells.isna().any():
            text = f"{name} is {intake.set_aside[name]}, so its missing cells stay missing."
            yield Note("not-imputed", f"{text} Leave it out of the analysis.", [name], "warning")
        if column.level_count == 1 and not column.is_complete:
            text = f"{name} has one observed value, which now fills all of it."
            yield Note("one-value", f"{text} Check what its empty cells mean.", [name], "warning")
    if intake.usable:
        table = Table(intake.usable)
        gates = find_gates(table)
        if gated := [n for n, m in zip(table.names, table.mask_of, strict=True) if gates.get(m)]:
            text = f"Filled even where a gate shows that they do not apply: {with_commas(gated)}."
            yield Note("gated-cells", f"{text} Ignore those cells.", gated, "warning")


def mgraph_for(named: Named, columns: list[Column]) -> MGraph | None:
    """The learned causes of missingness, if the imputer asks for them."""
    if not (named.imputer.wants_mgraph and columns):
        return None
    table = Table(columns)
    return causes_in(table).mgraph(table)


def _implied(intake: Intake, drawn: dict[Column, np.ndarray]) -> dict[Column, np.ndarray]:
    """The cells of columns that were set aside: a constant's value, or a recoding's match."""
    by_name = {column.name: column for column in drawn}
    implied = {}
    for column in intake.columns:
        if column.level_count == 1:
            implied[column] = np.full((~column.observed).sum(), column.levels[0])
        elif column.name in intake.recodings:
            original = by_name[intake.recodings[column.name]]
            known, recoded = original.values[original.order], column.values[original.order]
            if column.is_discrete:
                implied[column] = recoded[np.searchsorted(known[:-1], drawn[original])]
            else:
                implied[column] = np.interp(drawn[original], known, recoded)
    return implied
