"""What the reader of each format hands over, before the columns are cleaned."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mgraph._runtime.notes import Note

if TYPE_CHECKING:
    import pyarrow as pa

IsText = Callable[[str], bool]
"""Whether the column of this name must be kept as it is written."""


@dataclass(frozen=True)
class Field:
    #: The name is empty for row names and remarks, which are no variables.
    name: str
    cells: pd.Series
    #: What the column is, in the file's words.
    label: str | None = None
    #: The label of each code.
    value_labels: dict[Any, str] = field(default_factory=dict)
    #: The kind that the file records for the column.
    measure: str | None = None
    #: The rows of a text file that hold NA without quotation marks, as R writes a missing value.
    bare_na: np.ndarray | None = None
    #: Whether a categorical merely holds a file's text compactly.
    is_text: bool = False


@dataclass(frozen=True)
class Contents:
    fields: list[Field]
    notes: list[Note] = field(default_factory=list)
    #: The decimal mark, where the file as a whole shows it.
    decimal: str | None = None
    #: The places among the rows at which an empty row was left out.
    empty_rows: list[int] = field(default_factory=list)


def from_arrow(column: "pa.ChunkedArray") -> pd.Series:
    """The column as numbers, dates, durations or labels, in memory that can be written to."""
    import pyarrow as pa

    if pa.types.is_decimal(column.type) and column.type.scale == 0:
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    if pa.types.is_integer(column.type) and column.null_count:
        try:
            column = column.cast(pa.float64())
        except pa.ArrowInvalid:  # Floats would round these numbers, which are probably IDs.
            return pd.Series(pd.array(column.to_pylist()))
    if pa.types.is_float32(column.type) or pa.types.is_decimal(column.type):
        # By way of text, so that a float32 70.1 is 70.1 and not 70.0999984741211.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_null(column.type) or pa.types.is_float16(column.type):
        column = column.cast(pa.float64())
    elif pa.types.is_time(column.type):
        column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    cells = column.to_pandas(date_as_object=False)
    # Several chunks are joined into new memory, but a single one is only viewed.
    return cells if column.num_chunks > 1 else cells.copy()
