"""Zhao's rule over a grid of its two thresholds."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from entroseg.published.entropy_kl import merge_similar, split_disordered
from entroseg.published.segmenter import Segmenter

Describe = Callable[[np.ndarray], Mapping[str, Any]]


def threshold_grid(
    segmenter: Segmenter,
    split_thresholds: Sequence[float],
    merge_thresholds: Sequence[float],
    describe: Describe,
    *,
    initial_classes: int = 2,
    max_classes: int = 12,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each pair of thresholds, with what `describe` says of `entropy_kl`'s labels.

    Most pairs make the same splits or the same merges as others, and share their segmentations.
    """
    initial = segmenter.segment(segmenter.start(initial_classes)).memberships
    by_splits: dict[tuple[tuple[int, ...], ...], list[Mapping[str, Any]]] = {}
    rows = []
    for split in split_thresholds:
        random = np.random.default_rng(seed)
        shared, moves, capped = split_disordered(initial, split, max_classes, random)
        splits = tuple(move.classes for move in moves)
        if splits not in by_splits:
            by_splits[splits] = _after_merging(segmenter, shared, merge_thresholds, describe)
        rows += [
            {"split_threshold": split, "merge_threshold": merge}
            | {"after_splitting": len(shared), "capped": capped, **description}
            for merge, description in zip(merge_thresholds, by_splits[splits], strict=True)
        ]
    return pd.DataFrame(rows)


def _after_merging(
    segmenter: Segmenter, shared: np.ndarray, thresholds: Sequence[float], describe: Describe
) -> list[Mapping[str, Any]]:
    """Steps 5 to 7. Each threshold makes the first merges of the greatest one."""
    partition = segmenter.segment(shared)
    moves = merge_similar(segmenter, partition, max(thresholds))[1]

    @cache
    def after(count: int) -> Mapping[str, Any]:
        memberships = dict(enumerate(partition.memberships, start=1))
        for a, b in (move.classes for move in moves[:count]):
            memberships[a] = memberships[a] + memberships.pop(b)
        return describe(segmenter.segment(np.stack(list(memberships.values()))).labels)

    # Merging ends at the first pair that is not below the threshold.
    greatest_so_far = np.maximum.accumulate([move.value for move in moves])
    return [after(np.count_nonzero(greatest_so_far < limit)) for limit in thresholds]
