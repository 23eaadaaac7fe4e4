"""The kinds of context features. A saved model lists the ones that it has."""

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.context.hessian import ridge_planes
from entroseg.features.context.workspace import DETAILED, Workspace
from entroseg.features.texture import FAINTEST, describe, descriptor_count, log_energies


class Kind:
    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        """Its stacks of planes."""
        return []

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        return []

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        """How many planes it has on the pixels, and how many on the cells."""
        raise NotImplementedError

    def reach(self, volume: bool) -> int:
        """How many pixels away it looks, as a multiple of a cell's side."""
        return 12

    def suits(self, texture: str, directions: int) -> bool:
        """Whether a new model has it, under this `texture` setting."""
        return True


class Blurs(Kind):
    """The values, and their blurs by 1 and 2 pixels."""

    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        return [work.values, work.near, work.wide]

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        return [work.on_cells(work.clipped)]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 3 * features, features


class Passes(Kind):
    """The differences between the blurs. Only the models of release 0.2 have them."""

    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        own, near, wide = (each[:DETAILED] for each in (work.clipped, work.near, work.wide))
        return [own - near, near - wide]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 2 * min(features, DETAILED), 0

    def suits(self, texture: str, directions: int) -> bool:
        return False


class Ridges(Kind):
    """The gradient and the Hessian of the first feature, at two scales."""

    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        return [ridge_planes(work.near[0], 1, work.lattice.weights), work.wide_ridges]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 6, 0


class Energy(Kind):
    """Texture without direction: the local energy and skew of the detail, and the mean ridges."""

    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        return [log_energies(work.blurred(np.abs(work.clipped[:1] - work.near[:1]), (1, 1, 1)))]

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        detail, mean = work.clipped[:DETAILED] - work.wide[:DETAILED], work.on_cells
        size = np.abs(detail)
        skew = mean(size[:1] * detail[:1]) / (mean(size[:1] * size[:1]) + f32(FAINTEST**2))
        return [log_energies(mean(size)), skew, mean(work.wide_ridges[:2])]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 1, min(features, DETAILED) + 3

    def suits(self, texture: str, directions: int) -> bool:
        return texture != "off"


class Oriented(Kind):
    """The search's texture descriptors: their means over the directions, and last what is left."""

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        shape = work.cells.sizes.shape
        energies = describe(work.clipped[:1], work.lattice, np.ones(1), work.directions)[1:]
        energies = energies.reshape(-1, len(work.directions) + 1, *shape)
        isotropic = energies[:, :-1].mean(axis=1)
        oriented = energies[:, :-1] - isotropic[:, None]
        anisotropy = np.sqrt((oriented**2).mean(axis=1))
        return [isotropic, energies[:, -1] - isotropic, anisotropy, oriented.reshape(-1, *shape)]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 0, descriptor_count(0, directions) // (directions + 1) * (3 + directions)

    def reach(self, volume: bool) -> int:
        return 20 if volume else 24

    def suits(self, texture: str, directions: int) -> bool:
        return directions > 0


KINDS: dict[str, Kind] = {
    "blurs": Blurs(),
    "passes": Passes(),
    "ridges": Ridges(),
    "energy": Energy(),
    "oriented": Oriented(),
}


def blurred_planes(features: int) -> slice:
    """Where the first values, blurred by 2 pixels, lie among the planes on the pixels."""
    return slice(2 * features, 2 * features + min(features, DETAILED))
