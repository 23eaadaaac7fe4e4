"""The mosaic from other starts: its class count, and which of its split classes coincide."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.fitting.segment import segment
from entroseg.io.tables.writer import write_csv
from entroseg.mixture.em import Partition
from entroseg.papers.files import read_scenes
from entroseg.papers.verdict import TOLERANCE
from entroseg.papers.zhao.fitted import fitted_thresholds
from entroseg.papers.zhao.names import HMRF_FCM, SEGMENTERS, THRESHOLD_FREE
from entroseg.pipeline.papers_config import EntropyKl, Starts
from entroseg.published.entropy_kl import entropy_kl
from entroseg.published.score import score
from entroseg.published.segmenter import make_segmenter


def vary_starts(
    *,
    scenes: list[Path],
    thresholds: Path,
    options: EntropyKl,
    starts: Starts,
    seed: int,
    table: Path,
    split_classes: Path,
) -> None:
    """The mosaic from other seeds and starting counts, with the thresholds kept.

    `split_classes` lists the classes of Figure 1c, which is the run from `seed` itself.
    """
    (scene,) = read_scenes(scenes)
    published = {
        title: (
            make_segmenter(kind, scene.image, options.weights),
            fitted_thresholds(thresholds, scene.name, kind) | {"max_classes": options.max_classes},
        )
        for kind, title in SEGMENTERS.items()
    }
    judge = partial(score, expected=scene.classes, truth=scene.truth)
    rows = []
    for count in starts.counts:
        # The thresholds were fitted on `seed` itself, so that one is left out.
        for other in range(seed + 1, seed + 1 + starts.seeds):
            key = {"initial": count, "seed": other}
            for title, (segmenter, search) in published.items():
                found = entropy_kl(segmenter, initial_classes=count, seed=other, **search)
                phases = {
                    "after_splitting": found.n_split,
                    "with_pixels": found.split.n_classes,
                    "distinct": _class_table(scene.image, found.split)["same_as"].nunique(),
                }
                rows.append({"rule": title} | key | phases | judge(found.labels))
            labels = segment(scene.image, seed=other, initial_classes=count).labels
            rows.append({"rule": THRESHOLD_FREE} | key | judge(labels))
    write_csv(pd.DataFrame(rows), table)

    segmenter, search = published[HMRF_FCM]
    found = entropy_kl(segmenter, initial_classes=options.initial_classes, seed=seed, **search)
    write_csv(_class_table(scene.image, found.split), split_classes)


def _class_table(image: np.ndarray, partition: Partition) -> pd.DataFrame:
    """Equations 6 and 7, in the image's grey levels."""
    rows = []
    for label, weights in enumerate(partition.memberships, start=1):
        mean = np.average(image, weights=weights.astype(float))
        deviation = np.average((image - mean) ** 2, weights=weights) ** 0.5
        rows.append((label, np.count_nonzero(partition.labels == label), mean, deviation))
    table = pd.DataFrame(rows, columns=["label", "pixels", "mean", "deviation"])
    return table.assign(same_as=coinciding(table["mean"].to_numpy(), table["deviation"].to_numpy()))


def coinciding(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """For each normal density, the first label that is the same within the tolerance.

    The measure is the KL divergence, averaged over both directions. Equation 12 would understate a
    difference of variance, since it looks only at the pixels that the classes hold.
    """
    variances = deviations**2
    one_way = (variances[:, None] + (means[:, None] - means) ** 2) / variances / 2 - 0.5
    same = (one_way + one_way.T) / 2 <= TOLERANCE
    first = np.arange(len(means))
    for k in range(len(means)):
        first[k] = next(j for j in range(k + 1) if same[k, j] and first[j] == j)
    return first + 1
