"""The classifier of supervised models: a weighted vote of three.

Student-t mixtures see a pixel's own values. One logistic regression sees the context features on
the pixels, and another those on the cells too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, fast_exp, fast_log, greater
from entroseg.compiled.kernel import kernel
from entroseg.features.arrays import Array
from entroseg.features.context import KINDS, Context
from entroseg.features.gradients import gradients
from entroseg.local.lattice import Lattice
from entroseg.models.densities import Densities
from entroseg.models.logistic import Linear

# Added to every probability, so that no one voter can rule a class out.
FLOOR = 0.01
# In the deviations of a mixture component.
_NEAR = 5
_DOUBTFUL = 8


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Each class as a mixture of densities of the pixel's own values."""

    densities: Densities
    owners: tuple[int, ...]
    """The class of each density, from 0."""
    shares: Array
    """Of each density within its class."""

    def costs(
        self, values: np.ndarray, slopes: np.ndarray | None = None, floor: float = FLOOR
    ) -> np.ndarray:
        """-log(posterior + floor) as float32 (K, *shape), from (features, *shape) values."""
        values = np.ascontiguousarray(values[: self.densities.means.shape[1]])
        scores = replace(self.densities, reach=1.0).costs(values, slopes)
        flat = scores.reshape(len(scores), -1)
        np.subtract(np.log(self.shares).astype(f32)[:, None], flat, out=flat)
        costs = np.zeros((max(self.owners) + 1, *values.shape[1:]), f32)
        _add_votes(flat, np.array(self.owners), f32(1), f32(floor), costs.reshape(len(costs), -1))
        return costs

    def updated(self, other: "Mixtures", replaced: np.ndarray) -> "Mixtures":
        """With the components of `other` for the classes where `replaced` is true."""
        ours, theirs = (
            np.flatnonzero(replaced[list(m.owners)] == is_other)
            for m, is_other in ((self, False), (other, True))
        )
        densities = self.densities[ours.tolist()] + other.densities[theirs.tolist()]
        owners = np.r_[np.take(self.owners, ours), np.take(other.owners, theirs)]
        shares = np.r_[self.shares[ours], other.shares[theirs]]
        return Mixtures(densities, tuple(owners.tolist()), shares)

    def is_near(self, values: np.ndarray, owner: int) -> np.ndarray:
        """Where (features, *shape) values lie near any density of one class."""
        own = replace(self.densities, shapes=None, tail=None)
        own = own[[at for at, each in enumerate(self.owners) if each == owner]]
        costs = own.costs(np.ascontiguousarray(values[: own.means.shape[1]]))
        limits = (np.linalg.slogdet(own.covariances)[1] + _NEAR**2) / 2
        return (np.moveaxis(costs, 0, -1) < limits).any(axis=-1)


@dataclass(frozen=True, eq=False)
class PixelClassifier:
    context: Context
    mixtures: Mixtures
    near: Linear
    """Of the planes on the pixels, and then the mixtures' costs."""
    wide: Linear
    """Of those, and then the planes on the cells."""
    votes: tuple[float, float, float]
    """The weights of the mixtures, `near` and `wide`."""
    prior: Array
    """What each class costs anywhere."""
    veto: float = 0.0
    """The weight of `_vetoes`."""
    shares: Array | None = None
    """Of each class in the training images."""

    def __len__(self) -> int:
        return len(self.prior)

    def bytes_per_pixel(self, features: int) -> int:
        return self.context.bytes_per_pixel(features) + 4 * len(self.mixtures.owners)

    def planes(self, features: int) -> int:
        return sum(self.context.counts(features))

    def _vetoes(self, fine: np.ndarray, grid: Lattice | None) -> np.ndarray:
        """What the mixtures hold against a class beyond `_DOUBTFUL` nats, past any vote's floor.

        So a small region of plainly other values survives the context and the smoothing. A pixel on
        a gradient may be a mixture of both sides, and the classes are widened along it.
        """
        values = fine[: self.mixtures.densities.means.shape[1]]
        slopes = gradients(values, grid.valid, grid.weights) if grid else None
        costs = self.mixtures.costs(values, slopes, np.exp(-2 * _DOUBTFUL))
        costs -= f32(_DOUBTFUL)
        return np.multiply(costs.clip(0, out=costs), f32(self.veto), out=costs)

    def faults(self, features: int) -> Iterator[str]:
        context, mixtures, classes = self.context, self.mixtures, len(self)
        if context.kinds[:1] != ("blurs",) or not set(context.kinds) <= set(KINDS):
            yield "it has context features of an unknown kind"
        if np.abs(context.directions).max(initial=0) > 1:
            yield "a direction of its texture is out of range"
        means, (fine, coarse) = mixtures.densities.means, context.counts(features)
        yield from mixtures.densities.faults(min(means.shape[-1], features))
        shapes: list[tuple[Any, tuple[int, ...]]] = [
            (self.near.weights, (classes, fine + classes)),
            (self.wide.weights, (classes, fine + classes + coarse)),
            *((part, (classes,)) for part in (self.near.offsets, self.wide.offsets, self.prior)),
            *((part, means.shape[:1]) for part in (mixtures.owners, mixtures.shares)),
        ]
        shapes += [] if self.shares is None else [(self.shares[self.shares >= 0], (classes,))]
        if any(np.shape(part) != shape for part, shape in shapes):
            yield "its classifier and its features disagree in size"
        if set(mixtures.owners) != set(range(classes)) or mixtures.shares.min() <= 0:
            yield "a mixture component of its classes is out of range"

    def costs(
        self,
        fine: np.ndarray,
        coarse: np.ndarray,
        spread: Callable[[np.ndarray], np.ndarray] = np.asarray,
        grid: Lattice | None = None,
    ) -> np.ndarray:
        """Float32 (K, *shape), from the planes of `context`.

        `spread` carries planes from the grid of `coarse` to that of `fine`, if it is another.
        `grid` is that of `fine`, if its pixels are neighbours.
        """
        costs = self.mixtures.costs(fine)
        near, wide = self.near.scores(fine, costs), self.wide.scores(fine, costs)
        on_cells = Linear(self.wide.weights[:, -len(coarse) :], np.zeros(len(self)))
        wide += spread(on_cells.scores(coarse))
        flat = costs.reshape(len(costs), -1)
        flat *= f32(self.votes[0])
        flat += self.prior.astype(f32)[:, None]
        if self.veto:  # A class that is ruled out takes no share of the votes either.
            vetoes = self._vetoes(fine, grid)
            near -= vetoes
            wide -= vetoes
            costs += vetoes
        for scores, vote in zip((near, wide), self.votes[1:], strict=True):
            _add_votes(
                scores.reshape(flat.shape), np.arange(len(self)), f32(vote), f32(FLOOR), flat
            )
        return costs


@kernel
def _add_votes(scores: Any, owners: Any, vote: Any, floor: Any, costs: Any) -> None:
    """Add -vote log(p + floor), where p is the softmax of the scores, summed by their owners."""
    run, count = 512, scores.shape[1]
    best, total, odds = np.empty(run, f32), np.empty(run, f32), np.empty((len(costs), run), f32)
    for start in range(0, count, run):
        length = min(run, count - start)
        best[:], total[:], odds[:] = -1e30, 0, 0
        for j in range(len(scores)):
            row = scores[j, start:]
            for i in range(length):
                best[i] = greater(best[i], row[i])
        for j in range(len(scores)):
            row, own = scores[j, start:], odds[owners[j]]
            for i in range(length):
                own[i] += fast_exp(row[i] - best[i])
        for k in range(len(costs)):
            for i in range(length):
                total[i] += odds[k, i]
        for k in range(len(costs)):
            cost, own = costs[k, start:], odds[k]
            for i in range(length):
                cost[i] -= vote * fast_log(own[i] / total[i] + floor)
