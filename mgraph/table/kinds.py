"""From a pandas column of any dtype to a typed `Column`."""

import math
import re

import numpy as np
import pandas as pd
from pandas.api import types

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph._runtime.notes import Note
from mgraph.table.cells.numerals import as_float
from mgraph.table.cells.reader import FEW, CellReader
from mgraph.table.cells.scales import in_order
from mgraph.table.column import KINDS, Column
from mgraph.table.missing_codes import may_hold_codes, without_sure_codes

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|seqn))$|[a-z]I[Dd]$")


def as_column(
    name: Name,
    cells: pd.Series,
    kind: str | None = None,
    *,
    measure: str | None = None,
    decimal: str | None = None,
    finds_codes: bool = True,
    notes: list[Note] | None = None,
) -> Column:
    """Type one column, as `kind` if that is given.

    `measure` is the kind that a file records for its numbers. What is assumed is added to `notes`.
    """
    if kind is not None:
        check_known(f"kind for column {name!r}:", [kind], KINDS)
    notes = [] if notes is None else notes
    cells = _read(CellReader(name, kind, decimal=decimal, notes=notes), cells)
    if cells.dtype.kind in "mM":
        seconds = (cells - cells.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
        return _with_kind(
            Column(name, "continuous", seconds, origin=cells.min()), kind, "continuous"
        )
    if cells.dtype.kind not in "biuf":
        return _from_labels(name, cells, kind)

    is_plain = isinstance(cells.dtype, np.dtype)
    values = cells.values if is_plain else cells.to_numpy(float, na_value=np.nan)
    column = Column(name, "continuous", values)
    low, high = column.profile.low, column.profile.high
    if finds_codes and "nominal" not in (kind, measure) and may_hold_codes(low, high):
        column = Column(name, "continuous", without_sure_codes(name, column.values, notes))
    is_rounded = cells.dtype.kind in "iu" and column.profile.high > 2**53
    if is_rounded and kind != "continuous" and column.level_count < cells.nunique():
        return _from_labels(name, cells.astype(object), kind)  # Floats would merge these IDs.
    return _with_kind(column, kind, measure)


def _read(reader: CellReader, cells: pd.Series) -> pd.Series:
    """The cells as numbers, dates, durations or labels, whatever their dtype."""
    if cells.dtype.kind in "biufmM":
        return cells
    held = types.infer_dtype(cells)
    if held == "complex":
        raise MGraphError(f"Column {reader.name!r} holds complex numbers.")
    if held in ("date", "datetime"):
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
    if held == "timedelta":
        return pd.to_timedelta(cells)
    if held == "floating" and reader.kind not in ("nominal", "binary"):
        return pd.to_numeric(cells)
    return cells if held == "boolean" else reader.read(cells)


def _from_labels(name: Name, cells: pd.Series, kind: str | None) -> Column:
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    if is_categorical and cells.cat.ordered:
        categories, codes = cells.cat.categories, cells.cat.codes.to_numpy()
        if types.is_any_real_numeric_dtype(categories) and categories.is_monotonic_increasing:
            column = Column(name, "continuous", _by_code(categories.to_numpy(float), codes))
        else:
            positions = _by_code(np.arange(len(categories)), codes)
            column = Column(name, "continuous", positions, tuple(categories))
        return _with_kind(column, kind, "ordinal")

    codes, distinct = pd.factorize(cells)
    labels = distinct.tolist()
    texts = [str(label).strip() for label in labels]
    if is_categorical and kind not in ("nominal", "binary"):
        numbers = np.array([as_float(text) for text in texts])
        if not np.isnan(numbers).any() and len(set(numbers)) == len(numbers):
            # Whole numbers in a categorical are codes. Many fractions are just stored compactly.
            are_codes = len(numbers) <= FEW or is_whole(numbers)
            column = Column(name, "continuous", _by_code(numbers, codes))
            return _with_kind(column, kind, "nominal" if are_codes else None)
    # The labels are sorted only so that row order cannot flip the sign of a binary column's edges.
    order = sorted(range(len(labels)), key=lambda i: (texts[i].casefold(), texts[i]))
    if len(texts) == 2 and in_order(texts):  # "High" is above "low".
        order = [texts.index(text) for text in in_order(texts) or ()]
    positions = np.where([not text for text in texts], np.nan, np.argsort(order))
    column = Column(name, "continuous", _by_code(positions, codes), tuple(labels[i] for i in order))
    return _with_kind(column, kind, "nominal")


def _with_kind(column: Column, kind: str | None, declared: str | None) -> Column:
    """`kind` is the caller's word, and `declared` that of the dtype or the file."""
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
    if profile.is_whole and column.level_count <= FEW:
        return column.but(kind="ordinal", guessed=True)
    return column


def is_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any()


def _by_code(per_level: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Look each code up; pandas codes a missing cell as -1."""
    return np.append(per_level.astype(float), np.nan)[codes]
