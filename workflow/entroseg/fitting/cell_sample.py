"""The texture descriptors of a sample, laid out as one picture of cells."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from entroseg.fitting.sample import Patch, Sample
from entroseg.models.lattice import Lattice
from entroseg.models.texture import Direction, cell_sides, cells, describe, directions_of


@dataclass(frozen=True, eq=False)
class CellSample:
    descriptors: np.ndarray
    valid: np.ndarray
    directions: tuple[Direction, ...]
    cell_of: np.ndarray
    """For each of the sample's pixels, the flat index of its cell."""


def sample_cells(
    sample: Sample, values_of: Callable[[Patch], np.ndarray], intensity: np.ndarray
) -> CellSample:
    """`values_of` gives the features of all of a patch's pixels."""
    directions, stride = directions_of(sample.weights), (sample.stride + 1) // 2
    descriptors, counted, numbers, of_pixels, first = [], [], [], [], 1
    for patch in sample.patches:
        lattice = Lattice(patch.valid, sample.weights)
        sides = cell_sides(lattice)
        sites = sample.sites(replace(patch, layer=patch.layer // sides[sample.across]), stride)
        descriptors.append(describe(values_of(patch), lattice, intensity, directions)[:, *sites])
        counted.append(cells(lattice).valid[sites] > 0)
        # Cells are numbered through all patches, to be found again in the mosaic.
        numbers.append(first + np.arange(counted[-1].size).reshape(counted[-1].shape))
        first += counted[-1].size
        axes = zip(patch.valid.shape, sample.sites(patch), sides, strict=True)
        places = [np.arange(length)[part] // (side * stride) for length, part, side in axes]
        places[sample.across] = np.zeros(1, int)
        of_pixels.append(numbers[-1][np.ix_(*places)])
    valid, place_of = sample.mosaic(counted), np.zeros(first, int)
    place_of[sample.mosaic(numbers).ravel()] = np.arange(valid.size)
    return CellSample(
        sample.mosaic(descriptors), valid, directions, place_of[sample.mosaic(of_pixels)]
    )
