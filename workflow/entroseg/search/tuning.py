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
    fuzziness_power: float = 0.7
    """Lambda is the noise's correlation to this power."""
    mixing: float = 0.017
    """The variance added to a class, per squared distance to the nearest other class."""
    texture_fuzziness: float = 5.0
    nearness: float = 3.0
    """How much the distance of two distinct classes counts in the order of the merges."""

    # The pair score: the penalties that hold under white noise.
    border: float = 2.19
    parameters: float = 144.0
    """Nats."""
    # The pair score: the logarithm of the penalty under correlated variation is linear in these.
    offset: float = -5.86
    size: float = 4.03
    gain: float = 4.61
    contrast: float = 0.274
    step: float = 2.56
    interleaving: float = -4.45
    correlation: float = -1.41
    texture_offset: float = -1.16

    # The score of a cut.
    exact: float = 1.61
    single: float = 1.64

    # The score of a space.
    polynomial_field: float = 1.52
    median_field: float = 0.703
    texture: float = 0.153
    roughness: float = 9.47
    marks: float = 0.763
    persistence: float = 0.257
    pattern: float = 0.39
    variety: float = 0.253
    plain_gain: float = 0.367
    plain_lasting: float = 0.222
    plain_entropy: float = 0.605


TUNED = Tuning()
