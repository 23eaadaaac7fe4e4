"""The tables of Zhao's experiments, from the label maps of `estimate_classes`."""

from functools import partial
from pathlib import Path

import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.measure.agreement import Confusion, count_agreement
from entroseg.papers.files import read_pixels, read_scenes
from entroseg.papers.zhao.fitted import fitted_thresholds
from entroseg.papers.zhao.names import BORROWED, C_MEANS, FITTED, HMRF_FCM, THRESHOLD_FREE, TOLD
from entroseg.pipeline.papers_config import EntropyKl
from entroseg.published.score import score
from entroseg.published.segmenter import make_segmenter

_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII")
_PAIR = ["split_threshold", "merge_threshold"]


def tabulate_mosaic(
    *, scenes: list[Path], hmrf_fcm: Path, c_means: Path, free: Path, table: Path, results: Path
) -> None:
    """Table 1, and each rule's result. Each label map has its count.csv beside it."""
    (scene,) = read_scenes(scenes)
    rows = [
        {"rule": rule}
        | _search_of(labels, [*_PAIR, "initial", "after_splitting", "capped"])
        | score(read_pixels(labels), scene.classes, scene.truth)
        for rule, labels in {HMRF_FCM: hmrf_fcm, C_MEANS: c_means, THRESHOLD_FREE: free}.items()
    ]
    write_csv(pd.DataFrame(rows), results)
    confusion = count_agreement(read_pixels(hmrf_fcm), scene.truth).matched()
    write_csv(confusion_table(confusion), table, index=True)


def tabulate_scenes(
    *,
    scenes: list[Path],
    fitted: list[Path],
    free: list[Path],
    thresholds: Path,
    mosaic_thresholds: Path,
    options: EntropyKl,
    results: Path,
) -> None:
    """Figures 2 and 3: with the mosaic's thresholds, each scene's own, the count, and none."""
    pair = fitted_thresholds(mosaic_thresholds, "mosaic", "hmrf-fcm")
    grids = pd.read_csv(thresholds, dtype={"scene": str}).set_index(["scene", *_PAIR])
    rows = []
    for scene, own, threshold_free in zip(read_scenes(scenes), fitted, free, strict=True):
        judge = partial(score, expected=scene.classes, truth=scene.truth)
        segmenter = make_segmenter("hmrf-fcm", scene.image, options.weights)
        borrowed = grids.loc[(scene.name, *pair.values())]
        found = {
            BORROWED: pair
            | dict(borrowed[["classes", "expected", "accuracy", "right", "outcome"]]),
            FITTED: _search_of(own, _PAIR) | judge(read_pixels(own)),
            TOLD: judge(segmenter.segment(segmenter.start(scene.classes)).labels),
            THRESHOLD_FREE: judge(read_pixels(threshold_free)),
        }
        key = {"scene": scene.name, "exact_truth": scene.truth.all()}
        rows += [{**key, "rule": rule, **row} for rule, row in found.items()]
    write_csv(pd.DataFrame(rows), results)


def _search_of(labels: Path, columns: list[str]) -> dict[str, object]:
    (row,) = pd.read_csv(labels.with_name("count.csv")).to_dict("records")
    return {name: row[name] for name in columns if name in row}


def confusion_table(confusion: Confusion) -> pd.DataFrame:
    """Matched counts with their margins, in per cent, laid out as the paper's Table 1 is."""
    counts = confusion.matrix()
    counts = counts.reindex(counts.index.union(counts.columns), fill_value=0)
    scores = confusion.per_class()
    table = counts.assign(total=counts.sum(axis=1), user_accuracy=100 * scores["users_accuracy"])
    table.loc["total"] = table.drop(columns="user_accuracy").sum()
    table.loc["producer_accuracy"] = pd.Series(
        {**100 * scores["producers_accuracy"], "user_accuracy": 100 * confusion.accuracy}
    )
    numerals = dict(enumerate(_NUMERALS, start=1))
    return table.rename(index=numerals, columns=numerals).rename_axis(index="class", columns=None)
