"""Class densities, and the costs that they give a solver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import RUN, f32, fast_exp, fast_log, flat, greater, lesser
from entroseg.compiled.kernel import inline, kernel, unrolled
from entroseg.features.arrays import Array
from entroseg.models.whitening import whitening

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
        costs = np.empty((len(self.means), *values.shape[1:]), f32)
        slopes = None if gradients is None else flat(gradients)
        _costs(flat(values), slopes, self._terms(fuzziness), flat(costs))
        if (shaped := self._histogram_costs(values[0], fuzziness)) is not None:
            costs += shaped
        return costs

    def posteriors(
        self, values: np.ndarray, shares: np.ndarray, owners: Sequence[int]
    ) -> np.ndarray:
        """Float32 (K, *shape), of classes that each mix some of these densities in `shares`."""
        found = np.empty((max(owners) + 1, *values.shape[1:]), f32)
        shaped = self._histogram_costs(values[0].ravel(), 1.0)
        logs, terms = np.log(shares).astype(f32), self._terms(1.0)
        _posteriors(flat(values), terms, shaped, logs, np.array(owners), flat(found))
        return found

    def _terms(self, fuzziness: float) -> tuple[Any, ...]:
        """What `_run_costs` needs to know of them."""
        inverses, offsets = whitening(self.covariances)
        return (
            unrolled(self.means.shape[1]),
            np.ascontiguousarray(self.means, f32),
            inverses.astype(f32),
            offsets.astype(f32),
            np.array([self.reach, self.tail or 0, 1 / fuzziness], f32),
        )

    def _histogram_costs(self, first: np.ndarray, fuzziness: float) -> np.ndarray | None:
        if self.shapes is None:
            return None
        bins = bin_of(first, self.limits, self.shapes.shape[1])
        return (self.shapes / fuzziness).astype(f32).take(bins, axis=1)


def bin_of(values: np.ndarray, limits: tuple[float, float], bins: int) -> np.ndarray:
    low, high = limits
    return ((values - f32(low)) * f32(bins / (high - low))).clip(0, bins - 1).astype(np.int16)


@kernel
def _costs(values: Any, gradients: Any, terms: Any, costs: Any) -> None:
    pixels = values.shape[1]
    for start in range(0, pixels, RUN):
        _run_costs(values, gradients, start, min(RUN, pixels - start), terms, costs, start)


@kernel
def _posteriors(values: Any, terms: Any, shaped: Any, logs: Any, owners: Any, found: Any) -> None:
    costs, sums = np.empty((len(owners), RUN), f32), np.empty((len(found), RUN), f32)
    least, total = np.empty(RUN, f32), np.empty(RUN, f32)
    for start in range(0, found.shape[1], RUN):
        length, first = min(RUN, found.shape[1] - start), np.uint64(start)
        _run_costs(values, None, start, length, terms, costs, 0)
        for i in range(length):
            least[i], total[i] = 1e30, 0
        for k in range(len(sums)):
            for i in range(length):
                sums[k, i] = 0
        for j in range(len(owners)):
            log = logs[j]
            for i in range(length):
                if shaped is not None:
                    costs[j, i] += shaped[j, first + np.uint64(i)]
                least[i] = lesser(least[i], costs[j, i] - log)
        for j in range(len(owners)):
            log, k = logs[j], owners[j]
            for i in range(length):
                odds = fast_exp(log - costs[j, i] + least[i])
                sums[k, i] += odds
                total[i] += odds
        for k in range(len(sums)):
            for i in range(length):
                found[k, first + np.uint64(i)] = sums[k, i] / total[i]


@inline
def _run_costs(
    values: Any, gradients: Any, start: Any, length: Any, terms: Any, costs: Any, at: Any
) -> None:
    """Those of `length` pixels from `start`, into `costs` from `at`."""
    bands, means, inverses, offsets, numbers = terms
    reach, tail, trust = numbers[0], numbers[1], numbers[2]
    power, per_tail = tail + f32(len(bands)), f32(1) / tail
    for k in range(len(means)):
        constant = offsets[k]
        for place in range(np.uint64(length)):
            i = np.uint64(start) + place
            # In whitened units: the products of the offset and the gradient.
            distance, overlap, widening = f32(0), f32(0), f32(1)
            for a in range(len(bands)):
                offset = slope = f32(0)
                for b in range(len(bands)):
                    if b <= a:
                        offset += inverses[k, a, b] * (values[b, i] - means[k, b])
                        if gradients is not None:
                            slope += inverses[k, a, b] * gradients[b, i]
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
            costs[k, np.uint64(at) + place] = (constant + f32(0.5) * (distance + volume)) * trust
