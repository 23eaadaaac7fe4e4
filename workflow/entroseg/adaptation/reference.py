"""What a model remembers of its training images, and the choice of another image's exposure."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from entroseg.adaptation.blocks import Blocks
from entroseg.adaptation.divergence import CrossEntropy, Mixture, descriptors, entropy, log_volume
from entroseg.adaptation.exposure import Exposure
from entroseg.adaptation.support import Support
from entroseg.compiled.arithmetic import flat
from entroseg.features.arrays import Array
from entroseg.features.bands import Features, choose_features, log_floor
from entroseg.memo import remembered
from entroseg.source import Window

MOST_IMAGES = 8
_FEATURES = 4
# One account of an image is clearly better than another if it leaves this part of its divergence.
_CLEARLY = 0.5
# An exposure that leaves more nats explains nothing.
_MOST_LEFT = 3.0
# A match that leaves more nats is fitted again to the shares that the image seems to have. A refit
# can explain much away, so it is evidence for adapting only if the new shares cost less than that.
_LOOSE, _REFINEMENTS = 0.5, 4


@dataclass(frozen=True, eq=False)
class TrainingImage:
    """All but the first three describe it under its exposure."""

    identity: str
    pattern: str
    exposure: Exposure
    quantiles: Array
    mixture: Mixture
    means: Array
    variances: Array
    """Those two are of each component's pixels, as (components, bands)."""
    is_whole: bool = True
    """Whether all of it is taken as known. Of one that corrected the model, only the paint is."""

    @classmethod
    def of(cls, blocks: Blocks, exposure: Exposure, features: Features) -> Self:
        pixels = exposure.applied(blocks.pixels)
        mixture = Mixture.of(points := descriptors(features, pixels))
        centre = pixels.mean(axis=(1, 2), keepdims=True)
        powers = np.vstack([(pixels - centre).mean(axis=2), ((pixels - centre) ** 2).mean(axis=2)])
        means, squares = np.split(mixture.averages(points, powers), 2, axis=1)
        quantiles, variances = exposure.applied(blocks.quantiles), (squares - means**2).clip(0)
        return cls(
            blocks.identity,
            blocks.pattern,
            exposure,
            quantiles,
            mixture,
            means + centre.ravel(),
            variances,
        )


class Choice(NamedTuple):
    exposure: Exposure
    divergence: float
    """From the training images, in nats, with any mix of their covers allowed."""
    mix: float
    """The nats that are added if the mix must be theirs."""

    @classmethod
    def of(cls, exposure: Exposure, found: CrossEntropy) -> Self:
        return cls(exposure, found.free, found.fixed - found.free)


@dataclass(frozen=True, eq=False)
class Reference:
    images: tuple[TrainingImage, ...]
    features: Features
    """The principal components of the first images, in which blocks and support lie."""
    support: Support
    pixel_size: float | None = None
    """Along the finest axis: in metres if `in_metres`, and otherwise in an unknown unit."""
    in_metres: bool = False

    @classmethod
    @remembered
    def of(cls, samples: Sequence[tuple[Blocks, Exposure]], logarithms: bool) -> Self:
        adapted = [exposure.applied(blocks.pixels) for blocks, exposure in samples]
        pooled = np.concatenate([pixels[:, :, :1] for pixels in adapted], axis=1)
        everywhere = np.ones(pooled.shape[1:], bool)
        floor = log_floor(pooled, everywhere) if logarithms else None
        features = choose_features(pooled, everywhere, floor, 0.0, _FEATURES)
        return cls(
            tuple(TrainingImage.of(*sample, features) for sample in samples),
            features,
            Support.of(features.of(flat(pooled), None)),
        )

    def with_image(self, blocks: Blocks, exposure: Exposure) -> Self:
        """With one more training image, which takes the place of the last if there are many."""
        if self.known(blocks) or not blocks.is_enough:
            return self
        new = replace(TrainingImage.of(blocks, exposure, self.features), is_whole=False)
        return replace(self, images=(*self.images[: MOST_IMAGES - 1], new))

    def with_values(self, pixels: np.ndarray) -> Self:
        """With these (bands, N) values inside its support, however rare they are in the images."""
        values = self.features.of(pixels, None)
        values = np.ascontiguousarray(values[:, self.support.excludes(values)])
        return replace(self, support=self.support + Support.of(values)) if values.size else self

    def excludes(
        self, pixels: np.ndarray, valid: np.ndarray | None, part: Window = ()
    ) -> np.ndarray:
        """Where these (bands, *shape) pixels, or a part of them, lie outside its support."""
        counted = None if valid is None else valid[part]
        return self.support.excludes(self.features.of(pixels[:, *part], counted))

    def known(self, blocks: Blocks) -> TrainingImage | None:
        return next((image for image in self.images if image.identity == blocks.identity), None)

    def picture_of(self, blocks: Blocks) -> str:
        """The identity of the first training image that shows the same, or else their own."""
        same = (image.identity for image in self.images if blocks.has_pattern(image.pattern))
        return next(same, blocks.identity)

    def choose(self, blocks: Blocks, adapt: str, contrast: bool = True) -> Choice:
        """Between a training image's exposure, and one that matches this image to a training image.

        Without `contrast`, only the blocks' means are compared.
        """
        choice = self._choose(blocks, adapt, contrast)
        is_known = ~self.excludes(choice.exposure.applied(blocks.pixels[..., 0]), None)
        rest = replace(blocks, pixels=blocks.pixels[:, is_known])
        if 0.5 < is_known.mean() < 1 and rest.is_enough:  # A cloud says nothing of the exposure.
            return self._choose(rest, adapt, contrast)
        return choice

    def _choose(self, blocks: Blocks, adapt: str, contrast: bool) -> Choice:
        mixture = reduce(operator.add, (image.mixture for image in self.images))
        known = [Exposure.unchanged(len(blocks.pixels))]
        known += [i.exposure for i in self.images if i.exposure.changes and adapt != "off"]
        targets = [image.quantiles for image in self.images]
        targets += [np.mean(targets, axis=0)] * (len(targets) > 1)
        matched = [Exposure.matching(blocks.quantiles, target) for target in targets]

        def points(exposure: Exposure) -> np.ndarray:
            found = descriptors(self.features, exposure.applied(blocks.pixels))
            return found if contrast else found[:-1]

        first = points(matched[0])
        base = entropy(first) - log_volume(first)

        def divergence(exposure: Exposure) -> tuple[CrossEntropy, Exposure]:
            own = points(exposure)
            return mixture.cross_entropy(own).less(base + log_volume(own)), exposure

        kept, exposure = min(map(divergence, known), key=lambda pair: pair[0].fixed)
        if adapt == "off" or (adapt == "auto" and kept.free == 0):
            return Choice.of(exposure, kept)
        left, match = refined = min(map(divergence, matched), key=lambda pair: pair[0].fixed)
        for _ in range(_REFINEMENTS if left.free > _LOOSE else 0):
            refined = divergence(self._matching_shares(blocks, refined[0].shares))
        if refined[0].fixed < _CLEARLY * left.fixed:
            match = refined[1]
            left = refined[0] if refined[0].fixed - refined[0].free < _LOOSE else left
        if len(known) > 1:  # The training images differ in exposure, so any other may too.
            is_better = left.fixed < kept.fixed
        else:  # Other shares of the known covers must not be the clearly better account.
            is_better = left.fixed < _CLEARLY * kept.fixed and kept.free >= _CLEARLY * left.fixed
        if adapt == "on" or (is_better and left.free < _MOST_LEFT):
            return Choice.of(match, left)
        return Choice.of(exposure, kept)

    def _matching_shares(self, blocks: Blocks, shares: np.ndarray) -> Exposure:
        """To the mean and deviation that the training images would have with these shares."""
        means = np.vstack([image.means for image in self.images])
        variances = np.vstack([image.variances for image in self.images])
        mean = np.einsum("k,kb->b", shares, means)
        deviation = np.sqrt(np.einsum("k,kb->b", shares, variances + (means - mean) ** 2))
        own = blocks.pixels.mean(axis=(1, 2)), blocks.pixels.std(axis=(1, 2))
        return Exposure.between(*own, mean, deviation)

    def faults(self, n_bands: int) -> Iterator[str]:
        size, shapes = len(self.features), list[tuple[np.ndarray, tuple[int, ...]]]()
        yield from self.features.faults(n_bands)
        for image in self.images:
            yield from image.mixture.densities.faults(size + 1)
            count, shares = len(image.mixture.densities.means), image.mixture.shares
            shapes += [(part, (n_bands,)) for part in (image.exposure.gain, image.exposure.offset)]
            shapes += [(part, (2, n_bands)) for part in image.exposure.clipped or ()]
            shapes += [(image.quantiles, (n_bands, 64)), (shares[shares > 0], (count,))]
            shapes += [(part, (count, n_bands)) for part in (image.means, image.variances)]
        shapes += [(self.support.centres, (*self.support.radii.shape, size))]
        if not self.images or any(part.shape != shape for part, shape in shapes):
            yield "what it remembers of its images disagrees in size"
        if self.pixel_size is not None and self.pixel_size <= 0:
            yield "its pixel size is not positive"
