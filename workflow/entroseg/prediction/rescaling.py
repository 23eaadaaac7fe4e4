"""An image's features on larger pixels, for a model that was trained on those."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from entroseg.features.bands import Features
from entroseg.local.smoothing import interpolated
from entroseg.prediction.feature_image import FeatureImage
from entroseg.source import Window, as_volume
from entroseg.tiles import widened


@dataclass(frozen=True, eq=False)
class Rescaled:
    """A `Source` whose bands are the image's features, averaged over `factors` pixels an axis."""

    original: FeatureImage
    factors: Sequence[float]

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = zip(self.original.source.shape, self.factors, strict=True)
        return tuple(math.ceil(length / factor - 1e-6) for length, factor in lengths)

    @property
    def n_bands(self) -> int:
        return len(self.original.features)

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(np.multiply(self.original.source.spacing or 1, self.factors).tolist())

    @property
    def image(self) -> FeatureImage:
        size = self.n_bands
        return FeatureImage(self, Features(tuple(range(size)), None, np.zeros(size), np.eye(size)))

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        axes = zip(window, self.factors, self.original.source.shape, strict=True)
        edges = [(np.arange(part.start, part.stop + 1) * f).clip(0, n) for part, f, n in axes]
        tile = self.original.read(tuple(slice(int(at[0]), math.ceil(at[-1])) for at in edges))
        sums = np.concatenate([tile.values().reshape(-1, *tile.valid.shape), [tile.valid]])
        sums[:-1] *= tile.valid
        for axis, at in enumerate(edges, 1):
            sums = _summed_between(sums, at - int(at[0]), axis)
        return sums[:-1] / np.maximum(sums[-1], 1e-6), sums[-1] > 1e-3

    def window_of(self, window: Window) -> tuple[Window, list[np.ndarray]]:
        """Its window around one of the original's, and where that one's pixels lie in it."""
        axes = zip(window, self.factors, strict=True)
        places = [(np.arange(part.start, part.stop) + 0.5) / f - 0.5 for part, f in axes]
        inner = tuple(slice(int(at[0]), int(at[-1]) + 1) for at in places)
        own = widened(inner, 1, self.shape, 4)[0]
        return own, [at - part.start for at, part in zip(places, own, strict=True)]

    def costs(
        self, window: Window, costs_of: Callable[[FeatureImage, Window], np.ndarray]
    ) -> np.ndarray:
        """Those of a window of the original, interpolated from those on the larger pixels."""
        own, places = self.window_of(window)
        costs = costs_of(self.image, own).reshape(-1, *(part.stop - part.start for part in own))
        inside = [at.clip(0, n - 1) for at, n in zip(places, costs.shape[1:], strict=True)]
        return interpolated(as_volume(costs, 1), [np.zeros(1)] * (3 - len(own)) + inside)


def rescaled(image: FeatureImage, level: float = 1.0) -> Rescaled | None:
    """At `level` times the model's pixel size. None if its pixels are no smaller than that."""
    ratios = image.pixel_ratios or (1.0,) * len(image.source.shape)
    factors = np.maximum(level / np.array(ratios), 1)
    return Rescaled(image, factors.tolist()) if factors.max() > 1.05 else None


def _summed_between(values: np.ndarray, edges: np.ndarray, axis: int) -> np.ndarray:
    lines = np.moveaxis(values, axis, -1)
    below = np.minimum(edges.astype(int), lines.shape[-1] - 1)
    totals = np.cumsum(lines, axis=-1, dtype=float)[..., below]
    return np.moveaxis(np.diff(totals - (below + 1 - edges) * lines[..., below]), -1, axis)
