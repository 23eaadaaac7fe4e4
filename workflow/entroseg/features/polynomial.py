"""Polynomial fields on a grid of cells, and the first guess of one, which needs no classes."""

import math
from functools import lru_cache
from itertools import product

import numpy as np

from entroseg.compiled.arithmetic import f32, flat
from entroseg.features.noise import autocorrelation, quantile, smoothed_histogram
from entroseg.local.smoothing import smoothed

_START_DEGREE = 2
_GAIN_LIMITS = (0.4, 2.5)
# Regions are many if cells this share of the side apart have no more than that in common.
_APART, _UNRELATED = 1 / 16, 0.1
# Of the histogram, in the image's deviations.
_BIN = 0.03
_STEPS = 8


def gain_of(offsets: np.ndarray, coupling: float) -> np.ndarray:
    return np.clip(1 + coupling * offsets, *_GAIN_LIMITS)


def first_guess(medians: np.ndarray) -> tuple[np.ndarray, float]:
    """From the cells' (features, z, y, x) medians: offsets with a mean of 0, and their coupling."""
    known, basis = np.isfinite(medians).all(axis=0), polynomials(medians.shape[1:], _START_DEGREE)
    values = np.where(known, medians, 0)
    offsets = fitted(basis, flat(basis), flat(values), known.ravel())
    if not _averages_out(values - offsets, known):
        offsets = _integrated_slopes(medians)
    if not known.any():
        return offsets, 0.0
    offsets -= offsets[:, known].mean(axis=1)[:, None, None, None]
    offsets[0], coupling = _sharpened(values[0], offsets[0], known, basis[1:])
    return offsets, coupling


def _averages_out(residuals: np.ndarray, known: np.ndarray) -> bool:
    """Whether the regions are so many that they do not bend a fit through the values."""
    depth, height, width = known.shape
    slices = (known * np.arange(1, depth + 1)[:, None, None]).reshape(-1, width)
    lag = math.ceil(min(height, width) * _APART)
    return autocorrelation(residuals.reshape(-1, *slices.shape), slices, lag)[0] < _UNRELATED


def _sharpened(
    values: np.ndarray, offsets: np.ndarray, known: np.ndarray, basis: np.ndarray
) -> tuple[np.ndarray, float]:
    """The nearby field that leaves the histogram of least entropy, by Fisher scoring."""
    basis = basis - basis[:, known].mean(axis=1)[:, None, None, None]
    seen, design, coupling = values[known], basis[:, known], 0.0
    inverse = np.linalg.pinv(np.einsum("an,bn->ab", design, design), hermitian=True)
    # The gain is at most that of pure multiplication, with the darkest cells at 0.
    most = 1 / max(-float(quantile(seen - offsets[known], 0.02)), 1)
    for _ in range(_STEPS):
        own = offsets[known]
        level = (seen - own) / gain_of(own, coupling)
        counts, bins = smoothed_histogram(level, _BIN)
        slopes = -np.gradient(np.log(counts + 1), _BIN)[bins]
        step = inverse @ np.einsum("an,n->a", design, slopes) / ((slopes**2).mean() + 1)
        offsets = offsets + np.einsum("a,azyx->zyx", step, basis)
        levers = own * (slopes * level - 1)
        coupling = float(np.clip(coupling + levers.sum() / ((levers**2).sum() + 1), 0, most))
    return offsets, coupling


def _integrated_slopes(medians: np.ndarray) -> np.ndarray:
    """The polynomial whose slopes match the image's, leaving out the steps where classes meet."""
    shape = medians.shape[1:]
    axes = [axis for axis in (1, 2, 3) if medians.shape[axis] > 2]

    def slopes(planes: np.ndarray) -> np.ndarray:
        return np.stack([np.gradient(planes, axis=axis) for axis in axes], axis=1)

    offsets = np.zeros(medians.shape)
    if not axes or not (known := np.isfinite(seen := slopes(medians)).all(axis=(0, 1))).any():
        return offsets
    basis = polynomials(shape, _START_DEGREE)[1:]
    design, seen = flat(slopes(basis)), np.where(known, seen, 0)
    for _ in range(4):
        left = ((seen - slopes(offsets)) * known).reshape(-1, *shape).astype(f32)
        edges = (smoothed(left, [1], [float(n > 1) for n in shape]).astype(float) ** 2).sum(axis=0)
        weights = known / (1 + (edges / (3 * quantile(edges[known], 0.4) + 1e-12)) ** 2)
        offsets = fitted(basis, design, flat(seen), np.tile(weights.ravel(), len(axes)))
    return offsets


@lru_cache(4)
def polynomials(shape: tuple[int, ...], degree: int) -> np.ndarray:
    """Products of Legendre polynomials on the grid, up to a total degree; the constant is first."""
    along = [
        np.polynomial.legendre.legvander(np.linspace(-1, 1, length), min(degree, length // 3)).T
        for length in shape
    ]
    powers = [p for p in product(*(range(len(axis)) for axis in along)) if sum(p) <= degree]
    return np.stack(
        [along[0][z][:, None, None] * along[1][y][:, None] * along[2][x] for z, y, x in powers]
    )


def fitted(
    basis: np.ndarray, design: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The sums of `basis` whose `design` rows match each target, by weighted least squares."""
    weighted = design * weights
    normal = np.einsum("an,bn->ab", weighted, design)
    normal += np.eye(len(normal)) * (1e-5 * normal.diagonal().mean() + 1e-30)
    coefficients = np.linalg.solve(normal, np.einsum("an,fn->af", weighted, targets))
    return np.einsum("af,azyx->fzyx", coefficients, basis)
