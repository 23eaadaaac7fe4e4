"""A tree in each feature space that the settings allow, and the choice among them."""

from collections.abc import Callable
from dataclasses import dataclass

from entroseg.compiled.threads import map_threads
from entroseg.fitting.bias_correction import Shading
from entroseg.fitting.spaces import Space, Spaces
from entroseg.models.bias_field import Kind
from entroseg.selection.em import Partition
from entroseg.selection.search import Tree
from entroseg.settings import MAX_CLASSES, Settings

LEAVES = 14
# Under a median field there is a background and a few kinds of mark.
_FIRST_LEAVES = {None: LEAVES, "polynomial": 12, "median": 8}
_TEXTURE_LEAVES = 16
# Thin marks are what a median field is for, and a strong prior would erase them.
_MEDIAN_BETA = 1.0
_ALTERNATIONS = {"polynomial": 4, "median": 1}


@dataclass(frozen=True, eq=False)
class Candidate:
    space: Space
    tree: Tree
    lengths: dict[int, float]
    shading: Shading | None = None

    @property
    def found(self) -> int:
        return min((k for k in self.lengths if k <= MAX_CLASSES), key=self.lengths.__getitem__)

    @property
    def length(self) -> float:
        return self.lengths[self.found]


def search_spaces(spaces: Spaces, settings: Settings) -> list[Candidate]:
    logarithms, *others = spaces.scales(settings.scale)
    plain = spaces.plain(logarithms)
    # A volume's slices are searched apart, so a change from slice to slice would seem to be a
    # perfect class of texture. There, texture must be asked for.
    volume = all(spaces.sample.weights)
    makers: list[Callable[[], Space]] = []

    def add(make: Callable[[], Space], *, with_texture: bool = False) -> None:
        if settings.texture != "on":
            makers.append(make)
        if settings.texture == "on" or (with_texture and settings.texture == "auto"):
            makers.append(lambda: spaces.textured(make()))

    if settings.shading != "on":
        add(lambda: plain, with_texture=not volume)
        if others:
            add(lambda: spaces.plain(others[0], other_scale=True))
    if settings.shading == "on" or (settings.shading == "auto" and settings.texture != "on"):
        add(lambda: spaces.shaded(plain, "polynomial"))
        add(lambda: spaces.shaded(plain, "median"))

    def search(make: Callable[[], Space]) -> Candidate:
        space = make()
        leaves = _TEXTURE_LEAVES if space.cells else _FIRST_LEAVES[space.kind]
        leaves = max(leaves, settings.initial_classes)
        found = _search(spaces, space, leaves, settings)
        while space is plain and leaves < 2 * MAX_CLASSES and _crowded(found):
            leaves = min(3 * leaves, 2 * MAX_CLASSES)
            found = _search(spaces, space, leaves, settings)
        return found

    rivals = map_threads(search, makers)
    # One texture says nothing that one plain class does not.
    return [rival for rival in rivals if not rival.space.cells or rival.found > 1] or rivals


def choose(spaces: Spaces, rivals: list[Candidate], settings: Settings) -> Candidate:
    """The shortest, with its field fitted in full and with the leaves that a given count needs."""
    best = min(rivals, key=lambda rival: rival.length)
    leaves = max(LEAVES, settings.initial_classes)
    if best.space.kind is not None:
        space, shading = fit_fields(spaces, best.space, best.tree.partition(best.found))
        refined = _search(spaces, space, leaves, settings, shading)
        unshaded = [rival for rival in rivals if rival.space.kind is None]
        best = min([refined, *unshaded], key=lambda rival: rival.length)
    wanted = settings.classes
    if wanted != "auto" and wanted > max(best.tree.leaves.n_classes, best.found):
        best = _search(spaces, best.space, wanted + wanted // 2, settings, best.shading)
    return best


def fit_fields(spaces: Spaces, space: Space, partition: Partition) -> tuple[Space, Shading]:
    """Fit the fields and the classes in turn. The last fields are those that a model will find."""
    kind: Kind = space.kind or "polynomial"
    overviews = {n: spaces.overview(n, space.features) for n in space.fields}
    starts, labels = space.fields, space.pixel_labels(partition)
    for turn in range(_ALTERNATIONS[kind] + 1):
        # The overview is thinned, and so its regions are smaller than the sample's.
        em = space.pixels.using(beta=space.pixels.method.beta * space.beta_factor / 2)
        partition = em.fit(em.describe(labels), 2 if turn else 0, keep=True)
        labels, shading = partition.labels, Shading(kind, em.classifier(partition.moments))
        if turn < _ALTERNATIONS[kind]:
            fields = {n: view.refit(space.fields[n], shading) for n, view in overviews.items()}
        else:
            fields = {n: view.fit(shading, starts[n]) for n, view in overviews.items()}
        space = spaces.under(space, fields)
    return (spaces.textured(space) if space.cells else space), shading


def _search(
    spaces: Spaces, space: Space, leaves: int, settings: Settings, shading: Shading | None = None
) -> Candidate:
    em = (
        space.em.using(beta=_MEDIAN_BETA)
        if space.kind == "median" and not space.cells
        else space.em
    )
    tree = Tree(em, space.leaves(leaves), space.design, spaces.tuning)
    return Candidate(space, tree, tree.lengths(settings.detail), shading)


def _crowded(candidate: Candidate) -> bool:
    """Whether even the finest classes meet in sharp steps, and still hold several levels each."""
    finest = max(candidate.tree.levels.items())[1]
    pairs, within = finest.pairs, finest.partition.moments.within.trace()
    sharp = len(pairs.step) > 50 and pairs.step @ pairs.border > 0.85 * pairs.border.sum()
    return bool(sharp and finest.lasting > within / 2)
