"""The texture descriptors of a sample, laid out as one picture of cells."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.texture import Direction, cell_sides, cells, describe, directions_of
from entroseg.local.lattice import Lattice
from entroseg.sampling.patches import Patch, PatchMosaic

# In cells. No descriptor reaches across it, from one patch to the next.
_GAP = 4


@dataclass(frozen=True, eq=False)
class CellSample:
    descriptors: np.ndarray
    valid: np.ndarray
    directions: tuple[Direction, ...]
    cell_of: np.ndarray
    """For each of the sample's pixels, the flat index of its cell."""
    patch_of: np.ndarray
    """For each column of cells, the patch that it lies in."""


def sample_cells(
    sample: PatchMosaic, values_of: Callable[[Patch], np.ndarray], intensity: np.ndarray
) -> CellSample:
    """`values_of` gives the features of all of a patch's pixels."""
    # The patches are described at once: side by side.
    order = [sample.across, *(axis for axis in range(3) if axis != sample.across)]
    turned = [patch.valid.transpose(order) for patch in sample.patches]
    sides = np.take(cell_sides(Lattice(sample.patches[0].valid, sample.weights)), order)
    stride = max(sample.stride // 2, 1)
    tall, wide = sides[1:] * stride
    columns = np.cumsum([0, *(-(-patch.shape[2] // wide) + _GAP for patch in turned)])
    depth = max(map(len, turned))
    shape = depth, max(t.shape[1] for t in turned), columns[-2] * wide + turned[-1].shape[2]
    valid = np.zeros(np.take(shape, np.argsort(order)), bool)
    values = np.zeros((len(intensity), *valid.shape), f32)
    for patch, column in zip(sample.patches, columns, strict=False):
        corner = np.take([0, 0, column * wide], np.argsort(order))
        window = tuple(map(slice, corner, corner + patch.valid.shape))
        valid[window], values[:, *window] = patch.valid, values_of(patch)

    lattice, directions = Lattice(valid, sample.weights), directions_of(sample.weights)
    patch_of = np.searchsorted(columns, np.arange(-(-shape[2] // wide)), "right")
    layers = np.array([patch.layer // sides[0] for patch in sample.patches])[patch_of - 1]

    def sampled(planes: np.ndarray) -> np.ndarray:
        """Of (planes, z, y, x) cells, those that hold each patch's sampled slice."""
        spaced = np.moveaxis(planes, 1 + sample.across, 1)[..., ::stride, ::stride]
        if spaced.shape[1] > 1:
            spaced = np.take_along_axis(spaced, layers[None, None, None], 1)
        return np.ascontiguousarray(spaced[:, 0])

    counted = sampled(cells(lattice).valid[None])[0] > 0
    of_pixels = []
    for block, column in zip(turned, columns, strict=False):
        y, x = (np.arange(0, length, sample.stride) for length in block.shape[1:])
        places = (y // tall)[:, None] * counted.shape[1] + column + x // wide
        of_pixels.append(np.expand_dims(places, sample.across))
    descriptors = sampled(describe(values, lattice, intensity, directions))
    return CellSample(descriptors, counted, directions, sample.mosaic(of_pixels), patch_of)
