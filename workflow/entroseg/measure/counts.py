"""Maître's joint histogram q(n, l, v) of grey level, label and neighbourhood, and its entropies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from entroseg.errors import InputError
from entroseg.local.levels import N_LEVELS, Levels
from entroseg.measure.labels import index_type, indexed, labelled
from entroseg.measure.patterns import Cells, count_patterns
from entroseg.source import counted

if TYPE_CHECKING:
    import pandas as pd

CODINGS = ("configuration", "counts")
# More than a tile has. For so many keys, the hash table of pandas is worth its import.
_MANY_KEYS = 1 << 19


@dataclass(frozen=True, eq=False)
class SiteCounts:
    """The sites of an image or tile. Counts add up exactly: `a + b`, or `sum(counts)`."""

    labels: np.ndarray
    """The labels that occur, in order."""
    patterns: np.ndarray
    """(P, 1 + neighbours) indices into `labels`: the site's, then its neighbourhood. Sorted."""
    cells: list[Cells]
    """For each band, the pairings of pattern and grey level that occur. Sorted."""
    levels: tuple[Levels, ...]
    coding: str

    def __add__(self, other: "SiteCounts") -> "SiteCounts":
        kinds = [(part.levels, part.coding, part.patterns.shape[1]) for part in (self, other)]
        if kinds[0] != kinds[1]:
            raise InputError("Counts add up only with the same levels, coding and connectivity.")
        labels = np.union1d(self.labels, other.labels)
        parts = []
        for part in (self, other):
            renamed: np.ndarray = np.searchsorted(labels, part.labels).astype(
                index_type(len(labels))
            )
            parts.append((renamed[part.patterns], part.cells))
        return _gather(labels, parts, self.levels, self.coding)

    def __radd__(self, zero: int) -> "SiteCounts":
        return self if zero == 0 else NotImplemented

    def entropies(self, band: int = 0) -> dict[str, np.ndarray]:
        """For each of `labels`: its sites, and its entropies in bits (equations 7, 8 and 4)."""
        keys, counts = self.cells[band]
        pattern, grey = keys // N_LEVELS, keys & (N_LEVELS - 1)
        owners, counts = self.patterns[:, 0].astype(np.int64), counts.astype(float)
        owner, of_patterns = owners[pattern], np.bincount(pattern, counts, len(owners))
        sites = np.bincount(owners, of_patterns, len(self.labels))
        tones, tone_counts = _tally(owner * N_LEVELS + grey, counts)
        return {
            "pixels": sites.astype(np.int64),
            "radiometric": _entropies(tones // N_LEVELS, tone_counts, sites),
            "spatial": _entropies(owners, of_patterns, sites),
            "joint": _entropies(owner, counts, sites),
        }

    def system_entropy(self, band: int = 0) -> float:
        """The entropy E of the whole histogram, in bits (equation 2)."""
        return bits(self.cells[band][1])

    def table(self, band: int = 0) -> "pd.DataFrame":
        """One band's `entropies`, indexed by label, with its bins in `attrs["limits"]`."""
        import pandas as pd

        table = pd.DataFrame(self.entropies(band), pd.Index(self.labels, name="label"), copy=False)
        table.attrs["limits"] = (self.levels[band].low, self.levels[band].high)
        return table

    def tables(self) -> "pd.DataFrame":
        """Every band's `table`, indexed by band (from 0) and label."""
        import pandas as pd

        tables = {band: self.table(band) for band in range(len(self.cells))}
        joined = pd.concat(tables, names=["band"])
        joined.attrs["limits"] = [table.attrs["limits"] for table in tables.values()]
        return joined


def count_sites(
    bands: np.ndarray,
    labels: ArrayLike,
    levels: Sequence[Levels],
    *,
    mask: ArrayLike | None = None,
    ignore_label: float | None = None,
    connectivity: int = 1,
    coding: str = "configuration",
) -> SiteCounts:
    """Count the sites of (bands, *shape) pixels whose whole neighbourhood is inside the mask.

    The outermost pixels serve only as neighbours, so tiles that are read with a rim of one pixel,
    and given the same `levels`, add up to the counts of the whole image.
    """
    shape = bands.shape[1:]
    if coding not in CODINGS:
        raise InputError(f"`coding` must be one of {', '.join(CODINGS)}, not {coding!r}.")
    if connectivity not in range(1, len(shape) + 1):
        raise InputError(
            f"`connectivity` must be from 1 (faces) to {len(shape)} (corners too), "
            f"not {connectivity!r}."
        )
    values, valid = labelled(labels, shape, mask, ignore_label)
    valid = counted(bands, valid)
    present, index = indexed(values, valid)
    greys = [each.quantise(band) for each, band in zip(levels, bands, strict=True)]
    parts = count_patterns(greys, index, max(len(present), 1), valid, connectivity)
    if coding == "counts":
        for patterns, _ in parts:
            patterns[:, 1:].sort(axis=1)
    return _gather(present, parts, tuple(levels), coding)


def bits(counts: np.ndarray) -> float:
    """The entropy of a histogram."""
    counts = counts[counts > 0]
    return float(_entropies(np.zeros(len(counts), int), counts, np.array([counts.sum()]))[0])


def _entropies(owner: np.ndarray, counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    shares = counts / totals[owner]
    return np.bincount(owner, -shares * np.log2(shares), len(totals)) + 0.0


def _gather(
    labels: np.ndarray,
    parts: list[tuple[np.ndarray, list[Cells]]],
    levels: tuple[Levels, ...],
    coding: str,
) -> SiteCounts:
    """Add up equal patterns and cells, in an order that does not depend on the parts."""
    patterns = np.concatenate([part[0] for part in parts])
    ranks, distinct = _rank_rows(patterns, len(labels))
    firsts = np.cumsum([0] + [len(part[0]) for part in parts])
    cells = []
    for band in range(len(levels)):
        keys = np.concatenate(
            [part[1][band][0] + at * N_LEVELS for part, at in zip(parts, firsts, strict=False)]
        )
        counts = np.concatenate([part[1][band][1] for part in parts])
        pattern, grey = keys // N_LEVELS, keys & (N_LEVELS - 1)
        cells.append(_tally(ranks[pattern] * N_LEVELS + grey, counts))
    return SiteCounts(labels, distinct, cells, levels, coding)


def _rank_rows(rows: np.ndarray, base: int) -> tuple[np.ndarray, np.ndarray]:
    """Like np.unique(axis=0), but many times faster: the rows are packed into integers."""
    packed, bound = np.zeros(len(rows), np.int64), 1
    for column in rows.T:
        if bound * base >= 2**63:
            packed, distinct = _ranks(packed)
            bound = len(distinct)
        packed *= base
        packed += column
        bound *= base
    ranks, distinct = _ranks(packed)
    examples = np.empty(len(distinct), np.int64)
    examples[ranks] = np.arange(len(rows))
    return ranks, rows[examples]


def _tally(keys: np.ndarray, counts: np.ndarray) -> Cells:
    """The distinct keys, in order, and the sum of the counts of each."""
    if (keys[1:] > keys[:-1]).all():
        return keys, counts
    if keys.max() < 8 * len(keys):
        sums = np.bincount(keys, counts)
        distinct = np.flatnonzero(sums != 0)
        return distinct, sums[distinct].astype(np.int64)
    ranks, distinct = _ranks(keys)
    return distinct, np.bincount(ranks, counts).astype(np.int64)


def _ranks(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's place among the distinct keys, and those in order."""
    if len(keys) and keys.max() < 8 * len(keys):
        present = np.bincount(keys) != 0
        return (np.cumsum(present) - 1)[keys], np.flatnonzero(present)
    if len(keys) > _MANY_KEYS:
        import pandas as pd

        return pd.factorize(keys, sort=True, size_hint=1024)
    return np.unique(keys, return_inverse=True)[::-1]
