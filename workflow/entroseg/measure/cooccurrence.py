"""Pairs of pixels a fixed distance apart along either axis of a picture, by their two labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.kernel import kernel, unrolled


@dataclass(frozen=True, eq=False)
class Cooccurrence:
    """Each pair counts in both of its orders."""

    counts: np.ndarray
    """(K, K)."""
    steps: np.ndarray
    """(K, K, bands): the sum of the second pixel less the first, where their classes differ."""
    covariances: np.ndarray
    """(K, bands, bands): between two pixels of a class. It is 0 for white noise."""


def cooccurrence(
    values: np.ndarray, labels: np.ndarray, lag: int, stride: int, means: np.ndarray
) -> Cooccurrence:
    """Along every `stride`th row and column of (y, x) labels and float32 (bands, y, x) values."""
    (classes, bands), centres = means.shape, np.vstack([means[:1], means], dtype=f32)
    sums = np.zeros((classes + 1, classes + 1, 1 + bands + bands**2))
    _tabulate(values, unrolled(bands), labels, centres, lag, stride, sums.reshape(-1))
    counts, steps = sums[1:, 1:, 0] + sums[1:, 1:, 0].T, sums[1:, 1:, 1 : 1 + bands]
    products = sums[1:, 1:, 1 + bands :].diagonal().T.reshape(classes, bands, bands)
    products = products + products.swapaxes(1, 2) * (1 - np.eye(bands))
    covariances = products / np.maximum(counts.diagonal(), 1)[:, None, None]
    return Cooccurrence(counts, steps - steps.swapaxes(0, 1), covariances)


def contacts(labels: np.ndarray, stride: int, classes: int) -> np.ndarray:
    """`Cooccurrence.counts` of neighbours."""
    counts = np.zeros((classes + 1, classes + 1), np.int64)
    _count(labels[:-1, ::stride], labels[1:, ::stride], counts)
    _count(labels[::stride, :-1], labels[::stride, 1:], counts)
    return (counts + counts.T)[1:, 1:]


def unlike_neighbours(labels: np.ndarray) -> int:
    """How many pairs of neighbours have two labels, neither of them 0."""
    pairs = ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]))
    return sum(int(np.count_nonzero((a != b) & (np.minimum(a, b) > 0))) for a, b in pairs)


@kernel
def _count(first: Any, second: Any, counts: Any) -> None:
    for y in range(first.shape[0]):
        for x in range(first.shape[1]):
            counts[first[y, x], second[y, x]] += 1


@kernel
def _tabulate(
    values: Any, bands: Any, labels: Any, means: Any, lag: Any, stride: Any, sums: Any
) -> None:
    """For each two labels: the count, the steps, and the lower triangle of the products.

    Only those of one class are wanted of the products, but a branch would cost more.
    """
    size, classes = np.uint64(1 + len(bands) + len(bands) ** 2), np.uint64(len(means))
    for down, right in ((lag, 0), (0, lag)):
        for row in range(0, len(labels) - down, 1 if down else stride):
            y, far_y = np.uint64(row), np.uint64(row + down)
            for column in range(0, labels.shape[1] - right, stride if down else 1):
                x, far_x = np.uint64(column), np.uint64(column + right)
                k = labels[y, x]
                cell = (k * classes + labels[far_y, far_x]) * size
                sums[cell] += 1
                for a in range(len(bands)):
                    own, other = (
                        values[a, y, x] - means[k, a],
                        values[a, far_y, far_x] - means[k, a],
                    )
                    sums[cell + np.uint64(1 + a)] += other - own
                    for b in range(len(bands)):
                        if b <= a:
                            both = own * (values[b, far_y, far_x] - means[k, b])
                            both += other * (values[b, y, x] - means[k, b])
                            sums[cell + np.uint64(1 + (a + 1) * len(bands) + b)] += both
