"""Maître's section 5: the tables of an angiogram's reclassifications."""

from pathlib import Path

import numpy as np
import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.measure.agreement import count_agreement
from entroseg.papers.files import read_pixels
from entroseg.pipeline.stages import options_in


def tabulate_angiogram(
    *, traces: list[Path], summaries: list[Path], curves: Path, runs: Path
) -> None:
    write_csv(pd.concat(map(pd.read_csv, traces)), curves)
    write_csv(pd.concat(map(pd.read_csv, summaries)), runs)


def score_angiogram(
    *,
    runs: Path,
    labels: list[Path],
    start: Path,
    filtered: list[Path],
    truth: Path | None,
    accuracy: Path,
) -> None:
    """`labels` has a file for each of the `runs`. Without a truth, the table is empty."""
    scores = []
    if truth:
        wanted = read_pixels(truth)
        methods = {
            "threshold": {"threshold": read_pixels(start)},
            "filter": {
                options_in(path, "filter")["name"]: _best_cut(read_pixels(path), wanted)
                for path in filtered
            },
            "contextual": dict(
                zip(pd.read_csv(runs)["run"], map(read_pixels, labels), strict=True)
            ),
        }
        for kind, results in methods.items():
            for method, found in results.items():
                agreement = count_agreement(found, wanted)
                scores.append((kind, method, agreement.accuracy, agreement.per_class().iou[2]))
    write_csv(pd.DataFrame(scores, columns=["kind", "method", "accuracy", "vessel_iou"]), accuracy)


def _best_cut(image: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Threshold 8 bits where the truth says is best, so that no filter loses for its threshold."""
    dark, bright = (np.bincount(image[truth == label], minlength=256) for label in (1, 2))
    return np.where(image > np.argmax(np.cumsum(dark - bright)), 2, 1)
