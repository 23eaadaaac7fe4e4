"""An image that is painted on: it is opened once, and what is read from it is remembered."""

import math
from copy import copy
from itertools import product
from typing import Any, Self

import numpy as np

from entroseg.classes.table import Class
from entroseg.classes.zones import Zones
from entroseg.errors import InputError
from entroseg.figures.planes import Plane, planes_of
from entroseg.io.inputs import OpenedInputs
from entroseg.memo import remembered
from entroseg.prediction.fitted import Fitted
from entroseg.sampling.prepared import Preparation
from entroseg.settings import Settings
from entroseg.source import Source, Window, whole
from entroseg.tiles import default_size
from entroseg.viewer.strokes import Strokes

# An image of more pixels is worked on in an area of at most so many.
_AREA = {2: 1536**2, 3: 64 * 256**2}
# An overview has at most so many cells a side. Each is thinned from a window of at most `_CELL`.
_CELLS, _CELL, _OVERVIEW = 32, 512, 2048


class Canvas(OpenedInputs):
    """Inputs that are loaded once for each way of seeing them, and not at every stroke."""

    loaded_bytes = 0

    def __init__(self, opened: OpenedInputs) -> None:
        vars(self).update(vars(opened), given_zones=None, zones=None, trained=None)
        self._masked, self._loaded = self.source, dict[Any, tuple[Source, Preparation]]()

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def load(
        self, settings: Settings, model: Fitted | None = None, *, in_memory: bool = True
    ) -> None:
        known = (model.fill, model.examples) if model else (None, None)
        key = self.image.n_bands, *(None if part is None else part.tobytes() for part in known)
        if key not in self._loaded:
            plain = copy(self)
            plain.source, plain.trained, plain.preparation = self._masked, None, Preparation()
            OpenedInputs.load(plain, settings, model, in_memory=False)
            self._loaded[key] = _Remembered(plain.source), plain.preparation
        self.source, self.preparation = self._loaded[key]

    def under(self, strokes: Strokes | None = None, *, trains: bool = False) -> Self:
        """As if opened with the strokes as its `zones`, or else as its `trained_on`."""
        other = copy(self)
        if strokes and strokes.painted:
            other.given_zones = Zones(strokes, {n: Class(n) for n in sorted(strokes.painted)})
            other._trains = trains
        return other

    @property
    def plane(self) -> Plane:
        """The one that is painted in."""
        return planes_of(self.image)[0]

    def bounded(self, window: Window | None) -> Window:
        """With plain ends that lie in the image. The default is all of it."""
        shape = self.image.shape
        if window is not None and len(window) != len(shape):
            raise InputError(f"A window of this image has {len(shape)} slices.")
        pairs = zip(window or whole(shape), shape, strict=True)
        return tuple(slice(*part.indices(length)[:2]) for part, length in pairs)

    def where_counted(self, marks: np.ndarray, window: Window) -> np.ndarray:
        """The paint of a window, less that on masked pixels and on fill."""
        valid = self.source.read(window)[1]
        return (marks if valid is None else marks * valid).astype(np.uint8)

    def area(self, centre: tuple[float, ...] | None, tile_size: int | None) -> Window:
        """All of a small image. Of a large one, the whole tiles around `centre`."""
        shape = np.array(self.image.shape)
        side = tile_size or default_size(len(shape), self.image.n_bands)
        if shape.prod() <= _AREA[len(shape)]:
            return whole(self.image.shape)
        most, counts = -(-shape // side), np.ones(len(shape), int)
        in_plane = np.arange(len(shape)) != self.plane.cut
        while True:
            grown = np.minimum(counts + in_plane, most)
            if (grown == counts).all() or np.minimum(grown * side, shape).prod() > _AREA[
                len(shape)
            ]:
                break
            counts = grown
        middle = shape / 2 if centre is None else np.add(centre, 0.5)
        first = np.floor(middle / side - counts / 2 + 0.5).astype(int).clip(0, most - counts)
        ends = np.minimum((first + counts) * side, shape)
        return tuple(map(slice, (first * side).tolist(), ends.tolist()))

    def overview(self) -> tuple[np.ndarray, int]:
        """A large plane as thinned (bands, y, x), and the step.

        Past 16,384 pixels a side, a window stands for its whole cell, so that little is read.
        """
        shape = self.image.shape
        cell = max(_CELL, 2 ** math.ceil(math.log2(max(shape) / _CELLS)))
        step = min(2 ** math.ceil(math.log2(max(max(shape) / _OVERVIEW, 1))), cell)
        small = np.zeros((self.image.n_bands, *(-(-n // step) for n in shape)), self.image.dtype)
        stride = max(step * _CELL // cell, 1)
        for corner in product(*(range(0, n, cell) for n in shape)):
            window = tuple(slice(c, min(c + _CELL, n)) for c, n in zip(corner, shape, strict=True))
            part = self.image.read(window)[0][:, ::stride, ::stride]
            target = small[:, corner[0] // step :, corner[1] // step :]
            height, width = np.minimum(part.shape[1:], target.shape[1:])
            target[:, :height, :width] = part[:, :height, :width]
        return small, step


class _Remembered:
    """It is no dataclass, so a memo knows it by its identity."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.shape, self.n_bands, self.spacing = source.shape, source.n_bands, source.spacing

    @remembered
    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        return self._source.read(window)
