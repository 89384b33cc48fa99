"""From a pandas column of any dtype to a typed `Column`."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph.table.column import KINDS, Column

MAX_ORDINAL_LEVELS = 10

NO_NUMBER = frozenset(["", ".", "..", "?", "*", "-", "--", "na", "n/a", "#n/a", "<na>", "nan",
                       "null", "none", "missing"])  # fmt: skip
"""Among numbers, these mean that there is none. Among text they may be answers."""

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|seqn))$|[a-z]I[Dd]$")
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(year|quarter|month|week|day|time|age)s?$")


def as_column(name: Name, cells: pd.Series, kind: str | None = None) -> Column:
    """Type one column, as `kind` if that is given."""
    if kind is not None:
        check_known(f"kind for column {name!r}:", [kind], KINDS)
    if cells.dtype == object and (held := types.infer_dtype(cells)) in (
        "date",
        "datetime",
        "timedelta",
    ):
        cells = pd.to_timedelta(cells) if held == "timedelta" else pd.to_datetime(cells, utc=True)
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    if is_categorical and cells.cat.ordered:
        values, labels = _ordered_values(cells)
        declared = "ordinal"
    elif isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
        values, labels, declared = cells.values, None, None
    elif types.is_numeric_dtype(cells.dtype) and not types.is_complex_dtype(cells.dtype):
        values, labels, declared = cells.to_numpy(float, na_value=np.nan), None, None
    elif cells.dtype.kind in "mM":
        values, labels, declared = _seconds(cells), None, "continuous"
    else:
        values, labels = _object_values(name, cells, as_labels=kind in ("nominal", "binary"))
        # A categorical of a few numbers is a set of codes. One of many is just compact storage.
        coded = is_categorical and cells.nunique() <= MAX_ORDINAL_LEVELS
        declared = "nominal" if labels is not None or coded else None
    return _with_kind(Column(name, "continuous", values, labels), kind, declared)


def _with_kind(column: Column, kind: str | None, declared: str | None) -> Column:
    """`kind` is the caller's word, and `declared` that of the dtype."""
    name, labels, profile = column.name, column.labels, column.profile
    if profile.low == -math.inf or profile.high == math.inf:
        raise MGraphError(
            f"Column {name!r} is infinite in data row {np.isinf(column.values).argmax() + 1}. "
            "Make the cell a number, or missing."
        )
    at_most_two = profile.at_low + profile.at_high >= profile.observed
    if kind == "binary" and not at_most_two:
        raise MGraphError(f"Column {name!r} cannot be binary: it has {column.level_count} values.")
    if kind in ("continuous", "ordinal") and labels and declared == "nominal" and not at_most_two:
        raise MGraphError(
            f"Column {name!r} holds text such as {labels[0]!r}, so it cannot be {kind} as it is. "
            "Give the order of its levels, with `levels` or as an ordered categorical."
        )
    if kind := kind or ("binary" if at_most_two else declared):
        return column.but(kind=kind)
    if profile.is_whole and _ID_NAME.search(str(name)):
        return column.but(kind="nominal", guessed=True)
    if profile.is_whole and column.level_count <= MAX_ORDINAL_LEVELS:
        return column.but(kind="ordinal", guessed=True)
    return column


def is_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any()


def _seconds(cells: pd.Series) -> np.ndarray:
    return (cells - cells.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)


def _by_code(per_level: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Look each code up; pandas codes a missing cell as -1."""
    return np.append(per_level.astype(float), np.nan)[codes]


def _ordered_values(cells: pd.Series) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    categories, codes = cells.cat.categories, cells.cat.codes.to_numpy()
    if types.is_any_real_numeric_dtype(categories) and categories.is_monotonic_increasing:
        return _by_code(categories.to_numpy(float), codes), None
    return _by_code(np.arange(len(categories)), codes), tuple(categories)


def _object_values(
    name: Name, cells: pd.Series, as_labels: bool
) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    try:
        codes, distinct = pd.factorize(cells)
    except (TypeError, NotImplementedError) as error:
        raise MGraphError(f"Column {name!r} holds neither numbers nor labels: {error}.") from error
    labels = list(distinct)
    if any(isinstance(label, complex) for label in labels):
        raise MGraphError(f"Column {name!r} holds complex numbers.")
    text = pd.Series([str(label).strip() for label in labels], dtype=object)
    if not as_labels and (numbers := as_numbers(name, text, codes)) is not None:
        return _by_code(numbers, codes), None
    # Sorted only so that row order cannot flip the sign of a binary column's edges.
    order = sorted(range(len(labels)), key=lambda i: (text[i].casefold(), text[i]))
    positions = np.where(text == "", np.nan, np.argsort(order))
    return _by_code(positions, codes), tuple(labels[i] for i in order)


def as_numbers(name: Name, distinct: pd.Series, codes: np.ndarray) -> np.ndarray | None:
    """The number that each distinct text spells, or None if the column holds labels."""
    numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float, na_value=np.nan)
    parsed = ~np.isnan(numbers)
    other = ~parsed
    other[other] = [text.casefold() not in NO_NUMBER for text in distinct[other]]
    # Beside a few whole numbers, as for "How many children?", "None" is an answer.
    if 0 < parsed.sum() <= MAX_ORDINAL_LEVELS and is_whole(numbers):
        other |= (distinct.str.casefold() == "none").to_numpy()
    if not other.any():
        return numbers if parsed.any() or (distinct == "").all() else None
    if parsed.sum() > max(MAX_ORDINAL_LEVELS, other.sum() / 4):
        first = np.flatnonzero(other)[0]
        raise MGraphError(
            f"Column {name!r} holds numbers, but data row {np.argmax(codes == first) + 1} has "
            f"{distinct[first]!r}. Correct it, declare it as a missing code, or make the column "
            "nominal."
        )
    return None


def reason_to_set_aside(column: Column, wanted: bool) -> str | None:
    """Why no test can use this column. A column that is `wanted` is never taken for an ID."""
    count, profile = column.count, column.profile
    if profile.low >= profile.high:
        return "constant" if count else "empty"
    if wanted:
        return None
    if column.kind == "nominal":
        distinct = column.level_count
        all_differ = distinct == count and count > 4
        if all_differ or distinct > max(20, count / (10 if column.guessed else 2)):
            return "an ID" if column.guessed else "free text or an ID"
    elif (
        profile.is_whole
        and column.level_count == count > 4
        and not _TIME_NAME.search(str(column.name))
    ):
        low, high = column.values[column.order[[count // 4, 3 * count // 4]]]
        # Measurements packed this closely would have had this many ties by chance.
        if count * count / (4 * (high - low)) > 8:
            return "an ID"
    return None
