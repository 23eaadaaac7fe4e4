"""The classes that a search found: one density each, at every count of the class tree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.gradients import gradients, without_rims
from entroseg.features.texture import Texture, cells, descriptor_count, places_among_cells
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import interpolated, local_mean
from entroseg.memo import remembered
from entroseg.models.classifier import Classifier
from entroseg.prediction.feature_image import FeatureImage, FeatureTile
from entroseg.prediction.predictor import FORBIDDEN, Ending, Halo, Predictor, Smoothing
from entroseg.prediction.rescaling import rescaled
from entroseg.sampling.fill import WithoutFill, is_fill
from entroseg.settings import SolverName
from entroseg.solvers.mean_field import mean_field
from entroseg.source import Window
from entroseg.tiles import widened

# Multiples of the coarsest block, so that every tile pools the same pixels.
_HALO = {2: Halo(16), 3: Halo(8)}
# Beyond that halo, for the cells of texture.
_TEXTURE_HALO = {2: Halo(48, 16), 3: Halo(24, 16)}
# The cells' memberships are blurred by 1.7 cells, and no class's falls under the floor.
_CELL_GAPS = (1, 1, 2)
_CELL_FLOOR = 0.03


@dataclass(frozen=True, eq=False)
class Cut:
    """One count of classes, in the order of their labels."""

    classifier: Classifier
    cells: Classifier | None
    """The same classes in the texture features."""
    fill_label: int | None
    """Release 0.2 could give the fill a label. It is one class more than the classifiers hold."""
    solver: SolverName
    converged: bool
    stop_reason: str
    warnings: tuple[str, ...]
    second_differences: Classifier | None = None
    """With texture, the same classes in each pixel's second differences."""
    rim_margin: float | None = None
    """That of `without_rims`, which the published rule and releases up to 0.2 do not use."""

    def __len__(self) -> int:
        return len(self.classifier) + (self.fill_label is not None)


@dataclass(frozen=True, eq=False)
class Searched(Predictor):
    cuts: Mapping[int, Cut]
    """The class tree, by count."""
    n_classes: int
    """The cut that labels."""
    texture: Texture | None
    search: dict[str, Any] = field(default_factory=dict)
    """How the number of classes was found."""

    def __len__(self) -> int:
        return self.n_classes

    @property
    def cut(self) -> Cut:
        return self.cuts[self.n_classes]

    @property
    def counts(self) -> Sequence[int]:
        return list(self.cuts)

    def with_classes(self, count: int) -> Self:
        return replace(self, n_classes=count)

    def pruned(self) -> Self:
        return replace(self, cuts={self.n_classes: self.cut}, search={})

    @property
    def smoothing(self) -> Smoothing:
        return Smoothing(self.cut.solver, self.cut.classifier.beta, self.cut.classifier.depth)

    @property
    def ending(self) -> Ending:
        return Ending(self.cut.converged, self.cut.stop_reason, self.cut.warnings)

    @property
    def needs_volume(self) -> bool:
        return any(z for z, _, _ in self.texture.directions) if self.texture else False

    def halo(self, axes: int) -> Halo:
        return _HALO[axes]

    def bytes_per_pixel(self, features: int) -> int:
        return 56 + 20 * features + 14 * len(self) if self.texture else 4 * len(self)

    def costs(self, image: FeatureImage, tile: FeatureTile) -> np.ndarray:
        return self.pruned()._costs(image, tile)  # A memo then knows it by its cut alone.

    @remembered
    def _costs(self, image: FeatureImage, tile: FeatureTile) -> np.ndarray:
        if self.texture and (larger := rescaled(image)):
            costs = larger.costs(tile.window, lambda seen, at: self._costs(seen, seen.read(at)))
            return costs.reshape(-1, *tile.valid.shape)
        if image.fill is None or self.cut.fill_label is None:
            return self._scene_costs(image, tile)
        fill = is_fill(tile.pixels, image.fill)
        scene = replace(image, source=WithoutFill(image.source, image.fill))
        costs = self._scene_costs(scene, replace(tile, mask=tile.valid & ~fill))
        costs[:, fill] = FORBIDDEN
        own = np.where(fill, f32(0), costs.max(axis=0) + f32(FORBIDDEN))
        return np.insert(costs, self.cut.fill_label - 1, own, axis=0)

    def _scene_costs(self, image: FeatureImage, tile: FeatureTile) -> np.ndarray:
        cut, texture, values, lattice = self.cut, self.texture, tile.values(), tile.lattice
        slopes = gradients(values, lattice.valid, lattice.weights)
        costs = cut.classifier.densities.costs(values, slopes, cut.classifier.fuzziness)
        if cut.rim_margin is not None and len(costs) > 2:
            costs = without_rims(costs, values, lattice.valid, cut.rim_margin)
        if texture and cut.cells and cut.second_differences:
            costs += _difference_costs(texture, cut.second_differences, values, lattice)
            halo, shape = _TEXTURE_HALO[len(tile.window)], image.source.shape
            window, inner = widened(tile.window, halo.width, shape, halo.align)
            if window != tile.window:
                wide = image.read(window)
                values, lattice = wide.values(), wide.lattice
            costs += _texture_costs(texture, cut.cells, values, lattice, inner)
        return costs.reshape(-1, *tile.valid.shape)

    @property
    def centres(self) -> np.ndarray:
        return self.cut.classifier.densities.means

    def summary(self) -> dict[str, Any]:
        return {
            "class_model": self.cut.classifier.densities.kind,
            "texture": self.texture is not None,
            "fill_label": self.cut.fill_label,
            "fuzziness": self.cut.classifier.fuzziness,
            **self.search,
        }

    def faults(self, features: int, n_bands: int) -> Iterator[str]:
        if self.n_classes not in self.cuts:
            yield f"it has no cut at {self.n_classes} classes"
        if texture := self.texture:
            descriptors = (descriptor_count(features, len(texture.directions)),)
            shapes = texture.intensity.shape, texture.centre.shape, texture.projection.shape[1:]
            if shapes != ((features,), descriptors, descriptors):
                yield "its tables disagree in size"
            if np.abs(texture.directions).max(initial=0) > 1:
                yield "a direction of its texture is out of range"
        for count, cut in self.cuts.items():
            if len(cut) != count:
                yield f"its cut at {count} classes has {len(cut)}"
            if cut.fill_label is not None and not 0 < cut.fill_label <= count:
                yield "the label of its fill is out of range"
            yield from cut.classifier.faults(features)
            parts = [part for part in (cut.cells, cut.second_differences) if part]
            if [len(part) for part in parts] != [len(cut.classifier)] * 2 * bool(texture):
                yield "its texture and its classes disagree"
            elif texture:
                yield from parts[0].faults(len(texture.projection))
                yield from parts[1].faults(len(texture.difference_directions))


def _texture_costs(
    texture: Texture, classifier: Classifier, values: np.ndarray, lattice: Lattice, inner: Window
) -> np.ndarray:
    """Label the cells, and blur that into a prior for `inner`. The pixels place the borders."""
    grid = cells(lattice)
    costs = classifier.densities.costs(texture.of(values, lattice), None, classifier.fuzziness)
    spacing = [1 / (weight or 1) for weight in grid.weights]
    beta = classifier.beta * 2 / max(sum(grid.weights), 2)
    solution = mean_field(costs, beta, depth=classifier.depth, mask=grid.valid, spacing=spacing)
    assert solution.memberships is not None
    prior = local_mean(solution.memberships, grid.valid, _CELL_GAPS, grid.weights)
    return interpolated(-np.log(prior + f32(_CELL_FLOOR)), places_among_cells(lattice, inner))


def _difference_costs(
    texture: Texture, classifier: Classifier, values: np.ndarray, lattice: Lattice
) -> np.ndarray:
    differences = texture.second_differences(values, lattice.valid)
    unknown = np.isnan(differences).any(axis=0)
    np.copyto(differences, 0, where=unknown)
    costs = classifier.densities.costs(differences, None, classifier.fuzziness)
    np.copyto(costs, 0, where=unknown)
    return costs
