"""Context features: what lies around a pixel, as planes on the pixels and on cells of 4 pixels."""

from dataclasses import dataclass

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.context.blurs import Blurs
from entroseg.features.context.energy import Energy
from entroseg.features.context.kind import CELL, DETAILED, Kind, Workspace
from entroseg.features.context.oriented import Oriented
from entroseg.features.context.ridges import Ridges
from entroseg.features.texture import Direction
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import local_mean

KINDS: dict[str, Kind] = {
    "blurs": Blurs(),
    "ridges": Ridges(),
    "energy": Energy(),
    "oriented": Oriented(),
}
"""A kind may use the planes of those before it. A saved model lists the ones that it has."""

# After a first blur of about 3 pixels, these bring it to 8 and 16. In a volume, to 5.
_WIDER_GAPS = {False: ((1, 1, 2), (2, 2, 4)), True: ((1, 1),)}


@dataclass(frozen=True, eq=False)
class Context:
    """Which features there are. Each stays within `reach`, so tiles give what the whole does."""

    volume: bool
    kinds: tuple[str, ...]
    directions: tuple[Direction, ...]
    """Those of the oriented textures, if any."""

    @property
    def texture(self) -> bool:
        return "energy" in self.kinds

    @property
    def needs_volume(self) -> bool:
        return any(z for z, _, _ in self.directions)

    @property
    def reach(self) -> int:
        blur = CELL * (1 + sum(map(sum, _WIDER_GAPS[self.volume])))
        return blur + max(KINDS[name].reach(self.volume) for name in self.kinds)

    def bytes_per_pixel(self, features: int) -> int:
        """At the peak, for a tile with the usual halo. A volume's context is mostly halo."""
        halo = (3.7 if self.directions else 2.4) if self.volume else 1.3
        return int(halo * 4 * (self.counts(features)[0] + 3 * features + 8))

    def counts(self, features: int) -> tuple[int, int]:
        """How many planes lie on the pixels, and how many on the cells."""
        return sum(self._layout(features).values()), len(self.cell_weights(features))

    def cell_weights(self, features: int) -> np.ndarray:
        """How far a classifier may lean on each plane of the cells."""
        kinds, wider = (KINDS[name] for name in self.kinds), len(_WIDER_GAPS[self.volume])
        weights = [w for kind in kinds for w in kind.cell_weights(features, len(self.directions))]
        return np.array(weights * (1 + wider) + [1.0] * wider * min(features, DETAILED))

    def of(self, values: np.ndarray, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
        """From float32 (features, z, y, x), the planes on the pixels and those on the cells.

        The first planes on the pixels are the values themselves.
        """
        layout = self._layout(len(values))
        fine = np.empty((sum(layout.values()), *values.shape[1:]), f32)
        planes = dict(zip(layout, np.split(fine, np.cumsum(list(layout.values()))), strict=False))
        work = Workspace(values, lattice, self.directions, planes)
        scales = [np.concatenate([part for name in self.kinds for part in KINDS[name].make(work)])]
        detailed, steps = min(len(values), DETAILED), []
        for gaps in _WIDER_GAPS[self.volume]:
            scales.append(local_mean(scales[-1], work.cell_sizes, gaps, work.cells.weights))
            steps.append(scales[-2][:detailed] - scales[-1][:detailed])
        return fine, np.concatenate(scales + steps)

    def _layout(self, features: int) -> dict[str, int]:
        return {key: n for name in self.kinds for key, n in KINDS[name].layout(features).items()}
