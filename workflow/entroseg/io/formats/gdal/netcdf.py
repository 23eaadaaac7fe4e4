"""What NetCDF needs beyond other rasters: GDAL flattens its time and depth into bands."""

import re
import warnings
from pathlib import Path
from typing import Any

import rasterio

from entroseg.dataarray import axis_of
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


def options_for(name: str) -> dict[str, Any]:
    """GDAL turns a variable upside down unless coordinates say which way is up."""
    with opened(name) as dataset:
        return {"GDAL_NETCDF_BOTTOMUP": "NO"} if dataset.transform.is_identity else {}


def outer_axes(dataset: Any) -> tuple[str, tuple[int, ...]] | None:
    """The letters and lengths of the dimensions before the rows and columns."""
    tags = dataset.tags()
    if dataset.driver != "netCDF" or "NETCDF_DIM_EXTRA" not in tags:
        return None
    letters, lengths = "", []
    for name in tags["NETCDF_DIM_EXTRA"].strip("{}").split(","):
        attributes = {key: tags.get(f"{name}#{key}") for key in ("axis", "units", "standard_name")}
        letter = axis_of(name, attributes)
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
