"""The regions of a label map: pixels of one class that are joined by their faces.

Each tile is cut into pieces, and pieces that meet across tiles are joined. Regions are numbered
by their first pixel, so nothing depends on the tiles.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import get_threads, map_threads
from entroseg.source import Source, Window, as_volume
from entroseg.tiles import tiles

PixelSizes = Callable[[Window], np.ndarray | float]
"""The area or volume of a window's pixels: one for all, or one for each."""

_TILE = {2: 1024, 3: 96}


@dataclass(frozen=True, eq=False)
class Regions:
    """Each array has a row for each region."""

    source: Source
    windows: list[Window]
    pieces: list[np.ndarray]
    """For each window, the region of each of its pieces."""
    labels: np.ndarray
    pixels: np.ndarray
    sizes: np.ndarray
    centres: np.ndarray
    """The mean index along each axis."""
    lows: np.ndarray
    highs: np.ndarray
    """The least and the greatest index along each axis."""
    borders: np.ndarray
    """Rows of two regions and the faces that they share. A pair may come several times."""

    def __len__(self) -> int:
        return len(self.labels)

    def paint(self, tile: int, values: np.ndarray) -> np.ndarray:
        """A window in which each pixel has its region's value, and 0 if it has no label."""
        table = np.zeros(len(self.pieces[tile]) + 1, values.dtype)
        table[1:] = values[self.pieces[tile]]
        return table[_pieces_of(self.source, self.windows[tile])[1]]


def find_regions(
    source: Source,
    pixel_sizes: PixelSizes = lambda _: 1.0,
    *,
    borders_under: float = 0,
    tile_size: int | None = None,
) -> Regions:
    """Label 0 is no region. Borders are kept at least for regions smaller than `borders_under`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    windows, ndim = tiles(source.shape, tile_size or _TILE[len(source.shape)]), len(source.shape)
    parts, borders, seams, starts = [], [], [np.empty((0, 3), np.int64)], [0]
    waiting: dict[tuple[int, ...], np.ndarray] = {}
    for window, (facts, inner, faces) in zip(
        windows, _surveys(source, windows, pixel_sizes, borders_under), strict=True
    ):
        corner, offset = [part.start for part in window], starts[-1]
        for axis, sides in enumerate(faces):
            near, far = (np.where(side, side.astype(np.int64) + offset, 0) for side in sides)
            if corner[axis]:
                seams.append(_pairs(waiting.pop((axis, *corner)), near))
            if window[axis].stop < source.shape[axis]:
                waiting[axis, *corner[:axis], window[axis].stop, *corner[axis + 1 :]] = far
        parts.append(facts)
        borders.append(inner + np.array([offset, offset, 0]))
        starts.append(offset + len(facts[0]))
    labels, firsts, pixels, sizes, sums, lows, highs = map(np.concatenate, zip(*parts, strict=True))
    seam = np.concatenate(seams)
    alike = labels[seam[:, 0]] == labels[seam[:, 1]]
    graph = coo_array((seam[alike, 2], tuple(seam[alike, :2].T)), (len(labels), len(labels)))
    count, joined = connected_components(graph, directed=False)

    def reduced(how: np.ufunc, values: np.ndarray, start: int) -> np.ndarray:
        columns = values.T if values.ndim > 1 else values[None]
        totals = np.full((len(columns), count), start, values.dtype)
        for total, column in zip(totals, columns, strict=True):
            how.at(total, joined, column)
        return totals.T if values.ndim > 1 else totals[0]

    beyond = int(np.prod(source.shape))
    joined = np.argsort(np.argsort(reduced(np.minimum, firsts, beyond)))[joined]
    border = np.concatenate([*borders, seam[~alike]])
    border[:, :2] = joined[border[:, :2]]
    total = reduced(np.add, pixels, 0)
    return Regions(
        source,
        windows,
        np.split(joined, starts[1:-1]),
        reduced(np.maximum, labels, 0),
        total,
        reduced(np.add, sizes, 0),
        reduced(np.add, sums[:, -ndim:], 0) / total[:, None],
        reduced(np.minimum, lows[:, -ndim:], beyond),
        reduced(np.maximum, highs[:, -ndim:], 0),
        border,
    )


def _surveys(
    source: Source, windows: list[Window], pixel_sizes: PixelSizes, borders_under: float
) -> Iterator[tuple[tuple[np.ndarray, ...], np.ndarray, list[list[np.ndarray]]]]:
    """Of each window: its pieces' facts, their borders, and the pieces on each of its sides."""

    def survey(window: Window) -> tuple[tuple[np.ndarray, ...], np.ndarray, list[list[np.ndarray]]]:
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
        inner = [np.empty((0, 3), np.int64)]
        small = sizes < borders_under
        for axis in range(ndim if small[1:].any() else 0):
            along = np.moveaxis(ids, axis, 0)
            inner.append(_pairs(along[:-1], along[1:], small))
        faces = [[ids.take(end, axis) for end in (0, -1)] for axis in range(ndim)]
        facts = labels[local], places, pixels, sizes, sums, lows, highs
        return tuple(fact[1:] for fact in facts), np.concatenate(inner), faces

    step = 2 * get_threads()
    for start in range(0, len(windows), step):
        yield from map_threads(survey, windows[start : start + step])


def _pieces_of(source: Source, window: Window) -> tuple[np.ndarray, np.ndarray]:
    from skimage.measure import label

    labels = source.read(window)[0][0]
    return labels, label(labels, connectivity=1).astype(np.int32)


def _pairs(one: np.ndarray, other: np.ndarray, wanted: np.ndarray | None = None) -> np.ndarray:
    """Rows of two pieces that face each other, counted from 0, and how often they do."""
    differ = one != other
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
