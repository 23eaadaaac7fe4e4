"""Classes that are skewed or clipped: smoothed histograms of the first feature."""

from dataclasses import replace

import numpy as np

from entroseg.models.densities import Densities, bin_of

_BINS = 512
# In a class's own deviations: the least smoothing of its histogram.
_BANDWIDTH = 0.2
# The share of the normal density that stays, so that values which the sample lacks can occur.
_NORMAL_SHARE = 0.1


def with_histograms(densities: Densities, values: np.ndarray, labels: np.ndarray) -> Densities:
    """The densities reshaped to the labelled values."""
    inside = labels > 0
    limits = float(values[inside].min()) - 1e-3, float(values[inside].max()) + 1e-3
    keys = (labels[inside].astype(np.intp) - 1) * _BINS + bin_of(values[inside], limits, _BINS)
    counts = np.bincount(keys, minlength=len(densities.means) * _BINS).reshape(-1, _BINS)
    width = (limits[1] - limits[0]) / _BINS
    centres = limits[0] + width * (np.arange(_BINS) + 0.5)
    shapes = np.zeros(counts.shape)
    for shape, seen, variance in zip(shapes, counts, densities.covariances[:, 0, 0], strict=True):
        if not seen.any():
            continue
        mean = np.average(centres, weights=seen)
        own = np.average((centres - mean) ** 2, weights=seen)
        # Smoothing widens the histogram as much as mixing widened the class.
        smoothing = max(variance - own, _BANDWIDTH**2 * variance, width**2)
        kernel = _normal(np.arange(1 - _BINS, _BINS) * width, smoothing)
        histogram = np.convolve(seen / seen.sum(), kernel, "valid")
        normal = _normal(centres - mean, own + smoothing)
        shape[:] = -np.log(
            _NORMAL_SHARE + (1 - _NORMAL_SHARE) * (histogram + 1e-4) / (normal + 1e-4)
        )
    return replace(densities, shapes=shapes, limits=limits)


def _normal(offsets: np.ndarray, variance: float) -> np.ndarray:
    return np.exp(-np.minimum(offsets**2 / (2 * variance), 200)) / np.sqrt(2 * np.pi * variance)
