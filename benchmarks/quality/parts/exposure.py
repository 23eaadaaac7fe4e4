"""The share of its labels that the middle image of each 2-D set keeps under its own model, when its
exposure changes or it is cropped. Whole numbers are rounded and clipped. An offset is in tenths of
the image's range. The crops have a third of each side: the one that most nearly has one class, and
the mixed one whose shares differ most from the whole's. A refusal scores 0.
"""

from itertools import product

import numpy as np
import pandas as pd

import entroseg
from benchmarks.quality.strokes import by_part, middle_images, zones_of
from benchmarks.quality.tables import targets

EXPOSURES = {
    "gain 0.7": (0.7, 0),
    "gain 0.95": (0.95, 0),
    "gain 1.15": (1.15, 0),
    "gain 1.4": (1.4, 0),
    "offset -1": (1, -1),
    "offset 2": (1, 2),
}
CROPS = ("one class", "other shares")


def measure(bench):
    chosen = [case for case in middle_images() if bench.match in case.name]
    return pd.DataFrame(row for rows in bench.workers.map(_of_image, chosen) for row in rows)


def tables(rows):
    for model, own in rows.groupby("model"):
        sets = own.pivot_table("kept", "kind", "change", sort=False)
        yield pd.DataFrame(by_part(sets)).T.round(3).reset_index(names=f"{model} model")
        yield targets(
            ("labels kept under another exposure", sets[list(EXPOSURES)].mean(axis=None), 0.97),
            ("labels kept in a crop", sets[list(CROPS)].mean(axis=None), 0.97),
        )


def exposed(image, gain, offset):
    changed = gain * image.astype(float) + offset * np.ptp(np.nanquantile(image, [0.01, 0.99])) / 10
    if image.dtype.kind == "f":
        return changed.astype(image.dtype)
    limits = np.iinfo(image.dtype)
    return changed.round().clip(limits.min, limits.max).astype(image.dtype)


def crops(labels):
    spans = [[slice(n * at // 6, n * at // 6 + n // 3) for at in range(5)] for n in labels.shape]
    windows = [w for w in product(*spans) if np.count_nonzero(labels[w]) > labels[w].size / 2]
    counts = np.array([np.bincount(labels[w].ravel(), minlength=256)[1:] for w in windows])
    shares, whole = counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()
    unlike = np.abs(shares - whole).sum(axis=1) * (shares.max(axis=1) < 0.9)
    return dict(
        zip(CROPS, (windows[shares.max(1).argmax()], windows[unlike.argmax()]), strict=True)
    )


def _of_image(case):
    image, reading, rows = case.image, case.reading, []
    for name, zones in (("supervised", zones_of(case)), ("searched", None)):
        model = entroseg.segment(image, zones=zones, **reading).model
        whole = model.apply(image, **reading).labels
        trials = {change: (exposed(image, *how), np.s_[:]) for change, how in EXPOSURES.items()}
        trials |= {change: (image, window) for change, window in crops(whole).items()}
        for change, (pixels, window) in trials.items():
            mask = reading["mask"][window]
            try:
                labels = model.apply(pixels[window], **reading | {"mask": mask}).labels
                kept = (labels == whole[window])[mask].mean()
            except entroseg.InputError:
                kept = 0.0
            rows.append(
                {"kind": case.kind, "model": name, "change": change, "kept": kept, "error": None}
            )
    return rows
