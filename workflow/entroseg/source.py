"""Pixels that can be read a window at a time, from an array or from a file."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from entroseg.dataarray import Coordinates, is_labelled, unpack
from entroseg.errors import InputError

Window = tuple[slice, ...]

_COPIED_BYTES = 16 << 20
_COPIED_PER_PIXEL = 8


class Source(Protocol):
    """A 2-D or 3-D image with one band or more."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial axes alone."""

    @property
    def n_bands(self) -> int: ...

    @property
    def spacing(self) -> tuple[float, ...] | None: ...

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """Pixels as (bands, *window), and where they count (unmasked and finite), or None for all.

        The slices have explicit bounds inside the image. Several threads may call at once.
        """


@dataclass(frozen=True)
class ArraySource:
    """An image in memory."""

    bands: np.ndarray
    mask: np.ndarray | None = None
    """For all bands, or for each."""
    spacing: tuple[float, ...] | None = None
    coordinates: Coordinates | None = None
    """Those of the xarray that it came from."""
    checksum: int | None = None
    """Of bands that are still the caller's."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.bands.shape[1:]

    @property
    def n_bands(self) -> int:
        return len(self.bands)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        return in_every_band(*self.read_bands(window))

    def read_bands(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pixels = self.bands[(slice(None), *window)]
        if pixels.dtype.kind == "c":
            pixels = pixels.real**2 + pixels.imag**2
        mask = None if self.mask is None else self.mask[(slice(None), *window)[-self.mask.ndim :]]
        return pixels, counted_bands(pixels, mask)

    def kept(self) -> "ArraySource":
        """One that the caller's later changes to the arrays cannot silently reach.

        It is a copy, unless the bands are many and large: then `check_unchanged` checks them.
        """
        mask = None if self.mask is None else self.mask.copy()
        if self.bands.nbytes <= max(_COPIED_BYTES, _COPIED_PER_PIXEL * math.prod(self.shape)):
            return replace(self, bands=self.bands.copy(order="K"), mask=mask)
        return replace(self, mask=mask, checksum=_checksum(self.bands))

    def check_unchanged(self) -> None:
        if self.checksum is not None and self.checksum != _checksum(self.bands):
            raise InputError(
                "The image was changed after it was segmented, and a result keeps no copy of so "
                "large an image. Segment `image.copy()` if you go on changing the array."
            )


@dataclass(frozen=True, eq=False)
class Derived:
    """The base of a source that is computed from another, on the same grid."""

    source: Source

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def n_bands(self) -> int:
        return self.source.n_bands

    @property
    def spacing(self) -> tuple[float, ...] | None:
        return self.source.spacing


@dataclass(frozen=True, eq=False)
class Reordered(Derived):
    """A source with its bands in another order."""

    order: list[int]

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pixels, valid = self.source.read(window)
        return pixels[self.order], valid


@dataclass(frozen=True)
class Turn:
    """Some axes reversed, and then all put in another order. Axes count from the end, as -1."""

    order: tuple[int, ...] = ()
    """For each axis of the result, the one that it was. Leading axes may be left out."""
    flips: tuple[int, ...] = ()

    def of(self, items: Sequence[Any]) -> tuple[Any, ...]:
        """Lengths, steps or letters, in the new order."""
        return tuple(items[at] for at in self._order(len(items)))

    def applied(self, array: np.ndarray) -> np.ndarray:
        return np.flip(array, self.flips).transpose(self._order(array.ndim))

    def undone(self, array: np.ndarray) -> np.ndarray:
        return np.flip(array.transpose(np.argsort(self._order(array.ndim))), self.flips)

    def window_in(self, shape: Sequence[int], window: Window) -> Window:
        """The part of an array of `shape` that becomes this window."""
        parts = [window[at] for at in np.argsort(self._order(len(shape)))]
        for at in self.flips:
            parts[at] = slice(shape[at] - parts[at].stop, shape[at] - parts[at].start)
        return tuple(parts)

    def _order(self, ndim: int) -> list[int]:
        return [*range(-ndim, -len(self.order)), *(at for at in self.order if at >= -ndim)]


def _checksum(array: np.ndarray) -> int:
    total = 0
    for run in np.nditer(array, ["external_loop", "buffered"], buffersize=1 << 16):
        total = zlib.crc32(np.ascontiguousarray(run).view(np.uint8).data, total)
    return total


def whole(shape: Sequence[int]) -> Window:
    return tuple(slice(0, length) for length in shape)


def volume_shape(shape: Sequence[int]) -> tuple[int, ...]:
    return (1,) * (3 - len(shape)) + tuple(shape)


def as_volume(array: np.ndarray, leading: int = 0) -> np.ndarray:
    """The one layout of all kernels: (z, y, x), after `leading` other axes. A picture has one z."""
    return array.reshape(*array.shape[:leading], *volume_shape(array.shape[leading:]))


def counted(pixels: np.ndarray, mask: np.ndarray | None) -> np.ndarray | None:
    """Where (bands, *shape) pixels are unmasked and finite in every band; None if everywhere."""
    return in_every_band(pixels, counted_bands(pixels, mask))[1]


def counted_bands(pixels: np.ndarray, mask: np.ndarray | None) -> np.ndarray | None:
    """Where each of (bands, *shape) pixels is unmasked and finite; None if everywhere."""
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        mask = finite if mask is None else finite & mask
    return None if mask is None or mask.all() else np.broadcast_to(mask, pixels.shape)


def in_every_band(
    pixels: np.ndarray, known: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The pixels, and where all of their bands count."""
    if known is None:
        return pixels, None
    return pixels, np.array(known.all(axis=0) if known.strides[0] else known[0])


def read_by_band(source: Source, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
    """As `read`, but with where each band counts. A source that can have gaps has `read_bands`."""
    pixels, known = getattr(source, "read_bands", source.read)(window)
    return pixels, None if known is None else np.broadcast_to(known, pixels.shape)


def is_blank(zones: Source, window: Window) -> bool:
    """Whether sparse zones know, without reading, that a window has no marks."""
    while isinstance(zones, Derived):
        zones = zones.source
    return hasattr(zones, "is_blank") and zones.is_blank(window)


def read_marks(zones: Source, window: Window) -> np.ndarray:
    """A window of training zones, in which whatever is missing is unlabelled."""
    (marks,), known = zones.read(window)
    return marks if known is None else np.where(known, marks, 0)


def as_source(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | float | None = None,
) -> ArraySource:
    """Check a user's arguments, which mean what they do in scikit-image."""
    coordinates = None
    if is_labelled(image):
        image, channel_axis, steps, coordinates = unpack(image, channel_axis)
        mask, spacing = coordinates.values_of(mask, "mask"), steps if spacing is None else spacing
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "buifc":
        raise InputError(f"The image must hold numbers, not {pixels.dtype}.")
    if channel_axis is not None and not -pixels.ndim <= channel_axis < pixels.ndim:
        raise InputError(f"An image of shape {pixels.shape} has no axis {channel_axis}.")

    if channel_axis is None and pixels.ndim == 3 and spacing is None and _looks_coloured(pixels):
        raise InputError(
            f"An image of shape {pixels.shape} may be a picture in colour, or a thin volume. "
            "Give `channel_axis=-1` for the picture, or `spacing` for the volume."
        )

    def bands_first(array: np.ndarray) -> np.ndarray:
        return array[None] if channel_axis is None else np.moveaxis(array, channel_axis, 0)

    bands = bands_first(pixels)
    shape = bands.shape[1:]
    if len(shape) not in (2, 3) or bands.size == 0:
        raise InputError(
            f"The image must have 2 or 3 spatial axes, none of them empty, not {shape}. "
            "`channel_axis` names the axis of the bands."
        )
    valid: Any = None if mask is None else np.asarray(mask).astype(bool, copy=False)
    if valid is not None and valid.shape != shape:
        raise InputError(f"The mask's grid is {valid.shape}, but the image's is {shape}.")
    if np.ma.is_masked(image):
        missing = bands_first(np.ma.getmaskarray(np.ma.asanyarray(image)))
        unmasked = ~missing.all(axis=0)
        if (missing & unmasked).any():
            bands = np.where(missing, np.float32("nan"), bands)
        valid = unmasked if valid is None else valid & unmasked
    return ArraySource(bands, valid, checked_spacing(spacing, len(shape)), coordinates)


def _looks_coloured(pixels: np.ndarray) -> bool:
    return pixels.shape[-1] in (3, 4) and min(pixels.shape[:-1]) > 8


def checked_spacing(spacing: Sequence[float] | float | None, ndim: int) -> tuple[float, ...] | None:
    if spacing is None:
        return None
    given = np.asarray(spacing, dtype=float)
    steps = given.ravel().tolist() * (1 if given.ndim else ndim)
    if given.ndim > 1 or len(steps) != ndim or not all(0 < step < math.inf for step in steps):
        raise InputError(f"`spacing` must be {ndim} positive numbers, not {spacing!r}.")
    return tuple(steps)
