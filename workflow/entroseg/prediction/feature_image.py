"""An image in a model's features, with its bias field taken out, a window at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entroseg.features.bands import Features
from entroseg.local.lattice import Lattice
from entroseg.models.potts import relative_weights
from entroseg.prediction.bias_correction import BiasField
from entroseg.source import Source, Window, as_volume


@dataclass(frozen=True, eq=False)
class FeatureImage:
    source: Source
    features: Features
    bias_field: BiasField | None = None
    fill: np.ndarray | None = None
    """The value of each band in the fill around the scene."""
    pixel_ratios: tuple[float, ...] | None = None
    """The pixel's size along each axis over the model's, where they differ."""
    identity: str = ""
    """By which a model knows an image that it was trained on."""

    def read(self, window: Window) -> "FeatureTile":
        return FeatureTile(self, window, *self.source.read(window))


@dataclass(frozen=True, eq=False)
class FeatureTile:
    image: FeatureImage
    window: Window
    pixels: np.ndarray
    """(bands, *window), as the source gives them."""
    mask: np.ndarray | None

    @cached_property
    def valid(self) -> np.ndarray:
        return np.ones(self.pixels.shape[1:], bool) if self.mask is None else self.mask

    @cached_property
    def lattice(self) -> Lattice:
        source = self.image.source
        return Lattice(as_volume(self.valid), relative_weights(source.spacing, source.shape))

    def values(self) -> np.ndarray:
        """Float32 (features, z, y, x)."""
        values = as_volume(self.image.features.of(self.pixels, self.mask), 1)
        field = self.image.bias_field
        return values if field is None else field.correct(values, self.window)
