"""The classes of training zones: a pixel classifier on context features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.prediction.context_window import ContextWindow
from entroseg.prediction.feature_image import FeatureImage, FeatureTile
from entroseg.prediction.predictor import Ending, Halo, Predictor, Smoothing
from entroseg.settings import SolverName
from entroseg.solvers.mean_field import suitable_depth

HALO = {2: Halo(24, 4), 3: Halo(8, 4)}


@dataclass(frozen=True, eq=False)
class Supervised(Predictor):
    pixel_classifier: PixelClassifier
    beta: float
    fuzziness: float
    solver: SolverName
    warnings: tuple[str, ...]
    error: dict[str, float] | None
    """The cross-validated error of the training examples."""

    def __len__(self) -> int:
        return len(self.pixel_classifier)

    @property
    def smoothing(self) -> Smoothing:
        return Smoothing(self.solver, self.beta, suitable_depth(self.beta))

    @property
    def ending(self) -> Ending:
        return Ending(True, "the classes are those of the training zones", self.warnings)

    @property
    def needs_volume(self) -> bool:
        return self.pixel_classifier.context.needs_volume

    def halo(self, axes: int) -> Halo:
        return HALO[axes]

    def bytes_per_pixel(self, features: int) -> int:
        return self.pixel_classifier.bytes_per_pixel(features)

    def costs(self, image: FeatureImage, tile: FeatureTile) -> np.ndarray:
        context = ContextWindow(self.pixel_classifier.context, image, tile.window)
        costs = context.costs(self.pixel_classifier)
        costs /= f32(self.fuzziness)
        return costs.reshape(-1, *tile.valid.shape)

    def summary(self) -> dict[str, Any]:
        classifier = self.pixel_classifier
        return {
            "class_model": classifier.mixtures.densities.kind,
            "texture": classifier.context.texture,
            "fuzziness": self.fuzziness,
            "votes": list(classifier.votes),
            "doubt": self.error,
        }

    def faults(self, features: int, n_bands: int) -> Iterator[str]:
        yield from self.pixel_classifier.faults(features)
        if not self.fuzziness > 0 <= self.beta:
            yield "its beta or its fuzziness is out of range"
