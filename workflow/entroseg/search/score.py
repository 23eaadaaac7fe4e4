"""The learned scores that choose a feature space, and a cut of its class tree. The lowest wins.

Their weights are in `tuning.py`. Each function takes arrays with any leading axes, so that the
tuner runs this very code on many images at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.search.pairs import Pairs
from entroseg.search.tuning import Tuning

# At this intraclass correlation above chance, the learned penalty applies by half.
_ONSET = 0.012
_NEARLY_WHITE = 0.05
# Textures that interleave more than this are too thin to be measured.
_RIM, _RIM_PENALTY = 0.3, 25
# The power of the penalty under white noise, which sharpens its threshold.
_DECISIVE = 2
# With this share of long-range variance, a single class gets its full penalty.
_UNEVEN = 0.25
# The most nats that are added to the saving of a first guess of a polynomial field.
_MAX_BONUS = 0.15
# The leaves' label entropy is clipped to this range.
_ENTROPIES = 1.6, 2.6
# Nats. With a field of its own in each image, one value no longer means one class.
_SHARED_FIELD = 0.5


@dataclass(frozen=True)
class IntensityStatistics:
    """How well the finest classes of the plain space describe the image."""

    gain: Any
    """The radiometric entropy that they save, in nats per pixel."""
    entropy: Any
    """Of their labels."""
    lag_covariance: Any
    """The covariance, within them, of pixels 4 apart."""


@dataclass(frozen=True)
class SpaceStatistics:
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
    """The texture features' autocorrelation at long range."""
    pattern: Any = 0.0
    """The same for the local energies alone, which a drift of colour does not raise."""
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


def space_score(statistics: SpaceStatistics, plain: IntensityStatistics, tuning: Tuning) -> Any:
    """In nats per pixel."""
    entropy = np.clip(plain.entropy, *_ENTROPIES)
    median = tuning.median_field - tuning.marks * np.log(statistics.contrast + 0.01)
    texture = (
        tuning.texture
        - tuning.persistence * np.log(statistics.persistence + 0.02)
        - tuning.pattern * np.log(statistics.pattern + 0.02)
        - tuning.variety * np.log(statistics.variety + 0.1)
        + tuning.plain_gain * np.log(plain.gain + 0.05)
        - tuning.plain_lasting * np.log(plain.lag_covariance + 0.007)
    )
    return (
        statistics.polynomial * tuning.polynomial_field
        + statistics.median * median
        + statistics.texture * texture
        + statistics.shared * _SHARED_FIELD
        + tuning.roughness * statistics.roughness
        # A first guess of low degree saves only part of what the full polynomial will.
        - statistics.polynomial * np.minimum(statistics.saving, _MAX_BONUS)
        - statistics.saving
        - tuning.plain_entropy
        * entropy
        * (statistics.polynomial + statistics.median + statistics.texture)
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
    # Gaussians overrate a cut through a heavy tail, so the gain is capped by the labels' entropy.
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


def cut_scores(
    levels: Levels, long_range_variance: Any, tuning: Tuning, detail: float = 1.0
) -> np.ndarray:
    """For each count. A split that is clearly worth making lowers the score by 1."""
    scores = -np.nan_to_num(np.tanh(levels.weakest / 2 + np.log(detail))).cumsum(axis=-1)
    # Reward cuts that explain much of the variance and have white residuals.
    exact = np.nan_to_num(np.exp(-levels.excess / _NEARLY_WHITE)) * levels.explained
    scores -= tuning.exact * min(detail, 1) * exact
    # Penalise a single class unless the image is uniform: a user can merge classes, but not split.
    scores[..., :1] += tuning.single * detail * np.minimum(long_range_variance / _UNEVEN, 1)
    return scores
