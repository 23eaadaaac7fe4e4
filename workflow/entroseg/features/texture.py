"""Texture: the local energy of an image in each direction and at each scale, on a grid of cells.

A cell is two halvings of the lattice: 4x4 pixels, or 4x4x4. Its descriptors are the mean of each
feature and the logarithms of mean absolute second differences and band-pass responses.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from entroseg.compiled.arithmetic import add_runs, f32, fast_log, flat, products
from entroseg.compiled.kernel import kernel
from entroseg.features.arrays import Array
from entroseg.features.slow_axes import covariance, difference_covariance, slow_axes
from entroseg.local.lattice import THICK, Lattice, block_sums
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
_LEAST_MASS = f32(1e-6)
SCALES = len(_SCALES)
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
        centre = self.centre.astype(f32).reshape(-1, *[1] * (descriptors.ndim - 1))
        return products(self.projection, descriptors - centre)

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
    return block_sums(planes, lattice.valid, cell_sides(lattice))


def cell_sides(lattice: Lattice) -> list[int]:
    return np.multiply(lattice.factors, lattice.coarser.factors).tolist()


def places_among_cells(lattice: Lattice, window: Window) -> list[np.ndarray]:
    """Along z, y and x, where the window's pixels lie among the centres of the cells."""
    parts = (slice(None),) * (3 - len(window)) + window
    axes = zip(lattice.valid.shape, cell_sides(lattice), parts, strict=True)
    return [(np.arange(length)[part] + 0.5) / side - 0.5 for length, side, part in axes]


def log_energies(energies: Any, out: np.ndarray | None = None) -> np.ndarray:
    return np.log(np.add(energies, f32(FAINTEST), out=out), out=out)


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
    rows = flat(smooth).compress(valid.ravel(), axis=1)
    centre = rows.mean(axis=1, dtype=float)
    total = covariance(rows - centre[:, None])
    noise = difference_covariance(smooth, valid, _LAG) + np.diag(total.diagonal()) / 1000
    noise += _LEAST_CHANGE**2 * np.eye(len(noise))
    axes = slow_axes(total, noise, _FEATURES)
    return Texture(intensity, directions, centre, axes), (axes @ noise @ axes.T).diagonal()


def descriptor_count(features: int, directions: int) -> int:
    return features + SCALES * (directions + 1)


def directions_of(weights: tuple[float, ...]) -> tuple[Direction, ...]:
    """Along the axes and the diagonals of their planes: four in a picture, nine in a volume."""
    steps = product(*[(0, 1, -1) if weight > THICK else (0,) for weight in weights])
    return tuple((z, y, x) for z, y, x in steps if (z, y, x) > (0, 0, 0) and not (z and y and x))


def describe(
    values: np.ndarray, lattice: Lattice, intensity: np.ndarray, directions: tuple[Direction, ...]
) -> np.ndarray:
    """Float32 (descriptors, z, y, x) on the cells, each averaged with the cells beside it."""
    grid, valid, sides = cells(lattice), lattice.valid, cell_sides(lattice)
    sizes = cell_sums(valid[None].astype(f32), lattice)

    def scales(plane: np.ndarray) -> Iterator[Scale]:
        for lag, gaps in _SCALES:
            smoother = local_mean(plane, valid, gaps, lattice.weights)
            passed = cell_sums(np.abs(plane - smoother), lattice)
            yield Scale(plane[0], lattice, sides, lag, passed[0], sizes[0])
            plane = smoother

    energies = pattern_energies(scales(_intensity(intensity, values)[None]), directions, grid)
    sums, mass = (smoothed(each, [1], grid.weights) for each in (cell_sums(values, lattice), sizes))
    return np.concatenate([sums / (mass + _LEAST_MASS), *energies])


class Scale(NamedTuple):
    """A plane, on a lattice whose blocks of these `sides` are the cells."""

    plane: np.ndarray
    lattice: Lattice
    sides: Sequence[int]
    lag: int
    passed: np.ndarray
    """Each cell's sum of the absolute band-pass response, over `sizes` pixels."""
    sizes: np.ndarray


def pattern_energies(
    scales: Iterable[Scale], directions: tuple[Direction, ...], grid: Lattice
) -> np.ndarray:
    """(scales, directions + 1, z, y, x) `log_energies`: of each difference, then the band-pass."""
    energies = np.empty((SCALES, len(directions) + 1, *grid.valid.shape), f32)
    totals, counts = sums = np.empty((2, *energies.shape[1:]), f32)
    for (plane, lattice, sides, lag, passed, sizes), found in zip(scales, energies, strict=True):
        # Where a cell has no room for a difference, the band-pass stands in for it.
        totals[:-1], counts[:-1] = passed * f32(0.03), sizes * f32(0.01)
        totals[-1], counts[-1] = passed, sizes
        lags = [max(round(lag * weight), 1) for weight in lattice.weights]
        steps = np.array(directions, int).reshape(-1, 3) * lags
        plane = np.ascontiguousarray(plane)
        add_second_differences(plane, lattice.valid, steps, np.array(sides), totals, counts)
        both = smoothed(sums.reshape(-1, *grid.valid.shape), [1], grid.weights)
        _log_ratios(*both.reshape(2, -1), found.reshape(-1))
    return energies


def _intensity(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("f,fzyx->zyx", weights.astype(f32), values)


@kernel
def _log_ratios(totals: Any, counts: Any, logs: Any) -> None:
    for i in range(len(logs)):
        logs[i] = fast_log(totals[i] / (counts[i] + _LEAST_MASS) + f32(FAINTEST))


@kernel
def add_second_differences(
    plane: Any, valid: Any, steps: Any, sides: Any, totals: Any, counts: Any
) -> None:
    """By step and cell, |before + after - 2 here| and 1 of each pixel that has both neighbours."""
    depth, height, width = plane.shape
    values, inside = plane.reshape(plane.size), valid.reshape(plane.size)
    size = np.empty(totals.shape[3] * sides[2], f32)
    known = np.empty_like(size)
    for cell_z, cell_y, n in np.ndindex(totals.shape[1], totals.shape[2], len(steps)):
        dz, dy, dx = abs(steps[n, 0]), abs(steps[n, 1]), abs(steps[n, 2])
        gap = np.uint64(abs((steps[n, 0] * height + steps[n, 1]) * width + steps[n, 2]))
        for x in range(len(size)):
            size[x] = known[x] = 0
        front, top = cell_z * sides[0], cell_y * sides[1]
        for z in range(max(front, dz), min(front + sides[0], depth - dz)):
            for y in range(max(top, dy), min(top + sides[1], height - dy)):
                row = np.uint64((z * height + y) * width)
                for at in range(np.uint64(dx), np.uint64(max(width - dx, 0))):
                    i = row + at
                    counted = f32(inside[i - gap] & inside[i] & inside[i + gap])
                    bend = values[i - gap] + values[i + gap] - f32(2) * values[i]
                    size[at] += abs(bend) * counted
                    known[at] += counted
        add_runs(size, sides[2], totals[n, cell_z, cell_y])
        add_runs(known, sides[2], counts[n, cell_z, cell_y])
