"""A model on other images than its own. Of the first six images of a set, it is trained on images 1
and 3 and applied to the others, and then on 2 and 4. Classes are numbered by name, and pixels of
untrained classes are left out. A refusal scores 0. A result is bad if it is over 0.2 under that of
the image's own strokes, and good within 0.05. It is flagged by a warning or a refusal.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import entroseg
from benchmarks.quality.strokes import by_part, flat_sets, mean_iou, truth_of, zones_of
from benchmarks.quality.tables import targets

# Their images share no classes.
_UNRELATED = ("prague_colour", "prague_grey", "randen", "sar")


def sets():
    usable = {kind: cases[:6] for kind, cases in flat_sets().items() if len(cases) >= 4}
    return {kind: _alike(cases) for kind, cases in usable.items() if kind not in _UNRELATED}


def _alike(cases):
    """A set that mixes grey and colour is taken in grey."""
    if len({case.image.ndim for case in cases}) == 1:
        return cases
    greys = (np.atleast_3d(case.image).mean(axis=2).round().astype(np.uint8) for case in cases)
    each = zip(cases, greys, strict=True)
    return [replace(c, image=grey, reading=c.reading | {"channel_axis": None}) for c, grey in each]


def by_name(cases):
    """Each image's truth and strokes, with one number for each class name of the set."""
    names = sorted({name for case in cases for name in case.class_names})
    for case in cases:
        numbers = np.array([0, *(names.index(name) + 1 for name in case.class_names)])
        numbers = numbers if names else np.arange(256)
        yield numbers[truth_of(case)] * case.reading["mask"], numbers[zones_of(case)]


def measure(bench):
    chosen = [cases for kind, cases in sets().items() if bench.match in kind]
    return pd.DataFrame(row for rows in bench.workers.map(_of_set, chosen) for row in rows)


def tables(rows):
    scores = rows.groupby("kind")[["iou", "own"]].mean()
    table = pd.concat([scores, pd.DataFrame(by_part(scores)).T])
    yield table.round(3).reset_index(names="set")
    bad, good = rows["iou"] < rows["own"] - 0.2, rows["iou"] > rows["own"] - 0.05
    yield targets(
        ("score", scores["iou"].mean(), 0.63),
        ("results that are not both bad and unflagged", 1 - (bad & ~rows["flagged"]).mean(), 0.92),
        ("good results that are not flagged", 1 - rows["flagged"][good].mean(), 0.9),
    )


def _of_set(cases):
    truths, zones = zip(*by_name(cases), strict=True)
    each = zip(cases, zones, strict=True)
    own = [entroseg.segment(case.image, zones=z, **case.reading).labels for case, z in each]
    rows = []
    for taught in ((0, 2), (1, 3)):
        model = entroseg.fit(
            [cases[n].image for n in taught],
            zones=[zones[n] for n in taught],
            masks=[cases[n].reading["mask"] for n in taught],
            channel_axis=cases[0].reading["channel_axis"],
        )
        for n in sorted(set(range(len(cases))) - set(taught)):
            case, truth = cases[n], truths[n] * np.isin(truths[n], model.zone_labels)
            if not truth.any():
                continue
            row = {"kind": case.kind, "case": case.name, "taught": taught[0], "error": None}
            row |= {"own": mean_iou(own[n], truth), "iou": 0.0, "flagged": True}
            try:
                result = model.apply(case.image, **case.reading)
                row |= {"iou": mean_iou(result.labels, truth), "flagged": bool(result.warnings)}
                row |= {"misfit": result.misfit, "adapted": bool(result.adaptation["gain"])}
                row["unclassified"] = np.mean(result.labels[truth > 0] == 0)
            except entroseg.InputError:
                pass
            rows.append(row)
    return rows
