"""The statistics by which feature spaces are compared, before any of them is searched."""

import math
from dataclasses import replace

import numpy as np

from entroseg.compiled.arithmetic import products
from entroseg.features.noise import LAG, autocorrelation, quantile, smoothed_histogram
from entroseg.search.score import SpaceStatistics
from entroseg.search.spaces import Space, Spaces
from entroseg.search.tuning import FAR_CELLS

_SHARE_OF_SIDE = LAG / 256
# Of the histogram, in the image's deviations.
_BIN = 0.02


def measure_space(spaces: Spaces, space: Space, unshaded: Space) -> SpaceStatistics:
    """`unshaded` has the same features, with no field."""
    statistics = SpaceStatistics()
    if space.kind is not None:
        before, after = (each.local_means[0][each.pixels.valid][::3] for each in (unshaded, space))
        statistics = SpaceStatistics(
            polynomial=int(space.kind == "polynomial"),
            median=int(space.kind == "median"),
            shared=int(len(space.fields) > 1),
            saving=_entropy(before) - _entropy(after),
        )
        if space.kind == "median":
            raw, left = (
                each.pixels.values[0][each.pixels.valid][::3] for each in (unshaded, space)
            )
            offsets, depths = after - quantile(after), np.abs(left - quantile(left))
            cubes = offsets * offsets * offsets
            statistics = replace(
                statistics,
                roughness=float(np.mean([_roughness(spaces, space, n) for n in space.fields])),
                skew=float(abs(cubes.sum()) / (np.abs(cubes).sum() + 1e-20)),
                depth=float(quantile(depths, 0.99) / ((raw - left).std() + 1e-20)),
                width=autocorrelation(space.pixels.values[:1], space.pixels.valid, LAG)[0],
            )
    if space.cells:
        cells, means = space.cells, len(space.pixels.values)
        axes, energies = cells.texture.projection[:, means:], cells.sample.descriptors[means:]
        patterns = products(axes, energies)
        statistics = replace(
            statistics,
            texture=1,
            pattern=autocorrelation(patterns, cells.varied * cells.sample.patch_of, FAR_CELLS)[0],
            variety=cells.variety,
        )
    return statistics


def long_range_variance(space: Space) -> float:
    """The share of the variance that pixels far apart have in common, in value or in contrast."""
    if space.kind == "median":  # It removes all long-range variance, so none can be measured.
        return 1.0
    # The lag lies beyond the noise's correlation, but within the width of a brain's tissues.
    reach = LAG * min((space.pixels.method.fuzziness * space.fuzziness_factor) ** 2, 3)
    lag = FAR_CELLS if space.cells else max(round(reach / space.stride), 1)
    regions = space.em.valid * (space.cells.sample.patch_of if space.cells else 1)
    share, variance = autocorrelation(space.em.values, regions, lag)
    if space.cells:
        return share * min(variance, 1)
    contrast = np.abs(space.pixels.values[:1] - space.local_means[:1])
    return min(share * min(variance, 1) + autocorrelation(contrast, regions, lag)[0], 1)


def _entropy(values: np.ndarray) -> float:
    counts, _ = smoothed_histogram(values, _BIN)
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _roughness(spaces: Spaces, space: Space, number: int) -> float:
    """The root of one field's variogram, at 4 pixels or at a 64th of the side if that is more.

    It is measured on the whole image, since patches can miss the steps between large regions.
    """
    field = space.fields[number]
    taken, valid = spaces.overview(number, space.features).taken_out(field)
    reach = max(math.sqrt(valid[0].size) * _SHARE_OF_SIDE, LAG / field.stride)
    lag, total = max(round(reach), 1), 0.0
    for these, those in (np.s_[lag:, :], np.s_[:-lag, :]), (np.s_[:, lag:], np.s_[:, :-lag]):
        both = valid[..., *these] & valid[..., *those]
        squares = ((taken[..., *these] - taken[..., *those]) * both) ** 2
        total += squares.sum(dtype=float) / max(np.count_nonzero(both), 1)
    return math.sqrt(total / 4) * reach / lag
