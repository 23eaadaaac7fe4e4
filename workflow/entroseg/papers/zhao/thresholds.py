"""Zhao's rule over a grid of its two thresholds, and the pair that suits a scene best."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from entroseg.published.score import score
from entroseg.published.segmenter import Segmenter
from entroseg.published.threshold_grid import threshold_grid

_AS_ACCURATE = 0.002


def map_thresholds(
    segmenter: Segmenter,
    expected: int,
    truth: np.ndarray,
    split_thresholds: Sequence[float],
    merge_thresholds: Sequence[float],
    **search: int,
) -> pd.DataFrame:
    """One row per pair of thresholds, of which one is `fitted`. `search` goes to `entropy_kl`."""
    describe = partial(score, expected=expected, truth=truth)
    table = threshold_grid(segmenter, split_thresholds, merge_thresholds, describe, **search)
    return table.assign(fitted=table.index == _fitted(table, len(split_thresholds)))


def _fitted(table: pd.DataFrame, n_rows: int) -> int:
    """The best pair, knowing the answer.

    The candidates are the most accurate of the pairs nearest the expected count. The one with the
    most candidates around it in the grid is taken, as the least sensitive.
    """
    miss = (table["classes"] - table["expected"]).abs()
    good = miss == miss.min()
    good &= table["right"] | ~table["right"].any()
    good &= table["accuracy"] >= table["accuracy"][good].max() - _AS_ACCURATE
    grid = good.to_numpy(float).reshape(n_rows, -1)
    return int(np.argmax(grid * gaussian_filter(grid, 1, mode="constant")))
