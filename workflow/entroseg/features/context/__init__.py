"""Context features: what lies around a pixel, as planes on the pixels and on cells of 4 pixels."""

from dataclasses import dataclass

import numpy as np

from entroseg.compiled.arithmetic import f32, products
from entroseg.features.context.kinds import KINDS
from entroseg.features.context.workspace import CELL, DETAILED, Cells, Workspace
from entroseg.features.texture import SCALES, Direction
from entroseg.local.lattice import Lattice
from entroseg.source import Window

# After a first blur of about 3 pixels, these bring it to 8 and 16. In a volume, to 5.
_WIDER_GAPS = {False: ((1, 1, 2), (2, 2, 4)), True: ((1, 1),)}
_BLUR_REACH = {False: 48, True: 28}


@dataclass(frozen=True, eq=False)
class Context:
    """Which features there are."""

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
        """From further away comes a thousandth of the widest blur. A tile's halo holds that."""
        kinds = (CELL + KINDS[name].reach(self.volume) for name in self.kinds)
        return max(_BLUR_REACH[self.volume], *kinds)

    def bytes_per_pixel(self, features: int) -> int:
        """At the peak, for a tile with the usual halo. A volume's context is mostly halo."""
        halo = (3.7 if self.directions else 2.4) if self.volume else 1.3
        return int(halo * 4 * (self.counts(features)[0] + 3 * features + 8))

    def counts(self, features: int) -> tuple[int, int]:
        """How many planes lie on the pixels, and how many on the cells."""
        each = (KINDS[name].counts(features, len(self.directions)) for name in self.kinds)
        (pixels, cells), wider = map(sum, zip(*each, strict=True)), len(_WIDER_GAPS[self.volume])
        return pixels, cells + wider * (cells + min(features, DETAILED))

    def is_directional(self, features: int) -> np.ndarray:
        """Which of the planes on the cells change when the image is turned."""
        count, scales = self.counts(features)[1], len(_WIDER_GAPS[self.volume]) + 1
        size, places = (count - (scales - 1) * min(features, DETAILED)) // scales, np.arange(count)
        return (places % size >= size - SCALES * len(self.directions)) & (places < scales * size)

    def of(
        self, values: np.ndarray, lattice: Lattice, inner: Window
    ) -> tuple[np.ndarray, "CellPlanes"]:
        """From float32 (features, z, y, x), the planes on the pixels of `inner`, and on all cells.

        The first planes on the pixels are the values themselves.
        """
        work = Workspace(values, lattice, self.directions, inner)
        kinds = [KINDS[name] for name in self.kinds]
        first = np.concatenate([each for kind in kinds for each in kind.on_cells(work)])
        ends = np.cumsum([kind.counts(len(values), len(self.directions))[0] for kind in kinds])
        fine = np.empty((ends[-1], *lattice.valid[inner].shape), f32)
        for kind, planes in zip(kinds, np.split(fine, ends[:-1]), strict=True):
            kind.on_pixels(work, planes)
        detailed = min(len(values), DETAILED)
        return fine, CellPlanes(first, work.cells, _WIDER_GAPS[self.volume], detailed)


@dataclass(frozen=True, eq=False)
class CellPlanes:
    """The kinds' planes, each wider blur of them, and the first values' steps between the blurs."""

    first: np.ndarray
    cells: Cells
    gaps: tuple[tuple[int, ...], ...]
    detailed: int

    def all(self) -> np.ndarray:
        scales, steps = [self.first], []
        for gaps in self.gaps:
            scales.append(self.cells.blurred(scales[-1], gaps))
            steps.append(scales[-2][: self.detailed] - scales[-1][: self.detailed])
        return np.concatenate(scales + steps)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ all()`. Blurring is linear, so only the few sums need it."""
        count, size, scales = len(weights), len(self.first), len(self.gaps) + 1
        own = np.stack(np.split(weights[:, : scales * size], scales, axis=1))
        steps = np.stack(np.split(weights[:, scales * size :], scales - 1, axis=1))
        own[:-1, :, : self.detailed] += steps
        own[1:, :, : self.detailed] -= steps
        total, rest = np.split(products(own.reshape(-1, size), self.first), [count])
        for gaps in self.gaps:
            blurred, rest = np.split(self.cells.blurred(rest, gaps), [count])
            total += blurred
        return total
