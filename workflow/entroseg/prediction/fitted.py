"""What a fit leaves behind, as plain data. A saved model is exactly this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from entroseg.errors import InputError
from entroseg.features.arrays import Array
from entroseg.features.bands import Features
from entroseg.legend import MAX_LABEL, Legend
from entroseg.prediction.bias_correction import BiasField, BiasModel
from entroseg.prediction.predictor import Predictor
from entroseg.prediction.training_range import TrainingRange, band_order, other_bands
from entroseg.settings import MAX_CLASSES, Settings


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    n_bands: int
    features: Features
    predictor: Predictor
    settings: Settings
    shading: BiasModel | None = None
    fill: Array | None = None
    """The value of each band in the fill around the scene."""
    zone_labels: tuple[int, ...] | None = None
    """The value that each class has in the training zones, if it was learnt on some."""
    legend: Legend | None = None
    training_range: TrainingRange | None = None
    """Release 0.1 saved none."""

    @property
    def n_classes(self) -> int:
        return len(self.predictor)

    @property
    def labels(self) -> tuple[int, ...]:
        """The label of each class, in the order of the memberships, before any merging.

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

    def with_classes(self, classes: int) -> Self:
        """The model at another count of its class tree, with no new search.

        Parameters
        ----------
        classes
            Up to `summary()["most_classes"]`. A model from zones has only its own count.
        """
        settings, counts = replace(self.settings, classes=classes), self.predictor.counts
        if settings.classes not in counts:
            held = f"1 to {max(counts)}" if len(counts) > 1 else f"only {self.n_classes}"
            raise InputError(
                f"The model holds {held} classes, not {classes}. Fit it again with that count."
            )
        legend = self.legend if classes == self.n_classes else None
        predictor = self.predictor.with_classes(int(classes))
        return replace(self, predictor=predictor, settings=settings, legend=legend)

    def for_bands(self, names: Sequence[str] | None, by_number: bool = False) -> Self:
        """For an image with these bands, in any order. Bands picked by number may have any name."""
        known = self.training_range
        if not (names and known and known.names):
            return self
        order = band_order(known.names, names)
        if order is None and not by_number:
            raise other_bands(known.names, names, "the model")
        if order is None or order == sorted(order):
            return self
        return replace(
            self,
            features=self.features.with_band_order(order),
            fill=None if self.fill is None else self.fill[order],
            predictor=self.predictor.with_band_order(order),
            training_range=known[order],
        )

    def summary(self) -> dict[str, Any]:
        """What was estimated, the score of each count, and the feature spaces that were compared.

        It is the `model` of summary.json.
        """
        names = self.training_range and self.training_range.names
        shading = self.shading and {"polynomial": "broad", "median": "fine"}[self.shading.kind]
        return {
            "n_classes": self.n_classes,
            "most_classes": max(self.predictor.counts),
            "scale": "linear" if self.features.log_floor is None else "log",
            "shading": shading,
            "beta": self.predictor.smoothing.beta,
            "zone_labels": self.zone_labels and list(self.zone_labels),
            "band_names": names and list(names),
            # Every summary has these keys, whatever its kind of model.
            **dict.fromkeys(("fill_label", "votes", "runner_up", "margin")),
            **{"corrections": 0, "scores": [], "moves": []},
            **self.predictor.summary(),
        }

    def faults(self) -> Iterator[str]:
        """What is wrong with one that was read from a file, beyond what its types rule out."""
        yield from self.features.faults(self.n_bands)
        yield from self.predictor.faults(len(self.features), self.n_bands)
        if self.shading:
            yield from self.shading.classifier.faults(len(self.features))
        by_band = [self.fill, *(vars(self.training_range).values() if self.training_range else ())]
        if any(part is not None and np.shape(part) != (self.n_bands,) for part in by_band):
            yield "its tables disagree in size"
        if max(self.predictor.counts) > MAX_CLASSES:
            yield f"it has over {MAX_CLASSES} classes"
        if self.fill is None and self.summary()["fill_label"] is not None:
            yield "the label of its fill is out of range"
        numbers = self.zone_labels
        if numbers and not len({n for n in numbers if n > 0}) == len(numbers) == self.n_classes:
            yield "its zones' numbers are not distinct and positive"


Fit = tuple[Fitted, dict[int, BiasField]]
"""A model, and the bias fields that its fit has already found, by each image's place."""
