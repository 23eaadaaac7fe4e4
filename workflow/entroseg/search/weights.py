"""Written by `python -m benchmarks.quality.tune`. Do not edit."""

WEIGHTS = {
    "border": 1.81,
    "parameters": 124.0,
    "single": 7.44,
    "rim": -49.8,
    "marks_offset": -6.34,
    "offset": -6.9,
    "size": 5.75,
    "gain": 6.71,
    "contrast": 1.24,
    "step": 4.5,
    "interleaving": -6.12,
    "correlation": -1.7,
    "polynomial_field": 0.413,
    "median_field": -2.8,
    "texture": -0.88,
    "saving": -3.8,
    "pattern": -2.01,
    "plain_gain": 1.4,
    "plain_covariance": -1.54,
    "plain_entropy": -1.39,
}
