"""What NetCDF needs beyond other rasters: GDAL flattens its time and depth into bands."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from entroseg.dataarray import axis_of
from entroseg.errors import InputError
from entroseg.io.formats.gdal.offline import opened

_COORDINATES = re.compile(r".*_(bnds|bounds)|(nav_)?(lat|lon|latitude|longitude)", re.IGNORECASE)


def images_among(variables: list[str], path: Path) -> list[str]:
    """The variables that are not coordinates, once the file is known to be whole."""
    with path.open("rb") as file:
        classic = file.read(4) in (b"CDF\x01", b"CDF\x02")
    if classic:  # libnetcdf fills a truncated file with zeros, where SciPy objects.
        from scipy.io import netcdf_file

        with warnings.catch_warnings(action="ignore"):
            netcdf_file(path, mmap=True).close()
    return [name for name in variables if not _COORDINATES.fullmatch(name.rpartition(":")[2])]


def options_for(name: str, path: Path) -> dict[str, Any]:
    """GDAL turns a variable upside down unless coordinates say which way is up."""
    with opened(name) as dataset:
        if dataset.transform.is_identity:
            return {"GDAL_NETCDF_BOTTOMUP": "NO"}
        _check_not_transposed(dataset, path)
    return {}


def _check_not_transposed(dataset: Any, path: Path) -> None:
    """GDAL takes the last dimension for x, even if it is the latitude."""
    tags, t = dataset.tags(), dataset.transform
    columns = np.sort(t.c + t.a * (np.arange(dataset.width) + 0.5))
    rows = np.sort(t.f + t.e * (np.arange(dataset.height) + 0.5))
    for name in sorted({key.partition("#")[0] for key in tags if "#" in key}):
        if _axis(name, tags) == "X":
            with opened(f'NETCDF:"{path.absolute()}":{name}') as coordinate:
                values = np.sort(coordinate.read(1).ravel())
            along = [len(at) == len(values) and np.allclose(at, values) for at in (rows, columns)]
            if along == [True, False]:
                raise InputError(
                    f"its rows run along `{name}`, which GDAL would misplace. Transpose it to "
                    "(y, x), or give `entroseg.segment` the array that xarray opens."
                )


def _axis(name: str, tags: dict[str, str]) -> str:
    return axis_of(name, {key: tags.get(f"{name}#{key}") for key in ("axis", "units")})


def outer_axes(dataset: Any) -> tuple[str, tuple[int, ...]] | None:
    """The letters and lengths of the dimensions before the rows and columns."""
    tags = dataset.tags()
    if dataset.driver != "netCDF" or "NETCDF_DIM_EXTRA" not in tags:
        return None
    letters, lengths = "", []
    for name in tags["NETCDF_DIM_EXTRA"].strip("{}").split(","):
        letter = _axis(name, tags)
        letters += letter if letter in "ZCT" and letter not in letters else "?"
        if f"NETCDF_DIM_{name}_DEF" in tags:
            lengths.append(int(tags[f"NETCDF_DIM_{name}_DEF"].strip("{}").split(",")[0]))
        else:  # It has no coordinate, and each band is tagged with its place along it.
            places = {dataset.tags(band).get(f"NETCDF_DIM_{name}") for band in dataset.indexes}
            lengths.append(len(places))
    return letters, tuple(lengths)


def implied_crs(dataset: Any) -> Any:
    """By the CF conventions, coordinates in degrees east need no grid mapping."""
    if dataset.driver != "netCDF" or dataset.transform.is_identity:
        return None
    units = [value for key, value in dataset.tags().items() if key.endswith("#units")]
    east = any(re.fullmatch(r"degrees?_?(east|E)", unit) for unit in units)
    return rasterio.CRS.from_epsg(4326) if east else None
