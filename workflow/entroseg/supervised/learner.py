"""From the features of painted pixels to the classifiers that vote, and their weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.context import Context
from entroseg.mixture.kmeans import kmeans
from entroseg.models.densities import Densities
from entroseg.models.histograms import with_histograms
from entroseg.models.logistic import fit_logistic
from entroseg.models.moments import class_moments
from entroseg.models.pixel_classifier import Mixtures, PixelClassifier
from entroseg.settings import Settings

_COMPONENTS = 3
# How many features the mixtures use, and their degrees of freedom.
_MIXTURE_FEATURES = 4
_TAIL = 10.0
# A few strokes show too little of a class. So a component's covariance is made of its own, its
# class's and that of all classes, in these shares, and of a least variance.
_POOLING = (0.56, 0.24, 0.2)
_LEAST_VARIANCE = 0.001
# A class's variance is capped at this multiple of that within its components.
_WIDEST = 8
_NEAR_RIDGE, _WIDE_RIDGE = 0.01, 0.1
_FOLDS = 5
# A patch is so many examples, taken by squares of this side.
_PATCH, _PATCH_SIDE = 24, 6
# At this error the two regressions get half of the votes. The near one has this share of that.
_EVEN_ERROR = 0.08
_NEAR_SHARE = 0.5
_LEAST_BETA, _BETA_PER_ERROR = 1.2, 4.0


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Examples, as the learner sees them."""

    context: Context
    features: int
    """How many of the planes are the pixel's own values."""
    points: np.ndarray
    """Float32 (planes, N): those on the pixels, and then those on the cells."""
    labels: np.ndarray
    """0..K-1, with none missing."""
    places: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "TrainingSet":
        parts = (part.take(chosen, -1) for part in (self.points, self.labels, self.places))
        return TrainingSet(self.context, self.features, *parts)

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def planes(self) -> list[np.ndarray]:
        """Those on the pixels, and those on the cells."""
        return np.split(self.points, self.context.counts(self.features)[:1])


class CrossValidatedError(NamedTuple):
    """The probability that the mixtures give to wrong classes, on strokes that were left out."""

    pixels: float
    patches: float
    """Of patches of a stroke, in which noise has cancelled."""


def folds_of(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each class in groups by place, so that a stroke or a polygon is left out whole."""
    places, folds = (places - places.mean(axis=1, keepdims=True)).astype(f32), np.zeros_like(labels)
    for k in range(labels.max() + 1):
        own = labels == k
        folds[own] = (_clusters(places.compress(own, axis=1), _FOLDS) + k) % _FOLDS
    return folds


def learn(training: TrainingSet, settings: Settings) -> tuple[PixelClassifier, CrossValidatedError]:
    """The classifier, with no prior, and the cross-validated error of its mixtures.

    Context features fail near borders, which strokes avoid, so cross-validation would overrate
    them. Their vote therefore grows with the error of the mixtures, which use no context.
    """
    classes, labels, (fine, coarse) = training.classes, training.labels, training.planes
    values = fine[: min(training.features, _MIXTURE_FEATURES)]
    components = _components(values, labels, settings)
    mixtures = _mixtures(values, components, settings)
    error = cross_validated_error(values, labels, training.places, settings, components)

    own_costs = mixtures.costs(values)
    points = np.concatenate([fine, own_costs, coarse])
    near = len(fine) + classes
    scales = 1 / (points.std(axis=1) + 1e-3)
    scales[len(fine) : near] = 0.5 / np.sqrt(classes)
    scales[near:] *= training.context.cell_weights(training.features)
    around = error.patches / (error.patches + _EVEN_ERROR)
    around = max(around, 2 / 3) if settings.texture == "on" else around
    classifier = PixelClassifier(
        training.context,
        mixtures,
        fit_logistic(points[:near], labels, classes, scales[:near], _NEAR_RIDGE),
        fit_logistic(points, labels, classes, scales, _WIDE_RIDGE),
        (1 - around, around * _NEAR_SHARE, around * (1 - _NEAR_SHARE)),
        np.zeros(classes),
    )
    return classifier, error


def suitable_beta(error: CrossValidatedError, weights: tuple[float, ...]) -> float:
    """Regions of one width have half as much border again in a volume as in a plane."""
    return (_LEAST_BETA + _BETA_PER_ERROR * error.pixels) * 2 / max(sum(weights), 2)


def _clusters(points: np.ndarray, most: int) -> np.ndarray:
    count = min(most, points.shape[1])
    return kmeans(points, np.ones(points.shape[1], bool), count).astype(int) - 1


def _components(values: np.ndarray, labels: np.ndarray, settings: Settings) -> np.ndarray:
    """Each example's mixture component, from 1, with `_COMPONENTS` places for each class."""
    components, count = (
        np.zeros(len(labels), np.uint8),
        _COMPONENTS if settings.class_model == "auto" else 1,
    )
    for k in range(labels.max() + 1):
        own = labels == k
        components[own] = 1 + k * _COMPONENTS + _clusters(values.compress(own, axis=1), count)
    return components


def _mixtures(values: np.ndarray, components: np.ndarray, settings: Settings) -> Mixtures:
    """Examples of component 0 are left out."""
    moments = class_moments(values, components, int(components.max()))
    present = np.flatnonzero(moments.sizes)
    moments, owners = moments[present], present // _COMPONENTS
    of_class = np.where(components, (components - 1) // _COMPONENTS + 1, 0).astype(np.uint8)
    whole = class_moments(values, of_class, owners[-1] + 1)
    shares, least = moments.sizes / whole.sizes[owners], _LEAST_VARIANCE * np.eye(len(values))
    within = np.zeros_like(whole.covariances)
    np.add.at(within, owners, moments.covariances * shares[:, None, None])
    # Harmonic means: neither a gap between components nor one broad class widens the others.
    precisions = np.linalg.inv(whole.covariances + least) + np.linalg.inv(
        _WIDEST * (within + least)
    )
    pooled = (
        moments.covariances,
        np.linalg.inv(precisions)[owners],
        np.linalg.inv(precisions.mean(0)),
    )
    covariances = sum(share * part for share, part in zip(_POOLING, pooled, strict=True)) + least
    densities = Densities(moments.means, covariances, _TAIL)
    if settings.class_model == "histogram":
        densities = with_histograms(densities, values[0], of_class)
    return Mixtures(densities, tuple(owners.tolist()), shares)


def cross_validated_error(
    values: np.ndarray,
    labels: np.ndarray,
    places: np.ndarray,
    settings: Settings,
    components: np.ndarray | None = None,
) -> CrossValidatedError:
    values, folds = values[:_MIXTURE_FEATURES], folds_of(labels, places)
    components = _components(values, labels, settings) if components is None else components
    costs = np.empty((labels.max() + 1, len(labels)))
    for fold in np.unique(folds):
        out = folds == fold
        costs[:, out] = _mixtures(values, components * ~out, settings).costs(
            values.compress(out, axis=1)
        )
    order = np.lexsort((*(places[::-1] // _PATCH_SIDE), folds, labels))
    groups = (labels * _FOLDS + folds)[order]
    ranks = np.arange(len(order)) - np.searchsorted(groups, groups)
    patches = np.empty(len(order), int)
    patches[order] = np.cumsum(ranks % _PATCH == 0) - 1
    summed = np.array([np.bincount(patches, cost) for cost in costs])[:, patches]

    def error(costs: np.ndarray) -> float:
        chances = np.exp(costs.min(axis=0) - costs)
        errors = 1 - chances[labels, np.arange(len(labels))] / chances.sum(axis=0)
        return float((np.bincount(labels, errors) / np.bincount(labels)).mean())

    return CrossValidatedError(error(costs), error(summed))
