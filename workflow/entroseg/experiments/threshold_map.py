"""The class count of Zhao's rule on a user's image, over a grid of its two thresholds."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.io.tables.writer import write_csv
from entroseg.pipeline.stages import read_options
from entroseg.published.score import score
from entroseg.published.segmenter import make_segmenter
from entroseg.published.threshold_grid import Describe, threshold_grid
from entroseg.settings import Settings
from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import whole_image

_MERGE_THRESHOLDS = (0.1, 0.3, 0.5, 1, 2, 3, 5, 10, 30, 100, 300)


def map_thresholds(*, image: Path, truth: Path | None, options: str, table: Path) -> None:
    """`options` spells a run of `entroseg classes`. Its own pair joins the grid, as `chosen`."""
    given = {name.replace("-", "_"): value for name, value in read_options(options).items()}
    split = float(given.get("split_threshold", Settings.split_threshold))
    merge = float(given.get("merge_threshold", Settings.merge_threshold))
    weights = {name: float(given[name]) for name in given.keys() & {"beta", "fuzziness"}}
    search = {
        name: int(given[name]) for name in given.keys() & {"initial_classes", "max_classes", "seed"}
    }
    with whole_image(Inputs(image=image)) as found:
        grid = {"mask": found.mask, "channel_axis": 0, "spacing": found.sample.image.spacing}
        segmenter = make_segmenter(given.get("segmenter", "hmrf-fcm"), found.bands, weights, **grid)
        describe: Describe = _count
        if truth:
            wanted = found.read_labels(truth).filled(0)
            describe = partial(score, expected=int(wanted.max()), truth=wanted)
        # Equation 9 is a sum over pixels, so the values of theta_e that matter grow with the image.
        splits = {10.0**power for power in range(math.ceil(math.log10(found.bands[0].size)) + 1)}
        merges = sorted({*_MERGE_THRESHOLDS, merge})
        cells = threshold_grid(segmenter, sorted({*splits, split}), merges, describe, **search)
    chosen = (cells["split_threshold"] == split) & (cells["merge_threshold"] == merge)
    write_csv(cells.assign(chosen=chosen), table)


def _count(labels: np.ndarray) -> dict[str, Any]:
    return {"classes": int(labels.max())}
