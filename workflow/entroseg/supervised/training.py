"""A model from training zones. docs/zones.md describes the method."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from entroseg.errors import InputError
from entroseg.features.bands import Features
from entroseg.fitting.model import Model
from entroseg.models.classifier import Classifier
from entroseg.models.densities import Densities
from entroseg.models.moments import class_moments
from entroseg.models.potts import relative_weights
from entroseg.prediction.bias_correction import Overview, Shading, correct_window
from entroseg.prediction.fitted import Cut
from entroseg.settings import Settings
from entroseg.solvers.mean_field import suitable_depth
from entroseg.source import Source, as_volume
from entroseg.supervised.annotations import Painted
from entroseg.supervised.learner import doubt_of, learn, suitable_beta
from entroseg.supervised.prior import with_prior
from entroseg.supervised.training_set import (
    choose_context,
    gather,
    painted_features,
)

# A bias field is tried where a trend explains this share of the classes' variance. It is kept if
# the doubt under it, plus a margin, is at most this share of that without it.
_TREND = 0.25
_CLEAR, _DOUBT_LEFT = 0.02, 0.4


def fit_zones(
    sources: Sequence[Source], zones: Sequence[Source | None], settings: Settings
) -> Model:
    painted = Painted(sources, zones)
    examples, found = painted.examples, np.array(sorted(painted.sizes))
    if settings.classes not in ("auto", len(found)):
        raise InputError(
            f"{settings.classes} classes were asked for, but the zones are {found.tolist()}."
        )
    features = painted_features(painted, examples, settings.scale)
    labels = np.searchsorted(found, examples.numbers)
    brightness = np.bincount(labels, examples.pixels[features.bands[0]]) / np.bincount(labels)
    order = np.argsort(brightness, kind="stable")
    numbers, labels = found[order].tolist(), np.argsort(order)[labels]
    shading, fields = _fit_fields(painted, labels, features, settings)

    context = choose_context(painted.sources[0], settings)
    training, thinned = gather(painted, examples, labels, context, features, fields)
    evidence, doubt = learn(training, settings)
    weights = relative_weights(sources[0].spacing, sources[0].shape)
    sizes = np.array([painted.sizes[number] for number in numbers])
    beta = suitable_beta(doubt, weights) if settings.beta is None else settings.beta
    classifier = Classifier(
        _densities(training.points[: training.features], labels),
        settings.fuzziness or 1.0,
        beta,
        suitable_depth(beta),
    )
    reason = "the classes are those of the training zones"
    cut = Cut(classifier, None, None, settings.solver, True, reason, painted.warnings)
    return Model(
        n_bands=sources[0].n_bands,
        features=features,
        texture=None,
        shading=shading,
        fill=None,
        cuts={len(numbers): cut},
        n_classes=len(numbers),
        settings=settings,
        zone_labels=tuple(numbers),
        search={
            "runner_up": None,
            "margin": None,
            "scores": [],
            "moves": [],
            "doubt": doubt._asdict(),
        },
        evidence=with_prior(evidence, sizes, thinned, weights),
    )


def _densities(values: np.ndarray, labels: np.ndarray) -> Densities:
    """One for each class."""
    moments = class_moments(values, (labels + 1).astype(np.uint8), labels.max() + 1)
    return Densities(moments.means, moments.covariances + 1e-3 * np.eye(len(values)))


def _fit_fields(
    painted: Painted, labels: np.ndarray, features: Features, settings: Settings
) -> tuple[Shading | None, dict[int, np.ndarray]]:
    """The classes under a first guess of each painted image's field, and its field under those.

    Under `auto` there is none unless that guess clears up most of the doubt.
    """
    examples, sources, places = painted.examples, painted.sources, painted.places(painted.examples)
    values, on = features.of(examples.pixels, None), settings.shading == "on"
    if not on and (settings.shading == "off" or _trend(values[0], labels, places) < _TREND):
        return None, {}
    level, starts = np.empty_like(values), {}
    for tile in np.unique(examples.tiles):
        (image, window), own = painted.tiles[tile], examples.tiles == tile
        source = sources[image]
        if image not in starts:
            starts[image] = Overview(source, features).start("polynomial")
        plain = as_volume(features.of(*source.read(window)), 1)
        corrected = correct_window(plain, starts[image], "polynomial", window, source.shape)
        level[:, own] = corrected[:, *examples.sites[:, own]]
    if not on:
        before, after = (
            doubt_of(each, labels, places, settings).patches for each in (values, level)
        )
        if after + _CLEAR > _DOUBT_LEFT * before:
            return None, {}
    shading = Shading("polynomial", Classifier(_densities(level, labels), 1.0, 1.5, 1))
    return shading, {image: Overview(sources[image], features).fit(shading) for image in starts}


def _trend(values: np.ndarray, labels: np.ndarray, places: np.ndarray) -> float:
    """The share of the variance within the classes that a quadratic of the place explains."""
    axes = [(axis - axis.mean()) / axis.std() for axis in places if np.ptp(axis)]
    rows = np.array([values, *axes, *(a * b for a, b in combinations_with_replacement(axes, 2))])
    rows -= np.array([np.bincount(labels, row) / np.bincount(labels) for row in rows])[:, labels]
    products = np.einsum("an,bn->ab", rows, rows)
    explained = products[0, 1:] @ np.linalg.pinv(products[1:, 1:]) @ products[1:, 0]
    return float(explained / (products[0, 0] + 1e-12))
