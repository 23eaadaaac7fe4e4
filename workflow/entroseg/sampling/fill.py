"""Undeclared fill: one value around a scene, as a warp, a crop or a skull strip leaves it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from entroseg.compiled.arithmetic import flat
from entroseg.local.morphology import OPENING_REACH, opening
from entroseg.sampling.blocks import overview_stride
from entroseg.source import Derived, Source, Window
from entroseg.tiles import tiles, widened

View = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Gives the source's `overview`, which most images never need."""

_CORNER = 3
# Fill is 0, or negative and below the scene, or at least this and above it. White is no fill.
_LEAST_HIGH = 9999
# The least share of the pixels within the scene's outline that are scene.
_SOLID = 0.9
# Clipped values come this near the fill at the scene's edge, against two pixels further in,
# or its square against the whole scene.
_RAMP = 0.25


def find_fill(source: Source, view: View) -> np.ndarray | None:
    """The value of each band, if a flat area in a corner borders one solid and noisy scene."""
    ends = [{0, max(length - _CORNER, 0)} for length in source.shape]
    levels = []
    for corner in product(*ends):
        window = [
            slice(at, min(at + _CORNER, n)) for at, n in zip(corner, source.shape, strict=True)
        ]
        pixels = source.read(tuple(window))[0]
        if (pixels == (value := pixels.flat[0])).all() and not 0 < value < _LEAST_HIGH:
            levels.append(float(value))
    if not levels:
        return None
    fill = np.full(source.n_bands, max(levels, key=levels.count))
    pixels, valid = view()
    filled = is_fill(np.where(valid, pixels, np.nan), fill)
    scene = valid & ~filled
    seen = pixels[:, scene]
    if not filled.any() or np.diff(seen, axis=1).any(axis=0).sum() <= max(scene.sum() / 2, 32):
        return None
    if fill[0] and seen.min() < fill[0] < seen.max():
        return None
    # A flat background would also lie between its objects.
    solid = scene.sum() > _SOLID * (_between(scene).any(axis=0) & valid).sum()
    if not solid or _fades(source, fill, filled, scene, np.abs(seen - fill[0]).sum(axis=0).mean()):
        return None
    return fill


def clipped_inside(source: Source, view: View, fill: np.ndarray) -> np.ndarray | None:
    """The scene's inside on its overview, if areas of the fill's value there are only clipped."""
    pixels, valid = view()
    scene = valid & (pixels != fill.reshape(-1, *[1] * valid.ndim)).any(axis=0)
    inside = _between(scene).all(axis=0)
    if not (enclosed := inside & valid & ~scene).any():
        return None
    typical = np.abs(pixels[:, scene] - fill[:, None]).sum(axis=0).mean()
    if not _fades(source, fill, enclosed, scene, typical, outer=False):
        return None
    # A pixel of the overview stands for several, which may reach past the scene's edge.
    blocks = sliding_window_view(np.pad(inside, 1), [3] * inside.ndim)
    return blocks.reshape(*inside.shape, -1).min(axis=-1)


def _between(scene: np.ndarray) -> np.ndarray:
    """For each axis, where the scene lies on both sides."""
    found = []
    for axis in range(scene.ndim):
        after = np.flip(np.logical_or.accumulate(np.flip(scene, axis), axis), axis)
        found.append(np.logical_or.accumulate(scene, axis) & after)
    return np.array(found)


def _fades(
    source: Source,
    fill: np.ndarray,
    filled: np.ndarray,
    scene: np.ndarray,
    typical: float,
    outer: bool = True,
) -> bool:
    """Whether the scene fades into the value, along a few of the rows that cross both.

    That is judged at the scene's `outer` edge, or else at the areas within it.
    """
    stride, edges = overview_stride(source.shape), [np.empty((0, 2))]
    for axis in range(scene.ndim):
        lines = np.argwhere(filled.any(axis=axis) & scene.any(axis=axis)) * stride
        for line in lines[:: len(lines) // 8 + 1]:
            window = [slice(at, at + 1) for at in line.tolist()]
            window.insert(axis, slice(0, source.shape[axis]))
            pixels, valid = source.read(tuple(window))
            away = np.abs(flat(pixels) - fill[:, None]).sum(axis=0)
            away = away if valid is None else away[valid.ravel()]
            for run in (away, away[::-1]):
                starts = 1 + np.flatnonzero((run[:-3] == 0) & (run[1:-2] > 0))
                starts = starts[(starts == np.argmax(run > 0)) == outer]
                edges.append(run[starts[:, None] + [0, 2]])
    every = np.vstack(edges)
    if not len(every):
        return False
    first, third = np.median(every, axis=0)
    return bool(first < _RAMP * max(third, _RAMP * typical))


def holds_a_zone(source: Source, fill: np.ndarray, zones: Source) -> bool:
    """Whether most of some class's training pixels, labelled up to 255, have the fill's value."""
    votes = np.zeros(256)
    for window in tiles(source.shape, bands=source.n_bands):
        if (marks := zones.read(window)[0][0]).any():
            filled = is_fill(source.read(window)[0], fill)[marks > 0]
            votes += np.bincount(marks[marks > 0], 2 * filled - 1, 256)
    return bool(votes.max() > 0)


def is_fill(pixels: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Where (bands, *shape) pixels have the value, in flat areas three pixels wide or more."""
    return opening((pixels == value.reshape(-1, *[1] * (pixels.ndim - 1))).all(axis=0))


@dataclass(frozen=True, eq=False)
class WithoutFill(Derived):
    """A source whose fill is masked."""

    value: np.ndarray
    spared: np.ndarray | None = None
    """As `clipped_inside` gives it."""

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        outer, inner = widened(window, OPENING_REACH, self.shape)
        pixels, valid = self.source.read(outer)
        scene = ~is_fill(pixels, self.value)
        if self.spared is not None:
            stride = overview_stride(self.shape)
            scene |= self.spared[np.ix_(*(np.arange(a.start, a.stop) // stride for a in outer))]
        return pixels[:, *inner], (scene if valid is None else scene & valid)[inner]
