"""The class tree: many small classes, merged two at a time and refitted, down to one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entroseg.mixture.em import EM, Partition
from entroseg.search.pairs import Pairs, measure_pairs
from entroseg.search.score import IntensityStatistics

# Up to this count, an EM step follows each merge.
_FEW = 8
# Leaves are too few if over so many pairs meet in steps of this share of their means' distance.
_CROWD, _SHARP = 50, 0.85


@dataclass(frozen=True, eq=False)
class Level:
    em: EM
    partition: Partition

    @property
    def pairs(self) -> Pairs:
        return self._measures[0]

    @property
    def lag_covariance(self) -> float:
        """The covariance, within its classes, of pixels 4 apart."""
        return self._measures[1]

    @cached_property
    def _measures(self) -> tuple[Pairs, float]:
        return measure_pairs(self.em, self.partition)

    def merged(self) -> Partition:
        """With one class less."""
        kept, gone = self.pairs.classes[self.pairs.weakest].tolist()
        labels, moments = self.partition.labels, self.partition.moments
        labels = labels - (labels == gone + 1) * np.uint8(gone - kept) - (labels > gone + 1)
        order = [len(moments) if k == kept else k for k in range(len(moments)) if k != gone]
        return Partition(labels, (moments + moments[[kept, gone]].united())[order])


class Tree:
    """The levels from `leaves` down to one class."""

    def __init__(self, em: EM, leaves: Partition) -> None:
        self.em, self.leaves = em, leaves
        self.finest = Level(em, em.step(em.step(self.leaves)))
        self._between: dict[int, Level] = {}

    @cached_property
    def levels(self) -> dict[int, Level]:
        """By falling count. A refit may empty classes, and those counts are missing."""
        level = self.finest
        levels = {level.partition.n_classes: level}
        while level.partition.n_classes > 1:
            partition = level.merged()
            if 1 < partition.n_classes <= _FEW:
                partition = self.em.step(partition)
            level = levels[partition.n_classes] = Level(self.em, partition)
        return levels

    def level(self, count: int) -> Level:
        """Any cut up to that of the leaves. A missing one is merged from the count above it."""
        if count in self.levels:
            return self.levels[count]
        if count not in self._between:
            top = count >= self.leaves.n_classes
            partition = self.leaves if top else self.level(count + 1).merged()
            self._between[count] = Level(self.em, partition)
        return self._between[count]

    def partition(self, count: int) -> Partition:
        return self.level(count).partition

    def excess(self, count: int) -> float:
        """How far the variation within these classes is from white noise."""
        level = self.level(max(count, min(2, self.leaves.n_classes)))  # One class has no pair.
        return float(level.pairs.excess.min(initial=np.inf))

    @property
    def intensity(self) -> IntensityStatistics:
        moments, floor = self.finest.partition.moments, np.diag(self.em.least_variance)
        whole, *parts = np.linalg.slogdet((moments.united() + moments).covariances + floor)[1]
        gain = max(whole - moments.shares @ parts, 0) / 2
        return IntensityStatistics(gain, moments.label_entropy, self.finest.lag_covariance)

    @property
    def crowded(self) -> bool:
        """Whether the leaves are too few: they meet in sharp steps, and hold several levels."""
        pairs, within = self.finest.pairs, self.finest.partition.moments.within.trace()
        sharp = len(pairs.step) > _CROWD and pairs.step @ pairs.border > _SHARP * pairs.border.sum()
        return bool(sharp and self.finest.lag_covariance > within / 2)
