"""Sources that show another one masked, turned, repeated or on a finer grid."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from entroseg.io.windows import BlockCache, Scratch, extent
from entroseg.source import Derived, Source, Turn, Window, counted_bands, read_by_band

_MOST_READ = 1 << 24
_CELL_SIDE = {2: 1024, 3: 128}
# As in GDAL, a centre that falls on the edge between two pixels takes the later one.
_PAST_THE_EDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Masked(Derived):
    """An image of which only the pixels inside a mask count."""

    mask: Source

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pixels, counted = self.source.read(window)
        inside = self.mask.read(window)[0][0]
        inside = inside if counted is None else inside & counted
        return pixels, None if inside.all() else inside

    def read_bands(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pixels, known = read_by_band(self.source, window)
        inside = self.mask.read(window)[0][0]
        return pixels, counted_bands(pixels, inside if known is None else inside & known)


@dataclass(frozen=True, eq=False)
class Reoriented(Derived):
    """A source with its axes in another order or direction."""

    turn: Turn

    @property
    def shape(self) -> tuple[int, ...]:
        return self.turn.of(self.source.shape)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        values, mask = self.source.read(self.turn.window_in(self.source.shape, window))
        return self.turn.applied(values).copy(), None if mask is None else self.turn.applied(mask)


@dataclass(frozen=True)
class Repeated:
    """A plane as every slice of a volume."""

    plane: Source
    shape: tuple[int, ...]
    depth_axis: int
    n_bands = 1
    spacing = None

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        def repeated(array: np.ndarray) -> np.ndarray:
            return np.broadcast_to(np.expand_dims(array, self.depth_axis), extent(window)).copy()

        values, mask = self.plane.read(window[: self.depth_axis] + window[self.depth_axis + 1 :])
        return repeated(values[0])[None], None if mask is None else repeated(mask)


class Resampled:
    """The nearest pixel of a source, so that no value is made up. What lies beyond it is missing.

    `indices` is the matrix from (our index, 1) to the source's index.
    """

    spacing = None

    def __init__(
        self, source: Source, shape: tuple[int, ...], indices: np.ndarray, scratch: Scratch
    ) -> None:
        self.shape, self.n_bands = shape, source.n_bands
        self._source, self._indices = source, indices
        # A finer source gets smaller cells, so that what is read for one stays small.
        side = max(int(_CELL_SIDE[len(shape)] / max(abs(indices[:, :-1]).max(), 1)), 1)
        size = (self.n_bands, *[side] * len(shape))
        self._cache = BlockCache((self.n_bands, *shape), size, self._resample, scratch)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        values, missing = self._cache[(slice(0, self.n_bands), *window)]
        return values, None if missing is None else ~missing[0]

    def _resample(self, window: Window) -> np.ndarray:
        from scipy.ndimage import affine_transform

        ends = product(*((part.start, part.stop - 1) for part in window[1:]))
        corners = np.array([self._indices @ (*corner, 1) for corner in ends])
        last = np.array(self._source.shape) - 1
        starts = np.floor(corners.min(axis=0)).clip(0, last).astype(int).tolist()
        stops = (np.ceil(corners.max(axis=0)).clip(0, last).astype(int) + 1).tolist()
        values, counted = self._source.read(tuple(map(slice, starts, stops)))
        offset, shape = corners[0] - starts + _PAST_THE_EDGE, extent(window[1:])

        def pick(array: np.ndarray) -> np.ndarray:
            matrix = self._indices[:, :-1]
            return affine_transform(array, matrix, offset, shape, order=0, mode="grid-constant")

        pixels = np.stack([pick(band) for band in values])
        if counted is None and (corners >= -0.5).all() and (corners < last + 0.499).all():
            return pixels
        present = pick(np.ones(values.shape[1:], bool) if counted is None else counted)
        return np.ma.MaskedArray(pixels, np.broadcast_to(~present, pixels.shape))


@dataclass(frozen=True)
class Thinned:
    """One band on a coarser grid, by the nearest pixel. Averages of labels would be no labels."""

    source: Source
    shape: tuple[int, ...]
    n_bands = 1
    spacing = None

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        axes = zip(window, self.source.shape, self.shape, strict=True)
        picks = [(2 * np.r_[part] + 1) * full // (2 * length) for part, full, length in axes]
        return _nearest(self.source, picks)[None], None


def _nearest(source: Source, picks: list[np.ndarray]) -> np.ndarray:
    window = tuple(slice(int(pick[0]), int(pick[-1]) + 1) for pick in picks)
    spans = [part.stop - part.start for part in window]
    if math.prod(spans) > _MOST_READ:
        axis = int(np.argmax(spans))
        halves = np.array_split(picks[axis], 2)
        parts = [_nearest(source, [*picks[:axis], half, *picks[axis + 1 :]]) for half in halves]
        return np.concatenate(parts, axis)
    values = source.read(window)[0][0]
    for axis, pick in enumerate(picks):
        if len(pick) != spans[axis]:
            values = values.take(pick - pick[0], axis)
    return values
