"""The energy of a pattern in each direction, at three scales, on the cells."""

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.context.workspace import Workspace
from entroseg.features.texture import add_second_differences, cell_sides, log_energies
from entroseg.local.smoothing import local_mean, smoothed

SCALES = 3


def directional_energies(work: Workspace) -> np.ndarray:
    """(scales, directions + 1, z, y, x): of second differences, and last of a band-pass.

    They are of the first feature and its two blurs. Every other pixel of a blur is enough.
    """
    lattice, half = work.lattice, work.lattice.coarser
    taken = tuple(slice(None, None, factor) for factor in lattice.factors)
    own, valid = work.clipped[0], np.ascontiguousarray(lattice.valid[taken])
    near, wide = (np.ascontiguousarray(each[0][taken]) for each in (work.near, work.wide))
    wider = local_mean(wide[None], valid, (1, 1), half.weights)[0]
    halved, full = (valid, half.factors, half.weights), (lattice.valid, cell_sides(lattice))
    scales = ((own, 1, *full, lattice.weights), (near, 1, *halved), (wide, 2, *halved))
    totals, counts = sums = np.zeros(
        (2, SCALES, len(work.directions) + 1, *half.coarser.valid.shape), f32
    )
    passes = np.abs([own[taken] - near, near - wide, wide - wider])
    totals[:, -1], counts[:, -1] = half.pooled(passes * valid), half.pooled(valid[None].astype(f32))
    # Where a cell has no room for a difference, the band-pass stands in for it.
    totals[:, :-1], counts[:, :-1] = totals[:, -1:] * f32(0.03), counts[:, -1:] * f32(0.01)
    for (plane, lag, mask, sides, weights), total, count in zip(
        scales, totals, counts, strict=True
    ):
        lags, grid = np.maximum(np.rint(np.multiply(lag, weights)), 1).astype(int), np.array(sides)
        for n, direction in enumerate(work.directions):
            add_second_differences(plane, mask, lags * direction, grid, total[n], count[n])
    both = smoothed(sums.reshape(-1, *sums.shape[3:]), (1,), half.coarser.weights)
    totals, counts = both.reshape(sums.shape)
    return log_energies(totals / (counts + f32(1e-6)))
