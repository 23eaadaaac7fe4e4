"""Images from files: whole, or to be read by window."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.assembly.opening import Reading, open_paths
from entroseg.io.formats import files_of
from entroseg.io.geometry import Geometry
from entroseg.io.image_file import ImageFile
from entroseg.io.label_file import LabelFile
from entroseg.io.stored import blamed_on
from entroseg.io.windows import SCRATCH_MEMORY, Scratch
from entroseg.memory import available_memory
from entroseg.source import Source
from entroseg.tiles import tiles


@dataclass(frozen=True)
class Image:
    """A file's pixels, with all that `segment` needs to know of them."""

    pixels: np.ndarray
    """Bands, if there are several, are the last axis."""
    mask: np.ndarray
    """True where pixels count: not nodata, transparent, NaN or infinite."""
    channel_axis: int | None
    spacing: tuple[float, ...] | None
    unit: str | None
    geometry: Geometry
    notes: list[str]
    """How the file was read, in sentences."""
    band_names: tuple[str, ...] | None = None
    axes: str | None = None
    """The spatial axes in order, such as YX, or XYZ for NIfTI."""
    format: str = "array"
    files: tuple[Path, ...] = ()
    """What it was read from. Saving a result never replaces these."""
    gaps: np.ndarray | None = None
    """In the shape of `pixels`: the bands that a pixel lacks while it has others, if any does."""


def open_image(
    path: str | Path | Sequence[str | Path],
    *,
    bands: Sequence[int | str] | None = None,
    subimage: int | str | None = None,
    frame: int | None = None,
    axes: str | None = None,
    nodata: float | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    mosaic: bool | None = None,
    scratch: Scratch | None = None,
) -> ImageFile:
    """Open a file, a folder of slices or bands, or a list of band files, by their headers.

    The options are those of `read_image`. With `mosaic`, the files are tiles of one map.
    """
    paths = [Path(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not paths:
        raise InputError("The list of band files is empty.")
    volume = spacing is not None and len(spacing) == 3
    reading = Reading(
        bands=bands, subimage=subimage, frame=frame, axes=axes, nodata=nodata, volume=volume
    )
    opened = open_paths(paths, replace(reading, mosaic=bool(mosaic)), scratch or Scratch())
    with blamed_on(opened.path):
        opened.set_spacing(spacing, unit)
    return opened


def read_image(
    path: str | Path | Sequence[str | Path],
    *,
    bands: Sequence[int | str] | None = None,
    subimage: int | str | None = None,
    frame: int | None = None,
    axes: str | None = None,
    nodata: float | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
) -> Image:
    """Read a whole image, with its mask and geometry.

    Parameters
    ----------
    path
        A file, a folder of slices or bands, or a list of band files.
    bands, subimage, frame
        Which to read, counted from 1. Bands and subimages may be named.
    axes
        A letter for each stored axis, such as "CYX".
    nodata
        One more value that marks missing pixels.
    spacing, unit
        The pixel's size along each axis and its unit, in place of the file's.

    Returns
    -------
    Image
        Its `pixels` are ([Z,] Y, X), with the bands last if there are several.

    Examples
    --------
    >>> import entroseg, skimage.data, skimage.io
    >>> skimage.io.imsave("cat.png", skimage.data.chelsea())
    >>> entroseg.read_image("cat.png", bands=[3, 1]).pixels.shape
    (300, 451, 2)
    """
    chosen: dict[str, Any] = {"bands": bands, "subimage": subimage, "frame": frame, "axes": axes}
    image = open_image(path, nodata=nodata, spacing=spacing, unit=unit, **chosen)
    paths = [path] if isinstance(path, str | os.PathLike) else path
    files = (file.absolute() for each in paths for file in files_of(Path(each)))
    return replace(_load(image, image), files=tuple(files))


def read_labels(
    path: str | Path,
    *,
    subimage: int | str | None = None,
    frame: int | None = None,
    axes: str | None = None,
) -> Image:
    """Read a label map: a palette's indices stay integers, and a colour becomes 0xRRGGBB."""
    labels = LabelFile(Path(path), Scratch(), subimage=subimage, frame=frame, axes=axes)
    return _load(labels, labels.file)


def _load(source: Source, file: ImageFile) -> Image:
    needed = math.prod(file.shape) * (file.max_bands * file.dtype.itemsize + 1)
    if needed > SCRATCH_MEMORY and needed > available_memory():
        raise InputError(
            f"{file.path}: its pixels need {needed >> 20:,} MiB, which is more than is free. "
            "`entroseg segment` and `open_image` read it a window at a time."
        )
    pixels, mask = np.empty(0), np.empty(source.shape, bool)
    gaps = None
    for window in tiles(source.shape, bands=file.max_bands):
        part, counted = source.read(window)
        if counted is not None and len(part) > 1:
            known = file.read_bands(window)[1]
            if known is not None and (lacking := ~known & known.any(axis=0)).any():
                gaps = np.zeros((*source.shape, len(part)), bool) if gaps is None else gaps
                gaps[window] = np.moveaxis(lacking, 0, -1)
        if not pixels.size:
            pixels = np.empty((*source.shape, len(part)), part.dtype)
        pixels[window], mask[window] = np.moveaxis(part, 0, -1), counted is None or counted
    several, own = source.n_bands > 1, file.spacing == file.own_spacing
    return Image(
        pixels if several else pixels[..., 0],
        mask,
        -1 if several else None,
        file.spacing,
        file.unit,
        file.geometry if own else replace(file.geometry, ground=None, pyramid=None),
        file.notes,
        file.band_names,
        file.letters,
        file.stored.format,
        gaps=gaps,
    )
