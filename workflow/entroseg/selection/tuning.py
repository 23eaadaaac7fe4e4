"""Every tuned number of the default method. `python -m benchmarks.quality.tune` fits them.

docs/method.md gives the formulas. Other constants of the package are budgets, tolerances and the
sizes of windows, or belong to the saved model's format.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # The hidden Markov random field.
    whitening: float = 0.9
    """How far a direction among the bands is judged against its own noise."""
    beta: float = 2.0
    """During the search, and at most in the labels."""
    beta_slope: float = 0.04
    """How fast the labels' beta grows with the borders that smoothing removes."""
    white_power: float = 5.0
    """How fast the floor under that beta falls as the noise stops being white."""
    fuzziness_power: float = 0.7
    """Lambda is the noise's correlation to this power."""
    mixing: float = 0.017
    """The variance added to a class, per squared distance to the nearest other class."""
    texture_beta: float = 2.5
    texture_fuzziness: float = 5.0
    texture_pooling: float = 0.5
    """The share of a texture class's covariance that is that of all classes together."""

    # The pair score: the penalties that hold under white noise.
    border: float = 2.12
    parameters: float = 190.0
    """Nats."""
    # The pair score: the logarithm of the penalty for lasting variation is linear in these.
    offset: float = -5.66
    size: float = 3.0
    gain: float = 4.38
    contrast: float = 0.223
    step: float = 1.76
    interleaving: float = -3.15
    correlation: float = -1.49
    texture_offset: float = -1.83

    # The description length of a cut, in units of one clear split.
    lasting: float = 0.199
    exact: float = 2.24
    single: float = 1.5
    unexplained: float = 0.538
    entropy: float = 0.488
    roughness: float = 2.43
    marks: float = 2.18
    other_scale: float = 0.117
    polynomial_field: float = 0.25
    median_field: float = 0.368
    texture: float = 0.00844


TUNED = Tuning()
