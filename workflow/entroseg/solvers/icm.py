"""Besag's iterated conditional modes: each site in turn takes its best class."""

import numpy as np
from numpy.typing import ArrayLike

from entroseg.models.potts import Spacing
from entroseg.schema import check_count
from entroseg.solvers.checkerboard import Checkerboard
from entroseg.solvers.problem import Observer, Problem, Solution, make_problem

_SWEEPS_BETWEEN_CHECKS = 4


def icm(
    costs: ArrayLike,
    beta: float,
    *,
    sweeps: int = 100,
    initial: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    observer: Observer | None = None,
) -> Solution:
    """Descend to the nearest local minimum of `anneal`'s energy. The arguments are `anneal`'s.

    The run has converged when a sweep changes nothing. Ties go to the lower label.
    """
    problem = make_problem(costs, beta, initial, mask, spacing)
    return problem.solution(*run_icm(problem, sweeps, observer))


def run_icm(
    problem: Problem, sweeps: int, observer: Observer | None = None
) -> tuple[np.ndarray, int, bool]:
    """The labels, the sweeps that they took, and whether they converged."""
    check_count("sweeps", sweeps)
    board = Checkerboard(problem)
    stride = _SWEEPS_BETWEEN_CHECKS if observer is None else 1
    for done in range(0, sweeps, stride):
        changed = board.sweep(np.zeros(min(stride, sweeps - done)))
        stopped = observer is not None and observer(board.labels())
        if stopped or changed[-1] == 0:
            return board.labels(), done + int(changed.argmin()) + 1, True
    return board.labels(), sweeps, False
