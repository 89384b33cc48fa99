"""Spreadsheets. A sheet is laid out as freely as a CSV file, so it is read as one."""

import csv
import io
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note
from mgraph.io.tables.archives import File, choose
from mgraph.io.tables.contents import Contents, IsText
from mgraph.io.tables.delimited import read_rows
from mgraph.io.tables.layout import find_layout


def read_workbook(
    file: File,
    is_text: IsText,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Contents:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(file.data)) as book:
            is_named = sheet is not None
            name = (
                choose(book.sheet_names, sheet, file.path) if is_named else _only_table(book, file)
            )
            has_merges = file.suffix != ".ods"  # calamine does not read those of this format.
            page = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            # With the empty area, messages give the row numbers that the user sees.
            rows = page.to_python(skip_empty_area=False)
            merges = page.merged_cell_ranges if has_merges else []
            among_several = len(book.sheet_names) > 1
    except CalamineError as error:
        raise MGraphError(f"Cannot read {file.path} as a workbook: {error}.") from error

    def lines() -> list[str]:
        return text

    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    text = _as_lines(rows, decimal or ".")
    layout = find_layout(lines, f"{file.path} (sheet {name!r})", "\t", decimal, header_row)
    # A title or a footer that is merged across the table is still one cell, and no row of values.
    for (top, left), (bottom, right) in merges:
        for row in rows[max(top, layout.header.stop) : bottom + 1]:
            if left < len(row) and len(row) - row.count("") > 1:
                row[left : right + 1] = [row[left]] * len(row[left : right + 1])
    if merges or layout.decimal == ",":
        text = _as_lines(rows, layout.decimal or ".")  # True numbers must agree with typed ones.
    contents = read_rows(lines, layout, is_text)
    if sheet is None and among_several:
        contents.notes.insert(0, Note("sheet", f"The table was read from the sheet {name!r}."))
    return contents


def _only_table(book: CalamineWorkbook, file: File) -> str:
    """The name of the one visible sheet that holds a table."""
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(names) > 1:
        names = [n for n in names if _is_table(book.get_sheet_by_name(n, load_merged_cells=False))]
    if len(names) != 1:
        raise MGraphError(
            f"{file.path} has {len(names) or 'no'} sheets that hold a table. Choose one with "
            f"`sheet`: {', '.join(map(repr, names or book.sheet_names))}."
        )
    return names[0]


def _is_table(page: CalamineSheet) -> bool:
    return sum(len(row) - row.count("") > 1 for row in page.to_python(nrows=1000)) > 1


def _as_lines(rows: list[list[Any]], decimal: str) -> list[str]:
    def spelt(cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal)
        return " ".join(str(cell).splitlines())

    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(spelt, row) for row in rows)
    text.seek(0)
    return text.readlines()
