"""The Potts prior on face neighbours, and the energy that the solvers lower."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import over_grid
from entroseg.errors import InputError
from entroseg.source import as_volume, checked_spacing, volume_shape

Spacing = Sequence[float] | float | None


def axis_weights(spacing: Spacing, ndim: int) -> tuple[float, ...]:
    """The weight of a neighbour along each axis: 1 on the finest, less where it is further away.

    The weights are in proportion to the faces' areas, so the prior charges a border by its size.
    """
    steps = checked_spacing(spacing, ndim) or (1.0,) * ndim
    return tuple(min(steps) / step for step in steps)


def as_floats(costs: ArrayLike) -> np.ndarray:
    """Contiguous float32 or float64, without loss. Costs that are so already are not copied."""
    costs = np.asarray(costs)
    return np.ascontiguousarray(costs, np.float32 if costs.dtype == np.float32 else np.float64)


def volume_weights(spacing: Spacing, shape: Sequence[int]) -> tuple[float, ...]:
    """`axis_weights` for z, y and x. An axis of one pixel has no neighbours, and so no weight."""
    weights = (0.0,) * (3 - len(shape)) + axis_weights(spacing, len(shape))
    return tuple(w * (n > 1) for w, n in zip(weights, volume_shape(shape), strict=True))


def relative_weights(spacing: Spacing, shape: Sequence[int]) -> tuple[float, ...]:
    """`volume_weights`, with the greatest that is left brought to 1."""
    weights = volume_weights(spacing, shape)
    return tuple(w / max(weights) for w in weights) if any(weights) else (0.0, 1.0, 1.0)


def potts_energy(
    costs: np.ndarray, labels: np.ndarray, beta: float, *, spacing: Spacing = None
) -> float:
    """The chosen costs, plus `beta` times the weighted number of unlike face neighbours.

    `costs` is (K, *shape). `labels` holds 1..K, and 0 where a pixel takes no part.
    """
    costs, labels = np.asarray(costs), np.asarray(labels)
    if labels.shape != costs.shape[1:] or labels.min() < 0 or labels.max() > min(len(costs), 255):
        raise InputError(f"The labels must hold 0 to {len(costs)} on a {costs.shape[1:]} grid.")
    volume = np.ascontiguousarray(as_volume(labels), np.uint8)
    couplings = beta * np.array(volume_weights(spacing, labels.shape))
    return float(sum(over_grid(_energy, volume, as_volume(as_floats(costs), 1), volume, couplings)))


@kernel
def _unlike(these: np.ndarray, those: np.ndarray) -> int:
    count = np.int32(0)
    for x in range(len(those)):
        count = np.int32(count + ((these[x] != those[x]) & (these[x] != 0) & (those[x] != 0)))
    return int(count)


@kernel
def _energy(
    first: int, end: int, costs: np.ndarray, labels: np.ndarray, couplings: np.ndarray
) -> float:
    total = 0.0
    for line in range(first, end):
        z, y = divmod(line, labels.shape[1])
        row = labels[z, y]
        for k in range(len(costs)):
            cost, label = costs[k, z, y], np.uint8(k + 1)
            for x in range(len(row)):
                value = np.float64(cost[x])
                total += value if row[x] == label else 0.0
        total += couplings[2] * _unlike(row, row[1:])
        if y > 0:
            total += couplings[1] * _unlike(row, labels[z, y - 1])
        if z > 0:
            total += couplings[0] * _unlike(row, labels[z - 1, y])
    return total
