"""An image under a model: any window of it, from its pixels to its labels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from entroseg.adaptation.adapted import Adaptation
from entroseg.adaptation.slices import spaced
from entroseg.measure.labels import relabelled
from entroseg.measure.trace import EntropyStop
from entroseg.prediction.bias_correction import BiasField
from entroseg.prediction.feature_image import FeatureImage, FeatureTile
from entroseg.prediction.fitted import Fitted
from entroseg.prediction.predictor import FORBIDDEN
from entroseg.sampling.fill import WithoutFill
from entroseg.solvers.hmrf_fcm import memberships_given
from entroseg.solvers.problem import Observer, Solution
from entroseg.solvers.table import SOLVERS
from entroseg.source import Source, Window, read_marks
from entroseg.tiles import tiles, widened

_SWEEPS = 5


def fit_bias_field(model: Fitted, source: Source) -> BiasField | None:
    if model.shading is None:
        return None
    scene = source if model.fill is None else WithoutFill(source, model.fill)
    return model.shading.field_of(scene, model.features)


class Costs(NamedTuple):
    """Those of a window and its halo."""

    values: np.ndarray
    tile: FeatureTile
    inner: Window
    """Where the window lies among them."""


class Labels(NamedTuple):
    labels: np.ndarray
    """The model's, before its legend merges any."""
    memberships: np.ndarray | None
    settled_at: int | None
    """With `stop` set to `entropy`, the sweep at which the entropies settled."""


@dataclass(frozen=True, eq=False)
class Labelling:
    model: Fitted
    source: Source
    bias_field: BiasField | None
    zones: Source | None = None
    """The pixels that the model was trained on, which keep their label."""
    adaptation: Adaptation = field(default_factory=Adaptation)

    @cached_property
    def windows(self) -> list[Window]:
        return tiles(self.source.shape, self.model.settings.tile_size, bands=self.source.n_bands)

    @cached_property
    def image(self) -> FeatureImage:
        model, how = self.model, self.adaptation
        source = spaced(how.source(self.source), model.slice_gap)
        return FeatureImage(
            source, model.features, self.bias_field, model.fill, how.pixel_ratios, how.identity
        )

    def with_halo(self, window: Window) -> tuple[Window, Window]:
        halo = self.model.predictor.halo(len(window))
        return widened(window, halo.width, self.source.shape, halo.align)

    def costs(self, window: Window) -> Costs:
        outer, inner = self.with_halo(window)
        model, tile = self.model, self.image.read(outer)
        if not tile.valid.any():
            return Costs(np.zeros((model.n_classes, *tile.valid.shape), np.float32), tile, inner)
        costs = model.predictor.costs(self.image, tile)
        if self.zones is not None and model.class_table.is_supervised:
            _pin(costs, read_marks(self.zones, outer), model.labels)
        return Costs(costs, tile, inner)

    def labels(self, window: Window) -> np.ndarray:
        return self.solve(self.costs(window)).labels

    def solve(
        self, costs: Costs, memberships: bool = False, observer: Observer | None = None
    ) -> Labels:
        """The observer sees the halo too, and numbers the classes by their place, from 1."""
        model, stopper = self.model, None
        observers = [observer] if observer else []
        if model.settings.stop == "entropy" and costs.tile.valid.any():
            observers.append(stopper := EntropyStop(costs.tile.pixels[0]))
        solution = self._solution(costs, observers)
        labels, shares = solution.labels[costs.inner], solution.memberships
        if memberships and shares is None:
            beta, spacing = model.smoothing.beta, self.image.source.spacing
            shares = memberships_given(costs.values, solution.labels, beta, spacing=spacing)
        if memberships and shares is not None:
            shares = model.predictor.calibrated(shares, costs.values, costs.tile.lattice)
        return Labels(
            relabelled(labels, [0, *model.labels]) if model.classes else labels,
            shares[:, *costs.inner] if memberships and shares is not None else None,
            stopper.settled_at if stopper else None,
        )

    def _solution(self, costs: Costs, observers: list[Observer]) -> Solution:
        settings, (solver, beta, depth) = self.model.settings, self.model.smoothing

        def run(name: str, **options: Any) -> Solution:
            grid = {"mask": costs.tile.valid, "spacing": self.image.source.spacing}
            return SOLVERS[name](costs.values, beta, **grid, **options)

        def observe(labels: np.ndarray) -> bool:
            return any([each(labels) for each in observers])  # noqa: C419, as each must see them.

        brief = min(_SWEEPS, settings.max_iterations)
        options: dict[str, Any] = {"sweeps": settings.max_iterations}
        if solver == "mean-field" or not costs.tile.valid.any():
            solver, options["depth"] = "mean-field", depth
            options |= {} if settings.stop == "entropy" else {"sweeps": brief}
        elif solver == "anneal":
            corner = [part.start for part in costs.tile.window]
            options["seed"] = int(np.random.default_rng([settings.seed, *corner]).integers(2**31))
        else:  # The others only descend, so they start where the mean field ends.
            options["initial"] = run("mean-field", sweeps=brief, depth=depth).labels
        return run(solver, observer=observe if observers else None, **options)


def _pin(costs: np.ndarray, marks: np.ndarray, numbers: tuple[int, ...]) -> None:
    """Rule out every other class where one is painted."""
    sites = np.unravel_index(np.flatnonzero(marks), marks.shape)
    own = np.equal.outer(numbers, marks[sites])
    for cost, painted in zip(costs, own, strict=True):
        cost[sites] = np.where(own.any(axis=0), FORBIDDEN * ~painted, cost[sites])
