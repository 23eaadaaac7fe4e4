"""More strokes, on the middle image of each 2-D set. It starts from two strokes a class. Each of
five rounds adds a true stroke of 2 by 30 pixels at the deepest point of each of the four largest
mistakes, weighted by the inverse shares of their two classes. "Retrained" fits a new model to all
strokes, and "corrected" gives the last model the new ones alone. A setback is a round that loses
over 0.02. The calibration gap is the expected calibration error of the largest membership, in ten
bins, on the unpainted pixels, from five strokes a class.
"""

import numpy as np
import pandas as pd
from scipy import ndimage
from skimage.measure import label

import entroseg
from benchmarks.quality.strokes import (
    by_part,
    first_strokes,
    mean_iou,
    middle_images,
    truth_of,
    zones_of,
)
from benchmarks.quality.tables import targets

WAYS = ("retrained", "corrected")


def measure(bench):
    chosen = [case for case in middle_images() if bench.match in case.name]
    return pd.DataFrame(bench.workers.map(_of_image, chosen))


def tables(rows):
    sets = rows.set_index("kind").drop(columns="error")
    yield pd.DataFrame(by_part(sets)).T.round(3).reset_index(names="sets")
    mean = sets.mean()
    ratio = mean["claimed error"] / mean["true error"]
    yield targets(
        *((f"{way}, after five rounds", mean[way], 0.82) for way in WAYS),
        *((f"{way}, rounds with no setback", 1 - mean[f"{way} setbacks"], 0.9) for way in WAYS),
        ("1 less the calibration gap", 1 - mean["gap"], 0.93),
        ("the lesser of claimed and true error, over the greater", min(ratio, 1 / ratio), 0.5),
    )


def new_strokes(labels, truth, count=4):
    shares = np.bincount(truth.ravel(), minlength=256) + 1.0
    wrong = (labels != truth) & (truth > 0)
    pairs = truth.astype(int) * 256 + labels
    blobs = label(pairs * wrong, connectivity=1)
    weights = 1 / shares[truth[wrong]] + 1 / shares[labels[wrong]]
    sizes = np.bincount(blobs[wrong], weights)
    paint = np.zeros(truth.shape, np.uint8)
    for number in np.argsort(-sizes)[: min(count, blobs.max())]:
        blob = blobs == number
        (box,) = ndimage.find_objects(blob.view(np.uint8))
        depth = ndimage.distance_transform_edt(np.pad(blob[box], 1))[1:-1, 1:-1]
        y, x = np.add(np.unravel_index(depth.argmax(), depth.shape), (box[0].start, box[1].start))
        across = np.s_[y : y + 2, max(x - 15, 0) : x + 15]
        down = np.s_[max(y - 15, 0) : y + 15, x : x + 2]
        stroke = max(across, down, key=lambda window, blob=blob: blob[window].sum())
        paint[stroke] = np.where(truth[stroke] == truth[y, x], truth[y, x], paint[stroke])
    return paint


def calibration(result, truth, counted):
    sure, right = result.memberships.max(axis=0)[counted], (result.labels == truth)[counted]
    bins = np.minimum(sure * 10, 9).astype(int)
    gap = np.abs(np.bincount(bins, sure) - np.bincount(bins, right)).sum() / len(sure)
    return {"gap": gap, "claimed error": 1 - sure.mean(), "true error": 1 - right.mean()}


def _of_image(case):
    truth, zones = truth_of(case) * case.reading["mask"], zones_of(case)
    result = entroseg.segment(case.image, zones=zones, **case.reading)
    row = {"kind": case.kind, "error": None} | calibration(
        result, truth, (truth > 0) & (zones == 0)
    )
    for way in WAYS:
        strokes = first_strokes(zones, 2)
        result = entroseg.segment(case.image, zones=strokes, **case.reading)
        scores = [mean_iou(result.labels, truth)]
        for _ in range(5):
            paint = new_strokes(result.labels, truth)
            strokes = np.where(paint, paint, strokes)
            if way == "retrained":
                result = entroseg.segment(case.image, zones=strokes, **case.reading)
            elif paint.any():
                result = result.model.apply(case.image, zones=paint, **case.reading)
            scores.append(mean_iou(result.labels, truth))
        row |= {"start": scores[0], way: scores[-1]}
        row[f"{way} setbacks"] = np.mean(np.diff(scores) < -0.02)
    return row
