"""A minimum region size.

The smallest region takes the class with which it shares the longest border, and so joins every
neighbour of that class. That repeats until no region that has a neighbour is too small. Of two
equal regions the first in the image goes first, and of two equal borders the lower label wins.
"""

import numpy as np

from entroseg.compiled.kernel import inline, kernel
from entroseg.finishing.regions import PixelSizes, Regions, find_regions
from entroseg.finishing.workspace import Workspace
from entroseg.source import Source, whole

# A region of just the least size stays, however the two numbers were rounded.
_ROUNDING = 1e-9


def sieve(
    source: Source,
    least: float,
    pixel_sizes: PixelSizes = lambda _: 1.0,
    *,
    tile_size: int | None = None,
    space: Workspace | None = None,
) -> tuple[Regions, np.ndarray]:
    """The regions, and the label that each ends with. `least` is in the unit of `pixel_sizes`."""
    least *= 1 - _ROUNDING
    each = pixel_sizes(whole([1] * len(source.shape)))
    if not isinstance(each, np.ndarray):  # Counts add up exactly, and sizes do not.
        least, pixel_sizes = least / each, lambda _: 1.0
    space = space or Workspace()
    regions = find_regions(
        source, pixel_sizes, borders_under=least, tile_size=tile_size, space=space
    )
    count, sides = len(regions), 2 * len(regions.borders)
    labels, sizes = space.keep(regions.labels), space.keep(regions.sizes)
    nodes, links = space.zeros((count, 3), np.int32), space.zeros(sides, np.int32)
    keys, queue = space.zeros(count, np.float64), space.zeros(count, np.int32)
    _absorb(labels, sizes, regions.borders, least, nodes, links, keys, queue)
    return regions, labels


@inline
def root(parents: np.ndarray, region: int) -> int:
    while parents[region] != region:
        parents[region] = parents[parents[region]]
        region = parents[region]
    return region


@inline
def _sink(keys: np.ndarray, queue: np.ndarray, length: int, at: int) -> None:
    """Restore the heap below `at`. It is ordered by size, and then by region."""
    key, region = keys[at], queue[at]
    while 2 * at + 1 < length:
        child = 2 * at + 1
        if child + 1 < length and (keys[child + 1], queue[child + 1]) < (keys[child], queue[child]):
            child += 1
        if (key, region) <= (keys[child], queue[child]):
            break
        keys[at], queue[at], at = keys[child], queue[child], child
    keys[at], queue[at] = key, region


@kernel
def _absorb(
    labels: np.ndarray,
    sizes: np.ndarray,
    borders: np.ndarray,
    least: float,
    nodes: np.ndarray,
    following: np.ndarray,
    keys: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Each region has a linked list of its sides of the borders: side s faces side s ^ 1."""
    parents, heads, tails, length = nodes[:, 0], nodes[:, 1], nodes[:, 2], 0
    for region in range(len(labels)):
        parents[region], heads[region], tails[region] = region, -1, -1
        if sizes[region] < least:
            keys[length], queue[length] = sizes[region], region
            length += 1
    for side in range(len(following)):
        region = borders[side >> 1, side & 1]
        following[side], heads[region] = heads[region], side
        if tails[region] < 0:
            tails[region] = side
    for at in range(length // 2 - 1, -1, -1):
        _sink(keys, queue, length, at)
    shared, neighbours = np.zeros(256, np.int64), np.empty(len(following), np.int32)
    while length:
        size, region = keys[0], int(queue[0])
        count, side, best = 0, int(heads[region]), np.int64(0)
        is_current = parents[region] == region and sizes[region] == size
        while is_current and side >= 0:
            other = root(parents, borders[side >> 1, 1 - (side & 1)])
            if other != region:
                label = np.int64(labels[other])
                shared[label] += borders[side >> 1, 2]
                if (shared[label], -label) > (shared[best], -best):
                    best = label
                neighbours[count] = other
                count += 1
            side = following[side]
        for at in range(count):
            shared[labels[neighbours[at]]] = 0
        if count:
            labels[region] = best
        for at in range(count):
            other = root(parents, neighbours[at])
            if other != region and labels[other] == best:
                region, other = min(region, other), max(region, other)
                parents[other] = region
                sizes[region] += sizes[other]
                following[tails[region]], tails[region] = heads[other], tails[other]
        if count and sizes[region] < least:
            keys[0], queue[0] = sizes[region], region
        else:
            length -= 1
            keys[0], queue[0] = keys[length], queue[length]
        _sink(keys, queue, length, 0)
    for region in range(len(labels)):
        labels[region] = labels[root(parents, region)]
