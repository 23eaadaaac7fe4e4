"""The features in which zones are learnt, and the passes over the painted tiles that get them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from entroseg.compiled.threads import map_threads
from entroseg.features.bands import Features, choose_features, log_floor, wants_logarithms
from entroseg.features.context import KINDS, Context
from entroseg.features.texture import directions_of
from entroseg.models.potts import relative_weights
from entroseg.prediction.bias_correction import BiasField
from entroseg.prediction.context_window import ContextWindow
from entroseg.prediction.feature_image import FeatureImage
from entroseg.settings import Settings
from entroseg.source import Source, volume_shape
from entroseg.supervised.annotations import Annotations, Examples
from entroseg.supervised.learner import TrainingSet

_FEATURES = 12
# So many painted tiles are also kept whole, at every fourth pixel.
_WHOLE_TILES = 8
_THINNING = 4

Thinned = list[tuple[np.ndarray, np.ndarray, np.ndarray]]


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


def training_features(annotations: Annotations, examples: Examples, scale: str) -> Features:
    """The principal components of the examples, each with a deviation of 1 among them."""
    # A hot pixel under a stroke must not set the scale.
    own = (examples.pixels[:, examples.numbers == n] for n in np.unique(examples.numbers))
    ends = np.array([np.quantile(each, [0.05, 0.95], axis=1) for each in own])
    low, high = ends[:, 0].min(axis=0)[:, None], ends[:, 1].max(axis=0)[:, None]
    pixels = examples.pixels.clip(2 * low - high, 2 * high - low)[:, None]
    everywhere = np.ones(pixels.shape[1:], bool)
    features = choose_features(pixels, everywhere, _floor(annotations, scale), 0.0, _FEATURES)
    deviations = features.of(pixels[:, 0], None).std(axis=1, dtype=float)
    scaled = features.projection / np.where(deviations > 1e-6, deviations, 1)[:, None]
    return replace(features, projection=scaled)


def _floor(annotations: Annotations, scale: str) -> np.ndarray | None:
    """That of the logarithms, if the noise of the most painted tile multiplies."""
    if scale == "linear":
        return None
    image, window = annotations.tiles[np.bincount(annotations.examples.tiles).argmax()]
    pixels, valid = annotations.sources[image].read(window)
    pixels = pixels.reshape(len(pixels), -1, pixels.shape[-1])
    valid = np.ones(pixels.shape[1:], bool) if valid is None else valid.reshape(pixels.shape[1:])
    rows = np.arange(len(valid)) // 8 % (np.count_nonzero(valid) * len(pixels) // 30_000 + 1) == 0
    pixels, valid = np.where(valid[rows], pixels[:, rows], 0).astype(float), valid[rows]
    seen = np.hstack([pixels[:, valid], annotations.examples.pixels])
    floor = log_floor(seen[:, None], np.ones((1, seen.shape[1]), bool))
    return floor if wants_logarithms(scale, floor, seen, (pixels, valid)) else None


def gather(
    annotations: Annotations,
    examples: Examples,
    labels: np.ndarray,
    context: Context,
    features: Features,
    fields: Mapping[int, BiasField],
) -> tuple[TrainingSet, Thinned]:
    """The examples' features, and a thinned copy of those of some tiles."""
    used = np.unique(examples.tiles)
    whole = used[:: -(-len(used) // _WHOLE_TILES)]
    points = np.empty((sum(context.counts(len(features.projection))), len(labels)), np.float32)

    def read(tile: int) -> Thinned:
        (image, window), own = annotations.tiles[tile], examples.tiles == tile
        sites = examples.sites[:, own]
        if tile not in whole:
            first, last = sites.min(axis=1), sites.max(axis=1)
            box = zip(window, first[-len(window) :], last[-len(window) :], strict=True)
            window = tuple(slice(part.start + a, part.start + b + 1) for part, a, b in box)
            sites = sites - first[:, None]
        seen = FeatureImage(annotations.sources[image], features, fields.get(image))
        around = ContextWindow(context, seen, window)
        points[:, own] = around.at(sites)
        return [around.thinned(_THINNING)] if tile in whole else []

    thinned = [part for parts in map_threads(read, used) for part in parts]
    training = TrainingSet(
        context, len(features.projection), points, labels, annotations.places(examples)
    )
    return training, thinned
