"""Class densities, and the costs that they give a solver."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, fast_log
from entroseg.compiled.kernel import kernel
from entroseg.models.arrays import Array

STUDENT_TAIL = 30.0
"""Degrees of freedom: Gaussian near the mean, while a stray pixel's cost stays modest."""


@dataclass(frozen=True, eq=False)
class Densities:
    """Student-t classes, or Gaussian ones."""

    means: Array  # (K, bands)
    covariances: Array  # (K, bands, bands)
    tail: float | None = STUDENT_TAIL
    """The degrees of freedom. None is a Gaussian."""
    reach: float = 0.0
    """How much of a pixel's gradient widens them. Only classes whose means differ have mixtures."""
    shapes: Array | None = None
    """(K, bins): what each class's histogram of the first feature adds to its cost."""
    limits: tuple[float, float] = (0.0, 1.0)
    """Where those bins begin and end."""

    def __getitem__(self, order: list[int]) -> "Densities":
        shapes = None if self.shapes is None else self.shapes[order]
        return replace(
            self, means=self.means[order], covariances=self.covariances[order], shapes=shapes
        )

    def costs(
        self, values: np.ndarray, gradients: np.ndarray | None = None, fuzziness: float = 1.0
    ) -> np.ndarray:
        """-log density / lambda, less a constant, as float32 (K, *shape).

        `values` are float32 (bands, *shape). A gradient g widens every class to covariance + g g'.
        """
        roots = np.linalg.cholesky(self.covariances)
        offsets = np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        costs = np.empty((len(self.means), *values.shape[1:]), f32)
        _costs(
            values.reshape(len(values), -1),
            (values if gradients is None else gradients).reshape(len(values), -1),
            np.ascontiguousarray(self.means, f32),
            np.ascontiguousarray(np.linalg.inv(roots), f32),
            offsets.astype(f32),
            f32(0 if gradients is None else self.reach),
            f32(self.tail or 0),
            f32(1 / fuzziness),
            costs.reshape(len(costs), -1),
        )
        if self.shapes is not None:
            bins = bin_of(values[0], self.limits, self.shapes.shape[1])
            for cost, table in zip(costs, (self.shapes / fuzziness).astype(f32), strict=True):
                cost += table[bins]
        return costs


def bin_of(values: np.ndarray, limits: tuple[float, float], bins: int) -> np.ndarray:
    low, high = limits
    return ((values - f32(low)) * f32(bins / (high - low))).clip(0, bins - 1).astype(np.int16)


@kernel
def _costs(
    values: Any,
    gradients: Any,
    means: Any,
    whitening: Any,
    offsets: Any,
    reach: Any,
    tail: Any,
    trust: Any,
    costs: Any,
) -> None:
    run = 512
    bands, pixels = values.shape
    power = tail + f32(bands)
    # In whitened units: one component of the offset and of the gradient, and their products.
    offset, slope = np.zeros(run, f32), np.zeros(run, f32)
    distance, overlap, widening = np.zeros(run, f32), np.zeros(run, f32), np.ones(run, f32)
    for start in range(0, pixels, run):
        length = min(run, pixels - start)
        for k in range(len(means)):
            for a in range(bands):
                for b in range(a + 1):
                    band, tilt = values[b, start:], gradients[b, start:]
                    mean, weight = means[k, b], whitening[k, a, b]
                    for i in range(length):
                        offset[i] += weight * (band[i] - mean)
                        slope[i] += weight * reach * tilt[i]
                for i in range(length):
                    distance[i] += offset[i] * offset[i]
                    overlap[i] += offset[i] * slope[i]
                    widening[i] += slope[i] * slope[i]
                    offset[i] = slope[i] = 0
            # Sherman and Morrison's formula for the widened covariance, then its determinant.
            for i in range(length if reach else 0):
                distance[i] = max(distance[i] - overlap[i] * overlap[i] / widening[i], f32(0))
                overlap[i] = fast_log(widening[i])
            for i in range(length if tail else 0):
                distance[i] = power * fast_log(f32(1) + distance[i] / tail)
            cost, constant = costs[k, start:], offsets[k]
            for i in range(length):
                cost[i] = (constant + f32(0.5) * (distance[i] + overlap[i])) * trust
                distance[i] = overlap[i] = 0
                widening[i] = 1
