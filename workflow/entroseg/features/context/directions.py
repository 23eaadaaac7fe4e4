"""The energy of a pattern in each direction, at three scales, on the cells."""

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.context.workspace import Workspace
from entroseg.features.texture import Scale, cell_sides, pattern_energies
from entroseg.local.lattice import Lattice
from entroseg.local.smoothing import local_mean


def directional_energies(work: Workspace) -> np.ndarray:
    """(scales, directions + 1, z, y, x): of second differences, and last of a band-pass.

    They are of the first feature and its two blurs. Every other pixel of a blur is enough.
    """
    lattice, half = work.lattice, work.lattice.coarser
    taken = tuple(slice(None, None, factor) for factor in lattice.factors)
    own, thinned = work.clipped[0], Lattice(lattice.valid[taken], half.weights)
    near, wide = (np.ascontiguousarray(each[0][taken]) for each in (work.near, work.wide))
    wider = local_mean(wide[None], thinned.valid, (1, 1), half.weights)[0]
    passes = np.empty((3, *near.shape), f32)
    for difference, sharper, smoother in zip(
        passes, (own[taken], near, wide), (near, wide, wider), strict=True
    ):
        np.subtract(sharper, smoother, out=difference)
    passed = thinned.pooled(np.abs(passes, out=passes))
    sizes = thinned.pooled(thinned.valid[None].astype(f32))[0]
    scales = (
        Scale(own, lattice, cell_sides(lattice), 1, passed[0], sizes),
        Scale(near, thinned, half.factors, 1, passed[1], sizes),
        Scale(wide, thinned, half.factors, 2, passed[2], sizes),
    )
    return pattern_energies(scales, work.directions, half.coarser)
