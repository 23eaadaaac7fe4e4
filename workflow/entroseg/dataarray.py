"""xarray's arrays as images: named dimensions, nodata and coordinates. It never imports xarray."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from entroseg.errors import InputError

_NAMES = {
    "X": "x|x[_c].*|cols?|columns?|width|lon|longitude|rlon|easting|west_east",
    "Y": "y|y[_c].*|rows?|height|lat|latitude|rlat|northing|south_north",
    "Z": "z|z[_c].*|depth|slices?|planes?|p?lev|levels?|altitude|pressure(_level)?",
    "C": "c|s|bands?|channels?|variable|wavelengths?|colou?r|rgba?|pol|polari[sz]ation",
    "T": "t|times?|valid_time|dates?|frames?|year|month|day|step",
}
_NODATA_ATTRIBUTES = ("_FillValue", "missing_value", "nodata", "nodatavals")
_METRES_PER_DEGREE = 111_195


def axis_of(name: Hashable, attributes: Mapping[str, Any] | None = None) -> str:
    """Z, Y, X, C for bands or T for time, by CF's attributes or the usual names. Otherwise ?."""
    axis, units = (str((attributes or {}).get(key) or "") for key in ("axis", "units"))
    if axis.upper() in ("X", "Y", "Z", "T"):
        return axis.upper()
    if " since " in units:
        return "T"
    if degrees := re.fullmatch(r"degrees?_?(e|n|east|north)", units.lower()):
        return "X" if degrees[1][0] == "e" else "Y"
    return next(
        (axis for axis, names in _NAMES.items() if re.fullmatch(names, str(name).lower())), "?"
    )


def axes_of(array: Any) -> str:
    """A letter for each dimension. Beside y or latitude, `height` is the vertical."""
    letters = [
        "T" if array[dim].dtype.kind == "M" else axis_of(dim, array[dim].attrs)
        for dim in array.dims
    ]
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
    return float(step) if even else None


def in_degrees(coordinate: Any) -> bool:
    units = str(coordinate.attrs.get("units", ""))
    named = str(coordinate.name).lower() in ("lon", "longitude", "lat", "latitude")
    return bool(re.fullmatch(r"degrees?_?[en].*", units.lower())) or (named and units[:3] in "deg")


def is_labelled(array: Any) -> bool:
    """Whether this is a DataArray or a Dataset."""
    return hasattr(array, "coords") and hasattr(array, "dims")


@dataclass(frozen=True)
class Coordinates:
    """An image's spatial dimensions, and the coordinates that lie along them."""

    dims: tuple[Hashable, ...]
    coords: Any

    def values_of(self, other: Any, role: str) -> Any:
        """A mask or zones as a plain array, in which whatever is missing is 0."""
        if not is_labelled(other):
            return other
        values = np.asarray(other := self.arrange(other, role))
        missing = _missing(values, other) | (values != values)
        return np.where(missing, 0, values).astype(values.dtype)

    def arrange(self, other: Any, role: str) -> Any:
        """Another array in the image's order. If it is labelled, its labels place it."""
        if not is_labelled(other):
            return other
        other = other.squeeze([d for d in other.dims if d not in self.dims and other.sizes[d] == 1])
        if set(other.dims) != set(self.dims):
            raise InputError(
                f"`{role}` has the dimensions {other.dims}, and the image {self.dims}."
            )
        ours = {dim: self.coords[dim] for dim in self.dims if dim in self.coords}
        for dim in [dim for dim in ours if dim in other.coords]:
            step = step_of(ours[dim])
            near = {"method": "nearest", "tolerance": 0.1 * abs(step)} if step else {}
            try:
                other = other.sel({dim: ours[dim].values}, **near)
            except KeyError:
                raise InputError(f"`{role}` lacks some of the image's `{dim}` values.") from None
        return other.transpose(*self.dims)

    def wrap(self, values: np.ndarray, name: str) -> Any:
        """A DataArray on these coordinates. A further first axis is `label`."""
        import xarray

        dims = ("label", *self.dims) if values.ndim > len(self.dims) else self.dims
        array = xarray.DataArray(values, self.coords, dims, name)
        if "label" in dims:
            array.coords["label"] = np.arange(1, len(values) + 1)
        if values.dtype.kind == "u":
            array.attrs["_FillValue"] = values.dtype.type(0)
        for key, coordinate in self.coords.items():
            if "crs_wkt" in coordinate.attrs:
                array.encoding["grid_mapping"] = key
        return array


class Unpacked(NamedTuple):
    pixels: np.ndarray
    """Masked where the array declares nodata."""
    channel_axis: int | None
    spacing: tuple[float, ...] | None
    coordinates: Coordinates


def unpack(image: Any, channel_axis: int | Hashable | None) -> Unpacked:
    """A Dataset's variables are bands. `channel_axis` may be a dimension's name."""
    if hasattr(image, "data_vars"):
        planes = [name for name, each in image.data_vars.items() if each.ndim >= 2]
        # xarray fills what is masked with NaN.
        decoded = {name: (image[name].dims, _values(image[name])) for name in planes}
        image = image[planes].assign(decoded).to_dataarray("band").drop_attrs(deep=False)
    bands = _dimension(image, channel_axis)
    letters = dict(zip(image.dims, axes_of(image), strict=True))
    named = {*"YX"} <= {*letters.values()}
    if bands is None:
        bands = next((d for d, axis in letters.items() if axis == "C" and image.sizes[d] > 1), None)
    for dim, letter in letters.items():
        if dim == bands or letter in "YX" or (letter == "?" and not named):
            continue
        if image.sizes[dim] == 1:
            image = image.squeeze(dim)
        elif letter != "Z":
            raise InputError(
                f"The image has {image.sizes[dim]} values of `{dim}`. Select one, make them bands "
                f'with channel_axis="{dim}", or rename the dimension to z for a volume.'
            )
    space = tuple(dim for dim in image.dims if dim != bands)
    plane = image if bands is None else image.isel({bands: 0}, drop=True)
    return Unpacked(
        _values(image),
        None if bands is None else image.dims.index(bands),
        _spacing(plane),
        Coordinates(space, plane.coords.to_dataset().copy().coords),
    )


def _dimension(image: Any, axis: int | Hashable | None) -> Hashable | None:
    if axis is None or axis in image.dims:
        return axis
    if isinstance(axis, int | np.integer) and -image.ndim <= axis < image.ndim:
        return image.dims[axis]
    raise InputError(f"An image with the dimensions {image.dims} has no axis {axis!r}.")


def _missing(values: np.ndarray, array: Any) -> np.ndarray:
    fills = [fill for key in _NODATA_ATTRIBUTES for fill in np.ravel(array.attrs.get(key, ()))]
    numbers = np.array([fill for fill in fills if isinstance(fill, int | float | np.number)])
    if not numbers.size:
        return np.zeros((), bool)
    return np.isin(values, numbers.astype(values.dtype) if values.dtype.kind == "f" else numbers)


def _values(array: Any) -> np.ma.MaskedArray:
    """In their units: attributes that xarray has not applied are still on the array."""
    values = np.asarray(array)
    missing = _missing(values, array)
    slope, intercept = array.attrs.get("scale_factor", 1), array.attrs.get("add_offset", 0)
    if (slope, intercept) != (1, 0):
        values = (values * float(slope) + intercept).astype(np.result_type(values, np.float32))
    return np.ma.MaskedArray(values, missing if missing.any() else np.ma.nomask)


def _spacing(plane: Any) -> tuple[float, ...] | None:
    """None unless all dimensions have even coordinates in one unit. Degrees become metres."""
    sizes, units = [], set()
    letters = axes_of(plane)
    for dim, letter in zip(plane.dims, letters, strict=True):
        if dim not in plane.coords or (step := step_of(plane[dim])) is None:
            return None
        unit = str(plane[dim].attrs.get("units", "")).lower()
        if in_degrees(plane[dim]) and "Y" in letters:
            latitude = float(plane[plane.dims[letters.index("Y")]].mean())
            step *= _METRES_PER_DEGREE * (np.cos(np.radians(latitude)) if letter == "X" else 1)
            unit = "m"
        sizes.append(abs(step))
        units.add(unit)
    return tuple(sizes) if len(units) == 1 else None
