"""Gaussian-like smoothing by cascades of [1 2 1] with gaps, whose cost ignores the scale."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.kernel import kernel
from entroseg.source import as_volume


def smoothed(planes: np.ndarray, gaps: Sequence[int], weights: Sequence[float]) -> np.ndarray:
    """Smooth float32 (planes, z, y, x), taking 0 beyond the edges. Gap g adds g^2 / 2 of variance.

    `weights` are the axes' inverse spacings, 1 for the finest.
    """
    count, depth, height, width = planes.shape
    spare = [np.empty_like(planes), np.empty_like(planes)]
    for gap in gaps:
        along_z, along_y, along_x = (_taps(gap * weight) for weight in weights)
        passes = (
            ((count, depth, height * width), along_z, _taps(0)),
            ((count * depth, height, width), along_y, along_x),
        )
        for shape, down, across in passes:
            if down[1] or across[1]:
                _blend(planes.reshape(shape), *down, *across, spare[0].reshape(shape))
                planes = spare[0]
                spare.reverse()
    return planes


@lru_cache(256)
def _taps(gap: float) -> tuple[int, np.float32]:
    """How far away the two outer taps lie, and what each weighs."""
    step = max(round(gap), 1)
    return step, f32(min((gap / step) ** 2 / 4, 1 / 3))


def local_mean(
    planes: np.ndarray, mass: np.ndarray, gaps: Sequence[int], weights: Sequence[float]
) -> np.ndarray:
    """`smoothed`, as a mean weighted by each pixel's `mass`: edges and masks pull nothing."""
    mass, volumes = as_volume(mass), as_volume(planes, 1)
    if (mass == 1).all():  # Then the smoothed mass is a product of three profiles.
        sums = smoothed(np.ascontiguousarray(volumes, f32), gaps, weights)
        axes = zip(mass.shape, weights, strict=True)
        _divide(sums, *(_profile(length, tuple(gaps), weight) for length, weight in axes))
        return sums.reshape(planes.shape)
    sums = np.empty((len(planes) + 1, *mass.shape), f32)
    sums[0] = mass
    np.multiply(volumes, sums[0], out=sums[1:])
    sums = smoothed(sums, gaps, weights)
    sums[0] += f32(1e-12)
    return (sums[1:] / sums[0]).reshape(planes.shape)


@lru_cache(256)
def _profile(length: int, gaps: tuple[int, ...], weight: float) -> np.ndarray:
    """Ones, smoothed along one axis."""
    return smoothed(np.ones((1, 1, 1, length), f32), gaps, (0, 0, weight)).ravel()


def interpolated(field: np.ndarray, places: list[np.ndarray]) -> np.ndarray:
    """Float32 (planes, z, y, x), linearly, at the given places along each axis."""
    for axis in (3, 2, 1):
        cells, place = field.shape[axis], places[axis - 1]
        if cells == len(place) == 1:
            continue
        below = np.clip(np.floor(place), 0, max(cells - 2, 0))
        beyond = ((place - below) * (cells > 1)).astype(f32)
        lines = np.ascontiguousarray(field, f32).reshape(math.prod(field.shape[:axis]), cells, -1)
        field = np.empty((*field.shape[:axis], len(place), *field.shape[axis + 1 :]), f32)
        _interpolate(
            lines, below.astype(np.uint64), beyond, field.reshape(len(lines), len(place), -1)
        )
    return field


@kernel
def _interpolate(lines: Any, below: Any, beyond: Any, out: Any) -> None:
    """Along the middle axis of three."""
    following = np.uint64(lines.shape[1] > 1)
    for line in range(len(lines)):
        if lines.shape[2] == 1:
            for at in range(len(below)):
                low = lines[line, below[at], 0]
                out[line, at, 0] = low + beyond[at] * (lines[line, below[at] + following, 0] - low)
        else:
            for at in range(len(below)):
                first, second, share = below[at], below[at] + following, beyond[at]
                for i in range(lines.shape[2]):
                    low = lines[line, first, i]
                    out[line, at, i] = low + share * (lines[line, second, i] - low)


@kernel
def _divide(planes: Any, along_z: Any, along_y: Any, along_x: Any) -> None:
    """In place. Away from the edges the profiles are 1, and nothing is touched."""
    width, first, end = len(along_x), 0, len(along_x)
    while first < end and abs(along_x[first] - 1) > 1e-6:
        first += 1
    end = max(end - first, first)
    for plane in planes:
        for z in range(len(along_z)):
            for y in range(len(along_y)):
                row, across = plane[z, y], along_z[z] * along_y[y]
                is_inner = abs(across - 1) <= 1e-6
                for x in range(first if is_inner else end):
                    row[x] /= across * along_x[x]
                for x in range(end, width):
                    row[x] /= across * along_x[x]


@kernel
def _blend(planes: Any, down: Any, side_y: Any, across: Any, side_x: Any, blended: Any) -> None:
    """Along the last two of three axes."""
    _, height, width = planes.shape
    middle_y, middle_x = f32(1) - f32(2) * side_y, f32(1) - f32(2) * side_x
    row = np.zeros(width + 2 * across, f32)
    here, after = row[across:], row[2 * across :]
    for k in range(len(planes)):
        for y in range(height):
            above, below = max(y - down, 0), min(y + down, height - 1)
            upper, lower = side_y * f32(y >= down), side_y * f32(y + down < height)
            for x in range(width):
                beside = upper * planes[k, above, x] + lower * planes[k, below, x]
                here[x] = middle_y * planes[k, y, x] + beside
            for x in range(width):
                blended[k, y, x] = middle_x * here[x] + side_x * (row[x] + after[x])
