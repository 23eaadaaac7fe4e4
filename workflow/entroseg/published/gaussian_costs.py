"""Gaussian classes from training zones, as Maître et al. learn them."""

import numpy as np
from numpy.typing import ArrayLike

from entroseg.errors import InputError
from entroseg.models.moments import class_moments
from entroseg.published.segmenter import gaussian_em
from entroseg.supervised.annotations import check_zone_names, check_zone_sizes


def gaussian_costs(bands: ArrayLike, zones: ArrayLike, mask: ArrayLike | None = None) -> np.ndarray:
    """Maître's costs of (bands, *shape): -log density, in nats, of a Gaussian for each zone.

    They are float32 (K, *shape), by ascending zone, and NaN where a pixel does not count.
    """
    (em, features, _), marks = gaussian_em(bands, mask, 0, None), np.asarray(zones)
    if marks.shape != em.valid.shape:
        raise InputError(f"The zones' grid is {marks.shape}, but the image's is {em.valid.shape}.")
    marked = (marks != 0) & ~np.isnan(marks)
    names = np.unique(marks[marked])
    check_zone_names(names.tolist())
    labels = ((np.searchsorted(names, marks) + 1) * (marked & em.valid)).astype(np.uint8)
    moments = class_moments(em.values, labels, len(names))
    check_zone_sizes(
        dict(zip(names.tolist(), moments.sizes.astype(int), strict=True)), len(em.values)
    )
    # The constant that the costs leave out, and the change of units.
    constant = len(em.values) * np.log(2 * np.pi) / 2 - np.linalg.slogdet(features.projection)[1]
    costs = em.classifier(moments).densities.costs(em.values)
    return np.where(em.valid, costs + np.float32(constant), np.nan)
