"""How far a sample of blocks is from those of the training images: a KL divergence, in nats."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.arrays import Array
from entroseg.features.bands import Features
from entroseg.mixture.kmeans import kmeans
from entroseg.models.densities import Densities
from entroseg.models.moments import class_moments

_COMPONENTS, _TAIL = 12, 5.0
# A component's covariance is its own times the first, plus the pooled one times the second.
_WIDENING = 1.3, 0.2
# In the training image's deviations. A block that varies less counts as flat.
_FLAT = 0.02
# Free shares are fitted in so many steps, and keep this much of the fixed ones.
_EM_STEPS, _KEPT_SHARE = 8, 0.02


def descriptors(features: Features, pixels: np.ndarray) -> np.ndarray:
    """Float32 (features + 1, blocks): each block's mean, and then its log contrast.

    Contrast tells exposure from content: a gain changes it, and another mix of covers does not.
    """
    values = features.of(pixels, None)
    contrast = np.log(np.sqrt(values.var(axis=2).sum(axis=0)) + f32(_FLAT))
    return np.concatenate([values.mean(axis=2), contrast[None]])


class CrossEntropy(NamedTuple):
    """Of a sample under a mixture."""

    fixed: float
    """With the mixture's own shares of its components."""
    free: float
    """With the shares that suit the sample."""
    shares: np.ndarray
    """Those shares."""

    def less(self, entropy: float) -> "CrossEntropy":
        return CrossEntropy(max(self.fixed - entropy, 0), max(self.free - entropy, 0), self.shares)


@dataclass(frozen=True, eq=False)
class Mixture:
    densities: Densities
    shares: Array

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        """By k-means on (dimensions, N) points."""
        points, count = np.ascontiguousarray(points), min(_COMPONENTS, points.shape[1] // 16 + 1)
        moments = class_moments(points, kmeans(points, np.ones(len(points.T), bool), count), count)
        moments = moments[moments.sizes > 0]
        floor = _WIDENING[1] * moments.within + 1e-4 * np.eye(len(points))
        covariances = _WIDENING[0] * moments.covariances + floor
        return cls(Densities(moments.means, covariances, _TAIL), moments.shares)

    def cross_entropy(self, points: np.ndarray) -> CrossEntropy:
        """Less a constant. With fewer dimensions than the mixture has, its last are left out."""
        own, size = self.densities, len(points)
        marginal = Densities(own.means[:, :size], own.covariances[:, :size, :size], own.tail)
        costs = marginal.costs(np.ascontiguousarray(points))
        least = costs.min(axis=0)
        odds = np.exp(least - costs, dtype=float)
        fixed_shares = shares = self.shares / self.shares.sum()
        for _ in range(_EM_STEPS):
            found = shares * (odds / np.einsum("k,kn->n", shares, odds)).mean(axis=1)
            shares = (1 - _KEPT_SHARE) * found + _KEPT_SHARE * fixed_shares
        likelihoods = np.einsum("sk,kn->sn", np.array([fixed_shares, shares]), odds)
        fixed, free = (least - np.log(likelihoods)).mean(axis=1).tolist()
        return CrossEntropy(fixed, free, shares)

    def averages(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(components, rows): the mean of (rows, N) values over each component's points."""
        costs = self.densities.costs(points)
        odds = self.shares[:, None] * np.exp(costs.min(axis=0) - costs, dtype=float)
        weights = odds / odds.sum(axis=0) + 1e-12
        return np.einsum("kn,rn->kr", weights, values) / weights.sum(axis=1)[:, None]

    def __add__(self, other: "Mixture") -> "Mixture":
        return Mixture(self.densities + other.densities, np.r_[self.shares, other.shares])


def entropy(points: np.ndarray) -> float:
    """Less the same constant: the cross-entropy of a third of the points under the others."""
    third = points.shape[1] // 3
    return Mixture.of(points[:, third:]).cross_entropy(points[:, :third]).fixed


def log_volume(points: np.ndarray) -> float:
    """What the entropy of the points gains by their spread."""
    covariance = class_moments(points, np.ones(points.shape[1], np.uint8), 1).covariances[0]
    return float(np.linalg.slogdet(covariance + 1e-4 * np.eye(len(points)))[1] / 2)
