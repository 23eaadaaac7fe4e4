"""The classes of training zones: a pixel classifier on context features."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from entroseg.adaptation.adapted import SAME_SIZE
from entroseg.compiled.arithmetic import f32
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import local_mean
from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.prediction.context_window import context_window
from entroseg.prediction.feature_image import FeatureImage, FeatureTile
from entroseg.prediction.kept_examples import KeptExamples
from entroseg.prediction.local_votes import LocalVotes
from entroseg.prediction.predictor import Ending, Halo, Predictor, Smoothing
from entroseg.prediction.rescaling import rescaled
from entroseg.settings import SolverName
from entroseg.solvers.mean_field import suitable_depth
from entroseg.source import Window

HALO = {2: Halo(24, 4), 3: Halo(8, 4)}
# Memberships: the gaps of two blurs, by 1 and 4 pixels; what is added to those; and a temperature.
_NEAR, _WIDE, _FLOOR, _TEMPERATURE = (1, 1), (1, 2, 3, 4), 0.2, 1.4


@dataclass(frozen=True, eq=False)
class Supervised(Predictor):
    pixel_classifier: PixelClassifier
    beta: float
    fuzziness: float
    solver: SolverName
    warnings: tuple[str, ...]
    error: dict[str, float] | None
    """The cross-validated error of the training examples."""
    coarser: tuple[PixelClassifier, ...] = ()
    """If the training images gave their pixel size: for pixels 2 and 4 times as wide."""
    examples: KeptExamples | None = None
    local_votes: dict[str, LocalVotes] = field(default_factory=dict)
    """By the identity of the painted image that they belong to."""
    corrections: int = 0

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

    def level_for(self, image: FeatureImage) -> int:
        """How often the model's pixel size is doubled, so that the image's pixels are no larger."""
        doublings = np.ceil(np.log2(min(image.pixel_ratios or [1]) / SAME_SIZE))
        return int(np.clip(doublings, 0, len(self.coarser)))

    def can_retrain_on(self, image: FeatureImage) -> bool:
        """Its examples are of pixels of its own size, or finer. Release 0.2 kept none."""
        return self.examples is not None and self.level_for(image) == 0

    def costs(self, image: FeatureImage, tile: FeatureTile) -> np.ndarray:
        level = self.level_for(image)
        classifier = (self.pixel_classifier, *self.coarser)[level]

        def costs_of(image: FeatureImage, window: Window) -> np.ndarray:
            context = context_window(classifier.context, image, window)
            costs = context.costs(classifier)
            if not level and (votes := self.local_votes.get(image.identity)):
                costs += votes.costs(context.blurred, window)
            return costs

        larger = rescaled(image, 2**level)
        costs = larger.costs(tile.window, costs_of) if larger else costs_of(image, tile.window)
        # Pixels that are finer than the classifier's share its evidence.
        if (trust := min(min(image.pixel_ratios or [1]) / 2**level, 1) / self.fuzziness) != 1:
            costs *= f32(trust)
        return costs.reshape(-1, *tile.valid.shape)

    def calibrated(self, memberships: np.ndarray, costs: np.ndarray, grid: Lattice) -> np.ndarray:
        """A mean field is nearly always sure. These are the costs under a wider, weaker prior."""
        near = local_mean(memberships, grid.valid, _NEAR, grid.weights)
        odds = (near + local_mean(near, grid.valid, _WIDE, grid.weights)) / 2 + f32(_FLOOR)
        odds *= np.exp((costs.min(axis=0) - costs).clip(-80) / f32(_TEMPERATURE))
        # The label stays the likeliest class.
        odds = np.where(memberships == memberships.max(axis=0), 1.001 * odds.max(axis=0), odds)
        return np.where(grid.valid.reshape(odds.shape[1:]), odds / odds.sum(axis=0), 0)

    @property
    def centres(self) -> np.ndarray:
        return self.pixel_classifier.mixtures.densities.means

    @property
    def shares(self) -> np.ndarray | None:
        return self.pixel_classifier.shares

    def summary(self) -> dict[str, Any]:
        classifier = self.pixel_classifier
        return {
            "class_model": classifier.mixtures.densities.kind,
            "texture": classifier.context.texture,
            "fuzziness": self.fuzziness,
            "votes": list(classifier.votes),
            "doubt": self.error,
            "corrections": self.corrections,
        }

    def faults(self, features: int, n_bands: int) -> Iterator[str]:
        for classifier in (self.pixel_classifier, *self.coarser):
            yield from classifier.faults(features)
            if len(classifier) != len(self):
                yield "its classifiers disagree in their classes"
        if self.examples:
            yield from self.examples.faults(self.pixel_classifier.planes(features) + 1, len(self))
        for votes in self.local_votes.values():
            rows, count = 3 + min(features, 3), votes.points.shape[-1]
            shapes = votes.points.shape, votes.scales.shape, votes.residuals.shape
            if shapes != ((rows, count), (rows,), (len(self), count)) or votes.scales.min() <= 0:
                yield "the votes of its strokes disagree in size"
        if not self.fuzziness > 0 <= self.beta:
            yield "its beta or its fuzziness is out of range"
