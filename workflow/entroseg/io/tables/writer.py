"""Tables as CSV that is safe to open in a spreadsheet, and records as strict JSON."""

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from entroseg.io.atomic import write_text

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Numbers pass unchanged."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    is_number = re.fullmatch(r"[+-]\d*[.,]?\d+([eE][+-]?\d+)?", cell)
    return "'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) and not is_number else cell


def csv_text(table: "pd.DataFrame", *, index: bool = False, digits: int = 10) -> str:
    """The table as CSV. `index` makes the index its first columns."""
    table = table.reset_index() if index else table.copy(deep=False)
    for name, dtype in table.dtypes.items():
        if dtype.kind == "O":
            table[name] = table[name].map(as_text)
    header = [str(as_text(name)) for name in table.columns]
    return table.to_csv(
        index=False, header=header, float_format=f"%.{digits}g", lineterminator="\n"
    )


def write_csv(
    table: "pd.DataFrame", path: str | Path, *, index: bool = False, digits: int = 10
) -> None:
    write_text(path, csv_text(table, index=index, digits=digits))


def write_json(record: Any, path: str | Path) -> None:
    """NumPy's values become plain ones, and NaN or infinity null, which every parser reads."""
    write_text(path, json.dumps(plain(record), indent=2, allow_nan=False) + "\n")


def plain(value: Any) -> Any:
    """`value` as JSON would give it back."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
