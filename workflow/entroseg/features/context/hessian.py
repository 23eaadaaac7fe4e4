"""Edges and ridges, from the gradient and the Hessian of a plane."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, fast_log, greater
from entroseg.compiled.kernel import kernel
from entroseg.local.lattice import THICK


def ridge_planes(plane: np.ndarray, lag: int, weights: Sequence[float]) -> np.ndarray:
    """The gradient's logarithm, and the Hessian's traceless norm and mean, within thick slices.

    In a picture the last two are the Hessian's eigenvalues, up to a change of basis.
    """
    lags, out = lag * np.greater(weights, THICK), np.empty((3, *plane.shape), f32)
    padded = np.pad(plane, [(lag, lag) for lag in lags], "edge")
    strides = np.array([padded[0].size, padded.shape[2], 1])
    _differences(padded.ravel(), strides, lags * strides, out)
    return out


@kernel
def _differences(padded: Any, strides: Any, steps: Any, out: Any) -> None:
    """Along an axis whose step is 0, every difference is 0."""
    _, depth, height, width = out.shape
    dz, dy, dx = np.uint64(steps[0]), np.uint64(steps[1]), np.uint64(steps[2])
    share = f32(1) / f32(max((steps > 0).sum(), 1))
    for z in range(depth):
        for y in range(height):
            start = np.uint64(z * strides[0] + y * strides[1]) + dz + dy + dx
            slope, spread, mean = out[0, z, y], out[1, z, y], out[2, z, y]
            for x in range(width):
                slope[x] = spread[x] = mean[x] = 0
            for step in (dz, dy, dx):
                for x in range(width if step else 0):
                    at = start + np.uint64(x)
                    rise = padded[at + step] - padded[at - step]
                    bend = padded[at + step] + padded[at - step] - f32(2) * padded[at]
                    slope[x] += rise * rise
                    spread[x] += bend * bend
                    mean[x] += bend * share
            for a, b in ((dz, dy), (dz, dx), (dy, dx)):
                for x in range(width if a and b else 0):
                    at = start + np.uint64(x)
                    mixed = padded[at + a + b] - padded[at + a - b]
                    mixed += padded[at - a - b] - padded[at - a + b]
                    spread[x] += mixed * mixed * f32(0.125)
            for x in range(width):
                spread[x] = np.sqrt(greater(spread[x] - mean[x] * mean[x] / share, f32(0)))
            for x in range(width):
                slope[x] = fast_log(np.sqrt(slope[x]) + f32(0.05))
