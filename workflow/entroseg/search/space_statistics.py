"""The statistics by which feature spaces are compared, before any of them is searched."""

import math
from dataclasses import replace

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.search.pairs import LAG
from entroseg.search.score import SpaceStatistics
from entroseg.search.spaces import Space, Spaces

# Long range, in cells of texture.
_FAR_CELLS = 8
_SHARE_OF_SIDE = LAG / 256
# In the image's deviations: the bins of the histogram, and how far it reaches.
_BIN, _REACH = 0.02, 50


def measure_space(spaces: Spaces, space: Space, unshaded: Space) -> SpaceStatistics:
    """`unshaded` has the same features, with no field."""
    statistics = SpaceStatistics()
    if space.kind is not None:
        before, after = (each.local_means[0][each.pixels.valid][::3] for each in (unshaded, space))
        field = unshaded.pixels.values - space.pixels.values
        roughness = _roughness(field, space.pixels.valid, LAG)
        if len(spaces.sample.patches) > 1:  # Patches can miss the steps between large regions.
            roughness = max(roughness, _roughness_of_whole(spaces, space))
        statistics = SpaceStatistics(
            polynomial=int(space.kind == "polynomial"),
            median=int(space.kind == "median"),
            shared=int(len(space.fields) > 1),
            saving=_entropy(before) - _entropy(after),
            roughness=roughness,
            contrast=float(after.std()),
        )
    if space.cells:
        cells, means = space.cells, len(space.pixels.values)
        axes, energies = cells.texture.projection[:, means:], cells.sample.descriptors[means:]
        patterns = np.einsum("fd,dyx->fyx", axes.astype(f32), energies)
        statistics = replace(
            statistics,
            texture=1,
            persistence=_far_correlation(space, cells.em.values),
            pattern=_far_correlation(space, patterns),
            variety=cells.variety,
        )
    return statistics


def long_range_variance(space: Space) -> float:
    """The covariance of pixels far apart, as a share of the image's variance."""
    if space.kind == "median":  # It removes all long-range variance, so none can be measured.
        return 1.0
    # The lag lies beyond the noise's correlation: 4 pixels if it is white, and up to 28.
    reach = LAG * (space.pixels.method.fuzziness * space.fuzziness_factor) ** 2
    lag = _FAR_CELLS if space.cells else max(round(reach / space.stride), 1)
    share, variance = _persistence(space, space.em.values, lag)
    return share * min(variance, 1)


def _entropy(values: np.ndarray) -> float:
    bins = ((values.clip(-_REACH, _REACH) + _REACH) / _BIN).astype(int)
    counts = np.convolve(np.bincount(bins), [1, 4, 6, 4, 1])
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _shifts(lag: int) -> list[tuple[tuple[slice, slice], tuple[slice, slice]]]:
    return [(np.s_[lag:, :], np.s_[:-lag, :]), (np.s_[:, lag:], np.s_[:, :-lag])]


def _roughness(field: np.ndarray, valid: np.ndarray, lag: int) -> float:
    """The root of a field's variogram along its last two axes."""
    total = 0.0
    for these, those in _shifts(lag):
        both = valid[..., *these] & valid[..., *those]
        squares = ((field[..., *these] - field[..., *those]) * both) ** 2
        total += squares.sum(dtype=float) / max(np.count_nonzero(both), 1)
    return float(np.sqrt(total / 4))


def _roughness_of_whole(spaces: Spaces, space: Space) -> float:
    """Over the same share of each image's side as in a picture that is sampled whole."""
    found = []
    for number, field in space.fields.items():
        taken, valid = spaces.overview(number, space.features).taken_out(field)
        reach = math.sqrt(valid[0].size) * _SHARE_OF_SIDE
        lag = max(round(reach), 1)
        found.append(_roughness(taken, valid, lag) * reach / lag)
    return float(np.mean(found))


def _far_correlation(space: Space, values: np.ndarray) -> float:
    """The lesser at two lags, since a regular grid of regions may repeat at one of them."""
    return min(_persistence(space, values, lag)[0] for lag in (_FAR_CELLS, _FAR_CELLS - 3))


def _persistence(space: Space, values: np.ndarray, lag: int) -> tuple[float, float]:
    """The autocorrelation, `lag` apart, of values on the space's grid, and their variance."""
    em, count = space.em, np.count_nonzero(space.em.valid)
    patches = em.valid * (space.cells.sample.patch_of if space.cells else 1)
    means = (values * em.valid).sum(axis=(1, 2), dtype=float, keepdims=True) / count
    centred = (values - means.astype(f32)) * em.valid
    variance, products, pairs = (centred * centred).sum(dtype=float) / count, 0.0, 0
    for these, those in _shifts(lag):
        together = (patches[these] == patches[those]) & em.valid[these]
        if not together.any():  # The image is too narrow to tell.
            return 0.0, float(variance)
        products += (centred[:, *these] * centred[:, *those] * together).sum(dtype=float)
        pairs += int(np.count_nonzero(together))
    return max(products / pairs / (variance + 1e-12), 0), float(variance)
