"""The context features of any window of an image, and the costs that taught classes give it."""

import numpy as np

from entroseg.features.bands import Features
from entroseg.features.context import Context
from entroseg.features.texture import places_among_cells
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import interpolated
from entroseg.models.pixel_classifier import Evidence
from entroseg.models.potts import relative_weights
from entroseg.prediction.bias_correction import correct_window
from entroseg.source import Source, Window, as_volume
from entroseg.tiles import widened

# Windows start on whole cells.
_CELL = 4


class Surroundings:
    """`fine` and `valid` cover the window, as (z, y, x). `coarse` covers its halo too."""

    def __init__(
        self,
        context: Context,
        features: Features,
        source: Source,
        window: Window,
        field: np.ndarray | None = None,
    ) -> None:
        weights = relative_weights(source.spacing, source.shape)
        outer, inner = widened(window, context.reach, source.shape, _CELL)
        if len(window) == 3 and not context.volume and min(source.shape) > 1:
            # What was taught on pictures sees a volume slice by slice.
            weights = relative_weights(source.spacing and source.spacing[1:], source.shape[1:])
            outer, inner = (window[0], *outer[1:]), (slice(None), *inner[1:])
        pixels, valid = source.read(outer)
        values = as_volume(features.of(pixels, valid), 1)
        if field is not None:
            values = correct_window(values, field, "polynomial", outer, source.shape)
        valid = np.ones(values.shape[1:], bool) if valid is None else as_volume(valid)
        lattice, inner = Lattice(valid, weights), (slice(None),) * (3 - len(inner)) + inner
        fine, self.coarse = context.of(values, lattice)
        self.fine, self.valid = fine[:, *inner], valid[inner]
        self._places = places_among_cells(lattice, inner)

    def costs(self, evidence: Evidence) -> np.ndarray:
        fine = np.ascontiguousarray(self.fine)
        return evidence.costs(fine, self.coarse, lambda planes: interpolated(planes, self._places))

    def at(self, sites: np.ndarray) -> np.ndarray:
        """All features at (3, N) sites of the window, as (features, N)."""
        flat, total = self.coarse.reshape(len(self.coarse), -1), np.float32(0)
        corners: list[tuple[np.ndarray, np.ndarray]] = [(np.zeros(1, int), np.ones(1))]
        for places, at, length in zip(self._places, sites, self.coarse.shape[1:], strict=True):
            if length > 1:
                below = np.clip(np.floor(places[at]), 0, length - 2).astype(int)
                sides = (below, 1 + below - places[at]), (below + 1, places[at] - below)
                corners = [(i * length + j, a * b) for i, a in corners for j, b in sides]
        for index, weight in corners:
            total = total + flat.take(index, axis=1) * weight.astype(np.float32)
        coarse = np.broadcast_to(total, (len(flat), sites.shape[1]))
        return np.concatenate([self.fine[:, *sites], coarse])

    def thinned(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of every `step`th pixel: `fine`, the nearest of `coarse`, and `valid`."""
        taken = (slice(None, None, step),) * 3
        coarse = self.coarse
        for axis, places in enumerate(self._places, 1):
            coarse = coarse.take(np.rint(places[::step]).astype(int), axis, mode="clip")
        return np.ascontiguousarray(self.fine[:, *taken]), coarse, self.valid[taken]
