"""What an xarray variable means by the CF conventions: its axes, bands, missing values and place.

NetCDF files, Zarr stores and arrays in memory are all read here. xarray decodes fill values and
coordinates, and pyproj the grid mapping. Neither is imported until it is needed.
"""

import re
import warnings
from collections.abc import Hashable, Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from entroseg.sizes import METRES, unit_name

UNDECODED: dict[str, Any] = dict.fromkeys(
    ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "cache"), False
)
"""xarray's options for opening a file whose variables go to `images_of`."""

_NAMES = {
    "X": "x|x[_c].*|cols?|columns?|width|lon|long|longitude|rlon|easting|west_east",
    "Y": "y|y[_c].*|rows?|height|lat|latitude|rlat|northing|south_north",
    "Z": "z|z[_c].*|depth|slices?|planes?|p?lev|levels?|altitude|pressure(_level)?",
    "C": "c|s|bands?|channels?|variable|wavelengths?|colou?r|rgba?|pol|polari[sz]ation",
    "T": "t|times?|valid_time|dates?|frames?|year|month|day|step",
}
_STANDARD_NAMES = {
    "X": "projection_x_.*|(grid_)?longitude",
    "Y": "projection_y_.*|(grid_)?latitude",
}
_FILLS = ("missing_value", "nodata", "nodatavals")
# libnetcdf's value for floats that were never written.
_UNWRITTEN = 9.969209968386869e36
_EQUATOR_METRES = 4.1e7


def axis_of(name: Hashable, attributes: Mapping[str, Any] | None = None) -> str:
    """Z, Y, X, C for bands or T for time, by CF's attributes or the usual names. Otherwise ?."""
    return _declared_axis(attributes or {}) or _lookup(_NAMES, name) or "?"


def axes_of(array: Any) -> str:
    """A letter for each dimension. Beside y or latitude, `height` is the vertical."""
    letters = []
    for dim in array.dims:
        along = _along(array, dim)
        letter = "T" if along.dtype.kind == "M" else axis_of(along.name, along.attrs)
        letters.append("C" if letter == "?" and along.dtype.kind in "OSUT" else letter)
    if letters.count("Y") == 2 and "height" in array.dims:
        letters[array.dims.index("height")] = "Z"
    return "".join(letter if letters.count(letter) == 1 else "?" for letter in letters)


def step_of(coordinate: Any) -> float | None:
    """From one value to the next, if they are evenly spaced."""
    if coordinate.dtype.kind not in "iuf" or coordinate.size < 2:
        return None
    values = np.asarray(coordinate, float)
    step = (values[-1] - values[0]) / (len(values) - 1)
    even = abs(values - np.linspace(values[0], values[-1], len(values))).max() < 0.1 * abs(step)
    return float(f"{step:.12g}") if even else None


def is_coordinate(name: Hashable) -> bool:
    """Whether a variable of two dimensions is named as positions or bounds are."""
    pattern = r".*_(bnds|bounds)|(nav_)?(lat|lon|latitude|longitude)"
    return bool(re.fullmatch(pattern, str(name), re.IGNORECASE))


def with_coordinates(dataset: Any) -> Any:
    """The data set with grid mappings and bounds as coordinates. Its images are left packed."""
    import xarray

    copy = dataset.copy()
    for each in copy.variables.values():  # What was decoded before may be declared again.
        each.encoding = {}
    with warnings.catch_warnings(action="ignore"):  # Of names that refer to no variable.
        decoded = xarray.decode_cf(
            copy, decode_coords="all", decode_times=False, decode_timedelta=False
        )
    images = {
        name: dataset[name].variable
        for name, each in decoded.data_vars.items()
        if each.ndim >= 2 and each.dtype.kind in "buifc" and not is_coordinate(name)
    }
    # Files often leave out the attribute that would make these coordinates.
    others = {n: each.variable for n, each in decoded.data_vars.items() if n not in images}
    return xarray.Dataset(images, decoded.coords, dataset.attrs).assign_coords(others)


def images_of(groups: Mapping[str, Any]) -> dict[str, Any]:
    """The variables of a file's undecoded groups that are images, by their paths."""
    images = {}
    for path, group in groups.items():
        for above in map(str, PurePosixPath(path).parents):  # A group inherits coordinates.
            for name, each in groups[above].variables.items():
                if (
                    name not in group
                    and each.ndim < 2
                    and each.sizes.items() <= group.sizes.items()
                ):
                    group = group.assign({name: each})
        for name, image in with_coordinates(group).data_vars.items():
            images[f"{path}/{name}".lstrip("/")] = image
    return images


def masked(values: np.ndarray, attributes: Mapping[str, Any]) -> np.ndarray:
    """Stored values, masked where they are fill or outside the valid range. None is scaled."""
    fills = [fill for key in _FILLS for fill in np.ravel(attributes.get(key, ()))]
    numbers = np.array([fill for fill in fills if isinstance(fill, int | float | np.number)])
    coding = {key: attributes[key] for key in ("_FillValue", "_Unsigned") if key in attributes}
    if numbers.size:
        coding["missing_value"] = numbers.astype(values.dtype if values.dtype.kind == "f" else "f8")
    missing = values == values.dtype.type(_UNWRITTEN) if values.dtype.char in "fd" else np.False_
    if coding.keys() - {"_Unsigned"}:
        import xarray

        with warnings.catch_warnings(action="ignore"):  # Of several fill values.
            decoded = xarray.decode_cf(xarray.Dataset({"v": ("at", values.ravel(), coding)}))
            missing = missing | decoded["v"].isnull().values.reshape(values.shape)
    packed = values.dtype
    if str(coding.get("_Unsigned")).lower() == "true" and packed.kind == "i":
        values = values.view(packed.str.replace("i", "u"))
    limits = attributes.get("valid_range", [attributes.get(f"valid_{e}") for e in ("min", "max")])
    for limit, beyond in zip(np.ravel(limits), (np.less, np.greater), strict=False):
        # A limit is in the stored type. On values that xarray has scaled it no longer applies.
        if isinstance(limit, np.number | int | float) and _is_like(limit, packed):
            limit = np.array(limit).astype(values.dtype) if packed != values.dtype else limit
            missing = missing | beyond(values, limit)
    return np.ma.MaskedArray(values, missing) if missing.any() else values


def scaling(array: Any, bands: Hashable | None) -> tuple[np.ndarray, np.ndarray] | None:
    """Slopes and intercepts that are still to be applied: one of each, or one for each band."""
    slopes, intercepts = (
        np.array(_per_band(array, bands, several) or [array.attrs.get(one, default)], float).ravel()
        for several, one, default in (("scales", "scale_factor", 1), ("offsets", "add_offset", 0))
    )
    slopes, intercepts = np.broadcast_arrays(slopes, intercepts)
    return (slopes, intercepts) if (slopes != 1).any() or intercepts.any() else None


def band_names(array: Any, bands: Hashable | None) -> tuple[str, ...]:
    """From a coordinate of text or of wavelengths, or from rioxarray's `long_name`."""
    if bands is None:
        return ()
    along = _along(array, bands)
    if along.dtype.kind in "OSUT":
        return tuple((v.decode() if isinstance(v, bytes) else str(v)).strip() for v in along.values)
    if bands in array.coords and (str(bands).startswith("wavelength") or "units" in along.attrs):
        return tuple(f"{v:g} {along.attrs.get('units', '')}".strip() for v in along.values)
    return tuple(str(name or "") for name in _per_band(array, bands, "long_name"))


def sizes_of(array: Any, axes: str) -> dict[str, tuple[float, str]]:
    """The step and the unit of each spatial axis that has evenly spaced coordinates."""
    along = {axis: _along(array, dim) for axis, dim in zip(axes, array.dims, strict=True)}
    steps = {axis: step_of(each) for axis, each in along.items() if each.name in array.coords}
    sizes = {
        axis: (abs(step), str(along[axis].attrs.get("units", "")))
        for axis, step in steps.items()
        if axis in "ZYX" and step
    }
    if "Z" in sizes and "X" in sizes and in_degrees(along["X"]):  # The map gives the others.
        return {"X": sizes["Z"], "Z": sizes["Z"]}
    return sizes


class Place(NamedTuple):
    crs: Any
    """A pyproj CRS, or None for a map whose CRS is not given."""
    transform: tuple[float, ...] | None
    """An affine's six terms, from the indices along X and Y. None if no even grid is given."""


def place_of(array: Any, axes: str) -> Place | None:
    """None for an array that does not claim to lie on a map."""
    if not {*"YX"} <= {*axes}:
        return None
    x, y = (_along(array, array.dims[axes.index(axis)]) for axis in "XY")
    mapping = _grid_mapping(array)
    unit = unit_name(str(x.attrs.get("units", ""))) or ""
    crs = _crs(mapping, unit) or (_crs({"crs": 4326}) if in_degrees(x) and in_degrees(y) else None)
    stated = _stated_transform(array, mapping)
    if crs is None and stated is None and not (_declared_axis(x.attrs) and unit in ("m", "km")):
        curved = any(c.ndim == 2 and in_degrees(c) for c in array.coords.values())
        return Place(None, None) if curved else None
    if x.name not in array.coords and y.name not in array.coords:
        return Place(crs, stated)
    factor = 1.0
    if crs is not None and crs.is_projected:
        if in_degrees(x):  # The coordinates say more than a CRS left over from another grid.
            crs = crs.geodetic_crs
        elif unit.startswith("rad"):  # A geostationary satellite's scanning angles.
            factor = float(crs.to_cf().get("perspective_point_height", 1))
        elif unit in METRES:
            factor = METRES[unit] / crs.axis_info[0].unit_conversion_factor
    terms = []
    for along, at in ((x, 0), (y, 4)):
        step = step_of(along) if along.size > 1 else stated and stated[at] / factor
        if not step or along.name not in array.coords:
            return Place(crs, None)
        terms += [step * factor, float(f"{(float(along[0]) - step / 2) * factor:.14g}")]
    found = (terms[0], 0, terms[1], 0, terms[2], terms[3])
    if stated is not None:  # It is exact where coordinates are rounded, but slicing outdates it.
        corners = np.reshape(np.subtract(found, stated), (2, 3)) @ [
            [0, x.size],
            [0, y.size],
            [1, 1],
        ]
        found = stated if abs(corners).max() < 0.05 * abs(terms[0]) else found  # type: ignore[assignment]
    return Place(crs, found)


def _lookup(patterns: Mapping[str, str], name: object) -> str | None:
    text = str(name).lower()
    return next((key for key, pattern in patterns.items() if re.fullmatch(pattern, text)), None)


def _declared_axis(attributes: Mapping[str, Any]) -> str | None:
    axis, units = (str(attributes.get(key) or "") for key in ("axis", "units"))
    if axis.upper() in ("X", "Y", "Z", "T"):
        return axis.upper()
    by_units = {"T": ".* since .*", "X": "degrees?_?(e|east)", "Y": "degrees?_?(n|north)"}
    return _lookup(by_units, units) or _lookup(_STANDARD_NAMES, attributes.get("standard_name"))


def _along(array: Any, dim: Hashable) -> Any:
    """A dimension's own coordinate, or else another along it, such as lon(x), or its indices."""
    others = (
        each
        for each in array.coords.values()
        if each.dims == (dim,)
        and (axis_of(each.name, each.attrs) != "?" or each.dtype.kind in "OSU")
    )
    return array[dim] if dim in array.coords else next(others, array[dim])


def in_degrees(coordinate: Any) -> bool:
    units = str(coordinate.attrs.get("units", "")).lower()
    names = {str(coordinate.name).lower(), coordinate.attrs.get("standard_name")}
    named = names & {"lon", "long", "longitude", "lat", "latitude"}
    return bool(re.fullmatch(r"degrees?_?[en].*", units) or (named and units[:3] in "deg"))


def _is_like(limit: Any, dtype: np.dtype) -> bool:
    return (np.asarray(limit).dtype.kind == "f") == (dtype.kind == "f")


def _per_band(array: Any, bands: Hashable | None, key: str) -> list[Any]:
    """rioxarray lists these for the file's bands, whose numbers the coordinate `band` keeps."""
    listed = array.attrs.get(key)
    if not isinstance(listed, list | tuple | np.ndarray):
        return []
    numbers = np.ravel(array.coords.get(bands or "band", ()))
    if (
        numbers.size
        and numbers.dtype.kind in "iu"
        and 1 <= min(numbers) <= max(numbers) <= len(listed)
    ):
        return [listed[number - 1] for number in numbers]
    return list(listed) if len(listed) == array.sizes.get(bands, 1) else []


def _grid_mapping(array: Any) -> Mapping[str, Any]:
    """The attributes that hold the CRS: CF's grid mapping, or where other writers put one."""
    named = str(array.attrs.get("grid_mapping") or array.encoding.get("grid_mapping"))
    marks = {"crs_wkt", "spatial_ref", "grid_mapping_name", "GeoTransform"}
    found = {key: c.attrs for key, c in array.coords.items() if c.size == 1 and marks & {*c.attrs}}
    if (name := named.partition(":")[0]) in found or found:
        return found.get(name) or next(iter(found.values()))
    of_gdal = array.attrs.get("_CRS")
    return {"crs": of_gdal.get("wkt") if isinstance(of_gdal, dict) else array.attrs.get("crs")}


def _crs(mapping: Mapping[str, Any], unit: str = "") -> Any:
    if mapping.keys() == {"crs"} and mapping["crs"] is None:
        return None
    import pyproj

    terms = dict(mapping)
    for key in {"false_easting", "false_northing"} & terms.keys():
        # CF gives these in the coordinates' unit. pyproj writes metres, whatever that is.
        if abs(metres := float(terms[key]) * METRES.get(unit, 1)) < _EQUATOR_METRES:
            terms[key] = metres
    try:
        return pyproj.CRS(terms["crs"]) if terms.keys() == {"crs"} else pyproj.CRS.from_cf(terms)
    except (pyproj.exceptions.CRSError, KeyError):
        return None


def _stated_transform(array: Any, mapping: Mapping[str, Any]) -> tuple[float, ...] | None:
    """GDAL's GeoTransform, which alone can hold a rotated grid."""
    terms = str(mapping.get("GeoTransform", "")).split()
    if len(terms) != 6 or list(map(float, terms)) == [0, 1, 0, 0, 0, 1]:
        return None
    c, a, b, f, d, e = map(float, terms)
    if {"xc", "yc"} <= array.coords.keys() and min(array["xc"].shape) > 1 < array["xc"].ndim:
        # rioxarray keeps each pixel's centre too, which follows slicing.
        corners = [array[name].transpose("y", "x")[:2, :2].values for name in ("xc", "yc")]
        (a, b, c), (d, e, f) = (
            (q[0, 1] - q[0, 0], q[1, 0] - q[0, 0], 2 * q[0, 0] - (q[0, 1] + q[1, 0]) / 2)
            for q in corners
        )
    return a, b, c, d, e, f
