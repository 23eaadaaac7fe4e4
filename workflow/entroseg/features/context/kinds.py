"""The kinds of context features. A saved model lists the ones that it has."""

from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, flat
from entroseg.compiled.kernel import kernel
from entroseg.features.context.directions import directional_energies
from entroseg.features.context.hessian import ridge_planes
from entroseg.features.context.workspace import DETAILED, Workspace
from entroseg.features.texture import FAINTEST, SCALES, describe, log_energies
from entroseg.local.smoothing import local_mean
from entroseg.source import whole


class Kind:
    def on_pixels(self, work: Workspace, out: np.ndarray) -> None:
        """Fill its planes, which leave out the halo."""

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

    def on_pixels(self, work: Workspace, out: np.ndarray) -> None:
        np.concatenate([a[:, *work.inner] for a in (work.values, work.near, work.wide)], out=out)

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        return [work.on_cells(work.clipped)]

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 3 * features, features


class Ridges(Kind):
    """The gradient and the Hessian of the first feature, at two scales."""

    def on_pixels(self, work: Workspace, out: np.ndarray) -> None:
        ridge_planes(work.near[0], 1, work.lattice.weights, work.inner, out[:3])
        ridge_planes(work.wide[0], 2, work.lattice.weights, work.inner, out[3:])

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 6, 0


class Energy(Kind):
    """Texture without direction: the local energy of the detail, and its skew."""

    def on_pixels(self, work: Workspace, out: np.ndarray) -> None:
        (outer, inner), lattice = work.around(3), work.lattice
        detail = work.clipped[:1, *outer] - work.near[:1, *outer]
        means = local_mean(
            np.abs(detail, out=detail), lattice.valid[outer], (1, 1, 1), lattice.weights
        )
        log_energies(means[:, *inner], out)

    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        own, wide = flat(work.clipped[:DETAILED]), flat(work.wide[:DETAILED])
        powers = np.empty((len(own) + 2, *work.lattice.valid.shape), f32)
        _detail_powers(own, wide, flat(powers))
        means = work.on_cells(powers)
        return [log_energies(means[:-2]), means[-2:-1] / (means[-1] + f32(FAINTEST**2))]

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
        isotropic, anisotropy = np.zeros((2, SCALES, *energies.shape[2:]), f32)
        for scale, mean, deviation in zip(energies, isotropic, anisotropy, strict=True):
            _centre(flat(scale), mean.reshape(-1), deviation.reshape(-1))
        return [isotropic, energies[:, -1], anisotropy, *energies[:, :-1]]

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

    def on_pixels(self, work: Workspace, out: np.ndarray) -> None:
        own, near, wide = (a[:DETAILED, *work.inner] for a in (work.clipped, work.near, work.wide))
        np.concatenate([own - near, near - wide], out=out)

    def counts(self, features: int, directions: int) -> tuple[int, int]:
        return 2 * min(features, DETAILED), 0


class MeanRidges(_Stored):
    def on_cells(self, work: Workspace) -> list[np.ndarray]:
        planes = np.empty((3, *(shape := work.lattice.valid.shape)), f32)
        ridge_planes(work.wide[0], 2, work.lattice.weights, whole(shape), planes)
        return [work.on_cells(planes[:2])]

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


@kernel
def _detail_powers(values: Any, blurred: Any, powers: Any) -> None:
    """The size of each plane's detail, and then the first one's signed square and its square."""
    for a in range(len(values)):
        for i in range(values.shape[1]):
            detail = values[a, i] - blurred[a, i]
            powers[a, i] = abs(detail)
            if a == 0:
                powers[len(values), i] = abs(detail) * detail
                powers[len(values) + 1, i] = detail * detail


@kernel
def _centre(energies: Any, means: Any, deviations: Any) -> None:
    """Take the directions' mean from each plane. Both it and their deviation start as 0."""
    directions = len(energies) - 1
    for n in range(directions):
        for i in range(len(means)):
            means[i] += energies[n, i] / f32(directions)
    for n in range(directions + 1):
        share = f32(n < directions) / f32(directions)
        for i in range(len(means)):
            energies[n, i] -= means[i]
            deviations[i] += share * energies[n, i] * energies[n, i]
    for i in range(len(means)):
        deviations[i] = np.sqrt(deviations[i])
