"""Each class's size and the statistics of its bands, which add up from tiles."""

from dataclasses import dataclass

import numpy as np

from entroseg.compiled.arithmetic import RUN, greater, lesser
from entroseg.compiled.kernel import kernel

_FEW_CLASSES = 32


@dataclass(frozen=True, eq=False)
class ClassStatistics:
    """Arrays of shape (bands, labels), for labels from 1. Tiles add up: `a + b`."""

    pixels: np.ndarray
    """Of shape (labels,)."""
    counts: np.ndarray
    """Of the pixels that have each band."""
    means: np.ndarray
    squares: np.ndarray
    """The sum of squared distances from the mean, which an offset does not swamp."""
    minima: np.ndarray
    maxima: np.ndarray

    @classmethod
    def of(
        cls, bands: np.ndarray, labels: np.ndarray, n_classes: int, known: np.ndarray | None = None
    ) -> "ClassStatistics":
        """`bands` is (bands, *shape), and so is `known`. `labels` is uint8, and 0 for no class."""
        sums, flat = np.zeros((len(bands), n_classes + 1, 6)), labels.flatten()
        for at, band in enumerate(bands):
            own = flat if known is None else flat * known[at].ravel()
            exact = np.float32 if np.can_cast(band.dtype, np.float32) else np.float64
            _accumulate(np.ravel(band).astype(exact, copy=False), own, sums[at])
        counts, origins, firsts, seconds, minima, maxima = np.moveaxis(sums[:, 1:], 2, 0)
        shifts = firsts / np.maximum(counts, 1)
        return cls(
            counts[0].astype(np.int64) if known is None else class_sizes(flat, n_classes),
            counts,
            origins + shifts,
            np.maximum(seconds - firsts * shifts, 0),
            np.where(counts > 0, minima, np.nan),
            np.where(counts > 0, maxima, np.nan),
        )

    def __add__(self, other: "ClassStatistics") -> "ClassStatistics":
        counts = self.counts + other.counts
        share, gap = other.counts / np.maximum(counts, 1), other.means - self.means
        return ClassStatistics(
            self.pixels + other.pixels,
            counts,
            self.means + gap * share,
            self.squares + other.squares + gap**2 * self.counts * share,
            np.fmin(self.minima, other.minima),
            np.fmax(self.maxima, other.maxima),
        )

    def of_band(self, band: int) -> dict[str, np.ndarray]:
        """NaN for a class with no value in it."""
        counts = self.counts[band]
        return {
            "mean": np.where(counts > 0, self.means[band], np.nan),
            "deviation": np.sqrt(self.squares[band] / np.where(counts > 0, counts, np.nan)),
            "minimum": self.minima[band],
            "maximum": self.maxima[band],
        }


def class_sizes(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """The pixels of each label from 1. A pass for each of a few is faster than `bincount`."""
    if n_classes > _FEW_CLASSES:
        return np.bincount(labels.ravel(), minlength=n_classes + 1)[1:]
    return np.array([np.count_nonzero(labels == label) for label in range(1, n_classes + 1)])


@kernel
def _accumulate(values: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """For each label: count, first value, two sums of powers about that value, least, greatest."""
    for start in range(0, len(labels), RUN):
        own, run = labels[start : start + RUN], values[start : start + RUN]
        for label in range(1, len(sums)):
            mark, count = np.uint8(label), np.uint16(0)
            for i in range(len(own)):
                count = np.uint16(count + (own[i] == mark))
            if not count:
                continue
            for i in range(len(own) if sums[label, 0] == 0 else 0):
                if own[i] == mark:
                    sums[label, 1] = sums[label, 4] = sums[label, 5] = run[i]
                    break
            # The other labels' pixels take the first value, and so change nothing.
            origin, first, second = sums[label, 1], 0.0, 0.0
            least = greatest = usual = values.dtype.type(origin)
            for i in range(len(own)):
                value = run[i]
                value = value if own[i] == mark else usual
                first += value - origin
                second += (value - origin) * (value - origin)
                least, greatest = lesser(least, value), greater(greatest, value)
            sums[label, 0] += count
            sums[label, 2] += first
            sums[label, 3] += second
            sums[label, 4], sums[label, 5] = (
                min(sums[label, 4], least),
                max(sums[label, 5], greatest),
            )
