"""Training zones, where the paper had an operator draw them."""

from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter

from entroseg.io.arrays import write_labels
from entroseg.io.read import open_image, read_labels

_EDGE = 15


def draw_zones(*, labels: Path, count: int, seed: int, zones: Path) -> None:
    write_labels(zones, training_zones(read_labels(labels).pixels, count, seed), open_image(labels))


def training_zones(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`labels` inside `count` small squares centred on each class, and 0 elsewhere."""
    random = np.random.default_rng(seed)
    centres = np.zeros(labels.shape, bool)
    for label in np.unique(labels[labels > 0]):
        centres.flat[random.choice(np.flatnonzero(labels == label), count)] = True
    return labels * maximum_filter(centres, _EDGE)
