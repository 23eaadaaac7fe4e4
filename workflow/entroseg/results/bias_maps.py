"""The bias field that a labelling took out, and the image without it, in the image's own units."""

from dataclasses import dataclass

import numpy as np

from entroseg.prediction.feature_image import FeatureImage
from entroseg.source import Window, as_volume


@dataclass(frozen=True, eq=False)
class BiasMap:
    """One band of the corrected image or, if not `corrected`, of the field. NaN is missing.

    The field is the image over the corrected one where the model takes logarithms, and otherwise
    the image less the corrected one.
    """

    image: FeatureImage
    band: int
    corrected: bool
    n_bands = 1
    spacing = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.source.shape

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        features, tile = self.image.features, self.image.read(window)
        pixels, field = tile.pixels[self.band], np.zeros(tile.valid.shape, np.float32)
        if self.image.bias_field and self.band in features.bands:
            values = as_volume(features.of(tile.pixels, tile.mask), 1)
            taken = values - self.image.bias_field.correct(values, window)
            weights = np.linalg.pinv(features.projection)[features.bands.index(self.band)]
            field = np.tensordot(weights, taken, 1).reshape(field.shape)
        if features.log_floor is None:
            plane = pixels - field if self.corrected else field
        else:
            plane = pixels / np.exp(field) if self.corrected else np.exp(field)
        return np.where(tile.valid, plane, np.nan).astype(np.float32)[None], None
