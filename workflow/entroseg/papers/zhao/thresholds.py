"""Zhao's rule over a grid of its two thresholds, and the pair that suits a scene best."""

from collections.abc import Sequence
from hashlib import sha1

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from entroseg.mixture.em import Partition
from entroseg.papers.zhao.score import score
from entroseg.published.entropy_kl import entropy_kl
from entroseg.published.segmenter import Segmenter

_AS_ACCURATE = 0.002


def map_thresholds(
    segmenter: Segmenter,
    expected: int,
    truth: np.ndarray | None,
    split_thresholds: Sequence[float],
    merge_thresholds: Sequence[float],
    **search: int,
) -> pd.DataFrame:
    """One row per pair of thresholds, of which one is `fitted`. `search` goes to `entropy_kl`."""
    remembering = _Remembering(segmenter)
    rows = []
    for split in split_thresholds:
        for merge in merge_thresholds:
            remembering.calls = 0
            found = entropy_kl(remembering, split_threshold=split, merge_threshold=merge, **search)
            rows.append(
                {
                    "split_threshold": split,
                    "merge_threshold": merge,
                    "segmentations": remembering.calls,
                    "after_splitting": found.split.n_classes,
                    "capped": found.capped,
                    **score(found.labels, expected, truth),
                }
            )
    table = pd.DataFrame(rows)
    return table.assign(fitted=table.index == _fitted(table, len(split_thresholds)))


def _fitted(table: pd.DataFrame, n_rows: int) -> int:
    """The pair that a patient user who knew the answer would settle on.

    Of those nearest the expected count, and as accurate as any, the one furthest inside the rest.
    """
    miss = (table["classes"] - table["expected"]).abs()
    good = table["right"] if table["right"].any() else miss == miss.min()
    good = good & ~(table["accuracy"] < table["accuracy"][good].max() - _AS_ACCURATE)
    grid = good.to_numpy(float).reshape(n_rows, -1)
    return int(np.argmax(grid * gaussian_filter(grid, 1, mode="constant")))


class _Remembering:
    """A segmenter that does each job once: neighbouring thresholds mostly ask for the same."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self._done: dict[bytes, Partition] = {}
        self.calls = 0

    def start(self, n_classes: int) -> np.ndarray:
        return self._segmenter.start(n_classes)

    def class_costs(self, memberships: np.ndarray) -> np.ndarray:
        return self._segmenter.class_costs(memberships)

    def segment(self, memberships: np.ndarray) -> Partition:
        self.calls += 1
        key = sha1(np.ascontiguousarray(memberships).data, usedforsecurity=False).digest()
        if key not in self._done:
            self._done[key] = self._segmenter.segment(memberships)
        return self._done[key]
