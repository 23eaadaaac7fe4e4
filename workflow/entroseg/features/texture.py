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
from entroseg.features.arrays import Array
from entroseg.features.bands import projected
from entroseg.features.slow_axes import covariance, difference_covariance, slow_axes
from entroseg.local.lattice import THICK, Lattice
from entroseg.local.smoothing import local_mean, smoothed
from entroseg.source import Window

Direction = tuple[int, int, int]

STEADY = (1, 1)
"""The gaps that smooth by one cell, which is enough to show what is steady in a texture."""
_FEATURES = 6
# A descriptor that changes by less is as good as constant, however steady it is.
_LEAST_CHANGE = 0.04
# Cells this far apart share little but their texture.
_LAG = 4
# For each scale: the lag of its differences, and the smoothing that leads to the next.
_SCALES = ((1, (1,)), (2, (1, 1, 1, 1)), (4, (1, 2, 2, 3)))
FAINTEST = 0.02
"""In the image's deviations. Fainter patterns than this all count as flat."""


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
        return projected(descriptors, self.centre, self.projection)

    @property
    def difference_directions(self) -> list[Direction]:
        """All four of a picture, and the three axes of a volume."""
        flat = len(self.directions) <= 4
        return [step for step in self.directions if flat or np.count_nonzero(step) == 1]

    def second_differences(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Each pixel's second differences, which place borders. NaN where one is missing."""
        plane = np.where(valid, _intensity(self.intensity, values), np.nan)
        padded = np.pad(plane, 1, constant_values=np.nan)

        def shifted(step: np.ndarray) -> np.ndarray:
            return padded[*map(slice, 1 + step, 1 + step + plane.shape)]

        steps = np.array(self.difference_directions)
        differences = np.empty((len(steps), *plane.shape), f32)
        for step, sums in zip(steps, differences, strict=True):
            np.add(shifted(step), shifted(-step), out=sums)
        differences -= 2 * plane
        return differences


def cells(lattice: Lattice) -> Lattice:
    return lattice.coarser.coarser


def cell_sums(planes: np.ndarray, lattice: Lattice) -> np.ndarray:
    return lattice.coarser.pooled(lattice.pooled(planes))


def cell_sides(lattice: Lattice) -> list[int]:
    return np.multiply(lattice.factors, lattice.coarser.factors).tolist()


def places_among_cells(lattice: Lattice, window: Window) -> list[np.ndarray]:
    """Along z, y and x, where the window's pixels lie among the centres of the cells."""
    parts = (slice(None),) * (3 - len(window)) + window
    axes = zip(lattice.valid.shape, cell_sides(lattice), parts, strict=True)
    return [(np.arange(length)[part] + 0.5) / side - 0.5 for length, side, part in axes]


def log_energies(energies: Any) -> np.ndarray:
    return np.log(energies + f32(FAINTEST))


def is_flat(energies: np.ndarray) -> np.ndarray:
    """The cells in which every one of these `log_energies` is under the faintest pattern's."""
    return energies.max(axis=0) < log_energies(f32(FAINTEST))


def fit_texture(
    descriptors: np.ndarray,
    valid: np.ndarray,
    intensity: np.ndarray,
    directions: tuple[Direction, ...],
) -> tuple[Texture, np.ndarray]:
    """The slowest axes of (descriptors, y, x), and the variance along each within a texture."""
    smooth = local_mean(descriptors, valid, STEADY, (0, 1, 1))
    rows = smooth.reshape(len(smooth), -1).compress(valid.ravel(), axis=1)
    centre = rows.mean(axis=1, dtype=float)
    total = covariance(rows - centre[:, None])
    noise = difference_covariance(smooth, valid, _LAG) + np.diag(total.diagonal()) / 1000
    noise += _LEAST_CHANGE**2 * np.eye(len(noise))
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

    def local_ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return smoothed(totals, [1], grid.weights) / (
            smoothed(counts, [1], grid.weights) + f32(1e-6)
        )

    sizes, sides = cell_sums(valid[None].astype(f32), lattice), np.array(cell_sides(lattice))
    plane = _intensity(intensity, values)[None]
    totals, counts = np.zeros((2, len(_SCALES), len(directions) + 1, *grid.valid.shape), f32)
    for (lag, gaps), total, count in zip(_SCALES, totals, counts, strict=True):
        smoother = local_mean(plane, valid, gaps, lattice.weights)
        total[-1], count[-1] = cell_sums(np.abs(plane - smoother), lattice)[0], sizes[0]
        # Where a cell has no room for a difference, the band-pass stands in for it.
        total[:-1], count[:-1] = total[-1] * f32(0.03), count[-1] * f32(0.01)
        lags = np.maximum(np.rint(lag * np.array(lattice.weights)), 1).astype(int)
        for n, direction in enumerate(directions):
            add_second_differences(plane[0], valid, lags * direction, sides, total[n], count[n])
        plane = smoother
    totals, counts = (sums.reshape(-1, *grid.valid.shape) for sums in (totals, counts))
    energies = log_energies(local_ratio(totals, counts))
    return np.concatenate([local_ratio(cell_sums(values, lattice), sizes), energies])


def _intensity(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("f,fzyx->zyx", weights.astype(f32), values)


@kernel
def add_second_differences(
    plane: Any, valid: Any, step: Any, sides: Any, totals: Any, counts: Any
) -> None:
    """To each cell, |before + after - 2 here| and 1 of each pixel that has both neighbours."""
    depth, height, width = plane.shape
    dz, dy, dx = step[0], step[1], step[2]
    reach = abs(dx)
    sums = np.zeros((2, totals.shape[2] * sides[2]), f32)
    size, known = sums[0, reach:], sums[1, reach:]
    for cell_z in range(len(totals) if width > 2 * reach else 0):
        for cell_y in range(totals.shape[1]):
            sums[:] = 0
            front, top = cell_z * sides[0], cell_y * sides[1]
            for z in range(max(front, abs(dz)), min(front + sides[0], depth - abs(dz))):
                for y in range(max(top, abs(dy)), min(top + sides[1], height - abs(dy))):
                    before, after = plane[z - dz, y - dy, reach - dx :], plane[z + dz, y + dy]
                    first, last = valid[z - dz, y - dy, reach - dx :], valid[z + dz, y + dy]
                    after, last = after[reach + dx :], last[reach + dx :]
                    here, own = plane[z, y, reach:], valid[z, y, reach:]
                    for x in range(width - 2 * reach):
                        counted = f32(first[x] & own[x] & last[x])
                        size[x] += abs(before[x] + after[x] - f32(2) * here[x]) * counted
                        known[x] += counted
            total, count = totals[cell_z, cell_y], counts[cell_z, cell_y]
            for offset in range(sides[2]):
                for cell_x in range(len(total)):
                    at = np.uint64(cell_x * sides[2] + offset)
                    total[cell_x] += sums[0, at]
                    count[cell_x] += sums[1, at]
