"""Where the next stroke is likely to teach most."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

# In pixels: the blur of the uncertainty, and the distance at which a stroke no longer lowers it.
_BLUR, _AWAY = 6.0, 40.0
# How many pixels stand for the image, and at most for the paint and for the doubtful places.
_PIXELS, _PAINTED, _CANDIDATES = 2000, 400, 400


def next_place(
    uncertainty: np.ndarray, valid: np.ndarray, painted: np.ndarray, values: np.ndarray
) -> tuple[np.intp, ...]:
    """Two rules take turns, stroke by stroke. `values` are the first few features.

    The peak of the doubt mends borders, but never visits a region where the model is sure and
    wrong. The other rule finds such regions, by their distance from all the paint.
    """
    doubt = ndimage.gaussian_filter(uncertainty, _BLUR, mode="constant", truncate=3) * valid
    strokes = ndimage.label(painted, np.ones((3,) * painted.ndim))[1]
    if strokes and strokes % 2 == 0 and doubt.any():
        return np.unravel_index(_least_taught(doubt, valid, painted, values), doubt.shape)
    if strokes:
        doubt *= np.minimum(ndimage.distance_transform_edt(~painted) / _AWAY, 1)
    return np.unravel_index(doubt.argmax(), doubt.shape)


def _least_taught(
    doubt: np.ndarray, valid: np.ndarray, painted: np.ndarray, values: np.ndarray
) -> np.intp:
    """The doubtful site that brings the paint nearest to all pixels, in look and in place."""
    planes = [ndimage.gaussian_filter(plane, 2) for plane in values]
    planes.append(ndimage.gaussian_filter(np.abs(values[0] - planes[0]), 4))

    def described(sites: np.ndarray) -> np.ndarray:
        places = np.unravel_index(sites, doubt.shape)
        return np.column_stack([*(plane[places] for plane in planes), *places])

    random, counted, marks = np.random.default_rng(0), *map(np.flatnonzero, (valid, painted))
    pixels, odds = described(random.choice(counted, _PIXELS)), doubt[valid].astype(float) ** 2
    candidates = random.choice(counted, _CANDIDATES, p=odds / odds.sum())
    scales = pixels.std(axis=0) + 1e-6
    to_paint, to_candidate = (
        cdist(described(sites) / scales, pixels / scales)
        for sites in (marks[:: len(marks) // _PAINTED + 1], candidates)
    )
    gains = (to_paint.min(axis=0) - to_candidate).clip(0).sum(axis=1)
    return candidates[(gains * doubt.ravel()[candidates]).argmax()]
