"""The windows on which a model is fitted: typical ones, and those with rare covers."""

import math
from collections.abc import Sequence

import numpy as np

from entroseg.sampling.blocks import block_statistics
from entroseg.source import Source, Window, volume_shape

_MOST_BLOCKS = 1 << 16
_RARE_SHARE = 0.25


class Strata:
    """The small blocks of some images, grouped by their means and deviations."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._shapes = [volume_shape(source.shape) for source in sources]
        pixels, axes = sum(map(math.prod, self._shapes)), len(sources[0].shape)
        self._block = 8 if axes == 2 else 4
        while self._block < (64 if axes == 2 else 16) and pixels > _MOST_BLOCKS * self._block**axes:
            self._block *= 2
        found = [block_statistics(source, self._block) for source in sources]
        means, deviations, self._sizes, corners = (
            np.concatenate([getattr(blocks, name) for blocks in found])
            for name in ("means", "deviations", "sizes", "corners")
        )
        self._numbers = np.repeat(np.arange(len(found)), [len(blocks.sizes) for blocks in found])
        del found
        self._corners = np.pad(corners, [(0, 0), (3 - axes, 0)])
        self._strata, self._looks = _strata(means, deviations)

    def windows(self, side: int, across: int, budget: int) -> list[tuple[int, Window]]:
        """Squares, one slice thick along `across`, that hold about `budget` pixels that count.

        Each is a source's number and a (z, y, x) window.
        """
        if not len(self._numbers):
            return []
        extent = np.array([self._block if axis == across else side for axis in range(3)])
        places = np.column_stack([self._numbers, self._corners // extent])
        keys = np.ravel_multi_index(tuple(places.T), places.max(axis=0) + 1)
        _, first_block, window_of = np.unique(keys, return_index=True, return_inverse=True)
        depths = np.array([shape[across] for shape in self._shapes])[self._numbers]
        layers = np.minimum(depths - self._corners[:, across], self._block)
        windows = []
        picked = _pick(window_of, self._strata, self._looks, self._sizes / layers, side**2, budget)
        for block in first_block[picked]:
            number, starts = int(self._numbers[block]), places[block, 1:] * extent
            stops = np.minimum(starts + extent, self._shapes[number])
            starts[across] += layers[block] // 2
            stops[across] = starts[across] + 1
            windows.append((number, tuple(map(slice, starts.tolist(), stops.tolist()))))
        return windows


def _strata(means: np.ndarray, deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the blocks so that those which look alike share a number, dark to bright.

    With that comes each number's (2, strata) place, in units of the variation within a block.
    """
    spread = means.std(axis=0) if len(means) else np.zeros(1)
    varied = np.flatnonzero(spread > 1e-6 * np.abs(means).max(axis=0, initial=0))
    if not len(varied):
        return np.zeros(len(means), np.intp), np.zeros((2, 1))
    first = varied[0]
    strata = _levels(means[:, first], 32) * 4 + _levels(deviations[:, first], 4)
    # The band that tells most beyond the first.
    scaled = means[:, varied]
    scaled -= scaled.mean(axis=0)
    scaled /= spread[varied]
    slopes = np.einsum("n,nb->b", scaled[:, 0], scaled) / len(scaled)
    least = (slopes**2).argmin()
    other = scaled[:, least] - slopes[least] * scaled[:, 0]
    strata = strata * 6 + _levels(other, 6) if other.std() > 1e-3 else strata
    sums = np.array([np.bincount(strata, each) for each in (scaled[:, 0], other)])
    noise = max(np.median(deviations[:, first]) / spread[first], 0.01)
    return strata, sums / np.maximum(np.bincount(strata), 1) / noise


def _levels(values: np.ndarray, count: int) -> np.ndarray:
    """Bins half way between equal widths, which isolate extremes, and equal shares."""
    ordered = np.sort(values)
    marks = ordered[np.linspace(0, len(ordered) - 1, 257).astype(int)]
    width = max(marks[-1] - marks[0], np.finfo(float).tiny)
    positions = np.linspace(0, 1, 257) + (marks - marks[0]) / width
    edges = np.interp(np.linspace(0, 2, count + 1)[1:-1], positions, marks)
    return (values > edges[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)


def _pick(
    window_of: np.ndarray,
    strata: np.ndarray,
    looks: np.ndarray,
    sizes: np.ndarray,
    full: int,
    budget: int,
) -> np.ndarray:
    """Spread most windows evenly from dark to bright, then add those that show what these miss."""
    area = np.bincount(window_of, sizes)
    if area.sum() <= budget and len(area) * full <= 8 * budget:
        return np.arange(len(area))
    wanted = min(round(budget * area.sum() / (area @ area)), 4 * budget // full)
    typical = round(wanted * (1 - _RARE_SHARE))
    order = np.argsort(np.bincount(window_of, sizes * strata) / area, kind="stable")
    marks = (np.arange(typical) + 0.5) / typical * area.sum()
    taken = np.zeros(len(area), bool)
    taken[order[np.searchsorted(np.cumsum(area[order]), marks)]] = True
    common = np.bincount(strata, sizes)
    for _ in range(wanted - taken.sum()):
        seen = np.bincount(strata, sizes * taken[window_of], len(common))
        need = np.sqrt(np.minimum(common, full)) / (seen + full / 16) ** 2
        # Most strata differ by noise alone. One that is far from all that were seen is a cover.
        missed, shown = np.flatnonzero((seen == 0) & (common > 0)), looks[:, None, seen > 0]
        need[missed] *= 1 + ((looks[:, missed, None] - shown) ** 2).sum(axis=0).min(axis=1)
        worth = np.bincount(window_of, sizes * need[strata])
        taken[np.where(taken, -1, worth).argmax()] = True
    return np.flatnonzero(taken)
