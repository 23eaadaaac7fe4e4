"""The regions of a label map: pixels of one class that are joined by their faces.

Each tile is cut into pieces, and pieces that meet across tiles are joined. Regions are numbered
by their first pixel, so nothing depends on the tiles.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import get_threads, map_threads
from entroseg.errors import InputError
from entroseg.finishing.workspace import Workspace
from entroseg.source import Source, Window, as_volume
from entroseg.tiles import tiles

PixelSizes = Callable[[Window], np.ndarray | float]
"""The area or volume of a window's pixels: one for all, or one for each."""

MAX_REGIONS = 2**28
_TILE = {2: 512, 3: 64}
_COMBINED = (np.maximum, np.add, np.add, np.add, np.minimum, np.maximum)


@dataclass(frozen=True, eq=False)
class Regions:
    """Each array has a row for each region. The four on position are empty for a sieve."""

    source: Source
    windows: list[Window]
    pieces: list[np.ndarray]
    """For each window, the region of each of its pieces."""
    labels: np.ndarray
    sizes: np.ndarray
    pixels: np.ndarray
    sums: np.ndarray
    """Of the indices along each axis."""
    lows: np.ndarray
    highs: np.ndarray
    """The least and the greatest index along each axis."""
    borders: np.ndarray
    """Rows of two regions and the faces that they share. A pair may come several times."""

    def __len__(self) -> int:
        return len(self.labels)

    def numbers(self, tile: int) -> np.ndarray:
        """A window in which each pixel has its region's number, from 1, and 0 if it has none."""
        return np.r_[np.int32(0), self.pieces[tile] + 1][
            _pieces_of(self.source, self.windows[tile])[1]
        ]

    def paint(self, tile: int, values: np.ndarray) -> np.ndarray:
        """A window in which each pixel has its region's value, and 0 if it has no label."""
        table = np.zeros(len(self.pieces[tile]) + 1, values.dtype)
        table[1:] = values[self.pieces[tile]]
        return table[_pieces_of(self.source, self.windows[tile])[1]]


class _Pieces(NamedTuple):
    """Those of one tile."""

    firsts: np.ndarray
    """Each one's first pixel, as a flat index into the image."""
    values: np.ndarray
    facts: tuple[np.ndarray, ...]
    """Labels, sizes, pixels, sums, lows and highs."""
    borders: np.ndarray
    faces: list[list[np.ndarray]]
    """For each axis, the pieces on the tile's near and far side."""


def find_regions(
    source: Source,
    pixel_sizes: PixelSizes = lambda _: 1.0,
    *,
    borders_under: float = 0,
    tile_size: int | None = None,
    space: Workspace | None = None,
) -> Regions:
    """Label 0 is no region. With `borders_under`, smaller regions get borders, not positions.

    A pixel's label is the lowest byte of its value. Higher bytes can tell touching regions apart.
    """
    space, ndim = space or Workspace(), len(source.shape)
    windows = tiles(source.shape, tile_size or _TILE[ndim])
    kept, seams = [], [np.empty((0, 4), np.int64)]
    waiting: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
    for window, own in zip(windows, _cut(source, windows, pixel_sizes, borders_under), strict=True):
        corner = [part.start for part in window]
        for axis, (near, far) in enumerate(own.faces):
            if corner[axis]:
                side, firsts, labels = waiting.pop((axis, *corner))
                theirs, ours, faces = _pairs(side, near).T
                alike = labels[theirs] == own.values[ours]
                seams.append(np.c_[firsts[theirs], own.firsts[ours], faces, alike])
            if window[axis].stop < source.shape[axis]:
                present, side = np.unique(np.r_[0, far.ravel()], return_inverse=True)
                after = (axis, *corner[:axis], window[axis].stop, *corner[axis + 1 :])
                at = present[1:] - 1
                waiting[after] = side[1:].reshape(far.shape), own.firsts[at], own.values[at]
        kept.append([space.keep(array) for array in (own.firsts, own.borders, *own.facts)])
    seam = np.concatenate(seams)
    first_of_region, n_joined = _joined(seam[seam[:, 3] == 1, :2])
    seam = seam[(seam[:, 3] == 0) & bool(borders_under)]

    count = sum(len(firsts) for firsts, *_ in kept) - n_joined
    if count > MAX_REGIONS:
        raise InputError(f"it has {count:,} regions, and the limit is {MAX_REGIONS:,}.")
    starts, at = space.zeros(count, np.int64), 0
    for firsts, *_ in kept:
        own_starts = firsts[first_of_region(firsts) == firsts]
        starts[at : (at := at + len(own_starts))] = own_starts
    starts.sort()

    def regions_of(firsts: np.ndarray) -> np.ndarray:
        return np.searchsorted(starts, first_of_region(firsts)).astype(np.int32)

    totals = [space.zeros((count, *fact.shape[1:]), fact.dtype) for fact in kept[0][2:]]
    for lows in totals[4:5]:
        lows[...] = max(source.shape)
    borders = space.zeros((len(seam) + sum(len(each[1]) for each in kept), 3), np.int32)
    borders[: (at := len(seam))] = np.c_[regions_of(seam[:, :2]), seam[:, 2]]
    pieces = []
    for firsts, inner, *facts in kept:
        pieces.append(own_regions := space.keep(regions_of(firsts)))
        for total, fact, how in zip(totals, facts, _COMBINED, strict=False):
            for column, values in zip(np.atleast_2d(total.T), np.atleast_2d(fact.T), strict=True):
                how.at(column, own_regions, values)
        borders[at : (at := at + len(inner))] = np.c_[own_regions[inner[:, :2]], inner[:, 2]]
    labels, sizes, pixels, sums, lows, highs = [*totals, *[np.empty(0)] * 4][:6]
    return Regions(source, windows, pieces, labels, sizes, pixels, sums, lows, highs, borders)


def _joined(pairs: np.ndarray) -> tuple[Callable[[np.ndarray], np.ndarray], int]:
    """From a piece's first pixel to its region's, and how many pieces do not start a region."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts, nodes = np.unique(np.r_[pairs, [[-1, -1]]], return_inverse=True)
    graph = coo_array((np.ones(len(nodes), bool), tuple(nodes.T)), (len(firsts),) * 2)
    count, groups = connected_components(graph, directed=False)
    starts = firsts[np.unique(groups, return_index=True)[1]][groups]

    def first_of_region(own: np.ndarray) -> np.ndarray:
        at = np.searchsorted(firsts, own, "right") - 1
        return np.where(firsts[at] == own, starts[at], own)

    return first_of_region, len(firsts) - count


def _cut(
    source: Source, windows: list[Window], pixel_sizes: PixelSizes, borders_under: float
) -> Iterator[_Pieces]:
    def cut(window: Window) -> _Pieces:
        labels, ids = _pieces_of(source, window)
        count, ndim = int(ids.max()), ids.ndim
        corner = np.array([0] * (3 - ndim) + [part.start for part in window])
        pixels, firsts = np.zeros((2, count + 1), np.int64)
        sums, lows, highs = np.zeros((3, count + 1, 3), np.int64)
        _measure(as_volume(ids), corner, pixels, firsts, sums, lows, highs)
        each = pixel_sizes(window)
        sizes: np.ndarray
        if isinstance(each, np.ndarray):
            sizes = np.bincount(ids.ravel(), np.broadcast_to(each, ids.shape).ravel(), count + 1)
        else:
            sizes = pixels * float(each)
        local = np.unravel_index(firsts, ids.shape)
        places = np.ravel_multi_index(tuple(np.add(local, corner[-ndim:, None])), source.shape)
        inner: list[Any] = [np.empty((0, 3), np.int32)]
        small = sizes < borders_under
        for axis in range(ndim if small[1:].any() else 0):
            along = np.moveaxis(ids, axis, 0)
            inner.append(_pairs(along[:-1], along[1:], small).astype(np.int32))
        facts = [labels[local].astype(np.uint8), sizes]
        if not borders_under:
            facts += [pixels, sums[:, -ndim:], *(e[:, -ndim:].astype("i4") for e in (lows, highs))]
        faces = [[ids.take(end, axis) for end in (0, -1)] for axis in range(ndim)]
        kept = tuple(fact[1:] for fact in facts)
        return _Pieces(places[1:], labels[local][1:], kept, np.concatenate(inner), faces)

    step = get_threads()
    for start in range(0, len(windows), step):
        yield from map_threads(cut, windows[start : start + step])


def _pieces_of(source: Source, window: Window) -> tuple[np.ndarray, np.ndarray]:
    from skimage.measure import label

    labels = source.read(window)[0][0]
    return labels, label(labels, connectivity=1).astype(np.int32)


def _pairs(one: np.ndarray, other: np.ndarray, wanted: np.ndarray | None = None) -> np.ndarray:
    """Rows of two pieces that face each other, counted from 0, and how often they do."""
    # Within a tile, which has `wanted`, equal numbers are one piece.
    differ = one != (0 if wanted is None else other)
    one, other = one[differ].astype(np.int64), other[differ].astype(np.int64)
    kept = (one > 0) & (other > 0)
    if wanted is not None:
        kept &= wanted[one] | wanted[other]
    keys, counts = np.unique(one[kept] << 32 | other[kept], return_counts=True)
    return np.column_stack([(keys >> 32) - 1, (keys & 0xFFFFFFFF) - 1, counts])


@kernel
def _measure(
    ids: np.ndarray,
    corner: np.ndarray,
    pixels: np.ndarray,
    firsts: np.ndarray,
    sums: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
) -> None:
    """A run of one piece along a row is added at once."""
    depth, height, width = ids.shape
    for z in range(depth):
        for y in range(height):
            x = 0
            while x < width:
                piece, start = ids[z, y, x], x
                while x < width and ids[z, y, x] == piece:
                    x += 1
                is_new = pixels[piece] == 0
                if is_new:
                    firsts[piece] = (z * height + y) * width + start
                pixels[piece] += x - start
                for axis in range(3):
                    low = corner[axis] + (z, y, start)[axis]
                    high = corner[axis] + (z, y, x - 1)[axis]
                    sums[piece, axis] += (low + high) * (x - start) // 2
                    lows[piece, axis] = low if is_new else min(lows[piece, axis], low)
                    highs[piece, axis] = max(highs[piece, axis], high)
