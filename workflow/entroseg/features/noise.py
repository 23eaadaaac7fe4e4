"""What an image's small-scale variation says, before any class is known."""

from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, flat, greater, lesser
from entroseg.compiled.kernel import kernel

LAG = 4
"""Pixels this far apart share a region's level, but not its noise."""
_BLOCK = 8
_MOST_RUNS = 20_000
# In the image's deviations: how far a histogram reaches.
_REACH = 50


def quantile(values: np.ndarray, share: float = 0.5) -> np.ndarray:
    """`np.quantile` along the last axis, for values that are not NaN. Sorting is faster."""
    ordered = np.sort(values)
    below, beyond = divmod(share * (values.shape[-1] - 1), 1)
    low, high = ordered[..., int(below)], ordered[..., int(below) + (beyond > 0)]
    return low + beyond * (high - low)


def smoothed_histogram(values: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Of standardised values: the counts, blurred by about one bin, and each value's bin."""
    bins = ((values.clip(-_REACH, _REACH) + _REACH) / width).astype(int)
    return np.convolve(np.bincount(bins), [1, 4, 6, 4, 1]), bins + 2


def least_variance(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """For each of (bands, y, x), a share of the variance of the quietest blocks that vary at all.

    No class is narrower, so clipped or rounded values cannot pose as one.
    """
    variances = whole_blocks(values, valid).var(axis=2, dtype=np.float64)
    varied = variances[:, variances.max(axis=0, initial=0) > 1e-12]
    least = 0.3 * quantile(varied, 0.02) if varied.size else np.zeros(len(values))
    return least + 1e-10


def rounding_variance(values: np.ndarray) -> np.ndarray:
    """What rounding to its step adds to each of (bands, N), so that no class shrinks to a point."""
    variances = np.ones(len(values))
    for band, ordered in enumerate(np.sort(values[:, :: values.shape[1] >> 16 | 1], axis=1)):
        if (gaps := np.diff(ordered)).any():
            margin = len(ordered) // 100
            span = float(ordered[-1 - margin] - ordered[margin] or np.ptp(ordered))
            variances[band] = np.clip(gaps[gaps > 0].min(), 1e-4 * span, 0.1 * span) ** 2 / 12
    return variances


def whole_blocks(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(bands, blocks, pixels): the 8x8 squares in which every pixel counts."""

    def squares(array: np.ndarray) -> np.ndarray:
        bands, height, width = array.shape
        rows, columns = height // _BLOCK, width // _BLOCK
        cut = array[:, : rows * _BLOCK, : columns * _BLOCK]
        cut = cut.reshape(bands, rows, _BLOCK, columns, _BLOCK).swapaxes(2, 3)
        return cut.reshape(bands, -1, _BLOCK**2)

    if valid.all():
        return squares(values)
    return squares(values).compress(squares(valid[None])[0].all(axis=1), axis=1)


def noise_correlation(band: np.ndarray, valid: np.ndarray) -> float:
    """The variogram at two pixels over that at one: 1 for white noise, 4 for a smooth surface."""
    blocks = whole_blocks(band[None], valid)[0]
    blocks = blocks[np.ptp(blocks, axis=1) > 1e-6]
    blocks = blocks[:: len(blocks) * _BLOCK**2 // _MOST_RUNS + 1]
    if not len(blocks):
        return 1.0
    blocks = blocks - blocks.flat[0]  # Single precision would lose a signal on a large offset.
    # Ties in rounded values would pin the medians to whole steps.
    gaps = np.diff(np.unique(blocks))
    dither = np.random.default_rng(0).random(blocks.shape) * quantile(gaps)
    squares = (blocks + dither).astype(f32).reshape(-1, _BLOCK, _BLOCK)
    runs = np.concatenate([squares.transpose(1, 0, 2), squares.transpose(2, 0, 1)], axis=1)
    near, far = (quantile(np.abs(runs[lag:] - runs[:-lag]).ravel()) for lag in (1, 2))
    return float(np.clip((far / near) ** 2, 1, 4))


def autocorrelation(planes: np.ndarray, regions: np.ndarray, lag: int) -> tuple[float, float]:
    """Of (planes, y, x) values `lag` apart along either axis, at least 0, and their variance.

    Two pixels are paired if they have the same number in `regions`. 0 does not count.
    """
    values, regions = np.ascontiguousarray(planes, float), regions.astype(np.int32, order="C")
    sums, pairs = np.zeros((2, 3))
    _lag_products(values, regions, lag, sums, pairs)
    variance = float(sums[0] / max(pairs[0], 1))
    if not pairs.all():  # The image is too narrow to tell.
        return 0.0, variance
    return max(float(sums[1:].sum() / pairs[1:].sum()) / (variance + 1e-300), 0), variance


@kernel
def _lag_products(planes: Any, regions: Any, lag: Any, sums: Any, pairs: Any) -> None:
    """Of each pixel's deviation with its own, with that `lag` below, and with that to its right."""
    height, width = regions.shape
    for plane in planes:
        total, count = 0.0, 0
        for y in range(height):
            for x in range(width):
                value = plane[y, x]
                total += value if regions[y, x] else 0.0
                count += regions[y, x] != 0
        mean = total / max(count, 1)
        for kind, (down, right) in enumerate(((0, 0), (lag, 0), (0, lag))):
            total, count = 0.0, 0
            for y in range(height - down):
                others, theirs = plane[y + down, right:], regions[y + down, right:]
                for x in range(width - right):
                    product = (plane[y, x] - mean) * (others[x] - mean)
                    together = (regions[y, x] == theirs[x]) & (theirs[x] != 0)
                    total += product if together else 0.0
                    count += together
            sums[kind], pairs[kind] = sums[kind] + total, count


def without_spikes(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """`valid` less the pixels that, in some band, stand far outside all neighbours but one."""
    width = valid.shape[1]
    steps = [1, width - 1, width, width + 1]
    offsets = np.array([sign * step for step in steps for sign in (1, -1)])
    sites = np.flatnonzero(valid)
    if len(sites) < 2:
        return valid.copy()
    step, rows = valid.size // _MOST_RUNS + 1, flat(values)
    firsts = rows.take(sites[:-1:step], axis=1)
    typicals = quantile(np.abs(rows.take(sites[1::step], axis=1) - firsts))
    centres, kept = quantile(firsts[:, ::16]), valid.copy()
    for _ in range(2):  # The second pass finds those that hid behind a neighbour.
        known = kept.copy()
        for band, typical, centre in zip(values, typicals, centres, strict=True):
            _drop_spikes(band.ravel(), known.ravel(), centre, offsets, typical, kept.reshape(-1))
        if (known ^ kept).sum() < 0.005 * kept.size:
            break
    return kept


@kernel
def _drop_spikes(band: Any, known: Any, centre: Any, offsets: Any, typical: Any, kept: Any) -> None:
    run, reach, far = 2048, max(offsets), f32(np.inf)
    # The run and its surroundings in single precision. What is unknown is never an extreme.
    highs, lows = np.empty(run + 2 * reach, f32), np.empty(run + 2 * reach, f32)
    top, second_top = np.empty(run, f32), np.empty(run, f32)
    bottom, second_bottom = np.empty(run, f32), np.empty(run, f32)
    floor = f32(3 * typical)
    for start in range(0, len(band), run):
        length = min(run, len(band) - start)
        first, end = max(start - reach, 0), min(start + length + reach, len(band))
        highs[:], lows[:] = -far, far
        seen, counts, skip = band[first:end], known[first:end], np.uint64(first - start + reach)
        for j in range(end - first):
            value, at = f32(seen[j] - centre), np.uint64(j) + skip
            highs[at], lows[at] = value if counts[j] else -far, value if counts[j] else far
        top[:], second_top[:], bottom[:], second_bottom[:] = -far, -far, far, far
        for offset in offsets:
            high, low = highs[reach + offset :], lows[reach + offset :]
            for i in range(length):
                second_top[i] = greater(second_top[i], lesser(top[i], high[i]))
                top[i] = greater(top[i], high[i])
            for i in range(length):
                second_bottom[i] = lesser(second_bottom[i], greater(bottom[i], low[i]))
                bottom[i] = lesser(bottom[i], low[i])
        own, keep = highs[reach:], kept[start:]
        for i in range(length):
            spread = second_top[i] - second_bottom[i]
            margin = f32(2) * spread + floor
            outside = (own[i] > second_top[i] + margin) | (own[i] < second_bottom[i] - margin)
            keep[i] &= not (outside & (spread >= 0))
