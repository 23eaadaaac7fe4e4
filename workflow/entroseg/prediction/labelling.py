"""One window of an image, from its pixels to its labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.errors import InputError
from entroseg.features.gradients import gradients
from entroseg.features.texture import Texture, cells, places_among_cells
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import interpolated, local_mean
from entroseg.models.classifier import Classifier
from entroseg.models.potts import relative_weights
from entroseg.prediction.bias_correction import Overview, correct_window
from entroseg.prediction.context_window import Surroundings
from entroseg.prediction.fitted import Correction, Fitted
from entroseg.sampling.fill import WithoutFill, is_fill
from entroseg.solvers.hmrf_fcm import memberships_given
from entroseg.solvers.mean_field import mean_field
from entroseg.solvers.problem import Solution
from entroseg.solvers.table import SOLVERS
from entroseg.source import Source, Window, as_volume
from entroseg.supervised.annotations import read_marks
from entroseg.tiles import widened

# Multiples of the coarsest block, so that every tile pools the same pixels.
_HALO = {2: 16, 3: 8}
# Beyond that halo, for the cells alone.
_TEXTURE_HALO = {2: 48, 3: 24}
_TEXTURE_BLOCK = 16
_TAUGHT_HALO = {2: 24, 3: 8}
_SWEEPS = 5
# The cost of a class that is ruled out.
_NEVER = 1e4
# The cells' labels are blurred by 1.7 cells, and leave every class this much of a chance.
_CELL_GAPS = (1, 1, 2)
_CELL_FLOOR = 0.03


def check_image(model: Fitted, source: Source) -> None:
    """Refuse an image that a model from elsewhere does not fit."""
    _check_layout(model, source)
    if model.profile:
        model.profile.check(source, model.features.bands, model.fill)


def fit_shading(model: Fitted, source: Source) -> np.ndarray | None:
    """The image's own bias field, which its labelling needs. It also checks the image."""
    _check_layout(model, source)
    if model.shading is None:
        return None
    scene = source if model.fill is None else WithoutFill(source, model.fill)
    return Overview(scene, model.features).fit(model.shading)


def _check_layout(model: Fitted, source: Source) -> None:
    if source.n_bands != model.n_bands:
        raise InputError(
            f"The model was fitted on {model.n_bands} band(s), but the image has {source.n_bands}."
        )
    taught = filter(None, [model.evidence, *(each.evidence for each in model.corrections)])
    patterns = filter(None, [model.texture, *(evidence.context for evidence in taught)])
    if len(source.shape) == 2 and any(z for each in patterns for z, _, _ in each.directions):
        raise InputError("The model knows the textures of a volume, but the image has two axes.")


class Labelling:
    """The costs of a window and its halo. `inner` is where the window lies among them."""

    def __init__(
        self,
        model: Fitted,
        source: Source,
        window: Window,
        shading: np.ndarray | None,
        zones: Source | None = None,
    ) -> None:
        self._model, self._cut, self.spacing = model, model.cut, source.spacing
        halo, block = _HALO[len(window)], 1
        if model.evidence or model.corrections:
            halo, block = _TAUGHT_HALO[len(window)], 4
        self._outer, self.inner = widened(window, halo, source.shape, block)
        self.pixels, valid = source.read(self._outer)
        self.valid = np.ones(self.pixels.shape[1:], bool) if valid is None else valid
        fill = None
        if model.fill is not None and self._cut.fill_label is not None:
            fill = is_fill(self.pixels, model.fill)
            valid = self.valid & ~fill
        if model.evidence is None:
            costs = self._density_costs(source, valid, shading)
        elif not self.valid.any():
            costs = np.zeros((len(model.evidence), *self.valid.shape), f32)
        else:
            context = model.evidence.context
            around = Surroundings(context, model.features, source, self._outer, shading)
            costs = around.costs(model.evidence)
            costs /= f32(self._cut.classifier.fuzziness)
        self.costs = costs.reshape(-1, *self.valid.shape)
        if fill is not None and self._cut.fill_label is not None:
            self.costs[:, fill] = _NEVER
            own = np.where(fill, f32(0), self.costs.max(axis=0) + f32(_NEVER))
            self.costs = np.insert(self.costs, self._cut.fill_label - 1, own, axis=0)
        self.costs = _padded(self.costs, model.n_classes)
        for correction in model.corrections if self.valid.any() else ():
            self._correct(correction, source)
        if zones is not None and model.zone_labels:
            _pin(self.costs, read_marks(zones, self._outer), model.zone_labels)

    def _correct(self, correction: Correction, source: Source) -> None:
        """Move chances from class to class where the correction finds what was painted."""
        evidence, classes = correction.evidence, correction.classes
        around = Surroundings(evidence.context, correction.features, source, self._outer)
        costs = around.costs(evidence).reshape(-1, *self.valid.shape)
        found = mean_field(costs, correction.beta, mask=self.valid, spacing=self.spacing)
        assert found.memberships is not None
        before = self.costs.copy()
        for target in {target for _, target in correction.moves}:
            own = classes.index(target)
            familiar = evidence.appearances.hold(around.fine, own).reshape(self.valid.shape)
            sites = (found.memberships[own] > 0.5) & familiar
            for origin in (origin for origin, to in correction.moves if to == target):
                self.costs[origin, sites] = _NEVER + before[origin, sites]
                self.costs[target, sites] = np.minimum(
                    self.costs[target, sites], before[origin, sites]
                )

    def _density_costs(
        self, source: Source, valid: np.ndarray | None, shading: np.ndarray | None
    ) -> np.ndarray:
        model, cut = self._model, self._cut
        values, lattice = _features(model, source, self._outer, self.pixels, valid, shading)
        slopes = gradients(values, lattice.valid, lattice.weights)
        costs = cut.classifier.densities.costs(values, slopes, cut.classifier.fuzziness)
        if model.texture and cut.cells and cut.grain:
            costs += _grain_costs(model.texture, cut.grain, values, lattice)
            halo = _TEXTURE_HALO[len(self._outer)]
            wide, inner = widened(self._outer, halo, source.shape, _TEXTURE_BLOCK)
            if wide != self._outer:
                fill = None if cut.fill_label is None else model.fill
                scene = source if fill is None else WithoutFill(source, fill)
                values, lattice = _features(model, source, wide, *scene.read(wide), shading)
            costs += _texture_costs(model.texture, cut.cells, values, lattice, inner)
        return costs

    def solve(
        self, memberships: bool = False, observer: Callable[[np.ndarray], Any] | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The window's labels, and its memberships if asked. The observer sees the halo too."""
        solution, shares = self._solution(observer), None
        if memberships:
            shares = solution.memberships
            if shares is None:
                beta = self._cut.classifier.beta
                shares = memberships_given(self.costs, solution.labels, beta, spacing=self.spacing)
            shares = shares[:, *self.inner]
        labels = solution.labels[self.inner]
        if self._model.zone_labels:
            labels = np.array([0, *self._model.labels], np.uint8)[labels]
        return labels, shares

    def _solution(self, observer: Callable[[np.ndarray], Any] | None) -> Solution:
        settings, classifier = self._model.settings, self._cut.classifier

        def run(name: str, **options: Any) -> Solution:
            grid = {"mask": self.valid, "spacing": self.spacing}
            return SOLVERS[name](self.costs, classifier.beta, **grid, **options)

        own: dict[str, Any] = {"sweeps": min(_SWEEPS, settings.max_iterations)}
        own["depth"] = classifier.depth
        if self._cut.solver == "mean-field" or not self.valid.any():
            return run("mean-field", observer=observer, **own)
        if self._cut.solver == "anneal":
            corner = [part.start for part in self._outer]
            own = {"seed": int(np.random.default_rng([settings.seed, *corner]).integers(2**31))}
        else:  # The others only descend, so they start where the mean field ends.
            own = {"initial": run("mean-field", **own).labels}
        return run(self._cut.solver, sweeps=settings.max_iterations, observer=observer, **own)


def _features(
    model: Fitted,
    source: Source,
    window: Window,
    pixels: np.ndarray,
    valid: np.ndarray | None,
    shading: np.ndarray | None,
) -> tuple[np.ndarray, Lattice]:
    """Of a window's pixels, as (features, z, y, x), with the bias field taken out."""
    values = as_volume(model.features.of(pixels, valid), 1)
    if shading is not None and model.shading is not None:
        values = correct_window(values, shading, model.shading.kind, window, source.shape)
    valid = np.ones(values.shape[1:], bool) if valid is None else as_volume(valid)
    return values, Lattice(valid, relative_weights(source.spacing, source.shape))


def _padded(costs: np.ndarray, classes: int) -> np.ndarray:
    """With classes that are ruled out, up to this count."""
    if len(costs) >= classes:
        return costs
    never = costs.max(axis=0) + f32(_NEVER)
    return np.concatenate([costs, np.broadcast_to(never, (classes - len(costs), *never.shape))])


def _pin(costs: np.ndarray, marks: np.ndarray, numbers: tuple[int, ...]) -> None:
    """Rule out every other class where one is painted."""
    sites = np.unravel_index(np.flatnonzero(marks), marks.shape)
    own = np.equal.outer(numbers, marks[sites])
    for cost, painted in zip(costs, own, strict=True):
        cost[sites] = np.where(own.any(axis=0), _NEVER * ~painted, cost[sites])


def _texture_costs(
    texture: Texture, classifier: Classifier, values: np.ndarray, lattice: Lattice, inner: Window
) -> np.ndarray:
    """Label the cells, and blur that into a prior for `inner`: the pixels place the borders."""
    grid = cells(lattice)
    costs = classifier.densities.costs(texture.of(values, lattice), None, classifier.fuzziness)
    spacing = [1 / (weight or 1) for weight in grid.weights]
    beta = classifier.beta * 2 / max(sum(grid.weights), 2)
    solution = mean_field(costs, beta, depth=classifier.depth, mask=grid.valid, spacing=spacing)
    assert solution.memberships is not None
    prior = local_mean(solution.memberships, grid.valid, _CELL_GAPS, grid.weights)
    places = places_among_cells(lattice, inner)
    return interpolated(-np.log(prior + f32(_CELL_FLOOR)), places)


def _grain_costs(
    texture: Texture, classifier: Classifier, values: np.ndarray, lattice: Lattice
) -> np.ndarray:
    responses = texture.grain(values, lattice.valid)
    unknown = np.isnan(responses).any(axis=0)
    np.copyto(responses, 0, where=unknown)
    costs = classifier.densities.costs(responses, None, classifier.fuzziness)
    np.copyto(costs, 0, where=unknown)
    return costs
