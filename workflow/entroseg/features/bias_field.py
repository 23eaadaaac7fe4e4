"""The bias field, or shading: a smooth field under the classes, held on a coarse grid of cells.

A pixel of class k is expected at offset + gain * mean_k. The gain follows the offset, anywhere
between adding and multiplying. A field is float32 (features + 1, z, y, x): offsets, then the gain.
"""

import math
from typing import Any, Literal

import numpy as np

from entroseg.compiled.arithmetic import f32, flat, greater, lesser
from entroseg.compiled.kernel import kernel
from entroseg.features.polynomial import first_guess, fitted, gain_of, polynomials
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import interpolated

Kind = Literal["polynomial", "median"]

_CELL = {"polynomial": 4, "median": 2}
_DEGREE = 5
# A median field follows what is wider than this share of the image's side.
_MEDIAN_SHARE = 1 / 12


def correct(values: np.ndarray, field: np.ndarray, places: list[np.ndarray]) -> np.ndarray:
    """Take the field out of (features, z, y, x) values, whose axes lie at `places`, in cells."""
    planes = interpolated(field, places)
    return (values - planes[:-1]) / planes[-1]


def cell_places(pixels: np.ndarray, stride: int, kind: Kind) -> np.ndarray:
    """Where pixels lie among the centres of the cells, when every `stride`th one was kept."""
    return (pixels / stride - (_CELL[kind] - 1) / 2) / _CELL[kind]


class FieldFit:
    """Fits a field to one image's thinned-out values.

    A polynomial follows broad changes of light. A running median also follows stains up to their
    edges, but needs one class to be the background everywhere.

    `part` is the image's side over that of the whole, if it is a part of one. The field is then as
    smooth as it would be there.
    """

    def __init__(self, values: np.ndarray, valid: np.ndarray, kind: Kind, part: float = 1) -> None:
        self.values, self.valid, self.kind, self._part = values, valid, kind, part
        self.places = [cell_places(np.arange(length), 1, kind) for length in valid.shape]
        self._lattices = [Lattice(valid, (1, 1, 1))]
        while 2 ** len(self._lattices) < _CELL[kind]:
            self._lattices.append(self._lattices[-1].coarser)
        self._known = self._lattices[-1].coarser.valid > 0

    def start(self, level: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """A field that needs no classes, and the level of each feature that it leaves.

        By default the field has a mean of 0. A median can bring the background to a given `level`.
        """
        medians = _middle(self._in_cells(np.where(self.valid, self.values, np.nan)))
        if self.kind == "polynomial":
            return _field(*first_guess(medians)), np.zeros(len(medians))
        offsets = self._running_median(medians)
        if level is None:
            level = flat(offsets * self._known).sum(axis=1) / max(self._known.sum(), 1)
        return _field(offsets - level[:, None, None, None], 0.0), level.astype(float)

    def refit(
        self, field: np.ndarray, labels: np.ndarray, means: np.ndarray, variances: np.ndarray
    ) -> np.ndarray:
        """The field that best explains the values, given their classes."""
        index = np.maximum(labels, 1).astype(np.intp) - 1
        expected = means.T.astype(f32).take(index, axis=1)
        planes = interpolated(field, self.places)
        level = self.values - planes[:-1]
        misfit = ((level - planes[-1] * expected) ** 2).sum(axis=0)
        weights = self.valid / (variances.astype(f32).take(index) + misfit / 2)
        # The gain is at most that of pure multiplication, with the darkest class at 0.
        lever = planes[0] * expected
        weighted = weights * lever
        coupling = (weighted * (level - expected)).sum() / ((weighted * lever).sum() + 10)
        # It shows in the distance between classes, so one class has none.
        coupling = float(np.clip(coupling, 0, (len(means) > 1) / max(-means[:, 0].min(), 1)))
        rest = self.values - gain_of(planes[0], coupling) * expected
        mass = self._cell_sums(weights[None])
        cells = self._cell_sums(weights * rest) / np.maximum(mass, 1e-30)
        if self.kind == "median":
            return _field(self._running_median(np.where(self._known, cells, np.nan)), coupling)
        basis = polynomials(self._known.shape, math.ceil(_DEGREE * self._part))
        return _field(fitted(basis, flat(basis), flat(cells), mass.ravel()), coupling)

    def _running_median(self, cells: np.ndarray) -> np.ndarray:
        return _running_median(cells, _MEDIAN_SHARE / self._part)

    def _cell_sums(self, planes: np.ndarray) -> np.ndarray:
        for lattice in self._lattices:
            planes = lattice.pooled(planes)
        return planes.astype(float)

    def _in_cells(self, planes: np.ndarray) -> np.ndarray:
        """(planes, z, y, x) as (planes, cell z, cell y, cell x, the cell's pixels)."""
        sides = [min(_CELL[self.kind], length) for length in planes.shape[1:]]
        extra = [(0, -length % side) for length, side in zip(planes.shape[1:], sides, strict=True)]
        padded = np.pad(planes, [(0, 0), *extra], constant_values=np.nan)
        grid = [length // side for length, side in zip(padded.shape[1:], sides, strict=True)]
        cut = padded.reshape(len(planes), *np.column_stack([grid, sides]).ravel())
        return cut.transpose(0, 1, 3, 5, 2, 4, 6).reshape(len(planes), *grid, -1)


def _middle(groups: np.ndarray) -> np.ndarray:
    """The median along the last axis, passing over NaN, and far faster than `np.nanmedian`."""
    ordered = np.sort(groups, axis=-1)
    count = groups.shape[-1] - np.einsum("...n->...", np.isnan(ordered).view(np.uint8))
    firsts = np.arange(0, ordered.size, groups.shape[-1]).reshape(count.shape)
    below, above = firsts + (np.maximum(count, 1) - 1) // 2, firsts + count // 2
    return (ordered.take(below) + ordered.take(above)) / 2


def _running_median(cells: np.ndarray, share: float) -> np.ndarray:
    """Along each axis in turn, twice over. The second round removes lines that the first kept."""
    axes = [axis for axis in (1, 2, 3) if cells.shape[axis] > 1]
    reach = max(round(cells[0].size ** (1 / max(len(axes), 1)) * share / 2), 3)
    cells = cells.astype(f32)
    for axis in axes + axes[::-1]:
        lines = np.moveaxis(cells, axis, -1)
        padded = np.pad(lines.reshape(-1, lines.shape[-1]), [(0, 0), (reach, reach)], "symmetric")
        medians = np.empty((lines.shape[-1], len(padded)), f32)
        _window_medians(np.ascontiguousarray(padded.T), medians)
        cells = np.moveaxis(medians.T.reshape(lines.shape), -1, axis)
    return np.nan_to_num(cells)


@kernel
def _window_medians(padded: Any, medians: Any) -> None:
    """Down the columns, passing over NaN. A sorting network takes all columns at once."""
    size, columns = len(padded) - len(medians) + 1, padded.shape[1]
    ordered, known = np.empty((size, columns), f32), np.empty(columns, np.uint32)
    for row in range(len(medians)):
        known[:] = 0
        for n in range(size):
            for x in range(columns):
                value = padded[row + n, x]
                known[x] += np.uint32(value == value)
                ordered[n, x] = value if value == value else f32(np.inf)
            for above in range(n, 0, -1):
                low, high = ordered[above - 1], ordered[above]
                for x in range(columns):
                    low[x], high[x] = lesser(low[x], high[x]), greater(low[x], high[x])
        for x in range(columns):
            middle = ordered[(max(known[x], 1) - 1) // 2, x] + ordered[known[x] // 2, x]
            medians[row, x] = middle / 2 if known[x] else np.nan


def _field(offsets: np.ndarray, coupling: float) -> np.ndarray:
    return np.concatenate([offsets, gain_of(offsets[:1], coupling)]).astype(f32)
