"""The feature spaces in which classes are sought: plain, under a bias field, and with texture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from entroseg.compiled.arithmetic import f32, flat
from entroseg.features.bands import (
    Features,
    choose_features,
    coarse_bands,
    independent_bands,
    log_floor,
    wants_logarithms,
)
from entroseg.features.bias_field import Kind
from entroseg.features.noise import least_variance, noise_correlation, without_spikes
from entroseg.features.slow_axes import covariance
from entroseg.features.texture import STEADY, Texture, fit_texture, is_flat
from entroseg.local.smoothing import local_mean
from entroseg.measure.cooccurrence import unlike_neighbours
from entroseg.mixture.em import EM, Method, Partition
from entroseg.mixture.kmeans import kmeans
from entroseg.prediction.bias_correction import BiasField, Overview
from entroseg.sampling.cells import CellSample, sample_cells
from entroseg.sampling.patches import Patch, PatchMosaic
from entroseg.search.tuning import FAINT_COLOUR, FEATURES, LEAST_PATTERN, POOLING, Tuning
from entroseg.source import Source, Window

# It smooths by 1.6 pixels.
_NEAR = (1, 1, 1, 1, 1)
# Neighbours that typically differ by less, in the image's deviations, need no smoothing.
_CLEAN = 0.012


@dataclass(frozen=True, eq=False)
class Cells:
    """The sample's texture features, on cells."""

    texture: Texture
    em: EM
    sample: CellSample
    varied: np.ndarray
    """The cells that count and are not flat."""
    variety: float
    """The variance of the fourth feature, over that within one texture."""
    second_differences: Callable[[], np.ndarray]
    """`Texture.second_differences` at the sample's pixels, which only a chosen space needs."""


@dataclass(frozen=True, eq=False)
class Space:
    """One way to describe the sample's pixels."""

    features: Features
    pixels: EM
    first_band: np.ndarray
    """What orders the labels."""
    stride: int
    beta_factor: float
    fuzziness_factor: float
    """These three carry lengths, beta and lambda from the sample to the image's own grid."""
    kind: Kind | None = None
    fields: dict[int, BiasField] = field(default_factory=dict)
    """Each image's bias field, by its place in the batch."""
    taken: np.ndarray | None = None
    """What the fields take from the first feature."""
    cells: Cells | None = None

    @property
    def em(self) -> EM:
        """The one that the search drives."""
        return self.cells.em if self.cells else self.pixels

    @cached_property
    def local_means(self) -> np.ndarray:
        return local_mean(self.pixels.values, self.pixels.valid, _NEAR, self.pixels.axis_weights)

    def pixel_labels(self, partition: Partition) -> np.ndarray:
        if self.cells is None:
            return partition.labels
        return partition.labels.ravel()[self.cells.sample.cell_of] * self.pixels.valid

    @property
    def is_featureless(self) -> bool:
        """Whether most neighbours are so alike that only edges would pass for texture."""
        first = self.pixels.values[0][self.pixels.valid]
        return bool(4 * np.count_nonzero(np.abs(np.diff(first)) > LEAST_PATTERN) < len(first))

    def suitable_beta(self, partition: Partition, tuning: Tuning) -> float:
        """Beta grows with the share of borders that smoothing removes, and with the regions' width.

        So it is low on an image with no noise, and on one with thin regions that it would erase.
        """
        em = self.em
        smoothed, unsmoothed = map(unlike_neighbours, em.with_and_without_prior(partition))
        borders = smoothed + 1
        width = self.beta_factor * np.count_nonzero(em.valid) / borders / em.method.fuzziness
        beta = tuning.beta_slope * (unsmoothed / borders - 1) * width**2
        return float(np.clip(beta, 0, tuning.beta))

    def leaves(self, count: int) -> np.ndarray:
        """Many small classes, by k-means on the local means and the local spread."""
        values, valid, grid = self.em.values, self.em.valid, self.em.axis_weights
        if self.cells:
            return kmeans(local_mean(values, valid, STEADY, grid), valid, count)
        first = values[0][valid]
        if 2 * np.count_nonzero(np.abs(np.diff(first)) > _CLEAN) < len(first):
            return kmeans(values, valid, count)
        means = self.local_means
        residual = np.abs(values[:1] - means[:1])
        noise = f32((residual[0][valid] ** 2).mean())
        spread = np.log(local_mean(residual, valid, _NEAR, grid) ** 2 / noise + f32(1e-6))
        # The logarithm of the local variance is weighted by what the local means leave unexplained.
        return kmeans(np.concatenate([means, spread * noise]), valid, count)


class Spaces:
    """Makes the spaces of one sample."""

    def __init__(
        self, sample: PatchMosaic, sources: Sequence[Source], scale: str, tuning: Tuning
    ) -> None:
        self.sample, self._sources, self.tuning = sample, sources, tuning
        self._inliers = without_spikes(sample.pixels, sample.valid)
        if not independent_bands(sample.pixels, self._inliers):  # The outliers are all there is.
            self._inliers = sample.valid
        self._floor = None if scale == "linear" else self._log_floor(scale)
        self._coarse = coarse_bands(*sample.strips)
        self._overviews: dict[tuple[int, Features], Overview] = {}
        self.plain = self._of_features(tuning.whitening)
        """The bands' slowest axes."""

    def _log_floor(self, scale: str) -> np.ndarray | None:
        floor = log_floor(self.sample.pixels, self._inliers)
        wanted = wants_logarithms(scale, floor, self._some_pixels, self.sample.strips)
        return floor if wanted else None

    @cached_property
    def _some_pixels(self) -> np.ndarray:
        return flat(self.sample.pixels).take(np.flatnonzero(self._inliers)[::7], axis=1)

    @cached_property
    def principal(self) -> Space:
        """The bands' principal axes, in which faint colour counts for little beside brightness."""
        if len(self.plain.features.bands) == 1:
            return self.plain
        space = self._of_features(0.0)
        least = space.pixels.least_variance.copy()
        least[1:] = np.maximum(least[1:], FAINT_COLOUR * least[0])
        return replace(space, pixels=replace(space.pixels, least_variance=least))

    def _of_features(self, whitening: float) -> Space:
        sample, tuning, inliers = self.sample, self.tuning, self._inliers
        features = choose_features(
            sample.pixels, inliers, self._floor, whitening, FEATURES, self._coarse
        )
        values = features.of(sample.pixels, inliers)
        correlation = unstrided = noise_correlation(values[0], inliers)
        if sample.stride > 1:
            unstrided = noise_correlation(features.of(*sample.strips)[0], sample.strips[1])
        rounding = features.rounding_variance(self._some_pixels)
        # In colour it is a whole level, since JPEG leaves flat blocks that differ by one.
        rounding[1:] *= 12
        least = np.maximum(least_variance(values, inliers), rounding)
        fuzziness = correlation**tuning.fuzziness_power
        method = Method(tuning.beta, fuzziness, mixing=tuning.mixing, partial_volume=1.0)
        return Space(
            features,
            EM(values, inliers, sample.spacing, least, method),
            features.first_band(sample.pixels),
            sample.stride,
            # Regions of one width have half as much border again in a volume as in a plane.
            beta_factor=2 / max(sum(sample.weights), 2),
            fuzziness_factor=(unstrided / correlation) ** tuning.fuzziness_power,
        )

    def shaded(self, space: Space, kind: Kind) -> Space:
        """Under a first guess of each image's field, which needs no classes."""
        numbers = sorted({patch.source for patch in self.sample.patches})
        fields = {n: self.overview(n, space.features).start(kind) for n in numbers}
        return self.under(replace(space, kind=kind), fields)

    def overview(self, number: int, features: Features) -> Overview:
        if (number, features) not in self._overviews:
            self._overviews[number, features] = Overview(self._sources[number], features)
        return self._overviews[number, features]

    def under(self, space: Space, fields: dict[int, BiasField]) -> Space:
        space, sample = replace(space, fields=fields), self.sample
        parts = [self._values(space, patch, sample.sites(patch)) for patch in sample.patches]
        values = sample.mosaic(parts) * self._inliers
        taken = space.pixels.values[:1] - values[:1]
        taken = taken if space.taken is None else taken + space.taken
        return replace(space, pixels=replace(space.pixels, values=values), taken=taken)

    def textured(self, space: Space) -> Space:
        """With the slowest directions of the texture descriptors as the features of cells."""
        sample, intensity, tuning = self.sample, self._intensity(space), self.tuning

        def values_of(patch: Patch) -> np.ndarray:
            return self._values(space, patch, (slice(0, None),) * 3)

        cells = sample_cells(sample, values_of, intensity)
        # A flat area has no texture, and would pass for the most distinct one.
        varied = cells.valid & ~is_flat(cells.descriptors[len(intensity) :])
        varied = varied if varied.any() else cells.valid
        texture, noise = fit_texture(cells.descriptors, varied, intensity, cells.directions)
        values = texture.projected(cells.descriptors) * cells.valid
        method = Method(tuning.beta, tuning.texture_fuzziness, pooling=POOLING)
        em = EM(values, cells.valid, None, noise / 1000, method)

        @cache
        def second_differences() -> np.ndarray:
            return sample.mosaic(
                [
                    texture.second_differences(values_of(p), p.valid)[:, *sample.sites(p)]
                    for p in sample.patches
                ]
            )

        variety = float(values[3][varied].var() / noise[3])
        return replace(space, cells=Cells(texture, em, cells, varied, variety, second_differences))

    def _values(self, space: Space, patch: Patch, sites: Window) -> np.ndarray:
        values = space.features.of(patch.pixels[:, *sites], patch.valid[sites])
        if space.kind is None:
            return values
        spans = [range(w.start, w.stop)[part] for w, part in zip(patch.window, sites, strict=True)]
        window = tuple(slice(span.start, span.stop, span.step) for span in spans)
        return space.fields[patch.source].correct(values, window)

    def _intensity(self, space: Space) -> np.ndarray:
        """The features' weights in the bands' first principal component, where detail lies."""
        if len(space.pixels.values) == 1:
            return np.ones(1)
        both = np.concatenate([self.principal.pixels.values[:1], space.pixels.values])
        products = covariance(flat(both))
        return products[0, 1:] / (products.diagonal()[1:] + 1e-12)
