"""The local votes of the strokes on each painted image."""

from collections.abc import Mapping, Sequence

import numpy as np

from entroseg.features.context.kinds import blurred_planes
from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.prediction.local_votes import LocalVotes
from entroseg.supervised.training_set import TrainingSet, squares_of
from entroseg.supervised.tuning import LEAST_RESIDUAL, VOTE_RANGE

# Examples in one square of this side make one vote.
_SQUARE, _MOST_VOTES = 4, 2000


def local_votes(
    training: TrainingSet,
    classifier: PixelClassifier,
    identities: Mapping[int, str],
    weights: Sequence[float],
) -> dict[str, LocalVotes]:
    (fine, coarse), labels = training.planes, training.labels
    costs = classifier.costs(fine, coarse)
    odds = np.exp(costs.min(axis=0) - costs)
    residuals = np.equal.outer(range(len(costs)), labels) - odds / odds.sum(axis=0)
    values = fine[blurred_planes(training.features)]
    within = np.mean([values[:, labels == k].var(axis=1) for k in np.unique(labels)], axis=0)
    spatial = VOTE_RANGE * np.maximum(weights, 0.01)
    scales = np.r_[spatial, (np.sqrt(within) + 0.02) * np.sqrt(len(values))]
    rows, found = np.vstack([training.sites[1:], values, residuals]), {}
    for number, identity in identities.items():
        if not identity or not (own := training.sites[0] == number).any():
            continue
        squares = squares_of(labels[own], training.sites[:, own], _SQUARE)
        means = np.array([np.bincount(squares, row) for row in rows[:, own]]) / np.bincount(squares)
        points, votes = np.split(means.round(3), [len(scales)])
        votes[np.abs(votes) < LEAST_RESIDUAL] = 0
        if votes.any():
            some = np.sort(np.argsort(-np.abs(votes).max(axis=0), kind="stable")[:_MOST_VOTES])
            found[identity] = LocalVotes(points[:, some], scales, votes[:, some])
    return found
