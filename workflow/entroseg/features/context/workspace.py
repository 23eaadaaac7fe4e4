"""What the kinds of context features work with: one window, and the planes that they share."""

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.texture import Direction, cell_sums, cells
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import local_mean
from entroseg.source import Window
from entroseg.tiles import widened

CELL = 4
DETAILED = 3
"""Detail is measured in so many of the first features."""
# In deviations. A hot pixel or fill is clipped to this before it is blurred into its neighbours.
_CLIP = 8


class Cells:
    """The grid of cells of a window, and how many pixels count in each."""

    def __init__(self, lattice: Lattice) -> None:
        self._weights = cells(lattice).weights
        self.sizes = cell_sums(lattice.valid[None].astype(f32), lattice)[0]
        self._mass = self.sizes / max(self.sizes.max(), 1)

    def blurred(self, planes: np.ndarray, gaps: tuple[int, ...]) -> np.ndarray:
        return local_mean(planes, self._mass, gaps, self._weights)


class Workspace:
    """`near` and `wide` are the values, blurred by 1 and 2 pixels. `inner` is without the halo."""

    def __init__(
        self, values: np.ndarray, lattice: Lattice, directions: tuple[Direction, ...], inner: Window
    ) -> None:
        self.values, self.clipped, self.inner = values, values.clip(-_CLIP, _CLIP), inner
        self.lattice, self.directions, self.cells = lattice, directions, Cells(lattice)
        self.near = self.blurred(self.clipped, (1, 1))
        self.wide = self.blurred(self.near, (1, 1, 2))

    def around(self, margin: int) -> tuple[Window, Window]:
        """`inner` with a margin, and where it lies in that."""
        return widened(self.inner, margin, self.lattice.valid.shape)

    def blurred(self, planes: np.ndarray, gaps: tuple[int, ...]) -> np.ndarray:
        return local_mean(planes, self.lattice.valid, gaps, self.lattice.weights)

    def on_cells(self, planes: np.ndarray) -> np.ndarray:
        """The mean of each cell, blurred by about 3 pixels."""
        means = cell_sums(planes, self.lattice) / np.maximum(self.cells.sizes, 1)
        return self.cells.blurred(means, (1,))
