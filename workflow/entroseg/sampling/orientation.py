"""One way up for the fit, so that flipping or transposing an image cannot change its classes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.texture import Texture
from entroseg.source import ArraySource, Source, whole

# A larger image is not held in memory, and is fitted as it lies.
_MOST_VALUES = 1 << 23


@dataclass(frozen=True)
class Orientation:
    order: tuple[int, ...]
    """For each axis of the turned image, the one that it was."""
    signs: tuple[int, ...]
    """For each axis of the image as it lies, -1 if it is flipped."""

    def applied(self, array: np.ndarray) -> np.ndarray:
        """To the last axes of `array`."""
        first = array.ndim - len(self.order)
        flipped = np.flip(
            array, tuple(first + axis for axis, sign in enumerate(self.signs) if sign < 0)
        )
        return flipped.transpose(*range(first), *(first + axis for axis in self.order))

    def restored(self, texture: Texture) -> Texture:
        """A texture that was fitted on the turned image, for the image as it lies."""
        steps, axes = np.array(texture.directions, int).reshape(-1, 3), len(self.order)
        steps[:, 3 - axes :] = steps[:, 3 - axes :][:, np.argsort(self.order)] * self.signs
        return replace(texture, directions=tuple(map(tuple, steps.tolist())))


def upright(source: Source) -> tuple[Source, Orientation]:
    """The image with its shortest axis first, and most of its contrast in the later halves."""
    axes = range(len(source.shape))
    if math.prod(source.shape) * source.n_bands > _MOST_VALUES:
        return source, Orientation(tuple(axes), (1,) * len(axes))
    pixels, valid = source.read(whole(source.shape))
    lengths, leanings = list(source.shape), np.zeros(len(axes))
    for band in pixels:
        counting = band if valid is None else band[valid]
        if counting.size and counting.min() < counting.max():
            contrast = band - np.result_type(band, f32).type(counting.mean(dtype=float))
            np.abs(contrast, out=contrast)
            contrast = contrast if valid is None else np.where(valid, contrast, 0)
            sums = (contrast.sum(axis=tuple(a for a in axes if a != axis)) for axis in axes)
            profiles = [np.trim_zeros(profile) for profile in sums]  # A masked frame is no part.
            lengths = list(map(len, profiles))
            leanings[:] = [(p * np.linspace(-1, 1, len(p))).sum() * (len(p) > 1) for p in profiles]
            break
    order = tuple(sorted(axes, key=lambda axis: (lengths[axis], abs(leanings[axis]))))
    turn = Orientation(order, tuple(-1 if leaning < 0 else 1 for leaning in leanings))
    spacing = source.spacing and tuple(source.spacing[axis] for axis in order)
    return ArraySource(
        turn.applied(pixels), None if valid is None else turn.applied(valid), spacing
    ), turn
