"""The classifier of supervised models: a weighted vote.

Student-t mixtures see a pixel's own values. A logistic regression sees their result, and the
context features.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from entroseg.compiled.arithmetic import f32, fast_exp, fast_log, greater, products
from entroseg.compiled.kernel import kernel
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
_RUN = 512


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
        return -np.log(self.posteriors(values) + f32(FLOOR))

    def posteriors(self, values: np.ndarray) -> np.ndarray:
        scores = self.densities.costs(np.ascontiguousarray(values[: len(self.spread)]))
        found = np.zeros((max(self.owners) + 1, *values.shape[1:]), f32)
        logs = np.log(self.shares).astype(f32)
        _add_posteriors(_flat(scores), logs, np.array(self.owners), _flat(found))
        return found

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
        chances, spread = self.mixtures.posteriors(fine), self.mixtures.spread
        values, costs = fine[: len(spread)], np.empty_like(chances)
        slopes = _flat(values)[:0]
        if grid and self.veto:
            slopes = _flat(gradients(values, grid.valid, grid.weights))
        precisions = (1 / (_NEAR**2 * spread)).astype(f32)
        _weigh(slopes, precisions, f32(self.veto), _flat(chances), _flat(costs))
        scores = []
        for each in self.regressions:
            on_pixels, on_costs, on_cells = np.split(
                each.weights, [len(fine), len(fine) + len(self)], axis=1
            )
            scores.append(products(on_costs, costs, products(on_pixels, fine, sums(on_cells))))
        kept, prior = self.votes[0], self.prior
        for score, each, vote in zip(scores, self.regressions, self.votes[1:], strict=True):
            given = each.offsets.astype(f32), f32(vote), f32(kept), prior.astype(f32)
            _vote(_flat(score), *given, _flat(chances), _flat(costs))
            kept, prior = 1, prior * 0
        return costs


def _flat(planes: np.ndarray) -> np.ndarray:
    return planes.reshape(len(planes), -1)


@kernel
def _add_posteriors(components: Any, logs: Any, owners: Any, chances: Any) -> None:
    best, total = np.empty(_RUN, f32), np.empty(_RUN, f32)
    for start in range(0, chances.shape[1], _RUN):
        length = min(_RUN, chances.shape[1] - start)
        best[:], total[:] = -1e30, 0
        for j in range(len(owners)):
            row, log = components[j, start:], logs[j]
            for i in range(length):
                best[i] = greater(best[i], log - row[i])
        for j in range(len(owners)):
            row, log, own = components[j, start:], logs[j], chances[owners[j], start:]
            for i in range(length):
                odds = fast_exp(log - row[i] - best[i])
                own[i] += odds
                total[i] += odds
        for k in range(len(chances)):
            own = chances[k, start:]
            for i in range(length):
                own[i] /= total[i]


@kernel
def _weigh(slopes: Any, precisions: Any, veto: Any, chances: Any, costs: Any) -> None:
    """The mixtures' costs. Their vetoes take the place of their `chances`."""
    widening = np.empty(_RUN, f32)
    for start in range(0, costs.shape[1], _RUN):
        length = min(_RUN, costs.shape[1] - start)
        widening[:] = 1
        for a in range(len(slopes)):
            row, precision = slopes[a, start:], precisions[a]
            for i in range(length):
                widening[i] += row[i] * row[i] * precision
        for k in range(len(costs)):
            own, cost = chances[k, start:], costs[k, start:]
            for i in range(length):
                cost[i] = -fast_log(own[i] + f32(FLOOR))
                against = -fast_log(own[i] + _LEAST_CHANCE) / widening[i] - f32(_DOUBTFUL)
                own[i] = veto * greater(against, f32(0))


@kernel
def _vote(
    scores: Any, offsets: Any, vote: Any, kept: Any, prior: Any, vetoes: Any, costs: Any
) -> None:
    """costs = kept * costs + prior + vetoes - vote * log(softmax(scores - vetoes) + FLOOR).

    A class that is ruled out takes no share of the regression's vote either.
    """
    best, total = np.empty(_RUN, f32), np.empty(_RUN, f32)
    for start in range(0, costs.shape[1], _RUN):
        length = min(_RUN, costs.shape[1] - start)
        best[:], total[:] = -1e30, 0
        for k in range(len(costs)):
            score, against, offset = scores[k, start:], vetoes[k, start:], offsets[k]
            for i in range(length):
                score[i] += offset - against[i]
                best[i] = greater(best[i], score[i])
        for k in range(len(costs)):
            score = scores[k, start:]
            for i in range(length):
                score[i] = fast_exp(score[i] - best[i])
                total[i] += score[i]
        for k in range(len(costs)):
            score, against, cost = scores[k, start:], vetoes[k, start:], costs[k, start:]
            added = prior[k]
            for i in range(length):
                doubt = -fast_log(score[i] / total[i] + f32(FLOOR))
                cost[i] = kept * cost[i] + added + against[i] + vote * doubt
