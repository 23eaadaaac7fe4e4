"""A plane of an image and of its labels, at the size of a panel and in the colours of a screen."""

import re
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.io.image_file import ImageFile
from entroseg.source import Source, Window, whole
from entroseg.tiles import default_size, light_tiles, tiles

MISSING = (228, 222, 236)
"""The colour of pixels that do not count."""
# By their own names, and as Landsat 8 and Sentinel-2 number them.
_COLOUR_NAMES = (("red|r", "green|g", "blue|b"), ("(.*_)?b0?4", "(.*_)?b0?3", "(.*_)?b0?2"))


def shown_bands(names: Sequence[int | str], dtype: np.dtype) -> list[int]:
    """Red, green and blue: by name, or else where cameras and satellites usually have them."""
    if len(names) < 3:
        return [0]
    spelt = [str(name).lower() for name in names]
    # Landsat 4 to 7 begin at blue, and have no band beyond the eighth.
    numbered_from_blue = 3 < len(names) <= 8 and bool(re.fullmatch("(.*_)?b0?1", spelt[0]))
    for colours in _COLOUR_NAMES[: 1 if numbered_from_blue else 2]:
        found = [[at for at, name in enumerate(spelt) if re.fullmatch(c, name)] for c in colours]
        if all(found):
            return [places[0] for places in found]
    if len(names) == 3 or (len(names) == 4 and dtype == np.uint8 and not numbered_from_blue):
        return [0, 1, 2]
    return [2, 1, 0] if len(names) <= 8 else [3, 2, 1]


class Plane(NamedTuple):
    """How to show the plane across one axis, or a flat image."""

    cut: int | None
    name: str = ""
    sides: str = ""
    transposed: bool = False
    flips: tuple[int, ...] = ()

    def upright(self, values: np.ndarray) -> np.ndarray:
        """The last two axes are the plane's."""
        return np.flip(values.swapaxes(-1, -2) if self.transposed else values, self.flips)


def planes_of(image: ImageFile) -> list[Plane]:
    """A scan's are axial, coronal and sagittal, with the front or the top of the body upwards."""
    geometry, ndim, depth = image.geometry, len(image.shape), image.depth_axis
    is_nifti, matrix = geometry.nifti_header is not None, geometry.matrix(image.letters)
    if geometry.kind != "medical" or matrix is None or ndim == 2:
        cuts = [depth, *(at for at in range(3) if depth not in (None, at))]
        words = {"X": "column", "Y": "row", "Z": "slice"}
        return [
            Plane(
                cut,
                "" if cut is None else words[image.letters[cut]],
                "",
                is_nifti,
                (-2,) * is_nifti,
            )
            for cut in cuts
        ]
    # For each of right, anterior and superior, the axis of the array that is nearest to it.
    directions = matrix[:, :3] / np.linalg.norm(matrix[:, :3], axis=0)
    axes = max(permutations(range(3)), key=lambda at: abs(directions[range(3), at]).sum())
    forward, planes = directions[range(3), axes] > 0, []
    for name, cut, up, across in (("axial", 2, 1, 0), ("coronal", 1, 2, 0), ("sagittal", 0, 2, 1)):
        # DICOM is shown as radiologists see it, from the feet and from the patient's left.
        flips = (-2,) * bool(forward[up]) + (-1,) * bool(forward[across] != is_nifti)
        sides = " to ".join(("LR", "PA")[across][:: 1 if is_nifti else -1])
        planes.append(Plane(axes[cut], name, sides, axes[up] > axes[across], flips))
    return planes


def shown_plane(labels: Source, depth_axis: int | None) -> Window:
    """All of a 2-D image; of a volume, the middle slice, or one near it if that is all masked."""
    window = whole(labels.shape)
    if depth_axis is None:
        return window
    depth = labels.shape[depth_axis]
    slices = sorted(range(depth), key=lambda at: abs(at - depth // 2))
    for at in [*slices[:: max(1, depth // 16)], *slices]:
        plane = (*window[:depth_axis], slice(at, at + 1), *window[depth_axis + 1 :])
        if any(labels.read(part)[0].any() for part, _ in _tiles_of(plane)):
            break
    return plane


def resampled(
    image: Source, labels: Source, plane: Window, size: Sequence[int], bands: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest pixel to each of the panel's, read a tile at a time."""
    nearest = [
        ((np.arange(count) + 0.5) * (part.stop - part.start) / count).astype(int)
        for part, count in zip(plane, size, strict=True)
    ]
    values, classes = np.zeros((len(bands), *size)), np.zeros(size, np.uint8)

    def thin(tile: tuple[Window, Window]) -> None:
        window, part = tile
        target = tuple(
            slice(*np.searchsorted(picks, (span.start, span.stop)))
            for picks, span in zip(nearest, part, strict=True)
        )
        pixels, tile_labels = image.read(window)[0][bands], labels.read(window)[0]
        for axis, (picks, span, place) in enumerate(zip(nearest, part, target, strict=True), 1):
            pixels = pixels.take(picks[place] - span.start, axis)
            tile_labels = tile_labels.take(picks[place] - span.start, axis)
        values[(slice(None), *target)], classes[target] = pixels, tile_labels[0]

    map_threads(thin, _tiles_of(plane, image.n_bands))
    return values, classes


def stretched(band: np.ndarray, counted: np.ndarray, top: int) -> np.ndarray:
    """From the 0.5th to the 99.5th percentile, or further for a rare class on flat ground."""
    sample = band[counted]
    if not sample.size:
        return np.zeros(band.shape, np.uint8)
    ordered = np.sort(sample[:: sample.size // 8192 | 1])
    low, high = ordered[len(ordered) // 200], ordered[-1 - len(ordered) // 200]
    if low == high:
        low, high = sample.min(), sample.max()
    if low == high:  # A blank image keeps its brightness, on the least usual scale that holds it.
        low, high = 0, next((top for top in (1, 255, 65535) if high <= top), high)
    levels = (np.where(counted, band, low).clip(low, high) - low) / (high - low or 1)
    return (levels * top + 0.5).astype(np.uint8)


def in_colour(values: np.ndarray, counted: np.ndarray, is_photo: bool) -> np.ndarray:
    """RGB of one band or three. A photo is shown as it is, and other bands are stretched."""
    if is_photo:
        colours = np.dstack(list(values)).astype(np.uint8)
    else:
        colours = np.dstack([stretched(band, counted, 255) for band in values])
        # A few clouds or roofs would leave the rest of a satellite's scene black.
        if len(values) == 1:
            colours = colours.repeat(3, axis=2)
        elif 2 * np.count_nonzero((colours[..., 1] < 40) & counted) > np.count_nonzero(counted):
            colours = (255 * np.linspace(0, 1, 256) ** 0.55).astype(np.uint8).take(colours)
    colours[~counted] = MISSING
    return colours


def _tiles_of(plane: Window, bands: int = 1) -> list[tuple[Window, Window]]:
    """Windows that cover the plane: in the image, and within the plane."""
    shape = [part.stop - part.start for part in plane]
    parts = light_tiles(shape, bands) if len(shape) == 2 else tiles(shape, default_size(2, bands))
    return [
        (
            tuple(
                slice(a.start + b.start, a.start + b.stop) for a, b in zip(plane, part, strict=True)
            ),
            part,
        )
        for part in parts
    ]
