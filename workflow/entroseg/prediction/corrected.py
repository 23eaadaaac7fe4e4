"""Any model, with the corrections that training zones made to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.bands import Features
from entroseg.local.lattice import Lattice
from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.prediction.context_window import context_window
from entroseg.prediction.feature_image import FeatureImage, FeatureTile
from entroseg.prediction.kept_examples import KeptExamples
from entroseg.prediction.predictor import FORBIDDEN, Ending, Halo, Predictor, Smoothing
from entroseg.prediction.supervised import HALO
from entroseg.solvers.mean_field import mean_field
from entroseg.source import Source

MAX_CORRECTIONS = 32


@dataclass(frozen=True, eq=False)
class Correction:
    """What zones changed. Classes are counted from 0, in the order of memberships."""

    features: Features
    pixel_classifier: PixelClassifier
    beta: float
    classes: tuple[int, ...]
    """The model's class for each of the classifier's."""
    moves: tuple[tuple[int, int], ...]
    """From a class to another: pixels move where the classifier finds the second."""
    examples: KeptExamples | None = None
    """With them, the next correction retrains this one. Release 0.2 kept none, and added one."""
    rounds: int = 1

    def change(self, costs: np.ndarray, source: Source, tile: FeatureTile) -> None:
        classifier, shape = self.pixel_classifier, tile.valid.shape
        around = context_window(
            classifier.context, FeatureImage(source, self.features), tile.window
        )
        own_costs = around.costs(classifier).reshape(-1, *shape)
        found = mean_field(own_costs, self.beta, mask=tile.valid, spacing=source.spacing)
        assert found.memberships is not None
        for target in {target for _, target in self.moves}:
            own = self.classes.index(target)
            near = classifier.mixtures.is_near(around.fine, own).reshape(shape)
            # No pixel is among the sites of two targets.
            sites = (found.memberships[own] > 0.5) & near
            for origin in (origin for origin, to in self.moves if to == target):
                np.minimum(costs[target], costs[origin], out=costs[target], where=sites)
                costs[origin] += f32(FORBIDDEN) * sites

    def faults(self, n_bands: int, n_classes: int) -> Iterator[str]:
        yield from self.features.faults(n_bands)
        yield from self.pixel_classifier.faults(len(self.features))
        named = {*self.classes, *(origin for origin, _ in self.moves)}
        targets = {target for _, target in self.moves}
        known = named <= set(range(n_classes)) and targets <= set(self.classes)
        if not known or len(self.classes) != len(self.pixel_classifier):
            yield "a class of a correction is out of range"
        if self.examples:
            planes = self.pixel_classifier.planes(len(self.features))
            yield from self.examples.faults(planes + 1, len(self.classes))
        if self.beta < 0:
            yield "the beta of a correction is negative"


@dataclass(frozen=True, eq=False)
class Corrected(Predictor):
    base: Predictor
    corrections: tuple[Correction, ...]
    """In the order in which they were made."""
    n_classes: int
    """Those of `base`, and then any that the corrections add."""
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return self.n_classes

    def calibrated(self, memberships: np.ndarray, costs: np.ndarray, grid: Lattice) -> np.ndarray:
        return self.base.calibrated(memberships, costs, grid)

    @property
    def smoothing(self) -> Smoothing:
        return self.base.smoothing

    @property
    def ending(self) -> Ending:
        reason = "the classes are the model's, corrected by training zones"
        return Ending(self.base.ending.converged, reason, self.warnings)

    @property
    def needs_volume(self) -> bool:
        contexts = (each.pixel_classifier.context for each in self.corrections)
        return self.base.needs_volume or any(context.needs_volume for context in contexts)

    def halo(self, axes: int) -> Halo:
        return HALO[axes] if self.corrections else self.base.halo(axes)

    def bytes_per_pixel(self, features: int) -> int:
        own = (c.pixel_classifier.bytes_per_pixel(len(c.features)) for c in self.corrections)
        return max([self.base.bytes_per_pixel(features), *own])

    def costs(self, image: FeatureImage, tile: FeatureTile) -> np.ndarray:
        costs = self.base.costs(image, tile)
        if added := self.n_classes - len(costs):
            costs = np.concatenate([costs, [costs.max(axis=0) + f32(FORBIDDEN)] * added])
        for correction in self.corrections:
            correction.change(costs, image.source, tile)
        return costs

    def summary(self) -> dict[str, Any]:
        return self.base.summary() | {"corrections": sum(c.rounds for c in self.corrections)}

    def faults(self, features: int, n_bands: int) -> Iterator[str]:
        yield from self.base.faults(features, n_bands)
        if len(self.corrections) > MAX_CORRECTIONS or isinstance(self.base, Corrected):
            yield f"it has over {MAX_CORRECTIONS} corrections, or nests them"
        if self.n_classes < len(self.base):
            yield "its corrections have fewer classes than it has"
        for correction in self.corrections:
            yield from correction.faults(n_bands, self.n_classes)
