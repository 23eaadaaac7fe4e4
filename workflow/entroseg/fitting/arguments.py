"""The library's arguments, be they arrays or files, as opened inputs."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from entroseg.cf import masked
from entroseg.dataarray import is_labelled
from entroseg.errors import InputError
from entroseg.io.in_memory import on_grid_of, open_array
from entroseg.io.inputs import OpenedInputs
from entroseg.io.read import Image, open_image
from entroseg.io.windows import Scratch
from entroseg.models.potts import Spacing
from entroseg.source import as_source

FileName = str | PathLike[str]
MapLike = ArrayLike | FileName
ImageLike = MapLike | Sequence[FileName] | Image

# A result holds a file up to this size in memory, and so outlives it.
_LOADED_BYTES = 256 << 20


def open_arguments(
    image: Any,
    mask: Any,
    channel_axis: Any,
    spacing: Spacing,
    zones: Any,
    class_field: str | None,
) -> OpenedInputs:
    paths = list(image) if isinstance(image, list | tuple) else [image]
    is_file, scratch = bool(paths) and _is_path(paths[0]), Scratch()
    if (is_file or isinstance(image, Image)) and channel_axis is not None:
        raise InputError("A file says which axis holds its bands, so leave `channel_axis` out.")
    if is_file:
        steps = None if spacing is None else np.ravel(spacing).tolist()
        inputs = OpenedInputs(open_image(paths, spacing=steps, scratch=scratch), scratch)
        inputs.name_image([Path(path) for path in paths], {"spacing": steps})
    else:
        is_plain = not _is_path(mask) and (is_labelled(image) or not is_labelled(mask))
        array_mask, mask = (mask, None) if is_plain else (None, mask)
        inputs = open_array(image, array_mask, channel_axis, spacing)
    inputs.loaded_bytes = _LOADED_BYTES
    if is_labelled(mask):
        mask = np.ma.filled(on_grid_of(inputs.image, mask, "mask"), 0)
    if is_labelled(zones) and not inputs.coordinates:
        zones = on_grid_of(inputs.image, zones, "zones")
    if mask is not None:
        inputs.add_mask(Path(mask) if _is_path(mask) else np.array(mask, bool))
    if _is_path(zones):
        inputs.add_zones(Path(zones), field=class_field)
    elif zones is not None:
        if inputs.coordinates and is_labelled(zones):
            zones = inputs.coordinates.arrange(zones, "zones")
            zones = masked(zones.values, zones.attrs)
        zones = np.array(zones, subok=True)
        fits = zones.ndim == len(inputs.source.shape)
        inputs.add_zones(as_source(inputs.turn.applied(zones) if fits else zones, spacing=1))
    return inputs


def _is_path(given: Any) -> bool:
    return isinstance(given, str | PathLike)
