"""TIFF, with GeoTIFF, OME, ImageJ, BigTIFF, stacks and the pages of a scan."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.io.choice import Choice
from entroseg.io.formats import gdal

if TYPE_CHECKING:
    from entroseg.io.image_file import ImageFile
    from entroseg.io.stored import Stored
    from entroseg.legend import Legend
    from entroseg.source import Source

SUFFIXES: tuple[str, ...] = (".tif", ".tiff", ".btf", ".tf8")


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


def write(path: Path, maps: Sequence["Source"], like: "ImageFile", legend: "Legend | None") -> None:
    from entroseg.io.formats.tiff.writer import write_maps

    write_maps(path, maps, like, legend)
