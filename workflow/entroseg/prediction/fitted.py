"""What a fit leaves behind, as plain data. A saved model is exactly this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from entroseg.adaptation.reference import Reference
from entroseg.classes.table import ClassTable
from entroseg.errors import InputError
from entroseg.features.arrays import Array
from entroseg.features.bands import Features
from entroseg.prediction.bias_correction import BiasField, BiasModel
from entroseg.prediction.predictor import Predictor, Smoothing
from entroseg.prediction.training_range import TrainingRange, band_order, other_bands
from entroseg.settings import MAX_CLASSES, Settings
from entroseg.solvers.mean_field import suitable_depth


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    n_bands: int
    features: Features
    predictor: Predictor
    settings: Settings
    shading: BiasModel | None = None
    fill: Array | None = None
    """The value of each band in the fill that was around the scene."""
    examples: Array | None = None
    """A few (bands, N) pixels, from which a band is estimated in an image that lacks it."""
    beta: float | None = None
    """In place of the predictor's, after `with_beta`."""
    slice_gap: float | None = None
    """In pixels, between the slices of a volume that declares no spacing, if it seemed wide."""
    classes: ClassTable | None = None
    """A row for each class, in the order of the memberships. None if they are plainly 1 to K."""
    training_range: TrainingRange | None = None
    """Release 0.1 saved none."""
    reference: Reference | None = None
    """Releases 0.1 and 0.2 saved none, so their models do not adapt."""

    @property
    def n_classes(self) -> int:
        return len(self.predictor)

    @property
    def class_table(self) -> ClassTable:
        return self.classes or ClassTable.of(range(1, self.n_classes + 1))

    @property
    def labels(self) -> tuple[int, ...]:
        """The label of each class, in the order of the memberships, before any merging."""
        return self.class_table.labels

    @property
    def zone_labels(self) -> tuple[int, ...] | None:
        """Each class's code in the training zones, or its label if they gave only its name."""
        codes = (row.label if row.code is None else row.code for row in self.class_table.rows)
        return tuple(codes) if self.class_table.is_supervised else None

    @property
    def smoothing(self) -> Smoothing:
        own, beta = self.predictor.smoothing, self.beta
        return (
            own
            if beta is None or beta == own.beta
            else Smoothing(own.solver, beta, suitable_depth(beta))
        )

    def with_beta(self, beta: float) -> Self:
        """The same classes under another weight of the neighbours, with no new fit.

        Parameters
        ----------
        beta
            0 labels each pixel alone, and 2 smooths strongly. `summary()` has the present one.
        """
        settings = replace(self.settings, beta=beta)
        return replace(self, settings=settings, beta=settings.beta)

    def with_class_table(self, table: ClassTable) -> Self:
        is_plain = table == ClassTable.of(range(1, self.n_classes + 1))
        return replace(self, classes=None if is_plain else table)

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
        table = self.classes if classes == self.n_classes else None
        predictor = self.predictor.with_classes(int(classes))
        return replace(self, predictor=predictor, settings=settings, classes=table)

    def adapting(self, adapt: Any) -> Self:
        """With this `adapt` setting, unless it is None."""
        return (
            self if adapt is None else replace(self, settings=replace(self.settings, adapt=adapt))
        )

    def band_order(self, names: Sequence[str] | None, by_number: bool) -> list[int] | None:
        """Where each of its bands is among these. Bands picked by number may have any name."""
        known = self.training_range and self.training_range.names
        order = band_order(names, known) if names and known else None
        if names and known and order is None and not by_number:
            raise other_bands(known, names, "the model")
        return order if order and order != sorted(order) else None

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
            "beta": self.smoothing.beta,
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
        if self.reference:
            yield from self.reference.faults(self.n_bands)
        if self.shading:
            yield from self.shading.faults(len(self.features))
        by_band = [self.fill, *(vars(self.training_range).values() if self.training_range else ())]
        if any(part is not None and np.shape(part) != (self.n_bands,) for part in by_band):
            yield "its tables disagree in size"
        if self.examples is not None and not (
            self.examples.size and self.examples.shape[:-1] == (self.n_bands,)
        ):
            yield "its tables disagree in size"
        if min(self.smoothing.beta, self.slice_gap or 0) < 0:
            yield "its beta or its gap between slices is negative"
        if max(self.predictor.counts) > MAX_CLASSES:
            yield f"it has over {MAX_CLASSES} classes"
        if self.fill is None and self.summary()["fill_label"] is not None:
            yield "the label of its fill is out of range"
        if not len(set(self.labels) - {0}) == len(self.labels) == self.n_classes:
            yield "its classes' labels are not distinct and positive"


Fit = tuple[Fitted, dict[int, BiasField]]
"""A model, and the bias fields that its fit has already found, by each image's place."""
