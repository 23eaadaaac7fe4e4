"""Zhao's experiments, by the published rule and by entroseg's threshold-free one."""

from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.fitting.segment import segment
from entroseg.io.tables import write_csv
from entroseg.measure.agreement import Confusion, count_agreement
from entroseg.papers.store import load_arrays, save_arrays
from entroseg.papers.zhao.names import BORROWED, C_MEANS, FITTED, HMRF_FCM, THRESHOLD_FREE
from entroseg.papers.zhao.published_rule import fitted_thresholds, make_segmenter, search
from entroseg.papers.zhao.thresholds import score
from entroseg.pipeline.papers_config import EntropyKl, Starts

_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII")


def segment_mosaic(
    *,
    scenes: Path,
    thresholds: Path,
    options: EntropyKl,
    seed: int,
    arrays: Path,
    table: Path,
    results: Path,
) -> None:
    """Figure 1's stages and Table 1, and the other two rules' results."""
    name, scene = next(iter(load_arrays(scenes).items()))
    image, expected = scene["image"], int(scene["classes"])
    labels: dict[str, np.ndarray] = {}
    rows = []
    for kind in (HMRF_FCM, C_MEANS):
        pair = fitted_thresholds(thresholds, name, kind)
        found = search(make_segmenter(kind, image, options), pair, options, seed)
        stages = {"initial": found.initial, "split": found.split, "final": found.final}
        labels |= {f"{kind} {stage}": partition.labels for stage, partition in stages.items()}
        rows.append(
            {"rule": kind, **pair, "initial": found.initial.n_classes}
            | {"after_splitting": found.split.n_classes, "capped": found.capped}
            | score(found.labels, expected, scene["truth"])
        )
    labels[THRESHOLD_FREE] = segment(image, seed=seed).labels
    rows.append({"rule": THRESHOLD_FREE, **score(labels[THRESHOLD_FREE], expected, scene["truth"])})
    save_arrays(arrays, {name: labels})
    write_csv(pd.DataFrame(rows), results)
    confusion = count_agreement(labels[f"{HMRF_FCM} final"], scene["truth"]).matched()
    write_csv(confusion_table(confusion), table, index=True)


def vary_starts(
    *, scenes: Path, thresholds: Path, options: EntropyKl, starts: Starts, seed: int, table: Path
) -> None:
    """The mosaic from other seeds and starting counts, with the thresholds kept."""
    name, scene = next(iter(load_arrays(scenes).items()))
    image = scene["image"]
    published = {
        kind: (make_segmenter(kind, image, options), fitted_thresholds(thresholds, name, kind))
        for kind in (HMRF_FCM, C_MEANS)
    }
    rows = []
    for count in starts.counts:
        # The thresholds were fitted on `seed` itself, so that one is left out.
        for other in range(seed + 1, seed + 1 + starts.seeds):
            found = {
                k: search(*rule, options, other, count).labels for k, rule in published.items()
            }
            found[THRESHOLD_FREE] = segment(image, seed=other, initial_classes=count).labels
            rows += [
                {"rule": rule, "initial": count, "seed": other}
                | score(labels, int(scene["classes"]), scene["truth"])
                for rule, labels in found.items()
            ]
    write_csv(pd.DataFrame(rows), table)


def segment_scenes(
    *,
    scenes: Path,
    thresholds: Path,
    mosaic_thresholds: Path,
    options: EntropyKl,
    seed: int,
    arrays: Path,
    results: Path,
) -> None:
    """Figures 2 and 3: with the mosaic's thresholds, with each scene's own, and with none."""
    borrowed = fitted_thresholds(mosaic_thresholds, "mosaic")
    labels: dict[str, dict[str, np.ndarray]] = {}
    rows = []
    for name, scene in load_arrays(scenes).items():
        segmenter = make_segmenter(HMRF_FCM, scene["image"], options)
        pairs = {BORROWED: borrowed, FITTED: fitted_thresholds(thresholds, name)}
        labels[name] = {r: search(segmenter, p, options, seed).labels for r, p in pairs.items()}
        labels[name][THRESHOLD_FREE] = segment(scene["image"], seed=seed).labels
        rows += [
            {"scene": name, "rule": rule, **pairs.get(rule, {})}
            | score(found, int(scene["classes"]), scene.get("truth"))
            for rule, found in labels[name].items()
        ]
    save_arrays(arrays, labels)
    write_csv(pd.DataFrame(rows), results)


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
    numerals = dict(enumerate(_NUMERALS))
    return table.rename(index=numerals, columns=numerals).rename_axis(index="class", columns=None)
