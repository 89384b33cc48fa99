"""Columns of codes with value labels, as Stata, SPSS and SAS keep them."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import pandas as pd

from mgraph._runtime.notes import Note
from mgraph.io.tables.contents import Field
from mgraph.table.column import MIN_ROWS_TO_SHOW


def spelt(code: Any) -> str:
    return str(code).removesuffix(".0") if isinstance(code, float) else str(code).strip()


def with_labels(
    field: Field,
    cells: pd.Series,
    kind: str | None,
    missing_codes: Collection[str],
    notes: list[Note],
) -> pd.Series:
    """A categorical in the order of the codes, or the codes themselves if they are amounts.

    They are amounts if some have no label, as with an age of 99 for "Refused", or a scale that
    is labelled only at its ends.
    """
    labels = {
        code: label.strip()
        for code, label in field.value_labels.items()
        if label.strip() not in ("", spelt(code))
    }
    cells = cells.mask(cells.isin([code for code in labels if labels[code] in missing_codes]))
    codes = sorted(cells.dropna().unique().tolist())
    labelled = [code for code in codes if code in labels]
    if not labelled or kind == "continuous":
        return cells
    if len(labelled) < len(codes) and cells.dtype.kind in "iuf" and kind is None:
        rows = cells.value_counts()
        shown = ", ".join(
            spelt(code) + f" = {labels[code]}" * int(rows[code] >= MIN_ROWS_TO_SHOW)
            for code in labelled[:6]
        )
        text = (
            f"{field.name} is read as numbers, since only some have labels: {shown}"
            f"{', …' * (len(labelled) > 6)}. Put any that mean missing in `missing_codes`."
        )
        notes.append(Note("partly-labelled", text, [field.name]))
        return cells
    names = [labels.get(code, spelt(code)) for code in codes]
    uses = Counter(names)
    names = [n if uses[n] == 1 else f"{n} ({spelt(c)})" for n, c in zip(names, codes, strict=True)]
    ordered = kind == "ordinal" or (field.ordered and kind is None)
    return cells.astype(pd.CategoricalDtype(codes, ordered)).cat.rename_categories(names)
