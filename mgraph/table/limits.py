"""The largest tables that mgraph takes. Anything larger is refused before the work starts."""

from collections.abc import Sequence

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.memory import check_memory
from mgraph.table.column import Column

MAX_COLUMNS = 5000
MAX_LEVELS = 10_000
MAX_FEATURES = 10_000
"""A column is one feature, or one for each dummy if it is nominal."""
BYTES_PER_CELL, BYTES_PER_PAIR = 20, 150
"""A feature's cell needs a value, a rank and a mask. A pair needs moments and test results."""
IMPUTING_BYTES_PER_CELL = 90
"""Two chains each hold the table, its encoding and one model's predictors. This was measured."""


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise MGraphError(f"The table has {count} columns, and the limit is {MAX_COLUMNS}.")


def check_size(columns: Sequence[Column]) -> None:
    for column in columns:
        if column.is_discrete and column.level_count > MAX_LEVELS:
            raise MGraphError(
                f"Column {column.name!r} has {column.level_count:,} levels, and the limit is "
                f"{MAX_LEVELS:,}. Merge its levels, make it continuous, or leave it out."
            )
    if (features := sum(column.width for column in columns)) > MAX_FEATURES:
        raise MGraphError(
            f"The columns make {features:,} features, counting a nominal column's dummies, and "
            f"the limit is {MAX_FEATURES:,}. Leave some out, or merge their levels."
        )
    needed = features * (BYTES_PER_CELL * len(columns[0].values) + BYTES_PER_PAIR * features)
    check_memory(needed, "Use fewer rows or columns.")


def check_model_size(features: int, columns: int, rows: int, m: int) -> None:
    """Refuse a default search whose features, correlations and `m` tables would not fit."""
    needed = 24 * features * (rows + 2 * features) + 8 * columns * rows * (m + 3)
    check_memory(needed, "Use search='pc', or fewer rows or columns.")


def check_imputation_size(columns: Sequence[Column], m: int = 0, bytes_per_table: int = 0) -> None:
    """Refuse to impute if the working copies, and any `m` tables to be kept, would not fit."""
    cells = sum(column.width * len(column.values) for column in columns)
    remedy = f"fewer imputations than m={m}" if m else "search='pc' with missing='mvpc'"
    needed = m * bytes_per_table + IMPUTING_BYTES_PER_CELL * cells
    check_memory(needed, f"Use {remedy}, or fewer rows or columns.")
