"""Written by `python -m benchmarks.quality.tune`. Do not edit."""

WEIGHTS = {
    "border": 1.95,
    "parameters": 114.0,
    "single": 10.5,
    "rim": -55.5,
    "marks_offset": -7.1,
    "offset": -7.24,
    "size": 5.36,
    "gain": 6.24,
    "contrast": 1.13,
    "step": 5.82,
    "interleaving": -5.69,
    "correlation": -1.94,
    "polynomial_field": 0.335,
    "median_field": -1.84,
    "texture": -1.51,
    "saving": -3.48,
    "pattern": -2.03,
    "plain_gain": 1.03,
    "plain_covariance": -1.1,
    "plain_entropy": -1.79,
}
