"""One description length, in two parts: that of a feature space, and that of a cut of its tree.

Each function takes arrays with any leading axes, so that the tuning script runs this very code on
many images at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.search.pairs import Pairs
from entroseg.search.tuning import Tuning

# An intraclass correlation this far above chance brings half of its penalty.
_ONSET = 0.012
_NEARLY_WHITE = 0.05
# Textures that interleave more than this are too thin to be measured.
_RIM, _RIM_PENALTY = 0.3, 25
# The penalties of white noise are well known, so a small miss of them counts for much.
_DECISIVE = 2
# An image with this much of its variance at long range is plainly not one class.
_UNEVEN = 0.25
# Nats.
_UNDERSOLD = 0.15
# Beyond these it tells nothing more: leaves collapse on a fine texture, and multiply in a crowd.
_ENTROPIES = 1.6, 2.6
# Nats. With a field of its own in each image, one value no longer means one class.
_SHARED_FIELD = 0.5


@dataclass(frozen=True)
class Baseline:
    """How well the finest classes of the plain space describe the image."""

    gain: Any
    """The radiometric entropy that they save, in nats per pixel."""
    entropy: Any
    """Of their labels."""
    lasting: Any
    """The variance within them that lasts over a few pixels."""


@dataclass(frozen=True)
class Survey:
    """What is known of a space before it is searched. What does not apply to it is 0."""

    polynomial: Any = 0
    median: Any = 0
    texture: Any = 0
    shared: Any = 0
    """Those four are 0 or 1. This one tells that several images each get a field."""
    saving: Any = 0.0
    """The entropy that the field takes from the histogram of the local means, in nats."""
    roughness: Any = 0.0
    """How far the field moves over a few pixels. One that mimics regions has steps."""
    contrast: Any = 0.0
    """The deviation of the local means under the field. Marks on a background keep it high."""
    persistence: Any = 0.0
    """The share of the texture features' variance that lasts at long range."""
    pattern: Any = 0.0
    """The same for the part that the local energies give: a drift of colour is no texture."""
    variety: Any = 0.0
    """The fourth texture feature's variance over its noise: whether there are several textures."""


@dataclass(frozen=True)
class Levels:
    """For each count of a tree, on the last axis. With no pair, the first two are NaN."""

    weakest: Any
    """The least pair score."""
    excess: Any
    """How far the intraclass correlation is above chance."""
    explained: Any
    """The share of the variance that lies between the classes."""


def space_length(survey: Survey, plain: Baseline, tuning: Tuning) -> Any:
    """In nats per pixel."""
    entropy = np.clip(plain.entropy, *_ENTROPIES)
    median = tuning.median_field - tuning.marks * np.log(survey.contrast + 0.01)
    texture = (
        tuning.texture
        - tuning.persistence * np.log(survey.persistence + 0.02)
        - tuning.pattern * np.log(survey.pattern + 0.02)
        - tuning.variety * np.log(survey.variety + 0.1)
        + tuning.plain_gain * np.log(plain.gain + 0.05)
        - tuning.plain_lasting * np.log(plain.lasting + 0.007)
    )
    return (
        survey.polynomial * tuning.polynomial_field
        + survey.median * median
        + survey.texture * texture
        + survey.shared * _SHARED_FIELD
        + tuning.roughness * survey.roughness
        # A first guess of low degree saves only part of what the full polynomial will.
        - survey.polynomial * np.minimum(survey.saving, _UNDERSOLD)
        - survey.saving
        - tuning.plain_entropy * entropy * (survey.polynomial + survey.median + survey.texture)
    )


def pair_scores(pairs: Pairs, texture: Any, tuning: Tuning) -> np.ndarray:
    """The logarithm of what each pair gains by staying apart, over what it must gain."""
    evidence = (
        tuning.offset
        + tuning.texture_offset * texture
        + tuning.size * np.log(pairs.size * pairs.count)
        + tuning.gain * np.log(pairs.gain / pairs.size + 0.02)
        + tuning.contrast * np.log(pairs.contrast + 0.001)
        + tuning.step * np.log(pairs.step**2)
        + tuning.interleaving * np.log(pairs.interleaving + 0.05)
        + tuning.correlation * np.log(pairs.correlation + 0.05)
    )
    # Gaussians overrate a cut through a heavy tail: labels cannot tell more than they hold.
    noise = tuning.border * pairs.border / np.minimum(pairs.gain, pairs.entropy)
    noise += tuning.parameters / pairs.pixels / pairs.gain
    # Texture features are never white, and the rim where two textures mix looks like a third.
    onset = np.maximum(pairs.excess**2 / (pairs.excess**2 + _ONSET**2), texture)
    evidence -= texture * _RIM_PENALTY * np.maximum(pairs.interleaving - _RIM, 0)
    return -np.log(noise**_DECISIVE + onset * np.exp(-evidence.clip(-50, 50)))


def first_to_merge(pairs: Pairs, scores: np.ndarray, tuning: Tuning) -> int:
    """The weakest pair. Once every pair is worth keeping, the nearer ones go first."""
    if scores.min() > 0:
        scores = scores + tuning.nearness * np.log(pairs.contrast + 0.001)
    return int(scores.argmin())


def cut_lengths(levels: Levels, unevenness: Any, tuning: Tuning, detail: float = 1.0) -> np.ndarray:
    """For each count, in units of one clear split. `unevenness` is the variance at long range."""
    lengths = -np.nan_to_num(np.tanh(levels.weakest / 2 + np.log(detail))).cumsum(axis=-1)
    # Classes that explain the image and leave only noise are the model at its word.
    exact = np.nan_to_num(np.exp(-levels.excess / _NEARLY_WHITE)) * levels.explained
    lengths -= tuning.exact * min(detail, 1) * exact
    # Classes can be merged but not recovered, so one class must be level to stand alone.
    lengths[..., :1] += tuning.single * detail * np.minimum(unevenness / _UNEVEN, 1)
    return lengths
