"""Maps as OME-Zarr, with the axes and levels of their image, so that viewers lay them over it."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from entroseg.compiled.threads import map_threads
from entroseg.io.assembly.views import Thinned
from entroseg.io.geometry import Pyramid
from entroseg.io.image_file import ImageFile
from entroseg.io.stored import SIGNATURE
from entroseg.io.write import Maps
from entroseg.source import Source, Window
from entroseg.tiles import tiles

_CHUNK = {2: 1024, 3: 128}
_KINDS = {"T": "time", "C": "channel"}
_UNITS = {"Å": "angstrom", "nm": "nanometer", "um": "micrometer", "mm": "millimeter", "m": "meter"}


def write(path: Path, given: Maps, like: ImageFile) -> None:
    """Several maps are channels. Zarr 2 gets OME-Zarr 0.4, and Zarr 3 gets 0.5."""
    maps, legend = given[:2]
    labels = legend is not None
    version, pyramid = like.geometry.zarr_format, _pyramid(like, len(maps))
    group = zarr.create_group(LocalStore(path), zarr_format=version)
    space = _space(pyramid.letters, like)
    options: dict[str, Any] = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
    if version == 3:
        options = {"dimension_names": [axis["name"] for axis in pyramid.axes]}
    found: set[int] = set()
    for level, shape in enumerate(pyramid.shapes):
        side = _CHUNK[len(like.shape)]
        array = group.create_array(
            str(level),
            shape=shape,
            chunks=tuple(min(side, n) if at in space else 1 for at, n in enumerate(shape)),
            dtype=given.dtype,
            fill_value=0 if labels or given.numbered else math.nan,
            **options,
        )
        for channel, source in enumerate(maps):
            found |= _fill(array, channel, source, like, pyramid.letters, labels and not level)

    levels = zip(pyramid.scales.tolist(), pyramid.translations.tolist(), strict=True)
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {"type": "scale", "scale": scale},
                {"type": "translation", "translation": translation},
            ],
        }
        for level, (scale, translation) in enumerate(levels)
    ]
    old = {"version": "0.4"} if version == 2 else {}
    ome: dict[str, Any] = {
        "multiscales": [{"name": SIGNATURE, "axes": pyramid.axes, "datasets": datasets, **old}]
    }
    if given.numbered:
        ome["image-label"] = old
    if legend is not None:
        colours = [
            {"label-value": label, "rgba": [*legend.palette[label].tolist(), 255]}
            for label in sorted(found - {0})
        ]
        ome["image-label"] = {"colors": colours, **old}
        if any(legend.names.values()):  # Validators want the same labels in both lists.
            ome["image-label"]["properties"] = [
                {"label-value": label, "name": legend.names.get(label) or str(label)}
                for label in sorted(found - {0})
            ]
    group.attrs.update(ome if version == 2 else {"ome": {"version": "0.5", **ome}})


def _pyramid(like: ImageFile, channels: int) -> Pyramid:
    """The image's own levels, or one if it has none. A spacing that the user gave scales them."""
    given = like.geometry.pyramid
    if given is None:
        letters = "ZYX"[-len(like.shape) :]
        axes = [{"name": letter.lower(), "type": "space"} for letter in letters]
        ones = np.ones((1, len(letters)))
        given = Pyramid(axes, letters, [like.shape], ones, 0 * ones)
    axes, letters = [dict(axis) for axis in given.axes], given.letters
    shapes, scales = np.array(given.shapes), given.scales.copy()
    translations = given.translations.copy()
    if like.spacing and (like.spacing != like.own_spacing or given is not like.geometry.pyramid):
        for at, size in zip(_space(letters, like), like.spacing, strict=True):
            translations[:, at] *= size / scales[0, at]
            scales[:, at] *= size / scales[0, at]
            axes[at].pop("unit", None)
            axes[at] |= {"unit": _UNITS[like.unit]} if like.unit in _UNITS else {}
    if channels > 1 and "C" not in letters:
        at = letters.count("T")
        axes.insert(at, {"name": "c"})
        letters = letters[:at] + "C" + letters[at:]
        shapes, scales = np.insert(shapes, at, 1, axis=1), np.insert(scales, at, 1, axis=1)
        translations = np.insert(translations, at, 0, axis=1)
    if "C" in letters:
        shapes[:, letters.index("C")] = channels
    for axis, letter in zip(axes, letters, strict=True):
        axis.setdefault("type", _KINDS.get(letter, "space"))
    return Pyramid(axes, letters, list(map(tuple, shapes.tolist())), scales, translations)


def _space(letters: str, like: ImageFile) -> list[int]:
    return [at for at, letter in enumerate(letters) if letter in "ZYX"[-len(like.shape) :]]


def _fill(
    array: Any, channel: int, source: Source, like: ImageFile, letters: str, count: bool
) -> set[int]:
    """Write one level chunk by chunk. If asked to `count`, list the labels that it holds."""
    space = _space(letters, like)
    shape = tuple(array.shape[at] for at in space)

    def fill(window: Window) -> set[int]:
        index: list[Any] = [channel if letter == "C" else 0 for letter in letters]
        for at, part in zip(space, window, strict=True):
            index[at] = part
        array[tuple(index)] = values = Thinned(source, shape).read(window)[0][0]
        return set(np.flatnonzero(np.bincount(values.ravel())).tolist()) if count else set()

    return set().union(*map_threads(fill, tiles(shape, _CHUNK[len(shape)])))
