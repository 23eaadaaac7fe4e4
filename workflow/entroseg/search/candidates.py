"""The feature spaces that the settings allow, the choice among them, and the search of that one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from operator import call
from typing import Any

from entroseg.compiled.threads import map_threads
from entroseg.features.bias_field import Kind
from entroseg.mixture.em import Partition
from entroseg.prediction.bias_correction import BiasModel
from entroseg.search.score import SpaceStatistics, space_score
from entroseg.search.space_statistics import long_range_variance, measure_space
from entroseg.search.spaces import Space, Spaces
from entroseg.search.tree import Tree
from entroseg.search.tuning import Tuning
from entroseg.settings import MAX_CLASSES, Settings

_LEAVES, _TEXTURE_LEAVES = 14, 16
# A first guess of a field is searched only for the classes that will refine it.
_FIRST_LEAVES = {"polynomial": 12, "median": 8}
# Thin marks are what a median field is for, and a strong prior would erase them.
_MEDIAN_BETA = 1.0
_ALTERNATIONS = {"polynomial": 4, "median": 2}
# A median field is fitted with at least three classes, or it would absorb a missing one.
_FIELD_CLASSES = {"polynomial": 1, "median": 3}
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

    @cached_property
    def tree(self) -> Tree:
        space, em = self.space, self.space.em
        leaves = _TEXTURE_LEAVES if space.cells else _LEAVES
        if space.kind and not space.cells:
            em = em.using(beta=_MEDIAN_BETA) if space.kind == "median" else em
            leaves = leaves if self.shading else _FIRST_LEAVES[space.kind]
        leaves = max(leaves, self.least_leaves, self.settings.initial_classes)
        while True:
            tree = Tree(em, space.leaves(leaves), bool(space.cells), self.tuning)
            if leaves >= 2 * MAX_CLASSES or not tree.crowded:
                return tree
            leaves = min(3 * leaves, 2 * MAX_CLASSES)

    @cached_property
    def long_range_variance(self) -> float:
        return long_range_variance(self.space)

    @cached_property
    def scores(self) -> dict[int, float]:
        return self.tree.scores(self.long_range_variance, self.settings.detail)

    @property
    def found(self) -> int:
        return min((k for k in self.scores if k <= MAX_CLASSES), key=self.scores.__getitem__)


def score_spaces(spaces: Spaces, settings: Settings) -> tuple[list[Candidate], list[float]]:
    """The candidates, and the score of each one's space. The lowest wins."""
    plain = Candidate(spaces.plain, settings, spaces.tuning, SpaceStatistics())
    # Texture under a field would double the work, so both must be asked for.
    designs = [
        (kind, texture)
        for texture, kind in product(_TEXTURES[settings.texture], _FIELDS[settings.shading])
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


def refined(spaces: Spaces, first: Candidate) -> Candidate:
    """With its field fitted in full, and with the leaves that a given count needs."""
    best, wanted, kind = first, first.settings.classes, first.space.kind
    if kind is not None:
        partition = first.tree.partition(max(first.found, _FIELD_CLASSES[kind]))
        space, shading = fit_fields(spaces, first.space, partition)
        best = replace(first, space=space, shading=shading)
    if wanted != "auto" and wanted > best.tree.leaves.n_classes:
        return replace(best, least_leaves=wanted + wanted // 2)
    return best


def fit_fields(spaces: Spaces, space: Space, partition: Partition) -> tuple[Space, BiasModel]:
    """Fit the fields and the classes in turn. The last fields are those that a model will find."""
    kind = space.kind
    assert kind is not None
    overviews = {n: spaces.overview(n, space.features) for n in space.fields}
    starts, labels = space.fields, space.pixel_labels(partition)
    for turn in range(_ALTERNATIONS[kind] + 1):
        # The overview is thinned, and so its regions are smaller than the sample's.
        em = space.pixels.using(beta=space.pixels.method.beta * space.beta_factor / 2)
        partition = em.fit(em.describe(labels), 2 if turn else 0, keep=True)
        labels, shading = partition.labels, BiasModel(kind, em.classifier(partition.moments))
        if turn < _ALTERNATIONS[kind]:
            fields = {n: view.refit(space.fields[n], shading) for n, view in overviews.items()}
        else:
            fields = {n: view.fit(shading, starts[n]) for n, view in overviews.items()}
        space = spaces.under(space, fields)
    return (spaces.textured(space) if space.cells else space), shading
