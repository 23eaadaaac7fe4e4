"""The prior probability of each class of a supervised model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.solvers.mean_field import mean_field
from entroseg.supervised.training_set import Thinned

# A class's prior is a power of its share of the paint, times one of its share of a first labelling.
# The floors keep a rare class from being ruled out by its prior. Only paint that fills areas
# counts: the length of a stroke follows the painter's trouble, and not a class's abundance.
_PAINT_POWER, _PAINT_FLOOR = 0.75, 0.2
_SHARE_POWER, _SHARE_FLOOR = 0.3, 0.005
_THINNED_BETA = 1.0


def with_prior(
    classifier: PixelClassifier,
    sizes: np.ndarray,
    thinned: Thinned,
    weights: tuple[float, ...],
    area_share: float = 0.0,
) -> PixelClassifier:
    """One damped update. Repeated updates would drift to the commonest class."""
    power = _PAINT_POWER * max(2 * area_share - 1, 0)
    prior = -power * np.log(sizes / sizes.mean() + _PAINT_FLOOR)
    label = labeller(classifier, thinned, weights)

    def shares_under(prior: np.ndarray) -> np.ndarray:
        counts = np.bincount(np.concatenate(label(prior), axis=None), None, len(sizes) + 1)[1:]
        return counts / max(counts.sum(), 1)

    prior = prior - _SHARE_POWER * np.log(shares_under(prior) + _SHARE_FLOOR)
    prior -= prior.min()
    return replace(classifier, prior=prior, shares=shares_under(prior))


def labeller(
    classifier: PixelClassifier, thinned: Thinned, weights: tuple[float, ...]
) -> Callable[[np.ndarray], list[np.ndarray]]:
    """From a prior to the labels of the thinned tiles."""
    plain = replace(classifier, prior=np.zeros(len(classifier)))
    tiles = [(plain.costs(fine, coarse), valid) for fine, coarse, valid in thinned.values()]
    grid, beta = [1 / (weight or 1) for weight in weights], _THINNED_BETA * 2 / max(sum(weights), 2)

    def label(prior: np.ndarray) -> list[np.ndarray]:
        added = prior.astype(np.float32)[:, None, None, None]
        return [mean_field(own + added, beta, mask=at, spacing=grid).labels for own, at in tiles]

    return label
