"""One criterion for the count, the scale, the field and the features: a description length.

It is in units of one clear split, and the least wins. Each function takes arrays with any leading
axes, so that the tuning script runs this very code on many images at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.selection.pairs import Pairs
from entroseg.selection.tuning import Tuning

# An intraclass correlation this far above chance brings half of its penalty.
_ONSET = 0.012
_NEARLY_WHITE = 0.05
# Lasting variance under this share of the image's is as good as none.
_LEAST_LASTING = 0.007
# The skewness of print or vessels on their background, and their share of it.
_MARKED, _INKED = 2.5, 0.05
_RULED_OUT, _UNMARKED = 10, 3
# The penalties of white noise are well known, so a small miss of them counts for much.
_DECISIVE = 2


@dataclass(frozen=True)
class Design:
    """What a feature space adds to the plain one. Each is 0 or 1, but for the last four."""

    other_scale: Any = 0
    """Logarithms where the noise is nearer to Gaussian without them, or the reverse."""
    polynomial: Any = 0
    median: Any = 0
    texture: Any = 0
    roughness: Any = 0.0
    """How far the bias field moves over a few pixels, in the image's deviations."""
    skewness: Any = 0.0
    """Of the image under a median field. Marks on a background make it large."""
    directions: Any = 0
    """Along which texture is measured: four in a picture, and nine in a volume."""
    fields: Any = 1
    """The number of images that each get a field of their own."""


@dataclass(frozen=True)
class Survey:
    """Trees are compared at fixed counts too, since the finer cuts of any tree explain more."""

    unexplained: Any
    """The share of the variance that lies within four classes."""
    entropy: Any
    """Of those four labels."""
    first_split: Any
    """The share of the variance that lies between two classes."""
    minority: Any
    """The share of the smaller of those two."""
    scatter: Any
    """Of those two: 0 for large regions, and 1 for salt and pepper."""


@dataclass(frozen=True)
class Levels:
    """For each count of a tree. With no pair, the first two are NaN."""

    weakest: Any
    """The least pair score."""
    excess: Any
    """How far the intraclass correlation is above chance."""
    lasting: Any
    """The variance within the classes that lasts over a few pixels."""


def pair_scores(pairs: Pairs, design: Design, tuning: Tuning) -> np.ndarray:
    """The logarithm of what each pair gains by staying apart, over what it must gain."""
    evidence = (
        tuning.offset
        + tuning.texture_offset * design.texture
        + tuning.size * np.log(pairs.size * pairs.count)
        + tuning.gain * np.log(pairs.gain / pairs.size + 0.02)
        + tuning.contrast * np.log(pairs.contrast + 0.001)
        + tuning.step * np.log(pairs.wide_step**2)
        + tuning.interleaving * np.log(pairs.interleaving + 0.05)
        + tuning.correlation * np.log(pairs.correlation + 0.05)
    )
    # Gaussians overrate a cut through a heavy tail: labels cannot tell more than they hold.
    noise = tuning.border * pairs.border / np.minimum(pairs.gain, pairs.entropy)
    noise += tuning.parameters / pairs.pixels / pairs.gain
    onset = pairs.excess**2 / (pairs.excess**2 + _ONSET**2)
    return -np.log(noise**_DECISIVE + onset * np.exp(-evidence.clip(-50, 50)))


def cut_lengths(
    levels: Levels, design: Design, survey: Survey, tuning: Tuning, detail: float = 1.0
) -> np.ndarray:
    """For each count, on the last axis."""
    lasting, gains = levels.lasting, np.nan_to_num(np.tanh(levels.weakest / 2 + np.log(detail)))
    lengths = tuning.lasting * np.log(lasting + _LEAST_LASTING / detail) - gains.cumsum(axis=-1)
    # Classes that explain the image and leave only noise are the model at its word.
    exact = np.nan_to_num(np.exp(-levels.excess / _NEARLY_WHITE)) * (1 - survey.unexplained)
    lengths -= tuning.exact * min(detail, 1) * exact * (1 - design.texture) * (1 - design.median)
    # Classes can be merged but not recovered, so one class must be nearly level to stand alone.
    lengths[..., :1] += (
        tuning.single * detail * np.minimum(lasting[..., :1], 1) * (1 - design.texture)
    )
    # A median field levels any image, so it counts only if it leaves marks.
    lengths[..., :1] += _RULED_OUT * design.median
    lengths -= (
        _UNMARKED * design.median * np.minimum(gains[..., 1:2].sum(axis=-1, keepdims=True), 0)
    )
    return lengths


def space_length(design: Design, survey: Survey, tuning: Tuning) -> Any:
    """What all cuts of a tree share."""
    fields = tuning.polynomial_field * design.polynomial + tuning.median_field * design.median
    marks = survey.first_split * (1 - survey.scatter) * np.minimum(design.skewness / _MARKED, 1)
    marks *= np.minimum(survey.minority / _INKED, 1)
    return (
        tuning.unexplained * np.log(survey.unexplained + 0.02) * (1 - design.texture)
        + tuning.entropy * survey.entropy
        + tuning.other_scale * design.other_scale
        + tuning.texture * design.texture * design.directions / 4
        + (fields + tuning.roughness * design.roughness) * design.fields
        - tuning.marks * marks
    )
