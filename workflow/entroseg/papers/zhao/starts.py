"""Does the mosaic's class count depend on the start? It is one loop, one job."""

from pathlib import Path

import pandas as pd

from entroseg.fitting.segment import segment
from entroseg.io.tables.writer import write_csv
from entroseg.papers.files import read_scenes
from entroseg.papers.zhao.fitted import fitted_thresholds
from entroseg.papers.zhao.names import SEGMENTERS, THRESHOLD_FREE
from entroseg.papers.zhao.score import score
from entroseg.pipeline.papers_config import EntropyKl, Starts
from entroseg.published.entropy_kl import entropy_kl
from entroseg.published.segmenter import make_segmenter


def vary_starts(
    *,
    scenes: list[Path],
    thresholds: Path,
    options: EntropyKl,
    starts: Starts,
    seed: int,
    table: Path,
) -> None:
    """The mosaic from other seeds and starting counts, with the thresholds kept."""
    (scene,) = read_scenes(scenes)
    published = {
        title: (
            make_segmenter(kind, scene.image, options.weights),
            fitted_thresholds(thresholds, scene.name, kind) | {"max_classes": options.max_classes},
        )
        for kind, title in SEGMENTERS.items()
    }
    rows = []
    for count in starts.counts:
        # The thresholds were fitted on `seed` itself, so that one is left out.
        for other in range(seed + 1, seed + 1 + starts.seeds):
            found = {
                title: entropy_kl(segmenter, initial_classes=count, seed=other, **search).labels
                for title, (segmenter, search) in published.items()
            }
            found[THRESHOLD_FREE] = segment(scene.image, seed=other, initial_classes=count).labels
            rows += [
                {"rule": rule, "initial": count, "seed": other}
                | score(labels, scene.classes, scene.truth)
                for rule, labels in found.items()
            ]
    write_csv(pd.DataFrame(rows), table)
