"""Texture: the local energy of an image in each direction and at each scale, on a grid of cells.

A cell is two halvings of the lattice: 4x4 pixels, or 4x4x4. Its descriptors are the mean of each
feature and the logarithms of mean absolute second differences and band-pass responses.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.kernel import kernel
from entroseg.local.smoothing import local_mean
from entroseg.models.arrays import Array
from entroseg.models.lattice import THICK, Lattice
from entroseg.models.slow_axes import covariance, difference_covariance, slow_axes

Direction = tuple[int, int, int]

WIDE = (1, 1, 2, 2, 2)
"""The gaps that smooth by 2.6 cells, which is enough to show what is steady in a texture."""
_FEATURES = 8
# Cells this far apart share little but their texture.
_LAG = 6
# For each scale: the lag of its differences, and the smoothing that leads to the next.
_SCALES = ((1, (1,)), (2, (1, 1, 1, 1)), (4, (1, 2, 2, 3)))
# In the image's deviations. Fainter patterns than this all count as flat.
_FAINTEST = 0.02


@dataclass(frozen=True, eq=False)
class Texture:
    """features = projection @ (descriptors - centre)."""

    intensity: Array
    """The weights of the pixel features in the one plane whose pattern is measured."""
    directions: tuple[Direction, ...]
    centre: Array
    projection: Array

    def of(self, values: np.ndarray, lattice: Lattice) -> np.ndarray:
        """Float32 features on `cells(lattice)`, from (features, z, y, x) values."""
        return self.projected(describe(values, lattice, self.intensity, self.directions))

    def projected(self, descriptors: np.ndarray) -> np.ndarray:
        centred = np.moveaxis(descriptors, 0, -1) - self.centre.astype(f32)
        return np.einsum("fd,...d->f...", self.projection.astype(f32), centred, order="C")


def cells(lattice: Lattice) -> Lattice:
    return lattice.coarser.coarser


def cell_sides(lattice: Lattice) -> list[int]:
    return np.multiply(lattice.factors, lattice.coarser.factors).tolist()


def fit_texture(
    descriptors: np.ndarray,
    valid: np.ndarray,
    intensity: np.ndarray,
    directions: tuple[Direction, ...],
) -> tuple[Texture, np.ndarray]:
    """The slowest axes of (descriptors, y, x), and the variance along each within a texture."""
    smooth = local_mean(descriptors, valid, WIDE, (0, 1, 1))
    rows = smooth.reshape(len(smooth), -1).compress(valid.ravel(), axis=1)
    centre = rows.mean(axis=1, dtype=float)
    total = covariance(rows - centre[:, None])
    noise = difference_covariance(smooth, valid, _LAG) + np.diag(total.diagonal()) / 1000
    axes = slow_axes(total, noise, _FEATURES)
    return Texture(intensity, directions, centre, axes), (axes @ noise @ axes.T).diagonal()


def descriptor_count(features: int, directions: int) -> int:
    return features + len(_SCALES) * (directions + 1)


def directions_of(weights: tuple[float, ...]) -> tuple[Direction, ...]:
    """Along the axes and the diagonals of their planes: four in a picture, nine in a volume."""
    steps = product(*[(0, 1, -1) if weight > THICK else (0,) for weight in weights])
    return tuple((z, y, x) for z, y, x in steps if (z, y, x) > (0, 0, 0) and not (z and y and x))


def describe(
    values: np.ndarray, lattice: Lattice, intensity: np.ndarray, directions: tuple[Direction, ...]
) -> np.ndarray:
    """Float32 (descriptors, z, y, x) on the cells, each averaged with the cells beside it."""
    grid, valid = cells(lattice), lattice.valid

    def summed(planes: np.ndarray) -> np.ndarray:
        return lattice.coarser.pooled(lattice.pooled(planes))

    sums = [summed(valid[None].astype(f32)), summed(values)]
    plane = np.einsum("f,fzyx->zyx", intensity.astype(f32), values)[None]
    response = np.empty_like(plane)
    for lag, gaps in _SCALES:
        lags = np.maximum(np.rint(lag * np.array(lattice.weights)), 1).astype(int)
        for direction in directions:
            _second_difference(plane[0], valid, *(lags * direction), response[0])
            sums.append(summed(response))
        smoother = local_mean(plane, valid, gaps, lattice.weights)
        sums.append(summed(np.abs(plane - smoother)))
        plane = smoother
    means = np.concatenate(sums[1:]) / np.maximum(sums[0], 1)
    means = local_mean(means, sums[0][0], [1], grid.weights)
    means[len(values) :] = np.log(means[len(values) :] + f32(_FAINTEST))
    return means


@kernel
def _second_difference(plane: Any, valid: Any, dz: Any, dy: Any, dx: Any, out: Any) -> None:
    """|before + after - 2 here|. A neighbour that is missing is mirrored from the other side."""
    depth, height, width = plane.shape
    sides, known = np.zeros((2, width), f32), np.zeros((2, width), f32)
    for z in range(depth):
        for y in range(height):
            here = plane[z, y]
            for side in range(2):
                sign = 2 * side - 1
                there_z, there_y, shift = z + sign * dz, y + sign * dy, sign * dx
                sides[side], known[side] = 0, 0
                if 0 <= there_z < depth and 0 <= there_y < height and abs(shift) < width:
                    source, target = max(shift, 0), max(-shift, 0)
                    row, counts = plane[there_z, there_y, source:], valid[there_z, there_y, source:]
                    step, seen, own = sides[side, target:], known[side, target:], here[target:]
                    for x in range(width - abs(shift)):
                        seen[x] = f32(counts[x])
                        step[x] = (row[x] - own[x]) * seen[x]
            for x in range(width):
                out[z, y, x] = abs(sides[0, x] + sides[1, x]) * (f32(3) - known[0, x] - known[1, x])
