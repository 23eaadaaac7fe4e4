"""Maître's section 5: the tables of an angiogram's reclassifications."""

from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.measure.agreement import count_agreement
from entroseg.papers.files import read_pixels
from entroseg.papers.maitre.names import (
    BETA_0,
    CONTEXT,
    FILTER,
    FROM_OTSU,
    FROM_TRUTH,
    FROM_ZONES,
    THRESHOLD,
    filter_title,
)
from entroseg.pipeline.stages import options_in


def tabulate_angiogram(
    *, traces: list[Path], summaries: list[Path], curves: Path, runs: Path
) -> None:
    write_csv(pd.concat(map(pd.read_csv, traces)), curves)
    write_csv(pd.concat(map(pd.read_csv, summaries)), runs)


def score_angiogram(
    *,
    image: Path,
    start: Path,
    labels: list[Path],
    filtered: list[Path],
    truth: Path | None,
    accuracy: Path,
) -> None:
    """Score the runs and their controls. Without a truth, the table is empty."""
    scores = []
    if truth:
        wanted = read_pixels(truth)
        results = [
            (THRESHOLD, FROM_OTSU, "Otsu's threshold", read_pixels(start)),
            (THRESHOLD, FROM_TRUTH, "best threshold", _best_cut(read_pixels(image), wanted)),
            *(
                (FILTER, FROM_TRUTH, filter_title(path), _best_cut(read_pixels(path), wanted))
                for path in filtered
            ),
            *((*_described(path), read_pixels(path)) for path in labels),
        ]
        for *names, found in results:
            agreement = count_agreement(found, wanted)
            scores.append((*names, agreement.accuracy, agreement.per_class().iou[2]))
    columns = ["kind", "classes", "method", "accuracy", "vessel_iou"]
    write_csv(pd.DataFrame(scores, columns=columns), accuracy)


def _described(labels: Path) -> tuple[str, str, str]:
    """The kind of a run, the source of its classes and its name. Its run.csv lies beside it."""
    options = options_in(labels, "anneal")
    classes = FROM_ZONES if "zones" in options else FROM_OTSU
    if float(options["beta"]) == 0:
        return BETA_0, classes, "β = 0"
    return CONTEXT, classes, pd.read_csv(labels.with_name("run.csv"))["run"][0]


def _best_cut(image: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Threshold 8 bits where the truth says is best, so that no filter loses for its threshold."""
    dark, bright = (np.bincount(image[truth == label], minlength=256) for label in (1, 2))
    return np.where(image > np.argmax(np.cumsum(dark - bright)), 2, 1)
