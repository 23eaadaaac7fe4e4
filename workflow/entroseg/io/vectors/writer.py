"""Regions and points, as a GeoPackage."""

import errno
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import rasterio
import rasterio.features
import shapely
from affine import Affine

from entroseg.io.image_file import ImageFile
from entroseg.source import Window

_AT_ONCE = 20_000
# As a GIS shows a picture that has no place on a map.
_BELOW_THE_AXIS = Affine.scale(1, -1)


def write_polygons(
    path: Path,
    tiles: Iterable[tuple[Window, np.ndarray]],
    fields: Callable[[np.ndarray], Mapping[str, np.ndarray]],
    like: ImageFile,
) -> None:
    """`tiles` hold each pixel's region, from 1. `fields` gives the columns of some, from 0."""
    with _writing(), rasterio.Env(GDAL_CACHEMAX=32 << 20):
        traced = _traced(tiles, like.shape, path.parent)
        while batch := list(islice(traced, _AT_ONCE)):
            shapes, numbers = zip(*batch, strict=True)
            _append(path, "regions", shapes, fields(np.array(numbers) - 1), like)


def write_points(
    path: Path,
    rows: np.ndarray,
    columns: np.ndarray,
    fields: Mapping[str, np.ndarray],
    like: ImageFile,
) -> None:
    """At the centres of these pixels."""
    with _writing():
        _append(path, "points", shapely.points(columns + 0.5, rows + 0.5), fields, like)


@contextmanager
def _writing() -> Iterator[None]:
    # A GeoPackage holds the time of its writing, unless it is told one.
    before = pyogrio.get_gdal_config_option("OGR_CURRENT_DATE")
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": "2000-01-01T00:00:00.000Z"})
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (RuntimeError, rasterio.errors.RasterioError) as error:
        raise OSError(errno.EIO, f"The GeoPackage could not be written ({error})") from None
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": before})


def _append(
    path: Path, layer: str, shapes: Any, fields: Mapping[str, np.ndarray], like: ImageFile
) -> None:
    """The shapes are in pixels."""
    crs, transform = like.geometry.crs, like.geometry.transform or _BELOW_THE_AXIS
    placed = shapely.transform(shapes, lambda *xy: transform @ xy, interleaved=False)
    pyogrio.raw.write(
        str(path.absolute()),
        shapely.to_wkb(placed),
        list(fields.values()),
        list(fields),
        layer=layer,
        driver="GPKG",
        geometry_type=shapes[0].geom_type,
        crs=crs.wkt if crs else None,
        append=path.exists(),
        dataset_options={"VERSION": "1.2"},
    )


def _traced(
    tiles: Iterable[tuple[Window, np.ndarray]], shape: tuple[int, ...], folder: Path
) -> Iterator[tuple[Any, int]]:
    """GDAL holds all that it traces at once, so only regions at a tile's edge wait for the end."""

    def trace(source: Any, **options: Any) -> Iterator[tuple[Any, int]]:
        for outline, number in rasterio.features.shapes(source, **options):
            if number:
                yield (
                    shapely.Polygon(outline["coordinates"][0], outline["coordinates"][1:]),
                    int(number),
                )

    profile = {"height": shape[0], "width": shape[1], "count": 1, "dtype": "int32", "tiled": True}
    profile |= {"compress": "zstd", "zstd_level": 1, "bigtiff": "yes"}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with rasterio.open(path := Path(scratch, "ids.tif").absolute(), "w", **profile) as file:
            for window, ids in tiles:
                at_edge = np.isin(ids, np.r_[ids[0], ids[-1], ids[:, 0], ids[:, -1]])
                file.write(ids * at_edge, 1, window=rasterio.windows.Window.from_slices(*window))
                corner = Affine.translation(window[1].start, window[0].start)
                yield from trace(ids, mask=~at_edge, transform=corner)
        with rasterio.open(path) as file:
            yield from trace(rasterio.band(file, 1))
