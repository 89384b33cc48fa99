"""One column of a file: its missing codes, its way of writing numbers, and its labels."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mgraph.errors import MGraphError, check_known
from mgraph.table.kinds import as_numbers
from mgraph.table.layout import Layout

NO_LABEL = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
"""Missing in any column. "None" is not among them: it is a common answer."""
SHORT_WORDS = ("no", "y", "n", "m", "f")

_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?")


@dataclass(frozen=True)
class Cleaner:
    name: str
    missing_codes: list[str]
    kind: str | None
    levels: list[Any] | None
    layout: Layout
    #: What is assumed along the way is added here.
    notes: list[str]

    def clean(self, cells: pd.Series) -> pd.Series:
        if cells.dtype.kind not in "iuf":
            cells = self._from_text(cells)
        is_numeric = cells.dtype.kind in "iuf"
        if is_numeric:
            cells = cells.mask(cells.isin(_numbers(self.missing_codes).dropna()))
        if self.levels is None:
            return cells
        levels = _numbers(self.levels).tolist() if is_numeric else [*map(str, self.levels)]
        if len(set(levels)) < len(levels) or pd.isna(levels).any():
            raise MGraphError(
                f"The levels of {self.name!r} must be distinct values of that column."
            )
        check_known(f"level in column {self.name!r}:", cells.dropna().unique().tolist(), levels)
        return cells.astype(pd.CategoricalDtype(levels, ordered=True))

    def _from_text(self, cells: pd.Series) -> pd.Series:
        codes, found = pd.factorize(cells)
        levels = [str(level) for level in self.levels or ()]
        distinct = pd.Series(
            [unicodedata.normalize("NFC", str(cell)).strip() for cell in found], dtype=object
        )
        absent = distinct.isin({*NO_LABEL, *self.missing_codes} - {*levels})
        distinct[absent | _numbers(distinct).isin(_numbers(self.missing_codes).dropna())] = ""
        if self.kind not in ("nominal", "binary") and _numbers(levels).notna().all():
            numbers = as_numbers(self.name, self._with_decimal_points(distinct), codes)
            if numbers is not None:
                if marks := " and ".join(map(repr, sorted({*distinct[np.isnan(numbers)]} - {""}))):
                    self.notes.append(f"In {self.name}, {marks} was read as missing.")
                return pd.Series(np.append(numbers, np.nan)[codes])
        if levels:
            spelling = {_fold(level): level for level in levels}
            distinct = distinct.map(lambda t: t if t in levels else spelling.get(_fold(t), t))
        elif self.kind != "nominal":
            distinct = self._in_one_spelling(distinct, np.bincount(codes[codes >= 0]))
        labels = np.append(distinct.mask(distinct == "").to_numpy(object), np.nan)
        return pd.Series(labels[codes]).infer_objects()

    def _with_decimal_points(self, distinct: pd.Series) -> pd.Series:
        """Rewrite 1,5 and 1,500.25 as Python spells numbers."""
        distinct = distinct.map(lambda text: text.replace("\N{MINUS SIGN}", "-"))
        numeric = [text for text in distinct if re.fullmatch(r"[-+]?\d[\d.,eE+-]*", text)]
        with_comma = [text for text in numeric if "," in text]
        if not with_comma and not self.layout.has_decimal_commas:
            return distinct
        decimal = all(map(_DECIMAL_COMMA.fullmatch, numeric))
        thousands = all(map(_THOUSANDS_COMMA.fullmatch, numeric))
        if decimal and thousands and not self.layout.has_decimal_commas:
            raise MGraphError(
                f"In column {self.name!r}, the comma of {with_comma[0]!r} could mark decimals or "
                "thousands. Save the file with a decimal point and no thousands separator."
            )
        marks = str.maketrans({".": "", ",": "."} if decimal else {",": "" if thousands else ","})
        rewritten = {text: text.translate(marks) for text in numeric}
        return distinct.map(lambda text: rewritten.get(text, text))

    def _in_one_spelling(self, distinct: pd.Series, counts: np.ndarray) -> pd.Series:
        """Spell "Yes", "yes" and "YES." as the commonest of them."""
        folded = distinct.map(_fold)
        if folded.nunique() == distinct.nunique():
            return distinct
        commonest = {folded[i]: distinct[i] for i in np.argsort(-counts, kind="stable")[::-1]}
        self.notes.append(f"In {self.name}, labels that differ in case or form were read as one.")
        return folded.map(commonest)


def _fold(label: str) -> str:
    folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
    # In short codes, like the genotypes AA, Aa and aa, the case is the meaning.
    return folded if len(folded) > 2 or folded in SHORT_WORDS else label


def _numbers(texts: Any) -> pd.Series:
    return pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
