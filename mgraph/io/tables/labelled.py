"""Columns of codes with value labels, as Stata, SPSS and SAS keep them."""

from collections import Counter

import pandas as pd

from mgraph._runtime.notes import Note
from mgraph.io.tables.contents import Field
from mgraph.table.cells.marks import is_no_answer
from mgraph.table.cells.reader import CellReader, spelt
from mgraph.table.column import MIN_ROWS_TO_SHOW


def with_labels(field: Field, reader: CellReader) -> pd.Series:
    """A categorical in the order of the codes, or the codes themselves if they are amounts.

    They are amounts if some have no label, as with an age of 99 for "Refused", or a scale that
    is labelled only at its ends.
    """
    cells = reader.without_codes(field.cells.mask(field.cells == ""))
    if reader.levels and not {*map(str, reader.levels)} & {*field.value_labels.values()}:
        return cells  # The order is given in codes.
    kind = reader.kind or ("ordinal" if reader.levels else None)
    labels = {
        code: label.strip()
        for code, label in field.value_labels.items()
        if label.strip() not in ("", spelt(code))
    }
    cells = cells.mask(
        cells.isin([code for code in labels if labels[code] in reader.missing_codes])
    )
    codes = sorted(cells.dropna().unique().tolist())
    labelled = [code for code in codes if code in labels]
    if not labelled:
        return cells
    is_partly_labelled = len(labelled) < len(codes) and cells.dtype.kind in "iuf"
    if kind == "continuous" or (is_partly_labelled and kind is None):
        return _as_amounts(cells, {code: labels[code] for code in labelled}, reader)
    names = [labels.get(code, spelt(code)) for code in codes]
    uses = Counter(names)
    names = [n if uses[n] == 1 else f"{n} ({spelt(c)})" for n, c in zip(names, codes, strict=True)]
    ordered = (kind or field.measure) == "ordinal"
    cells = cells.astype(pd.CategoricalDtype(codes, ordered)).cat.rename_categories(names)
    if ordered and not reader.levels and (marks := [*filter(is_no_answer, names)]):
        reader.note_missing(marks)  # "Refused" is no step of a scale.
        cells = cells.cat.remove_categories(marks)
    return cells


def _as_amounts(cells: pd.Series, labels: dict, reader: CellReader) -> pd.Series:
    marks = {code: label for code, label in labels.items() if is_no_answer(label)}
    reader.note_missing(marks.values())
    rows = cells.value_counts()
    kept = [
        spelt(code) + f" = {label}" * int(rows[code] >= MIN_ROWS_TO_SHOW)
        for code, label in labels.items()
        if code not in marks
    ]
    if kept and reader.kind is None:
        text = (
            f"{reader.name} is read as numbers, since only some have labels: "
            f"{', '.join(kept[:6])}{', …' * (len(kept) > 6)}."
        )
        reader.notes.append(Note("partly-labelled", text, [reader.name]))
    return cells.mask(cells.isin(list(marks)))
