"""Expectation-maximisation for a hidden Markov random field: the loop that every search drives."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32
from entroseg.features.gradients import gradients
from entroseg.local.lattice import Lattice
from entroseg.models.classifier import Classifier
from entroseg.models.densities import STUDENT_TAIL, Densities
from entroseg.models.moments import Moments, class_moments, fuzzy_moments
from entroseg.models.potts import Spacing, relative_weights
from entroseg.models.whitening import whitening
from entroseg.solvers.hmrf_fcm import hmrf_fcm
from entroseg.solvers.mean_field import mean_field_labels, suitable_depth
from entroseg.solvers.problem import cheapest
from entroseg.source import as_volume

_SWEEPS = 2


@dataclass(frozen=True)
class Method:
    """What tells one variant of the loop from another."""

    beta: float
    fuzziness: float
    fuzzy: bool = False
    """Zhao's HMRF-FCM, which refits on memberships. Otherwise the mean field's labels are used."""
    tail: float | None = STUDENT_TAIL
    mixing: float = 0.0
    """The variance added to a class, per squared distance to the nearest other class.

    Without it, the broader of two classes would take the whole blurred rim between them.
    """
    pooling: float = 0.0
    """The share of each covariance that is that of all classes together."""
    partial_volume: float = 0.0
    """How much of a pixel's gradient widens the classes."""
    tolerance: float = 0.01
    """On the change of any membership or, unless `fuzzy`, of the root of any class's share."""


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray
    """uint8: 1..K, and 0 where pixels take no part."""
    moments: Moments
    soft: np.ndarray | None = None
    """The memberships, if the moments are weighted by them."""
    iterations: int = 0
    converged: bool = False

    @property
    def n_classes(self) -> int:
        return len(self.moments)

    @property
    def memberships(self) -> np.ndarray:
        """float32 (K, *shape)."""
        if self.soft is not None:
            return self.soft
        return np.stack([self.labels == k + 1 for k in range(self.n_classes)], dtype=f32)


@dataclass(frozen=True, eq=False)
class EM:
    """A method bound to float32 (features, *shape) values of about unit variance."""

    values: np.ndarray
    valid: np.ndarray
    spacing: Spacing
    least_variance: np.ndarray
    """Per feature. No class is narrower."""
    method: Method

    def using(self, **changes: Any) -> "EM":
        """The same pixels under a changed method. What was derived from them is kept."""
        other = replace(self, method=replace(self.method, **changes))
        other.__dict__.update(gradients=self.gradients, lattice=self.lattice, _tried=self._tried)
        return other

    @cached_property
    def axis_weights(self) -> tuple[float, ...]:
        return relative_weights(self.spacing, self.valid.shape)

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(as_volume(self.valid), self.axis_weights)

    @cached_property
    def gradients(self) -> np.ndarray | None:
        if not self.method.partial_volume:
            return None
        return gradients(self.values, self.valid, self.axis_weights)

    @cached_property
    def _tried(self) -> dict[tuple[Partition, Method], np.ndarray]:
        """The labels of the last `with_and_without_prior`, which the next step often needs."""
        return {}

    def describe(self, labels: np.ndarray) -> Partition:
        """The M step on labels. Empty classes go, and the others close ranks."""
        moments = class_moments(self.values, labels, int(labels.max()))
        if (kept := moments.sizes > 0).all():
            return Partition(labels, moments)
        return Partition(np.array([0, *np.cumsum(kept)], np.uint8).take(labels), moments[kept])

    def describe_fuzzy(self, memberships: np.ndarray, labels: np.ndarray) -> Partition:
        """The M step on memberships."""
        return Partition(labels, fuzzy_moments(self.values, memberships), memberships)

    def classifier(self, moments: Moments) -> Classifier:
        method, bands = self.method, len(self.values)
        own = moments.covariances + np.diag(self.least_variance)
        if method.pooling:
            own += method.pooling * (moments.within - moments.covariances)
        wide, fuzziness, reach = own, method.fuzziness, 0.0
        if method.mixing and len(moments) > 1:
            distances = ((moments.means[:, None] - moments.means) ** 2).sum(axis=2)
            nearest = np.sort(distances, axis=1)[:, 1, None, None]
            wide = own + method.mixing * nearest * np.eye(bands)
            # Widening weakens a pixel's evidence, and lambda gives that back.
            loss = 2 * moments.shares @ (whitening(wide)[1] - whitening(own)[1])
            fuzziness /= math.exp(loss / bands)
        if method.partial_volume:
            reach = min(moments.between.trace() / (moments.within.trace() + 1e-12), 1) ** 0.5
        densities = Densities(
            moments.means, wide, method.tail, float(reach * method.partial_volume)
        )
        return Classifier(densities, fuzziness, method.beta, suitable_depth(method.beta))

    def costs(self, classifier: Classifier) -> np.ndarray:
        return classifier.densities.costs(self.values, self.gradients, classifier.fuzziness)

    def with_and_without_prior(self, partition: Partition) -> tuple[np.ndarray, np.ndarray]:
        """The labels of an E step, and those of each pixel on its own."""
        costs = self.costs(self.classifier(partition.moments))
        self._tried.clear()
        self._tried[partition, self.method] = labels = self._smoothed_labels(costs)
        return labels, cheapest(costs) * self.valid

    def _smoothed_labels(self, costs: np.ndarray) -> np.ndarray:
        beta, depth = self.method.beta, suitable_depth(self.method.beta)
        labels = mean_field_labels(as_volume(costs, 1), beta, self.lattice, _SWEEPS, depth)
        return labels.reshape(self.valid.shape)

    def step(self, partition: Partition) -> Partition:
        """An E step and an M step."""
        if (labels := self._tried.get((partition, self.method))) is not None:
            return self.describe(labels)
        costs = self.costs(self.classifier(partition.moments))
        if not self.method.fuzzy:
            return self.describe(self._smoothed_labels(costs))
        grid: dict[str, Any] = {"mask": self.valid, "spacing": self.spacing}
        solution = hmrf_fcm(costs, self.method.beta, sweeps=1, initial=partition.labels, **grid)
        assert solution.memberships is not None
        return self.describe_fuzzy(solution.memberships, solution.labels)

    def fit(self, partition: Partition, iterations: int, *, keep: bool = False) -> Partition:
        """Alternate the steps until they converge. With `keep`, stop before a class is lost."""
        for done in range(1, iterations + 1):
            following = self.step(partition)
            if keep and following.n_classes < partition.n_classes:
                return replace(partition, iterations=done, converged=True)
            change, partition = _change(partition, following), following
            if change <= self.method.tolerance:
                return replace(partition, iterations=done, converged=True)
        return replace(partition, iterations=iterations)


def _change(before: Partition, after: Partition) -> float:
    if before.n_classes != after.n_classes:
        return np.inf
    if after.soft is not None:
        return float(np.abs(after.soft - before.memberships).max())
    return float(np.abs(np.sqrt(after.moments.shares) - np.sqrt(before.moments.shares)).max())
