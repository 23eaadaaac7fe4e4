"""From an image's bands to the few standardised features in which classes are described."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, flat
from entroseg.compiled.kernel import kernel
from entroseg.errors import InputError
from entroseg.features.arrays import Array
from entroseg.features.noise import quantile, rounding_variance, whole_blocks
from entroseg.features.slow_axes import covariance, difference_covariance, slow_axes

_FARTHEST = 1e4
# Nats per value that logarithms must save. Speckle of 4 looks saves 0.04.
_LOG_MARGIN = 0.012
_ZEROS = 0.1


@dataclass(frozen=True, eq=False)
class Features:
    """features = projection @ (bands - centre), after a logarithm if there is `log_floor`."""

    bands: tuple[int, ...]
    """Those that are neither constant nor a copy or sum of others."""
    log_floor: Array | None
    centre: Array
    projection: Array

    def __len__(self) -> int:
        return len(self.projection)

    def pixels_at(self, values: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(bands, N) pixels that have these first (features, N). Unused bands are `others`."""
        used = np.linalg.pinv(self.projection)[:, : len(values)] @ values + self.centre[:, None]
        pixels = np.repeat(others[:, None], values.shape[1], axis=1)
        pixels[list(self.bands)] = used if self.log_floor is None else np.exp(used)
        return pixels

    def faults(self, n_bands: int) -> Iterator[str]:
        floor, bands = self.log_floor, (len(self.bands),)
        if not self.centre.shape == self.projection.shape[1:] == bands:
            yield "its tables disagree in size"
        if not 0 <= min(self.bands) <= max(self.bands) < n_bands:
            yield "a band is out of range"
        if floor is not None and (floor.shape != bands or floor.min() <= 0):
            yield "the floor of its logarithms is not one positive number a band"

    def of(self, pixels: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
        """float32 (features, *shape) from (bands, *shape) pixels; 0 where they do not count."""
        # Single precision would lose a small signal that sits on a large offset.
        work = f32 if np.can_cast(pixels.dtype, f32) else np.float64
        values = np.zeros((len(self), *pixels.shape[1:]), f32)
        plane = np.empty(pixels.shape[1:], work)
        weights = np.array(self.projection.T, work, order="C")
        reaches = (_FARTHEST / np.abs(self.projection).max(axis=0)).astype(work)
        for place, band in enumerate(self.bands):
            plane[...] = pixels[band]
            if self.log_floor is not None:
                np.log(np.maximum(plane, work(self.log_floor[place]), out=plane), out=plane)
            centre = work(self.centre[place])
            _add_band(plane.reshape(-1), centre, reaches[place], weights[place], flat(values))
        if valid is not None:
            np.copyto(values, 0, where=~valid)
        return values

    def rounding_variance(self, pixels: np.ndarray) -> np.ndarray:
        """What the rounding of (bands, N) pixels adds to each feature."""
        used = pixels[list(self.bands)]
        if self.log_floor is not None:
            used = np.log(np.maximum(used, self.log_floor[:, None]))
        return self.projection**2 @ rounding_variance(used)

    def first_band(self, pixels: np.ndarray) -> np.ndarray:
        """float32 (1, *shape): the band that orders the labels, shifted and scaled."""
        band = pixels[[self.bands[0]]].astype(np.float64)
        if self.log_floor is not None:
            return (band / np.exp(self.centre[0])).clip(0, 1e12).astype(f32)
        scaled = (band - self.centre[0]) * np.abs(self.projection[:, 0]).max()
        return scaled.clip(-_FARTHEST, _FARTHEST).astype(f32)


def choose_features(
    pixels: np.ndarray,
    inliers: np.ndarray,
    floor: np.ndarray | None,
    whitening: float,
    most: int,
    left_out: Sequence[int] = (),
) -> Features:
    """At most `most` features of float64 (bands, y, x) pixels, in logarithms if there is a `floor`.

    `whitening`, from 0 to 1, is how far a direction is judged against its own noise.
    """
    bands = independent_bands(pixels, inliers)
    bands = [band for band in bands if band not in left_out] or bands
    if not bands:
        return Features((0,), None, pixels[0, inliers][:1], np.ones((1, 1)))
    standard = pixels[bands]  # A copy, which is standardised in place to spare memory.
    if floor is not None:
        floor = floor[bands]
        np.log(np.maximum(standard, floor[:, None, None], out=standard), out=standard)
    counting = (band[inliers] for band in standard)
    centre, deviation = np.array([(band.mean(), band.std()) for band in counting]).T
    deviation[deviation == 0] = 1
    axes = np.ones((1, 1))
    if len(bands) > 1:
        standard -= centre[:, None, None]
        standard /= deviation[:, None, None]
        noise = (1 - whitening) * np.eye(len(bands))
        if whitening:
            differences = difference_covariance(standard, inliers, 2)
            noise += whitening * len(bands) / np.trace(differences) * differences
        axes = slow_axes(covariance(_counting(standard, inliers)), noise, most)
    return Features(tuple(bands), floor, centre, axes / deviation)


def independent_bands(pixels: np.ndarray, valid: np.ndarray) -> list[int]:
    """Those that are neither constant nor a copy or sum of others."""
    values = _counting(pixels, valid)
    varied = np.flatnonzero(np.ptp(values, axis=1) > 0)
    if len(varied) < 2:
        return varied.tolist()
    values = values if len(varied) == len(values) else values[varied]
    values -= values.mean(axis=1, keepdims=True)
    values /= np.sqrt(np.einsum("an,an->a", values, values) / values.shape[1])[:, None]
    left, kept = covariance(values, values=1_000_000), []
    for place, band in enumerate(varied.tolist()):
        if left[place, place] > 1e-9:
            kept.append(band)
            left = left - np.outer(left[place], left[place]) / left[place, place]
    return kept or varied[:1].tolist()


def coarse_bands(pixels: np.ndarray, valid: np.ndarray) -> list[int]:
    """Those whose pixels were repeated three times or more, unless they outnumber the others.

    Beside finer bands they would put the borders on their own grid.
    """
    both = valid[:, 1:] & valid[:, :-1]
    pairs, coarse = both.sum(axis=0), []
    for number, band in enumerate(pixels if len(pixels) > 1 else ()):
        changes = ((band[:, 1:] != band[:, :-1]) & both).sum(axis=0)[pairs > 0] / pairs[pairs > 0]
        # Most columns equal their neighbours, and the rest are new nearly throughout, as noise is.
        if len(new := changes[changes > 0]) > 8 and len(new) < 0.4 * len(changes):
            coarse += [number] * bool(np.median(new) > 0.5)
    return coarse if 2 * len(coarse) <= len(pixels) else []


def log_floor(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
    """For each band, the least value to take a logarithm of. None if the values have a sign."""
    counting = _counting(pixels, valid)
    # Noise removal leaves a few negative values in radar intensities.
    if np.count_nonzero(counting < 0) >= 0.02 * counting.size or counting.max() <= 0:
        return None
    positive = (band[band > 0] for band in counting)
    return np.array([quantile(band, 0.001) / 2 if len(band) else 1.0 for band in positive])


def wants_logarithms(
    scale: str, floor: np.ndarray | None, values: np.ndarray, strips: tuple[np.ndarray, np.ndarray]
) -> bool:
    """Whether `scale` asks for them or, if it is auto, they shorten the code of the noise.

    `values` show the share of zeros. `strips` are whole rows of pixels, and where they count.
    """
    if scale == "log" and floor is None:
        raise InputError("`scale` is log, but the image has negative values. Is it in decibels?")
    if scale != "auto" or floor is None:
        return scale == "log"
    # The logarithm would make a class of the zeros, which are only the end of the range.
    return bool((values <= 0).mean() <= _ZEROS and log_saving(*strips, floor) > _LOG_MARGIN)


def log_saving(pixels: np.ndarray, valid: np.ndarray, floor: np.ndarray) -> float:
    """The nats per value by which logarithms shorten the code of three 8x8 blocks in four.

    Speckle is in every block. Bright marks on a dark ground save as much, but only in some.
    """
    blocks = whole_blocks(pixels, valid)
    blocks = np.maximum(blocks[:, :: blocks.shape[1] // 512 + 1], floor[:, None, None])
    varied = np.ptp(blocks, axis=2) > 0
    live = varied.any(axis=1)
    blocks = blocks[live][:, varied[live].all(axis=0)]
    if not blocks.size:
        return 0.0
    logs = np.log(blocks)
    spread = np.log(blocks.std(axis=2) / np.maximum(logs.std(axis=2), 1e-300))
    return float(quantile((spread - logs.mean(axis=2)).mean(axis=0), 0.25))


def _counting(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A copy as contiguous rows, which a boolean index would not give."""
    return flat(pixels).compress(valid.ravel(), axis=1)


@kernel
def _add_band(plane: Any, centre: Any, reach: Any, weights: Any, values: Any) -> None:
    for feature in range(len(values)):
        weight = weights[feature]
        for i in range(len(plane)):
            values[feature, i] += weight * min(max(plane[i] - centre, -reach), reach)
