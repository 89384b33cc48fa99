"""Parquet files, and folders of Parquet parts."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note
from mgraph.io.tables.archives import File
from mgraph.io.tables.contents import Contents, Field, IsText, from_arrow


def read_parquet(file: File, _: IsText) -> Contents:
    # In nanoseconds, Spark's int96 dates before 1677 or after 2262 would wrap round.
    options = {"coerce_int96_timestamp_unit": "us"}
    try:
        if file.path.is_dir():
            table = pyarrow.parquet.read_table(file.path.resolve(), **options)
        else:
            table = pyarrow.parquet.ParquetFile(pa.BufferReader(file.data), **options).read()
    except (pa.ArrowException, OSError) as error:
        raise MGraphError(f"Cannot read {file.path} as Parquet: {error}") from error
    if not table.num_columns:
        raise MGraphError(f"{file.path} holds no Parquet table.")
    saved = table.schema.pandas_metadata or {}
    # With an older pyarrow, pandas kept a frame's attrs under a key of their own.
    older = (table.schema.metadata or {}).get(b"PANDAS_ATTRS", b"{}")
    attrs = saved.get("attributes") or json.loads(older)
    labels, orders = (
        a if isinstance(a := attrs.get(key), dict) else {} for key in ("labels", "levels")
    )
    # Parquet forgets that a categorical of numbers was one, but pandas keeps a record.
    categorical = {
        column["field_name"]: bool((column.get("metadata") or {}).get("ordered"))
        for column in saved.get("columns", ())
        if column.get("pandas_type") == "categorical"
    }
    fields, notes = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_unordered = pa.types.is_dictionary(column.type) and not column.type.ordered
        if is_unordered and pa.types.is_integer(column.type.value_type):
            column = column.cast(column.type.value_type)  # They name the parts of a folder.
        if pa.types.is_nested(column.type):
            cells = pd.Series(column.to_pylist(), dtype=object).map(str, na_action="ignore")
        else:
            cells = from_arrow(column)
        if name in categorical and cells.dtype != "category":
            order = orders.get(name)
            if not (isinstance(order, list) and cells.dropna().isin(order).all()):
                order = None
            cells = cells.astype(pd.CategoricalDtype(order, categorical[name]))
            if categorical[name] and order is None:
                text = (
                    f"Parquet does not store the order of the numbers in {name}, so it is taken "
                    "to be rising. Give `levels` if it is not."
                )
                notes.append(Note("order-not-stored", text, [name], "warning"))
        is_index = name.startswith("__index_level_")
        fields.append(Field("" if is_index else name, cells, labels.get(name)))
    return Contents(fields, notes)
