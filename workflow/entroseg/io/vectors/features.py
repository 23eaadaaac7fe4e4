"""The shapes of one layer and their classes, through pyogrio."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely

from entroseg.errors import InputError
from entroseg.io.formats.gdal.offline import curl_off
from entroseg.legend import listed, name_key, one_line

_HEADS = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3"}


@dataclass(frozen=True)
class Features:
    shapes: np.ndarray
    crs: str | None
    classes: np.ndarray
    """A whole number for each shape."""
    names: dict[int, str]
    numbered: bool
    """Whether the numbers are the file's. If not, they count its names in alphabetical order."""


def read_features(path: Path, layer: str | None, field: str | None, *, classes: bool) -> Features:
    """Shapes with no geometry, or with no class where `classes` are wanted, are left out."""
    with path.open("rb") as file:
        head = _HEADS.get(path.suffix.lower())
        if head and file.read(len(head)) != head:
            raise InputError("its content is not what its name says.")
    # GDAL would go by the content, which might be that of a format which names other sources.
    name = ("" if head else "GeoJSON:") + str(path.absolute())
    with curl_off, warnings.catch_warnings(action="ignore"):
        layer = _layer(name, layer, field if classes else None)
        meta, _, geometry, columns = pyogrio.raw.read(name, layer=layer, force_2d=True)
    shapes = shapely.from_wkb(geometry, on_invalid="fix")
    kept = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
    if not kept.any():
        raise InputError("it holds no shapes.")
    if not classes:
        return Features(shapes[kept], meta["crs"], np.ones(kept.sum(), np.int32), {}, True)
    table = dict(zip(meta["fields"].tolist(), columns, strict=True))
    field = _class_field(table, field)
    texts = np.array([_text(value) for value in table[field].tolist()], object)
    kept &= texts != ""
    if not kept.any():
        raise InputError(f"its field `{field}` is empty.")
    texts, others = texts[kept], {key: column[kept] for key, column in table.items()}
    if all(re.fullmatch(r"-?\d{1,9}", text) for text in set(texts)):
        numbers = texts.astype(np.int32)
        return Features(shapes[kept], meta["crs"], numbers, _names_of(numbers, others), True)
    if table[field].dtype.kind != "O":
        raise InputError(f"its field `{field}` must hold names or whole numbers.")
    spellings = {name_key(text): text for text in dict.fromkeys(texts[::-1])}
    number_of = {key: number for number, key in enumerate(sorted(spellings), start=1)}
    numbers = np.array([number_of[name_key(text)] for text in texts], np.int32)
    names = {number: spellings[key] for key, number in number_of.items()}
    return Features(shapes[kept], meta["crs"], numbers, names, False)


def _layer(name: str, wanted: str | None, field: str | None) -> str:
    layers = [layer for layer, kind in pyogrio.list_layers(name).tolist() if kind]
    found = [layer for layer in layers if wanted is None or name_key(layer) == name_key(wanted)]
    if len(found) > 1 and field:
        fields = {layer: pyogrio.read_info(name, layer=layer)["fields"] for layer in found}
        found = [each for each in found if name_key(field) in map(name_key, fields[each])] or found
    if len(found) != 1:
        raise InputError(
            f"its layers are {listed(layers) or 'none'}. Name one with --zones-layer, "
            "--truth-layer or --mask-layer."
        )
    return found[0]


def _class_field(table: dict[str, Any], wanted: str | None) -> str:
    found = [key for key in table if name_key(key) == name_key(wanted or "class")]
    if not found and wanted is None and len(table) == 1:
        found = list(table)
    if not found:
        lack = (
            f"it has no field `{wanted}`"
            if wanted
            else "name its classes' field with --class-field"
        )
        raise InputError(f"{lack}. Its fields are {listed(table) or 'none'}.")
    return found[0]


def _names_of(numbers: np.ndarray, table: dict[str, np.ndarray]) -> dict[int, str]:
    """From a field of text that has one value for each number, and one number for each value."""
    for key in sorted(table, key=lambda key: not re.search("name|label|class", key, re.I)):
        if table[key].dtype.kind == "O":
            pairs = list(zip(numbers.tolist(), map(_text, table[key]), strict=True))
            names = {number: text for number, text in reversed(pairs) if text}
            distinct = {(number, name_key(text)) for number, text in pairs if text}
            is_text = not all(text.isdecimal() for text in names.values())
            counts = {len(names), len(distinct), len({text for _, text in distinct})}
            if is_text and counts == {len(np.unique(numbers))}:
                return names
    return {}


def _text(value: Any) -> str:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return ""
    return (
        str(int(value))
        if isinstance(value, bool | float) and value % 1 == 0
        else one_line(str(value))
    )
