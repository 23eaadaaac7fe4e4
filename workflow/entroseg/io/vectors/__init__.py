"""GeoPackage, GeoJSON, shapefile and points. Importing this loads no library."""

import sqlite3
from contextlib import closing
from pathlib import Path

_SUFFIXES = (".shp", ".geojson", ".json", ".gpkg", ".csv", ".tsv", ".xlsx")
_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")


def is_vector(path: Path) -> bool:
    """A GeoPackage may hold a raster instead."""
    if path.suffix.lower() != ".gpkg" or not path.is_file():
        return path.suffix.lower() in _SUFFIXES
    address = f"{path.absolute().as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as package:
            kinds = {kind for (kind,) in package.execute("SELECT data_type FROM gpkg_contents")}
    except sqlite3.Error:
        return True  # Its reader names the fault.
    return "features" in kinds or not kinds & {"tiles", "2d-gridded-coverage"}


def files(path: Path) -> list[Path]:
    """A shapefile's parts, or a GeoPackage with the edits that an open GIS has yet to fold in."""
    suffixes = _SHAPEFILE[1:] if path.suffix.lower() == ".shp" else ()
    others = [path.with_suffix(case(end)) for end in suffixes for case in (str.lower, str.upper)]
    others.append(path.with_name(path.name + "-wal"))
    return [path, *(other for other in others if other.is_file() and other.stat().st_size)]
