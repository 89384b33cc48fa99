"""Writing imputed values back into the caller's columns, in their own dtypes."""

import copy
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api import types

from mgraph._runtime.errors import Name
from mgraph.table.column import Column
from mgraph.table.kinds import is_whole
from mgraph.table.precision import nearest_level

DAY = 86_400


class Restorer:
    """Makes copies of `frame` with its missing cells filled. `columns` are its own, typed.

    A value is rounded to what its column's dtype can hold. If the column is `exact`, it becomes
    floats instead.
    """

    def __init__(
        self, frame: pd.DataFrame, columns: Sequence[Column], exact: Collection[Name]
    ) -> None:
        self.frame, self.columns, self.exact = frame, columns, exact
        plain = frame.reset_index(drop=True)
        plain.attrs = {}  # pandas would copy them at every step.
        self._originals = [cells for _, cells in plain.items()]

    def with_values(self, values: Mapping[Name, np.ndarray]) -> pd.DataFrame:
        """`values` has every row of some columns. Under NaN a cell stays as it is."""
        parts = [
            self._column(original, column, values[column.name][~column.observed])
            if column.name in values and not column.is_complete
            else original
            for original, column in zip(self._originals, self.columns, strict=True)
        ]
        completed = pd.DataFrame(dict(enumerate(parts)), copy=True)
        completed.index, completed.columns = self.frame.index.copy(), self.frame.columns
        completed.attrs = copy.deepcopy(self.frame.attrs)
        return completed

    def _column(self, original: pd.Series, column: Column, cells: np.ndarray) -> pd.Series:
        if (stays := np.isnan(cells)).all():
            return original
        is_plain = original.dtype == np.float64 and not stays.any()
        if is_plain or (column.name in self.exact and not _holds(original, column, cells[~stays])):
            floats = column.values.copy()
            floats[~column.observed] = cells
            return pd.Series(floats, original.index, copy=False)
        cells = np.where(stays, column.levels[0], cells)
        # A computed score may be one that no row has shown.
        is_new = column.labels is None and column.is_discrete and not _are_observed(column, cells)
        filled = _filled(original, column.but(kind="continuous") if is_new else column, cells)
        series = pd.Series(filled, original.index, original.dtype, copy=False)
        if not stays.any():
            return series
        rows = np.arange(len(original))
        rows[np.flatnonzero(~column.observed)[stays]] += len(original)
        return pd.concat([series, original]).take(rows).set_axis(original.index)


def _holds(original: pd.Series, column: Column, cells: np.ndarray) -> bool:
    """Whether the column's dtype can hold these values as they are."""
    if not column.count:
        return False
    if original.dtype.kind in "iu" and is_whole(cells):
        limits = np.iinfo(getattr(original.dtype, "numpy_dtype", np.int64))
        return limits.min <= cells.min() and cells.max() <= limits.max
    return original.dtype.kind == "f" or _are_observed(column, cells)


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
    return bool((nearest_level(column, values) == values).all())


def _donor_rows(column: Column, values: np.ndarray) -> np.ndarray:
    """Each row itself, or for a missing cell a row whose value is nearest to the imputed one."""
    ascending = column.values[column.order]
    rows = np.arange(len(column.values))
    rows[~column.observed] = column.order[
        np.searchsorted((ascending[:-1] + ascending[1:]) / 2, values)
    ]
    return rows
