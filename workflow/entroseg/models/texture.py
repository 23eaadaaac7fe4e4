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
from entroseg.local.smoothing import local_mean, smoothed
from entroseg.models.arrays import Array
from entroseg.models.lattice import THICK, Lattice
from entroseg.models.slow_axes import covariance, difference_covariance, slow_axes

Direction = tuple[int, int, int]

WIDE = (1, 1, 2, 2, 2)
"""The gaps that smooth by 2.6 cells, which is enough to show what is steady in a texture."""
_FEATURES = 8
# What a descriptor may differ by from slice to slice, which differences within one cannot show.
_ACROSS_SLICES = 0.05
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
    # A cell of a volume holds four times the pixels, and so needs half the reach.
    volume = len(directions) > 4
    gaps, lag = ((1, 1), _LAG // 3) if volume else (WIDE, _LAG)
    smooth = local_mean(descriptors, valid, gaps, (0, 1, 1))
    rows = smooth.reshape(len(smooth), -1).compress(valid.ravel(), axis=1)
    centre = rows.mean(axis=1, dtype=float)
    total = covariance(rows - centre[:, None])
    noise = difference_covariance(smooth, valid, lag) + np.diag(total.diagonal()) / 1000
    noise += volume * _ACROSS_SLICES**2 * np.eye(len(noise))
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

    def local_ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return smoothed(totals, [1], grid.weights) / (
            smoothed(counts, [1], grid.weights) + f32(1e-6)
        )

    sizes = summed(valid[None].astype(f32))
    plane = np.einsum("f,fzyx->zyx", intensity.astype(f32), values)[None]
    responses, totals, counts = np.empty((2, *valid.shape), f32), [], []
    for lag, gaps in _SCALES:
        lags = np.maximum(np.rint(lag * np.array(lattice.weights)), 1).astype(int)
        for direction in directions:
            _second_difference(plane[0], valid, *(lags * direction), responses)
            total, count = summed(responses)
            totals.append(total)
            counts.append(count)
        smoother = local_mean(plane, valid, gaps, lattice.weights)
        band_pass = summed(np.abs(plane - smoother))[0]
        # Where a cell has no room for a difference, the band-pass stands in for it.
        for place in range(len(totals) - len(directions), len(totals)):
            totals[place] += band_pass * f32(0.03)
            counts[place] += sizes[0] * f32(0.01)
        totals.append(band_pass)
        counts.append(sizes[0])
        plane = smoother
    energies = np.log(local_ratio(np.array(totals), np.array(counts)) + f32(_FAINTEST))
    return np.concatenate([local_ratio(summed(values), sizes), energies])


@kernel
def _second_difference(plane: Any, valid: Any, dz: Any, dy: Any, dx: Any, out: Any) -> None:
    """|before + after - 2 here| and 1, or two zeros where either neighbour is missing."""
    depth, height, width = plane.shape
    reach = abs(dx)
    out[:] = 0
    for z in range(abs(dz), depth - abs(dz)):
        for y in range(abs(dy), height - abs(dy)):
            if width <= 2 * reach:
                continue
            before, first = plane[z - dz, y - dy, reach - dx :], valid[z - dz, y - dy, reach - dx :]
            after, last = plane[z + dz, y + dy, reach + dx :], valid[z + dz, y + dy, reach + dx :]
            here, size, known = plane[z, y, reach:], out[0, z, y, reach:], out[1, z, y, reach:]
            for x in range(width - 2 * reach):
                both = f32(first[x] & last[x])
                size[x], known[x] = abs(before[x] + after[x] - f32(2) * here[x]) * both, both
