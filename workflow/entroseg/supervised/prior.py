"""The prior probability of each class of a supervised model."""

from dataclasses import replace

import numpy as np

from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.solvers.mean_field import mean_field
from entroseg.supervised.training_set import (
    Thinned,
)

# A class's prior is a power of its share of the paint, times one of its share of a first labelling.
# The floors and the cap keep a rare class from being ruled out by its prior.
_PAINT_POWER, _PAINT_FLOOR = 0.75, 0.2
_SHARE_POWER, _SHARE_FLOOR = 0.3, 0.005
_MAX_PRIOR_COST = 2.5
_THINNED_BETA = 1.0


def with_prior(
    classifier: PixelClassifier, sizes: np.ndarray, thinned: Thinned, weights: tuple[float, ...]
) -> PixelClassifier:
    """One damped update. Repeated updates would drift to the commonest class."""
    prior = -_PAINT_POWER * np.log(sizes / sizes.mean() + _PAINT_FLOOR)
    classifier, counts = replace(classifier, prior=prior), np.zeros(len(sizes))
    grid = [1 / (weight or 1) for weight in weights]
    for fine, coarse, valid in thinned:
        beta = _THINNED_BETA * 2 / max(sum(weights), 2)
        labels = mean_field(classifier.costs(fine, coarse), beta, mask=valid, spacing=grid).labels
        counts += np.bincount(labels.ravel(), minlength=len(sizes) + 1)[1:]
    shares = counts / max(counts.sum(), 1)
    prior = prior - _SHARE_POWER * np.log(shares + _SHARE_FLOOR)
    return replace(classifier, prior=np.minimum(prior - prior.min(), _MAX_PRIOR_COST))
