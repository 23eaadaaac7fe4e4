"""An xarray variable as a stored array, whether it is of NetCDF, of Zarr or in memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from entroseg import cf
from entroseg.io.geometry import Geometry
from entroseg.io.stored import Stored
from entroseg.source import Turn


def stored_variable(
    variable: Any, format: str, geometry: Geometry, fetch: Callable[[Any], np.ndarray] = np.asarray
) -> Stored:
    """`fetch` loads a part of it."""
    axes, chunks = cf.axes_of(variable), variable.encoding.get("preferred_chunks", {})
    for letter in "XY":  # CF puts them last, where they have no names that say so.
        axes = axes if letter in axes else letter.join(axes.rsplit("?", 1))
    bands = variable.dims[axes.index("C")] if "C" in axes else None
    stored = Stored(
        format=format,
        axes=axes,
        shape=variable.shape,
        dtype=cf.masked(np.zeros(0, variable.dtype), variable.attrs).dtype,
        read=lambda window: cf.masked(fetch(variable.variable[window]), variable.attrs),
        block=tuple(min(chunks.get(dim, 1), length) for dim, length in variable.sizes.items()),
        geometry=geometry,
        rescale=cf.scaling(variable, bands),
        band_names=cf.band_names(variable, bands),
    )
    if "?" in axes:
        stored.doubt = f"The file does not say what `{variable.dims[axes.index('?')]}` is"
    stored.set_sizes(cf.sizes_of(variable, axes))
    return on_map(stored, cf.place_of(variable, axes))[0]


def on_map(stored: Stored, place: cf.Place | None) -> tuple[Stored, Turn]:
    """North up, with its rows and columns last, and the turn that makes it so."""
    if place is None or place.transform is None:
        note = "Its coordinates are no even grid, so the labels have no place on a map."
        return replace(stored, spacing={}, notes=[note]) if place else stored, Turn()
    from rasterio import CRS, Affine

    from entroseg.io.ground import measure_on_map

    axes, transform, flips = stored.axes, Affine(*place.transform), []
    for axis, step, mirror in (("X", transform.a, (-1, 1)), ("Y", -transform.e, (1, -1))):
        if step < 0 and not transform.b and not transform.d:
            flips.append(at := axes.index(axis) - len(axes))
            shift = [stored.shape[at] * (sign < 0) for sign in mirror]
            transform @= Affine.translation(*shift) @ Affine.scale(*mirror)
    order = sorted(range(-len(axes), 0), key=lambda at: "ZYX".find(axes[at]))
    turned = stored.turned(turn := Turn(tuple(order), tuple(flips)))
    crs = place.crs and CRS.from_wkt(place.crs.to_wkt())
    turned.geometry = Geometry(kind="raster", crs=crs, transform=transform)
    measure_on_map(turned)
    return turned, turn
