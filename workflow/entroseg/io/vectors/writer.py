"""Regions as the polygons of a GeoPackage."""

import struct
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import rasterio
import rasterio.features
from affine import Affine
from rasterio.windows import Window as Rectangle

from entroseg.io.image_file import ImageFile
from entroseg.source import Window

_AT_ONCE = 20_000
_LITTLE_ENDIAN, _POLYGON = 1, 3
# As a GIS shows a picture that has no place on a map.
_BELOW_THE_AXIS = Affine.scale(1, -1)


def write_polygons(
    path: Path,
    tiles: Iterable[tuple[Window, np.ndarray]],
    fields: Mapping[str, np.ndarray],
    like: ImageFile,
) -> None:
    """`tiles` hold each pixel's region, from 1, and `fields` a value for each region.

    GDAL traces them from a file, a row at a time. The outlines follow the pixels' edges.
    """
    height, width = like.shape
    crs, transform = like.geometry.crs, like.geometry.transform or _BELOW_THE_AXIS
    profile = {"width": width, "height": height, "count": 1, "dtype": "int32", "tiled": True}
    profile |= {"transform": transform, "compress": "zstd", "zstd_level": 1, "bigtiff": "yes"}
    # A GeoPackage holds the time of its writing, unless it is told one.
    before = pyogrio.get_gdal_config_option("OGR_CURRENT_DATE")
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": "2000-01-01T00:00:00.000Z"})
    try:
        with (
            tempfile.TemporaryDirectory(dir=path.parent) as scratch,
            warnings.catch_warnings(action="ignore", category=UserWarning),
            rasterio.Env(GDAL_CACHEMAX=128 << 20),
        ):
            with rasterio.open(Path(scratch, "ids.tif").absolute(), "w", **profile) as file:
                for window, ids in tiles:
                    file.write(ids, 1, window=Rectangle.from_slices(*window))
            with rasterio.open(Path(scratch, "ids.tif").absolute()) as file:
                traced = rasterio.features.shapes(rasterio.band(file, 1))
                regions = ((_as_wkb(shape), int(id) - 1) for shape, id in traced if id)
                while batch := list(islice(regions, _AT_ONCE)):
                    rows = [row for _, row in batch]
                    pyogrio.raw.write(
                        str(path.absolute()),
                        np.array([wkb for wkb, _ in batch], object),
                        [column[rows] for column in fields.values()],
                        list(fields),
                        layer="regions",
                        driver="GPKG",
                        geometry_type="Polygon",
                        crs=crs.wkt if crs else None,
                        append=path.exists(),
                        dataset_options={"VERSION": "1.2"},
                    )
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": before})


def _as_wkb(polygon: Mapping[str, Any]) -> bytes:
    """Packed at once: as Python's tuples, the points take seven times the memory."""
    rings = polygon["coordinates"]
    parts = (struct.pack(f"<I{2 * len(r)}d", len(r), *chain.from_iterable(r)) for r in rings)
    return struct.pack("<BII", _LITTLE_ENDIAN, _POLYGON, len(rings)) + b"".join(parts)
