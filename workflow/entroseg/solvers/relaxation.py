"""Probabilistic label relaxation, after Rosenfeld, Hummel and Zucker."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from entroseg.compiled.arithmetic import f32
from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import over_grid
from entroseg.models.potts import Spacing, volume_weights
from entroseg.schema import check_count
from entroseg.solvers.hmrf_fcm import scale_couplings, update_memberships
from entroseg.solvers.problem import Observer, Problem, Solution, make_problem

# The run has converged when a sweep moves less probability than this, per pixel.
_TOLERANCE = 1e-4
# Smaller probabilities become 0, because subnormal products are many times slower.
_LEAST_PROBABILITY = 1e-15


def relax(
    costs: ArrayLike,
    beta: float,
    *,
    sweeps: int = 100,
    initial: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    observer: Observer | None = None,
) -> Solution:
    """Let each pixel's class probabilities grow with their support from the face neighbours.

    The probabilities start as exp(-costs), normalised. A sweep multiplies each by its support and
    normalises again. The support is the neighbours' mean compatibility: 1 with the same class and
    exp(-beta) with another. `initial`, if given, stands for the neighbours in the first sweep.
    The other arguments are `anneal`'s. Relaxation does not minimise the energy that it reports.
    """
    problem = make_problem(costs, beta, initial, mask, spacing)
    check_count("sweeps", sweeps)
    labels = problem.start.copy()
    current, following = _without_context(problem), np.empty_like(problem.costs)
    context = current
    if initial is not None:
        context = np.stack([labels == k + 1 for k in range(len(current))], dtype=f32)
    weights = np.array(volume_weights(spacing, problem.shape), f32)
    unlike = f32(max(math.exp(-beta), _LEAST_PROBABILITY))
    settled = _TOLERANCE * np.count_nonzero(labels)
    for done in range(1, sweeps + 1):
        arrays = (current, context, weights, unlike, following, labels)
        moved = sum(over_grid(_sweep, labels, *arrays))
        context, current, following = following, following, current
        stopped = observer is not None and observer(labels.reshape(problem.shape).copy())
        if stopped or moved <= settled:
            return problem.solution(labels, done, True, current)
    return problem.solution(labels, sweeps, False, current)


def _without_context(problem: Problem) -> np.ndarray:
    alone = scale_couplings(problem, 1.0)
    alone.couplings[:] = 0
    probabilities = np.zeros_like(problem.costs)
    update_memberships(alone, problem.start, 1.0, probabilities)
    return probabilities


@kernel
def _sweep(
    first: int,
    end: int,
    current: Any,
    context: Any,
    weights: Any,
    unlike: Any,
    out: Any,
    labels: Any,
) -> float:
    n_classes, planes, rows, width = current.shape
    outside, padded = np.zeros(width, f32), np.zeros(width + 2, f32)
    near = np.empty((n_classes, width), f32)
    present, total, best = np.empty(width, f32), np.empty(width, f32), np.empty(width, f32)
    across, down, along = weights[0], weights[1], weights[2]
    least = f32(_LEAST_PROBABILITY)
    moved = 0.0
    for line in range(first, end):
        z, y = divmod(line, rows)
        row = labels[z, y]
        for x in range(width):
            present[x], total[x], best[x] = 1e-6, 0, 0
        for k in range(n_classes):
            front = context[k, z - 1, y] if z > 0 else outside
            back = context[k, z + 1, y] if z + 1 < planes else outside
            above = context[k, z, y - 1] if y > 0 else outside
            below = context[k, z, y + 1] if y + 1 < rows else outside
            middle, alike = context[k, z, y], near[k]
            for x in range(width):
                padded[x + 1] = middle[x]
            for x in range(width):
                alike[x] = (
                    across * (front[x] + back[x])
                    + down * (above[x] + below[x])
                    + along * (padded[x] + padded[x + 2])
                )
                present[x] += alike[x]
        for k in range(n_classes):
            alike, own = near[k], current[k, z, y]
            for x in range(width):
                support = unlike + (f32(1) - unlike) * alike[x] / present[x]
                alike[x] = own[x] * support if own[x] > least else f32(0)
                total[x] += alike[x]
        for x in range(width):
            total[x] = f32(1) / max(total[x], least * least)
        for k in range(n_classes):
            grown, own, new = near[k], current[k, z, y], out[k, z, y]
            label, change = np.uint8(k + 1), f32(0)
            for x in range(width):
                value = grown[x] * total[x]
                value = value if value > least else f32(0)
                change += abs(value - own[x])
                new[x], held, so_far = value, row[x], best[x]
                row[x] = label if value > so_far else held
                best[x] = max(value, so_far)
            moved += float(change) / 2
    return moved
