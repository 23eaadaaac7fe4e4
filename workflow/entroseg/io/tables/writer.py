"""Tables as CSV that is safe to open in a spreadsheet, and records as strict JSON."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from entroseg.io.atomic import write_text

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, Any]
"""A table as an array or a list for each heading. It spares a command the import of pandas."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Numbers pass unchanged."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    is_number = re.fullmatch(r"[+-]\d*[.,]?\d+([eE][+-]?\d+)?", cell)
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) and not is_number else cell


def csv_text(table: "Columns | pd.DataFrame", *, index: bool = False, digits: int = 10) -> str:
    """The table as CSV. `index` makes a data frame's index its first columns."""
    if isinstance(table, dict):
        headings, columns = list(table), list(table.values())
    else:
        table = table.reset_index() if index else table
        headings = list(table.columns)
        columns = [column.to_numpy(object, na_value=None) for _, column in table.items()]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, headings))
    writer.writerows(zip(*(_cells(column, digits) for column in columns), strict=True))
    return text.getvalue()


def _cells(column: Any, digits: int) -> Iterable[Any]:
    """A missing value is None or NaN, and is left empty."""
    form, kind = f"%.{digits}g", column.dtype.kind if hasattr(column, "dtype") else "O"
    cells = _listed(column)
    if kind in "iub":
        return cells
    if kind == "f":
        return [form % cell if cell == cell else "" for cell in cells]
    return [as_text(c) if not isinstance(c, float) else form % c if c == c else "" for c in cells]


def _listed(column: Any) -> list[Any]:
    return column.tolist() if hasattr(column, "tolist") else list(column)


def records(table: Columns) -> list[dict[str, Any]]:
    rows = zip(*map(_listed, table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def write_csv(
    table: "Columns | pd.DataFrame", path: str | Path, *, index: bool = False, digits: int = 10
) -> None:
    write_text(path, csv_text(table, index=index, digits=digits))


def write_json(record: Any, path: str | Path) -> None:
    """NumPy's values become plain ones, and NaN or infinity null, which every parser reads."""
    write_text(path, json.dumps(plain(record), indent=2, allow_nan=False) + "\n")


def plain(value: Any) -> Any:
    """`value` as JSON would give it back."""
    if value is None or type(value) in (str, int, bool):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
