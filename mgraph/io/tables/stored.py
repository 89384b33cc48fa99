"""Formats that store typed columns: Parquet, and the files of Stata, SPSS and SAS."""

import datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note
from mgraph.io.files import FilePath
from mgraph.io.tables.contents import Contents, Field, IsText, from_arrow

READSTAT = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav",
            ".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}  # fmt: skip


def read_parquet(path: FilePath, _: IsText) -> Contents:
    import pyarrow.parquet

    try:
        with pa.OSFile(str(path)) as file:
            table = pyarrow.parquet.ParquetFile(file).read()
    except (pa.ArrowException, OSError) as error:
        raise MGraphError(f"Cannot read {path} as Parquet: {error}") from error
    saved = table.schema.pandas_metadata or {}
    labels = (saved.get("attributes") or {}).get("labels")
    labels = labels if isinstance(labels, dict) else {}
    # Parquet forgets that a categorical of numbers was one, but pandas keeps a record.
    ordered = {
        column["field_name"]
        for column in saved.get("columns", ())
        if (column.get("metadata") or {}).get("ordered")
    }
    fields = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(column.type):
            cells = pd.Series(column.to_pylist(), dtype=object).map(str, na_action="ignore")
        else:
            cells = from_arrow(column)
        if name in ordered and cells.dtype != "category":
            cells = cells.astype(pd.CategoricalDtype(ordered=True))
        fields.append(
            Field("" if name.startswith("__index_level_") else name, cells, labels.get(name))
        )
    return Contents(fields)


def read_statistical(path: FilePath, _: IsText, *, encoding: str | None = None) -> Contents:
    """pyreadstat gives the codes that the file declares as missing, such as .a, as NaN."""
    import pyreadstat

    path = Path(path)
    read = getattr(pyreadstat, READSTAT[path.suffix.lower()])
    notes = []
    try:
        frame, meta = read(str(path), encoding=encoding, dates_as_pandas_datetime=True)
        value_labels = meta.variable_value_labels
        if catalog := _catalog(path):
            path = catalog  # It is now the file to blame for an error.
            formats = pyreadstat.read_sas7bcat(str(catalog), encoding=encoding)[1].value_labels
            value_labels = {n: formats.get(f) for n, f in meta.variable_to_label.items()}
            notes.append(Note("catalog", f"Value labels were read from {catalog.name}."))
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise MGraphError(
            f"Cannot read {path}: {str(error).rstrip('.')}. Check that it is a whole "
            f"{path.suffix} file, or give the `encoding` of its text, such as cp1252."
        ) from error
    fields = [
        Field(
            name,
            _typed(cells, meta.readstat_variable_types[name]),
            meta.column_names_to_labels.get(name),
            value_labels.get(name) or {},
            meta.variable_measure.get(name) == "ordinal",
        )
        for name, cells in frame.items()
    ]
    return Contents(fields, notes)


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    if path.suffix.lower() != ".sas7bdat":
        return None
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((catalog for catalog in beside if catalog.is_file()), None)


def _typed(cells: pd.Series, stored_as: str) -> pd.Series:
    if stored_as == "string" or cells.dtype.kind in "mM":
        return cells
    some: Any = cells.dropna()[:1].tolist()
    if some and isinstance(some[0], datetime.date | datetime.time):
        return from_arrow(pa.chunked_array([pa.array(cells, from_pandas=True)]))
    if stored_as == "float":
        return from_arrow(pa.chunked_array([cells.to_numpy("float32")]))
    return pd.to_numeric(cells)
