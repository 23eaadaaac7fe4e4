"""GDAL and tifffile tag a fourth band as alpha unless told not to, near infrared included."""

import math

import numpy as np

from entroseg.io.stored import MAX_BLOCK_BYTES, MAX_PIXELS, Stored

_ROWS = 128
_ENOUGH_VALUES = 1 << 14


def check_fourth_band(stored: Stored) -> Stored:
    """An alpha band is mostly opaque where it is not 0. One that is not holds data."""
    readable = stored.block_bytes <= MAX_BLOCK_BYTES and math.prod(stored.shape) <= 4 * MAX_PIXELS
    if 3 in stored.alphas and "Y" in stored.axes and readable:
        values = _values_of_fourth_band(stored)
        if values.size and (values == values.max()).mean() < 0.5:
            stored.alphas = tuple(band for band in stored.alphas if band != 3)
            stored.notes.append(
                "Band 4 is tagged as alpha but is rarely opaque, so it is read as data."
            )
    return stored


def _values_of_fourth_band(stored: Stored) -> np.ndarray:
    """From the middle rows outwards until there are enough, since a swath's edge is mostly fill."""
    lengths = zip(stored.axes, stored.shape, strict=True)
    window = [slice(0, length if axis == "X" else 1) for axis, length in lengths]
    window[stored.axes.rfind("C")] = slice(3, 4)
    down = stored.axes.index("Y")
    height, step = stored.shape[down], max(_ROWS, stored.block[down] if stored.block else 0)
    found: list[np.ndarray] = []
    for top in sorted(range(0, height, step), key=lambda top: abs(2 * top + step - height)):
        window[down] = slice(top, min(top + step, height))
        values = np.ma.compressed(stored.read(tuple(window)))
        found.append(values[(values != 0) & np.isfinite(values)])
        if sum(map(len, found)) >= _ENOUGH_VALUES:
            break
    return np.concatenate(found)
