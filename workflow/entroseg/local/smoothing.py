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
    count, depth, height, width = shape = planes.shape
    along_z, along_y, along_x = weights
    passes = (
        ((count, depth, height * width), along_z, 0),
        ((count * depth, height, width), along_y, along_x),
    )
    for layout, down, across in passes:
        if down or across:
            blended = np.empty(layout, f32)
            _cascade(planes.reshape(layout), *_taps(tuple(gaps), down, across), blended)
            planes = blended
    return planes.reshape(shape)


@lru_cache(256)
def _taps(gaps: tuple[int, ...], down: float, across: float) -> tuple[np.ndarray, np.ndarray]:
    """As (gaps, axes): how far away the two outer taps lie, and what each weighs."""
    exact = np.outer(gaps, [down, across])
    steps = np.maximum(np.rint(exact), 1).astype(int)
    return steps, np.minimum((exact / steps) ** 2 / 4, 1 / 3).astype(f32)


def local_mean(
    planes: np.ndarray, mass: np.ndarray, gaps: Sequence[int], weights: Sequence[float]
) -> np.ndarray:
    """`smoothed`, as a mean weighted by a `mass` from 0 to 1: edges and masks pull nothing."""
    mass, volumes = as_volume(mass), as_volume(planes, 1)
    if mass.min() == 1:  # Then the smoothed mass is a product of three profiles.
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
def _cascade(planes: Any, steps: Any, sides: Any, blended: Any) -> None:
    """Along the last two of three axes. Each stage follows the last by a few rows, in the cache."""
    (_, height, width), stages, reach, delay = planes.shape, len(steps), 0, 0
    for stage in range(stages):
        reach, delay = max(reach, steps[stage, 0], steps[stage, 1]), delay + steps[stage, 0]
    rings = np.empty((stages - 1, min(2 * reach + 1, height), width), f32)
    row, centre = np.zeros(width + 2 * reach, f32), np.uint64(reach)
    for k in range(len(planes)):
        for lead in range(height + delay):
            y = lead
            for stage in range(stages):
                down, across = steps[stage, 0], np.uint64(steps[stage, 1])
                y -= down
                if not 0 <= y < height:
                    continue
                source = rings[stage - 1] if stage else planes[k]
                target = rings[stage] if stage < stages - 1 else blended[k]
                here, into = y % len(source), y % len(target)
                above, below = (
                    max(y - down, 0) % len(source),
                    min(y + down, height - 1) % len(source),
                )
                side = sides[stage, 0]
                upper, lower = side * f32(y >= down), side * f32(y + down < height)
                for x in range(np.uint64(width)):
                    beside = upper * source[above, x] + lower * source[below, x]
                    row[centre + x] = (f32(1) - f32(2) * side) * source[here, x] + beside
                side = sides[stage, 1]
                for x in range(np.uint64(width)):
                    beside = side * (row[centre - across + x] + row[centre + across + x])
                    target[into, x] = (f32(1) - f32(2) * side) * row[centre + x] + beside
