"""What a kind of context feature states, and what it works with."""

from abc import ABC, abstractmethod

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.texture import Direction, cell_sums, cells
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import local_mean

CELL = 4
DETAILED = 3
"""Detail is measured in so many of the first features."""
# In deviations. A hot pixel or fill is clipped to this before it is blurred into its neighbours.
_CLIP = 8


class Workspace:
    """One window. `planes` are those on the pixels, by the names in each kind's `layout`."""

    def __init__(
        self,
        values: np.ndarray,
        lattice: Lattice,
        directions: tuple[Direction, ...],
        planes: dict[str, np.ndarray],
    ) -> None:
        self.values, self.clipped = values, values.clip(-_CLIP, _CLIP)
        self.lattice, self.directions, self.planes = lattice, directions, planes
        self.cells = cells(lattice)
        self.cell_sizes = cell_sums(lattice.valid[None].astype(f32), lattice)[0]

    def blurred(self, planes: np.ndarray, gaps: tuple[int, ...]) -> np.ndarray:
        return local_mean(planes, self.lattice.valid, gaps, self.lattice.weights)

    def on_cells(self, planes: np.ndarray) -> np.ndarray:
        """The mean of each cell, blurred by about 3 pixels."""
        means = cell_sums(planes, self.lattice) / np.maximum(self.cell_sizes, 1)
        return local_mean(means, self.cell_sizes, (1,), self.cells.weights)


class Kind(ABC):
    @abstractmethod
    def make(self, work: Workspace) -> list[np.ndarray]:
        """Fill its planes on the pixels, and return those on the cells."""

    def layout(self, features: int) -> dict[str, int]:
        """Its planes on the pixels: a name for each group, and how many it holds."""
        return {}

    def cell_weights(self, features: int, directions: int) -> list[float]:
        """One for each of its planes on the cells."""
        return []

    def reach(self, volume: bool) -> int:
        """How many pixels away it looks, as a multiple of CELL."""
        return 12

    def suits(self, texture: str, directions: int) -> bool:
        """Whether a new model has it, under this `texture` setting."""
        return True
