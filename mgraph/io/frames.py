"""Whatever a caller gives as data, which may be a path or an array, as a DataFrame."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_mapping
from mgraph.io.tables.reading import read_table
from mgraph.table.covariance import as_covariance
from mgraph.table.intake import ATTRS, as_name, as_record
from mgraph.table.limits import check_columns
from mgraph.table.summaries import count_summary_rows, summary_note


def as_frame(
    data: Any, kinds: Mapping[Name, str] | None = None, sample_size: int | None = None
) -> pd.DataFrame:
    """The data with usable, distinct column names. An array's columns are X1, X2 and so on."""
    check_mapping("kinds", kinds)
    if isinstance(data, str | os.PathLike):
        return _unless_matrix(read_table(data, kinds=kinds, sample_size=sample_size))
    if not isinstance(data, pd.DataFrame):
        if not isinstance(data, np.ndarray | list) or not _is_rectangular(data):
            raise MGraphError(
                "The data must be a DataFrame, a two-dimensional array or a path, "
                f"not this {type(data).__name__}."
            )
        # Column by column in memory, as every later pass reads it.
        is_plain = isinstance(data, np.ndarray) and not np.ma.isMaskedArray(data)
        data = pd.DataFrame(np.asfortranarray(data) if is_plain else data, copy=False)
        data = data.infer_objects()
        data.columns = [f"X{number}" for number in range(1, data.shape[1] + 1)]
    names = [as_name(label) for label in data.columns]
    check_columns(len(names))
    for name, count in Counter(map(str, names)).items():
        if count > 1:
            raise MGraphError(f"{count} columns are named {name!r}. Give each its own name.")
    if not len(data):
        raise MGraphError("The table has no rows.")
    data = data.set_axis(pd.Index(names, dtype=object), axis="columns")
    if sample_size is not None:
        return read_table(data, sample_size=sample_size)
    return _unless_matrix(_without_summaries(data))


def column_labels(frame: pd.DataFrame) -> dict[Name, str]:
    """The descriptions of its columns that a file gave the table, or that the caller did."""
    labels = frame.attrs.get("labels")
    labels = labels if isinstance(labels, Mapping) else {}
    return {name: labels[name] for name in frame if isinstance(labels.get(name), str)}


def _without_summaries(frame: pd.DataFrame) -> pd.DataFrame:
    if not (rows := count_summary_rows(frame)):
        return frame
    frame, earlier = frame.iloc[:-rows], frame.attrs.get(ATTRS, {})
    notes = [*earlier.get("notes", ()), as_record(summary_note(rows))]
    frame.attrs = {**frame.attrs, ATTRS: {**earlier, "notes": notes}}
    return frame


def _unless_matrix(frame: pd.DataFrame) -> pd.DataFrame:
    if as_covariance(frame) is not None:
        raise MGraphError(
            "The table is a covariance or correlation matrix, and not rows of data. Give the "
            "number of observations behind it as `sample_size`, to `discover` or `read_table`."
        )
    return frame


def _is_rectangular(data: np.ndarray | list) -> bool:
    try:
        return np.ndim(data) == 2
    except ValueError:
        return False
