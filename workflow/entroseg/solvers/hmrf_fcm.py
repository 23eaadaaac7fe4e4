"""The label and membership steps of HMRF-FCM (Zhao's equations 2, 3 and 8), for fixed costs."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from entroseg.compiled.arithmetic import f32, fast_exp
from entroseg.compiled.kernel import inline, kernel
from entroseg.compiled.threads import over_grid
from entroseg.models.potts import Spacing
from entroseg.schema import check_number
from entroseg.solvers.icm import run_icm
from entroseg.solvers.problem import Observer, Problem, Solution, make_problem


def hmrf_fcm(
    costs: ArrayLike,
    beta: float,
    *,
    fuzziness: float = 1.0,
    sweeps: int = 100,
    initial: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    observer: Observer | None = None,
) -> Solution:
    """Iterate equations 2 and 8 until the labels, and so the memberships, stand still.

    `costs` are the dissimilarities d and `fuzziness` is lambda. The other arguments are
    `anneal`'s. The prior sees only the neighbours' labels, each the class of greatest membership,
    so the labels move exactly as ICM's do with beta times lambda.
    """
    problem = make_problem(costs, beta, initial, mask, spacing)
    scaled = scale_couplings(problem, fuzziness)
    labels, done, converged = run_icm(scaled, sweeps, observer)
    memberships = np.zeros_like(problem.costs)
    update_memberships(scaled, labels, fuzziness, memberships)
    return problem.solution(labels, done, converged, memberships)


def memberships_given(
    costs: ArrayLike,
    labels: np.ndarray,
    beta: float,
    *,
    fuzziness: float = 1.0,
    spacing: Spacing = None,
) -> np.ndarray:
    """Equation 8 around any solver's `labels`: float32 (K, *shape), and 0 where the label is 0."""
    problem = scale_couplings(make_problem(costs, beta, labels, labels, spacing), fuzziness)
    memberships = np.zeros_like(problem.costs)
    update_memberships(problem, problem.start, fuzziness, memberships)
    return memberships.reshape(problem.given_costs.shape)


def scale_couplings(problem: Problem, fuzziness: float) -> Problem:
    """The problem whose local energies, divided by lambda, are the exponents of equation 8."""
    check_number("fuzziness", fuzziness, positive=True)
    return replace(problem, couplings=problem.couplings * f32(fuzziness))


def update_memberships(
    scaled: Problem, labels: np.ndarray, fuzziness: float, memberships: np.ndarray
) -> float:
    """Overwrite `memberships` by equation 8, and return their largest change."""
    volume = labels.reshape(scaled.start.shape)
    changes = over_grid(
        _memberships,
        volume,
        scaled.costs,
        volume,
        scaled.couplings,
        f32(1 / fuzziness),
        memberships.reshape(scaled.costs.shape),
    )
    return float(max(changes))


@inline
def _alike(a: Any, b: Any, label: Any) -> Any:
    return f32(np.int8(np.int8(a == label) + np.int8(b == label)))


@kernel
def _memberships(
    first: int, end: int, costs: Any, labels: Any, couplings: Any, sharpness: Any, out: Any
) -> float:
    n_classes, planes, rows, width = costs.shape
    outside, padded = np.zeros(width, np.uint8), np.zeros(width + 2, np.uint8)
    weights = np.empty((n_classes, width), f32)
    least, total, change = np.empty(width, f32), np.empty(width, f32), np.zeros(width, f32)
    across, down, along = couplings[0], couplings[1], couplings[2]
    for line in range(first, end):
        z, y = divmod(line, rows)
        row = labels[z, y]
        front = labels[z - 1, y] if z > 0 else outside
        back = labels[z + 1, y] if z + 1 < planes else outside
        above = labels[z, y - 1] if y > 0 else outside
        below = labels[z, y + 1] if y + 1 < rows else outside
        for x in range(width):
            padded[x + 1], least[x], total[x] = row[x], np.inf, 0
        for k in range(n_classes):
            cost, weight, label = costs[k, z, y], weights[k], np.uint8(k + 1)
            for x in range(width):
                value = cost[x] - (
                    across * _alike(front[x], back[x], label)
                    + down * _alike(above[x], below[x], label)
                    + along * _alike(padded[x], padded[x + 2], label)
                )
                weight[x] = value
                least[x] = min(least[x], value)
        for k in range(n_classes):
            weight = weights[k]
            for x in range(width):
                weight[x] = fast_exp((least[x] - weight[x]) * sharpness)
                total[x] += weight[x]
        for x in range(width):
            total[x] = f32(1) / total[x]
        for k in range(n_classes):
            weight, membership = weights[k], out[k, z, y]
            for x in range(width):
                value = min(weight[x] * total[x], f32(1))
                value = value if row[x] else f32(0)
                change[x] = max(change[x], abs(value - membership[x]))
                membership[x] = value
    largest = 0.0
    for x in range(width):
        largest = max(largest, change[x])
    return largest
