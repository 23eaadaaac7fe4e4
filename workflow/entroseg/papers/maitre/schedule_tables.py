"""Maître's section 5: an angiogram, reclassified under the watch of its entropies."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter

from entroseg.io.tables import write_csv
from entroseg.local.filters import FILTERS
from entroseg.local.thresholds import histogram_threshold, threshold
from entroseg.measure.agreement import count_agreement
from entroseg.papers.maitre.schedules import compare_schedules
from entroseg.papers.store import load_arrays, save_arrays
from entroseg.pipeline.papers_config import Annealing

_ZONE_EDGE = 15


def classify_angiogram(
    *,
    scenes: Path,
    options: Annealing,
    seed: int,
    arrays: Path,
    curves: Path,
    runs: Path,
    accuracy: Path,
) -> None:
    """Run every schedule from the histogram's threshold, then again from its exact opposite."""
    name, scene = next(iter(load_arrays(scenes).items()))
    image = scene["image"]
    initial = threshold(image, histogram_threshold(image))
    truth = scene["truth"] + 1 if "truth" in scene else None
    zones = training_zones(initial if truth is None else truth, options.zones, seed)
    settings = options.model_dump(exclude={"zones"})
    study, reversed_study = (
        compare_schedules(image, start, zones=zones, seed=seed, **settings)
        for start in (initial, 3 - initial)
    )
    changed = [np.mean(study.labels[run] != reversed_study.labels[run]) for run in study.labels]

    save_arrays(arrays, {name: {"zones": zones, "threshold": initial, **study.labels}})
    write_csv(study.curves, curves)
    write_csv(study.summary.assign(changed_by_opposite_start=changed), runs)
    scores = []
    if truth is not None:
        methods = {
            "threshold": {"threshold": initial},
            "filter": {key: _best_cut(f(image), truth) for key, f in FILTERS.items()},
            "contextual": study.labels,
        }
        for kind, results in methods.items():
            for method, labels in results.items():
                agreement = count_agreement(labels, truth)
                scores.append((kind, method, agreement.accuracy, agreement.per_class().iou[2]))
    write_csv(pd.DataFrame(scores, columns=["kind", "method", "accuracy", "vessel_iou"]), accuracy)


def training_zones(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`labels` inside `count` small squares centred on each class, and 0 elsewhere."""
    random = np.random.default_rng(seed)
    centres = np.zeros(labels.shape, bool)
    for label in np.unique(labels):
        centres.flat[random.choice(np.flatnonzero(labels == label), count)] = True
    return labels * maximum_filter(centres, _ZONE_EDGE)


def _best_cut(image: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Threshold 8 bits where the truth says is best, so that no filter loses for its threshold."""
    dark, bright = (np.bincount(image[truth == label], minlength=256) for label in (1, 2))
    return threshold(image, float(np.argmax(np.cumsum(dark - bright))))
