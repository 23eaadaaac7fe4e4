"""The classifier of supervised models: a weighted vote.

Student-t mixtures see a pixel's own values. A logistic regression sees their result, and the
context features.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import (
    RUN,
    add_run_products,
    f32,
    fast_exp,
    fast_log,
    flat,
    greater,
    products,
)
from entroseg.compiled.kernel import inline, kernel
from entroseg.features.arrays import Array
from entroseg.features.context import Context
from entroseg.features.context.kinds import KINDS
from entroseg.features.gradients import gradients
from entroseg.local.lattice import Lattice
from entroseg.models.densities import Densities
from entroseg.models.logistic import Linear

# Added to every probability, so that no one voter can rule a class out.
FLOOR = 0.01
# In the deviations of a mixture component: a value that is near it, and a step that is no noise.
_NEAR = 5
_DOUBTFUL = 8
_LEAST_CHANCE = f32(np.exp(-2 * _DOUBTFUL))


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Each class as a mixture of densities of the pixel's own values."""

    densities: Densities
    owners: tuple[int, ...]
    """The class of each density, from 0."""
    shares: Array
    """Of each density within its class."""

    def costs(self, values: np.ndarray) -> np.ndarray:
        """-log(posterior + FLOOR) as float32 (K, *shape), from (features, *shape) values."""
        costs = self.posteriors(values)
        _doubts(costs.reshape(-1))
        return costs

    def posteriors(self, values: np.ndarray) -> np.ndarray:
        own = np.ascontiguousarray(values[: self.densities.means.shape[1]])
        return self.densities.posteriors(own, self.shares, self.owners)

    @property
    def spread(self) -> np.ndarray:
        """The variance of each feature within the narrowest density."""
        return np.diagonal(self.densities.covariances, axis1=1, axis2=2).min(axis=0)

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
    regressions: tuple[Linear, ...]
    """Of the planes on the pixels, the mixtures' costs, and the planes on the cells.

    There is one. Release 0.2 had another, with no weights for the cells.
    """
    votes: tuple[float, ...]
    """The weights of the mixtures, and of each regression."""
    prior: Array
    """What each class costs anywhere."""
    veto: bool = False
    """Whether what the mixtures hold against a class beyond `_DOUBTFUL` nats is added to its cost.

    So a small region of plainly other values survives the context and the smoothing.
    """
    shares: Array | None = None
    """Of each class in the training images."""

    def __len__(self) -> int:
        return len(self.prior)

    def bytes_per_pixel(self, features: int) -> int:
        return self.context.bytes_per_pixel(features) + 4 * len(self.mixtures.owners)

    def planes(self, features: int) -> int:
        return sum(self.context.counts(features))

    def faults(self, features: int) -> Iterator[str]:
        context, mixtures, classes = self.context, self.mixtures, len(self)
        if context.kinds[:1] != ("blurs",) or not set(context.kinds) <= set(KINDS):
            yield "it has context features of an unknown kind"
        if np.abs(context.directions).max(initial=0) > 1:
            yield "a direction of its texture is out of range"
        means, (fine, coarse) = mixtures.densities.means, context.counts(features)
        yield from mixtures.densities.faults(min(means.shape[-1], features))
        shapes: list[tuple[Any, tuple[int, ...]]] = [
            (self.votes[1:], (len(self.regressions),)),
            (self.prior, (classes,)),
            *((each.weights, (classes, fine + classes + coarse)) for each in self.regressions),
            *((each.offsets, (classes,)) for each in self.regressions),
            *((part, means.shape[:1]) for part in (mixtures.owners, mixtures.shares)),
        ]
        shapes += [] if self.shares is None else [(self.shares[self.shares >= 0], (classes,))]
        if any(np.shape(part) != shape for part, shape in shapes):
            yield "its classifier and its features disagree in size"
        if set(mixtures.owners) != set(range(classes)) or mixtures.shares.min() <= 0:
            yield "a mixture component of its classes is out of range"

    def costs(self, fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
        """Float32 (K, *shape), from the planes of `context` at some pixels."""
        return self.costs_on(None, fine, partial(products, planes=coarse))

    def costs_on(
        self, grid: Lattice | None, fine: np.ndarray, sums: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """`sums` weighs the planes on the cells by each row of its argument, at each pixel.

        On a `grid`, a pixel on a gradient may be a mixture of both sides, which weakens the veto.
        """
        costs, spread = self.mixtures.posteriors(fine), self.mixtures.spread
        values, slopes = fine[: len(spread)], flat(costs)[:0]
        if grid and self.veto:
            slopes = flat(gradients(values, grid.valid, grid.weights))
        weights = np.vstack([each.weights for each in self.regressions])
        on_pixels, on_costs, on_cells = np.split(weights, [len(fine), len(fine) + len(self)], 1)
        offsets = [each.offsets for each in self.regressions]
        given = 1 / (_NEAR**2 * spread), on_pixels, on_costs, offsets, self.votes, self.prior
        planes = (flat(np.ascontiguousarray(each)) for each in (fine, sums(on_cells)))
        numbers = tuple(np.array(each, f32, order="C") for each in given)
        _vote(*planes, slopes, self.veto, numbers, flat(costs))
        return costs


@inline
def _doubt(chance: Any) -> Any:
    return -fast_log(chance + f32(FLOOR))


@kernel
def _doubts(chances: Any) -> None:
    for i in range(len(chances)):
        chances[i] = _doubt(chances[i])


@kernel
def _vote(fine: Any, sums: Any, slopes: Any, veto: Any, numbers: Any, costs: Any) -> None:
    """`costs` holds the mixtures' posteriors at first, and `sums` each regression's of the cells.

    A class that is ruled out takes no share of a regression's vote either.
    """
    precisions, on_pixels, on_costs, offsets, votes, prior = numbers
    classes, pixels = costs.shape
    doubts, vetoes = np.empty((classes, RUN), f32), np.empty((classes, RUN), f32)
    scores, trust = np.empty((len(sums), RUN), f32), np.empty(RUN, f32)
    best, total = np.empty(RUN, f32), np.empty(RUN, f32)
    for start in range(0, pixels, RUN):
        length, first = np.uint64(min(RUN, pixels - start)), np.uint64(start)
        for i in range(length):
            trust[i] = 1
        for a in range(len(slopes)):
            for i in range(length):
                trust[i] += slopes[a, first + i] * slopes[a, first + i] * precisions[a]
        for i in range(length):
            trust[i] = f32(1) / trust[i]
        for k in range(classes):
            for i in range(length):
                chance = costs[k, first + i]
                against = -fast_log(chance + _LEAST_CHANCE) * trust[i] - f32(_DOUBTFUL)
                doubts[k, i], vetoes[k, i] = _doubt(chance), f32(veto) * greater(against, f32(0))
        for row in range(len(scores)):
            k, offset = row % classes, offsets[row // classes, row % classes]
            for i in range(length):
                scores[row, i] = sums[row, first + i] + offset - vetoes[k, i]
        add_run_products(on_pixels, fine, start, length, scores, 0)
        add_run_products(on_costs, doubts, 0, length, scores, 0)
        for k in range(classes):
            vote, added = votes[0], prior[k]
            for i in range(length):
                doubts[k, i] = vote * doubts[k, i] + added
        for voter in range(len(offsets)):
            for i in range(length):
                best[i], total[i] = -1e30, 0
            for row in range(voter * classes, (voter + 1) * classes):
                for i in range(length):
                    best[i] = greater(best[i], scores[row, i])
            for row in range(voter * classes, (voter + 1) * classes):
                for i in range(length):
                    scores[row, i] = fast_exp(scores[row, i] - best[i])
                    total[i] += scores[row, i]
            for i in range(length):
                total[i] = f32(1) / total[i]
            for k in range(classes):
                row, vote = voter * classes + k, votes[voter + 1]
                for i in range(length):
                    doubts[k, i] += vetoes[k, i] + vote * _doubt(scores[row, i] * total[i])
        for k in range(classes):
            for i in range(length):
                costs[k, first + i] = doubts[k, i]
