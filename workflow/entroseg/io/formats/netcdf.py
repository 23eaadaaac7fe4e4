"""NetCDF through xarray and libnetcdf. Plain HDF5 of up to three axes is left to GDAL."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from entroseg.io.choice import Choice
from entroseg.io.formats import gdal

if TYPE_CHECKING:
    from entroseg.io.stored import Stored

SUFFIXES: tuple[str, ...] = (".nc", ".nc4")
_lock = threading.Lock()


def matches(path: Path, head: bytes) -> bool:
    return head.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"))


def files(path: Path) -> list[Path]:
    return [path]


def open(path: Path, choice: Choice) -> "Stored":
    import numpy as np
    import xarray
    from netCDF4 import Dataset
    from scipy.io import netcdf_file

    from entroseg.cf import UNDECODED, images_of
    from entroseg.io.formats.variables import stored_variable
    from entroseg.io.geometry import Geometry

    @contextmanager
    def in_use() -> Iterator[None]:
        """xarray reopens the file on demand. While it is open, nobody can replace it."""
        with _lock:
            try:
                yield
            finally:
                manager.close()

    def groups_in(group: Any) -> Iterator[tuple[str, Any]]:
        store = xarray.backends.NetCDF4DataStore(manager, group.path, "r")
        yield group.path, xarray.open_dataset(store, **UNDECODED)
        for inner in group.groups.values():
            yield from groups_in(inner)

    opener: Any = Dataset
    manager, images = xarray.backends.CachingFileManager(opener, path.absolute(), mode="r"), {}
    with in_use(), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        if file.read(4) in (b"CDF\x01", b"CDF\x02"):
            netcdf_file(path, mmap=True).close()  # It objects to a cut file. libnetcdf pads one.
        with suppress(OSError):
            images = images_of(dict(groups_in(manager.acquire())))
        if any("phony_dim" not in str(each.dims) or each.ndim > 3 for each in images.values()):
            scene = choice.pick(list(images), "variable")
            image, fetch = list(images.values())[scene.index], in_use()(np.asarray)
            stored = stored_variable(image, "NetCDF", Geometry(kind="raster"), fetch)
            if all("phony_dim" in dim for dim in image.dims):  # A bare array, as in .npy.
                stored.axes, stored.doubt = "?" * image.ndim, None
            return replace(stored, scene=scene)
    return gdal.open(path, choice)
