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
from entroseg.models.pixel_classifier import Appearances, Evidence
from entroseg.settings import Settings

_APPEARANCES = 3
# The features that the appearances see, and their degrees of freedom.
_APPEARANCE_FEATURES = 4
_TAIL = 10.0
# A few strokes show too little of a class. So an appearance's covariance is made of its own, its
# class's and that of all classes, in these shares, and of a least variance.
_POOLING = (0.56, 0.24, 0.2)
_LEAST_VARIANCE = 0.001
# A class counts as no more than this many times as wide as its appearances, in variance.
_WIDEST = 8
_NEAR_RIDGE, _WIDE_RIDGE = 0.01, 0.1
_FOLDS = 5
# A patch is so many examples, taken by squares of this side.
_PATCH, _PATCH_SIDE = 24, 6
# At this doubt, the surroundings get half of the votes. The near ones have this share of them.
_EVEN_DOUBT = 0.08
_NEAR_SHARE = 0.5
_LEAST_BETA, _BETA_PER_DOUBT = 1.2, 4.0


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


class Doubt(NamedTuple):
    """The chance that a pixel's own values give to wrong classes, on strokes that were left out."""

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


def learn(training: TrainingSet, settings: Settings) -> tuple[Evidence, Doubt]:
    """The evidence, with no prior, and the doubt that a pixel's own values leave.

    Strokes keep away from borders, where wide features fail, so a test on strokes flatters those.
    The surroundings therefore count only as far as the pixel's own values are in doubt.
    """
    classes, labels, (fine, coarse) = training.classes, training.labels, training.planes
    values = fine[: min(training.features, _APPEARANCE_FEATURES)]
    kinds = _kinds(values, labels, settings)
    appearances = _appearances(values, kinds, settings)
    doubt = doubt_of(values, labels, training.places, settings, kinds)

    own_costs = appearances.costs(values)
    points = np.concatenate([fine, own_costs, coarse])
    near = len(fine) + classes
    scales = 1 / (points.std(axis=1) + 1e-3)
    scales[len(fine) : near] = 0.5 / np.sqrt(classes)
    scales[near:] *= training.context.cell_weights(training.features)
    around = doubt.patches / (doubt.patches + _EVEN_DOUBT)
    around = max(around, 2 / 3) if settings.texture == "on" else around
    evidence = Evidence(
        training.context,
        appearances,
        fit_logistic(points[:near], labels, classes, scales[:near], _NEAR_RIDGE),
        fit_logistic(points, labels, classes, scales, _WIDE_RIDGE),
        (1 - around, around * _NEAR_SHARE, around * (1 - _NEAR_SHARE)),
        np.zeros(classes),
    )
    return evidence, doubt


def suitable_beta(doubt: Doubt, weights: tuple[float, ...]) -> float:
    """Regions of one width have half as much border again in a volume as in a plane."""
    return (_LEAST_BETA + _BETA_PER_DOUBT * doubt.pixels) * 2 / max(sum(weights), 2)


def _clusters(points: np.ndarray, most: int) -> np.ndarray:
    count = min(most, points.shape[1])
    return kmeans(points, np.ones(points.shape[1], bool), count).astype(int) - 1


def _kinds(values: np.ndarray, labels: np.ndarray, settings: Settings) -> np.ndarray:
    """Each example's appearance, from 1, with `_APPEARANCES` places for each class."""
    kinds, count = (
        np.zeros(len(labels), np.uint8),
        _APPEARANCES if settings.class_model == "auto" else 1,
    )
    for k in range(labels.max() + 1):
        own = labels == k
        kinds[own] = 1 + k * _APPEARANCES + _clusters(values.compress(own, axis=1), count)
    return kinds


def _appearances(values: np.ndarray, kinds: np.ndarray, settings: Settings) -> Appearances:
    """Examples of kind 0 are left out."""
    moments = class_moments(values, kinds, int(kinds.max()))
    present = np.flatnonzero(moments.sizes)
    moments, owners = moments[present], present // _APPEARANCES
    of_class = np.where(kinds, (kinds - 1) // _APPEARANCES + 1, 0).astype(np.uint8)
    whole = class_moments(values, of_class, owners[-1] + 1)
    shares, least = moments.sizes / whole.sizes[owners], _LEAST_VARIANCE * np.eye(len(values))
    within = np.zeros_like(whole.covariances)
    np.add.at(within, owners, moments.covariances * shares[:, None, None])
    # Harmonic means: neither a gap between appearances nor one broad class widens the others.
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
    return Appearances(densities, tuple(owners.tolist()), shares)


def doubt_of(
    values: np.ndarray,
    labels: np.ndarray,
    places: np.ndarray,
    settings: Settings,
    kinds: np.ndarray | None = None,
) -> Doubt:
    values, folds = values[:_APPEARANCE_FEATURES], folds_of(labels, places)
    kinds = _kinds(values, labels, settings) if kinds is None else kinds
    costs = np.empty((labels.max() + 1, len(labels)))
    for fold in np.unique(folds):
        out = folds == fold
        costs[:, out] = _appearances(values, kinds * ~out, settings).costs(
            values.compress(out, axis=1)
        )
    order = np.lexsort((*(places[::-1] // _PATCH_SIDE), folds, labels))
    groups = (labels * _FOLDS + folds)[order]
    ranks = np.arange(len(order)) - np.searchsorted(groups, groups)
    patches = np.empty(len(order), int)
    patches[order] = np.cumsum(ranks % _PATCH == 0) - 1
    summed = np.array([np.bincount(patches, cost) for cost in costs])[:, patches]

    def doubt(costs: np.ndarray) -> float:
        chances = np.exp(costs.min(axis=0) - costs)
        errors = 1 - chances[labels, np.arange(len(labels))] / chances.sum(axis=0)
        return float((np.bincount(labels, errors) / np.bincount(labels)).mean())

    return Doubt(doubt(costs), doubt(summed))
