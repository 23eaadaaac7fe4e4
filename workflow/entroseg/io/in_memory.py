"""An array, an xarray or what `read_image` returns, with the header that a file would have."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from entroseg.io.geometry import Geometry
from entroseg.io.image_file import ImageFile
from entroseg.io.read import Image
from entroseg.io.stored import Stored
from entroseg.io.windows import Scratch
from entroseg.source import ArraySource, as_source


def open_array(
    image: Any, mask: Any, channel_axis: int | None, spacing: Sequence[float] | float | None
) -> tuple[ImageFile, ArraySource]:
    """The header, and the pixels."""
    if isinstance(image, Image):
        steps = image.spacing if spacing is None else spacing
        # With a spacing, a thin volume is not mistaken for a picture in colour.
        source = as_source(image.pixels, mask, image.channel_axis, 1 if steps is None else steps)
        inside = image.mask if source.mask is None else image.mask & source.mask
        source = replace(source, mask=inside, spacing=None if steps is None else source.spacing)
        ground = image.geometry.ground if spacing is None else None
        header = replace(image, geometry=replace(image.geometry, ground=ground))
    else:
        source = as_source(image, mask, channel_axis, spacing)
        header = Image(source.bands, source.bands, 0, None, None, Geometry(kind="picture"), [])
    return array_file(source, header), source


def array_file(source: ArraySource, header: Image) -> ImageFile:
    letters = header.axes or "ZYX"[-len(source.shape) :]
    stored = Stored(
        format=header.format,
        axes="C" + letters,
        shape=source.bands.shape,
        dtype=source.bands.dtype,
        read=source.bands.__getitem__,
        geometry=replace(header.geometry, pyramid=None),
        spacing=dict(zip(letters, source.spacing or (), strict=False)),
        unit=header.unit,
        band_names=header.band_names or (),
    )
    file = ImageFile(Path("the image"), stored, Scratch())
    file.keep_all_bands()
    file.notes = list(header.notes)
    return file
