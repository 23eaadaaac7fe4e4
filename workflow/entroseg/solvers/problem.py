"""What every solver is given, checked once, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from entroseg.compiled.arithmetic import f32, greater, lesser
from entroseg.compiled.kernel import kernel
from entroseg.compiled.threads import over_grid, over_rows
from entroseg.errors import InputError
from entroseg.models.potts import Spacing, as_floats, potts_energy, volume_weights
from entroseg.schema import check_number
from entroseg.source import as_volume

MAX_LABEL = 255

Observer = Callable[[np.ndarray], object]
"""Receives its own copy of the labels after each sweep. A true return stops the run."""


@dataclass(frozen=True)
class Problem:
    """A labelling problem in the kernels' layout: float32 and three axes."""

    costs: np.ndarray
    """(K, z, y, x)."""
    start: np.ndarray
    """The first labels, with 0 where a pixel takes no part."""
    couplings: np.ndarray
    """Beta times the weight of each axis."""
    given_costs: np.ndarray
    beta: float
    spacing: Spacing

    @property
    def shape(self) -> tuple[int, ...]:
        return self.given_costs.shape[1:]

    def solution(
        self,
        labels: np.ndarray,
        sweeps: int,
        converged: bool,
        memberships: np.ndarray | None = None,
    ) -> "Solution":
        if memberships is not None:
            memberships = memberships.reshape(self.given_costs.shape)
        return Solution(labels.reshape(self.shape), sweeps, converged, memberships, self)


@dataclass(frozen=True)
class Solution:
    labels: np.ndarray
    """uint8, 1..K, and 0 outside the mask."""
    sweeps: int
    converged: bool
    """False if the run ended only because it had used all of its sweeps."""
    memberships: np.ndarray | None
    """float32 (K, *shape), summing to 1 inside the mask and 0 outside, from the fuzzy solvers."""
    problem: Problem = field(repr=False)

    @cached_property
    def energy(self) -> float:
        """The chosen costs, plus beta times the unlike face neighbours."""
        problem = self.problem
        return potts_energy(problem.given_costs, self.labels, problem.beta, spacing=problem.spacing)

    def measured(self) -> "Solution":
        """With its energy taken now, before the caller can change the costs."""
        _ = self.energy
        return self


def make_problem(
    costs: ArrayLike,
    beta: float,
    initial: ArrayLike | None,
    mask: ArrayLike | None,
    spacing: Spacing,
) -> Problem:
    """Check a solver's arguments.

    A cost of +infinity forbids a class. A pixel with a NaN cost, or with no finite least cost, is
    left out like a masked one. Without `initial`, a pixel starts in its cheapest class.
    """
    given = np.asarray(costs)
    if given.dtype.kind not in "buif" or given.ndim not in (3, 4) or given.size == 0:
        raise InputError(
            f"`costs` must be numbers of shape (classes, *image), for a 2-D or 3-D image, "
            f"not {given.dtype} of shape {given.shape}."
        )
    if len(given) > MAX_LABEL:
        raise InputError(
            f"`costs` has {len(given)} classes on its first axis; the limit is {MAX_LABEL}."
        )
    check_number("beta", beta)
    shape = given.shape[1:]
    given = as_floats(given)
    single = as_volume(_in_single_precision(given), 1)
    start = cheapest(single).reshape(shape)
    if mask is not None:
        start *= _on_grid("mask", mask, shape).astype(bool, copy=False)
    if initial is not None:
        chosen, inside = _on_grid("initial", initial, shape), start > 0
        with np.errstate(invalid="ignore"):
            start = chosen.astype(np.uint8, order="C")
        if (((start != chosen) | (start < 1) | (start > len(given))) & inside).any():
            raise InputError(
                f"`initial` must hold labels from 1 to {len(given)} wherever a pixel counts."
            )
        start *= inside
    couplings = (beta * np.array(volume_weights(spacing, shape))).astype(np.float32)
    return Problem(single, as_volume(start), couplings, given, float(beta), spacing)


def cheapest(costs: np.ndarray) -> np.ndarray:
    """Each pixel's class of least float32 cost, or 0 if that cost is not finite or any is NaN."""
    labels, volume = np.empty(costs.shape[1:], np.uint8), as_volume(costs, 1)
    over_grid(_cheapest, volume[0], volume, as_volume(labels))
    return labels


def _on_grid(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != shape:
        raise InputError(f"The grid of `{name}` is {array.shape}, but that of `costs` is {shape}.")
    return array


def _in_single_precision(costs: np.ndarray) -> np.ndarray:
    """Only differences between classes matter, and a large common part would round them away."""
    if costs.dtype == np.float32:
        return costs
    single = np.empty(costs.shape, np.float32)

    def convert(first: int, end: int) -> None:
        block = costs[:, first:end]
        with np.errstate(invalid="ignore", over="ignore"):
            np.subtract(block, block.min(axis=0), out=single[:, first:end])

    over_rows(convert, costs.shape[1], costs[:, 0].size)
    return single


@kernel
def _cheapest(first: int, end: int, costs: np.ndarray, labels: np.ndarray) -> None:
    width = labels.shape[2]
    least, winner = np.empty(width, f32), np.empty(width, f32)
    for line in range(first, end):
        z, y = divmod(line, labels.shape[1])
        for x in range(width):
            least[x], winner[x] = np.inf, 0
        for k in range(len(costs)):
            cost, label = costs[k, z, y], f32(k + 1)
            for x in range(width):
                value = cost[x] if cost[x] == cost[x] else f32(-np.inf)
                winner[x] = greater(winner[x], label if value < least[x] else f32(0))
                least[x] = lesser(least[x], value)
        for x in range(width):
            labels[z, y, x] = np.int32(winner[x]) * (abs(least[x]) < np.inf)
