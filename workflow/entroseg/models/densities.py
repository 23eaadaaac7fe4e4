"""Class densities, and the costs that they give a solver."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, fast_log, greater
from entroseg.compiled.kernel import kernel, unrolled
from entroseg.features.arrays import Array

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

    def __add__(self, other: "Densities") -> "Densities":
        """The classes of both. Histograms are laid on the bins of the first."""
        shapes = None
        if self.shapes is not None and other.shapes is not None:
            ours, theirs = (np.linspace(*d.limits, self.shapes.shape[1]) for d in (self, other))
            shapes = np.vstack(
                [self.shapes, *(np.interp(ours, theirs, row) for row in other.shapes)]
            )
        means, covariances = (
            np.vstack([self.means, other.means]),
            np.vstack([self.covariances, other.covariances]),
        )
        return replace(self, means=means, covariances=covariances, shapes=shapes)

    @property
    def kind(self) -> str:
        """As the setting `class_model` names it."""
        return "gaussian" if self.shapes is None else "histogram"

    def faults(self, features: int) -> Iterator[str]:
        shape = len(self.means), features
        if self.means.shape != shape or self.covariances.shape != (*shape, features):
            yield "its classes and its features disagree in size"
        if self.shapes is not None and self.shapes.shape[:-1] != shape[:1]:
            yield "its classes and its histograms disagree in size"
        np.linalg.cholesky(self.covariances)
        tail = 1 if self.tail is None else self.tail
        if not (0 <= self.reach <= 1 and tail > 0 and self.limits[0] < self.limits[1]):
            yield "a weight or a limit of its classes is out of range"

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
            None if gradients is None else gradients.reshape(len(values), -1),
            unrolled(len(values)),
            np.ascontiguousarray(self.means, f32),
            np.ascontiguousarray(np.linalg.inv(roots), f32),
            offsets.astype(f32),
            f32(self.reach),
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
    bands: Any,
    means: Any,
    whitening: Any,
    offsets: Any,
    reach: Any,
    tail: Any,
    trust: Any,
    costs: Any,
) -> None:
    run, pixels = 1024, values.shape[1]
    power, per_tail = tail + f32(len(bands)), f32(1) / tail
    for start in range(0, pixels, run):
        for k in range(len(means)):
            constant = offsets[k]
            for place in range(min(run, pixels - start)):
                i = np.uint64(start + place)
                # In whitened units: the products of the offset and the gradient.
                distance, overlap, widening = f32(0), f32(0), f32(1)
                for a in range(len(bands)):
                    offset = slope = f32(0)
                    for b in range(len(bands)):
                        if b <= a:
                            offset += whitening[k, a, b] * (values[b, i] - means[k, b])
                            if gradients is not None:
                                slope += whitening[k, a, b] * gradients[b, i]
                    slope *= reach
                    distance += offset * offset
                    overlap += offset * slope
                    widening += slope * slope
                volume = f32(0)
                if gradients is not None:
                    # Sherman and Morrison's formula for the widened covariance.
                    distance = greater(distance - overlap * overlap / widening, f32(0))
                    volume = fast_log(widening)
                if tail:
                    distance = power * fast_log(f32(1) + distance * per_tail)
                costs[k, i] = (constant + f32(0.5) * (distance + volume)) * trust
