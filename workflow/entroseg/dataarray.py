"""xarray's arrays in memory as images, and results on their coordinates."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from entroseg import cf
from entroseg.cf import axes_of, step_of
from entroseg.errors import InputError
from entroseg.sizes import unit_name

_METRES_PER_DEGREE = 111_195


def is_labelled(array: Any) -> bool:
    """Whether this is a DataArray or a Dataset."""
    return hasattr(array, "coords") and hasattr(array, "dims")


@dataclass(frozen=True)
class Coordinates:
    """An image's spatial dimensions, and the coordinates that lie along them."""

    dims: tuple[Hashable, ...]
    coords: Any
    axes: str
    band_names: tuple[str, ...]
    sizes: dict[str, tuple[float, str]]
    """The step and its unit, by the letter of the axis."""
    place: cf.Place | None
    files: tuple[Path, ...]
    """What xarray read it from."""

    @property
    def unit(self) -> str | None:
        return unit_name(self.sizes["X"][1]) if "X" in self.sizes else None

    def values_of(self, other: Any, role: str) -> Any:
        """A mask as a plain array, in which whatever is missing is 0."""
        if not is_labelled(other):
            return other
        other = self.arrange(other, role)
        values = np.ma.filled(cf.masked(np.asarray(other), other.attrs), 0)
        return np.where(values != values, 0, values).astype(values.dtype)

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

    def wrap(self, values: np.ndarray, name: str, labels: Sequence[int]) -> Any:
        """A DataArray on these coordinates. A further first axis runs through `labels`."""
        import xarray

        dims = ("label", *self.dims) if values.ndim > len(self.dims) else self.dims
        array = xarray.DataArray(values, self.coords, dims, name)
        if "label" in dims:
            array.coords["label"] = list(labels)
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
    sources = (each.encoding.get("source") for each in (image, *image.coords.values()))
    files = tuple({Path(source) for source in sources if isinstance(source, str)})
    if hasattr(image, "data_vars"):
        image = _stacked(cf.with_coordinates(image))
    image = _with_grid_mapping(image)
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
    axes = "".join(letters[dim] for dim in space)
    coordinates = Coordinates(
        space,
        plane.coords.to_dataset().copy().coords,
        axes,
        cf.band_names(image, bands),
        cf.sizes_of(plane, axes),
        cf.place_of(plane, axes),
        files,
    )
    axis = None if bands is None else image.dims.index(bands)
    return Unpacked(_values(image, bands), axis, _spacing(plane), coordinates)


def _with_grid_mapping(image: Any) -> Any:
    """A variable taken out of a Dataset leaves its CRS behind, but names it and its file."""
    name, source = image.attrs.get("grid_mapping"), image.encoding.get("source")
    if isinstance(name, str) and name not in image.coords and source and Path(source).is_file():
        import xarray

        with (
            suppress(OSError, ValueError, KeyError),
            xarray.open_dataset(Path(source).absolute(), **cf.UNDECODED) as dataset,
        ):
            return image.assign_coords({name: ((), 0, dataset[name].attrs)})
    return image


def _stacked(dataset: Any) -> Any:
    """Its variables as bands, each in its own units and with NaN where it is missing."""
    if not dataset.data_vars:
        raise InputError("The Dataset has no variable of numbers with 2 dimensions or more.")
    first, *others = dataset.data_vars.values()
    if not others:
        return first
    described = {name: each.attrs.get("long_name") for name, each in dataset.data_vars.items()}
    if all(re.fullmatch(r"band_\d+", str(name)) and text for name, text in described.items()):
        dataset = dataset.rename(described) if len({*described.values()}) > len(others) else dataset
    kept = {key: value for key, value in first.attrs.items() if key in ("grid_mapping", "crs")}
    decoded = {name: (each.dims, _values(each)) for name, each in dataset.data_vars.items()}
    dataset = dataset.assign(decoded)
    if dataset.sizes.get("band") == 1:  # As rioxarray gives each file of one band.
        dataset = dataset.squeeze("band", drop=True)
    stacked = dataset.drop_vars("band", errors="ignore").to_dataarray("variable")
    return stacked.drop_attrs(deep=False).assign_attrs(kept or {"crs": dataset.attrs.get("crs")})


def _dimension(image: Any, axis: int | Hashable | None) -> Hashable | None:
    if axis is None or axis in image.dims:
        return axis
    if isinstance(axis, int | np.integer) and -image.ndim <= axis < image.ndim:
        return image.dims[axis]
    raise InputError(f"An image with the dimensions {image.dims} has no axis {axis!r}.")


def _values(array: Any, bands: Hashable | None = None) -> np.ndarray:
    """In their units, and masked: attributes that xarray has not applied are still on the array."""
    values = cf.masked(np.asarray(array), array.attrs)
    if (terms := cf.scaling(array, bands)) is None:
        return values
    slopes, intercepts = (
        np.reshape(t, [-1 if d == bands else 1 for d in array.dims]) for t in terms
    )
    return (values * slopes + intercepts).astype(np.result_type(values, np.float32))


def _spacing(plane: Any) -> tuple[float, ...] | None:
    """None unless all dimensions have even coordinates in one unit. Degrees become metres."""
    sizes, units = [], set()
    letters = axes_of(plane)
    for dim, letter in zip(plane.dims, letters, strict=True):
        if dim not in plane.coords or (step := step_of(plane[dim])) is None:
            return None
        unit = str(plane[dim].attrs.get("units", "")).lower()
        if cf.in_degrees(plane[dim]) and "Y" in letters:
            latitude = float(plane[plane.dims[letters.index("Y")]].mean())
            step *= _METRES_PER_DEGREE * (np.cos(np.radians(latitude)) if letter == "X" else 1)
            unit = "m"
        sizes.append(abs(step))
        units.add(unit)
    return tuple(sizes) if len(units) == 1 else None
