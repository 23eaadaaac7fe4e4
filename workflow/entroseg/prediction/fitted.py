"""What a fit leaves behind, as plain data. A saved model is exactly this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from entroseg.errors import InputError
from entroseg.features.arrays import Array
from entroseg.features.bands import Features
from entroseg.features.texture import Texture
from entroseg.legend import MAX_LABEL, Legend
from entroseg.models.classifier import Classifier
from entroseg.models.pixel_classifier import Evidence
from entroseg.prediction.bias_correction import Shading
from entroseg.prediction.training_range import Profile, band_order, other_bands, profile_of
from entroseg.settings import Settings, SolverName
from entroseg.source import Source


@dataclass(frozen=True, eq=False)
class Cut:
    """One count of classes, in the order of their labels."""

    classifier: Classifier
    cells: Classifier | None
    """The same classes in the texture features."""
    fill_label: int | None
    """The label of the fill around the scene. It is one more than the classifiers hold."""
    solver: SolverName
    converged: bool
    stop_reason: str
    warnings: tuple[str, ...]
    grain: Classifier | None = None
    """With texture, the same classes in each pixel's second differences."""

    def __len__(self) -> int:
        return len(self.classifier) + (self.fill_label is not None)


@dataclass(frozen=True, eq=False)
class Correction:
    """What zones changed in a model. Classes are counted from 0, in the order of memberships."""

    features: Features
    evidence: Evidence
    beta: float
    classes: tuple[int, ...]
    """The model's class for each of the evidence's."""
    moves: tuple[tuple[int, int], ...]
    """From a class to another: pixels move where the evidence finds the second."""


@dataclass(frozen=True, eq=False)
class Fitted:
    n_bands: int
    features: Features
    texture: Texture | None
    shading: Shading | None
    fill: Array | None
    """The value of each band in the fill."""
    cuts: Mapping[int, Cut]
    """The class tree, by count."""
    n_classes: int
    """The cut that labels."""
    settings: Settings
    zone_labels: tuple[int, ...] | None
    """The value that each class has in the training zones, if it was learnt on some."""
    search: dict[str, Any]
    """How the number of classes was found."""
    legend: Legend | None = None
    """The names and colours of the cut that labels."""
    evidence: Evidence | None = None
    """What training zones taught. It gives the costs, in place of the cut's densities."""
    corrections: tuple[Correction, ...] = ()
    """In the order in which they were made. They may add classes to those of the cut."""
    profile: Profile | None = None
    """Of the images that it was fitted on. Release 0.1 saved none."""

    @property
    def labels(self) -> tuple[int, ...]:
        """Of each class, in the order of the memberships, before any merging.

        They are the zones' own numbers, if a byte holds those.
        """
        if self.zone_labels and max(self.zone_labels) <= MAX_LABEL:
            return self.zone_labels
        return tuple(range(1, self.n_classes + 1))

    @property
    def full_legend(self) -> Legend:
        """With an entry for each class, named or not."""
        if self.legend and {entry.label for entry in self.legend.entries} == set(self.labels):
            return self.legend
        return Legend.of(self.labels, self.legend)

    @property
    def cut(self) -> Cut:
        return self.cuts[self.n_classes]

    def with_classes(self, classes: int) -> Self:
        """Another cut of the same tree, with no new search."""
        settings = replace(self.settings, classes=classes)
        if settings.classes not in self.cuts:
            held = f"1 to {max(self.cuts)}" if len(self.cuts) > 1 else f"only {self.n_classes}"
            raise InputError(
                f"The model holds {held} classes, not {classes}. Fit it again with that count."
            )
        legend = self.legend if classes == self.n_classes else None
        return replace(self, n_classes=int(classes), settings=settings, legend=legend)

    def with_band_names(self, names: Sequence[str] | None) -> Self:
        profile = self.profile and replace(self.profile, names=tuple(names) if names else None)
        return replace(self, profile=profile)

    def for_bands(self, names: Sequence[str] | None, by_number: bool = False) -> Self:
        """For an image with these bands, in any order. Bands picked by number may have any name."""
        if not (names and self.profile and self.profile.names):
            return self
        order = band_order(self.profile.names, names)
        if order is None and not by_number:
            raise other_bands(self.profile.names, names, "the model")
        if order is None or order == sorted(order):
            return self

        def reordered(features: Features) -> Features:
            return replace(features, bands=tuple(map(order.index, features.bands)))

        return replace(
            self,
            features=reordered(self.features),
            fill=None if self.fill is None else self.fill[order],
            corrections=tuple(replace(c, features=reordered(c.features)) for c in self.corrections),
            profile=self.profile[order],
        )

    def with_profile(self, sources: Sequence[Source]) -> Self:
        """Its ranges hold the classes' means too, which a sample of a large image could miss."""
        profile, features = profile_of(sources, self.fill), self.features
        if profile is None:
            return self
        means = np.linalg.pinv(features.projection) @ self.cut.classifier.densities.means.T
        means += features.centre[:, None]
        values = np.full((self.n_bands, means.shape[1]), np.nan)
        values[list(features.bands)] = means if features.log_floor is None else np.exp(means)
        return replace(self, profile=profile.including(values))

    @property
    def converged(self) -> bool:
        return self.cut.converged

    @property
    def stop_reason(self) -> str:
        return self.cut.stop_reason

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.cut.warnings
