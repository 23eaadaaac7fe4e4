"""The real images with their strokes, for the parts that train on zones."""

from functools import cache

import numpy as np
from scipy import ndimage

from benchmarks.quality.cases import UNLABELLED, real_cases
from entroseg.io.read import read_labels


def zones_of(case):
    return read_labels(case.files["zones_path"]).pixels


def truth_of(case):
    """Numbered as the strokes are, with 0 for unlabelled."""
    return np.where(case.truth == UNLABELLED, 0, case.truth + 1)


def mean_iou(labels, truth):
    """By number, over the classes of the truth. An unclassified pixel is a mistake."""
    found, meant = labels[truth > 0], truth[truth > 0]
    pairs = [(found == number, meant == number) for number in np.unique(meant)]
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs])


def first_strokes(zones, count):
    """So many strokes of each class."""
    kept = np.zeros_like(zones)
    for number in np.unique(zones[zones > 0]):
        strokes = ndimage.label(zones == number, np.ones((3, 3)))[0]
        kept[(strokes > 0) & (strokes <= count)] = number
    return kept


@cache
def flat_sets():
    """The sets of 2-D images, by name."""
    sets = {}
    for case in real_cases():
        if case.truth.ndim == 2:
            sets.setdefault(case.kind, []).append(case)
    return sets


def middle_images():
    return [cases[len(cases) // 2] for cases in flat_sets().values()]


def is_held_out(kind):
    """Every third set took no part in choosing the supervised method's numbers."""
    return kind in sorted({case.kind for case in real_cases()})[2::3]


def by_part(sets):
    """The means of a table with a row for each set: tuned on, held out and all."""
    held = sets.index.map(is_held_out).to_numpy(bool)
    means = {"tuned on": sets[~held], "held out": sets[held], "all": sets}
    return {name: part.mean() for name, part in means.items()}
