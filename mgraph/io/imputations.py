"""Completed tables as CSV files.

The tables differ only in their imputed cells, so each observed cell is spelt once, and the lines
are joined by Arrow.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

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
    #: The incomplete column, and then any imputed numbers that it does not hold.
    texts: pa.Array
    holes: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    #: For each table and each of the `holes`, the place of its text.
    places: np.ndarray = field(default_factory=lambda: np.empty((0, 0), int))

    def of_table(self, number: int, rows: int) -> pa.Array:
        """Table 0 is the incomplete one."""
        if not (number and len(self.holes)):
            return self.texts[:rows]
        places = np.arange(rows)
        places[self.holes] = self.places[number - 1]
        return pc.take(self.texts, places, boundscheck=False)


@dataclass(frozen=True)
class Sheets:
    """The lines of each completed table."""

    columns: list[Spelt]
    rows: int
    #: What stands for a missing cell.
    missing: str
    #: The places of lines that have no cells.
    empty_rows: Sequence[int] = ()

    @classmethod
    def as_written(
        cls, tables: Sequence[pd.DataFrame], data: pd.DataFrame, written: Contents, all_fields: bool
    ) -> "Sheets":
        """Keep the file's spellings and empty rows, and with `all_fields` its unnamed columns."""
        sources = written.fields
        if not all_fields:
            sources = [one for name in data for one in sources if one.name == name]
        columns = [
            _spelt(one.name, tables, data, None if one.value_labels else one)
            if one.name
            else _unnamed(one)
            for one in sources
        ]
        # Empty rows below a summary of the table went with it.
        empty = [row for above, row in enumerate(written.empty_rows) if row - above <= len(data)]
        return cls(columns, len(data), "", empty)

    @classmethod
    def for_r(cls, tables: Sequence[pd.DataFrame], data: pd.DataFrame) -> "Sheets":
        """Spell each cell as it was understood, after the row's number, with NA where missing."""
        ids = Spelt(".id", _numbers(np.arange(1, len(data) + 1)))
        return cls([ids, *(_spelt(name, tables, data, None) for name in data)], len(data), "NA")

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
            is_empty = np.zeros(self.rows + len(self.empty_rows), bool)
            is_empty[list(self.empty_rows)] = True
            places = pa.array(np.cumsum(~is_empty) - 1, mask=is_empty)
        for column in self.columns:
            cells = column.of_table(number, self.rows)
            yield cells if places is None else cells.take(places)

    def _lines(self, cells: list[pa.Array]) -> pa.Buffer:
        # A line with one empty cell would pass for no line at all.
        missing = self.missing or '""' * (len(cells) == 1)
        lines = _joined(*cells, ",", null_handling="replace", null_replacement=missing)
        whole = pa.LargeListArray.from_arrays([0, len(lines) + 1], pa.concat_arrays([lines, _END]))
        return pc.binary_join(whole, pa.scalar(os.linesep, TEXT))[0].as_buffer()


_END = pa.array([""], TEXT)


def _spelt(
    name: str, tables: Sequence[pd.DataFrame], data: pd.DataFrame, source: Field | None
) -> Spelt:
    """With a `source`, observed cells stay as written there, with an ID's leading zeros."""
    read = data[name]
    is_missing = read.isna().to_numpy()
    holes = np.flatnonzero(is_missing)
    dtype = read.cat.categories.dtype if read.dtype == "category" else read.dtype
    if dtype.kind in "mM":
        # Dates are all respelt as ISO 8601, so that a column has one form.
        both = pd.concat([read, *(table[name].iloc[holes] for table in tables)])
        texts = _as_array(both.astype(str).str.removeprefix("0 days ").where(both.notna()))
        places = np.arange(len(read), len(both))
        return Spelt(name, texts, holes, places.reshape(len(tables), len(holes)))
    texts = pc.if_else(is_missing, None, _as_text(source.cells if source else read))
    if dtype.kind not in "iuf":
        texts = _quoted(_inert(texts))
    elif source:
        texts = _respelt_where_unclear(texts, read.astype(float).to_numpy())
    if not len(holes):
        return Spelt(name, texts)
    # An imputed value is spelt as the file first spells it: TRUE, say, and not True.
    imputed = np.concatenate([np.asarray(table[name].array[holes]) for table in tables])
    firsts = np.flatnonzero(~read.duplicated().to_numpy() & ~is_missing)
    found = pd.Index(np.asarray(read.array[firsts])).get_indexer(imputed)
    places, is_new = np.append(firsts, holes[0])[found], (found < 0) & pd.notna(imputed)
    places[is_new] = len(read) + np.arange(is_new.sum())
    texts = pa.concat_arrays([texts, _numbers(imputed[is_new].astype(float))])
    return Spelt(name, texts, holes, places.reshape(len(tables), len(holes)))


def _unnamed(source: Field) -> Spelt:
    texts = _as_text(source.cells)
    texts = pc.if_else(pc.match_substring_regex(texts, PLAIN), texts, _inert(texts))
    return Spelt("", _quoted(texts))


def _respelt_where_unclear(texts: pa.Array, numbers: np.ndarray) -> pa.Array:
    """Respell numbers with a decimal comma or a thousands mark. Units and limits stay."""
    plain = pc.if_else(pc.match_substring_regex(texts, PLAIN), pc.utf8_ltrim(texts, "+"), None)
    as_read = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    is_unclear = ~(np.abs(as_read - numbers) <= 1e-9 * np.abs(numbers)) & ~np.isnan(numbers)
    if not is_unclear.any():
        return texts
    has_words = pc.match_substring_regex(texts, BEYOND_A_NUMBER).fill_null(False)
    return _quoted(pc.if_else(pc.and_not(is_unclear, has_words), _numbers(numbers), texts))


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
