"""The learned scores that choose a feature space, and a cut of its class tree. The lowest wins.

Their numbers are in `tuning.py`. Each function takes arrays with any leading axes, so that the
tuner runs this very code on many images at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.search.pairs import Pairs
from entroseg.search.tuning import (
    FAINT_FIELD,
    FLOOR,
    INK_SKEW,
    LEAVES,
    MARK_DEPTH,
    MARK_SKEW,
    MARK_WIDTH,
    NEARLY_WHITE,
    SHARED_FIELD,
    Tuning,
)

RULED_OUT = 100.0
"""Added to the score of a space whose premise fails."""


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
    skew: Any = 0.0
    """Of the local means under a median field: 0 if they are symmetric, and 1 if one-sided."""
    depth: Any = 0.0
    """How far the farthest hundredth of the pixels lies from it, in its own deviations."""
    width: Any = 0.0
    """The autocorrelation, 4 pixels apart, of what it leaves."""
    pattern: Any = 0.0
    """The long-range autocorrelation of the texture features, without their mean values."""
    variety: Any = 0.0
    """The fourth texture feature's variance over its noise: whether there are several textures."""


def leaves_marks(statistics: SpaceStatistics) -> Any:
    """The premise of a median field, which would otherwise level every large object.

    What it leaves is thin, is deeper than what it takes, and lies to one side of it: the more
    plainly so, the more edges the field has. A faint field is worth taking only from under ink.
    """
    skew, depth = statistics.skew, statistics.depth
    marks = (skew > MARK_SKEW * statistics.roughness) & (statistics.width < MARK_WIDTH)
    return marks & (depth * skew**2 > MARK_DEPTH) & ((depth < FAINT_FIELD) | (skew > INK_SKEW))


def space_score(statistics: SpaceStatistics, plain: IntensityStatistics, tuning: Tuning) -> Any:
    """That of the plain space is 0."""
    shared = SHARED_FIELD * statistics.shared
    polynomial = shared + tuning.polynomial_field + tuning.saving * statistics.saving
    median = shared + tuning.median_field + np.where(leaves_marks(statistics), 0, RULED_OUT)
    texture = (
        tuning.texture
        + tuning.pattern * _log(statistics.pattern)
        + tuning.variety * _log(statistics.variety)
        + tuning.plain_gain * _log(plain.gain)
        + tuning.plain_covariance * _log(plain.lag_covariance)
        + tuning.plain_entropy * np.minimum(plain.entropy, np.log(LEAVES))
    )
    return (
        statistics.polynomial * polynomial
        + statistics.median * median
        + statistics.texture * texture
    )


def pair_scores(
    pairs: Pairs, space: SpaceStatistics, long_range_variance: Any, tuning: Tuning
) -> np.ndarray:
    """The logarithm of what each pair gains by staying apart, over what it must gain."""
    texture = space.texture
    evidence = (
        tuning.offset
        # Marks vary in depth with their width, and that is no second kind of mark.
        + tuning.marks_offset * space.median * (pairs.count > 2)
        # In an uneven image, a third class is mostly a shade or a blend of the other two.
        + tuning.third * (pairs.count == 3) * (1 - long_range_variance)
        + tuning.size * np.log(pairs.size * pairs.count)
        + tuning.gain * _log(pairs.gain / pairs.size)
        + tuning.contrast * np.log(pairs.contrast + FLOOR**2)
        + tuning.step * (1 - 1 / pairs.step)
        + tuning.interleaving * _log(pairs.interleaving)
        + tuning.correlation * _log(pairs.correlation)
        # The rim where two textures mix looks like a third.
        + tuning.rim * texture * (pairs.count > 2) * pairs.interleaving**2
    )
    # Gaussians overrate a cut through a heavy tail, so the gain is capped by the labels' entropy.
    noise = tuning.border * pairs.border / np.minimum(pairs.gain, pairs.entropy)
    noise += tuning.parameters / pairs.pixels / pairs.gain
    # The learned term applies as far as the variation is more than noise, as texture always is.
    onset = np.maximum(pairs.excess**2 / (pairs.excess**2 + NEARLY_WHITE**2), texture)
    # That term then stands for part of the correlation that lambda allows for.
    noise *= pairs.fuzziness ** (1 - onset / 2)
    return -np.log(noise**2 + onset * np.exp(-evidence.clip(-50, 50)))


def cut_scores(
    splits: np.ndarray, long_range_variance: Any, tuning: Tuning, detail: float = 1.0
) -> np.ndarray:
    """For each count, from its pair score on the last axis. A clear split lowers the score by 1."""
    scores = -np.nan_to_num(np.tanh(splits / 2 + np.log(detail))).cumsum(axis=-1)
    # Penalise a single class unless the image is uniform: a user can merge classes, but not split.
    scores[..., :1] += tuning.single * detail * long_range_variance
    return scores


def _log(statistic: Any) -> Any:
    return np.log(np.maximum(statistic, 0) + FLOOR)
