"""The class tree: many small classes, merged two at a time and refitted, down to one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entroseg.selection.criterion import (
    Design,
    Levels,
    Survey,
    cut_lengths,
    pair_scores,
    space_length,
)
from entroseg.selection.em import EM, Partition
from entroseg.selection.pairs import Pairs, measure_pairs
from entroseg.selection.tuning import Tuning

# Above this count, the classes are refitted only when a sixth of them have merged.
_FEW = 8


@dataclass(frozen=True, eq=False)
class Level:
    partition: Partition
    pairs: Pairs
    scores: np.ndarray
    lasting: float
    """The variance within its classes that lasts over a few pixels."""

    def merged(self) -> Partition:
        """With the pair of least score as one class."""
        kept, gone = self.pairs.classes[self.scores.argmin()].tolist()
        labels, moments = self.partition.labels, self.partition.moments
        labels = labels - (labels == gone + 1) * np.uint8(gone - kept) - (labels > gone + 1)
        order = [len(moments) if k == kept else k for k in range(len(moments)) if k != gone]
        return Partition(labels, (moments + moments[[kept, gone]].united())[order])


class Tree:
    """Searches from the labels `leaves`. `levels` lacks the counts that a refit leapt over."""

    def __init__(self, em: EM, leaves: np.ndarray, design: Design, tuning: Tuning) -> None:
        self.em, self.design, self.tuning = em, design, tuning
        self.leaves = em.describe(leaves)
        self.levels: dict[int, Level] = {}
        partition, refitted = em.step(self.leaves), np.inf
        while True:
            if 1 < partition.n_classes <= max(refitted * 5 / 6, _FEW):
                partition = em.step(partition)
                refitted = partition.n_classes
            level = self.levels[partition.n_classes] = self._level(partition)
            if partition.n_classes == 1:
                return
            partition = level.merged()

    def partition(self, count: int) -> Partition:
        """Any cut up to that of the leaves. One that was leapt over is merged from above it."""
        above = [level.partition for k, level in self.levels.items() if k >= count]
        partition = above[-1] if above else self.leaves
        while partition.n_classes > count:
            partition = self._level(partition).merged()
        return partition

    @cached_property
    def survey(self) -> Survey:
        two, four = (self.levels[max(k for k in self.levels if k <= n)] for n in (2, 4))
        halves, quarters = two.partition.moments, four.partition.moments
        total = quarters.united().covariances[0].trace() + 1e-30
        return Survey(
            unexplained=quarters.within.trace() / total,
            entropy=quarters.label_entropy,
            first_split=halves.between.trace() / total,
            minority=1 - halves.shares.max(),
            scatter=min(two.pairs.border.sum() / (halves.label_entropy + 1e-30), 1),
        )

    @cached_property
    def weakest(self) -> dict[int, float]:
        """Each count's least pair score."""
        return {k: float(level.scores.min()) for k, level in self.levels.items() if k > 1}

    def lengths(self, detail: float = 1.0) -> dict[int, float]:
        """The description length of each level."""
        counts = sorted(self.levels)
        levels = [self.levels[k] for k in counts]
        measured = Levels(
            weakest=np.array([self.weakest.get(k, np.nan) for k in counts]),
            excess=np.array([min(level.pairs.excess, default=np.nan) for level in levels]),
            lasting=np.array([level.lasting for level in levels]),
        )
        lengths = cut_lengths(measured, self.design, self.survey, self.tuning, detail)
        lengths += space_length(self.design, self.survey, self.tuning)
        return dict(zip(counts, lengths.tolist(), strict=True))

    def _level(self, partition: Partition) -> Level:
        pairs, lasting = measure_pairs(self.em, partition)
        return Level(partition, pairs, pair_scores(pairs, self.design, self.tuning), lasting)
