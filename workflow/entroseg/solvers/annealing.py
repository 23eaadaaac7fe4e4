"""Simulated annealing of an Ising or Potts field, with geometric cooling."""

import math

import numpy as np
from numpy.typing import ArrayLike

from entroseg.errors import InputError
from entroseg.models.potts import Spacing
from entroseg.schema import check_count, check_number
from entroseg.solvers.checkerboard import Checkerboard
from entroseg.solvers.problem import Observer, Problem, Solution, make_problem

# The default schedule, in units of beta. The Ising field orders below 1.13.
_FIRST_TEMPERATURE = 1.1
_LAST_TEMPERATURE = 0.1
_FROZEN_SHARE = 0.005
# More classes have more ways to stick. These reach about 0.001 per pixel above a graph cut.
_SWEEPS_FOR_TWO, _SWEEPS_FOR_MORE = 56, 160
_MOST_DEFAULT_SWEEPS = 2000


def anneal(
    costs: ArrayLike,
    beta: float,
    *,
    temperature: float | None = None,
    decay: float | None = None,
    sweeps: int | None = None,
    initial: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    observer: Observer | None = None,
    seed: int = 0,
) -> Solution:
    """Lower the chosen costs plus `beta` times the unlike face neighbours, by simulated annealing.

    Parameters
    ----------
    costs
        (K, [Z,] Y, X): what each class costs at each pixel.
    beta
        What a pair of unlike neighbours costs.
    temperature, decay
        Sweep n, from 0, is a Gibbs sweep at `temperature * decay**n` (Maître's T and p). By default
        the first is just under the critical temperature and the last is frozen. With `decay=1` the
        labels are samples at that temperature.
    sweeps
        By default 56 for two classes and 160 for more, or as many as a given `decay` needs.
    initial
        Labels from 1 to K. Without them, each pixel starts in its cheapest class.
    mask, spacing
        Where pixels count, and the pixel's size along each axis.
    observer
        Receives the labels after each sweep, and stops the run by returning true.
    seed
        Of the random draws.

    Returns
    -------
    Solution
        With `labels` (uint8, 1 to K, and 0 outside `mask`), `energy`, `sweeps` and `converged`.

    Examples
    --------
    >>> import entroseg, numpy as np
    >>> costs = np.array([[[0, 0.6, 0]], [[1, 0.4, 1]]])
    >>> entroseg.anneal(costs, beta=0.3).labels.tolist()
    [[1, 1, 1]]
    """
    problem = make_problem(costs, beta, initial, mask, spacing)
    check_count("seed", seed, lowest=0)
    schedule = _schedule(problem, temperature, decay, sweeps)
    sweeps = len(schedule)
    board = Checkerboard(problem, seed)
    stride = sweeps if observer is None else 1
    for done in range(0, sweeps, stride):
        changed = board.sweep(schedule[done : done + stride])
        if observer is not None and observer(board.labels()):
            return problem.solution(board.labels(), done + 1, True).measured()
    frozen = changed[-1] <= _FROZEN_SHARE * np.count_nonzero(problem.start)
    return problem.solution(board.labels(), sweeps, bool(sweeps > 1 and frozen)).measured()


def _schedule(
    problem: Problem, temperature: float | None, decay: float | None, sweeps: int | None
) -> np.ndarray:
    if temperature is None:
        temperature = _FIRST_TEMPERATURE * problem.beta
    check_number("temperature", temperature)
    if decay is not None:
        check_number("decay", decay, positive=True)
        if decay > 1:
            raise InputError(f"`decay` scales the temperature and must be at most 1, not {decay}.")
    fall = _LAST_TEMPERATURE / _FIRST_TEMPERATURE
    if problem.beta > 0 and temperature > 0:
        fall = min(fall, _LAST_TEMPERATURE * problem.beta / temperature)
    if sweeps is None:
        sweeps = _SWEEPS_FOR_TWO if len(problem.costs) <= 2 else _SWEEPS_FOR_MORE
        if decay is not None and decay < 1:
            sweeps = max(sweeps, min(math.ceil(math.log(fall, decay)) + 1, _MOST_DEFAULT_SWEEPS))
    check_count("sweeps", sweeps)
    if decay is None:
        decay = fall ** (1 / max(sweeps - 1, 1))
    return temperature * float(decay) ** np.arange(sweeps)
