"""The bias field of one image: fitted on its overview, and taken out of any of its windows."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entroseg.features.arrays import Array
from entroseg.features.bands import Features
from entroseg.features.bias_field import FieldFit, Kind, cell_places, correct
from entroseg.models.classifier import Classifier
from entroseg.sampling.blocks import overview, overview_stride
from entroseg.sampling.orientation import Orientation, upright
from entroseg.solvers.mean_field import mean_field
from entroseg.source import Source, Window, as_volume

ROUNDS: dict[Kind, int] = {"polynomial": 4, "median": 2}
_SWEEPS = 3


@dataclass(frozen=True, eq=False)
class BiasModel:
    """What a model needs to fit a field to any image. It is the same for every count of classes."""

    kind: Kind
    classifier: Classifier
    """The classes that the field makes uniform across the image."""
    upright: bool = False
    """Whether the field is fitted on the image turned upright, as the search fitted it."""
    pixels: int | None = None
    """Of the smallest training image. A smaller one is taken for a part of such an image."""
    level: Array | None = None
    """The training images' background. Releases 0.1 and 0.2 saved neither."""

    def knowing(self, sources: Sequence[Source], fields: Iterable["BiasField"]) -> "BiasModel":
        """With the size and the level of the images that had these fields."""
        pixels = min(math.prod(source.shape) for source in sources)
        return replace(self, pixels=pixels, level=np.mean([f.level for f in fields], axis=0))

    def faults(self, features: int) -> Iterator[str]:
        yield from self.classifier.faults(features)
        if (self.pixels or 0) < 0 or (self.level is not None and self.level.shape != (features,)):
            yield "the size or the level of its bias field is out of range"

    def part(self, shape: Sequence[int]) -> float:
        return min(math.prod(shape) / (self.pixels or 1), 1) ** (1 / len(shape))

    def field_of(self, source: Source, features: Features) -> "BiasField":
        if not self.upright:
            return Overview(source, features).fit(self)
        turned, turn = upright(source)
        return Overview(turned, features).fit(self).turned_back(turn, source.shape)


@dataclass(frozen=True, eq=False)
class BiasField:
    kind: Kind
    cells: np.ndarray
    """As `features/bias_field.py` describes them."""
    stride: int
    """That of the overview on which it was fitted."""
    mirrors: tuple[int, ...] = (0, 0, 0)
    """For z, y and x: the last pixel, if the cells start from there, and otherwise 0."""
    level: Any = None
    """That which its first guess left in each feature."""

    def turned_back(self, turn: Orientation, shape: tuple[int, ...]) -> "BiasField":
        """For the image of this shape, as it lay before the turn."""
        spare = 3 - len(shape)
        cells = self.cells.transpose(*range(1 + spare), *(np.argsort(turn.order) + 1 + spare))
        mirrors = ((n - 1) * (sign < 0) for n, sign in zip(shape, turn.signs, strict=True))
        return replace(self, cells=np.ascontiguousarray(cells), mirrors=(*[0] * spare, *mirrors))

    def correct(self, values: np.ndarray, window: Window) -> np.ndarray:
        """Take it out of the (features, z, y, x) values of a window."""
        parts = (slice(0, 1),) * (3 - len(window)) + window
        sites = [
            np.abs(mirror - np.arange(part.start, part.stop, part.step))
            for mirror, part in zip(self.mirrors, parts, strict=True)
        ]
        return correct(values, self.cells, [cell_places(s, self.stride, self.kind) for s in sites])


class Overview:
    """An image's features at every nth pixel."""

    def __init__(self, source: Source, features: Features) -> None:
        pixels, self._valid = overview(source)
        self._stride, self._spacing = overview_stride(source.shape), source.spacing
        self._values, self._shape = as_volume(features.of(pixels, self._valid), 1), source.shape

    def start(self, kind: Kind, part: float = 1, level: np.ndarray | None = None) -> BiasField:
        """A first guess, which needs no classes."""
        cells, level = FieldFit(self._values, as_volume(self._valid), kind, part).start(level)
        return BiasField(kind, cells, self._stride, level=level)

    def taken_out(self, field: BiasField) -> tuple[np.ndarray, np.ndarray]:
        """What a field takes from the (features, z, y, x) values, and where they count."""
        valid = as_volume(self._valid)
        places = [cell_places(np.arange(length), 1, field.kind) for length in valid.shape]
        return self._values - correct(self._values, field.cells, places), valid

    def fit(self, model: BiasModel, start: BiasField | None = None) -> BiasField:
        """Label the overview and fit the field to those labels, in turn. The classes stay."""
        field = start or self.start(model.kind, model.part(self._shape), model.level)
        for _ in range(ROUNDS[model.kind]):
            field = self.refit(field, model)
        return field

    def refit(self, field: BiasField, model: BiasModel) -> BiasField:
        fit = FieldFit(self._values, as_volume(self._valid), model.kind, model.part(self._shape))
        classifier, densities = model.classifier, model.classifier.densities
        beta, depth = classifier.beta, classifier.depth
        if self._stride > 1:  # Regions are smaller here, and the noise is white.
            beta, depth = beta / 2, 0
        values = correct(self._values, field.cells, fit.places).reshape(-1, *self._valid.shape)
        costs = densities.costs(values, None, classifier.fuzziness)
        grid: dict[str, Any] = {"mask": self._valid, "spacing": self._spacing}
        labels = as_volume(mean_field(costs, beta, sweeps=_SWEEPS, depth=depth, **grid).labels)
        variances = np.trace(densities.covariances, axis1=1, axis2=2)
        return replace(field, cells=fit.refit(field.cells, labels, densities.means, variances))
