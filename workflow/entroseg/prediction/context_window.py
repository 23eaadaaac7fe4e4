"""The context features of any window of an image, and the costs that a classifier gives it."""

from functools import cached_property

import numpy as np

from entroseg.compiled.arithmetic import flat
from entroseg.features.context import Context
from entroseg.features.context.kinds import blurred_planes
from entroseg.features.context.workspace import CELL
from entroseg.features.texture import places_among_cells
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import interpolated
from entroseg.memo import remembered
from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.models.potts import relative_weights
from entroseg.prediction.feature_image import FeatureImage
from entroseg.source import Window, as_volume
from entroseg.tiles import widened


class ContextWindow:
    """`fine` and `valid` cover the window, as (z, y, x). `coarse` covers its halo too."""

    def __init__(self, context: Context, image: FeatureImage, window: Window) -> None:
        shape, spacing = image.source.shape, image.source.spacing
        outer, inner = widened(window, context.reach, shape, CELL)
        if len(window) == 3 and not context.volume and min(shape) > 1:
            # A model that was trained on pictures sees a volume slice by slice.
            shape, spacing = shape[1:], spacing and spacing[1:]
            outer, inner = (
                (window[0], *outer[1:]),
                (slice(0, window[0].stop - window[0].start), *inner[1:]),
            )
        tile, inner = image.read(outer), (slice(0, 1),) * (3 - len(inner)) + inner
        valid = as_volume(tile.valid)
        lattice = Lattice(valid, relative_weights(spacing, shape))
        self.fine, self._cells = context.of(tile.values(), lattice, inner)
        self.valid, self._features = valid[inner], len(image.features)
        self._weights = lattice.weights
        self._places = places_among_cells(lattice, inner)

    @cached_property
    def coarse(self) -> np.ndarray:
        return self._cells.all()

    @property
    def blurred(self) -> np.ndarray:
        return self.fine[blurred_planes(self._features)]

    def costs(self, classifier: PixelClassifier) -> np.ndarray:
        def sums(weights: np.ndarray) -> np.ndarray:
            return interpolated(self._cells.sums(weights), self._places)

        return classifier.costs_on(Lattice(self.valid, self._weights), self.fine, sums)

    def at(self, sites: np.ndarray) -> np.ndarray:
        """All features at (3, N) sites of the window, as (features, N)."""
        cells, total = flat(self.coarse), np.float32(0)
        corners: list[tuple[np.ndarray, np.ndarray]] = [(np.zeros(1, int), np.ones(1))]
        for places, at, length in zip(self._places, sites, self.coarse.shape[1:], strict=True):
            if length > 1:
                below = np.clip(np.floor(places[at]), 0, length - 2).astype(int)
                sides = (below, 1 + below - places[at]), (below + 1, places[at] - below)
                corners = [(i * length + j, a * b) for i, a in corners for j, b in sides]
        for index, weight in corners:
            total = total + cells.take(index, axis=1) * weight.astype(np.float32)
        coarse = np.broadcast_to(total, (len(cells), sites.shape[1]))
        return np.concatenate([self.fine[:, *sites], coarse])

    def thinned(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of every `step`th pixel: `fine`, the nearest of `coarse`, and `valid`."""
        taken = (slice(None, None, step),) * 3
        coarse = self.coarse
        for axis, places in enumerate(self._places, 1):
            coarse = coarse.take(np.rint(places[::step]).astype(int), axis, mode="clip")
        return np.ascontiguousarray(self.fine[:, *taken]), coarse, self.valid[taken]


def context_window(context: Context, image: FeatureImage, window: Window) -> ContextWindow:
    """No stroke changes the features, so a memo may keep them, by all that decides them."""
    return _context_window(
        context, FeatureImage(image.source, image.features, image.bias_field), window
    )


@remembered
def _context_window(context: Context, image: FeatureImage, window: Window) -> ContextWindow:
    return ContextWindow(context, image, window)
