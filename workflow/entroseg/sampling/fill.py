"""Undeclared fill: one value around a scene, as a warp, a crop or a skull strip leaves it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from entroseg.local.morphology import OPENING_REACH, opening
from entroseg.sampling.blocks import overview, overview_stride
from entroseg.source import Derived, Source, Window
from entroseg.tiles import tiles, widened

_CORNER = 3
# Fill is 0, or negative and below the scene, or at least this and above it. White is no fill.
_LEAST_HIGH = 9999
# The least share of the pixels within the scene's outline that are scene.
_SOLID = 0.9
# Clipped values come this near the fill at the scene's edge, against two pixels further in,
# or its square against the whole scene.
_RAMP = 0.25


def find_fill(source: Source) -> np.ndarray | None:
    """The value of each band, if a flat area in a corner borders one solid and noisy scene."""
    ends = [{0, max(length - _CORNER, 0)} for length in source.shape]
    flat = []
    for corner in product(*ends):
        window = [
            slice(at, min(at + _CORNER, n)) for at, n in zip(corner, source.shape, strict=True)
        ]
        pixels = source.read(tuple(window))[0]
        if (pixels == (value := pixels.flat[0])).all() and not 0 < value < _LEAST_HIGH:
            flat.append(float(value))
    if not flat:
        return None
    fill = np.full(source.n_bands, max(flat, key=flat.count))
    pixels, valid = overview(source)
    filled = is_fill(np.where(valid, pixels, np.nan), fill)
    scene = valid & ~filled
    seen = pixels[:, scene]
    if not filled.any() or np.diff(seen, axis=1).any(axis=0).sum() <= max(scene.sum() / 2, 32):
        return None
    if fill[0] and seen.min() < fill[0] < seen.max():
        return None
    # A flat background would also lie between its objects.
    between = np.zeros(scene.shape, bool)
    for axis in range(scene.ndim):
        before = np.logical_or.accumulate(scene, axis)
        between |= before & np.flip(np.logical_or.accumulate(np.flip(scene, axis), axis), axis)
    solid = scene.sum() > _SOLID * (between & valid).sum()
    return (
        fill
        if solid
        and not _is_clipped(source, fill, filled, scene, np.abs(seen - fill[0]).sum(axis=0).mean())
        else None
    )


def _is_clipped(
    source: Source, fill: np.ndarray, filled: np.ndarray, scene: np.ndarray, typical: float
) -> bool:
    """Whether the scene fades into the value, along a few of the rows that cross its edge."""
    stride, edges = overview_stride(source.shape), []
    for axis in range(scene.ndim):
        lines = np.argwhere(filled.any(axis=axis) & scene.any(axis=axis)) * stride
        for line in lines[:: len(lines) // 8 + 1]:
            window = [slice(at, at + 1) for at in line.tolist()]
            window.insert(axis, slice(0, source.shape[axis]))
            pixels, valid = source.read(tuple(window))
            away = np.abs(pixels.reshape(len(pixels), -1) - fill[:, None]).sum(axis=0)
            away = away if valid is None else away[valid.ravel()]
            for run in (away, away[::-1]):
                if len(inside := np.trim_zeros(run, "f")) < len(run) and len(inside) > 2:
                    edges.append(inside[[0, 2]])
    first, third = np.median(edges, axis=0) if edges else (1, 0)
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

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        outer, inner = widened(window, OPENING_REACH, self.shape)
        pixels, valid = self.source.read(outer)
        scene = ~is_fill(pixels, self.value)
        return pixels[:, *inner], (scene if valid is None else scene & valid)[inner]
