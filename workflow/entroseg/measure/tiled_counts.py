"""The counts behind the entropies of an image of any size, added up from its tiles."""

import math
import operator
from collections.abc import Iterable
from functools import reduce

import numpy as np

from entroseg.compiled.threads import each_tile
from entroseg.local.levels import Extremes, Levels
from entroseg.measure.counts import SiteCounts, count_sites
from entroseg.source import Source, Window
from entroseg.tiles import light_tiles, widened


def count_by_tiles(
    image: Source,
    labels: Source,
    *,
    ignore_label: int | None = None,
    connectivity: int = 1,
    coding: str = "configuration",
) -> SiteCounts:
    """The very counts of the whole image. One pass finds the grey bins, and another counts."""
    windows = light_tiles(image.shape, image.n_bands)
    tails = [Extremes(math.prod(image.shape)) for _ in range(image.n_bands)]

    def read(window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        (bands, counted), ((values,), labelled) = image.read(window), labels.read(window)
        kept = None if ignore_label is None else values != ignore_label
        masks = [mask for mask in (counted, labelled, kept) if mask is not None and not mask.all()]
        return bands, values, reduce(operator.and_, masks) if masks else None

    def find_limits(window: Window) -> int:
        bands, _, mask = read(window)
        for extremes, band in zip(tails, bands, strict=True):
            extremes.add(band, mask)
        return bands.itemsize

    if find_limits(windows[0]) > 1:  # Bytes are their own levels.
        list(each_tile(find_limits, windows[1:], "Finding grey levels"))
    levels: list[Levels] = [extremes.levels() for extremes in tails]

    def count(window: Window) -> SiteCounts:
        bands, values, mask = read(widened(window, 1, image.shape)[0])
        return count_sites(
            bands, values, levels, mask=mask, connectivity=connectivity, coding=coding
        )

    return _add_in_pairs(each_tile(count, windows, "Counting entropies"))


def _add_in_pairs(parts: Iterable[SiteCounts]) -> SiteCounts:
    """A sum costs as much as its result is large, so equals are added to equals."""
    pending: list[SiteCounts] = []
    for number, part in enumerate(parts, start=1):
        while number % 2 == 0:
            part, number = pending.pop() + part, number // 2
        pending.append(part)
    return reduce(operator.add, reversed(pending))
