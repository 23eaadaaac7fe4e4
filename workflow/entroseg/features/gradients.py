"""Partial volume: a pixel on a gradient holds some of both sides, so its value is less certain."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, greater, lesser
from entroseg.compiled.kernel import inline, kernel
from entroseg.local.lattice import THICK
from entroseg.source import volume_shape


def gradients(values: np.ndarray, valid: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """How far each of the float32 (bands, *shape) values would move if the image shifted a little.

    Along an axis that is the lesser of the two steps to the pixels two away, if both go the same
    way. It is 0 on a ridge and beside a sharp edge, where pixels are pure. Axes of thick
    slices are left out.
    """
    found = np.zeros_like(values)
    bands, (depth, height, width) = len(values), volume_shape(valid.shape)
    _gradients(
        values.reshape(bands, -1),
        valid.reshape(-1).view(np.uint8),
        np.array([height * width, width, 1]),
        np.array([depth, height, width]),
        np.array(weights) > THICK,
        found.reshape(bands, -1),
    )
    return found


@inline
def _lesser_step(before: Any, here: Any, after: Any) -> Any:
    up, on = here - before, after - here
    return greater(lesser(up, on), f32(0)) + lesser(greater(up, on), f32(0))


@kernel
def _gradients(values: Any, valid: Any, strides: Any, lengths: Any, used: Any, found: Any) -> None:
    bands, pixels = values.shape
    width = lengths[2]
    steps = np.zeros((bands, width), f32)
    size, largest, total = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    for start in range(0, pixels, width):
        largest[:] = 0
        total[:] = 0
        for axis in range(3):
            edge = 2 if axis == 2 else 0
            place, run = start // strides[axis] % lengths[axis], width - 2 * edge
            if run <= 0 or not used[axis] or (axis < 2 and not 2 <= place < lengths[axis] - 2):
                continue
            middle, gap = start + edge, 2 * strides[axis]
            first, own, last = valid[middle - gap :], valid[middle:], valid[middle + gap :]
            size[:] = 0
            sizes = size[edge:]
            for band in range(bands):
                row, step = values[band], steps[band, edge:]
                before, here, after = row[middle - gap :], row[middle:], row[middle + gap :]
                for x in range(run):
                    counts = f32(first[x] & own[x] & last[x])
                    step[x] = counts * _lesser_step(before[x], here[x], after[x])
                    sizes[x] += step[x] * step[x]
            # The steepest axis gives the direction among the bands; all axes give the length.
            for band in range(bands):
                step, out = steps[band], found[band, start:]
                for x in range(width):
                    steeper = f32(1) if size[x] > largest[x] else f32(0)
                    out[x] = steeper * step[x] + (f32(1) - steeper) * out[x]
            for x in range(width):
                total[x] += size[x]
                largest[x] = greater(largest[x], size[x])
        for x in range(width):
            total[x] = np.sqrt(total[x] / (largest[x] + f32(1e-30)))
        for band in range(bands):
            out = found[band, start:]
            for x in range(width):
                out[x] *= total[x]


def without_rims(
    costs: np.ndarray, values: np.ndarray, valid: np.ndarray, margin: float
) -> np.ndarray:
    """A pixel whose value lies between those of two opposite neighbours is a mixture of the two.

    So no class costs less there than at the neighbour that it suits better, less `margin`. That
    keeps a third class, whose mean lies between two others, from lining their border.
    """
    raised, (_, height, width) = costs.copy(), volume_shape(valid.shape)
    for stride, length in zip((height * width, width, 1), volume_shape(valid.shape), strict=True):
        if length > 2:
            flat = (np.ascontiguousarray(a).reshape(len(a), -1) for a in (values, costs, raised))
            _raise_between(
                *flat, valid.reshape(-1).view(np.uint8), stride, length, width, f32(margin)
            )
    return raised


@kernel
def _raise_between(
    values: Any,
    costs: Any,
    raised: Any,
    valid: Any,
    stride: Any,
    length: Any,
    width: Any,
    margin: Any,
) -> None:
    edge = int(stride == 1 and length == width)
    run = width - 2 * edge
    lowered = np.empty(run, f32)
    for start in range(edge, len(valid), width):
        if not edge and not 0 < start // stride % length < length - 1:
            continue
        lowered[:] = 0
        for row in values:
            before, here, after = row[start - stride :], row[start:], row[start + stride :]
            for x in range(run):
                lowered[x] += (here[x] - before[x]) * (after[x] - here[x])
        first, last = valid[start - stride :], valid[start + stride :]
        for x in range(run):
            lowered[x] = margin if (lowered[x] > 0) & (first[x] & last[x] > 0) else f32(1e30)
        for k in range(len(costs)):
            before, after, own = (
                costs[k, start - stride :],
                costs[k, start + stride :],
                raised[k, start:],
            )
            for x in range(run):
                own[x] = greater(own[x], lesser(before[x], after[x]) - lowered[x])
