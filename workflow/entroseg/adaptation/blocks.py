"""A sample of a fixed size from an image of any size: blocks of 4 by 4 pixels."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entroseg.compiled.arithmetic import flat
from entroseg.memo import remembered
from entroseg.source import Source, Window, whole

_SIDE = 4
_BLOCKS, _FEWEST_BLOCKS = 1536, 48
# With many bands, fewer blocks keep the sample under so many values.
_VALUES = 1 << 19
# An image of more values is sampled in windows of this side, which give so many blocks each.
_WHOLE_VALUES, _WINDOW, _PER_WINDOW = 1 << 23, 64, 12
_MOST_WINDOWS = 2048
_BINS = 64
_PATTERN, _SAME_PATTERN = 512, 0.85


@dataclass(frozen=True, eq=False)
class Blocks:
    pixels: np.ndarray
    """(bands, blocks, 16). Every pixel counts."""
    identity: str
    """A checksum, by which a model knows an image that it was fitted on."""

    @property
    def is_enough(self) -> bool:
        return self.pixels.shape[1] >= _FEWEST_BLOCKS

    @cached_property
    def pattern(self) -> str:
        """The signs of some second differences, which follow the noise and not the exposure."""
        bends = np.diff(self.pixels[0, :_PATTERN, :3], 2).ravel()
        return "".join(np.array(list("-0+"))[np.sign(bends).astype(int) + 1])

    def has_pattern(self, pattern: str) -> bool:
        """Whether it is the picture that had this pattern, perhaps under another exposure."""
        pairs = [a == b for a, b in zip(self.pattern, pattern, strict=False) if "0" not in (a, b)]
        return len(pairs) > _PATTERN / 8 and sum(pairs) > _SAME_PATTERN * len(pairs)

    @cached_property
    def quantiles(self) -> np.ndarray:
        """(bands, 64): the mean of each 64th of the sorted values, so that the tails count."""
        ordered = np.sort(flat(self.pixels), axis=1)
        starts = np.arange(_BINS) * ordered.shape[1] // _BINS
        return np.add.reduceat(ordered, starts, axis=1) / np.diff([*starts, ordered.shape[1]])


@remembered
def sample_blocks(source: Source) -> Blocks:
    random = np.random.default_rng(0)
    wanted = min(_BLOCKS, max(_VALUES // (source.n_bands * _SIDE**2), 4 * _FEWEST_BLOCKS))
    is_small = math.prod(source.shape) * source.n_bands <= _WHOLE_VALUES
    parts = [np.empty((source.n_bands, 0, _SIDE**2))]
    for window in [whole(source.shape)] if is_small else _windows(source.shape, random):
        pixels, valid = source.read(window)
        parts.append(_blocks_of(pixels, valid, wanted if is_small else _PER_WINDOW, random))
        if sum(part.shape[1] for part in parts) >= wanted:
            break
    blocks = np.concatenate(parts, axis=1)
    identity = f"{zlib.crc32(blocks.tobytes(), zlib.crc32(str(source.shape).encode())):08x}"
    if blocks.size:  # A hot pixel must not decide the gain.
        low, high = np.quantile(blocks[..., ::5], [0.002, 0.998], axis=(1, 2), keepdims=True)
        blocks = blocks.clip(2 * low - high, 2 * high - low)
    return Blocks(blocks, identity)


def _windows(shape: tuple[int, ...], random: np.random.Generator) -> Iterator[Window]:
    sides = np.minimum([1, _WINDOW, _WINDOW][-len(shape) :], shape)
    for _ in range(_MOST_WINDOWS):
        starts = random.integers(np.subtract(shape, sides) + 1)
        yield tuple(map(slice, starts.tolist(), (starts + sides).tolist()))


def _blocks_of(
    pixels: np.ndarray, valid: np.ndarray | None, count: int, random: np.random.Generator
) -> np.ndarray:
    """Blocks lie in the last two axes, on a grid."""
    *depth, rows, columns = (*pixels.shape[1:-2], *(n // _SIDE for n in pixels.shape[-2:]))
    inside = np.ones((*depth, rows, columns), bool)
    for y, x in np.ndindex(_SIDE, _SIDE) if valid is not None else ():
        assert valid is not None
        inside &= valid[..., y : rows * _SIDE : _SIDE, x : columns * _SIDE : _SIDE]
    sites = np.flatnonzero(inside)
    chosen = random.choice(sites, min(count, len(sites)), replace=False)
    *z, top, left = (at[:, None] for at in np.unravel_index(chosen, inside.shape))
    down, across = np.divmod(np.arange(_SIDE**2), _SIDE)
    return np.moveaxis(
        np.moveaxis(pixels, 0, -1)[*z, top * _SIDE + down, left * _SIDE + across], -1, 0
    ).astype(float)
