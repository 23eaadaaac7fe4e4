"""Edges and ridges, from the gradient and the Hessian of a plane."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, fast_log, greater
from entroseg.compiled.kernel import kernel
from entroseg.local.lattice import THICK
from entroseg.source import Window


def ridge_planes(
    plane: np.ndarray, lag: int, weights: Sequence[float], inner: Window, out: np.ndarray
) -> None:
    """The gradient's logarithm, and the Hessian's traceless norm and mean, within thick slices.

    In a picture the last two are the Hessian's eigenvalues, up to a change of basis. Those of the
    window `inner` go to `out`. Beyond the plane's edges, its last pixels are repeated.
    """
    lags = lag * np.greater(weights, THICK)
    starts, stops = np.array([(part.start, part.stop) for part in inner]).T
    lacking = (lags - [starts, plane.shape - stops]).clip(0)
    if lacking.any():
        plane = np.pad(plane, lacking.T, "edge")
    strides = np.array([plane[0].size, plane.shape[2], 1])
    steps = tuple((lags * strides)[lags > 0].tolist())  # A kernel unrolls its loops over a tuple.
    first = (starts + lacking[0]) @ strides
    _differences(plane.ravel(), first, strides, steps, out)


@kernel
def _differences(plane: Any, first: Any, strides: Any, steps: Any, out: Any) -> None:
    _, depth, height, width = out.shape
    share = f32(1) / f32(len(steps))
    for z in range(depth):
        for y in range(height):
            start = np.uint64(first + z * strides[0] + y * strides[1])
            for x in range(width):
                at, slope, spread, mean = start + np.uint64(x), f32(0), f32(0), f32(0)
                for i in range(len(steps)):
                    a = np.uint64(steps[i])
                    rise = plane[at + a] - plane[at - a]
                    bend = plane[at + a] + plane[at - a] - f32(2) * plane[at]
                    slope += rise * rise
                    spread += bend * bend
                    mean += bend * share
                    for j in range(len(steps)):
                        if j < i:
                            b = np.uint64(steps[j])
                            mixed = plane[at + a + b] - plane[at + a - b]
                            mixed += plane[at - a - b] - plane[at - a + b]
                            spread += mixed * mixed * f32(0.125)
                out[0, z, y, x] = fast_log(np.sqrt(slope) + f32(0.05))
                out[1, z, y, x] = np.sqrt(greater(spread - mean * mean / share, f32(0)))
                out[2, z, y, x] = mean
