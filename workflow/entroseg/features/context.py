"""A pixel's surroundings as features: blurs, edges and ridges on the pixels, texture on cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, fast_log, greater
from entroseg.compiled.kernel import kernel
from entroseg.features.texture import (
    FAINTEST,
    Direction,
    cell_sums,
    cells,
    describe,
    descriptor_count,
    log_energies,
)
from entroseg.local.lattice import THICK, Lattice
from entroseg.local.smoothing import local_mean

# Only the first features are searched for detail.
_DETAILED = 3
# These gaps blur the pixels by 1, and then by 2 in all.
_PIXEL_GAPS = ((1, 1), (1, 1, 2))
# These blur the cells by about 3, 8 and 16 pixels in all. A volume's halo allows less.
_CELL_GAPS = {False: ((1,), (1, 1, 2), (2, 2, 4)), True: ((1,), (1, 1))}
# A hot pixel or fill weighs on its surroundings as if it lay no farther out than this.
_FARTHEST = 8
# A few strokes may share an orientation by chance, so a direction counts for less.
_DIRECTION_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Context:
    """Which features there are. Each stays within `reach`, so tiles give what the whole does."""

    volume: bool
    texture: bool
    directions: tuple[Direction, ...]
    """Those of the oriented textures, if any."""

    @property
    def reach(self) -> int:
        if self.volume:
            return 32 if self.directions else 24
        return 76

    def bytes_per_pixel(self, features: int) -> int:
        """At the peak, for a tile with the usual halo. A volume's context is mostly halo."""
        halo = (3.7 if self.directions else 2.4) if self.volume else 1.3
        return int(halo * 4 * (self.counts(features)[0] + 3 * features + 8))

    def counts(self, features: int) -> tuple[int, int]:
        """How many planes lie on the pixels, and how many on the cells."""
        detailed = min(features, _DETAILED)
        fine = 3 * features + 2 * detailed + 6 + self.texture
        return fine, len(self.cell_weights(features))

    def cell_weights(self, features: int) -> np.ndarray:
        """How far a classifier may lean on each plane of the cells."""
        weights = [1.0] * (features + self.texture * (min(features, _DETAILED) + 3))
        if self.directions:
            scales = descriptor_count(0, len(self.directions)) // (len(self.directions) + 1)
            weights += [1.0] * 3 * scales + [_DIRECTION_WEIGHT] * scales * len(self.directions)
        scales = len(_CELL_GAPS[self.volume])
        return np.array(weights * scales + [1.0] * (scales - 1) * min(features, _DETAILED))

    def of(self, values: np.ndarray, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
        """From float32 (features, z, y, x), the planes on the pixels and those on the cells.

        The first planes on the pixels are the values themselves.
        """
        count, detailed = len(values), min(len(values), _DETAILED)
        fine = np.empty((self.counts(count)[0], *values.shape[1:]), f32)
        sizes = [count] * 3 + [detailed] * 2 + [3, 3]
        own, near, wide, grain, band, *shapes, energy = np.split(fine, np.cumsum(sizes))
        valid, weights = lattice.valid, lattice.weights
        own[:], values = values, values.clip(-_FARTHEST, _FARTHEST)
        near[:] = local_mean(values, valid, _PIXEL_GAPS[0], weights)
        wide[:] = local_mean(near, valid, _PIXEL_GAPS[1], weights)
        np.subtract(values[:detailed], near[:detailed], out=grain)
        np.subtract(near[:detailed], wide[:detailed], out=band)
        used = np.greater(weights, THICK)
        for lag, plane, out in zip((1, 2), (near[0], wide[0]), shapes, strict=True):
            _shape(plane, lag * used, out)
        if self.texture:
            energy[:] = log_energies(local_mean(np.abs(grain[:1]), valid, (1, 1, 1), weights))
        return fine, self._on_cells(values, grain + band, shapes[1], lattice)

    def _on_cells(
        self, values: np.ndarray, detail: np.ndarray, shape: np.ndarray, lattice: Lattice
    ) -> np.ndarray:
        first, *wider = _CELL_GAPS[self.volume]
        grid, detailed = cells(lattice), len(detail)
        sizes = cell_sums(lattice.valid[None].astype(f32), lattice)[0]

        def mean(planes: np.ndarray) -> np.ndarray:
            return local_mean(
                cell_sums(planes, lattice) / np.maximum(sizes, 1), sizes, first, grid.weights
            )

        parts = [mean(values)]
        if self.texture:
            size = np.abs(detail)
            square = size[:1] * size[:1]
            skew = mean(size[:1] * detail[:1]) / (mean(square) + f32(FAINTEST**2))
            parts += [log_energies(mean(size)), skew, mean(shape[:2])]
        if self.directions:
            energies = describe(values[:1], lattice, np.ones(1), self.directions)[1:]
            energies = energies.reshape(-1, len(self.directions) + 1, *sizes.shape)
            isotropic = energies[:, :-1].mean(axis=1)
            oriented = energies[:, :-1] - isotropic[:, None]
            parts += [isotropic, energies[:, -1] - isotropic, np.sqrt((oriented**2).mean(axis=1))]
            parts.append(oriented.reshape(-1, *sizes.shape))
        scales, steps = [np.concatenate(parts)], []
        for gaps in wider:
            scales.append(local_mean(scales[-1], sizes, gaps, grid.weights))
            steps.append(scales[-2][:detailed] - scales[-1][:detailed])
        return np.concatenate(scales + steps)


def _shape(plane: np.ndarray, lags: np.ndarray, out: np.ndarray) -> None:
    """The gradient's logarithm, and the Hessian's traceless norm and mean. An axis of lag 0 is out.

    In a picture the last two are the Hessian's eigenvalues, up to a change of basis.
    """
    padded = np.pad(plane, [(lag, lag) for lag in lags], "edge")
    strides = np.array([padded[0].size, padded.shape[2], 1])
    _differences(padded.ravel(), strides, lags * strides, out)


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
