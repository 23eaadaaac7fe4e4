"""The tiles of one map as one image. It is segmented whole, so it has no seams."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from affine import Affine

from entroseg.errors import InputError
from entroseg.io.assembly.grids import Grid
from entroseg.io.image_file import ImageFile
from entroseg.io.stored import Stored
from entroseg.io.windows import extent
from entroseg.source import Window

_TOLERANCE = 0.1  # Pixels.


def footprint(file: ImageFile) -> tuple[str, ...]:
    """Two opposite corners, without the rounding errors of a header."""
    if file.letters != "YX" or (transform := file.geometry.transform) is None:
        raise InputError(f"{file.path}: a tile of a mosaic must be flat, and lie on a map.")
    return tuple(f"{value:.9g}" for at in ((0, 0), file.shape[::-1]) for value in transform @ at)


def join_tiles(files: Sequence[ImageFile]) -> Stored:
    """Where tiles overlap, the first that has a value gives it. Ground in no tile is missing."""
    from entroseg.io.ground import measure_on_map

    first = files[0]
    starts = np.array([_place(file, first) for file in files])
    origin = starts.min(axis=0)
    starts -= origin
    stops = starts + [file.shape for file in files]
    dtype = np.result_type(*{file.dtype for file in files})

    def read(window: Window) -> np.ndarray:
        pixels, missing = np.zeros(extent(window), dtype), np.ones(extent(window), bool)
        corner = [part.start for part in window[1:]]
        lows, highs = np.maximum(starts, corner), np.minimum(stops, [p.stop for p in window[1:]])
        for at in np.flatnonzero((lows < highs).all(axis=1))[::-1]:
            own, target = (
                tuple(map(slice, (lows[at] - by).tolist(), (highs[at] - by).tolist()))
                for by in (starts[at], corner)
            )
            values, known = files[at].read_bands(own)
            known = np.broadcast_to(True if known is None else known, values.shape)[window[0]]
            np.copyto(pixels[:, *target], values[window[0]], where=known)
            missing[:, *target] &= ~known
        return np.ma.MaskedArray(pixels, missing)

    transform = first.geometry.transform @ Affine.translation(*origin[::-1].tolist())
    stored = replace(
        first.as_stored(read),
        shape=(first.max_bands, *stops.max(axis=0).tolist()),
        dtype=dtype,
        geometry=replace(first.geometry, transform=transform, ground=None, pyramid=None),
        band_names=first.band_names or (),
        parts=list(files),
        notes=[f"It is a mosaic of {len(files)} tiles.", *first.notes[1:]],
    )
    measure_on_map(stored)
    return stored


def _place(file: ImageFile, first: ImageFile) -> np.ndarray:
    """The row and column of the first tile at which this one starts."""
    file.keep_all_bands()
    names = file.band_names, first.band_names
    if file.max_bands != first.max_bands or (all(names) and names[0] != names[1]):
        raise InputError(f"{file.path}: its bands are not those of {first.path.name}.")
    if (indices := Grid.of(file).indices_in(Grid.of(first))) is not None:
        start = np.rint(indices[:, 2])
        if (abs(indices - np.c_[np.eye(2), start]) @ (*file.shape, 1)).max() < _TOLERANCE:
            return start.astype(int)
    raise InputError(
        f"{file.path}: its pixels are not in line with those of {first.path.name}: it has "
        f"{Grid.of(file)}, and that has {Grid.of(first)}. Warp the tiles to one grid first."
    )
