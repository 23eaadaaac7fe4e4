"""A minimum region size.

The smallest region takes the class with which it shares the longest border, and so joins every
neighbour of that class. That repeats until no region that has a neighbour is too small. Of two
equal regions the first in the image goes first, and of two equal borders the lower label wins.
"""

import heapq

import numpy as np

from entroseg.compiled.kernel import inline, kernel
from entroseg.finishing.regions import PixelSizes, Regions, find_regions
from entroseg.source import Source, whole

# A region of just the least size stays, however the two numbers were rounded.
_ROUNDING = 1e-9


def sieve(
    source: Source,
    least: float,
    pixel_sizes: PixelSizes = lambda _: 1.0,
    *,
    tile_size: int | None = None,
) -> tuple[Regions, np.ndarray]:
    """The regions, and the label that each ends with. `least` is in the unit of `pixel_sizes`."""
    least *= 1 - _ROUNDING
    each = pixel_sizes(whole([1] * len(source.shape)))
    if not isinstance(each, np.ndarray):  # Counts add up exactly, and sizes do not.
        least, pixel_sizes = least / each, lambda _: 1.0
    regions = find_regions(source, pixel_sizes, borders_under=least, tile_size=tile_size)
    labels, sizes = regions.labels.copy(), regions.sizes.astype(float)
    _absorb(labels, sizes, regions.borders, least)
    return regions, labels


@inline
def _root(parents: np.ndarray, region: int) -> int:
    while parents[region] != region:
        parents[region] = parents[parents[region]]
        region = parents[region]
    return region


@kernel
def _absorb(labels: np.ndarray, sizes: np.ndarray, borders: np.ndarray, least: float) -> None:
    """Each region has a linked list of its sides of the borders: side s faces side s ^ 1."""
    parents = np.arange(len(labels))
    heads, tails = np.full(len(labels), -1), np.full(len(labels), -1)
    following = np.full(2 * len(borders), -1)
    for side in range(len(following)):
        region = borders[side >> 1, side & 1]
        following[side], heads[region] = heads[region], side
        if tails[region] < 0:
            tails[region] = side
    queue = [(sizes[region], region) for region in range(len(labels)) if sizes[region] < least]
    heapq.heapify(queue)
    shared, neighbours = np.zeros(256, np.int64), np.empty(len(following), np.int64)
    while queue:
        size, region = heapq.heappop(queue)
        if parents[region] != region or sizes[region] != size:
            continue
        count, side, best = 0, heads[region], np.int64(0)
        while side >= 0:
            other = _root(parents, borders[side >> 1, 1 - (side & 1)])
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
        if not count:
            continue
        labels[region] = best
        for at in range(count):
            other = _root(parents, neighbours[at])
            if other != region and labels[other] == best:
                region, other = min(region, other), max(region, other)
                parents[other] = region
                sizes[region] += sizes[other]
                following[tails[region]], tails[region] = heads[other], tails[other]
        if sizes[region] < least:
            heapq.heappush(queue, (sizes[region], region))
    for region in range(len(labels)):
        labels[region] = labels[_root(parents, region)]
