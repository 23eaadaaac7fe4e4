"""The class count by entropy splits and KL merges, as Zhao, Li, Zhao and Wang (2016) publish it.

docs/equations.md gives the reading chosen wherever the paper leaves room for several.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from entroseg.errors import InputError
from entroseg.mixture.em import Partition
from entroseg.published.segmenter import Segmenter
from entroseg.schema import check_count, check_number
from entroseg.settings import MAX_CLASSES


@dataclass(frozen=True)
class Move:
    kind: str
    """"split" or "merge"."""
    classes: tuple[int, ...]
    """The labels concerned, in the partition that the move started from."""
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
    def labels(self) -> np.ndarray:
        return self.final.labels


def entropy_kl(
    segmenter: Segmenter,
    *,
    initial_classes: int = 2,
    split_threshold: float = 30.0,
    merge_threshold: float = 1.0,
    max_classes: int = 12,
    seed: int = 0,
) -> Search:
    """Segment, split the disordered classes, merge the similar ones, and segment again.

    `split_threshold` is theta_e and `merge_threshold` theta_d. Both must be fitted to the image.
    Splitting goes in rounds, each followed by a segmentation, until no class is above the
    threshold, there are `max_classes`, or a round gains no class.
    """
    check_count("initial_classes", initial_classes)
    check_count("max_classes", max_classes)
    check_count("seed", seed, lowest=0)
    check_number("split_threshold", split_threshold)
    check_number("merge_threshold", merge_threshold)
    if max(initial_classes, max_classes) > MAX_CLASSES:
        raise InputError(f"`initial_classes` and `max_classes` must be at most {MAX_CLASSES}.")
    random = np.random.default_rng(seed)
    moves: list[Move] = []
    initial = current = segmenter.segment(segmenter.start(initial_classes))
    while (due := _due_splits(current, split_threshold)) and current.n_classes < max_classes:
        before, chosen = current.n_classes, due[: max_classes - current.n_classes]
        moves += chosen
        current = segmenter.segment(split(current, [move.classes[0] for move in chosen], random))
        if current.n_classes <= before:
            due = _due_splits(current, split_threshold)
            break
    merged, merges = merge_similar(segmenter, current, merge_threshold)
    return Search(initial, current, segmenter.segment(merged), moves + merges, bool(due))


def class_entropies(partition: Partition) -> np.ndarray:
    """Equation 9: the sum of -u log u over each class's own pixels, in nats."""
    inside = partition.labels > 0
    own = partition.memberships.max(axis=0)[inside].astype(np.float64)
    return np.bincount(partition.labels[inside] - 1, -own * np.log(own), partition.n_classes)


def equal_share_entropy(n_classes: int) -> float:
    """Equation 10: f(c), the entropy that a pixel shared equally gives to one class."""
    return math.log(n_classes) / n_classes


def split(partition: Partition, labels: list[int], random: np.random.Generator) -> np.ndarray:
    """Equation 11: memberships in which each of `labels` gives a random share to a new class."""
    indices = [label - 1 for label in labels]
    memberships = np.concatenate([partition.memberships, partition.memberships[indices]])
    inside = partition.labels > 0
    delta = np.zeros(inside.shape, np.float32)
    for new, old in enumerate(indices, start=partition.n_classes):
        delta[inside] = random.random(np.count_nonzero(inside), np.float32)
        memberships[old] *= delta
        memberships[new] *= 1 - delta
    return memberships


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


def _due_splits(partition: Partition, coefficient: float) -> list[Move]:
    """The classes above the threshold, most disordered first.

    With one class, both the entropy and the threshold are 0 whatever the image. It is split, and
    the merge decides whether that was right.
    """
    limit = coefficient * equal_share_entropy(partition.n_classes)
    entropies = class_entropies(partition)
    return [
        Move("split", (int(k) + 1,), float(entropies[k]), limit)
        for k in np.argsort(-entropies, kind="stable")
        if entropies[k] > limit or partition.n_classes == 1
    ]
