"""The bias field that a labelling took out, and the image without it, in the image's own units."""

from dataclasses import dataclass

import numpy as np

from entroseg.prediction.labelling import Labelling
from entroseg.source import Window, as_volume


@dataclass(frozen=True, eq=False)
class BiasMap:
    """One band of the corrected image or, if not `corrected`, of the field. NaN is missing.

    The field is the image over the corrected one where the model takes logarithms, and otherwise
    the image less the corrected one.
    """

    labelling: Labelling
    band: int
    corrected: bool
    n_bands = 1
    spacing = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labelling.source.shape

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        image, how = self.labelling.image, self.labelling.adaptation
        features, tile = image.features, image.read(window)
        band = how.order.index(self.band) if how.order else self.band
        pixels, field = tile.pixels[band], np.zeros(tile.valid.shape, np.float32)
        if image.bias_field and band in features.bands:
            values = as_volume(features.of(tile.pixels, tile.mask), 1)
            taken = values - image.bias_field.correct(values, window)
            weights = np.linalg.pinv(features.projection)[features.bands.index(band)]
            field = np.tensordot(weights, taken, 1).reshape(field.shape)
        gain, offset = (
            (how.exposure.gain[band], how.exposure.offset[band]) if how.exposure else (1, 0)
        )
        if features.log_floor is None:
            plane = (pixels - field - offset) / gain if self.corrected else field / gain
        else:
            plane = (pixels / np.exp(field) - offset) / gain if self.corrected else np.exp(field)
        return np.where(tile.valid, plane, np.nan).astype(np.float32)[None], None
