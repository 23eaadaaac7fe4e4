"""The real images, learnt from their strokes, beside a random forest. Labels are compared with the
truth by number, and IoU is averaged as in `real`. "Unpainted" leaves the strokes' own pixels out.
"Held out" is every third set, which took no part in choosing the method's numbers.
Seconds are CPU time from the arrays to the labels, after one run to warm up.
"""

from functools import cache, partial

import numpy as np
import pandas as pd

import entroseg
from benchmarks.peers.forest import forest
from benchmarks.quality.cases import real_cases
from benchmarks.quality.strokes import by_part, mean_iou, truth_of, zones_of
from benchmarks.quality.tables import targets
from benchmarks.quality.trials import Trial
from benchmarks.stopwatch import untimed

METHODS = ("entroseg", "forest")


def measure(bench):
    cases = {case.name: case for case in real_cases()}
    trials = [
        Trial(case, partial(_taught, method), {"method": method}, keep_labels=True)
        for case in cases.values()
        for method in METHODS
    ]
    rows = bench.run(trials).to_dict("records")
    for row in rows:
        case, labels = cases[row["case"]], row.pop("labels", None)
        row["iou"] = row["unpainted"] = 0.0
        if isinstance(labels, np.ndarray):
            truth = truth_of(case) * case.reading["mask"]
            row["iou"] = mean_iou(labels, truth)
            row["unpainted"] = mean_iou(labels, truth * (zones_of(case) == 0))
    return pd.DataFrame(rows).drop(columns=["accuracy", "found", "right"], errors="ignore")


def tables(rows):
    sets = rows.pivot_table(["iou", "unpainted", "seconds"], "kind", "method")
    table = pd.concat([sets, pd.DataFrame(by_part(sets)).T])
    yield (
        table.set_axis([", ".join(pair) for pair in table], axis=1)
        .round(3)
        .reset_index(names="set")
    )
    seconds = rows.pivot_table("seconds", "case", "method")
    lead = sets["iou", "entroseg"] - sets["iou", "forest"]
    yield targets(
        ("score", sets["iou", "entroseg"].mean(), 0.77),
        (f"least lead over the forest ({lead.idxmin()})", lead.min(), -0.05),
        ("times as fast, in all", seconds["forest"].sum() / seconds["entroseg"].sum(), 5),
        ("times as fast, median image", (seconds["forest"] / seconds["entroseg"]).median(), 5),
    )


def _taught(method, case):
    with untimed():
        zones = zones_of(case)
        _warm_up()
    if method == "entroseg":
        return entroseg.segment(case.image, zones=zones, **case.reading).labels
    return forest(
        case.image, zones, mask=case.reading["mask"], channel_axis=case.reading["channel_axis"]
    )


@cache
def _warm_up():
    image, zones = np.random.default_rng(0).normal(size=(64, 64)), np.indices((64, 64))[0] // 24
    for bands in range(1, 6):
        stack = [np.roll(image, band) + zones for band in range(bands)]
        entroseg.segment(stack, channel_axis=0, zones=zones, shading="on")
    forest(image, zones)
