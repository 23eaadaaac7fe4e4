"""The bias field that a labelling took out, and the image without it, in the image's own units."""

from dataclasses import dataclass

import numpy as np

from entroseg.prediction.bias_correction import correct_window
from entroseg.prediction.fitted import Fitted
from entroseg.source import Derived, Window, as_volume


@dataclass(frozen=True, eq=False)
class BiasMap(Derived):
    """One band of the corrected image or, if not `corrected`, of the field. NaN is missing.

    The field is the image over the corrected one where the model takes logarithms, and otherwise
    the image less the corrected one.
    """

    model: Fitted
    shading: np.ndarray | None
    band: int
    corrected: bool
    n_bands = 1

    def read(self, window: Window) -> tuple[np.ndarray, None]:
        features, (pixels, valid) = self.model.features, self.source.read(window)
        field = np.zeros(pixels.shape[1:], np.float32)
        if self.shading is not None and self.model.shading and self.band in features.bands:
            values = as_volume(features.of(pixels, valid), 1)
            level = correct_window(
                values, self.shading, self.model.shading.kind, window, self.shape
            )
            weights = np.linalg.pinv(features.projection)[features.bands.index(self.band)]
            field = np.tensordot(weights, values - level, 1).reshape(field.shape)
        if features.log_floor is None:
            plane = pixels[self.band] - field if self.corrected else field
        else:
            plane = pixels[self.band] / np.exp(field) if self.corrected else np.exp(field)
        plane = plane if valid is None else np.where(valid, plane, np.nan)
        return plane.astype(np.float32)[None], None
