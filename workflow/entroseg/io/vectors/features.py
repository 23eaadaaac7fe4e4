"""The shapes of one layer and their classes: through pyogrio, or from a table of points."""

import json
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import pyproj
import shapely

from entroseg.classes.fields import classes_in
from entroseg.classes.table import Class, listed, name_key
from entroseg.errors import InputError
from entroseg.io.formats.gdal.offline import curl_off
from entroseg.io.tables.sheet import SHEET_SUFFIXES, read_sheet
from entroseg.sizes import number_in

Fields = dict[str, list[Any]]
_HEADS = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3"}
_POSITIONS = {"x": "y", "easting": "northing", "column": "row", "col": "row"}
_ANGLES = {"longitude": "latitude", "lon": "lat", "long": "lat", "lng": "lat"}


class Features(NamedTuple):
    shapes: np.ndarray
    """Valid, and with one part each."""
    values: np.ndarray
    """Each shape's place in `classes`, from 1."""
    classes: list[Class]
    crs: Any
    in_pixels: bool
    unclassified: int


def read_features(
    path: Path, layer: str | None, field: str | None, *, classes: bool, on_map: bool
) -> Features:
    """Shapes with no geometry, or with no class where `classes` are wanted, are left out."""
    if path.suffix.lower() in SHEET_SUFFIXES:
        shapes, fields, crs, in_pixels = _read_points(path)
    else:
        (shapes, fields, crs), in_pixels = _read_layer(path, layer, field, on_map), False
    if (invalid := ~shapely.is_valid(shapes)).any():  # Such as an outline that crosses itself.
        shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure")
    shapes, owners = shapely.get_parts(shapes, return_index=True)
    if not (kept := ~shapely.is_empty(shapes)).any():
        raise InputError("it holds no shapes.")
    found, values = classes_in(fields, field) if classes else ([], np.ones(owners[-1] + 1, "u1"))
    kept &= values[owners] > 0
    unclassified = int((values == 0).sum())
    return Features(shapes[kept], values[owners][kept], found, crs, in_pixels, unclassified)


def _read_layer(
    path: Path, layer: str | None, field: str | None, on_map: bool
) -> tuple[np.ndarray, Fields, Any]:
    with path.open("rb") as file:
        start, head = file.read(4096), _HEADS.get(path.suffix.lower())
    if head and not start.startswith(head):
        raise InputError("its content is not what its name says.")
    # GDAL would go by the content, which might be that of a format which names other sources.
    name: Any = ("" if head else "GeoJSON:") + str(path.absolute())
    if not head and start.lstrip().startswith(b"["):  # QuPath can save a bare list.
        features = json.loads(path.read_bytes())
        name = json.dumps({"type": "FeatureCollection", "features": features}).encode()
    with curl_off, warnings.catch_warnings(action="ignore"):
        layer = _layer(name, layer, field) if head else None
        meta, _, geometry, columns = pyogrio.raw.read(name, layer=layer, force_2d=True)
    fields = dict(zip(meta["fields"].tolist(), (each.tolist() for each in columns), strict=True))
    if path.suffix.lower() == ".shp":  # With no .cpg file, UTF-8 is read as Latin-1.
        with suppress(UnicodeError):
            text = json.dumps(fields, ensure_ascii=False, default=str)
            fields = json.loads(text.encode("latin1"))
    shapes = shapely.from_wkb(geometry, on_invalid="fix")
    crs = pyproj.CRS(meta["crs"]).to_2d() if meta["crs"] else None
    if crs is None or crs.is_engineering or crs.name.startswith("Undefined"):
        return shapes, fields, None
    # Programs say "longitude and latitude" when they know of no CRS, and GeoJSON implies it.
    bounds = shapely.total_bounds(shapes)
    angles = not (abs(bounds) > [360, 90.001, 360, 90.001]).any()
    if not on_map and not head and b'"crs"' not in start:
        # Outlines in pixels are larger than a few, and fields in degrees are smaller.
        angles = angles and (bounds[2:] - bounds[:2]).max() < 2 and bool((bounds % 0.5).any())
    return shapes, fields, crs if angles or not crs.is_geographic else None


def _read_points(path: Path) -> tuple[np.ndarray, Fields, Any, bool]:
    sheet = read_sheet(path, *_POSITIONS, *_ANGLES)
    keys = {heading.casefold(): heading for heading in sheet.columns}
    pair = next((p for p in (_ANGLES | _POSITIONS).items() if {*p} <= keys.keys()), None)
    if pair is None:
        raise InputError("points need the columns x and y, lon and lat, or row and column.")
    places = np.empty((len(sheet.rows), 2))
    for place, (line, row) in zip(places, sheet.rows.items(), strict=True):
        cells = [row.get(keys[key], "") for key in pair]
        if None in (numbers := list(map(number_in, cells))):
            raise InputError(f"line {line}: {listed(map(repr, cells))} is no position.")
        place[:] = numbers
    known = {*_ANGLES, *_ANGLES.values(), *_POSITIONS, *_POSITIONS.values()}
    fields = {h: [r.get(h) for r in sheet.rows.values()] for k, h in keys.items() if k not in known}
    crs, in_pixels = pyproj.CRS(4326) if pair[0] in _ANGLES else None, pair[1] == "row"
    return np.asarray(shapely.points(places + 0.5 * in_pixels)), fields, crs, in_pixels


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
