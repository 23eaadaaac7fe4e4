"""The worksheets of an .xlsx file as rows of text, through openpyxl."""

import datetime
import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

import openpyxl

from entroseg.errors import InputError
from entroseg.io.stored import blamed_on
from entroseg.io.tables import NoValue

MAX_UNPACKED_BYTES = 256 << 20

Table = dict[int, list[str]]
"""The rows that are not empty, by their number."""


def read_worksheets(path: Path) -> dict[str, Table]:
    """The visible ones, by title. A formula gives the result that was saved with it."""
    # openpyxl warns of styles and extensions that it drops.
    with blamed_on(path), warnings.catch_warnings(action="ignore"):
        content = io.BytesIO(path.read_bytes())
        if not zipfile.is_zipfile(content):
            raise InputError("this is no .xlsx workbook, or it has a password.")
        if sum(each.file_size for each in zipfile.ZipFile(content).filelist) > MAX_UNPACKED_BYTES:
            raise InputError(f"a workbook may unpack to {MAX_UNPACKED_BYTES >> 20} MiB at most.")
        typed = results = openpyxl.load_workbook(content, keep_links=False)
        visible = [sheet for sheet in typed.worksheets if sheet.sheet_state == "visible"]
        if any(cell.data_type == "f" for sheet in visible for cell in _filled(sheet)):
            results = openpyxl.load_workbook(content, keep_links=False, data_only=True)
        return {sheet.title: _table(sheet, results[sheet.title]) for sheet in visible}


def _filled(sheet: Any) -> list[Any]:
    """`iter_rows` would make every cell up to the last one that has a style."""
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def _table(typed: Any, results: Any) -> Table:
    texts = {
        (cell.row, cell.column): _text(results.cell(cell.row, cell.column))
        for cell in _filled(typed)
    }
    rows = {row for row, _ in texts}
    for span in typed.merged_cells.ranges:  # A cell that spans several rows holds for each.
        for row in rows.intersection(range(span.min_row + 1, span.max_row + 1)):
            texts[row, span.min_col] = texts.get((span.min_row, span.min_col), "")
    first = min((column for _, column in texts), default=1)
    table: Table = {}
    for (row, column), text in sorted(texts.items()):
        if text:
            cells = table.setdefault(row, [])
            cells += [*[""] * (column - first - len(cells)), text]
    return table


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        unsaved = f"{cell.coordinate} is a formula with no saved result: save it from Excel"
        return "" if cell.data_type == "str" else NoValue(unsaved)
    if cell.data_type == "e":
        return "#N/A"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.15g}"
    if type(value) is int and set(cell.number_format) == {"0"}:  # Shown as 007.
        return str(value).zfill(len(cell.number_format))
    return str(value).strip()
