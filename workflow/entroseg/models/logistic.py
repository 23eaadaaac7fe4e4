"""Multinomial logistic regression."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import add_products, f32, fast_exp, greater, products
from entroseg.compiled.kernel import kernel
from entroseg.features.arrays import Array

# The constant feature. At this size the ridge hardly holds the offsets back.
_CONSTANT = 3.0
# The steps, in roots of the condition number: each root takes about a factor e off the error.
_ROOTS = 3


@dataclass(frozen=True, eq=False)
class Linear:
    """scores = weights @ features + offsets."""

    weights: Array  # (K, features)
    offsets: Array  # (K,)

    def scores(self, points: np.ndarray) -> np.ndarray:
        """Float32 (K, N), from (features, N)."""
        return products(self.weights, points) + self.offsets.astype(f32)[:, None]


def fit_logistic(
    points: np.ndarray,
    labels: np.ndarray,
    classes: int,
    scales: np.ndarray,
    ridge: float,
    importance: np.ndarray | None = None,
    held: tuple[Linear, np.ndarray] | None = None,
) -> Linear:
    """For (features, N) points of the classes 0..K-1, all of which weigh the same.

    It minimises the mean loss plus ridge / 2 times the squares of the weights over their `scales`.
    `importance` weighs the points within their class. `held` is an earlier fit, and the classes
    that keep their rows of it.
    """
    importance = np.ones(len(labels)) if importance is None else importance
    mass = (importance / (classes * np.bincount(labels, importance)[labels])).astype(f32)
    centre = np.einsum("fn,n->f", points, mass)
    design = np.full((len(points) + 1, len(labels)), _CONSTANT, f32)
    np.multiply(points - centre[:, None], scales[:, None].astype(f32), out=design[:-1])
    # Böhning's bound on the curvature.
    curvature = 0.5 * _top_variance(design, mass) + ridge
    root = math.sqrt(curvature / ridge)
    weights, is_held = np.zeros((classes, len(design)), f32), np.zeros(classes, bool)
    if held:
        start, is_held = held
        weights[:, :-1] = start.weights / scales
        weights[:, -1] = (start.offsets + (start.weights * centre).sum(axis=1)) / _CONSTANT
    momentum, steps = (root - 1) / (root + 1), math.ceil(_ROOTS * root)
    rates = f32(ridge), f32(1 / curvature), f32(momentum)
    _descend(design, labels.astype(np.intp), mass, *rates, steps, is_held, weights)
    found = weights[:, :-1] * scales.astype(float)
    return Linear(found, weights[:, -1] * _CONSTANT - (found * centre).sum(axis=1))


def _top_variance(design: np.ndarray, mass: np.ndarray) -> float:
    """By power iteration, with a margin for what that falls short by."""
    along, size = design[:, np.einsum("fn,fn->n", design, design).argmax()], 0.0
    for _ in range(8):
        along = along / np.linalg.norm(along)
        along = np.einsum("fn,n->f", design, np.einsum("fn,f->n", design, along) * mass)
        size = float(np.linalg.norm(along))
    return 1.1 * max(size, _CONSTANT**2)


@kernel
def _descend(
    design: Any,
    labels: Any,
    mass: Any,
    ridge: Any,
    step: Any,
    momentum: Any,
    steps: Any,
    is_held: Any,
    weights: Any,
) -> None:
    """Nesterov's accelerated gradient."""
    classes, (features, count) = len(weights), design.shape
    ahead, errors = weights.copy(), np.empty((classes, count), f32)
    best, total = np.empty(count, f32), np.empty(count, f32)
    for _ in range(steps):
        errors[:], best[:], total[:] = 0, -1e30, 0
        add_products(ahead, design, errors)
        for k in range(classes):
            for i in range(count):
                best[i] = greater(best[i], errors[k, i])
        for k in range(classes):
            for i in range(count):
                errors[k, i] = fast_exp(errors[k, i] - best[i])
                total[i] += errors[k, i]
        for k in range(classes):
            for i in range(count):
                errors[k, i] = (errors[k, i] / total[i] - f32(labels[i] == k)) * mass[i]
        for a in range(features):
            for k in range(classes):
                if is_held[k]:
                    continue
                slope = ridge * ahead[k, a]
                for i in range(count):
                    slope += errors[k, i] * design[a, i]
                moved = ahead[k, a] - step * slope
                ahead[k, a] = moved + momentum * (moved - weights[k, a])
                weights[k, a] = moved
