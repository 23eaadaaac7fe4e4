"""A gain and an offset for each band, which bring an image to the values that a model knows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from entroseg.features.arrays import Array

# Of the 64 quantiles. With fewer that neither image clips, all are used.
_FEWEST_UNCLIPPED = 6


@dataclass(frozen=True, eq=False)
class Exposure:
    """adapted = gain * value + offset."""

    gain: Array
    offset: Array
    clipped: tuple[Array, Array] | None = None
    """Each is (2, bands), for the low and the high end: where the image is clipped, and the mean
    that its clipped pixels probably had."""

    @classmethod
    def unchanged(cls, n_bands: int) -> Self:
        return cls(np.ones(n_bands), np.zeros(n_bands))

    @classmethod
    def matching(cls, quantiles: np.ndarray, target: np.ndarray) -> Self:
        """It gives (bands, N) quantiles the mean and deviation of `target`, clipped ends aside."""
        moments = []
        for own, wanted in zip(quantiles, target, strict=True):
            used = _unclipped(own) & _unclipped(wanted)
            if used.sum() >= _FEWEST_UNCLIPPED and np.ptp(own[used]) * np.ptp(wanted[used]) > 0:
                own, wanted = own[used], wanted[used]
            moments.append([own.mean(), own.std(), wanted.mean(), wanted.std()])
        return cls.between(*np.transpose(moments))._restoring(quantiles, target)

    def _restoring(self, quantiles: np.ndarray, target: np.ndarray) -> Self:
        """With each clipped end sent to the target's mean over the same quantiles."""
        ends = quantiles[:, [0, -1]].T.astype(np.float32).astype(float)
        at_end = np.abs(quantiles - ends[..., None]) <= 1e-6 * np.ptp(quantiles, axis=1)[:, None]
        is_clipped = (at_end.sum(axis=2) > 1) & ~at_end.all(axis=2)
        if not is_clipped.any():
            return self
        means, plain = (
            (target * at_end).sum(axis=2) / at_end.sum(axis=2).clip(1),
            self.gain * ends + self.offset,
        )
        beyond = np.array([np.minimum(means[0], plain[0]), np.maximum(means[1], plain[1])])
        return replace(self, clipped=(ends, np.where(is_clipped, beyond, plain)))

    @classmethod
    def between(
        cls,
        mean: np.ndarray,
        deviation: np.ndarray,
        new_mean: np.ndarray,
        new_deviation: np.ndarray,
    ) -> Self:
        """A band that is flat on either side keeps its gain."""
        varies = (deviation > 1e-12 * np.abs(mean)) & (new_deviation > 1e-12 * np.abs(new_mean))
        gain = np.divide(new_deviation, deviation, out=np.ones(len(mean)), where=varies)
        return cls(gain, new_mean - gain * mean)

    @property
    def changes(self) -> bool:
        return bool((self.gain != 1).any() or self.offset.any())

    def applied(self, pixels: np.ndarray) -> np.ndarray:
        """To (bands, ...) values."""
        if not self.changes:
            return pixels
        work, shape = np.result_type(pixels, np.float32), (-1, *[1] * (pixels.ndim - 1))
        adapted = pixels * self.gain.astype(work).reshape(shape)
        adapted += self.offset.astype(work).reshape(shape)
        for ends, means in zip(*self.clipped, strict=True) if self.clipped else ():
            for band in np.flatnonzero(means != self.gain * ends + self.offset):
                adapted[band, ...][pixels[band] == pixels.dtype.type(ends[band])] = means[band]
        return adapted


def _unclipped(quantiles: np.ndarray) -> np.ndarray:
    """An end is clipped if two quantiles are equal there. The next one holds some of it."""
    tolerance = 1e-6 * np.ptp(quantiles)
    low, high = quantiles <= quantiles[0] + tolerance, quantiles >= quantiles[-1] - tolerance
    clipped = low * low[1] | high * high[-2]
    return np.convolve(clipped, [1, 1, 1], "same") == 0
