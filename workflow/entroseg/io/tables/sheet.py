"""Sample sheets, and other text files as people and spreadsheets save them."""

import csv
import io
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import charset_normalizer

from entroseg.errors import InputError
from entroseg.io.tables import NoValue

_WORKBOOKS = (".xlsx", ".xlsm")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOKS)
MAX_TEXT_BYTES = 64 << 20


@dataclass(frozen=True)
class Sheet:
    """The rows below the header, by line number. Empty cells and empty rows are left out."""

    columns: list[str]
    rows: dict[int, dict[str, str]]
    delimiter: str | None
    """None for a workbook."""


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: a sheet or config may have {MAX_TEXT_BYTES >> 20} MiB at most.")
    readings = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    )
    # Any bytes pass for Windows-1252, so it comes last however well it reads.
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None:
        raise InputError(f"{path}: this is not text. Save it as UTF-8.")
    return str(text).removeprefix("\ufeff")


def read_sheet(path: Path, *column: str) -> Sheet:
    """The header is the first row that has one of these columns, whichever delimiter shows it."""
    is_workbook = path.suffix.casefold() in _WORKBOOKS
    if is_workbook:
        from entroseg.io.tables.workbook import read_worksheets

        tables = read_worksheets(path)
    else:
        text = read_text(path)
        tables = {delimiter: _split(path, text, delimiter) for delimiter in ",;\t|"}
    starts = {key: line for key, table in tables.items() if (line := _header_line(table, column))}
    if not starts:
        raise InputError(f"{path}: no row has a column named `{column[0]}`.")
    if is_workbook and len(starts) > 1:
        raise InputError(
            f"{path}: the worksheets {' and '.join(starts)} each have a column `{column[0]}`. "
            "Hide all but one."
        )
    best = min(starts, key=lambda key: (starts[key], -len(tables[key][starts[key]])))
    return _below(path, tables[best], starts[best], None if is_workbook else best)


def _header_line(table: dict[int, list[str]], column: tuple[str, ...]) -> int:
    return next((n for n, cells in table.items() if {*column} & {*map(str.casefold, cells)}), 0)


def _below(path: Path, table: dict[int, list[str]], start: int, delimiter: str | None) -> Sheet:
    header = table[start]
    rows = {}
    for line, cells in table.items():
        if line > start and cells != header:
            # A first column without a heading numbers the rows, as pandas and R write it.
            for heading, cell in zip_longest(header[1:], cells[1:]):
                if cell and not heading:
                    hint = f" A cell that holds {delimiter!r} needs quotes." if delimiter else ""
                    raise InputError(
                        f"{path}, line {line}: {cell!r} stands under no heading.{hint}"
                    )
                if (
                    delimiter
                    and "\n" in (cell or "")
                    and cell.count(delimiter) >= len(header) - 1 > 0
                ):
                    raise InputError(f"{path}, line {line}: a quote is left open.")
            for cell in cells:
                if isinstance(cell, NoValue):
                    raise InputError(f"{path}, line {line}: {cell}.")
            rows[line] = {
                key: cell for key, cell in zip(header, cells, strict=False) if key and cell
            }
    return Sheet([key for key in header if key], rows, delimiter)


def _split(path: Path, text: str, delimiter: str) -> dict[int, list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows, line = {}, 1
    try:
        for cells in reader:
            rows[line], line = [cell.strip() for cell in cells], reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from None
    return {line: cells for line, cells in rows.items() if any(cells)}
