"""Texture by direction: the search's descriptors, as a mean over directions and what is left."""

import numpy as np

from entroseg.features.context.kind import Kind, Workspace
from entroseg.features.texture import describe, descriptor_count

# A few strokes may share an orientation by chance, so a direction counts for less.
_DIRECTION_WEIGHT = 0.5


class Oriented(Kind):
    def suits(self, texture: str, directions: int) -> bool:
        return directions > 0

    def reach(self, volume: bool) -> int:
        return 20 if volume else 24

    def cell_weights(self, features: int, directions: int) -> list[float]:
        scales = descriptor_count(0, directions) // (directions + 1)
        return [1.0] * 3 * scales + [_DIRECTION_WEIGHT] * scales * directions

    def make(self, work: Workspace) -> list[np.ndarray]:
        shape = work.cell_sizes.shape
        energies = describe(work.clipped[:1], work.lattice, np.ones(1), work.directions)[1:]
        energies = energies.reshape(-1, len(work.directions) + 1, *shape)
        isotropic = energies[:, :-1].mean(axis=1)
        oriented = energies[:, :-1] - isotropic[:, None]
        anisotropy = np.sqrt((oriented**2).mean(axis=1))
        return [isotropic, energies[:, -1] - isotropic, anisotropy, oriented.reshape(-1, *shape)]
