"""The class count by entropy splits and KL merges, as Zhao, Li, Zhao and Wang (2016) publish it.

docs/equations.md gives the reading chosen wherever the paper leaves room for several.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from entroseg.errors import InputError
from entroseg.mixture.em import Partition
from entroseg.published.segmenter import Segmenter, strongest
from entroseg.schema import check_count, check_number
from entroseg.settings import MAX_CLASSES


@dataclass(frozen=True)
class Move:
    kind: str
    """"split" or "merge"."""
    classes: tuple[int, ...]
    """The labels concerned, in the memberships that the move started from."""
    value: float
    """The class's entropy, or the pair's KL information, in nats."""
    threshold: float


@dataclass(frozen=True, eq=False)
class Search:
    """The three segmentations of the paper's Figure 1 (b, c and d), and the moves between them."""

    initial: Partition
    split: Partition
    final: Partition
    moves: list[Move]
    capped: bool
    """Whether the splitting ended with a class still above the threshold."""

    @property
    def n_classes(self) -> int:
        return self.final.n_classes

    @property
    def n_split(self) -> int:
        """How many classes the splits made. The next segmentation drops those that win no pixel."""
        return self.initial.n_classes + sum(move.kind == "split" for move in self.moves)

    @property
    def labels(self) -> np.ndarray:
        return self.final.labels


def entropy_kl(
    segmenter: Segmenter,
    *,
    initial_classes: int = 2,
    split_threshold: float = 1.0,
    merge_threshold: float = 1.0,
    max_classes: int = 12,
    seed: int = 0,
) -> Search:
    """Segment, split the disordered classes, segment, merge the similar ones, and segment.

    `split_threshold` is theta_e and `merge_threshold` theta_d. Both must be fitted to the image.
    """
    check_count("initial_classes", initial_classes)
    check_count("max_classes", max_classes)
    check_count("seed", seed, lowest=0)
    check_number("split_threshold", split_threshold)
    check_number("merge_threshold", merge_threshold)
    if max(initial_classes, max_classes) > MAX_CLASSES:
        raise InputError(f"`initial_classes` and `max_classes` must be at most {MAX_CLASSES}.")
    initial = segmenter.segment(segmenter.start(initial_classes))
    shared, splits, capped = split_disordered(
        initial.memberships, split_threshold, max_classes, np.random.default_rng(seed)
    )
    after_splitting = segmenter.segment(shared)
    merged, merges = merge_similar(segmenter, after_splitting, merge_threshold)
    return Search(initial, after_splitting, segmenter.segment(merged), splits + merges, capped)


def split_disordered(
    memberships: np.ndarray, threshold: float, max_classes: int, random: np.random.Generator
) -> tuple[np.ndarray, list[Move], bool]:
    """Step 4: split in rounds, testing equation 9 again on the split memberships after each.

    It ends when no class is above the threshold, or at `max_classes`. Returns the memberships,
    the splits, and whether a class is still above the threshold.
    """
    moves: list[Move] = []
    while (due := _due_splits(memberships, threshold)) and len(memberships) < max_classes:
        chosen = due[: max_classes - len(memberships)]
        moves += chosen
        memberships = split(memberships, [move.classes[0] for move in chosen], random)
    return memberships, moves, bool(due)


def class_entropies(memberships: np.ndarray) -> np.ndarray:
    """Equation 9: the sum of -u log u over each class's own pixels, in nats."""
    labels = strongest(memberships)
    own = memberships.max(axis=0)[labels > 0].astype(np.float64)
    return np.bincount(labels[labels > 0] - 1, -own * np.log(own), len(memberships))


def equal_share_entropy(n_classes: int) -> float:
    """Equation 10: f(c), the entropy that a pixel shared equally gives to one class."""
    return math.log(n_classes) / n_classes


def split(memberships: np.ndarray, labels: list[int], random: np.random.Generator) -> np.ndarray:
    """Equation 11: memberships in which each of `labels` gives a random share to a new class."""
    indices = [label - 1 for label in labels]
    shared = np.concatenate([memberships, memberships[indices]])
    inside = memberships.any(axis=0)
    delta = np.zeros(inside.shape, np.float32)
    for new, old in enumerate(indices, start=len(memberships)):
        delta[inside] = random.random(np.count_nonzero(inside), np.float32)
        shared[old] *= delta
        shared[new] *= 1 - delta
    return shared


def kl_information(first: np.ndarray, second: np.ndarray) -> float:
    """Equation 12, from two classes' costs at the pixels of both: the mean of its two directions.

    Each density is normalised over those pixels. Otherwise the sum could be negative, and would
    change with the image's size and units.
    """
    shares = []
    for costs in (first, second):
        density = np.exp(costs.min() - costs, dtype=np.float64)
        shares.append(density / density.sum())
    # The normalising constants cancel between the two directions.
    return float(((shares[0] - shares[1]) * (second - first)).sum() / 2)


def merge_similar(
    segmenter: Segmenter, partition: Partition, threshold: float
) -> tuple[np.ndarray, list[Move]]:
    """Equation 13 on the closest pair, refitting its density, while a pair is below `threshold`."""
    memberships = dict(enumerate(partition.memberships, start=1))
    costs = {
        k: cost.ravel() for k, cost in enumerate(segmenter.class_costs(partition.memberships), 1)
    }
    regions = {k: np.flatnonzero(partition.labels == k) for k in memberships}
    distances: dict[tuple[int, int], float] = {}
    moves = []
    while len(memberships) > 1:
        for a, b in combinations(memberships, 2):
            if (a, b) not in distances:
                both = np.concatenate([regions[a], regions[b]])
                distances[a, b] = kl_information(costs[a][both], costs[b][both])
        a, b = min(distances, key=distances.__getitem__)
        if distances[a, b] >= threshold:
            break
        moves.append(Move("merge", (a, b), distances[a, b], threshold))
        memberships[a] = memberships[a] + memberships.pop(b)
        regions[a] = np.concatenate([regions[a], regions.pop(b)])
        costs[a] = segmenter.class_costs(memberships[a][None]).ravel()
        distances = {pair: kl for pair, kl in distances.items() if a not in pair and b not in pair}
    return np.stack(list(memberships.values())), moves


def _due_splits(memberships: np.ndarray, coefficient: float) -> list[Move]:
    """The classes above the threshold, most disordered first.

    With one class, both the entropy and the threshold are 0 whatever the image. It is split, and
    the merge decides whether that was right.
    """
    limit = coefficient * equal_share_entropy(len(memberships))
    entropies = class_entropies(memberships)
    return [
        Move("split", (int(k) + 1,), float(entropies[k]), limit)
        for k in np.argsort(-entropies, kind="stable")
        if entropies[k] > limit or len(memberships) == 1
    ]
