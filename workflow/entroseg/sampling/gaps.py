"""Bands with gaps: what a pixel lacks, under a cloud or beside a swath, is estimated from the rest.

It is drawn, given the rest, from a Gaussian mixture with one covariance, fitted to the image.
So every kind of model sees whole pixels. A mean would vary less than the values that it stands for,
and the gaps would become a class. The draw depends on the pixel's place alone, and not on the tile.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.kernel import kernel
from entroseg.features.slow_axes import covariance
from entroseg.memo import remembered
from entroseg.mixture.kmeans import kmeans
from entroseg.source import Derived, Source, Window, read_by_band
from entroseg.tiles import tiles

_COMPONENTS, _STEPS = 16, 6
_PIXELS, _VALUES, _TILES = 1 << 12, 1 << 17, 32
_RIDGE = 1e-4
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# The pixels that a model keeps as examples, and their values in all.
_EXAMPLES, _EXAMPLE_VALUES = 256, 1 << 13


@dataclass(frozen=True, eq=False)
class BandMixture:
    """In standardised bands."""

    centre: np.ndarray
    deviation: np.ndarray
    shares: np.ndarray
    means: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> "BandMixture":
        """Stochastic EM on (bands, N) pixels with NaN: first with one component, then with all."""
        known = np.isfinite(pixels)
        seen = np.ma.MaskedArray(pixels, ~known)
        centre, deviation = seen.mean(axis=1).filled(0), seen.std(axis=1).filled(0)
        values = ((seen.T - centre) / np.where(deviation, deviation, 1)).T.filled(0)
        labels, keys = np.zeros(values.shape[1], np.intp), np.arange(values.shape[1])
        for step in range(2 * _STEPS):
            if step == _STEPS:
                labels = kmeans(values.astype(f32), np.ones(len(labels), bool), _COMPONENTS)
            _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
            means = np.array([np.bincount(labels, band) for band in values]) / sizes
            ridge = _RIDGE * np.eye(len(values))
            precision = np.linalg.inv(covariance(values - means[:, labels]) + ridge)
            mixture = cls(centre, deviation, sizes / sizes.sum(), means.T.copy(), precision)
            values, labels = mixture._drawn(values, known, keys + step * len(keys))
        return mixture

    def completed(self, pixels: np.ndarray, known: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """(bands, N) pixels in their own type, with draws where not `known`. `keys` seed those."""
        centre, deviation = self.centre[:, None], self.deviation[:, None]
        values = (np.where(known, pixels, centre) - centre) / np.where(deviation, deviation, 1)
        values = self._drawn(values, known, keys)[0] * deviation + centre
        if pixels.dtype.kind in "iu":
            values = np.rint(values).clip(np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max)
        return np.where(known, pixels, values.astype(pixels.dtype))

    def _drawn(
        self, values: np.ndarray, known: np.ndarray, keys: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        pulls = np.einsum("ka,ab->kb", self.means, self.precision)
        offsets = (pulls * self.means).sum(axis=1) - 2 * np.log(self.shares)
        rows, labels = np.array((values * known).T, order="C"), np.empty(known.shape[1], np.intp)
        precision = np.ascontiguousarray(self.precision)
        mixed = keys.astype(np.uint64) * _GOLDEN
        draws = ((mixed ^ mixed >> 32) * _GOLDEN >> 48).astype(np.intp)
        known = np.array(known.T, order="C")
        _draw(rows, known, precision, pulls, offsets, draws, *_random_tables(), labels)
        return rows.T, labels


@dataclass(frozen=True, eq=False)
class Completed(Derived):
    """A source in which a pixel counts if any of its bands does."""

    examples: np.ndarray | None = None
    """A model's (bands, N) pixels. They stand in for the image's own if it lacks a whole band."""

    @cached_property
    def sample(self) -> np.ndarray:
        return _sample(self.source, min(_PIXELS, _VALUES // self.n_bands), _TILES)

    @property
    def absent(self) -> np.ndarray:
        """The bands, from 0, that have no value while others do."""
        empty = np.isnan(self.sample).all(axis=1)
        return np.flatnonzero(empty & ~empty.all())

    @cached_property
    def mixture(self) -> BandMixture:
        if self.examples is not None and self.absent.size:
            return BandMixture.of(self.examples)
        return BandMixture.of(self.sample)

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pixels, known = read_by_band(self.source, window)
        if known is None:
            return pixels, None
        valid = np.asarray(known.any(axis=0))
        if (partial := valid & ~known.all(axis=0)).any():
            sites = [at + part.start for at, part in zip(partial.nonzero(), window, strict=True)]
            pixels, keys = pixels.copy(), np.ravel_multi_index(sites, self.shape)
            pixels[:, partial] = self.mixture.completed(pixels[:, partial], known[:, partial], keys)
        return pixels, None if valid.all() else valid


@remembered
def example_pixels(source: Source) -> np.ndarray | None:
    """A few pixels as (bands, N), which show how the bands go together."""
    if source.n_bands == 1:
        return None
    found = _sample(source, min(_EXAMPLES, _EXAMPLE_VALUES // source.n_bands), _TILES // 4)
    return found if found.size else None


def _sample(source: Source, count: int, most_tiles: int) -> np.ndarray:
    """About `count` pixels that have some band, as (bands, N), with NaN for their gaps."""
    grid, random = tiles(source.shape, bands=source.n_bands), np.random.default_rng(0)
    each, parts = count // min(len(grid), most_tiles) + 1, [np.empty((source.n_bands, 0))]
    for index in random.permutation(len(grid)):
        pixels, known = read_by_band(source, grid[index])
        known = np.broadcast_to(True if known is None else known, pixels.shape)
        if len(sites := np.flatnonzero(known.any(axis=0))):
            at = np.array(np.unravel_index(random.choice(sites, each), pixels.shape[1:]))
            parts.append(np.where(known[:, *at], pixels[:, *at].astype(float), np.nan))
        if len(parts) > most_tiles:
            break
    return np.hstack(parts)


@cache
def _random_tables() -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    return random.random(1 << 16), random.standard_normal(1 << 16)


@kernel
def _draw(
    rows: Any,
    known: Any,
    precision: Any,
    pulls: Any,
    offsets: Any,
    draws: Any,
    uniform: Any,
    normal: Any,
    labels: Any,
) -> None:
    """Fill the gaps of (N, bands) rows, which hold 0. `pulls` are the means times the precision."""
    classes, bands = pulls.shape
    gaps, root = np.empty(bands, np.intp), np.empty((bands, bands))
    # For each component, and last for the pixel: its pull on the gaps, over their Cholesky root.
    solved, odds, count = np.empty((classes + 1, bands)), np.empty(classes), 0
    for n in range(len(rows)):
        row, same = rows[n], n > 0
        for a in range(bands):
            same = same and known[n, a] == known[n - 1, a]
        if not same:
            count = 0
            for a in range(bands):
                gaps[count] = a
                count += not known[n, a]
            for i in range(count):
                for j in range(i + 1):
                    left = precision[gaps[i], gaps[j]]
                    for m in range(j):
                        left -= root[i, m] * root[j, m]
                    root[i, j] = np.sqrt(left) if i == j else left / root[j, j]
        for k in range(classes if same else 0, classes + 1):
            for i in range(count):
                left = pulls[k, gaps[i]] if k < classes else 0.0
                for a in range(bands if k == classes else 0):
                    left += precision[gaps[i], a] * row[a]
                for m in range(i):
                    left -= root[i, m] * solved[k, m]
                solved[k, i] = left / root[i, i]
        least, total, best = np.inf, 0.0, 0
        for k in range(classes):
            distance = offsets[k]
            for a in range(bands):
                distance -= 2 * pulls[k, a] * row[a]
            for i in range(count):
                distance -= (solved[k, i] - solved[classes, i]) ** 2
            odds[k], least = distance, min(least, distance)
        for k in range(classes):
            total += np.exp(max(least - odds[k], -60.0) / 2)
            odds[k] = total
        while best < classes - 1 and odds[best] < uniform[draws[n]] * total:
            best += 1
        labels[n] = best
        for i in range(count - 1, -1, -1):
            left = solved[best, i] - solved[classes, i] + normal[(draws[n] + i) % len(normal)]
            for m in range(i + 1, count):
                left -= root[m, i] * row[gaps[m]]
            row[gaps[i]] = left / root[i, i]
