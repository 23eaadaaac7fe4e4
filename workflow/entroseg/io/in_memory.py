"""An array, an xarray or what `read_image` returns, with the header that a file would have."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.errors import InputError
from entroseg.io.assembly.grids import Grid, aligned
from entroseg.io.formats.variables import on_map
from entroseg.io.geometry import Geometry
from entroseg.io.image_file import ImageFile
from entroseg.io.inputs import OpenedInputs
from entroseg.io.read import Image
from entroseg.io.stored import Stored
from entroseg.io.windows import Scratch
from entroseg.source import Turn, as_source, whole


def open_array(
    image: Any, mask: Any, channel_axis: int | None, spacing: Sequence[float] | float | None
) -> OpenedInputs:
    """An xarray on a map is turned north up, as a file is. The inputs' `turn` undoes that."""
    if isinstance(image, Image):
        # With a spacing, a thin volume is not mistaken for a picture in colour.
        pixels, inside = image.pixels, image.mask
        if image.gaps is not None and image.gaps.shape == pixels.shape:
            pixels, inside = np.ma.MaskedArray(pixels, image.gaps), inside | image.gaps.any(axis=-1)
        source = as_source(pixels, mask, image.channel_axis, 1 if spacing is None else spacing)
        inside = inside if source.mask is None else inside & source.mask
        source, header = replace(source, mask=inside), image
    else:
        source = as_source(image, mask, channel_axis, spacing)
        header = Image(
            source.bands, source.bands, 0, source.spacing, None, Geometry(kind="picture"), []
        )
    letters, turn = header.axes or "ZYX"[-len(source.shape) :], Turn()
    stored = Stored(
        format=header.format,
        axes="C" + letters,
        shape=source.bands.shape,
        dtype=source.bands.dtype,
        read=source.bands.__getitem__,
        geometry=header.geometry,
        spacing=dict(zip(letters, header.spacing or (), strict=False)),
        unit=header.unit,
        band_names=header.band_names or (),
        notes=list(header.notes),
    )
    if labelled := source.coordinates:
        stored.band_names, stored.unit = labelled.band_names, labelled.unit
        if labelled.place and labelled.place.transform:
            stored.axes, stored.spacing = "C" + labelled.axes, {}
            stored.set_sizes(labelled.sizes)
        stored, turn = on_map(stored, labelled.place)
        turned = source.mask if source.mask is None else turn.applied(source.mask)
        source = replace(source, bands=turn.applied(source.bands), mask=turned)
    file = ImageFile(Path("the image"), stored, scratch := Scratch())
    file.keep_all_bands()
    file.notes = stored.notes
    if spacing is not None and source.spacing:
        file.set_spacing(turn.of(source.spacing), None)
    inputs = OpenedInputs(file, scratch, replace(source, spacing=file.spacing))
    inputs.turn = turn
    inputs.files.origins = [*header.files, *(labelled.files if labelled else ())]
    return inputs


def on_grid_of(image: ImageFile, array: Any, role: str) -> np.ndarray:
    """An xarray of labels in the order of a file's pixels, and masked where it is missing."""
    given = open_array(array, None, None, None)
    theirs, ours = Grid.of(given.image), Grid.of(image)
    if (source := aligned(given.source, theirs, ours)) is None:
        raise InputError(f"`{role}` has {theirs}, and the image has {ours}.")
    values, known = source.read(whole(image.shape))
    return np.ma.MaskedArray(values[0], known is not None and ~known)
