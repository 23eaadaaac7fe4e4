"""Images and label maps that are in memory, as TIFF or NIfTI files."""

import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np

from entroseg.classes.table import ClassTable
from entroseg.errors import InputError
from entroseg.io.atomic import atomic_file
from entroseg.io.image_file import ImageFile
from entroseg.io.result_folder import derived_from
from entroseg.io.stored import SIGNATURE
from entroseg.io.write import Maps, write_maps
from entroseg.source import ArraySource

_VIEWABLE = (np.uint8, np.uint16, np.int16)


def check_name(path: Path, like: ImageFile) -> None:
    """The name must suit the image, and may replace only a file that a stage wrote."""
    if like.geometry.kind == "medical" and not _is_nifti(path):
        raise InputError(
            f"{path}: the name must end in .nii.gz, which keeps a medical image's orientation."
        )
    if like.geometry.kind != "medical" and path.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{path}: this command writes TIFF, so the name must end in .tif.")
    if path.exists() and path.stat().st_size and not _is_ours(path):
        raise InputError(f"{path} is not a file that entroseg wrote. Choose another name.")


def write_image(path: Path, bands: np.ndarray, mask: np.ndarray | None, like: ImageFile) -> None:
    """(bands, *shape) pixels on the grid of `like`. Under a mask they become floats, and NaN."""
    if mask is not None:
        bands = np.where(mask, bands, np.float32("nan"))
    bands = bands.astype(bands.dtype if bands.dtype in _VIEWABLE else "<f4")
    planes = [ArraySource(band[None]) for band in bands]
    _write(path, Maps(planes, None, like.band_names, bands.dtype.str), like)


def write_labels(path: Path, labels: np.ndarray, like: ImageFile) -> None:
    """Labels from 1, with 0 outside the mask, on the grid of `like`."""
    _write(path, Maps([ArraySource(labels[None].astype(np.uint8))], ClassTable()), like)


def _is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(".nii.gz")


def _is_ours(path: Path) -> bool:
    import tifffile

    with suppress(OSError, ValueError, EOFError):
        if _is_nifti(path):
            with gzip.open(path) as file:
                return SIGNATURE.encode() in file.read(540)
        with tifffile.TiffFile(path) as tiff:
            return tiff.pages.first.software.startswith(SIGNATURE)
    return False


def _write(path: Path, maps: Maps, like: ImageFile) -> None:
    with atomic_file(path) as draft:
        write_maps(draft, maps, like)
        for stale in derived_from(path):
            stale.unlink(missing_ok=True)
        # GDAL keeps here what a GeoTIFF's tags cannot hold.
        if (sidecar := Path(f"{draft}.aux.xml")).exists():
            sidecar.replace(f"{path}.aux.xml")
