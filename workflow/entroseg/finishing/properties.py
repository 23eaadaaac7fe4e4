"""Each region's shape and its values in each band, as scikit-image's `regionprops` has them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from entroseg.compiled.kernel import inline, kernel
from entroseg.finishing.regions import Regions
from entroseg.finishing.workspace import Workspace
from entroseg.source import Source, Window, as_volume
from entroseg.tiles import widened

Bands = Callable[[Window], tuple[np.ndarray, np.ndarray | None]]
"""A window's pixels, and where each band counts."""

# The outline's length at a pixel, by how many of its sides and corners touch other outline pixels.
_LENGTHS = np.zeros((5, 5))
_LENGTHS[2:4, :3] = 1
_LENGTHS[(0, 1), (2, 3)] = np.sqrt(2)
_LENGTHS[1, 1:3] = (1 + np.sqrt(2)) / 2


@dataclass(frozen=True, eq=False)
class Properties:
    """Each array has a row for each region."""

    regions: Regions
    moments: np.ndarray
    """Sums of the products of two axes' offsets from the centre, as the upper triangle."""
    perimeters: np.ndarray
    at_edge: np.ndarray
    """Whether it touches the image's edge, or a pixel with no label."""
    sums: np.ndarray
    missing: np.ndarray
    """The sum of each band, and the number of pixels that the band lacks."""

    def means(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return self.sums[rows] / (self.regions.pixels[rows, None] - self.missing[rows])

    def shapes(
        self, rows: np.ndarray, spacing: tuple[float, ...] | None
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Lengths in the unit of the spacing, and numbers that have no unit."""
        ndim, pixels = len(self.regions.source.shape), self.regions.pixels[rows]
        steps, spread = np.array(spacing or [1.0] * ndim), np.zeros((len(rows), ndim, ndim))
        spread[:, *np.triu_indices(ndim)] = self.moments[rows] / pixels[:, None]
        variances = np.linalg.eigvalsh(spread * np.outer(steps, steps), "U").clip(0)
        # Those of the ellipse or ellipsoid that has the same moments.
        axes = np.sqrt(4 * (ndim + 2) * variances)
        lengths = {
            "diameter": (2 * ndim * self.regions.sizes[rows] / np.pi) ** (1 / ndim),
            "major_axis": axes[:, -1],
            "minor_axis": axes[:, 0],
        }
        if ndim > 2:
            return lengths, {}
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = {"eccentricity": np.sqrt(np.nan_to_num(1 - variances[:, 0] / variances[:, 1]))}
            if steps.max() < 1.01 * steps.min():
                outline = self.perimeters[rows]
                lengths["perimeter"] = outline * steps.mean()
                ratios["circularity"] = np.where(outline, 4 * np.pi * pixels / outline**2, np.nan)
        return lengths, ratios


def measure_regions(
    regions: Regions, numbers: Source, bands: Bands, n_bands: int, space: Workspace
) -> Properties:
    """`numbers` holds each pixel's region, from 1. Tiles are added in order, on one thread."""
    count, ndim = len(regions), len(numbers.shape)
    moments, perimeters = space.zeros((count, 3 * ndim - 3), "f8"), space.zeros(count, "f8")
    sums, missing = space.zeros((count, n_bands), "f8"), space.zeros((count, n_bands), "i8")
    at_edge = space.zeros(count, bool)
    for window in regions.windows:
        outer, inner = widened(window, 2, numbers.shape)
        ids = numbers.read(outer)[0][0]
        sides = zip(inner, ids.shape, strict=True)
        padded = np.pad(ids, [(2 - part.start, 2 + part.stop - n) for part, n in sides])
        corner = np.array([part.start for part in window])
        _add_shapes(as_volume(padded), corner, regions.sums, regions.pixels, moments, at_edge)
        if ndim == 2:
            _add_perimeters(padded, _LENGTHS, perimeters)
        (pixels, known), own = bands(window), ids[inner].ravel()
        for band, values in enumerate(pixels):
            if known is not None:
                counts = np.broadcast_to(known, pixels.shape)[band]
                lacking = own[~counts.ravel()]
                np.add.at(missing[:, band], lacking[lacking > 0] - 1, 1)
                values = np.where(counts, values, 0)
            _add_values(own, values.ravel().astype(np.float64), sums, band)
    return Properties(regions, moments, perimeters, at_edge, sums, missing)


@kernel
def _add_shapes(
    ids: np.ndarray,
    corner: np.ndarray,
    sums: np.ndarray,
    pixels: np.ndarray,
    moments: np.ndarray,
    at_edge: np.ndarray,
) -> None:
    """`ids` has a margin of 2. A run of one region along a row is added at once."""
    ndim, offsets = len(corner), np.empty(3)
    deep = ndim - 2
    for z in range(2 * deep, ids.shape[0] - 2 * deep):
        for y in range(2, ids.shape[1] - 2):
            x = 2
            while x < ids.shape[2] - 2:
                number, start, least = ids[z, y, x], x, ids[z, y, x - 1]
                while x < ids.shape[2] - 2 and ids[z, y, x] == number:
                    least = min(least, ids[z, y - 1, x], ids[z, y + 1, x])
                    least = min(least, ids[z - deep, y, x], ids[z + deep, y, x])
                    x += 1
                if not number:
                    continue
                region, length, at = number - 1, x - start, 0
                at_edge[region] |= min(least, ids[z, y, x]) == 0
                for axis in range(ndim):
                    place = (1.0 * z, 1.0 * y, (start + x - 1) / 2)[axis + 1 - deep] - 2
                    offsets[axis] = place + corner[axis] - sums[region, axis] / pixels[region]
                for one in range(ndim):
                    for other in range(one, ndim):
                        moments[region, at] += length * offsets[one] * offsets[other]
                        at += 1
                moments[region, at - 1] += length * (length**2 - 1) / 12


@inline
def _is_outline(ids: np.ndarray, y: int, x: int, number: int) -> bool:
    above, below, left, right = ids[y - 1, x], ids[y + 1, x], ids[y, x - 1], ids[y, x + 1]
    differs = (above != number) | (below != number) | (left != number) | (right != number)
    return (ids[y, x] == number) & differs


@kernel
def _add_perimeters(ids: np.ndarray, lengths: np.ndarray, perimeters: np.ndarray) -> None:
    """The estimate of Benkrid and Crookes, which `skimage.measure.perimeter` uses."""
    for y in range(2, ids.shape[0] - 2):
        for x in range(2, ids.shape[1] - 2):
            number = ids[y, x]
            if number and _is_outline(ids, y, x, number):
                sides = corners = 0
                for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                    sides += _is_outline(ids, y + down, x + across, number)
                    corners += _is_outline(ids, y + down + across, x + across - down, number)
                perimeters[number - 1] += lengths[sides, corners]


@kernel
def _add_values(ids: np.ndarray, values: np.ndarray, sums: np.ndarray, band: int) -> None:
    total = 0.0
    for at in range(len(ids)):
        total += values[at]
        if at + 1 == len(ids) or ids[at + 1] != ids[at]:
            if ids[at]:
                sums[ids[at] - 1, band] += total
            total = 0.0
