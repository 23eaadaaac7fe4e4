"""Whatever GDAL opens locally, and the sidecars that it finds beside a picture or a TIFF."""

import os
import re
import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.io.choice import Choice

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = (
    *(".jp2", ".j2k", ".j2c", ".jpx", ".vrt", ".img", ".bsq", ".bil", ".bip"),
    *(".asc", ".hgt", ".ntf", ".grb", ".grb2", ".grib", ".grib2", ".pgm", ".ppm", ".pbm"),
)
# The coarsest file times. A folder that is younger may change again and keep its time.
_TICK_NS = 2_000_000_000


def matches(path: Path, head: bytes) -> bool:
    return bool(head) or (path / "hdr.adf").is_file()


def files(path: Path) -> list[Path]:
    from entroseg.io.formats.gdal.offline import files_behind

    return files_behind(path)


def open(path: Path, choice: Choice) -> "Stored":
    from entroseg.io.formats.gdal.reader import read_header

    return read_header(path, choice)


def has_header(path: Path) -> bool:
    """Whether the file is the pixels of ENVI or its kin, which may have any suffix or none."""
    names = {path.name + ".hdr"}
    if path.suffix.lower() in (".dat", ".raw", ".bin", ".flt", ".envi"):
        names.add(path.stem + ".hdr")
    return not {*map(str.lower, names)}.isdisjoint(map(str.lower, neighbours(path)))


def with_sidecars(path: Path) -> list[Path]:
    """GDAL is slow to load, so it is asked only where a file lies that could be a sidecar."""
    return files(path) if neighbours(path) else [path]


def neighbours(path: Path) -> list[str]:
    """The files beside `path` that are named after it, or hold RPCs, and are no images."""
    folder = path.absolute().parent
    try:
        changed = folder.stat().st_mtime_ns
        settled = time.time_ns() - changed > _TICK_NS
        others = (_other_files if settled else _other_files.__wrapped__)(folder, changed)
    except OSError:
        return []
    names = [*others.get(path.stem.lower(), ()), *others.get("rpc", ())]
    return [name for name in names if name != path.name]


@lru_cache(64)
def _other_files(folder: Path, changed: int) -> dict[str, list[str]]:
    """By each beginning of their names that ends before a dot or an underscore."""
    from entroseg.io import formats

    by_stem: dict[str, list[str]] = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if not (name := entry.name.lower()).endswith(formats.SUFFIXES) and entry.is_file():
                for mark in re.finditer("[._]", name):
                    by_stem.setdefault(name[: mark.start()], []).append(entry.name)
    return by_stem
