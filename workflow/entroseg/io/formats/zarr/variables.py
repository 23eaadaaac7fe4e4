"""A variable of a data set in Zarr. xarray decodes its fill value, scale and coordinates."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray

from entroseg.dataarray import axes_of, in_degrees, step_of
from entroseg.io.geometry import Geometry
from entroseg.io.ground import measure_on_map
from entroseg.io.stored import Stored


def read_variable(raw: Stored, array: Any) -> Stored:
    group, _, name = array.path.rpartition("/")
    dataset = xarray.open_dataset(
        array.store,
        engine="zarr",
        group=group or None,
        consolidated=False,
        cache=False,
        decode_coords="all",
        decode_times=False,
    )
    variable = dataset[name]
    axes = axes_of(variable)
    if not {*"YX"} <= {*axes}:
        axes = "?" * variable.ndim
    stored = replace(
        raw, axes=axes, dtype=variable.dtype, read=lambda window: variable.variable[window].values
    )
    if "Y" not in axes:
        return stored
    if "?" in axes:
        stored.doubt = f"The file does not say what `{variable.dims[axes.index('?')]}` is"
    along = {
        letter: variable[dim]
        for letter, dim in zip(axes, variable.dims, strict=True)
        if dim in variable.coords
    }
    if "C" in along and along["C"].dtype.kind in "OUT":
        stored.band_names = tuple(map(str, along["C"].values))
    steps = {axis: step for axis in "ZYX" if axis in along and (step := step_of(along[axis]))}
    crs = _crs(variable, along.get("X"))
    if crs and {*"YX"} <= steps.keys() and axes.index("Y") < axes.index("X"):
        from affine import Affine

        left, top = (float(np.asarray(along[axis])[0]) - steps[axis] / 2 for axis in "XY")
        transform = Affine(steps["X"], 0, left, 0, steps["Y"], top)
        stored.geometry = Geometry(kind="raster", crs=crs, transform=transform)
        measure_on_map(stored)
    elif not crs:
        stored.set_sizes(
            {axis: (abs(step), along[axis].attrs.get("units", "")) for axis, step in steps.items()}
        )
    return stored


def _crs(variable: Any, across: Any) -> Any:
    """That of CF's grid mapping, GDAL's attribute, or the one that degrees east imply."""
    mappings = [each.attrs for each in variable.coords.values() if not each.ndim]
    mapping = next((m for m in mappings if {"crs_wkt", "grid_mapping_name"} & m.keys()), None)
    if isinstance(of_gdal := variable.attrs.get("_CRS"), dict) and "wkt" in of_gdal:
        mapping = mapping or {"crs_wkt": of_gdal["wkt"]}
    if mapping is None and (across is None or not in_degrees(across)):
        return None
    import pyproj
    import rasterio

    return rasterio.CRS.from_wkt(
        (pyproj.CRS.from_cf(mapping) if mapping else pyproj.CRS(4326)).to_wkt()
    )
