"""The five filters that Maître compares, for one band in 2-D or 3-D.

Each returns the image's own number type, rounded if that is whole. Beyond the image's edge, and
under the mask, a window sees the nearest pixel that counts. Pixels that are masked or not finite
come back unchanged.
"""

import math
import re
from collections.abc import Callable
from functools import partial
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from entroseg.errors import InputError
from entroseg.source import as_source, whole

Stage = Callable[[np.ndarray], np.ndarray]

_OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)


def mean_filter(image: ArrayLike, size: int = 3, *, mask: ArrayLike | None = None) -> np.ndarray:
    """The mean of a square or cube of `size` pixels a side."""
    _check_size(size)

    def blur(plane: np.ndarray, window: tuple[int, int]) -> np.ndarray:
        return cv2.blur(plane, window, borderType=cv2.BORDER_REPLICATE)

    def mean(pixels: np.ndarray) -> np.ndarray:
        if pixels.ndim == 3:  # Rounding between the two passes would bias whole numbers.
            pixels = pixels.astype(np.result_type(pixels, np.float32), copy=False)
        return _separably(blur, size, pixels)

    return _apply([mean], size, image, mask)


def median_filter(image: ArrayLike, size: int = 3, *, mask: ArrayLike | None = None) -> np.ndarray:
    """The median of a square or cube of `size` pixels a side."""
    _check_size(size)

    def median(pixels: np.ndarray) -> np.ndarray:
        if pixels.ndim == 2 and pixels.dtype != np.float64 and size <= 5:
            return cv2.medianBlur(pixels, size)
        from entroseg.local.median import window_median

        return window_median(pixels, size)

    return _apply([median], size, image, mask)


def open_close(image: ArrayLike, *, mask: ArrayLike | None = None) -> np.ndarray:
    """An opening, then a closing, by the 3x3 square (8-connectivity) or the 3x3x3 cube."""
    erode = partial(_separably, partial(_extreme, cv2.erode), 3)
    dilate = partial(_separably, partial(_extreme, cv2.dilate), 3)
    return _apply([erode, dilate, dilate, erode], 3, image, mask)


def nagao(image: ArrayLike, *, mask: ArrayLike | None = None) -> np.ndarray:
    """The mean of the least varied of nine windows. They are flat: a volume goes slice by slice."""
    from entroseg.local.nagao import nagao_plane

    def smooth(pixels: np.ndarray) -> np.ndarray:
        return nagao_plane(pixels) if pixels.ndim == 2 else np.stack([*map(nagao_plane, pixels)])

    return _apply([smooth], 5, image, mask)


FILTERS: dict[str, Callable[..., np.ndarray]] = {
    "median3": partial(median_filter, size=3),
    "median5": partial(median_filter, size=5),
    "mean": mean_filter,
    "open_close": open_close,
    "nagao": nagao,
}


def filter_named(name: str) -> Callable[..., np.ndarray]:
    """One of `FILTERS`, or a median or mean of another size, such as `median7`."""
    if name in FILTERS:
        return FILTERS[name]
    if not (sized := re.fullmatch(r"(median|mean)(\d+)", name)):
        raise InputError(f"There is no filter `{name}`. Choose from {', '.join(FILTERS)}.")
    _check_size(int(sized[2]))
    return partial(median_filter if sized[1] == "median" else mean_filter, size=int(sized[2]))


def _check_size(size: int) -> None:
    if size not in range(3, 16, 2):
        raise InputError(f"A window's size must be odd, from 3 to 15, not {size!r}.")


def _extreme(
    operation: Callable[..., np.ndarray], plane: np.ndarray, window: tuple[int, int]
) -> np.ndarray:
    return operation(plane, np.ones(window[::-1], np.uint8))


def _separably(
    operation: Callable[[np.ndarray, tuple[int, int]], np.ndarray], size: int, pixels: np.ndarray
) -> np.ndarray:
    """Apply a 2-D operation, given its window's (width, height), over a square or a cube."""
    if pixels.ndim == 2:
        return operation(pixels, (size, size))
    planes = np.stack([operation(plane, (size, size)) for plane in pixels])
    return operation(planes.reshape(len(planes), -1), (1, size)).reshape(pixels.shape)


def _apply(stages: list[Stage], size: int, image: ArrayLike, mask: ArrayLike | None) -> np.ndarray:
    source = as_source(image, mask)
    (band,), valid = source.read(whole(source.shape))
    if valid is not None and not valid.any():
        return band.copy()
    working = next((kind for kind in _OPENCV_TYPES if np.can_cast(band.dtype, kind)), np.float64)
    pixels = band.astype(working, order="C", copy=valid is not None)
    if valid is not None:
        np.copyto(pixels, 0, where=~valid)
        holes, nearest = _nearest_counted(valid, size)
    for stage in stages:
        if valid is not None:
            pixels.ravel()[holes] = pixels.ravel()[nearest]
        pixels = stage(pixels)
    if pixels.dtype.kind == "f" and band.dtype.kind != "f":
        np.rint(pixels, out=pixels)
    filtered = pixels.astype(band.dtype, copy=False)
    if valid is not None:
        np.copyto(filtered, band, where=~valid)
    return filtered


def _nearest_counted(valid: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices of the masked pixels that a window can see, and of the nearest that count."""
    seen = _separably(partial(_extreme, cv2.dilate), size, np.ascontiguousarray(valid, np.uint8))
    waiting = np.flatnonzero(seen > valid)
    places = np.array(np.unravel_index(waiting, valid.shape))
    moves = product(range(-(size // 2), size // 2 + 1), repeat=valid.ndim)
    holes, nearest = [], []
    for move in sorted(moves, key=lambda move: math.hypot(*move))[1:]:
        moved = np.ravel_multi_index(tuple(places + np.c_[list(move)]), valid.shape, mode="clip")
        found = valid.flat[moved]
        holes.append(waiting[found])
        nearest.append(moved[found])
        waiting, places = waiting[~found], places[:, ~found]
    return np.concatenate(holes), np.concatenate(nearest)
