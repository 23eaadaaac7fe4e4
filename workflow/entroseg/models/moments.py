"""The size, mean and covariance of each class: all that the search needs to know of its pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from entroseg.compiled.kernel import kernel, unrolled

# Neighbours share a class, and would each wait for the last one's sum. So they take turns.
_TURNS = 4


@dataclass(frozen=True)
class Moments:
    sizes: np.ndarray  # (K,)
    means: np.ndarray  # (K, bands)
    covariances: np.ndarray  # (K, bands, bands)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, chosen: Any) -> "Moments":
        return Moments(self.sizes[chosen], self.means[chosen], self.covariances[chosen])

    def __add__(self, other: "Moments") -> "Moments":
        """The classes of both, one list after the other."""
        return Moments(
            np.concatenate([self.sizes, other.sizes]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.covariances, other.covariances]),
        )

    @cached_property
    def shares(self) -> np.ndarray:
        return self.sizes / self.sizes.sum()

    @property
    def label_entropy(self) -> float:
        return float(-self.shares @ np.log(self.shares))

    @cached_property
    def within(self) -> np.ndarray:
        """The covariance inside the classes, pooled."""
        return (self.shares[:, None, None] * self.covariances).sum(axis=0)

    @cached_property
    def between(self) -> np.ndarray:
        """The covariance of the class means."""
        offsets = self.means - self.shares @ self.means
        return (offsets.T * self.shares) @ offsets

    def united(self) -> "Moments":
        """The one class that holds them all."""
        mean = self.shares @ self.means
        return Moments(
            self.sizes.sum(keepdims=True), mean[None], (self.within + self.between)[None]
        )


def class_moments(values: np.ndarray, labels: np.ndarray, classes: int) -> Moments:
    """The moments of float32 (bands, *shape) values under labels 1..`classes`."""
    bands = len(values)
    sums = np.zeros((classes + 1, _TURNS, bands + 1, bands + 1))
    _sum_products(values.reshape(bands, -1), unrolled(bands), labels.reshape(-1), sums.reshape(-1))
    return Moments(*_from_sums(sums[1:]))


def fuzzy_moments(values: np.ndarray, memberships: np.ndarray) -> Moments:
    """The moments under float32 (K, *shape) memberships: Zhao's equations 6 and 7."""
    sums = np.zeros((len(memberships), len(values) + 1, len(values) + 1))
    flat = np.ascontiguousarray(memberships).reshape(len(memberships), -1)
    _sum_weighted_products(values.reshape(len(values), -1), flat, sums)
    return Moments(*_from_sums(sums[:, None]))


@kernel
def _from_sums(sums: Any) -> Any:
    """From (classes, turns, ...) lower triangles of the products of 1 and the bands."""
    classes, turns, side, _ = sums.shape
    sizes, means = np.empty(classes), np.empty((classes, side - 1))
    covariances = np.empty((classes, side - 1, side - 1))
    for k in range(classes):
        for a in range(side):
            for b in range(a + 1):
                total = 0.0
                for turn in range(turns):
                    total += sums[k, turn, a, b]
                if a == 0:
                    sizes[k] = total
                elif b == 0:
                    means[k, a - 1] = total / max(sizes[k], 1e-300)
                else:
                    # Rounding must not make the covariance of bands that move together negative.
                    square = total / max(sizes[k], 1e-300) * (1 + 1e-11 * (a == b))
                    covariance = square - means[k, a - 1] * means[k, b - 1]
                    covariances[k, a - 1, b - 1] = covariances[k, b - 1, a - 1] = covariance
    return sizes, means, covariances


@kernel
def _sum_products(values: Any, bands: Any, labels: Any, sums: Any) -> None:
    side = len(bands) + 1
    for i in range(len(labels)):
        own = np.uint64((labels[i] * _TURNS + (i & (_TURNS - 1))) * side * side)
        sums[own] += 1
        for a in range(len(bands)):
            value = np.float64(values[a, i])
            sums[own + np.uint64((a + 1) * side)] += value
            for b in range(len(bands)):
                if b <= a:
                    sums[own + np.uint64((a + 1) * side + b + 1)] += value * values[b, i]


@kernel
def _sum_weighted_products(values: Any, weights: Any, sums: Any) -> None:
    for k in range(len(weights)):
        for a in range(len(values)):
            for b in range(a + 1):
                mass = linear = square = 0.0
                for i in range(weights.shape[1]):
                    weight = np.float64(weights[k, i])
                    mass += weight
                    linear += weight * values[a, i]
                    square += weight * values[a, i] * values[b, i]
                sums[k, 0, 0], sums[k, a + 1, 0], sums[k, a + 1, b + 1] = mass, linear, square
