"""GDAL with no network and no code, and the files that it reads for an image.

A VRT's sources are checked first, for a clear message. But GDAL also follows names in sidecars and
in other formats, so its means of reaching an address are switched off while we call it.
"""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.io import DatasetReader

from entroseg.errors import InputError
from entroseg.io.formats.gdal import has_header, neighbours

# A file may be placed by control points alone, or not at all.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="(entroseg|rasterio)")

_DEAD_PROXY = "offline://offline"  # curl fails on the scheme, before it looks up any host.
_ENVIRONMENT = {
    **dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), _DEAD_PROXY),
    **dict.fromkeys(("no_proxy", "NO_PROXY"), ""),
}
_OPTIONS = {
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": _DEAD_PROXY,
    "GDAL_HTTPS_PROXY": _DEAD_PROXY,
    "GDAL_HTTP_MAX_RETRY": "0",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,  # That path does not notice a truncated file.
    "GDAL_NUM_THREADS": "1",
}
# Services, and catalogues whose sources GDAL does not list, so that a rerun would miss an edit.
_NOT_LOCAL = {
    *("DAAS", "EEDA", "EEDAI", "HTTP", "NGW", "OGCAPI", "PLMOSAIC", "PLSCENES", "PostGISRaster"),
    *("WCS", "WMS", "WMTS", "GDALG", "GTI", "KMLSUPEROVERLAY", "STACIT", "STACTA"),
}
_UNLISTED = ("ILWIS", "MRF")  # These leave the files of their pixels out of their lists.
_ADDRESS = re.compile(r"://|^\W*/vsi|^//|^\\\\", re.IGNORECASE)
_SUBDATASET = re.compile(r'(?:NETCDF|HDF5):"?(.+?)"?:[^:]+|GTIFF_DIR:\d+:(.+)', re.IGNORECASE)
_MOST_NESTED = 16


class _CurlSwitch:
    """Turns curl off through the C environment, which Python's own clients do not read.

    GDAL's settings do not reach libnetcdf, and curl spares the hosts of `no_proxy` any proxy.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                for name, value in _ENVIRONMENT.items():
                    os.putenv(name, value)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            for name in () if self._users else _ENVIRONMENT:
                if name in os.environ:
                    os.putenv(name, os.environ[name])
                else:
                    os.unsetenv(name)


curl_off = _CurlSwitch()


@contextmanager
def opened(name: str, **options: Any) -> Iterator[Any]:
    """The data set that GDAL knows by `name`. `options` are settings of GDAL's."""
    with (
        curl_off,
        rasterio.Env(**_OPTIONS, **options),
        DatasetReader(name, driver=_local_drivers()) as dataset,
    ):
        yield dataset


def checked_name(path: Path) -> str:
    """GDAL's name for a file, once it and its sidecars are known to name only local files."""
    for file in (path, *map(path.with_name, neighbours(path))):
        _vrt_sources(file)
    if path.suffix.lower() == ".hdr":
        stem = path.name[:-4]
        beside = [each for each in sorted(path.parent.iterdir()) if stem in (each.name, each.stem)]
        path = next((each for each in beside if each.is_file() and _holds_pixels(each)), path)
    # Absolute, so that a name such as `zip:a.tif` is not taken for an address.
    return str(path.absolute())


def files_behind(path: Path) -> list[Path]:
    """The file, then its sidecars and sources and theirs, as GDAL lists them."""
    found, sources = {path.absolute(): path}, set(_vrt_sources(path))
    for file in (path, *sorted(sources)):
        names = [file]
        if file == path or neighbours(file):
            # Whoever reads the image reports a damaged one.
            with suppress(RasterioIOError), opened(checked_name(file)) as dataset:
                names += dataset.files
                if dataset.driver in _UNLISTED:
                    names += map(file.with_name, sorted(neighbours(file)))
        for name in names:
            found.setdefault(Path(name).absolute(), Path(name))
    return [file for file in found.values() if file.is_file()]


def _holds_pixels(path: Path) -> bool:
    return has_header(path) or path.suffix.lower() in (".img", ".bsq", ".bil", ".bip")


@cache
def _local_drivers() -> list[str]:
    with rasterio.Env() as env:
        return sorted(set(env.drivers()) - _NOT_LOCAL)


def _vrt_sources(path: Path, parents: tuple[Path, ...] = ()) -> list[Path]:
    """The files that a VRT reads, through any other VRTs. None for another kind of file."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return []
    with path.open("rb") as file:
        if b"<VRTDataset" not in file.read(1024):
            return []
    if path.resolve() in parents or len(parents) >= _MOST_NESTED:
        raise InputError(f"{path.name} is its own source, or lies over {_MOST_NESTED} VRTs deep.")
    sources: dict[Path, None] = {}
    for element in ElementTree.parse(path).iter():
        attributes = {key.lower(): value for key, value in element.attrib.items()}
        for key, text in {**attributes, element.tag.lower(): (element.text or "").strip()}.items():
            if key == "pixelfunctionlanguage" and text.lower() == "python":
                raise InputError(f"{path.name} holds Python code, which is never run.")
            if key in ("sourcefilename", "sourcedataset", "dempath"):
                relative = attributes.get("relativetovrt", "0") != "0"
                sources[_local_file(text, path, relative)] = None
    inner = (_vrt_sources(source, (*parents, path.resolve())) for source in sources)
    return list(dict.fromkeys([*sources, *(file for files in inner for file in files)]))


def _local_file(text: str, vrt: Path, relative: bool) -> Path:
    part = _SUBDATASET.fullmatch(text)
    name = part[1] or part[2] if part else text
    if _ADDRESS.search(name) or "<" in name:
        raise InputError(
            f"{vrt.name} refers to {text[:200]}, and only local files are read. "
            "Download or unpack it first."
        )
    source = vrt.resolve().parent / name if relative else Path(name)
    if not source.is_file():
        raise InputError(f"{vrt.name} needs {source}, and there is no such file.")
    return source.absolute()
