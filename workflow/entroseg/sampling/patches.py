"""The pixels on which a model is fitted: patches of one image or many, laid out as one picture.

A picture of up to 16 times the budget is taken whole, at a stride. A larger one, a batch, or one
too fine for its stride gives squares. A volume gives squares of slices, so the search always works
in two dimensions.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from entroseg.errors import InputError
from entroseg.features.noise import LAG, autocorrelation, noise_correlation
from entroseg.models.potts import relative_weights
from entroseg.sampling.strata import Strata
from entroseg.source import Source, Window, as_volume, volume_shape, whole

SAMPLE_PIXELS = 320 * 320
# With hundreds of bands, fewer pixels keep the fit within a small memory budget.
_SAMPLE_VALUES = 1 << 23
_GREATEST_STRIDE = 4
_SIDE = 64
# The slices on each side that a patch of a volume brings along, for its texture.
_SLAB = 6
# White noise has a correlation of 1, which the borders of small regions raise nearly to this.
_WHITE = 1.5
# Where neighbouring samples correlate less, the stride is too wide for the noise or the detail.
_SMOOTH = 2 / 3
# Where samples two lags apart correlate less, no region is wide enough for the search to see.
_FINE = 0.05
# Patches start on multiples of this, with as much between them: they share no coarse block.
_GAP = 4


@dataclass(frozen=True, eq=False)
class Patch:
    source: int
    """The image's place in the batch."""
    window: Window
    """(z, y, x), in the image."""
    pixels: np.ndarray
    valid: np.ndarray
    layer: int
    """The slice of the window that is sampled."""


@dataclass(frozen=True, eq=False)
class PatchMosaic:
    patches: list[Patch]
    weights: tuple[float, ...]
    """Of z, y and x."""
    stride: int
    across: int
    """The axis that the slices run across."""

    @property
    def spacing(self) -> tuple[float, ...]:
        """Along the two axes of the picture."""
        return tuple(1 / (w or 1) for axis, w in enumerate(self.weights) if axis != self.across)

    def sites(self, patch: Patch, stride: int | None = None) -> Window:
        """The sampled pixels of a patch's window."""
        spaced = slice(0, None, stride or self.stride)
        layer = slice(patch.layer, patch.layer + 1)
        return tuple(layer if axis == self.across else spaced for axis in range(3))

    def mosaic(self, volumes: Sequence[np.ndarray]) -> np.ndarray:
        """Lay (..., z, y, x) arrays of one slice side by side, with zeros between them."""
        planes = [volume.squeeze(self.across - 3) for volume in volumes]
        lefts = np.cumsum(
            [0, *(plane.shape[-1] + -plane.shape[-1] % _GAP + _GAP for plane in planes)]
        )
        shape = max(plane.shape[-2] for plane in planes), lefts[-2] + planes[-1].shape[-1]
        picture = np.zeros((*planes[0].shape[:-2], *shape), np.result_type(*planes))
        for left, plane in zip(lefts, planes, strict=False):
            picture[..., : plane.shape[-2], left : left + plane.shape[-1]] = plane
        return picture

    @cached_property
    def pixels(self) -> np.ndarray:
        """float64 (bands, y, x), and 0 where they do not count."""
        return self.mosaic([p.pixels[:, *self.sites(p)] for p in self.patches]).astype(float)

    @cached_property
    def valid(self) -> np.ndarray:
        return self.mosaic([patch.valid[self.sites(patch)] for patch in self.patches])

    @cached_property
    def strips(self) -> tuple[np.ndarray, np.ndarray]:
        """Some rows with no stride, eight at a time, and where they count: they show the noise."""
        pixels = self.mosaic([p.pixels[:, *self.sites(p, 1)] for p in self.patches])
        valid = self.mosaic([patch.valid[self.sites(patch, 1)] for patch in self.patches])
        rows = np.arange(len(valid)) // 8 % self.stride**2 == 0
        return pixels[:, rows], valid[rows]

    @cached_property
    def is_smooth(self) -> bool:
        return autocorrelation(self.pixels[:1], self.valid, 1)[0] > _SMOOTH

    @property
    def has_white_noise(self) -> bool:
        """If so, a stride would only narrow the regions, and throw their evidence away."""
        pixels, valid = self.strips
        return noise_correlation(pixels[0].astype(float), valid) < _WHITE

    @property
    def is_too_wide(self) -> bool:
        """Whether the stride passes over white noise, or makes smooth grains look like noise."""
        if self.stride == 1:
            return False
        if not self.is_smooth and self.has_white_noise:
            return True
        is_fine = autocorrelation(self.pixels[:1], self.valid, 2 * LAG)[0] < _FINE
        return is_fine and replace(self, stride=2).is_smooth


def sample_patches(sources: Sequence[Source]) -> PatchMosaic:
    shape = volume_shape(sources[0].shape)
    weights = relative_weights(sources[0].spacing, sources[0].shape)
    across, bands = _across(weights, shape), sources[0].n_bands
    flat = shape[across] == 1
    budget = min(SAMPLE_PIXELS, _SAMPLE_VALUES // (bands * (1 if flat else _SLAB)))

    def sample_of(windows: Sequence[tuple[int, Window]], stride: int) -> PatchMosaic:
        patches = list(_read(sources, windows, across, round(_SLAB * weights[across])))
        if not patches:
            raise InputError("No pixel counts: each is masked, nodata or not finite.")
        return PatchMosaic(patches, weights, stride, across)

    pixels = sum(math.prod(source.shape) for source in sources)
    if pixels <= min(budget * (_GREATEST_STRIDE**2 if flat else 1), 2 * _SAMPLE_VALUES // bands):
        sample = sample_of(list(_slices(sources, across)), 1)
        areas = [patch.valid.size // patch.valid.shape[across] for patch in sample.patches]
        strided = replace(sample, stride=math.ceil(math.sqrt(max(areas) / budget)))
        strided = _thinned(strided, sum(areas), budget) if flat else strided
        strided = sample if strided.is_too_wide else strided
        if sum(areas) <= budget * strided.stride**2 and strided.valid.any():
            return strided
    strata = Strata(sources)
    sample = sample_of(strata.windows(_SIDE, across, budget), 1)
    if not flat or sample.has_white_noise:
        return sample
    wide = sample_of(strata.windows(2 * _SIDE, across, 4 * budget), 2)
    return wide if wide.valid.sum() > sample.valid.sum() / 2 and not wide.is_too_wide else sample


def _thinned(sample: PatchMosaic, pixels: int, budget: int) -> PatchMosaic:
    """At the widest stride that leaves a quarter of the budget, if the image is smooth at it."""
    stride = min(math.isqrt(4 * pixels // budget), _GREATEST_STRIDE)
    if stride <= sample.stride:
        return sample
    wide = replace(sample, stride=stride)
    return wide if wide.is_smooth and not wide.is_too_wide else sample


def _across(weights: Sequence[float], shape: Sequence[int]) -> int:
    """The axis that slices run across: the coarsest or, among equals, the shortest."""
    return min(range(3), key=lambda axis: (shape[axis] > 1, round(weights[axis], 2), shape[axis]))


def _slices(sources: Sequence[Source], across: int) -> Iterator[tuple[int, Window]]:
    for number, source in enumerate(sources):
        window = list(whole(volume_shape(source.shape)))
        for layer in range(window[across].stop):
            window[across] = slice(layer, layer + 1)
            yield number, tuple(window)


def _read(
    sources: Sequence[Source], windows: Sequence[tuple[int, Window]], across: int, slab: int
) -> Iterator[Patch]:
    """Each window with the slices around it, cropped to the pixels that count."""
    for number, window in windows:
        source, parts, middle = sources[number], list(window), window[across].start
        depth = volume_shape(source.shape)[across]
        first = max(min(middle - slab, depth - 2 * slab), 0)
        parts[across] = slice(first, min(first + max(2 * slab, 1), depth))
        pixels, valid = source.read(tuple(parts[-len(source.shape) :]))
        pixels, layer = as_volume(pixels, 1), middle - parts[across].start
        if valid is None:
            yield Patch(number, tuple(parts), pixels, np.ones(pixels.shape[1:], bool), layer)
        elif (seen := as_volume(valid).take([layer], across)).any():
            box = list(_bounds(seen))
            box[across] = slice(0, pixels.shape[1 + across])
            moved = (
                slice(p.start + b.start, p.start + b.stop) for p, b in zip(parts, box, strict=True)
            )
            valid = np.ascontiguousarray(as_volume(valid)[*box])
            yield Patch(number, tuple(moved), np.where(valid, pixels[:, *box], 0), valid, layer)


def _bounds(valid: np.ndarray) -> Window:
    axes = range(valid.ndim)
    present = [np.flatnonzero(valid.any(axis=tuple(a for a in axes if a != axis))) for axis in axes]
    return tuple(slice(int(at[0]), int(at[-1]) + 1) for at in present)
