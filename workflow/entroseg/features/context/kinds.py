"""The kinds of context features. A saved model lists the ones that it has."""

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.context.directions import SCALES, directional_energies
from entroseg.features.context.hessian import ridge_planes
from entroseg.features.context.workspace import DETAILED, Workspace
from entroseg.features.texture import FAINTEST, describe, log_energies
from entroseg.local.smoothing import local_mean


class Kind:
    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        """Its stacks of planes, without the halo."""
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
        return [each[:, *work.inner] for each in (work.values, work.near, work.wide)]

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        return [work.on_cells(work.clipped)]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 3 * features, features


class Ridges(Kind):
    """The gradient and the Hessian of the first feature, at two scales."""

    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        (outer, inner), scales = work.around(2), enumerate((work.near, work.wide), 1)
        weights = work.lattice.weights
        return [ridge_planes(each[0][outer], lag, weights)[:, *inner] for lag, each in scales]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 6, 0


class Energy(Kind):
    """Texture without direction: the local energy of the detail, and its skew."""

    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        (outer, inner), lattice = work.around(3), work.lattice
        sizes = np.abs(work.clipped[:1, *outer] - work.near[:1, *outer])
        means = local_mean(sizes, lattice.valid[outer], (1, 1, 1), lattice.weights)
        return [log_energies(means[:, *inner])]

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        detail, mean = work.clipped[:DETAILED] - work.wide[:DETAILED], work.on_cells
        size = np.abs(detail)
        skew = mean(size[:1] * detail[:1]) / (mean(size[:1] * size[:1]) + f32(FAINTEST**2))
        return [log_energies(mean(size)), skew]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 1, min(features, DETAILED) + 1

    def suits(self, texture: str, directions: int) -> bool:
        return texture != "off"


class Directions(Kind):
    """Texture at three scales: its means over the directions, and last what each one adds."""

    def energies(self, work: Workspace) -> np.ndarray:
        """(scales, directions + 1, z, y, x). The last of each scale is of its band-pass."""
        return directional_energies(work)

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        energies = self.energies(work)
        isotropic = energies[:, :-1].mean(axis=1)
        oriented = energies[:, :-1] - isotropic[:, None]
        anisotropy = np.sqrt((oriented**2).mean(axis=1))
        return [isotropic, energies[:, -1] - isotropic, anisotropy, *oriented]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 0, SCALES * (3 + directions)

    def reach(self, volume: bool) -> int:
        return 20

    def suits(self, texture: str, directions: int) -> bool:
        return directions > 0


class _Stored(Kind):
    """A kind that only the models of release 0.2 have."""

    def suits(self, texture: str, directions: int) -> bool:
        return False


class Passes(_Stored):
    """The differences between the blurs."""

    def on_pixels(self, work: Workspace) -> list[np.ndarray]:
        own, near, wide = (a[:DETAILED, *work.inner] for a in (work.clipped, work.near, work.wide))
        return [own - near, near - wide]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 2 * min(features, DETAILED), 0


class MeanRidges(_Stored):
    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        return [work.on_cells(ridge_planes(work.wide[0], 2, work.lattice.weights)[:2])]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 0, 2


class Descriptors(_Stored, Directions):
    """`Directions` from the search's texture descriptors, which take three times as long."""

    def energies(self, work: Workspace) -> np.ndarray:
        energies = describe(work.clipped[:1], work.lattice, np.ones(1), work.directions)[1:]
        return energies.reshape(SCALES, -1, *energies.shape[1:])

    def reach(self, volume: bool) -> int:
        return 20 if volume else 24


KINDS: dict[str, Kind] = {
    "blurs": Blurs(),
    "ridges": Ridges(),
    "energy": Energy(),
    "directions": Directions(),
    "passes": Passes(),
    "mean ridges": MeanRidges(),
    "descriptors": Descriptors(),
}


def blurred_planes(features: int) -> slice:
    """Where the first values, blurred by 2 pixels, lie among the planes on the pixels."""
    return slice(2 * features, 2 * features + min(features, DETAILED))
