"""Touching objects of one class, parted at their necks: a watershed of the distance to the outside.

Every pixel climbs to a peak of that distance. Two peaks are one object unless the pass between them
is clearly lower than both. Each tile finds its basins and passes, and those of the whole image are
then joined at once, so an object may be of any length.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from entroseg.compiled.arithmetic import f32, flat, greater, lesser
from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import get_threads, map_threads
from entroseg.finishing.sieve import root
from entroseg.source import Derived, Source, Window, as_volume
from entroseg.tiles import tiles, widened

_TILE = {2: 512, 3: 96}
# In pixels. Deeper than the last, the inside of an object counts as flat.
_DEPTHS = {2: (16, 64, 256), 3: (8, 16, 48)}
_FAR = 1e6
_BLUR, _BLUR_REACH = 1.4, 3
# A pass is a neck if it lies under the lower peak by this share of it, and by this many pixels.
_NECK_SHARE, _NECK_PIXELS = 0.02, 0.05
_FEWEST = 5
"""Pixels. A smaller piece is a spur of the outline."""


class _Basins(NamedTuple):
    """Those of one tile, numbered from 1."""

    numbers: np.ndarray
    heights: np.ndarray
    peaks: np.ndarray
    pixels: np.ndarray
    passes: np.ndarray


@dataclass(frozen=True, eq=False)
class _Parted(Derived):
    """Labels in the lowest byte, and above it a number that differs between touching objects."""

    basins: dict[tuple[int, ...], tuple[Any, int]]
    """By the corner of each tile, its basins and the count of those before it."""
    objects: np.ndarray
    size: int

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        keys = self.source.read(window)[0].astype(np.int64)
        for cell in np.ndindex(*(-(-w.stop // self.size) - w.start // self.size for w in window)):
            at = [(w.start // self.size + n) * self.size for w, n in zip(window, cell, strict=True)]
            starts = np.maximum(at, [w.start for w in window])
            stops = np.minimum(np.add(at, self.size), [w.stop for w in window])
            numbers, before = self.basins[tuple(at)]
            own = numbers[tuple(map(slice, starts - at, stops - at))].astype(np.int64)
            first = [w.start for w in window]
            target = keys[0][tuple(map(slice, starts - first, stops - first))]
            target += self.objects[(own + before) * (own > 0)] << 8
        return keys, None


def split(
    labels: Source,
    label: int,
    spacing: tuple[float, ...] | None = None,
    keep: Callable[[np.ndarray], Any] = np.asarray,
    least: float = 0,
    tile_size: int | None = None,
) -> Source:
    """A map for `find_regions`, with that class parted into pieces of `least` pixels or more.

    `keep` stores a tile for later.
    """
    ndim = len(labels.shape)
    size, steps = tile_size or _TILE[ndim], np.array(spacing or [1.0] * ndim)
    steps, windows = steps / steps.min(), tiles(labels.shape, size)
    kept, peaks, passes, count = {}, [np.zeros(1, np.float32)], [], 0
    pixels = [np.zeros(1, np.int64)]
    waiting: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}
    for start in range(0, len(windows), get_threads()):
        some = windows[start : start + get_threads()]
        found = map_threads(lambda window: _basins(labels, label, window, steps), some)
        for window, own in zip(some, found, strict=True):
            corner = [part.start for part in window]
            kept[tuple(corner)] = (
                keep(own.numbers.astype(np.min_scalar_type(len(own.peaks)))),
                count,
            )
            for axis in range(ndim):
                sides = [own.numbers.take(end, axis).astype(np.int64) for end in (0, -1)]
                near, far = ((side + count) * (side > 0) for side in sides)
                if corner[axis]:
                    theirs, heights = waiting.pop((axis, *corner))
                    passes.append(_passes(theirs, near, heights, own.heights.take(0, axis)))
                if window[axis].stop < labels.shape[axis]:
                    after = (axis, *corner[:axis], window[axis].stop, *corner[axis + 1 :])
                    waiting[after] = far, own.heights.take(-1, axis)
            passes.append(own.passes + np.array([count, count, 0]))
            peaks.append(own.peaks)
            pixels.append(own.pixels)
            count += len(own.peaks)
    edges, objects = np.concatenate(passes), np.arange(count + 1)
    levels = (edges[:, 2] >> 32).astype(np.int32).view(np.float32)
    order = np.argsort(-edges[:, 2], kind="stable")
    _join(order, edges, levels, np.concatenate(peaks), np.concatenate(pixels), least, objects)
    return _Parted(labels, kept, objects, size)


def _basins(labels: Source, label: int, window: Window, steps: np.ndarray) -> _Basins:
    outer, inner = widened(window, 1, labels.shape)
    heights = _heights(labels, label, outer, steps)
    inside = np.zeros(heights.shape, bool)
    inside[inner] = True
    numbers, peaks = np.zeros(heights.shape, np.int32), np.empty(heights.size, np.float32)
    count = _climb(as_volume(heights), inside.ravel(), numbers.ravel(), peaks)
    numbers, heights, passes = numbers[inner], heights[inner], []
    for axis in range(numbers.ndim):
        ids, levels = np.moveaxis(numbers, axis, 0), np.moveaxis(heights, axis, 0)
        passes.append(_passes(ids[:-1], ids[1:], levels[:-1], levels[1:]))
    pixels = np.bincount(numbers.ravel(), minlength=count + 1)[1:]
    return _Basins(numbers, heights, peaks[:count].copy(), pixels, np.concatenate(passes))


def _heights(labels: Source, label: int, window: Window, steps: np.ndarray) -> np.ndarray:
    """The distance to another class, blurred a little because outlines are made of pixels."""
    from scipy.ndimage import gaussian_filter

    blurred, inner = widened(window, _BLUR_REACH, labels.shape)
    for depth in _DEPTHS[len(window)]:
        outer, part = widened(blurred, depth, labels.shape)
        inside = labels.read(outer)[0][0] == label
        distances = inside[part] * f32(depth)
        if not inside.all() and distances.any():
            distances = np.sqrt(_squared_distances(inside, part, steps, depth))
        if distances.max() < depth:
            break
    heights = gaussian_filter(distances, _BLUR / steps, radius=_BLUR_REACH)
    return np.ascontiguousarray((heights * inside[part])[inner])


def _squared_distances(inside: np.ndarray, part: Window, steps: Any, depth: int) -> np.ndarray:
    """Within `part`, and up to the depth: an axis at a time, keeping only what the next needs."""
    runs = np.empty(inside.shape, f32)
    _run_lengths(flat(inside), flat(runs))
    squares = np.minimum(np.square(runs[part[0]] * f32(steps[0])), f32(depth**2))
    for axis in range(1, inside.ndim):
        lines = squares.reshape(-1, math.prod(squares.shape[axis:]))
        _spread(lines, math.prod(squares.shape[axis + 1 :]), steps[axis])
        squares = np.ascontiguousarray(squares[(*[slice(None)] * axis, part[axis])])
    return squares


def _passes(one: np.ndarray, other: np.ndarray, *heights: np.ndarray) -> np.ndarray:
    """Rows of two basins and their best crossing: its lower height's bits, then its higher's."""
    crossing = (one != other) & (one > 0) & (other > 0)
    low, high = np.sort([each[crossing].view(np.int32) for each in heights], axis=0)
    rows = np.column_stack([one[crossing], other[crossing], low.astype(np.int64) << 32 | high])
    rows = rows[np.argsort(-rows[:, 2])]
    return rows[np.unique(rows[:, 0] << 32 | rows[:, 1], return_index=True)[1]]


@kernel
def _run_lengths(inside: np.ndarray, runs: np.ndarray) -> None:
    """The steps up or down to a pixel that is outside."""
    runs[0] = _FAR
    for y in range(len(runs)):
        row, above = runs[y], runs[max(y - 1, 0)]
        for x in range(len(row)):
            row[x] = (above[x] + f32(1)) * f32(inside[y, x])
    for y in range(len(runs) - 2, -1, -1):
        row, below = runs[y], runs[y + 1]
        for x in range(len(row)):
            row[x] = lesser(row[x], below[x] + f32(1))


@kernel
def _spread(lines: np.ndarray, stride: int, step: float) -> None:
    """One axis of the transform: each squared distance falls to that by way of a pixel in line.

    Trying every offset in turn vectorises, and ends at the greatest distance, which is small.
    """
    for line in lines:
        given, greatest = line.copy(), f32(np.inf)
        for offset in range(1, len(line) // stride):
            cost = f32((offset * step) ** 2)
            if cost >= greatest:
                break
            later, given_later = line[offset * stride :], given[offset * stride :]
            for at in range(len(later)):
                later[at] = lesser(later[at], given[at] + cost)
            for at in range(len(later)):
                line[at] = lesser(line[at], given_later[at] + cost)
            if offset % 4 == 1:
                greatest = f32(0)
                for at in range(len(line)):
                    greatest = greater(greatest, line[at])


@kernel
def _climb(heights: np.ndarray, inside: np.ndarray, numbers: np.ndarray, peaks: np.ndarray) -> int:
    """Follow the highest neighbour, to a peak or to the last pixel inside the tile."""
    flat, path, count = heights.ravel(), np.empty(heights.size, np.int32), 0
    strides = heights.shape[1] * heights.shape[2], heights.shape[2], 1
    for start in range(len(flat)):
        at, length = start, 0
        while inside[at] and flat[at] > 0 and not numbers[at]:
            path[length], best = at, at
            length += 1
            for axis in range(3):
                place = at // strides[axis] % heights.shape[axis]
                for step in (-1, 1):
                    if 0 <= place + step < heights.shape[axis]:
                        other = at + step * strides[axis]
                        if (flat[other], other) > (flat[best], best):
                            best = other
            if best == at or not inside[best]:
                peaks[count] = flat[at]
                count += 1
                numbers[at] = count
            else:
                at = best
        for step in range(length):
            numbers[path[step]] = numbers[at]
    return count


@kernel
def _join(
    order: np.ndarray,
    edges: np.ndarray,
    levels: np.ndarray,
    peaks: np.ndarray,
    pixels: np.ndarray,
    least: float,
    objects: np.ndarray,
) -> None:
    """From the highest pass down, the lower peak joins the higher unless the pass is a neck."""
    for edge in order:
        low, high = root(objects, edges[edge, 0]), root(objects, edges[edge, 1])
        if peaks[low] > peaks[high]:
            low, high = high, low
        is_neck = peaks[low] - levels[edge] >= max(_NECK_SHARE * peaks[low], _NECK_PIXELS)
        if low != high and (not is_neck or min(pixels[low], pixels[high]) < max(least, _FEWEST)):
            objects[low] = high
            pixels[high] += pixels[low]
    for basin in range(len(objects)):
        objects[basin] = root(objects, basin)
