"""Images and label maps that are in memory, as TIFF or NIfTI files."""

from pathlib import Path

import numpy as np

from entroseg.errors import InputError
from entroseg.io.atomic import atomic_file
from entroseg.io.image_file import ImageFile
from entroseg.legend import Legend
from entroseg.source import ArraySource

_VIEWABLE = (np.uint8, np.uint16, np.int16)


def check_name(path: Path, like: ImageFile) -> None:
    if like.geometry.kind == "medical" and not _is_nifti(path):
        raise InputError(
            f"{path}: the name must end in .nii.gz, which keeps a medical image's orientation."
        )
    if like.geometry.kind != "medical" and path.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{path}: this command writes TIFF, so the name must end in .tif.")


def write_image(path: Path, bands: np.ndarray, mask: np.ndarray | None, like: ImageFile) -> None:
    """(bands, *shape) pixels on the grid of `like`. Under a mask they become floats, and NaN."""
    if mask is not None:
        bands = np.where(mask, bands, np.float32("nan"))
    _write(path, bands.astype(bands.dtype if bands.dtype in _VIEWABLE else "<f4"), like, False)


def write_labels(path: Path, labels: np.ndarray, like: ImageFile) -> None:
    """Labels from 1, with 0 outside the mask, on the grid of `like`."""
    _write(path, labels[None].astype(np.uint8), like, True)


def _is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(".nii.gz")


def _write(path: Path, bands: np.ndarray, like: ImageFile, labels: bool) -> None:
    if _is_nifti(path):
        from entroseg.io.formats.nifti.writer import write_maps
    else:
        from entroseg.io.formats.tiff.writer import write_maps

    maps = [ArraySource(band[None]) for band in bands]
    with atomic_file(path) as draft:
        write_maps(draft, maps, like, Legend() if labels else None, dtype=bands.dtype.str)
        # GDAL keeps here what a GeoTIFF's tags cannot hold.
        if (sidecar := Path(f"{draft}.aux.xml")).exists():
            sidecar.replace(f"{path}.aux.xml")
