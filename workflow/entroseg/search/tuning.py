"""The numbers of the search: its modelling constants, and the weights of its learned scores.

The constants were chosen by hand. `python -m benchmarks.quality.tune` fits the weights, from their
defaults here, and writes them to weights.py. docs/method.md gives the formulas.
"""

from dataclasses import dataclass

from entroseg.search.weights import WEIGHTS

FEATURES = 4
LEAVES, TEXTURE_LEAVES = 14, 20
"""Textures need more, since the rims between them take some."""
FAR_CELLS = 8
"""Long range, in cells of texture."""
FLOOR = 0.03
"""Added to a statistic before its logarithm is taken."""

LEAST_PATTERN = 0.08
"""In the image's deviations. Texture is tried if a quarter of the neighbours differ by more."""
FAINT_COLOUR = 4
"""Under a median field, a class's least variance in colour, over that in brightness."""
POOLING = 0.5
"""The share of their covariance that textures have in common, and so do marks and their ground."""
MARK_SKEW, MARK_DEPTH, MARK_WIDTH = 8.5, 1.6, 0.4
FAINT_FIELD, INK_SKEW = 10, 0.9
"""A median field must leave marks: `score.leaves_marks` says how these are used."""
FIELD_CLASSES = 3
"""A field is fitted with this many classes or more, or it would absorb a missing one."""
FIELD_OVERLAP = 0.6
"""A field is dropped if the classes explain more of its variance: it has followed an object."""
SHARED_FIELD = 0.5
"""Added to a field's score in a shared model, where one value then has several labels."""

CHANCE = 3
"""Up to this many standard errors, a difference is put down to chance."""
FEW_PAIRS, USUAL_STEP = 10, 0.7
"""An estimate from this many pairs of pixels is shrunk halfway to 0, or a step to the usual one."""
RAMP_STEP, RAMP_GAIN = 0.55, 0.6
"""Two classes are one ramp under this step, if they save under this share of their entropy."""
NEARLY_WHITE = 0.02
"""At this intraclass correlation above chance, the variation within classes is half noise."""
RIM_MARGIN = 2.0
"""In nats: how much better a class may suit a mixed pixel than it suits either side."""
VOLUME_POWER = 3
"""In a volume, the final fit takes two thirds to this power of each gradient."""
BASELESS = -7.0
"""A cut with a pair score under this splits what is plainly one class."""


@dataclass(frozen=True)
class Tuning:
    # The constants of the Markov random field. The benchmark's ablation changes them.
    whitening: float = 0.75
    """How far a direction among the bands is judged against its own noise."""
    beta: float = 2.0
    """The most that an estimate of beta can be."""
    beta_slope: float = 0.04
    """How fast beta grows with the borders that smoothing removes."""
    fuzziness_power: float = 0.7
    """Lambda is the noise's correlation to this power."""
    mixing: float = 0.017
    """The variance added to a class, per squared distance to the nearest other class."""
    texture_fuzziness: float = 5.0

    # The weights of a pair's score: its two costs under white noise, and then the terms of z.
    border: float = 2.0
    parameters: float = 120.0
    offset: float = -6.0
    marks_offset: float = -6.0
    third: float = 2.0
    size: float = 6.0
    gain: float = 6.0
    contrast: float = 1.0
    step: float = 5.0
    interleaving: float = -5.5
    correlation: float = -2.0
    rim: float = -30.0

    # Of a cut's score.
    single: float = 12.0

    # Of a space's score.
    polynomial_field: float = 0.2
    median_field: float = -1.0
    texture: float = 0.0
    saving: float = -2.0
    pattern: float = -0.5
    variety: float = -1.0
    plain_gain: float = 1.0
    plain_covariance: float = -0.5
    plain_entropy: float = -0.5


TUNED = Tuning(**WEIGHTS)
