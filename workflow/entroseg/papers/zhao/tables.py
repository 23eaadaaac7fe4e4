"""The tables of Zhao's experiments, from the label maps of `estimate_classes`."""

from pathlib import Path

import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.measure.agreement import Confusion, count_agreement
from entroseg.papers.files import read_pixels, read_scenes
from entroseg.papers.zhao.names import BORROWED, C_MEANS, FITTED, HMRF_FCM, THRESHOLD_FREE
from entroseg.papers.zhao.score import score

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
    assert scene.truth is not None
    confusion = count_agreement(read_pixels(hmrf_fcm), scene.truth).matched()
    write_csv(confusion_table(confusion), table, index=True)


def tabulate_scenes(
    *, scenes: list[Path], borrowed: list[Path], fitted: list[Path], free: list[Path], results: Path
) -> None:
    """Figures 2 and 3: with the mosaic's thresholds, with each scene's own, and with none."""
    rows = [
        {"scene": scene.name, "rule": rule}
        | _search_of(labels, _PAIR)
        | score(read_pixels(labels), scene.classes, scene.truth)
        for scene, *maps in zip(read_scenes(scenes), borrowed, fitted, free, strict=True)
        for rule, labels in zip((BORROWED, FITTED, THRESHOLD_FREE), maps, strict=True)
    ]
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
