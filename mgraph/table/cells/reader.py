"""Reading one column's cells as numbers, dates, ordered labels or plain labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph._runtime.notes import Note
from mgraph.table.cells.dates import as_dates, as_durations
from mgraph.table.cells.marks import NO_LABEL, is_no_answer, is_no_number
from mgraph.table.cells.numerals import are_choices, as_float, as_numbers, as_numeral
from mgraph.table.cells.scales import in_order
from mgraph.table.column import MIN_ROWS_TO_SHOW

FEW = 10
"""A column with at most this many distinct whole numbers is a scale or a set of codes."""
MANY = 1000
"""A column with more distinct cells than this is read in bulk where it can be."""
SHORT_WORDS = ("no", "y", "n", "m", "f")
CODE = r"^\s*(0\d+|\d{17,})\s*$"
"""Digits that make no amount: they start with a zero, or are too many for a float to hold."""


def spelt(code: Any) -> str:
    return str(code).removesuffix(".0") if isinstance(code, float) else str(code).strip()


@dataclass(frozen=True)
class CellReader:
    """What the caller has stated about one column. The cells settle the rest."""

    name: Name
    kind: str | None = None
    levels: Sequence[Any] | None = None
    missing_codes: Sequence[str] = ()
    decimal: str | None = None
    date_format: str | None = None
    #: Whatever is assumed along the way is added here.
    notes: list[Note] = field(default_factory=list)

    def read(self, cells: pd.Series, is_text: bool = False) -> pd.Series:
        """The cells' values. With `is_text`, a categorical is read as any other text is."""
        if cells.dtype == "category" and not is_text:
            cells = self._from_categories(self.without_codes(cells))
        elif cells.dtype.kind in "iufmM":
            cells = self.without_codes(cells)
        else:
            cells = self._from_text(cells)
            cells = cells if cells.dtype.kind == "O" else self.without_codes(cells)
        return cells if self.levels is None else self._in_stated_order(cells, self.levels)

    def without_codes(self, cells: pd.Series) -> pd.Series:
        """The cells, less those that hold a declared missing code."""
        if not (codes := self.missing_codes):
            return cells
        if cells.dtype == "category":
            levels = cells.cat.categories
            return cells.cat.remove_categories([c for c in levels if spelt(c) in codes])
        if cells.dtype.kind in "iuf":
            absent = cells.isin(self._numeric_codes())
        else:
            absent = cells.astype(str).str.removesuffix(" 00:00:00").isin(codes)
        if absent.any() and cells.dtype.kind in "iu" and cells.abs().max() > 2**53:
            cells = cells.convert_dtypes()  # Floats would round these numbers.
        return cells.mask(absent) if absent.any() else cells

    def _numeric_codes(self) -> list[float]:
        numbers = (as_float(code.replace(self.decimal or ".", ".")) for code in self.missing_codes)
        return [number for number in numbers if number == number]

    def _in_stated_order(self, cells: pd.Series, order: Sequence[Any]) -> pd.Series:
        levels: list[Any]
        if cells.dtype.kind in "iuf":
            levels = [int(n) if n.is_integer() else n for n in map(as_float, order)]
        else:
            cells, levels = cells.astype(object).map(spelt, na_action="ignore"), [*map(str, order)]
        if len(set(levels)) < len(levels) or pd.isna(levels).any():
            raise MGraphError(
                f"The levels of {self.name!r} must be distinct values of that column."
            )
        check_known(f"level in column {self.name!r}:", cells.dropna().unique().tolist(), levels)
        return cells.astype(pd.CategoricalDtype(levels, ordered=True))

    def _from_categories(self, cells: pd.Series) -> pd.Series:
        if cells.cat.ordered or cells.cat.categories.inferred_type != "string":
            return cells
        rows = cells.value_counts(sort=False)
        order = self._scale(rows[rows > 0])
        return cells if order is None else cells.cat.set_categories(order, ordered=True)

    def _from_text(self, cells: pd.Series) -> pd.Series:
        try:
            codes, found = pd.factorize(cells)
        except (TypeError, NotImplementedError) as error:
            raise MGraphError(
                f"Column {self.name!r} holds neither numbers nor labels: {error}."
            ) from error
        levels = [str(level) for level in self.levels or ()]
        may_be_values = self.kind not in ("nominal", "binary") and not any(
            np.isnan(as_float(level)) or re.match(CODE, level) for level in levels
        )
        if len(found) > MANY and found.inferred_type == "string" and not levels:
            bulk = self._in_bulk(found.str.strip(), codes, may_be_values)
            if bulk is not None:
                return _take(bulk, codes)

        # Each distinct text is read once. A missing one becomes the empty text.
        texts = [unicodedata.normalize("NFC", str(cell)).strip() for cell in found.tolist()]
        rows = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        declared, numbers = {*self.missing_codes} - {*levels}, self._numeric_codes()
        texts = ["" if t in declared or (numbers and as_float(t) in numbers) else t for t in texts]
        marks = {*NO_LABEL} - {*levels}
        self.note_missing(marks.intersection(texts))
        texts = ["" if text in marks else text for text in texts]

        if may_be_values and (values := self._as_values(texts, rows, codes)) is not None:
            self.note_missing(np.array(texts, object)[values.isna().to_numpy()])
            return _take(values, codes)
        if levels:
            by_fold = {_fold(level): level for level in levels}
            texts = [t if t in levels else by_fold.get(_fold(t), t) for t in texts]
        elif self.kind != "nominal":
            texts = self._in_one_spelling(texts, rows)
        labels = pd.Series([text or None for text in texts], dtype=object).infer_objects()
        if len(texts) <= MANY and (order := self._scale(pd.Series(rows).groupby(labels).sum())):
            labels = labels.where(labels.isin(order)).astype(pd.CategoricalDtype(order, True))
        return _take(labels, codes)

    def _in_bulk(self, texts: pd.Index, codes: np.ndarray, may_be_values: bool) -> pd.Series | None:
        """Read plain numbers or mostly distinct labels without a step in Python for each."""
        import pyarrow as pa

        absent = texts.isin({*NO_LABEL, *self.missing_codes})
        sample = pd.Series(texts[~absent][:: len(texts) // 200], dtype=object)
        if not may_be_values or not (
            any(map(as_numeral, sample))
            or as_durations(sample) is not None
            or as_dates(self.name, sample, self.date_format) is not None
        ):
            is_free_text = len(texts) > len(codes) / 2 or len(texts) > 10 * MANY
            return pd.Series(texts.where(~absent)) if is_free_text else None
        marks = [text for text in texts[~texts.str.contains(r"\d") & ~absent] if is_no_number(text)]
        if self.decimal == "," or texts.str.match(CODE).any():
            return None
        try:
            numbers = pa.array(texts.where(~(absent | texts.isin(marks)))).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        self.note_missing(marks)
        return pd.Series(numbers.to_numpy(zero_copy_only=False))

    def _as_values(self, texts: list[str], rows: np.ndarray, codes: np.ndarray) -> pd.Series | None:
        """The date, duration or number of each text, or None if the column holds labels."""
        if not any(texts):
            return pd.Series(np.nan, range(len(texts)))
        filled = pd.Series({i: t for i, t in enumerate(texts) if not is_no_number(t)}, dtype=object)
        if filled.empty:
            return None
        values = None
        if not self.levels and (values := as_dates(self.name, filled, self.date_format)) is None:
            values = as_durations(filled)
        if values is None:
            values = self._as_numbers(filled, "none" in map(str.casefold, texts), rows, codes)
        return None if values is None else values.reindex(range(len(texts)))

    def _as_numbers(
        self, texts: pd.Series, has_none: bool, rows: np.ndarray, codes: np.ndarray
    ) -> pd.Series | None:
        numerals = {i: numeral for i, text in texts.items() if (numeral := as_numeral(text))}
        limits = [i for i in numerals if numerals[i].is_limit]
        if len(numerals) - len(limits) <= len(texts) / 5 or self._are_codes(texts.tolist()):
            return None
        if len(numerals) <= FEW and len({n.unit for n in numerals.values()} - {""}) > 1:
            return None  # These are options, such as "1 day" and "1 year".
        found = as_numbers(self.name, list(numerals.values()), self.decimal)
        numbers = pd.Series(found, list(numerals)).reindex(texts.index)
        others = numbers.index[numbers.isna()]
        if len(others):
            # A few numbers may be labels among others, as in stage 1, 2, 3a, 3b. A slip is rare.
            is_rare = rows[others].max() < MIN_ROWS_TO_SHOW and rows[others].sum() <= max(
                1, rows.sum() / 20
            )
            if numbers.count() <= FEW and not (is_rare and numbers.count() > 1):
                return None
            if len(texts) <= MANY and in_order(texts.tolist()):
                return None
            raise MGraphError(
                f"Column {self.name!r} holds numbers, but data row "
                f"{np.argmax(codes == others[0]) + 1} has {texts[others[0]]!r}. Correct it, "
                "declare it as a missing code, or make the column nominal."
            )
        # Among a few whole numbers, as for "How many children?", "None" and ">2" are answers.
        is_scale = len(numbers) <= FEW and (numbers == numbers.round()).all()
        if is_scale and (has_none or numbers[limits].isin(numbers.drop(limits)).any()):
            return None
        if limits:
            cells = int(rows[limits].sum())
            text = f"In {self.name}, {cells} cells past a limit (< or >) were read as that limit."
            self.notes.append(Note("read-at-limit", text, [self.name], cells=cells))
        return numbers

    def _are_codes(self, texts: list[str]) -> bool:
        """Whether the digits are labels, like the codes 007 and 07 or the choices 1,3."""
        if self.kind or self.levels:
            return False
        if are_choices(texts, self.decimal):
            text = "cells such as 1,2 were read as lists of choices. For numbers, give `decimal`."
        elif all(map(str.isdecimal, texts)) and any(re.match(CODE, text) for text in texts):
            text = "the digits were read as codes. For amounts, make the column continuous."
        else:
            return False
        self.notes.append(Note("digits-as-labels", f"In {self.name}, {text}", [self.name]))
        return True

    def _scale(self, rows: pd.Series) -> list[str] | None:
        """The order of the labels that index `rows`, if their words give one."""
        if self.kind == "nominal" or self.levels or len(rows) > MANY:
            return None
        answers = [label for label in rows.index if not is_no_answer(label)]
        if len(answers) < 3 or all(map(str.isdecimal, answers)):
            return None
        if order := in_order(answers):
            self.note_missing(rows.index.difference(answers))  # "Don't know" is no step of it.
            self.notes.append(Note("scale-ordered", "", [self.name]))
        return order

    def note_missing(self, marks: Iterable[str]) -> None:
        """Name the marks that were read as missing. Those in words may be rare labels."""
        names = {
            "a word for no answer" if len(m) > 4 and m[0] != "#" else repr(m) for m in marks if m
        }
        if names:
            found = " and ".join(sorted(names))
            self.notes.append(Note("read-as-missing", "", [self.name], marks=found))

    def _in_one_spelling(self, texts: list[str], rows: np.ndarray) -> list[str]:
        """Spell "Yes", "yes" and "YES." as the commonest of them."""
        folded = [_fold(text) for text in texts]
        if len(set(folded)) == len(set(texts)):
            return texts
        commonest = {folded[i]: texts[i] for i in np.lexsort((np.array(texts, object), rows))}
        text = f"In {self.name}, labels that differ in case or form were read as one."
        self.notes.append(Note("spellings-merged", text, [self.name]))
        return [commonest[fold] for fold in folded]


def merged(notes: Iterable[Note]) -> list[Note]:
    """Say once what was done in many columns. Such notes come with no text, and get it here."""
    wordings = {
        "read-as-missing": "In {names}, {marks} was read as missing.",
        "missing-code": "In {names}, {marks} lies far outside the other values, and was taken for "
        "a missing code. To keep it, read the table with `missing_codes` set to [] for them.",
        "scale-ordered": "Put in order by their words: {names}. Give `levels` for another order.",
    }
    whole, groups = [], dict[tuple[str, Any], list[Note]]()
    for note in notes:
        if note:
            whole.append(note)
        else:
            groups.setdefault((note.code, note.figures.get("marks")), []).append(note)
    for (code, marks), group in groups.items():
        names = [note.columns[0] for note in group]
        text = wordings[code].format(names=", ".join(map(str, dict.fromkeys(names))), marks=marks)
        figures: dict[str, Any] = {k: [n.figures[k] for n in group] for k in group[0].figures}
        whole.append(Note(code, text, names, **figures))
    return list(dict.fromkeys(whole))


def _take(distinct: pd.Series, codes: np.ndarray) -> pd.Series:
    """Look each code up. pandas gives a missing cell the code -1."""
    return pd.Series(distinct.array.take(codes, allow_fill=True))


def _fold(label: str) -> str:
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().removesuffix(".").split())
    folded = folded.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    # In short codes, like the genotypes AA, Aa and aa, the case is the meaning.
    return folded if len(folded) > 2 or folded in SHORT_WORDS else label
