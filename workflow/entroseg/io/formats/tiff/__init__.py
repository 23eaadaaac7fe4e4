"""TIFF, with GeoTIFF, OME, ImageJ, BigTIFF, stacks and the pages of a scan."""

from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.io.choice import Choice
from entroseg.io.formats import gdal

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = (".tif", ".tiff", ".btf", ".tf8", ".svs", ".qptiff", ".scn", ".lsm")


def matches(path: Path, head: bytes) -> bool:
    return head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def files(path: Path) -> list[Path]:
    if ".ome." not in path.name.lower():
        return gdal.with_sidecars(path)
    from entroseg.io.formats.tiff.reader import ome_files

    return list(dict.fromkeys([*gdal.with_sidecars(path), *ome_files(path)]))


def open(path: Path, choice: Choice) -> "Stored":
    from entroseg.io.formats.tiff.reader import read_header

    return read_header(path, choice)
