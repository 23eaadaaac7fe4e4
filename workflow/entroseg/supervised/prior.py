"""The prior probability of each class of a supervised model."""

from dataclasses import replace

import numpy as np

from entroseg.models.pixel_classifier import PixelClassifier
from entroseg.supervised.training_set import Thinned
from entroseg.supervised.tuning import PAINT_FLOOR, PAINT_POWER, SHARE_POWER


def with_prior(
    classifier: PixelClassifier, sizes: np.ndarray, thinned: Thinned, area_share: float = 0.0
) -> PixelClassifier:
    """One damped update. Repeated updates would drift to the commonest class.

    The `sizes` count as far as the paint fills areas. The length of a stroke follows the painter's
    trouble, and not a class's abundance.
    """
    prior = -PAINT_POWER * max(2 * area_share - 1, 0) * np.log(sizes / sizes.mean() + PAINT_FLOOR)
    plain = replace(classifier, prior=np.zeros(len(sizes)))
    costs = np.hstack([plain.costs(*planes)[:, valid] for *planes, valid in thinned.values()])

    def shares_under(prior: np.ndarray) -> np.ndarray:
        counts = np.bincount((costs + prior[:, None]).argmin(axis=0), None, len(sizes)) + 1
        return counts / counts.sum()

    prior = prior - SHARE_POWER * np.log(shares_under(prior))
    return replace(classifier, prior=prior - prior.min(), shares=shares_under(prior))
