"""The labels of a Potts field, laid out for Gibbs sweeps.

Sites of one checkerboard colour do not touch, so they change together. Rows and planes are padded
to odd lengths with label 0, which pulls on nothing. Then a site's colour is the parity of its flat
index, and with one array per colour each neighbour lies at a fixed offset: any shape, however
narrow, is swept by long contiguous loops with no edges.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from entroseg.compiled.kernel import inline, kernel
from entroseg.compiled.threads import map_threads, over_grid
from entroseg.solvers.gibbs import sweep_many, sweep_two
from entroseg.solvers.problem import Problem

_BAND_BYTES = 1 << 21


class Checkerboard:
    """The labels of a problem, as they evolve."""

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        self._problem = problem
        self._random = np.random.default_rng(seed)
        planes, rows, columns = problem.start.shape
        row_step = (columns + 1) | 1
        plane_step = row_step * ((rows + 1) | 1)
        self._couplings = problem.couplings
        if planes == 1:  # Its rows are swept as planes are, which keeps the bands narrow.
            planes, plane_step = rows, row_step
            self._couplings = problem.couplings[[1, 0, 2]]
        self._steps = np.array([plane_step, row_step, 1])
        self._reach = (plane_step + 1) // 2
        length = (planes * plane_step + 1) // 2 + 2 * self._reach
        # Two classes need only the difference of their costs.
        two = len(problem.costs) == 2
        self._sweep = sweep_two if two else sweep_many
        self._costs = np.zeros((1 if two else len(problem.costs), 2, length), np.float32)
        self._labels = np.zeros((2, length), np.uint8)
        self._over_rows(_split, problem.costs, problem.start, self._costs, self._labels)

    def labels(self) -> np.ndarray:
        labels = np.empty_like(self._problem.start)
        self._over_rows(_join, self._labels, labels)
        return labels.reshape(self._problem.shape)

    def sweep(self, temperatures: Sequence[float] | np.ndarray) -> np.ndarray:
        """Sweep once at each temperature, and count the sites that each sweep changed."""
        heats = np.repeat(np.asarray(temperatures, np.float32), 2)
        keys = self._random.integers(2**32, size=len(heats), dtype=np.uint32)
        depth = max(4 * self._reach, _BAND_BYTES // self._costs[..., 0].nbytes)
        at_once = 2 * (depth // (4 * self._reach))
        changed = [
            self._sweep_bands(heats[at : at + at_once], keys[at : at + at_once], depth)
            for at in range(0, len(heats), at_once)
        ]
        return np.concatenate(changed).reshape(-1, 2).sum(axis=1)

    def _sweep_bands(self, heats: np.ndarray, keys: np.ndarray, depth: int) -> np.ndarray:
        """Update one colour at each heat in turn.

        A band takes all the steps while it is in the cache, giving up a plane on each side at each
        step. The wedges left between the bands catch up afterwards. Every site sees what it would
        in plain order, so neither the bands nor the thread count change the result.
        """
        wedge, length = len(heats) * self._reach, self._labels.shape[1]
        seams = range(depth, length, depth)
        arrays = (self._costs, self._labels, self._steps, self._couplings, heats, keys)

        def run(span: tuple[int, int, int]) -> np.ndarray:
            return self._sweep(*span, *arrays)

        bands = pairwise([-wedge, *seams, length + wedge])
        counts = map_threads(run, [(first, end, self._reach) for first, end in bands])
        counts += map_threads(run, [(seam, seam, -self._reach) for seam in seams])
        return np.sum(counts, axis=0)

    def _over_rows(self, loop: Any, *arrays: np.ndarray) -> None:
        over_grid(loop, self._problem.start, self._steps, *arrays)


@inline
def _halves(split: Any, steps: Any, z: int, y: int) -> Any:
    """Where a row's even and odd columns lie in the two colours' arrays."""
    place = (z + 1) * steps[0] + 1 + y * steps[1]
    return split[place & 1][place // 2 :], split[(place + 1) & 1][(place + 1) // 2 :]


@inline
def _deal(row: Any, even: Any, odd: Any) -> None:
    # Reading both columns in one loop makes shuffles of it; one at a time would make slow gathers.
    for j in range(len(row) // 2):
        even[j], odd[j] = row[2 * j], row[2 * j + 1]
    if len(row) & 1:
        even[len(row) // 2] = row[-1]


@kernel
def _split(
    first: int, end: int, steps: Any, costs: Any, labels: Any, split_costs: Any, split_labels: Any
) -> None:
    row = np.empty(labels.shape[2], np.float32)
    for line in range(first, end):
        z, y = divmod(line, labels.shape[1])
        even, odd = _halves(split_labels, steps, z, y)
        _deal(labels[z, y], even, odd)
        for k in range(len(split_costs)):
            cost = costs[k, z, y]
            if len(costs) == 2:
                second = costs[1, z, y]
                for x in range(len(row)):
                    row[x] = second[x] - cost[x]
                cost = row
            even_costs, odd_costs = _halves(split_costs[k], steps, z, y)
            _deal(cost, even_costs, odd_costs)


@kernel
def _join(first: int, end: int, steps: Any, split_labels: Any, labels: Any) -> None:
    for line in range(first, end):
        z, y = divmod(line, labels.shape[1])
        row = labels[z, y]
        even, odd = _halves(split_labels, steps, z, y)
        for j in range(len(row) // 2):
            row[2 * j] = even[j]
            row[2 * j + 1] = odd[j]
        if len(row) & 1:
            row[-1] = even[len(row) // 2]
