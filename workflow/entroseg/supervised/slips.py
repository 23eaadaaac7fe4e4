"""Paint that strayed from its class, and would move much of the class that it fell on."""

import numpy as np

from entroseg.supervised.annotations import Examples
from entroseg.supervised.tuning import SLIP_DEVIATIONS, SLIP_PIXELS, SLIP_SHARE

# Examples that are nearer than this, in pixels, belong to one stroke.
_JOINED = 2.9


def slips(marked: Examples, sites: np.ndarray, before: np.ndarray, others: Examples) -> np.ndarray:
    """Which of the `marked` examples, at (3, N) sites and over the classes `before`, are slips.

    Paint of one class over another is meant if it makes up much of any stroke, or if its values
    are unusual among the `others` of the old class.
    """
    wrong, strokes = before != marked.numbers, _strokes(marked.numbers, sites)
    counts = np.bincount(strokes, wrong)
    is_meant = ((counts >= SLIP_SHARE * np.bincount(strokes)) | (counts >= SLIP_PIXELS))[strokes]
    found = np.zeros_like(wrong)
    for origin, target in set(zip(before[wrong], marked.numbers[wrong], strict=True)):
        own = (before == origin) & (marked.numbers == target)
        old = others.pixels[:, others.numbers == origin]
        if old.size and not is_meant[own].any():
            gaps = np.median(marked.pixels[:, own], axis=1) - old.mean(axis=1)
            found[own] = np.mean(gaps**2 / (old.var(axis=1) + 1e-30)) < SLIP_DEVIATIONS**2
    return found


def _strokes(numbers: np.ndarray, sites: np.ndarray) -> np.ndarray:
    # Only a correction pays for these imports.
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    tree = KDTree(np.vstack([sites, 2 * _JOINED * numbers]).T)
    near = tree.sparse_distance_matrix(tree, _JOINED, output_type="coo_matrix")
    return connected_components(near, directed=False)[1]
