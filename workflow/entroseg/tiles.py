"""The grid on which an image is worked. It depends on the image and the tile size alone."""

from collections.abc import Sequence
from itertools import product

from entroseg.source import Window

# Small enough for a tile's costs to stay in the processor's cache.
_DEFAULT_SIZE = {2: 512, 3: 64}
_MOST_VALUES, _LIGHT_VALUES = 1 << 25, 3 << 20


def default_size(axes: int, bands: int) -> int:
    """Many bands get smaller tiles, so that one still fits a small budget."""
    size = _DEFAULT_SIZE[axes]
    while size**axes * bands > _MOST_VALUES:
        size //= 2
    return size


def tiles(shape: Sequence[int], size: int | None = None, *, bands: int = 1) -> list[Window]:
    """Windows of at most `size` pixels a side that cover `shape` once, in C order."""
    size = size or default_size(len(shape), bands)
    cuts = [[slice(at, min(at + size, n)) for at in range(0, n, size)] for n in shape]
    return list(product(*cuts))


def light_tiles(shape: Sequence[int], bands: int = 1) -> list[Window]:
    """Larger ones, for work so light that threads would mostly wait for the interpreter."""
    size = default_size(len(shape), bands)
    return tiles(shape, size * 2 if (size * 2) ** len(shape) * bands <= _LIGHT_VALUES else size)


def widened(
    window: Window, halo: int, shape: Sequence[int], align: int = 1
) -> tuple[Window, Window]:
    """The window with a halo, kept inside `shape`, and where the window lies within that.

    The halo starts on a multiple of `align`.
    """
    outer = tuple(
        slice(max(part.start - halo, 0) // align * align, min(part.stop + halo, length))
        for part, length in zip(window, shape, strict=True)
    )
    inner = tuple(
        slice(part.start - wide.start, part.stop - wide.start)
        for part, wide in zip(window, outer, strict=True)
    )
    return outer, inner


def corner(window: Window) -> tuple[int, ...]:
    return tuple(part.start for part in window)
