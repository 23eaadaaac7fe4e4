"""Undeclared fill: one value around a scene, as a warp or a crop leaves it.

It takes no part in the fit, so it changes nothing within the scene. If it is like none of the
classes, it gets one of its own.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from entroseg.sampling.blocks import overview
from entroseg.source import Derived, Source, Window
from entroseg.tiles import widened

_CORNER = 3


def find_fill(source: Source) -> np.ndarray | None:
    """The value of each band, if a flat area in two corners or more surrounds one noisy scene."""
    ends = [{0, max(length - _CORNER, 0)} for length in source.shape]
    flat = []
    for corner in product(*ends):
        window = [
            slice(at, min(at + _CORNER, n)) for at, n in zip(corner, source.shape, strict=True)
        ]
        pixels, valid = source.read(tuple(window))
        pixels = pixels.reshape(len(pixels), -1)
        if valid is None and (pixels == pixels[:, :1]).all():
            flat.append(tuple(pixels[:, 0].tolist()))
    value = next((value for value in flat if flat.count(value) > 1), None)
    if value is None:
        return None
    pixels, valid = overview(source)
    scene = valid & ~is_fill(pixels, np.array(value))
    # A flat background would also lie between its objects.
    between = np.zeros(scene.shape, bool)
    for axis in range(scene.ndim):
        before = np.logical_or.accumulate(scene, axis)
        between |= before & np.flip(np.logical_or.accumulate(np.flip(scene, axis), axis), axis)
    changes = np.diff(pixels[:, scene], axis=1).any(axis=0)
    solid = scene.sum() > 0.98 * (between & valid).sum()
    return np.array(value, float) if solid and changes.sum() > scene.sum() / 2 > 32 else None


def is_fill(pixels: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Where (bands, *shape) pixels have the value, in flat areas three pixels wide or more."""
    fill = (pixels == value.reshape(-1, *[1] * (pixels.ndim - 1))).all(axis=0)
    # An opening. SciPy's is ten times slower, and its import alone would double a small job.
    for combine, axis in product((np.logical_and, np.logical_or), range(fill.ndim)):
        lines, before = np.moveaxis(fill, axis, 0), np.moveaxis(fill.copy(), axis, 0)
        combine(lines[1:], before[:-1], out=lines[1:])
        combine(lines[:-1], before[1:], out=lines[:-1])
    return fill


@dataclass(frozen=True, eq=False)
class WithoutFill(Derived):
    """A source whose fill is masked."""

    value: np.ndarray

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        outer, inner = widened(window, 2, self.shape)
        pixels, valid = self.source.read(outer)
        scene = ~is_fill(pixels, self.value)
        return pixels[:, *inner], (scene if valid is None else scene & valid)[inner]
