"""The bias field of one image: fitted on its overview, and taken out of any of its windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.features.bands import Features
from entroseg.features.bias_field import FieldFit, Kind, cell_places, correct
from entroseg.models.classifier import Classifier
from entroseg.sampling.blocks import overview, overview_stride
from entroseg.solvers.mean_field import mean_field
from entroseg.source import Source, Window, as_volume

_ROUNDS: dict[Kind, int] = {"polynomial": 4, "median": 2}
_SWEEPS = 3


@dataclass(frozen=True, eq=False)
class Shading:
    """What a model needs to fit a field to any image. It is the same for every count of classes."""

    kind: Kind
    classifier: Classifier
    """The classes that the field is to leave level."""


class Overview:
    """A thinned copy of an image's features."""

    def __init__(self, source: Source, features: Features) -> None:
        pixels, valid = overview(source)
        self.shape = source.shape
        self._spacing = source.spacing
        self._valid = valid
        self._values = as_volume(features.of(pixels, valid), 1)

    def start(self, kind: Kind) -> np.ndarray:
        """A field that needs no classes."""
        return FieldFit(self._values, as_volume(self._valid), kind).start()

    def taken_out(self, field: np.ndarray, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
        """What a field takes from the (features, z, y, x) values, and where they count."""
        valid = as_volume(self._valid)
        places = [cell_places(np.arange(length), 1, kind) for length in valid.shape]
        return self._values - correct(self._values, field, places), valid

    def fit(self, shading: Shading, start: np.ndarray | None = None) -> np.ndarray:
        """Label the overview and fit the field to those labels, in turn. The classes stay."""
        field = self.start(shading.kind) if start is None else start
        for _ in range(_ROUNDS[shading.kind]):
            field = self.refit(field, shading)
        return field

    def refit(self, field: np.ndarray, shading: Shading) -> np.ndarray:
        fit = FieldFit(self._values, as_volume(self._valid), shading.kind)
        classifier, densities = shading.classifier, shading.classifier.densities
        beta, depth = classifier.beta, classifier.depth
        if overview_stride(self.shape) > 1:  # Regions are smaller here, and the noise is white.
            beta, depth = beta / 2, 0
        values = correct(self._values, field, fit.places).reshape(-1, *self._valid.shape)
        costs = densities.costs(values, None, classifier.fuzziness)
        grid: dict[str, Any] = {"mask": self._valid, "spacing": self._spacing}
        labels = mean_field(costs, beta, sweeps=_SWEEPS, depth=depth, **grid).labels
        variances = np.trace(densities.covariances, axis1=1, axis2=2)
        return fit.refit(field, as_volume(labels), densities.means, variances)


def correct_window(
    values: np.ndarray, field: np.ndarray, kind: Kind, window: Window, shape: Sequence[int]
) -> np.ndarray:
    """Take the field of an image of `shape` out of the (features, z, y, x) values of a window."""
    stride = overview_stride(shape)
    parts = (slice(0, 1),) * (3 - len(window)) + window
    sites = [np.arange(part.start, part.stop, part.step) for part in parts]
    return correct(values, field, [cell_places(at, stride, kind) for at in sites])
