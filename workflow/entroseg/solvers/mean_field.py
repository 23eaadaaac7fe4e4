"""Mean-field labelling under a Potts prior, from coarse to fine.

Every pixel of the 3x3 (x3) block is a neighbour, which keeps borders round. The weights are scaled
so that a flat border costs beta per pixel, as it does between face neighbours. Summing the costs of
2x2 blocks gives a smaller problem of the same kind, whose answer starts the finer one.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from entroseg.compiled.arithmetic import f32, fast_odds, greater
from entroseg.compiled.kernel import inline, kernel
from entroseg.local.lattice import Lattice
from entroseg.models.potts import Spacing, relative_weights
from entroseg.schema import check_count
from entroseg.solvers.problem import Observer, Solution, make_problem

_COARSE_SWEEPS = 4
# The first sweeps take these shares of beta, so that thin structures can come back.
_WARMING = (0.3, 0.6)
_BITS_PER_NAT = f32(1 / np.log(2))


class Beliefs:
    """Class probabilities per pixel, in a margin of zeros that spares the kernels edge cases."""

    def __init__(self, classes: int, lattice: Lattice) -> None:
        depth, height, width = lattice.valid.shape
        self.lattice = lattice
        self.padded = np.zeros((classes, depth, height + 2, width + 2), f32)

    @property
    def memberships(self) -> np.ndarray:
        return self.padded[:, :, 1:-1, 1:-1]

    def labels(self) -> np.ndarray:
        """The likeliest class, 1..K, and 0 where pixels do not count."""
        labels = np.empty_like(self.lattice.valid)
        _likeliest(self.padded, self.lattice.valid, labels)
        return labels

    def sweep(self, costs: np.ndarray, *betas: float) -> None:
        """Update every pixel, row by row, once under each beta."""
        _sweep(costs, self.lattice.valid, self.lattice.stencil, np.array(betas, f32), self.padded)


def mean_field(
    costs: ArrayLike,
    beta: float,
    *,
    sweeps: int = 5,
    depth: int | None = None,
    initial: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    observer: Observer | None = None,
) -> Solution:
    """Update each pixel's class probabilities from its neighbours'. The arguments are `anneal`'s.

    Without `initial`, the start is the solution `depth` halvings down, by default as suits `beta`.
    """
    problem = make_problem(costs, beta, initial, mask, spacing)
    check_count("sweeps", sweeps)
    lattice = Lattice(problem.start > 0, relative_weights(spacing, problem.shape))
    if initial is None:
        depth = suitable_depth(beta) if depth is None else depth
        beliefs = _coarse_start(problem.costs, beta, lattice, depth)
    else:
        beliefs = Beliefs(len(problem.costs), lattice)
        beliefs.memberships[:] = [problem.start == k + 1 for k in range(len(problem.costs))]
    if observer is None:
        beliefs.sweep(problem.costs, *_betas(beta, sweeps))
    else:
        for done, each in enumerate(_betas(beta, sweeps), 1):
            beliefs.sweep(problem.costs, each)
            if observer(beliefs.labels().reshape(problem.shape)):
                return problem.solution(beliefs.labels(), done, True, beliefs.memberships)
    return problem.solution(beliefs.labels(), sweeps, False, beliefs.memberships)


def mean_field_labels(
    costs: np.ndarray, beta: float, lattice: Lattice, sweeps: int, depth: int
) -> np.ndarray:
    """Those of `mean_field`, unchecked: for a loop that solves finite float32 costs on one grid."""
    beliefs = _coarse_start(costs, beta, lattice, depth)
    beliefs.sweep(costs, *_betas(beta, sweeps))
    return beliefs.labels()


def suitable_depth(beta: float) -> int:
    """A strong prior moves borders slowly, so it must start from a coarser grid."""
    return min(int(beta), 2)


def _betas(beta: float, sweeps: int) -> list[float]:
    """A short run keeps only the end of the warming, so that its last sweep has all of beta."""
    shares = [*_WARMING, *[1.0] * max(sweeps - len(_WARMING), 1)]
    return [beta * share for share in shares[-sweeps:]]


def _coarse_start(costs: np.ndarray, beta: float, lattice: Lattice, depth: int) -> Beliefs:
    beliefs = Beliefs(len(costs), lattice)
    if depth == 0:
        beliefs.sweep(costs, 0.0)
        return beliefs
    pooled = lattice.pooled(costs)
    coarse = _coarse_start(pooled, beta, lattice.coarser, depth - 1)
    coarse.sweep(pooled, *_betas(beta, _COARSE_SWEEPS))
    _enlarge(coarse.padded, lattice.valid, *lattice.factors, beliefs.padded)
    return beliefs


@inline
def _column(beliefs: Any, k: Any, z: Any, y: Any, x: Any, along_y: Any) -> Any:
    return beliefs[k, z, y + 1, x] + along_y * (beliefs[k, z, y, x] + beliefs[k, z, y + 2, x])


@kernel
def _sweep(costs: Any, valid: Any, stencil: Any, betas: Any, beliefs: Any) -> None:
    """Each sweep follows the last as closely as its neighbours allow, while those are cached."""
    classes, depth, height, width = costs.shape
    along_z, along_y, along_x = stencil[0], stencil[1], stencil[2]
    rows, lag = depth * height, 1 if depth == 1 else height + 1
    # Whole vectors: a scalar remainder of the exponentials would cost as much as the rest.
    room = (width + 15) // 16 * 16
    columns, scores = np.empty(width + 2, f32), np.zeros((classes, room), f32)
    best, total = np.zeros(room, f32), np.zeros(room, f32)
    for lead in range(rows + lag * (len(betas) - 1)):
        for sweep in range(max((lead - rows) // lag + 1, 0), min(lead // lag + 1, len(betas))):
            z, y = divmod(lead - sweep * lag, height)
            z, y = max(z, 0), max(y, 0)  # The compiler then drops its checks for negative indices.
            pull = stencil[3] * betas[sweep] * _BITS_PER_NAT
            present = np.uint8(0)
            for x in range(width):
                present |= valid[z, y, x]
            if not present:
                continue
            for x in range(width):
                best[x], total[x] = -np.inf, 0
            for k in range(classes):
                if depth == 1:  # Three columns cost less than one that is stored and read again.
                    for x in range(width):
                        beside = _column(beliefs, k, z, y, x, along_y)
                        beside += _column(beliefs, k, z, y, x + 2, along_y)
                        upright = beliefs[k, z, y, x + 1] + beliefs[k, z, y + 2, x + 1]
                        votes = along_y * upright + along_x * beside
                        score = pull * votes - _BITS_PER_NAT * costs[k, z, y, x]
                        scores[k, x], best[x] = score, greater(best[x], score)
                    continue
                for x in range(width + 2):
                    columns[x] = _column(beliefs, k, z, y, x, along_y)
                for other in range(z - 1, z + 2, 2):
                    if 0 <= other < depth:
                        for x in range(width + 2):
                            columns[x] += along_z * _column(beliefs, k, other, y, x, along_y)
                for x in range(width):
                    votes = columns[x + 1] + along_x * (columns[x] + columns[x + 2])
                    votes -= beliefs[k, z, y + 1, x + 1]
                    score = pull * votes - _BITS_PER_NAT * costs[k, z, y, x]
                    scores[k, x], best[x] = score, greater(best[x], score)
            for k in range(classes):
                for x in range(room):
                    # It is finite even for a cost that is NaN, under the mask.
                    odds = fast_odds(scores[k, x] - best[x])
                    scores[k, x] = odds
                    total[x] += odds
            for x in range(width):
                total[x] = f32(valid[z, y, x]) / total[x]
            for k in range(classes):
                for x in range(width):
                    beliefs[k, z, y + 1, x + 1] = scores[k, x] * total[x]


@kernel
def _likeliest(beliefs: Any, valid: Any, labels: Any) -> None:
    depth, height, width = valid.shape
    best, winner = np.empty(width, f32), np.empty(width, f32)
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                best[x], winner[x] = -1, 0
            for k in range(len(beliefs)):
                label = f32(k + 1)
                for x in range(width):
                    belief = beliefs[k, z, y + 1, x + 1]
                    # Labels rise, so a maximum keeps the last leader, with no slow masked store.
                    winner[x] = greater(winner[x], label if belief > best[x] else f32(0))
                    best[x] = greater(best[x], belief)
            for x in range(width):
                labels[z, y, x] = np.int32(winner[x]) * valid[z, y, x]


@kernel
def _enlarge(coarse: Any, valid: Any, by_z: Any, by_y: Any, by_x: Any, beliefs: Any) -> None:
    depth, height, width = valid.shape
    doubled = np.empty(width + 1, f32)
    for k in range(len(coarse)):
        for z in range(depth):
            for y in range(height):
                row = coarse[k, z // by_z, y // by_y + 1]
                if by_x == 1:
                    for x in range(width):
                        doubled[x] = row[x + 1]
                elif y % by_y == 0:
                    for x in range((width + 1) // 2):
                        doubled[2 * x] = doubled[2 * x + 1] = row[x + 1]
                for x in range(width):
                    beliefs[k, z, y + 1, x + 1] = doubled[x] * f32(valid[z, y, x])
