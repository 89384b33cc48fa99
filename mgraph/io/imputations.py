"""Completed tables as CSV files.

The tables differ only in their imputed cells, so each observed cell is spelt once, and the lines
are joined by Arrow.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mgraph.io.files import FORMULA_STARTS, FilePath, replacing
from mgraph.io.tables.contents import Contents, Field

TEXT = pa.large_string()
PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
"""A number as any program reads it."""
BEYOND_A_NUMBER = "[^-+−0-9.,eE'\N{RIGHT SINGLE QUOTATION MARK} \u00a0\u202f]"


@dataclass(frozen=True)
class Spelt:
    """One column as text that is ready for a CSV file, with null where a cell is missing."""

    name: str
    #: The incomplete column, and then the imputed cells of each table in turn.
    texts: pa.Array
    is_missing: np.ndarray

    def of_table(self, number: int) -> pa.Array:
        """Table 0 is the incomplete one."""
        rows, holes = len(self.is_missing), int(self.is_missing.sum())
        if not (number and holes):
            return self.texts[:rows]
        places = np.arange(rows)
        places[self.is_missing] = rows + (number - 1) * holes + np.arange(holes)
        return self.texts.take(places)


class Sheets:
    """The lines of each completed table. `empty_rows` are the places of lines with no cells."""

    def __init__(self, columns: list[Spelt], missing: str, empty_rows: Sequence[int] = ()) -> None:
        self.columns, self.missing, self.empty_rows = columns, missing, empty_rows

    @classmethod
    def as_written(
        cls, tables: Sequence[pd.DataFrame], data: pd.DataFrame, written: Contents, all_fields: bool
    ) -> "Sheets":
        """Keep the file's spellings and empty rows, and with `all_fields` its unnamed columns."""
        fields = written.fields
        if not all_fields:
            fields = [field for name in data for field in fields if field.name == name]
        columns = [
            _spelt(field.name, tables, data, None if field.value_labels else field)
            if field.name
            else _unnamed(field)
            for field in fields
        ]
        # Empty rows below a summary of the table went with it.
        empty = [row for above, row in enumerate(written.empty_rows) if row - above <= len(data)]
        return cls(columns, "", empty)

    @classmethod
    def for_r(cls, tables: Sequence[pd.DataFrame], data: pd.DataFrame) -> "Sheets":
        """Spell each cell as it was understood, after the row's number, with NA where missing."""
        ids = Spelt(".id", _numbers(np.arange(1, len(data) + 1)), np.zeros(len(data), bool))
        return cls([ids, *(_spelt(name, tables, data, None) for name in data)], "NA")

    def write(self, path: FilePath, numbers: Iterable[int], numbered_as: str | None = None) -> None:
        """Write these tables one below another, with their numbers in a column if it is named."""
        names = [numbered_as] * bool(numbered_as) + [column.name for column in self.columns]
        header = ",".join(_quoted(_inert(pa.array(names, TEXT))).to_pylist())
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.write(f"{header}{os.linesep}".encode())
            for number in numbers:
                first = [pa.scalar(str(number), TEXT)] * bool(numbered_as)
                file.write(self._lines([*first, *self._cells(number)]))

    def _cells(self, number: int) -> Iterator[pa.Array]:
        places = None
        if self.empty_rows:
            is_empty = np.zeros(len(self.columns[0].is_missing) + len(self.empty_rows), bool)
            is_empty[list(self.empty_rows)] = True
            places = pa.array(np.cumsum(~is_empty) - 1, mask=is_empty)
        for column in self.columns:
            cells = column.of_table(number)
            yield cells if places is None else cells.take(places)

    def _lines(self, cells: list[pa.Array]) -> pa.Buffer:
        # A line with one empty cell would pass for no line at all.
        missing = self.missing or '""' * (len(cells) == 1)
        lines = _joined(*cells, ",", null_handling="replace", null_replacement=missing)
        whole = pa.LargeListArray.from_arrays([0, len(lines) + 1], pa.concat_arrays([lines, _END]))
        return pc.binary_join(whole, pa.scalar(os.linesep, TEXT))[0].as_buffer()


_END = pa.array([""], TEXT)


def _spelt(
    name: str, tables: Sequence[pd.DataFrame], data: pd.DataFrame, field: Field | None
) -> Spelt:
    """With a `field`, observed cells stay as written there, with an ID's leading zeros."""
    read = data[name]
    is_missing = read.isna().to_numpy()
    filled = [table[name][is_missing] for table in tables] if is_missing.any() else [read[:0]]
    imputed = pd.concat(filled, ignore_index=True)
    dtype = read.cat.categories.dtype if read.dtype == "category" else read.dtype
    if dtype.kind in "mM":
        # Dates are all respelt as ISO 8601, so that a column has one form.
        both = pd.concat([read, imputed], ignore_index=True)
        texts = both.astype(str).str.removeprefix("0 days ").where(both.notna())
        return Spelt(name, _as_array(texts), is_missing)
    texts = pc.if_else(is_missing, None, _as_text(field.cells if field else read))
    if dtype.kind not in "iuf":
        texts = _inert(texts)
    elif field:
        texts = _respelt_where_unclear(texts, read.astype(float).to_numpy())
    # An imputed value is spelt as the file first spells it: TRUE, say, and not True.
    firsts = np.flatnonzero(~read.duplicated().to_numpy() & ~is_missing)
    found = pd.Index(read.iloc[firsts].to_numpy()).get_indexer(imputed.to_numpy())
    is_new = (found < 0) & imputed.notna().to_numpy()
    places = np.append(firsts, 0)[found]
    places[is_new] = len(read) + np.arange(is_new.sum())
    choices = pa.concat_arrays([_quoted(texts), _numbers(imputed[is_new].to_numpy(float))])
    drawn = choices.take(pa.array(places, mask=imputed.isna().to_numpy()))
    return Spelt(name, pa.concat_arrays([choices[: len(read)], drawn]), is_missing)


def _unnamed(field: Field) -> Spelt:
    texts = _as_text(field.cells)
    texts = pc.if_else(pc.match_substring_regex(texts, PLAIN), texts, _inert(texts))
    return Spelt("", _quoted(texts), np.zeros(len(texts), bool))


def _respelt_where_unclear(texts: pa.Array, numbers: np.ndarray) -> pa.Array:
    """Respell numbers with a decimal comma or a thousands mark. Units and limits stay."""
    plain = pc.if_else(pc.match_substring_regex(texts, PLAIN), pc.utf8_ltrim(texts, "+"), None)
    as_read = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    is_unclear = ~(np.abs(as_read - numbers) <= 1e-9 * np.abs(numbers)) & ~np.isnan(numbers)
    if not is_unclear.any():
        return texts
    has_words = pc.match_substring_regex(texts, BEYOND_A_NUMBER).fill_null(False)
    return pc.if_else(pc.and_not(is_unclear, has_words), _numbers(numbers), texts)


def _as_text(cells: pd.Series) -> pa.Array:
    if cells.dtype == "category":
        codes = cells.cat.codes.to_numpy()
        return _as_text(pd.Series(cells.cat.categories)).take(pa.array(codes, mask=codes < 0))
    if cells.dtype.kind in "iuf":
        return _as_array(cells, None).cast(TEXT)
    return pc.utf8_trim_whitespace(_as_array(cells.astype("string")))


def _as_array(cells: pd.Series, kind: pa.DataType | None = TEXT) -> pa.Array:
    array = pa.array(cells, kind, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _numbers(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True).cast(TEXT)


def _inert(texts: pa.Array) -> pa.Array:
    """Keep a spreadsheet from running a user's text as a formula."""
    is_formula = pc.is_in(pc.utf8_slice_codeunits(texts, 0, 1), pa.array(FORMULA_STARTS, TEXT))
    return pc.if_else(is_formula, _joined("'", texts, ""), texts)


def _quoted(texts: pa.Array) -> pa.Array:
    needs_quotes = pc.match_substring_regex(texts, r'[",\r\n]')
    if not pc.any(needs_quotes).as_py():
        return texts
    quoted = _joined('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)


def _joined(*parts: pa.Array | str, **options: str) -> pa.Array:
    """Join the parts of each row. The last part goes between the others."""
    typed = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*typed, **options)
