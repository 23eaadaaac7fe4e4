"""From the features of painted pixels to the classifiers that vote, and their weights."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.mixture.kmeans import kmeans
from entroseg.models.densities import Densities
from entroseg.models.histograms import with_histograms
from entroseg.models.logistic import Linear, fit_logistic
from entroseg.models.moments import class_moments
from entroseg.models.pixel_classifier import Mixtures, PixelClassifier
from entroseg.settings import Settings
from entroseg.supervised.annotations import apart
from entroseg.supervised.training_set import TrainingSet, squares_of
from entroseg.supervised.tuning import (
    BETAS,
    CELL_WEIGHT,
    COMPONENTS,
    EVEN_ERROR,
    FOLDS,
    HALF_RELEVANT,
    LEAST_VARIANCE,
    MIXTURE_FEATURES,
    NEW_LOOK,
    PATCH_SIDE,
    POOLING,
    RIDGE,
    TAIL,
    WIDEST,
)


class CrossValidatedError(NamedTuple):
    """The probability that the mixtures give to wrong classes, on strokes that were left out."""

    pixels: float
    patches: float
    """Of patches of a stroke, in which noise has cancelled."""


def folds_of(labels: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Each class in groups by place, so that a stroke or a polygon is left out whole."""
    places = apart(sites)
    places, folds = (places - places.mean(axis=1, keepdims=True)).astype(f32), np.zeros_like(labels)
    for k in range(labels.max() + 1):
        own = labels == k
        folds[own] = (_clusters(places.compress(own, axis=1), FOLDS) + k) % FOLDS
    return folds


def learn(
    training: TrainingSet, settings: Settings, old: Mixtures | None = None
) -> tuple[PixelClassifier, CrossValidatedError]:
    """The classifier, with no prior, and the cross-validated error of its mixtures.

    Context features fail near borders, which strokes avoid, so cross-validation would overrate
    them. Their vote therefore grows with the error of the mixtures, which use no context.
    """
    values, folds = _values(training), folds_of(training.labels, training.sites)
    components = _components(values, training.labels, settings, old)
    mixtures = _mixtures(values, components, settings)
    error = _error(values, training.labels, training.sites, folds, components, settings)
    vote = error.patches / (error.patches + EVEN_ERROR)
    vote = max(vote, 2 / 3) if settings.texture == "on" else vote
    regression, prior = _regression(training, mixtures, folds), np.zeros(training.classes)
    votes = 1 - vote, vote
    return PixelClassifier(training.context, mixtures, (regression,), votes, prior, True), error


def relearn(
    old: PixelClassifier, training: TrainingSet, is_held: np.ndarray, settings: Settings
) -> PixelClassifier:
    """With some classes learnt anew, or added. The held ones keep their odds against each other."""
    values, (last,) = _values(training), old.regressions
    components = _components(values, training.labels, settings, old.mixtures)
    learnt = _mixtures(values, components, settings)
    mixtures, added = old.mixtures.updated(learnt, ~is_held), training.classes - len(old)
    at = len(training.planes[0]) + len(old)  # The mixtures' costs are features too.
    start = Linear(
        np.pad(np.insert(last.weights, [at] * added, 0, axis=1), [(0, added), (0, 0)]),
        np.pad(last.offsets, (0, added)),
    )
    folds = folds_of(training.labels, training.sites)
    regression = _regression(training, mixtures, folds, (start, is_held))
    prior, shares = np.pad(old.prior, (0, added), "mean"), None if added else old.shares
    return replace(old, mixtures=mixtures, regressions=(regression,), prior=prior, shares=shares)


def _values(training: TrainingSet) -> np.ndarray:
    return training.planes[0][: min(training.features, MIXTURE_FEATURES)]


def _regression(
    training: TrainingSet,
    mixtures: Mixtures,
    folds: np.ndarray,
    held: tuple[Linear, np.ndarray] | None = None,
) -> Linear:
    classes, labels, (fine, coarse) = training.classes, training.labels, training.planes
    scales = _relevance(training.points, labels, folds)
    on_cells, turning = scales[len(fine) :], training.context.is_directional(training.features)
    if turning.any():  # One of so many would pass by chance, so they share their relevance too.
        on_cells[turning] *= on_cells[turning].mean()
    on_cells *= CELL_WEIGHT
    scales /= training.points.std(axis=1) + 1e-3
    scales = np.insert(scales, [len(fine)] * classes, 0.5 / np.sqrt(classes))
    points = np.concatenate([fine, mixtures.costs(fine), coarse])
    return fit_logistic(points, labels, classes, scales, RIDGE, training.importance, held)


def _relevance(points: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """From 0 to 1: how much more each feature differs between classes than between their strokes.

    The pixels of a stroke share their context, so it is the strokes that count as observations.
    """
    groups, places = np.unique(labels * FOLDS + folds, return_inverse=True)
    means = np.array([np.bincount(places, row) for row in points]) / np.bincount(places)
    owners, counts = groups // FOLDS, np.bincount(groups // FOLDS)
    centres = np.add.reduceat(means, np.searchsorted(owners, range(len(counts))), axis=1) / counts
    within = ((means - centres[:, owners]) ** 2).sum(axis=1) / max(len(groups) - len(counts), 1)
    between = centres[:, owners].var(axis=1) * len(groups) / max(len(counts) - 1, 1)
    return (between + 1e-9) / (between + HALF_RELEVANT * within + 1e-6)


def suitable_beta(classifier: PixelClassifier, weights: tuple[float, ...]) -> float:
    """Regions of one width have half as much border again in a volume as in a plane."""
    return float(np.dot(BETAS, classifier.votes)) * 2 / max(sum(weights), 2)


def _clusters(points: np.ndarray, most: int) -> np.ndarray:
    count = min(most, points.shape[1])
    return kmeans(points, np.ones(points.shape[1], bool), count).astype(int) - 1


def _components(
    values: np.ndarray, labels: np.ndarray, settings: Settings, old: Mixtures | None = None
) -> np.ndarray:
    """Each example's mixture component, from 1, with `COMPONENTS` places for each class.

    A class with no new look keeps its `old` components, since a new k-means could part it anyhow.
    """
    components = np.zeros(len(labels), np.uint8)
    for k in range(labels.max() + 1):
        own = values.compress(labels == k, axis=1)
        if old and k in old.owners and old.is_near(own, k).mean() > 1 - NEW_LOOK:
            found = old.densities.costs(own)[np.equal(old.owners, k)].argmin(axis=0)
        else:
            found = _clusters(own, COMPONENTS if settings.class_model == "auto" else 1)
        components[labels == k] = 1 + k * COMPONENTS + found
    return components


def _mixtures(values: np.ndarray, components: np.ndarray, settings: Settings) -> Mixtures:
    """Examples of component 0 are left out."""
    moments = class_moments(values, components, int(components.max()))
    present = np.flatnonzero(moments.sizes)
    moments, owners = moments[present], present // COMPONENTS
    of_class = np.where(components, (components - 1) // COMPONENTS + 1, 0).astype(np.uint8)
    whole = class_moments(values, of_class, owners[-1] + 1)
    shares, least = moments.sizes / whole.sizes[owners], LEAST_VARIANCE * np.eye(len(values))
    within = np.zeros_like(whole.covariances)
    np.add.at(within, owners, moments.covariances * shares[:, None, None])
    # Harmonic means: neither a gap between components nor one broad class widens the others.
    precisions = np.linalg.inv(np.array([whole.covariances, WIDEST * within]) + least).sum(axis=0)
    pooled = np.linalg.inv(precisions.mean(axis=0))
    covariances = (1 - POOLING) * moments.covariances + POOLING * pooled + least
    densities = Densities(moments.means, covariances, TAIL)
    if settings.class_model == "histogram":
        densities = with_histograms(densities, values[0], of_class)
    return Mixtures(densities, tuple(owners.tolist()), shares)


def cross_validated_error(
    values: np.ndarray, labels: np.ndarray, sites: np.ndarray, settings: Settings
) -> CrossValidatedError:
    values, folds = values[:MIXTURE_FEATURES], folds_of(labels, sites)
    return _error(values, labels, sites, folds, _components(values, labels, settings), settings)


def _error(
    values: np.ndarray,
    labels: np.ndarray,
    sites: np.ndarray,
    folds: np.ndarray,
    components: np.ndarray,
    settings: Settings,
) -> CrossValidatedError:
    costs = np.empty((labels.max() + 1, len(labels)))
    for fold in np.unique(folds):
        out = folds == fold
        costs[:, out] = _mixtures(values, components * ~out, settings).costs(
            values.compress(out, axis=1)
        )
    patches = squares_of(labels * FOLDS + folds, sites, PATCH_SIDE)
    summed = np.array([np.bincount(patches, cost) for cost in costs])[:, patches]

    def error(costs: np.ndarray) -> float:
        chances = np.exp(costs.min(axis=0) - costs)
        errors = 1 - chances[labels, np.arange(len(labels))] / chances.sum(axis=0)
        return float((np.bincount(labels, errors) / np.bincount(labels)).mean())

    return CrossValidatedError(error(costs), error(summed))
