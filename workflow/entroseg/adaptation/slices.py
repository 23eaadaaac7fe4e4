"""How far apart the slices of a volume seem to be, if it declares no spacing."""

from dataclasses import dataclass

import numpy as np

from entroseg.source import Derived, Source, Window

# Slices that are closer, in pixels, are taken to be as close as the pixels are.
_LAGS = 4, 8, 16, 32
_NEARLY = 0.7


@dataclass(frozen=True, eq=False)
class Spaced(Derived):
    slice_gap: float

    @property
    def spacing(self) -> tuple[float, ...]:
        return self.slice_gap, 1.0, 1.0

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        return self.source.read(window)


def spaced(source: Source, slice_gap: float | None) -> Source:
    is_undeclared = len(source.shape) == 3 and not source.spacing
    return Spaced(source, slice_gap) if slice_gap and is_undeclared else source


def slice_gap(source: Source, window: Window) -> float | None:
    """The distance within a slice at which pixels differ nearly as much as between slices."""
    if len(source.shape) < 3 or source.spacing:
        return None
    pixels, valid = source.read(window)
    values = np.where(True if valid is None else valid, pixels[0], np.nan).astype(np.float32)

    def difference(axis: int, lag: int) -> float:
        along = np.moveaxis(values, axis, 0)
        steps = np.abs(along[lag:] - along[:-lag])
        return float(np.nansum(steps) / max(np.isfinite(steps).sum(), 1))

    across = _NEARLY * difference(0, 1)
    nearer = [lag for lag in _LAGS if 0 < max(difference(n, lag // 2) for n in (1, 2)) < across]
    return float(max(nearer)) if nearer else None
