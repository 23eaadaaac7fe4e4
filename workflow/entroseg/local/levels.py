"""The 256 grey levels on which radiometric entropy is counted."""

import math
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import over_rows
from entroseg.source import counted

N_LEVELS = 256
_CHUNK = 1 << 17
_LONGEST_TAIL = 1 << 16
_KERNEL_TYPES = (np.uint16, np.int16, np.float32)


@dataclass(frozen=True)
class Levels:
    """Equal bins from `low` to `high`. Values beyond them fall in the end bins."""

    low: float
    high: float

    @classmethod
    def of(cls, band: np.ndarray, mask: np.ndarray | None = None) -> "Levels":
        """An 8-bit band's own levels; for others, the values' range without far outliers."""
        extremes = Extremes(band.size)
        extremes.add(band, mask)
        return extremes.levels()

    def quantise(self, band: np.ndarray) -> np.ndarray:
        """The level of each pixel, as uint8. NaN becomes 0."""
        if band.dtype == np.uint8 and (self.low, self.high) == (0, 256):
            return band
        levels = np.empty(band.shape, np.uint8)
        scale = N_LEVELS / (float(self.high - self.low) or 1.0)
        native = band.dtype if band.dtype in _KERNEL_TYPES else np.float64

        def convert(first: int, end: int) -> None:
            block = np.ascontiguousarray(band[first:end], native).ravel()
            _bin(block, float(self.low), scale, levels[first:end].ravel())

        over_rows(convert, len(band), band[:1].size)
        return levels


class Extremes:
    """The two tails of a band of at most `size` pixels, gathered from its tiles in any order."""

    def __init__(self, size: int) -> None:
        self._kept = min(size // 1000, _LONGEST_TAIL) + 1
        self._count = 0
        self._own: Levels | None = None
        # The greatest values are stored negated, so that both tails are the least of something.
        self._tails = [_Least(self._kept), _Least(self._kept)]
        self._lock = threading.Lock()

    def add(self, band: np.ndarray, mask: np.ndarray | None = None) -> None:
        """Take in the pixels of a tile that are finite and inside `mask`, from any thread."""
        if band.dtype.itemsize == 1:
            self._own = Levels(-128.0, 128.0) if band.dtype.kind == "i" else Levels(0.0, 256.0)
            return
        valid = counted(band[None], mask)
        values = band.ravel() if valid is None else band[valid]
        with self._lock:
            self._count += values.size
        for start in range(0, values.size, _CHUNK):
            chunk, (low, high) = values[start : start + _CHUNK], self._tails
            low.add(chunk[chunk < low.bound].astype(float))
            high.add(-chunk[chunk > -high.bound].astype(float))

    def levels(self) -> Levels:
        """The range, cut where it passes the 0.1% or 99.9% quantile by half of their distance."""
        if self._own or not self._count:
            return self._own or Levels(0.0, 1.0)
        least, greatest = self._tails[0].sorted(), -self._tails[1].sorted()
        rank = min(self._count // 1000, self._kept - 1)
        reach = (greatest[rank] - least[rank]) / 2 or np.inf
        return Levels(
            float(max(least[0], least[rank] - reach)),
            float(min(greatest[0], greatest[rank] + reach)),
        )


class _Least:
    """The `count` least of many values. Those from `bound` up need not be given."""

    def __init__(self, count: int) -> None:
        self._count, self._parts, self._lock = count, [np.empty(0)], threading.Lock()
        self.bound: Any = math.inf

    def add(self, values: np.ndarray) -> None:
        with self._lock:
            self._parts += [values] * bool(len(values))
            if sum(map(len, self._parts)) >= 2 * self._count:
                kept = np.partition(np.concatenate(self._parts), self._count - 1)[: self._count]
                bound = kept[-1].item()
                # Whole numbers are compared with an int in their own type, which is much faster.
                self._parts, self.bound = [kept], int(bound) if bound.is_integer() else bound

    def sorted(self) -> np.ndarray:
        return np.sort(np.concatenate(self._parts))


@kernel
def _bin(values: np.ndarray, low: float, scale: float, levels: np.ndarray) -> None:
    for i in range(len(values)):
        # A value on a bin's edge must not change bins with the rounding of its units.
        level = (values[i] - low) * scale + 1e-9
        levels[i] = np.int32(min(level, N_LEVELS - 1.0) if level > 0 else 0.0)
