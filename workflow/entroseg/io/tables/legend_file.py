"""A legend as users write it: an edited copy of classes.csv, or any sheet with a `label` column."""

import re
from pathlib import Path

from entroseg.errors import InputError
from entroseg.legend import Entry, listed

_SPELLINGS = {"color": "colour", "class": "name"}


def read_legend(path: Path) -> list[Entry]:
    """The columns `label`, `name`, `colour` and `merged` count. Any other is passed over."""
    from entroseg.io.tables.sheet import read_sheet

    sheet = read_sheet(path, "label")
    keys = {heading: _SPELLINGS.get(heading.lower(), heading.lower()) for heading in sheet.columns}
    if not {"name", "colour"} & set(keys.values()):
        raise InputError(f"{path}: a legend needs a column `name` or `colour`.")
    entries: dict[int, Entry] = {}
    for line, row in sheet.rows.items():
        cells = {keys[heading]: cell for heading, cell in row.items()}
        try:
            label = _label(cells.get("label", ""))
            merged = sorted({label, *map(_label, cells.get("merged", "").split())})
            # The apostrophe is ours, and keeps a spreadsheet from running the name.
            name = re.sub(r"^'(?=[=+@-])", "", cells.get("name", ""))
            name = name or (listed(merged) if len(merged) > 1 else "")
            for each in merged:
                if each in entries:
                    raise InputError(f"the label {each} is there twice.")
                entries[each] = Entry(each, name, hex_colour(cells.get("colour", "")))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not entries:
        raise InputError(f"{path}: there are no classes under its header.")
    return list(entries.values())


def hex_colour(text: str) -> str:
    """From #1A9850, 1a9850, darkgreen, rgb(26, 152, 80) or 26 152 80."""
    from PIL import ImageColor

    spelling = re.sub(r"^(\d+)[ ,;]+(\d+)[ ,;]+(\d+)$", r"rgb(\1,\2,\3)", text)
    spelling = re.sub(r"^([0-9a-fA-F]{6})$", r"#\1", spelling).replace(" ", "")
    try:
        return text and "#" + bytes(ImageColor.getrgb(spelling)[:3]).hex()
    except ValueError:
        raise InputError(f"{text!r} is no colour. Write it as #1a9850 or darkgreen.") from None


def _label(cell: str) -> int:
    if not (number := re.fullmatch(r"(\d{1,9})([.,]0*)?", cell)):
        raise InputError(f"a label is a whole number, and not {cell!r}.")
    return int(number[1])
