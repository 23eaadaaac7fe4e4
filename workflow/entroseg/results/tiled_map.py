"""One band of a map, kept as tiles in memory or on disk."""

from collections.abc import Sequence

import numpy as np

from entroseg.io.windows import Cell, RawArray, Scratch, gather
from entroseg.source import Window
from entroseg.tiles import corner


class TiledMap:
    """Assign each tile of a regular grid. It is then a `Source`."""

    n_bands = 1
    spacing = None

    def __init__(self, shape: Sequence[int], scratch: Scratch) -> None:
        self.shape, self._scratch = tuple(shape), scratch
        self.pieces: dict[tuple[int, ...], np.ndarray | RawArray] = {}
        """By the corner of each."""

    def __setitem__(self, window: Window, values: np.ndarray) -> None:
        self.pieces[corner(window)] = self._scratch.keep(values)

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        first = self.pieces[(0,) * len(self.shape)]

        def read_cell(cell: Cell, part: Window) -> np.ndarray:
            return self.pieces[tuple(at * n for at, n in zip(cell, first.shape, strict=True))][part]

        return gather(window, first.shape, first.dtype, read_cell)[None], None
