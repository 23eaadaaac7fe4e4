"""Training examples in context features, and the passes over the painted tiles that get them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from entroseg.adaptation.blocks import Blocks
from entroseg.compiled.arithmetic import flat
from entroseg.compiled.threads import map_threads
from entroseg.features.bands import Features, choose_features, log_floor, wants_logarithms
from entroseg.features.context import Context
from entroseg.features.context.kinds import KINDS
from entroseg.features.texture import directions_of
from entroseg.memo import remembered
from entroseg.models.logistic import Linear
from entroseg.models.potts import relative_weights
from entroseg.prediction.context_window import context_window
from entroseg.prediction.feature_image import FeatureImage
from entroseg.prediction.kept_examples import KeptExamples
from entroseg.prediction.rescaling import rescaled
from entroseg.settings import Settings
from entroseg.source import Source, Window, volume_shape
from entroseg.supervised.annotations import Annotations, Examples, lowest_lots
from entroseg.supervised.tuning import CELL_WEIGHT, IMPORTANCE_SIDE, LEAST_IMPORTANCE

_FEATURES = 12
# Some painted tiles are also kept whole, at every fourth pixel.
THINNING = 4
_KEPT_PER_CLASS = 300
# So many pixels and examples are compared, to find the importance of each.
_PIXELS, _NEIGHBOURS = 1000, 250

Thinned = dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]]
"""By each tile's number: its planes on the pixels and on the cells, and where they count."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    context: Context
    features: int
    """How many of the planes are the pixel's own values."""
    points: np.ndarray
    """Float32 (planes, N): those on the pixels, and then those on the cells."""
    labels: np.ndarray
    """From 0."""
    sites: np.ndarray
    """(4, N): the image's number, and z, y and x in it."""
    importance: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "TrainingSet":
        return TrainingSet(self.context, self.features, *(p[..., chosen] for p in self._parts))

    def __add__(self, other: "TrainingSet") -> "TrainingSet":
        parts = (np.concatenate(pair, -1) for pair in zip(self._parts, other._parts, strict=True))
        return TrainingSet(self.context, self.features, *parts)

    @property
    def _parts(self) -> tuple[np.ndarray, ...]:
        return self.points, self.labels, self.sites, self.importance

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def planes(self) -> list[np.ndarray]:
        """Those on the pixels, and those on the cells."""
        points = np.ascontiguousarray(self.points)
        return np.split(points, self.context.counts(self.features)[:1])

    def weighted(self, thinned: Thinned) -> Self:
        """With less importance for strokes that few of the image's pixels are nearest to.

        Strokes on mistakes lie in unusual places. At full weight they would move a class's border
        everywhere, which corrects one place and spoils others.
        """
        if not (pixels := _some_pixels(thinned)).size:
            return self
        scales = 1 / (pixels.std(axis=1) + 1e-3)
        scales[len(self.planes[0]) :] *= CELL_WEIGHT
        some = np.arange(0, len(self.labels), len(self.labels) // _NEIGHBOURS + 1)
        others = self.points[:, some].T * scales
        nearness = Linear(others * scales, -(others * others).sum(axis=1) / 2).scores(pixels)
        squares = squares_of(self.labels, self.sites, IMPORTANCE_SIDE)
        sizes = np.bincount(squares)
        served = (np.bincount(squares[some[nearness.argmax(axis=0)]], None, len(sizes)) / sizes)[
            squares
        ]
        usual = np.bincount(self.labels, served) / np.maximum(np.bincount(self.labels), 1)
        importance = served / (usual[self.labels] + 1e-9) + LEAST_IMPORTANCE
        return replace(self, importance=np.minimum(importance, 1))

    def kept(self, identities: Mapping[int, str], lots: np.ndarray | None = None) -> KeptExamples:
        """Those of each class that have the lowest `lots`, by default at random."""
        lots = np.random.default_rng(0).random(len(self.labels)) if lots is None else lots
        some = self[lowest_lots(self.labels, lots, _KEPT_PER_CLASS)]
        numbers, places = np.unique(some.sites[0], return_inverse=True)
        return KeptExamples.of(
            np.vstack([some.points, some.importance]),
            some.labels,
            np.vstack([places, some.sites[1:]]),
            tuple(identities.get(number, "") for number in numbers.tolist()),
        )

    @classmethod
    def restored(cls, kept: KeptExamples, context: Context, features: int) -> Self:
        points, labels = kept.points, np.array(kept.labels)
        return cls(context, features, points[:-1], labels, np.array(kept.places).T, points[-1])


def squares_of(labels: np.ndarray, sites: np.ndarray, side: int) -> np.ndarray:
    """From 0, one number for the examples of a class that lie in one square of one image."""
    keys = np.vstack([labels, sites[0], sites[1:] // side])
    return np.unique(np.ravel_multi_index(keys, keys.max(axis=1) + 1), return_inverse=True)[1]


def _some_pixels(thinned: Thinned) -> np.ndarray:
    """The features of up to `_PIXELS` that count, at even steps through all the tiles."""
    sites = [np.flatnonzero(valid) for *_, valid in thinned.values()]
    step, passed, parts = sum(map(len, sites)) // _PIXELS + 1, 0, []
    for (*planes, _), own in zip(thinned.values(), sites, strict=True):
        some, passed = own[-passed % step :: step], passed + len(own)
        parts.append(np.concatenate([flat(each)[:, some] for each in planes]))
    return np.hstack(parts)


def choose_context(source: Source, settings: Settings) -> Context:
    """A volume gets oriented textures only on request: they are slow there."""
    volume = min(volume_shape(source.shape)) > 1
    oriented = settings.texture == "on" or (settings.texture == "auto" and not volume)
    directions = directions_of(relative_weights(source.spacing, source.shape)) if oriented else ()
    kinds = (name for name, kind in KINDS.items() if kind.suits(settings.texture, len(directions)))
    return Context(volume, tuple(kinds), directions)


def training_bytes(source: Source, settings: Settings) -> int:
    """For each pixel of a tile."""
    return choose_context(source, settings).bytes_per_pixel(min(source.n_bands, _FEATURES))


def training_features(annotations: Annotations, samples: Sequence[Blocks], scale: str) -> Features:
    """The principal components of the painted images, each with a deviation of 1.

    They do not depend on the strokes, unless a band varies under those alone.
    """
    painted = annotations.examples.pixels
    pixels = np.hstack(
        [painted[:, :0], *(b.pixels[..., ::5].reshape(len(painted), -1) for b in samples)]
    )
    if pixels.size:  # A hot pixel must not set the scale.
        low, high = np.quantile(pixels, [0.03, 0.97], axis=1, keepdims=True)
        pixels = pixels.clip(low - 3 * (high - low), high + 3 * (high - low))
    if not pixels.size or ((np.ptp(pixels, axis=1) == 0) & (np.ptp(painted, axis=1) > 0)).any():
        pixels = np.hstack([pixels, painted])
    everywhere = np.ones((1, pixels.shape[1]), bool)
    floor = None if scale == "linear" else log_floor(pixels[:, None], everywhere)
    if not wants_logarithms(scale, floor, pixels, _strips(annotations)):
        floor = None
    features = choose_features(pixels[:, None], everywhere, floor, 0.0, _FEATURES)
    deviations = features.of(pixels, None).std(axis=1, dtype=float)
    scaled = features.projection / np.where(deviations > 1e-6, deviations, 1)[:, None]
    return replace(features, projection=scaled)


def _strips(annotations: Annotations) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of the first painted tile, eight at a time, which show its noise."""
    image, window = annotations.tiles[0]
    pixels, valid = annotations.sources[image].read(window)
    pixels = pixels.reshape(len(pixels), -1, pixels.shape[-1])
    valid = np.ones(pixels.shape[1:], bool) if valid is None else valid.reshape(pixels.shape[1:])
    rows = np.arange(len(valid)) // 8 % (np.count_nonzero(valid) * len(pixels) // 30_000 + 1) == 0
    return np.where(valid[rows], pixels[:, rows], 0).astype(float), valid[rows]


def gather(
    annotations: Annotations,
    examples: Examples,
    labels: np.ndarray,
    context: Context,
    images: Mapping[int, FeatureImage],
    level: float = 1.0,
) -> tuple[TrainingSet, Thinned]:
    """The examples' features, and a thinned copy of those of some tiles.

    Pixels are `level` times the model's size.
    """
    used, features = np.unique(examples.tiles), len(next(iter(images.values())).features)
    whole = np.intersect1d(used, annotations.whole).tolist() or used[:1].tolist()
    points = np.empty((sum(context.counts(features)), len(labels)), np.float32)

    def read(tile: int) -> Thinned:
        (number, window), own = annotations.tiles[tile], examples.tiles == tile
        window = window if tile in whole else annotations.around(tile, examples)
        image, sites, axes = images[number], annotations.within(window, tile, examples), len(window)
        if larger := rescaled(image, level):
            image, (window, places) = larger.image, larger.window_of(window)
            for axis, along in enumerate(places, 3 - axes):
                sites[axis] = np.rint(along[sites[axis]])
        points[:, own], thinned = _planes_at(context, image, window, sites, tile in whole)
        return {tile: thinned} if thinned else {}

    thinned = {tile: own for each in map_threads(read, used.tolist()) for tile, own in each.items()}
    sites, importance = annotations.sites(examples), np.ones(len(labels))
    return TrainingSet(context, features, points, labels, sites, importance), thinned


@remembered
def _planes_at(
    context: Context, image: FeatureImage, window: Window, sites: np.ndarray, is_whole: bool
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray] | None]:
    around = context_window(context, image, window)
    return around.at(sites), around.thinned(THINNING) if is_whole else None
