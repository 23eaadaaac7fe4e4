"""The prior probability of each class of a supervised model."""

from dataclasses import replace

import numpy as np

from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.solvers.mean_field import mean_field
from entroseg.supervised.training_set import Thinned

# A class's prior is a power of its share of the paint, times one of its share of a first labelling.
# The floors and the cap keep a rare class from being ruled out by its prior.
# The first power is for strokes, whose length follows the painter's trouble more than a class's
# abundance, and the second for areas.
_PAINT_POWERS, _PAINT_FLOOR = (0.3, 0.75), 0.2
_SHARE_POWER, _SHARE_FLOOR = 0.45, 0.005
_MAX_PRIOR_COST = 3.5
_THINNED_BETA = 1.0


def with_prior(
    classifier: PixelClassifier,
    sizes: np.ndarray,
    thinned: Thinned,
    weights: tuple[float, ...],
    area_share: float = 0.0,
) -> PixelClassifier:
    """One damped update. Repeated updates would drift to the commonest class."""
    prior = -np.interp(area_share, (0.5, 1), _PAINT_POWERS) * np.log(
        sizes / sizes.mean() + _PAINT_FLOOR
    )
    costs = [replace(classifier, prior=np.zeros(len(sizes))).costs(*tile[:2]) for tile in thinned]
    grid, beta = [1 / (weight or 1) for weight in weights], _THINNED_BETA * 2 / max(sum(weights), 2)

    def shares_under(prior: np.ndarray) -> np.ndarray:
        counts, added = np.zeros(len(sizes)), prior.astype(np.float32)[:, None, None, None]
        for own, (*_, valid) in zip(costs, thinned, strict=True):
            labels = mean_field(own + added, beta, mask=valid, spacing=grid).labels
            counts += np.bincount(labels.ravel(), minlength=len(sizes) + 1)[1:]
        return counts / max(counts.sum(), 1)

    prior = prior - _SHARE_POWER * np.log(shares_under(prior) + _SHARE_FLOOR)
    prior = np.minimum(prior - prior.min(), _MAX_PRIOR_COST)
    return replace(classifier, prior=prior, shares=shares_under(prior))
