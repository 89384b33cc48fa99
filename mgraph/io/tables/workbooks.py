"""Spreadsheets. A sheet is laid out as freely as a CSV file, so it is read as one."""

import csv
import io
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mgraph._runtime.errors import MGraphError, unknown
from mgraph._runtime.notes import Note
from mgraph.io.files import FilePath
from mgraph.io.tables.contents import Contents, IsText
from mgraph.io.tables.delimited import read_rows
from mgraph.io.tables.layout import find_layout


def read_workbook(
    path: FilePath,
    is_text: IsText,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Contents:
    try:
        with CalamineWorkbook.from_path(str(path)) as book:
            if sheet is None:
                name, rows = _only_table(book, path)
            else:
                name = _sheet_name(book.sheet_names, sheet)
                rows = _rows(book, name)
            among_several = len(book.sheet_names) > 1
    except CalamineError as error:
        raise MGraphError(f"Cannot read {path} as a workbook: {error}.") from error

    def lines() -> list[str]:
        return text

    text = _as_lines(rows, decimal or ".")
    layout = find_layout(lines, f"{path} (sheet {name!r})", "\t", decimal, header_row)
    if decimal is None and layout.decimal == ",":
        text = _as_lines(rows, ",")  # True numbers must not read as thousands beside such text.
    contents = read_rows(lines, layout, is_text)
    if sheet is None and among_several:
        contents.notes.insert(0, Note("sheet", f"The table was read from the sheet {name!r}."))
    return contents


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    # With the empty area, so that messages give the row numbers that the user sees.
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _sheet_name(names: list[str], sheet: str | int) -> str:
    if str(sheet) in names:
        return str(sheet)
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise MGraphError(f"{unknown('sheet', sheet, names)} Sheets also count from 1.")


def _only_table(book: CalamineWorkbook, path: FilePath) -> tuple[str, list[list[Any]]]:
    """The one visible sheet that has two rows of two cells."""
    tables = {}
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            rows = _rows(book, sheet.name)
            if sum(len(row) - row.count("") > 1 for row in rows) > 1:
                tables[sheet.name] = rows
    if len(tables) != 1:
        raise MGraphError(
            f"{path} has {len(tables) or 'no'} sheets that hold a table. Choose one with `sheet`: "
            f"{', '.join(map(repr, tables or book.sheet_names))}."
        )
    return tables.popitem()


def _as_lines(rows: list[list[Any]], decimal: str) -> list[str]:
    def spelt(cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal)
        return " ".join(str(cell).splitlines())

    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(spelt, row) for row in rows)
    text.seek(0)
    return text.readlines()
