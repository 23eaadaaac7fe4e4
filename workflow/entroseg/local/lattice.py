"""A grid of pixels with its neighbour weights, and the coarser grids above it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import add_runs, f32
from entroseg.compiled.kernel import kernel

# A step off the axis weakens a neighbour by this factor.
_DIAGONAL = 0.6
THICK = 0.3
"""Up to this weight, an axis runs across slices that are too far apart to be compared."""


class Lattice:
    """The pixels that count, as (z, y, x), and the weight of each axis (0: not an axis)."""

    def __init__(self, valid: np.ndarray, weights: Sequence[float], face: float = 1.0) -> None:
        self.valid = np.ascontiguousarray(valid).view(np.uint8)
        self.weights = tuple(weights)
        self.face = face

    @cached_property
    def factors(self) -> tuple[int, ...]:
        """Only the finest axes are halved, so that thick slices stay apart."""
        return tuple(2 if weight > 0.6 else 1 for weight in self.weights)

    @cached_property
    def coarser(self) -> "Lattice":
        weights = [w / factor for w, factor in zip(self.weights, self.factors, strict=True)]
        shape = [-(-n // factor) for n, factor in zip(self.valid.shape, self.factors, strict=True)]
        valid = np.zeros(shape, np.uint8)
        _pool_valid(self.valid, *self.factors, valid)
        face = self.face * math.prod(self.factors) * max(weights)
        return Lattice(valid, [weight / max(weights) for weight in weights], face)

    def pooled(self, planes: np.ndarray) -> np.ndarray:
        """Float32 (planes, z, y, x) summed onto `coarser`, over the pixels that count."""
        return block_sums(planes, self.valid, self.factors)

    @cached_property
    def stencil(self) -> np.ndarray:
        """The three one-step weights, and what brings a flat border's total to `face`."""
        steps = [_DIAGONAL * weight**2 for weight in self.weights]
        crossing = _DIAGONAL * math.prod(1 + 2 * step for step in steps) / (1 + 2 * _DIAGONAL)
        return np.array([*steps, self.face / crossing], f32)


def block_sums(planes: np.ndarray, valid: np.ndarray, sides: Sequence[int]) -> np.ndarray:
    """Of float32 (planes, z, y, x) where uint8 `valid` is set. Each side is 1, 2 or 4."""
    blocks = [-(-length // side) for length, side in zip(valid.shape, sides, strict=True)]
    sums = np.zeros((len(planes), *blocks), f32)
    _pool(planes, valid, *sides, sums)
    return sums


@kernel
def _pool_valid(valid: Any, by_z: Any, by_y: Any, by_x: Any, pooled: Any) -> None:
    depth, height, width = valid.shape
    for z in range(depth):
        for y in range(height):
            row, into = valid[z, y], pooled[z // by_z, y // by_y]
            if by_x == 1:
                for x in range(width):
                    into[x] |= row[x]
            else:
                for x in range(width // 2):
                    into[x] |= row[2 * x] | row[2 * x + 1]
                into[(width - 1) // 2] |= row[width - 1]


@kernel
def _pool(planes: Any, valid: Any, by_z: Any, by_y: Any, by_x: Any, pooled: Any) -> None:
    depth, height, width = valid.shape
    row = np.empty(pooled.shape[3] * by_x, f32)
    for k in range(len(planes)):
        for block_z in range(pooled.shape[1]):
            for block_y in range(pooled.shape[2]):
                for x in range(len(row)):
                    row[x] = 0
                for z in range(block_z * by_z, min((block_z + 1) * by_z, depth)):
                    for y in range(block_y * by_y, min((block_y + 1) * by_y, height)):
                        for x in range(width):
                            value = planes[k, z, y, x]
                            row[x] += value if valid[z, y, x] else f32(0)
                add_runs(row, by_x, pooled[k, block_z, block_y])
