"""A model from training zones. docs/zones.md describes the method."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement
from operator import add

import numpy as np

from entroseg.adaptation.blocks import Blocks
from entroseg.classes.table import ClassTable
from entroseg.errors import InputError
from entroseg.features.bands import Features
from entroseg.memo import remembered
from entroseg.models.classifier import Classifier
from entroseg.models.densities import Densities
from entroseg.models.moments import class_moments
from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.models.potts import relative_weights
from entroseg.prediction.bias_correction import BiasField, BiasModel, Overview
from entroseg.prediction.feature_image import FeatureImage
from entroseg.prediction.fitted import Fit, Fitted
from entroseg.prediction.supervised import Supervised
from entroseg.settings import Settings
from entroseg.source import Source
from entroseg.supervised.annotations import Annotations, Examples, apart, examples_of
from entroseg.supervised.learner import (
    cross_validated_error,
    learn,
    suitable_beta,
)
from entroseg.supervised.prior import with_prior
from entroseg.supervised.training_set import (
    THINNING,
    Thinned,
    choose_context,
    gather,
    training_features,
)
from entroseg.supervised.tuning import FIELD_ERROR, TREND
from entroseg.supervised.votes import local_votes

# For coarser pixels: so many painted examples a class, and as many that the model labelled.
_COARSER = 250


def train(
    annotations: Annotations,
    settings: Settings,
    samples: Mapping[int, Blocks],
    pixel_ratios: Mapping[int, tuple[float, ...] | None] | None,
    other_sizes: bool,
) -> Fit:
    """`samples` are of some painted images. `pixel_ratios` is None if their size is unknown."""
    sources, examples = annotations.sources, annotations.examples
    found, first = np.array(sorted(annotations.sizes)), sources[annotations.images[0]]
    if settings.classes not in ("auto", len(found)):
        raise InputError(
            f"{settings.classes} classes were asked for, but the zones are {found.tolist()}."
        )
    features = training_features(annotations, list(samples.values()), settings.scale)
    labels = np.searchsorted(found, examples.numbers)
    brightness = np.bincount(labels, examples.pixels[features.bands[0]]) / np.bincount(labels)
    order = np.argsort(brightness, kind="stable")
    numbers, labels = found[order].tolist(), np.argsort(order)[labels]
    shading, fields = _fit_fields(annotations, labels, features, settings)
    ratios = pixel_ratios or {}
    images = {
        n: FeatureImage(sources[n], features, fields.get(n), None, ratios.get(n))
        for n in annotations.images
    }
    context, weights = choose_context(first, settings), relative_weights(first.spacing, first.shape)
    sizes = np.array([annotations.sizes[number] for number in numbers])

    training, thinned = gather(annotations, examples, labels, context, images)
    classifier, error = learn(training := training.weighted(thinned), settings)
    classifier = with_prior(classifier, sizes, thinned, annotations.area_share)

    def coarser() -> Iterator[PixelClassifier]:
        """They learn from the model's own labels too, so that all sizes are labelled alike."""
        both = replace(examples, numbers=labels + 1, pixels=examples.pixels[:0]).thinned(_COARSER)
        both += _labelled(classifier, thinned).thinned(_COARSER)
        for level in (2, 4):
            own = gather(annotations, both, both.numbers - 1, context, images, level)[0]
            yield replace(learn(own, settings)[0], prior=classifier.prior)

    identities = {n: blocks.identity for n, blocks in samples.items()}
    predictor = Supervised(
        classifier,
        suitable_beta(classifier, weights) if settings.beta is None else settings.beta,
        settings.fuzziness or 1.0,
        settings.solver,
        (),
        error._asdict(),
        tuple(coarser() if other_sizes and pixel_ratios is not None else ()),
        training.kept(identities),
        local_votes(training, classifier, identities, weights),
    )
    model = Fitted(
        n_bands=first.n_bands,
        features=features,
        predictor=predictor,
        settings=settings,
        shading=shading,
        classes=ClassTable.of_codes(numbers),
    )
    return model, fields


def _labelled(classifier: PixelClassifier, thinned: Thinned) -> Examples:
    """Pixels of the thinned tiles, numbered by the classifier's labels. They have no values."""

    def of(tile: int) -> Examples:
        fine, coarse, valid = thinned[tile]
        labels = (classifier.costs(fine, coarse).argmin(axis=0) + 1) * valid
        return examples_of(labels, fine[:0], tile)

    found = reduce(add, map(of, thinned))
    return replace(found, sites=found.sites * THINNING)


def _densities(values: np.ndarray, labels: np.ndarray) -> Densities:
    """One for each class."""
    moments = class_moments(values, (labels + 1).astype(np.uint8), labels.max() + 1)
    return Densities(moments.means, moments.covariances + 1e-3 * np.eye(len(values)))


def _fit_fields(
    annotations: Annotations, labels: np.ndarray, features: Features, settings: Settings
) -> tuple[BiasModel | None, dict[int, BiasField]]:
    """The classes under a first guess of each painted image's field, and its field under those.

    Under `auto` there is none unless that guess removes most of the cross-validated error.
    """
    examples, sources = annotations.examples, annotations.sources
    sites = annotations.sites(examples)
    values, on = features.of(examples.pixels, None), settings.shading == "on"
    if not on and (settings.shading == "off" or _trend(values[0], labels, apart(sites)) < TREND):
        return None, {}
    level, views, starts = np.empty_like(values), {}, {}
    for tile in np.unique(examples.tiles):
        image, window = annotations.tiles[tile][0], annotations.around(tile, examples)
        if image not in starts:
            views[image], starts[image] = _first_field(sources[image], features)
        corrected = FeatureImage(sources[image], features, starts[image]).read(window).values()
        level[:, examples.tiles == tile] = corrected[:, *annotations.within(window, tile, examples)]
    if not on:
        before, after = (
            cross_validated_error(each, labels, sites, settings).patches for each in (values, level)
        )
        if after >= FIELD_ERROR * before:
            return None, {}
    shading = BiasModel("polynomial", Classifier(_densities(level, labels), 1.0, 1.5, 1))
    return shading, {image: view.fit(shading, starts[image]) for image, view in views.items()}


@remembered
def _first_field(source: Source, features: Features) -> tuple[Overview, BiasField]:
    return (view := Overview(source, features)), view.start("polynomial")


def _trend(values: np.ndarray, labels: np.ndarray, places: np.ndarray) -> float:
    """The share of the variance within the classes that a quadratic of the place explains."""
    axes = [(axis - axis.mean()) / axis.std() for axis in places if np.ptp(axis)]
    rows = np.array([values, *axes, *(a * b for a, b in combinations_with_replacement(axes, 2))])
    rows -= np.array([np.bincount(labels, row) / np.bincount(labels) for row in rows])[:, labels]
    products = np.einsum("an,bn->ab", rows, rows)
    explained = products[0, 1:] @ np.linalg.pinv(products[1:, 1:]) @ products[1:, 0]
    return float(explained / (products[0, 0] + 1e-12))
