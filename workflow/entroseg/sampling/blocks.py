"""Passes over an image of any size: statistics of small blocks, and a thinned-out copy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import map_threads
from entroseg.source import Source, Window, as_volume, volume_shape
from entroseg.tiles import tiles

_OVERVIEW_PIXELS = 1 << 16


@dataclass(frozen=True)
class Blocks:
    """The blocks in which any pixel counts."""

    corners: np.ndarray  # (blocks, axes)
    means: np.ndarray  # (blocks, bands)
    deviations: np.ndarray  # (blocks, bands)
    sizes: np.ndarray  # (blocks,): the pixels that count


def block_statistics(source: Source, side: int) -> Blocks:
    """Summarise blocks of `side` pixels an axis, a power of two that divides the tiles."""
    grid = tiles(source.shape, bands=source.n_bands)
    found = map_threads(lambda window: _of_tile(source, window, side), grid)
    return Blocks(*(np.concatenate(parts) for parts in zip(*found, strict=True)))


def _of_tile(source: Source, window: Window, side: int) -> tuple[np.ndarray, ...]:
    pixels, valid = source.read(window)
    shape = pixels.shape[1:]
    grid = [-(-length // side) for length in shape]
    counts = np.zeros(volume_shape(grid))
    sums = np.zeros((len(pixels), 2, *counts.shape))
    counted = np.ones(shape, np.uint8) if valid is None else np.array(valid, np.uint8, order="C")
    for band, totals in zip(pixels, sums, strict=True):
        counts[:] = 0
        with np.errstate(over="ignore"):
            values = np.array(band, f32, order="C")
        _sum_blocks(as_volume(values), as_volume(counted), side, totals, counts)
    kept = counts.ravel() > 0
    sizes = counts.ravel()[kept]
    means, squares = (sums.reshape(len(pixels), 2, -1)[..., kept] / sizes).transpose(1, 2, 0)
    corners = np.argwhere(kept.reshape(grid)) * side + [part.start for part in window]
    return corners, means, np.sqrt(np.maximum(squares - means**2, 0)), sizes


def overview_stride(shape: Sequence[int]) -> int:
    stride = 1
    while math.prod(-(-length // stride) for length in shape) > _OVERVIEW_PIXELS:
        stride += 1
    return stride


def overview(source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Every nth pixel, and where they count. Unlike averages, these hold no false mixtures."""
    stride = overview_stride(source.shape)
    shape = [-(-length // stride) for length in source.shape]
    pixels, valid = np.empty((source.n_bands, *shape)), np.ones(shape, bool)
    for window in tiles(source.shape, bands=source.n_bands):
        part, counts = source.read(window)
        taken = tuple(slice(-axis.start % stride, None, stride) for axis in window)
        into = tuple(slice(-(-axis.start // stride), -(-axis.stop // stride)) for axis in window)
        pixels[:, *into] = part[:, *taken]
        if counts is not None:
            valid[into] = counts[taken]
    return pixels, valid


@kernel
def _sum_blocks(values: Any, valid: Any, side: Any, sums: Any, counts: Any) -> None:
    depth, height, width = values.shape
    columns = np.empty((3, width))
    for z in range(depth):
        for top in range(0, height, side):
            columns[:] = 0
            for y in range(top, min(top + side, height)):
                row, counted = values[z, y], valid[z, y]
                for x in range(width):
                    seen = np.float64(row[x])
                    value = seen if counted[x] else 0.0
                    columns[0, x] += value
                    columns[1, x] += value * value
                    columns[2, x] += counted[x]
            for block in range(counts.shape[2]):
                total = square = count = 0.0
                for x in range(block * side, min((block + 1) * side, width)):
                    total += columns[0, x]
                    square += columns[1, x]
                    count += columns[2, x]
                sums[0, z // side, top // side, block] += total
                sums[1, z // side, top // side, block] += square
                counts[z // side, top // side, block] += count
