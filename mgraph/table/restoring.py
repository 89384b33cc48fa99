"""Writing imputed values back into the caller's columns, in their own dtypes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api import types

from mgraph.table.column import Column

DAY = 86_400


def with_cells(
    frame: pd.DataFrame, columns: Sequence[Column], cells: Mapping[Column, np.ndarray]
) -> pd.DataFrame:
    """A copy of `frame` whose missing cells hold these values. Under NaN a cell stays as it is."""
    completed = frame.copy()
    for position, column in enumerate(columns):
        if column not in cells or (stays := np.isnan(cells[column])).all():
            continue
        original = frame.iloc[:, position]
        values = np.where(stays, column.levels[0], cells[column])
        # A computed score may be one that no row has shown.
        is_new = column.labels is None and column.is_discrete and not _are_observed(column, values)
        filled = _filled(original, column.but(kind="continuous") if is_new else column, values)
        series = pd.Series(filled, frame.index, original.dtype)
        if stays.any():
            rows = np.arange(len(frame))
            rows[np.flatnonzero(~column.observed)[stays]] += len(frame)
            series = pd.concat([series, original]).take(rows)
        completed.isetitem(position, series)
    return completed


def _filled(
    original: pd.Series, column: Column, values: np.ndarray
) -> pd.api.extensions.ExtensionArray:
    dtype, missing = original.dtype, ~column.observed
    is_long = dtype.kind in "iu" and column.profile.high > 2**53  # Floats would round these.
    if column.is_discrete or is_long or not (types.is_numeric_dtype(dtype) or dtype.kind in "mM"):
        if (
            not column.is_discrete
            and types.is_object_dtype(dtype)
            and not _are_observed(column, values)
            and pd.to_numeric(original, errors="coerce").count() >= column.count
        ):
            filled = original.to_numpy(copy=True)  # Objects can hold any number.
            filled[missing] = values
            return filled
        return original.array.take(_donor_rows(column, values))
    if dtype.kind in "mM":
        if _are_observed(column, values):
            return original.array.take(_donor_rows(column, values))
        start = (pd.Timestamp if dtype.kind == "M" else pd.Timedelta)(original.min())
        step = 1 if (column.levels % DAY).any() else DAY  # Dates with no time of day stay so.
        values = pd.array(start + pd.to_timedelta((values / step).round() * step, "s")).astype(
            dtype
        )
    elif types.is_integer_dtype(dtype):
        limits = np.iinfo(getattr(dtype, "numpy_dtype", np.int64))
        values = values.round().clip(limits.min, limits.max).astype(limits.dtype)
    if isinstance(dtype, pd.SparseDtype):  # It cannot be written to.
        original, dtype = original.sparse.to_dense(), dtype.subtype
    filled = original.array.copy()
    filled[missing] = pd.array(values, dtype)
    return filled


def _are_observed(column: Column, values: np.ndarray) -> bool:
    return bool(np.isin(values, column.levels).all())


def _donor_rows(column: Column, values: np.ndarray) -> np.ndarray:
    """Each row itself, or for a missing cell a row whose value is nearest to the imputed one."""
    ascending = column.values[column.order]
    rows = np.arange(len(column.values))
    rows[~column.observed] = column.order[
        np.searchsorted((ascending[:-1] + ascending[1:]) / 2, values)
    ]
    return rows
