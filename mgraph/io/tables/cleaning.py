"""One column of a file: its missing codes, its way of writing numbers, and its labels."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, check_known
from mgraph._runtime.notes import Note
from mgraph.io.tables.contents import NO_LABEL, Field
from mgraph.io.tables.dates import as_dates
from mgraph.io.tables.labelled import spelt, with_labels
from mgraph.io.tables.numerals import with_decimal_points
from mgraph.table.kinds import NO_NUMBER, as_numbers

SHORT_WORDS = ("no", "y", "n", "m", "f")
MANY = 1000
"""Distinct cells, above which a column of numbers is worth converting in bulk."""


@dataclass(frozen=True)
class Cleaner:
    name: str
    missing_codes: list[str]
    kind: str | None
    levels: list[Any] | None
    decimal: str | None
    date_format: str | None
    #: What is assumed along the way is added here.
    notes: list[Note]

    def clean(self, field: Field) -> pd.Series:
        cells = field.cells
        if field.value_labels:
            cells = self._from_codes(field)
        elif cells.dtype == "category":
            cells = self._without_codes(cells, self.missing_codes)
            cells = cells.cat.as_ordered() if self.kind == "ordinal" else cells
        else:
            if cells.dtype.kind not in "iufmM":
                cells = self._from_text(cells)
            if cells.dtype.kind != "O":  # Labels have lost their codes already.
                cells = self._without_codes(cells, self.missing_codes)
        return cells if self.levels is None else self._in_order(cells, self.levels)

    def _from_codes(self, field: Field) -> pd.Series:
        cells = self._without_codes(field.cells, ["", *self.missing_codes])
        if self.levels and not {*map(str, self.levels)} & {*field.value_labels.values()}:
            return cells  # The order is given in codes.
        kind = self.kind or ("ordinal" if self.levels else None)
        return with_labels(field, cells, kind, self.missing_codes, self.notes)

    def _without_codes(self, cells: pd.Series, codes: list[str]) -> pd.Series:
        if not codes:
            return cells
        if cells.dtype == "category":
            levels = cells.cat.categories
            return cells.cat.remove_categories([c for c in levels if spelt(c) in codes])
        if cells.dtype.kind in "iuf":
            with_points = [code.replace(self.decimal or ".", ".") for code in codes]
            absent = cells.isin(_numbers(with_points).dropna())
        else:
            absent = cells.astype(str).str.removesuffix(" 00:00:00").isin(codes)
        return cells.mask(absent) if absent.any() else cells

    def _in_order(self, cells: pd.Series, order: list[Any]) -> pd.Series:
        if cells.dtype.kind in "iuf":
            levels = _numbers(order).tolist()
        else:
            cells, levels = cells.astype(object).map(spelt, na_action="ignore"), [*map(str, order)]
        if len(set(levels)) < len(levels) or pd.isna(levels).any():
            raise MGraphError(
                f"The levels of {self.name!r} must be distinct values of that column."
            )
        check_known(f"level in column {self.name!r}:", cells.dropna().unique().tolist(), levels)
        return cells.astype(pd.CategoricalDtype(levels, ordered=True))

    def _from_text(self, cells: pd.Series) -> pd.Series:
        may_be_numbers = self.kind not in ("nominal", "binary") and (
            not self.levels or _numbers([*map(str, self.levels)]).notna().all()
        )
        codes, found = pd.factorize(cells)
        if may_be_numbers and len(found) > MANY and (bulk := self._in_bulk(found)) is not None:
            return pd.Series(np.append(bulk, np.nan)[codes])
        levels = [str(level) for level in self.levels or ()]
        distinct = pd.Series(
            [unicodedata.normalize("NFC", str(cell)).strip() for cell in found.tolist()],
            dtype=object,
        )
        absent = distinct.isin({*NO_LABEL, *self.missing_codes} - {*levels})
        if self.missing_codes:
            absent |= _numbers(distinct).isin(_numbers(self.missing_codes).dropna())
        distinct[absent] = ""
        if may_be_numbers:
            if (
                not levels
                and (dates := as_dates(self.name, distinct, self.date_format)) is not None
            ):
                self._note_marks(distinct[dates.isna()])
                return pd.Series(dates.array.take(codes, allow_fill=True))
            spelling = with_decimal_points(self.name, distinct, self.decimal)
            if (numbers := as_numbers(self.name, spelling, codes)) is not None:
                self._note_marks(distinct[np.isnan(numbers)])
                return pd.Series(np.append(numbers, np.nan)[codes])
        if levels:
            by_fold = {_fold(level): level for level in levels}
            distinct = distinct.map(lambda t: t if t in levels else by_fold.get(_fold(t), t))
        elif self.kind != "nominal":
            distinct = self._in_one_spelling(distinct, np.bincount(codes[codes >= 0]))
        labels = distinct.mask(distinct == "").infer_objects()
        return pd.Series(labels.array.take(codes, allow_fill=True))

    def _in_bulk(self, found: pd.Index) -> np.ndarray | None:
        """Plain numbers among marks like "?", without a step in Python for each."""
        import pyarrow as pa

        if self.decimal == "," or found.inferred_type != "string":
            return None
        texts = found.str.strip()
        declared = texts.isin({*NO_LABEL, *self.missing_codes})
        marked = texts.str.lower().isin(NO_NUMBER)
        try:
            numbers = pa.array(texts.where(~(declared | marked))).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        self._note_marks(texts[marked & ~declared])
        return numbers.to_numpy(zero_copy_only=False)

    def _note_marks(self, texts: Any) -> None:
        if marks := " and ".join(map(repr, sorted({*texts} - {""}))):
            self.notes.append(Note("read-as-missing", "", [self.name], marks=marks))

    def _in_one_spelling(self, distinct: pd.Series, counts: np.ndarray) -> pd.Series:
        """Spell "Yes", "yes" and "YES." as the commonest of them."""
        folded = distinct.map(_fold)
        if folded.nunique() == distinct.nunique():
            return distinct
        commonest = {folded[i]: distinct[i] for i in np.argsort(-counts, kind="stable")[::-1]}
        text = f"In {self.name}, labels that differ in case or form were read as one."
        self.notes.append(Note("spellings-merged", text, [self.name]))
        return folded.map(commonest)


def _fold(label: str) -> str:
    folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
    # In short codes, like the genotypes AA, Aa and aa, the case is the meaning.
    return folded if len(folded) > 2 or folded in SHORT_WORDS else label


def _numbers(texts: Any) -> pd.Series:
    return pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
