"""The feature spaces that the settings allow, the choice among them, and the search of that one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from operator import call
from typing import Any

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.features.bias_field import Kind
from entroseg.mixture.em import Partition
from entroseg.models.moments import class_moments
from entroseg.prediction.bias_correction import ROUNDS, BiasModel
from entroseg.search.score import (
    RULED_OUT,
    SpaceStatistics,
    cut_scores,
    pair_scores,
    space_score,
)
from entroseg.search.space_statistics import long_range_variance, measure_space
from entroseg.search.spaces import Space, Spaces
from entroseg.search.tree import Tree
from entroseg.search.tuning import (
    FIELD_CLASSES,
    FIELD_OVERLAP,
    LEAVES,
    NEARLY_WHITE,
    TEXTURE_LEAVES,
    Tuning,
)
from entroseg.settings import MAX_CLASSES, Settings

_FIELDS: dict[str, list[Kind | None]] = {
    "off": [None],
    "auto": [None, "polynomial", "median"],
    "on": ["polynomial", "median"],
}
_TEXTURES = {"off": [False], "auto": [False, True], "on": [True]}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A space, and its class tree. Both the leaves and the merges wait until they are needed.

    A model keeps one for its other cuts, so it does not hold `Spaces`. Only texture does.
    """

    space: Space
    settings: Settings
    tuning: Tuning
    statistics: SpaceStatistics
    least_leaves: int = 1
    shading: BiasModel | None = None
    _splits: dict[int, float] = field(default_factory=dict, init=False)
    _betas: dict[int, float] = field(default_factory=dict, init=False)

    @cached_property
    def tree(self) -> Tree:
        space, leaves = self.space, TEXTURE_LEAVES if self.space.cells else LEAVES
        leaves = max(leaves, self.least_leaves, self.settings.initial_classes)
        while True:
            start, em = space.em.describe(space.leaves(leaves)), space.em
            if not space.cells:  # The full beta would erase thin regions before they are judged.
                beta = self.tuning.beta / 2 + space.suitable_beta(start, self.tuning)
                em = em.using(beta=min(beta, self.tuning.beta))
            tree = Tree(em, start)
            if leaves >= 2 * MAX_CLASSES or not tree.crowded:
                return tree
            leaves = min(3 * leaves, 2 * MAX_CLASSES)

    @cached_property
    def long_range_variance(self) -> float:
        return long_range_variance(self.space)

    @cached_property
    def scores(self) -> dict[int, float]:
        """The score of each level. The lowest wins."""
        counts = sorted(self.tree.levels)
        splits = np.array([self.split_score(k) if k > 1 else np.nan for k in counts])
        uneven = self.long_range_variance
        if 2 in counts and self.tree.level(2).pairs.is_ramp.all():  # Light, such as a vignette.
            splits[1], uneven = min(splits[1], 0), 0.0
        scores = cut_scores(splits, uneven, self.tuning, self.settings.detail)
        return dict(zip(counts, scores.tolist(), strict=True))

    def split_score(self, count: int) -> float:
        """How clearly this count is better than the next merge. It is above 0 if it is."""
        if count not in self._splits:
            pairs, uneven = self.tree.level(count).pairs, self.long_range_variance
            score = pair_scores(pairs[pairs.weakest], self.statistics, uneven, self.tuning)
            self._splits[count] = float(score)
        return self._splits[count]

    def beta(self, count: int) -> float:
        """The one that suits this level."""
        if count not in self._betas:
            self._betas[count] = self.space.suitable_beta(self.tree.partition(count), self.tuning)
        return self._betas[count]

    @property
    def follows_classes(self) -> bool:
        """Whether its polynomial is high on one class and low on another, as light is not.

        A field that the user asked for is not questioned.
        """
        space = self.space
        if space.kind != "polynomial" or space.taken is None or self.settings.shading == "on":
            return False
        partition = self.tree.partition(self.found)
        taken = class_moments(space.taken, space.pixel_labels(partition), partition.n_classes)
        return bool(taken.between.trace() > FIELD_OVERLAP * taken.united().within.trace())

    @cached_property
    def found(self) -> int:
        return min((k for k in self.scores if k <= MAX_CLASSES), key=self.scores.__getitem__)


def score_spaces(spaces: Spaces, settings: Settings) -> tuple[list[Candidate], list[float]]:
    """The candidates, and the score of each one's space. The lowest wins."""
    plain = Candidate(spaces.plain, settings, spaces.tuning, SpaceStatistics())
    is_plain = settings.texture == "auto" and spaces.plain.is_featureless
    textures = _TEXTURES["off" if is_plain else settings.texture]
    # Texture under a field would double the work, so both must be asked for.
    designs = [
        (kind, texture)
        for texture, kind in product(textures, _FIELDS[settings.shading])
        if not (kind and texture) or settings.shading == settings.texture == "on"
    ]

    def make(kind: Kind | None, texture: bool) -> Candidate:
        if not kind and not texture:
            return plain
        unshaded = spaces.principal if kind == "median" else spaces.plain
        space = spaces.shaded(unshaded, kind) if kind else unshaded
        space = spaces.textured(space) if texture else space
        return Candidate(space, settings, spaces.tuning, measure_space(spaces, space, unshaded))

    if len(designs) == 1:
        return [make(*designs[0])], [0.0]
    jobs: list[Callable[[], Any]] = [lambda: plain.tree.intensity]
    jobs += [partial(make, *design) for design in designs]
    intensity, *rivals = map_threads(call, jobs)
    return rivals, [float(space_score(r.statistics, intensity, spaces.tuning)) for r in rivals]


def best_of(spaces: Spaces, rivals: list[Candidate], scores: list[float]) -> Candidate:
    """The first by score whose premise holds. Those whose field fails get a score that says so."""
    while True:
        place = scores.index(min(scores))
        if best := refined(spaces, rivals[place]):
            break
        scores[place] += RULED_OUT
    wanted = best.settings.classes
    if wanted != "auto" and wanted > best.tree.leaves.n_classes:
        return replace(best, least_leaves=wanted + wanted // 2)
    return best


def refined(spaces: Spaces, first: Candidate) -> Candidate | None:
    """With its field fitted in full. None if that, or its first guess, follows the classes."""
    if first.space.kind is None:
        return first
    if first.follows_classes:
        return None
    count = first.found
    if first.tree.excess(count) > NEARLY_WHITE:
        count = max(count, FIELD_CLASSES)
    space, shading = fit_fields(spaces, first.space, first.tree.partition(count))
    best = replace(first, space=space, shading=shading)
    return None if best.follows_classes else best


def fit_fields(spaces: Spaces, space: Space, partition: Partition) -> tuple[Space, BiasModel]:
    """Fit the fields and the classes in turn. The last fields are those that a model will find."""
    kind = space.kind
    assert kind is not None
    overviews = {n: spaces.overview(n, space.features) for n in space.fields}
    starts, labels = space.fields, space.pixel_labels(partition)
    for turn in range(ROUNDS[kind] + 1):
        # The overview is thinned, and so its regions are smaller than the sample's.
        em = space.pixels.using(beta=space.pixels.method.beta * space.beta_factor / 2)
        partition = em.fit(em.describe(labels), 2 if turn else 0, keep=True)
        labels, shading = partition.labels, BiasModel(kind, em.classifier(partition.moments))
        if turn < ROUNDS[kind]:
            fields = {n: view.refit(space.fields[n], shading) for n, view in overviews.items()}
        else:
            fields = {n: view.fit(shading, starts[n]) for n, view in overviews.items()}
        space = spaces.under(space, fields)
    return (spaces.textured(space) if space.cells else space), shading
