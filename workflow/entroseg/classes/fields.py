"""The classes that a table describes: a vector file's fields, a sheet of points, or a legend."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from entroseg.classes.legend import Legend, Row
from entroseg.classes.table import Class, listed, name_key, one_line
from entroseg.colours import hex_colour
from entroseg.errors import InputError
from entroseg.sizes import number_in

_CLASS_FIELDS = ("class", "classification")
_COLOUR_FIELDS = ("colour", "color", "fill")
# A legend's columns. Of two spellings, the first counts.
_HEADINGS = (("label", "code"), ("name", "class"), ("colour", "color"), ("code",), ("merged",))


class MissingFieldError(InputError):
    fields: tuple[str, ...] = ()
    """Those that the file has."""


def classes_in(
    fields: Mapping[str, Sequence[Any]], wanted: str | None
) -> tuple[list[Class], np.ndarray]:
    """The classes, and each row's place among them, from 1. A row with no class has 0."""
    field = _class_field(fields, wanted)
    values, colours = zip(*map(_unpacked, fields[field]), strict=True)
    texts = [_text(value) for value in values]
    if not (distinct := set(texts) - {""}):
        raise InputError(f"its field `{field}` is empty.")
    # 1.0 is the code 1, but 1.10 and 3.1.2 are names, as in a nomenclature.
    numbered = all(re.fullmatch(r"[+-]?\d{1,15}([.,]0{0,2})?", text) for text in distinct)
    if not numbered and not any(isinstance(value, str) for value in values):
        raise InputError(f"its field `{field}` must hold names or whole numbers.")
    key_of = {t: int(re.split("[.,]", t)[0]) if numbered else name_key(t) for t in distinct}
    place_of = {key: at for at, key in enumerate(sorted(set(key_of.values())), start=1)}  # type: ignore[type-var]
    places = [place_of[key_of[text]] if text else 0 for text in texts]

    others = {name_key(key): column for key, column in fields.items() if key != field}
    own_colours = next((others.pop(key) for key in _COLOUR_FIELDS if key in others), colours)
    colour_of = _first_of_each(places, own_colours)
    name_of = _names(places, others) if numbered else _first_of_each(places, texts)
    classes = [
        Class(
            key if isinstance(key, int) else None,
            name_of.get(at, ""),
            _colour(colour_of.get(at, "")),
        )
        for key, at in place_of.items()
    ]
    return classes, np.array(places, np.min_scalar_type(len(classes)))


def _class_field(fields: Mapping[str, Any], wanted: str | None) -> str:
    sought = [name_key(wanted)] if wanted else _CLASS_FIELDS
    found = [key for name in sought for key in fields if name_key(key) == name]
    if not found and wanted is None and len(fields) == 1:
        found = list(fields)
    if not found:
        lack = (
            f"it has no field `{wanted}`"
            if wanted
            else "name its classes' field with --class-field"
        )
        error = MissingFieldError(f"{lack}. Its fields are {listed(fields) or 'none'}.")
        error.fields = tuple(fields)
        raise error
    return found[0]


def _unpacked(value: Any) -> tuple[Any, str]:
    """A class, and its colour where QuPath keeps the two in one object."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            value = json.loads(value)
    if not isinstance(value, dict):
        return value, ""
    packed = f"{value['colorRGB'] & 0xFFFFFF:06x}" if "colorRGB" in value else ""
    name = value.get("name") or ": ".join(value.get("names", ()))
    return name, " ".join(map(str, value.get("color", ()))) or packed


def _first_of_each(places: Sequence[int], column: Sequence[Any]) -> dict[int, str]:
    pairs = zip(places[::-1], map(_text, column[::-1]), strict=True)
    return {place: text for place, text in pairs if place and text}


def _names(places: Sequence[int], fields: Mapping[str, Sequence[Any]]) -> dict[int, str]:
    """From a field of text that has one value for each code, and one code for each value."""
    for key in sorted(fields, key=lambda key: not re.search("name|label|class|cover", key)):
        if any(isinstance(value, str) for value in fields[key]):
            names = _first_of_each(places, fields[key])
            pairs = {
                (at, name_key(_text(v)))
                for at, v in set(zip(places, map(_text, fields[key]), strict=True))
                if at and v
            }
            is_text = not all(re.fullmatch(r"[\d\W_]+", text) for text in names.values())
            if is_text and {len(names), len(pairs), len({t for _, t in pairs})} == {max(places)}:
                return names
    return {}


def _colour(text: str) -> str:
    """A field called `color` may describe the soil, so what is no colour is passed over."""
    with suppress(InputError):
        return hex_colour(text)
    return ""


def _text(value: Any) -> str:
    if value is None or value != value:
        return ""
    is_whole = isinstance(value, bool | float) and value % 1 == 0
    return str(int(value)) if is_whole else one_line(str(value))


def legend_in(path: str, headings: Sequence[str], lines: Mapping[int, Mapping[str, str]]) -> Legend:
    """From a sheet with a `label` column, such as a copy of classes.csv. Others are passed over."""
    known = {heading.lower(): heading for heading in headings}
    columns = [next((known[h] for h in each if h in known), "") for each in _HEADINGS]
    if not any(columns[1:3]):
        raise InputError(f"{path}: a legend needs a column `name` or `colour`.")
    rows: dict[int | str, Row] = {}
    for line, cells in lines.items():
        # The apostrophe is ours, and keeps a spreadsheet from running the text.
        texts = (re.sub(r"^'(?=[=+@-])|^#N/A$", "", cells.get(column, "")) for column in columns)
        label, name, colour, codes, merged = texts
        try:
            labels = list(dict.fromkeys(map(_label, [label, *merged.split()])))
            name = name or (listed(labels) if labels[1:] else "")
            keys = codes.split("; ") if codes.count("; ") + 1 == len(labels) else [""] * len(labels)
            for each, key in zip(labels, keys, strict=True):
                if each in rows:
                    raise InputError(f"the label {each} is there twice.")
                rows[each] = Row.of(each, name, hex_colour(colour), key)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not rows:
        raise InputError(f"{path}: there are no classes under its header.")
    return Legend(tuple(rows.values()), path, is_whole="fraction" in known)


def _label(cell: str) -> int | str:
    """A number, or the name of a class of the training zones."""
    number = number_in(cell)
    if number is None and re.search(r"[^\W\d]", cell):
        return cell
    if number is None or number % 1:
        raise InputError(f"a label is a whole number, and not {cell!r}.")
    return int(number)
