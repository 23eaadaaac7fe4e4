"""The feature spaces in which classes are sought: plain, under a bias field, and with texture."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.errors import InputError
from entroseg.fitting.bias_correction import Overview, correct_window
from entroseg.fitting.cell_sample import sample_cells
from entroseg.fitting.sample import Patch, Sample
from entroseg.local.smoothing import local_mean
from entroseg.models.bias_field import Kind
from entroseg.models.features import (
    Features,
    choose_features,
    independent_bands,
    log_floor,
    log_saving,
)
from entroseg.models.noise import least_variance, noise_correlation, without_spikes
from entroseg.models.slow_axes import covariance
from entroseg.models.texture import WIDE, Texture, fit_texture
from entroseg.selection.criterion import Design
from entroseg.selection.em import EM, Method, Partition
from entroseg.selection.kmeans import kmeans
from entroseg.selection.pairs import LAG
from entroseg.selection.tuning import Tuning
from entroseg.source import Source, Window

_FEATURES = 4
# Nats per value that logarithms must save. Speckle of 4 looks saves 0.04.
_LOG_MARGIN = 0.012
_ZEROS = 0.1
# These smooth by 1.6 pixels.
_NEAR = (1, 1, 1, 1, 1)
# Neighbours that typically differ by less, in the image's deviations, need no smoothing.
_CLEAN = 0.012


@dataclass(frozen=True, eq=False)
class Space:
    """One way to describe the sample's pixels."""

    features: Features
    pixels: EM
    first_band: np.ndarray
    """What orders the labels."""
    beta_factor: float
    fuzziness_factor: float
    """These two carry beta and lambda from the sample to the image's own grid."""
    design: Design
    kind: Kind | None = None
    fields: dict[int, np.ndarray] = field(default_factory=dict)
    """Each image's bias field, by its place in the batch."""
    texture: Texture | None = None
    cells: EM | None = None
    cell_of: np.ndarray | None = None
    """For each of the sample's pixels, the flat index of its cell."""

    @property
    def em(self) -> EM:
        """The one that the search drives."""
        return self.cells or self.pixels

    def pixel_labels(self, partition: Partition) -> np.ndarray:
        if self.cell_of is None:
            return partition.labels
        return partition.labels.ravel()[self.cell_of] * self.pixels.valid

    def leaves(self, count: int) -> np.ndarray:
        """Many small classes, by k-means on the local means and the local spread."""
        values, valid, grid = self.em.values, self.em.valid, self.em.axis_weights
        if self.cells:
            return kmeans(local_mean(values, valid, WIDE, grid), valid, count)
        first = values[0][valid]
        if len(first) < 2 or np.median(np.abs(first[1::5] - first[:-1:5])) <= _CLEAN:
            return kmeans(values, valid, count)
        means = local_mean(values, valid, _NEAR, grid)
        residual = np.abs(values[:1] - means[:1])
        noise = f32((residual[0][valid] ** 2).mean())
        spread = np.log(local_mean(residual, valid, WIDE, grid) / np.sqrt(noise) + f32(1e-3))
        # Spread matters as far as the means leave the image unexplained.
        return kmeans(np.concatenate([means, spread * noise]), valid, count)


class Spaces:
    """Makes the spaces of one sample."""

    def __init__(self, sample: Sample, sources: Sequence[Source], tuning: Tuning) -> None:
        self.sample, self._sources, self.tuning = sample, sources, tuning
        self._inliers = without_spikes(sample.pixels, sample.valid)
        if not independent_bands(sample.pixels, self._inliers):  # The outliers are all there is.
            self._inliers = sample.valid
        self._floor = log_floor(sample.pixels, self._inliers)
        self._overviews: dict[tuple[int, Features], Overview] = {}

    def scales(self, choice: str) -> list[bool]:
        """Whether to take logarithms: the likelier answer, and the other if it is in doubt."""
        if choice == "log" and self._floor is None:
            raise InputError(
                "`scale` is log, but the image has negative values. Is it in decibels?"
            )
        if choice != "auto" or self._floor is None:
            return [choice == "log"]
        # The logarithm would make a class of the zeros, which are only the end of the range.
        if (self.sample.pixels[:, self._inliers][:, ::7] <= 0).mean() > _ZEROS:
            return [False]
        saving = log_saving(*self.sample.strips, self._floor)
        likelier = saving > _LOG_MARGIN
        return [likelier, not likelier] if abs(saving - _LOG_MARGIN) < _LOG_MARGIN else [likelier]

    def plain(self, logarithms: bool, other_scale: bool = False) -> Space:
        sample, tuning, inliers = self.sample, self.tuning, self._inliers
        floor = self._floor if logarithms else None
        features = choose_features(sample.pixels, inliers, floor, tuning.whitening, _FEATURES)
        values = features.of(sample.pixels, inliers)
        correlation = unstrided = noise_correlation(values[0], inliers)
        if sample.stride > 1:
            unstrided = noise_correlation(features.of(*sample.strips)[0], sample.strips[1])
        fuzziness = correlation**tuning.fuzziness_power
        method = Method(tuning.beta, fuzziness, mixing=tuning.mixing, partial_volume=True)
        return Space(
            features,
            EM(values, inliers, sample.spacing, least_variance(values, inliers), method),
            features.first_band(sample.pixels),
            # Regions of one width have half as much border again in a volume as in a plane.
            beta_factor=2 / max(sum(sample.weights), 2),
            fuzziness_factor=(unstrided / correlation) ** tuning.fuzziness_power,
            design=Design(other_scale=int(other_scale)),
        )

    def shaded(self, plain: Space, kind: Kind) -> Space:
        """Under a first guess of each image's field, which needs no classes."""
        numbers = sorted({patch.source for patch in self.sample.patches})
        fields = {n: self.overview(n, plain.features).start(kind) for n in numbers}
        space = self.under(replace(plain, kind=kind), fields)
        design = replace(
            plain.design,
            **{kind: 1},
            roughness=_roughness(plain.pixels.values - space.pixels.values, self._inliers),
            skewness=_skewness(space.pixels.values[0][self._inliers]) * (kind == "median"),
            fields=len(numbers),
        )
        return replace(space, design=design)

    def overview(self, number: int, features: Features) -> Overview:
        if (number, features) not in self._overviews:
            self._overviews[number, features] = Overview(self._sources[number], features)
        return self._overviews[number, features]

    def under(self, space: Space, fields: dict[int, np.ndarray]) -> Space:
        space, sample = replace(space, fields=fields), self.sample
        parts = [self._values(space, patch, sample.sites(patch)) for patch in sample.patches]
        values = sample.mosaic(parts) * self._inliers
        return replace(space, pixels=replace(space.pixels, values=values))

    def textured(self, space: Space) -> Space:
        """With the slowest directions of the texture descriptors as the features of cells."""
        everything = (slice(0, None),) * 3
        intensity, tuning = self._intensity(space), self.tuning
        cells = sample_cells(self.sample, lambda p: self._values(space, p, everything), intensity)
        texture, noise = fit_texture(cells.descriptors, cells.valid, intensity, cells.directions)
        values = texture.projected(cells.descriptors) * cells.valid
        method = Method(
            tuning.texture_beta, tuning.texture_fuzziness, pooling=tuning.texture_pooling
        )
        return replace(
            space,
            design=replace(space.design, texture=1, directions=len(cells.directions)),
            texture=texture,
            cells=EM(values, cells.valid, None, noise / 1000, method),
            cell_of=cells.cell_of,
        )

    def _values(self, space: Space, patch: Patch, sites: Window) -> np.ndarray:
        values = space.features.of(patch.pixels[:, *sites], patch.valid[sites])
        if space.kind is None:
            return values
        spans = [range(w.start, w.stop)[part] for w, part in zip(patch.window, sites, strict=True)]
        window = tuple(slice(span.start, span.stop, span.step) for span in spans)
        shape = self._sources[patch.source].shape
        return correct_window(values, space.fields[patch.source], space.kind, window, shape)

    def _intensity(self, space: Space) -> np.ndarray:
        """The features' weights in the bands' first principal component, where detail lies."""
        if len(space.pixels.values) == 1:
            return np.ones(1)
        pixels, floor = (
            self.sample.pixels,
            None if space.features.log_floor is None else self._floor,
        )
        principal = choose_features(pixels, self._inliers, floor, 0.0, 1)
        both = np.concatenate([principal.of(pixels, self._inliers), space.pixels.values])
        products = covariance(both.reshape(len(both), -1))
        return products[0, 1:] / (products.diagonal()[1:] + 1e-12)


def _skewness(values: np.ndarray) -> float:
    centred = values.astype(float) - values.mean(dtype=float)
    squares = centred * centred
    return float(abs((squares * centred).mean()) / (squares.mean() ** 1.5 + 1e-30))


def _roughness(field: np.ndarray, valid: np.ndarray) -> float:
    """The root of a field's variogram, a few pixels apart. One that mimics regions has steps."""
    total = 0.0
    for these, those in ((np.s_[LAG:, :], np.s_[:-LAG, :]), (np.s_[:, LAG:], np.s_[:, :-LAG])):
        both = valid[these] & valid[those]
        squares = ((field[:, *these] - field[:, *those]) * both) ** 2
        total += squares.sum(dtype=float) / max(np.count_nonzero(both), 1)
    return float(np.sqrt(total / 4))
