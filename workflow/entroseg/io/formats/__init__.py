"""One module for each format, and the choice among them.

Importing a format loads no decoder: its `open` does. To add one, give it the names of
`Format` and put it in `_FORMATS`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from entroseg.errors import InputError
from entroseg.io import vectors
from entroseg.io.choice import Choice
from entroseg.io.formats import dicom, gdal, netcdf, nifti, npy, picture, tiff, zarr
from entroseg.io.names import in_natural_order
from entroseg.io.result_folder import result_files

if TYPE_CHECKING:
    from entroseg.io.stored import Stored


class Format(Protocol):
    """A format in which maps are saved also has a `writer` module: see `io/write.py`."""

    SUFFIXES: tuple[str, ...]
    """The endings by which a batch takes a file for an image."""

    def matches(self, path: Path, head: bytes) -> bool:
        """Whether the file is of this format. `head` is its first bytes, or none for a folder."""

    def files(self, path: Path) -> list[Path]:
        """Every file whose content decides what is read."""

    def open(self, path: Path, choice: Choice) -> "Stored":
        """Read the header."""


# DICOM's preamble may hold a TIFF header. GDAL tries whatever is left.
_FORMATS: tuple[Format, ...] = (zarr, dicom, picture, tiff, npy, nifti, netcdf, gdal)
SUFFIXES = tuple(suffix for each in _FORMATS for suffix in each.SUFFIXES)


def format_of(path: Path) -> Format | None:
    """By content, since files get renamed. None for a folder of separate image files."""
    head = b""
    if not path.is_dir():
        if path.exists() and not path.is_file():
            raise InputError("this is not a regular file.")
        with path.open("rb") as file:
            if not (head := file.read(256)):
                raise InputError("the file is empty.")
    return next((each for each in _FORMATS if each.matches(path, head)), None)


def open_stored(path: Path, choice: Choice) -> "Stored":
    if (found := format_of(path)) is None:
        raise InputError("this is a folder of images, where one image is needed.")
    stored = found.open(path, choice)
    if stored.ours:
        stored.palette, stored.nodata = None, 0
    return stored


def files_of(path: Path) -> list[Path]:
    """Every file whose content decides what is read from a file or a folder."""
    if vectors.is_vector(path):
        return vectors.files(path)
    if (found := format_of(path)) is not None:
        return found.files(path)
    files: dict[Path, None] = {}
    for image in images_in(path):
        if image not in files:
            files |= dict.fromkeys(files_of(image) if image.stat().st_size else [image])
    return list(files)


def is_image(path: Path) -> bool:
    """Whether an entry of a folder is meant as an image. Hidden files and sidecars are not."""
    if path.name.startswith("."):
        return False
    if not path.is_file():
        return zarr.is_store(path)
    return path.name.lower().endswith(SUFFIXES) or gdal.has_header(path) or dicom.is_dicom(path)


def images_in(folder: Path) -> list[Path]:
    """In natural order, without our results. A link to nothing counts, so that it is reported."""

    def is_broken(path: Path) -> bool:
        return path.name.lower().endswith(SUFFIXES) and path.name[0] != "." and not path.exists()

    ours = result_files(folder)
    entries = (path for path in folder.iterdir() if path.name not in ours)
    return in_natural_order(path for path in entries if is_image(path) or is_broken(path))


def dicom_series(folder: Path) -> list[list[Path]]:
    """The DICOM images that lie directly in a folder, grouped by series."""
    return dicom.series_in(folder)
