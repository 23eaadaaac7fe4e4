"""Where the next stroke is likely to teach most."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from entroseg.prediction.context_window import context_window
from entroseg.prediction.labelling import Labelling
from entroseg.supervised.training_set import CELL_WEIGHT, choose_context
from entroseg.tiles import corner

# A class's doubt is divided by its share plus a floor, to this power.
_SHARE_FLOOR, _SHARE_POWER = 0.01, 0.85
# In pixels. A stroke covers more than one, so a lone doubtful pixel is worth little.
_BLUR = 4.0
# How many sites stand for the image, its doubt, the places to choose from, and the paint.
_SITES = 2000, 3000, 500, 400
# The components of the features, their joint deviation, and the deviation of each coordinate.
_COMPONENTS, _LOOK, _PLACE = 6, 2.0, 0.4


def class_weight(share: float) -> float:
    """A mistake costs a small class more than a large one."""
    return (share + _SHARE_FLOOR) ** -_SHARE_POWER


def next_place(
    doubt: np.ndarray,
    labels: np.ndarray,
    marks: np.ndarray,
    features_at: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """The doubtful place that brings the paint nearest to the other doubtful pixels.

    Nearness is mostly in look, and partly in position. A place counts double if its label is not
    that of the nearest paint. `features_at` gives (N, features) for (N, axes) sites.
    """
    counted, painted = np.flatnonzero(labels), np.flatnonzero(marks)
    around = ndimage.gaussian_filter(doubt, _BLUR, mode="constant", truncate=3) * (labels > 0)
    if not painted.size or not around.any():
        return np.array(np.unravel_index(around.argmax(), labels.shape))
    random, odds = np.random.default_rng(0), (doubt.ravel()[counted], around.ravel()[counted] ** 2)
    drawn = [random.choice(counted, _SITES[0])]
    for count, each in zip(_SITES[1:3], np.array(odds, float) + 1e-30, strict=True):
        drawn.append(random.choice(counted, count, p=each / each.sum()))
    places, painted = drawn[-1], painted[:: len(painted) // _SITES[-1] + 1]
    sites = np.column_stack(np.unravel_index(np.concatenate([*drawn, painted]), labels.shape))
    points = _embedded(features_at(sites), sites, _SITES[0])
    _, doubtful, candidates, paint = np.split(points, np.cumsum(_SITES[:-1]))
    gains = (cdist(paint, doubtful).min(axis=0) - cdist(candidates, doubtful)).clip(0).sum(axis=1)
    differs = marks.flat[painted[cdist(paint, candidates).argmin(axis=0)]] != labels.flat[places]
    best = (gains * around.flat[places] * (1 + differs)).argmax()
    return np.array(np.unravel_index(places[best], labels.shape))


def _embedded(features: np.ndarray, sites: np.ndarray, typical: int) -> np.ndarray:
    """Half-whitened principal components, and the position. The first rows set the scales."""
    features = features - features[:typical].mean(axis=0)
    _, spreads, axes = np.linalg.svd(features[:typical], full_matrices=False)
    look = features @ axes[:_COMPONENTS].T / np.sqrt(spreads[:_COMPONENTS] + 1e-9)
    look *= _LOOK / np.sqrt(look[:typical].var(axis=0).sum() + 1e-12)
    return np.hstack([look, _PLACE * sites / (sites[:typical].std(axis=0) + 1)])


def context_at(labelling: Labelling, sites: np.ndarray) -> np.ndarray:
    """The features that strokes would be learnt in, standardised, at (N, axes) sites."""
    context = choose_context(labelling.source, labelling.model.settings)
    fine, coarse = context.counts(len(labelling.model.features))
    features = np.empty((len(sites), fine + coarse))
    ends = np.array([part.stop for part in labelling.windows[0]])
    for tile in np.unique(sites // ends, axis=0):
        own = (sites // ends == tile).all(axis=1)
        window = tuple(map(slice, (tile * ends).tolist(), ((tile + 1) * ends).tolist()))
        window = labelling.with_halo(window)[0]
        within = np.pad((sites[own] - corner(window)).T, [(3 - len(window), 0), (0, 0)])
        features[own] = context_window(context, labelling.image, window).at(within).T
    features /= features.std(axis=0) + 1e-3
    features[:, fine:] *= CELL_WEIGHT
    return features
