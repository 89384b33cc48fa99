"""Running an imputer on typed columns, and holding it to its contract."""

from collections.abc import Iterator, Sequence

import numpy as np

from mgraph._runtime.errors import MGraphError, is_auto
from mgraph._runtime.notes import Note, as_notes
from mgraph.graph.missingness_graph import MGraph
from mgraph.imputation.design_predictors import with_design
from mgraph.imputation.instructions import Instructions
from mgraph.imputation.protocol import IncompleteTable, Variable
from mgraph.imputation.registry import Named, resolve
from mgraph.imputation.scikit import ScikitImputer
from mgraph.table.column import Column
from mgraph.table.design import Design
from mgraph.table.limits import check_imputation_size

DEFAULT_IMPUTER = "selection"
"""With no incomplete cause of missingness, it is mcmc or chained."""
MIN_OBSERVED = 5
"""A column with fewer observed values is neither modelled nor used as a predictor."""


def choose(imputer: object, columns: Sequence[Column], pooled: bool) -> Named:
    """Resolve `imputer`, and refuse it if there is a column that it cannot fill.

    Unless its tables are to be `pooled`, a scikit-learn imputer's guesses stay as they are.
    """
    incomplete = [c for c in columns if MIN_OBSERVED <= c.count < len(c.values)]
    named = resolve(DEFAULT_IMPUTER if is_auto(imputer) else imputer)
    if not pooled and isinstance(named.imputer, ScikitImputer):
        named = Named(named.name, ScikitImputer(named.imputer.estimator, proper=False))
    for column in incomplete:
        if column.kind not in named.imputer.kinds:
            raise MGraphError(
                f"The imputer {named.name!r} cannot fill column {column.name!r}, which is "
                f"{column.kind}. Use the imputer 'chained', or change the column's kind."
            )
    return named


def as_incomplete_table(
    columns: Sequence[Column], instructions: Instructions | None = None
) -> IncompleteTable:
    values = np.column_stack(
        [np.where(c.observed, c.codes, np.nan) if c.is_discrete else c.values for c in columns]
    )
    values.flags.writeable = False
    variables = (
        Variable(c.name, c.kind, tuple(map(c.label, c.levels)) if c.is_discrete else ())
        for c in columns
    )
    return IncompleteTable(values, tuple(variables), [], instructions or Instructions())


def draw_cells(
    columns: Sequence[Column],
    named: Named,
    m: int,
    seed: int,
    mgraph: MGraph | None,
    notes: list[Note],
    design: Design | None = None,
    instructions: Instructions | None = None,
) -> Iterator[list[np.ndarray]]:
    """For each imputation, the values of each column's missing cells. `notes` is added to."""
    for_imputer, for_sparse = np.random.default_rng(seed).spawn(2)
    modelled = [column for column in columns if column.count >= MIN_OBSERVED]
    notes += [
        Note(
            "too-sparse-to-model",
            f"{column.name} has only {column.count} observed values, so its missing cells are "
            "random draws from those. Leave it out, or do not rely on it.",
            [column.name],
            "warning",
        )
        for column in columns
        if column not in modelled and not column.is_complete
    ]
    check_imputation_size(modelled)
    given = with_design(modelled, design) if design and modelled else modelled
    if mgraph and (added := given[len(modelled) :]):
        nodes = [*mgraph.variables, *(column.name for column in added)]
        mgraph = MGraph(missingness=mgraph.missingness, nodes=nodes)
    table = as_incomplete_table(given, instructions) if modelled else None
    draws = None
    if table is not None and np.isnan(table.values).any():
        draws = checked_draws(named, table, m, for_imputer, mgraph)
    for _ in range(m):
        filled = (
            dict(zip(modelled, next(draws)[: len(modelled[0].values)].T, strict=False))
            if draws
            else {}
        )
        cells = []
        for column in columns:
            missing = ~column.observed
            if column not in filled:
                cells.append(for_sparse.choice(column.values[column.observed], missing.sum()))
            elif column.is_discrete:
                cells.append(column.levels[filled[column][missing].astype(int)])
            else:
                cells.append(filled[column][missing])
        yield cells
    if table is not None and draws:
        next(draws, None)  # An imputer may record its diagnostics after its last table.
        notes += as_notes(table.all_notes(), "imputer")


def checked_draws(
    named: Named, table: IncompleteTable, m: int, rng: np.random.Generator, mgraph: MGraph | None
) -> Iterator[np.ndarray]:
    """The imputer's tables. Whatever goes wrong is an error that names it."""
    missing, count = np.isnan(table.values), 0
    try:
        for count, drawn in enumerate(named.imputer.draw(table, m, rng, mgraph), start=1):
            if count > m:
                break
            completed = np.asarray(drawn, float)
            _check_table(table, missing, completed)
            yield completed
        if count != m:
            raise MGraphError(f"It gave {'more' if count > m else count} tables, not {m}.")
    except Exception as error:
        reason = error if isinstance(error, MGraphError) else repr(error)
        raise MGraphError(f"The imputer {named.name!r} failed. {reason}") from error


def _check_table(table: IncompleteTable, missing: np.ndarray, completed: np.ndarray) -> None:
    if completed.shape != missing.shape:
        raise MGraphError(f"It gave a table of shape {completed.shape}, not {missing.shape}.")
    levels = np.array([len(variable.levels) for variable in table.variables])
    discrete, invalid = completed[:, levels > 0], np.zeros(len(levels), bool)
    wrong = (discrete != discrete.round()) | (discrete < 0) | (discrete >= levels[levels > 0])
    invalid[levels > 0] = wrong.any(axis=0)
    faults = {
        "changed observed cells of": ((completed != table.values) & ~missing).any(axis=0),
        "left NaN or infinity in": ~np.isfinite(completed).all(axis=0),
        "gave values that are not levels of": invalid,
    }
    for fault, columns in faults.items():
        if columns.any():
            raise MGraphError(f"It {fault} column {table.variables[columns.argmax()].name!r}.")
