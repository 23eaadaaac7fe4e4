"""Real images. An image's score is the IoU of each true class after one-to-one matching (0 if it
has no match), averaged over the classes. Images are averaged within a set, and then the sets.
Unlabelled pixels are left out. "Held out" takes the weights as they were fitted without the image's
set. The label maps are in real_1.png and on: look at them.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.quality.cases import real_cases
from benchmarks.quality.held_out import tuned_without
from benchmarks.quality.tables import iou_by_kind, targets
from benchmarks.quality.trials import Trial, fitted, scored
from entroseg.figures.panels import draw_panels
from entroseg.figures.style import save_figure, show_image, show_labels
from entroseg.search.tuning import TUNED

COLUMNS = ("unknown", "given", "unknown, held out", "given, held out")
TEXTURE_TARGETS = {"randen": 0.85, "prague_colour": 0.80, "prague_grey": 0.60}
_PER_SHEET = 20


def measure(bench):
    cases = {case.name: case for case in real_cases()}
    trials = [
        Trial(case, partial(_both_cuts, tuning), {"tuning": name}, keep_labels=True)
        for case in cases.values()
        for name, tuning in (("", TUNED), (", held out", tuned_without(case.kind)))
    ]
    rows = []
    for row in bench.run(trials).to_dict("records"):
        for count, labels in zip(("unknown", "given"), _or_blank(row), strict=True):
            scores = scored(cases[row["case"]], labels) if labels is not None else {}
            rows.append(row | scores | {"count": count + row["tuning"], "labels": labels})
    rows = pd.DataFrame(rows)
    if rows.empty:
        return rows
    _draw(bench.folder, cases, rows[(rows["tuning"] == "") & rows["error"].isna()])
    return rows.drop(columns=["labels", "tuning"])


def tables(rows):
    scores = pd.DataFrame({count: iou_by_kind(rows[rows["count"] == count]) for count in COLUMNS})
    yield scores.round(3).reset_index(names="set")
    overall, given = scores.loc["score"], scores["given"]
    yield targets(
        ("count unknown", overall["unknown"], 0.60),
        ("count given", overall["given"], 0.64),
        *((f"{c}, less tuned", overall[c] - overall[c.split(",")[0]], -0.02) for c in COLUMNS[2:]),
        *((kind, given[kind], least) for kind, least in TEXTURE_TARGETS.items() if kind in given),
    )


def _both_cuts(tuning, case):
    """The labels at the count that is found and at the true one, from one search if it can be."""
    result = fitted(case, tuning).apply(case.image, **case.reading)
    if case.classes in result.model.predictor.cuts:
        return np.stack([result.labels, result.with_classes(case.classes).labels])
    given = fitted(case, tuning, classes=case.classes).apply(case.image, **case.reading)
    return np.stack([result.labels, given.labels])


def _or_blank(row):
    return row["labels"] if isinstance(row.get("labels"), np.ndarray) else (None, None)


def _draw(folder, cases, rows):
    """The worst image of each set: itself, its truth, and our labels without and with the count."""
    groups = []
    for name in rows.sort_values("iou").groupby("kind")["case"].first():
        case, own = cases[name], rows[rows["case"] == name]
        grey = case.image if case.reading["channel_axis"] is None else case.image.mean(axis=-1)
        panels = [
            (show_image, grey, case.kind),
            (show_labels, case.truth + 1, f"truth: {case.classes}"),  # Unlabelled wraps to 0.
            *((show_labels, r.labels, f"{r.found}: IoU {r.iou:.2f}") for r in own.itertuples()),
        ]
        groups.append([(show, _flat(picture), title) for show, picture, title in panels])
    for first in range(0, len(groups), _PER_SHEET):
        sheet = groups[first : first + _PER_SHEET]
        lines = (
            sheet
            if len(sheet) % 2
            else [a + b for a, b in zip(sheet[::2], sheet[1::2], strict=True)]
        )
        figure = draw_panels(lines, width=14)
        save_figure(figure, folder / f"real_{first // _PER_SHEET + 1}.png", dpi=110)


def _flat(picture):
    return picture[..., picture.shape[-1] // 2] if picture.ndim == 3 else picture
