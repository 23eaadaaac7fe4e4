"""Zhao's entropy-KL rule as published: its thresholds, and what its two criteria measure."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.measure.agreement import count_agreement
from entroseg.papers.files import read_scenes
from entroseg.papers.zhao import thresholds as grid
from entroseg.papers.zhao.names import SEGMENTERS
from entroseg.pipeline.papers_config import EntropyKl
from entroseg.published.entropy_kl import (
    class_entropies,
    equal_share_entropy,
    kl_information,
)
from entroseg.published.score import LEAST_ACCURACY
from entroseg.published.segmenter import make_segmenter


def map_thresholds(
    *, scenes: list[Path], segmenters: list[str], options: EntropyKl, seed: int, table: Path
) -> None:
    """Try every pair of thresholds on every scene."""
    tables = {
        (scene.name, SEGMENTERS[kind]): grid.map_thresholds(
            make_segmenter(kind, scene.image, options.weights),
            scene.classes,
            scene.truth,
            options.split_thresholds,
            options.merge_thresholds,
            initial_classes=options.initial_classes,
            max_classes=options.max_classes,
            seed=seed,
        )
        for scene in read_scenes(scenes)
        for kind in segmenters
    }
    gathered = pd.concat(tables, names=["scene", "segmenter", None]).droplevel(2)
    write_csv(gathered, table, index=True)


def probe_criteria(*, scenes: list[Path], options: EntropyKl, entropies: Path, pairs: Path) -> None:
    """Cut each scene with an exact truth into 2 to 6 classes, and see what equations 9 and 12 tell.

    A class would be split at any theta_e under its `split_below`.
    """
    class_rows, pair_rows = [], []
    for scene in read_scenes(scenes):
        if not scene.truth.all():
            continue
        segmenter = make_segmenter("hmrf-fcm", scene.image, options.weights)
        for count in range(2, 7):
            partition = segmenter.segment(segmenter.start(count))
            counts = count_agreement(partition.labels, scene.truth).counts
            cover, purity = counts.argmax(axis=1), counts.max(axis=1) / counts.sum(axis=1)
            pure = purity >= LEAST_ACCURACY
            key = {"scene": scene.name, "asked": count, "classes": partition.n_classes}
            class_rows += [
                key
                | {"label": k + 1, "purity": purity[k], "pure": pure[k], "entropy": entropy}
                | {"split_below": entropy / equal_share_entropy(max(partition.n_classes, 2))}
                for k, entropy in enumerate(class_entropies(partition.memberships))
            ]
            costs = segmenter.class_costs(partition.memberships)
            for a, b in combinations(np.flatnonzero(pure), 2):
                both = np.isin(partition.labels, (a + 1, b + 1))
                information = kl_information(costs[a][both], costs[b][both])
                pair_rows.append(
                    key
                    | {"first": a + 1, "second": b + 1, "kl": information}
                    | {"same_cover": cover[a] == cover[b]}
                )
    write_csv(pd.DataFrame(class_rows), entropies)
    write_csv(pd.DataFrame(pair_rows), pairs)
