"""Run methods on cases, in worker processes of one thread each, and score their labels."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.quality.cases import UNLABELLED, Case
from benchmarks.stopwatch import THREAD_VARIABLES, clocks
from entroseg import Settings
from entroseg.fitting.fit import fit_model
from entroseg.measure.agreement import count_agreement
from entroseg.search.tuning import TUNED
from entroseg.source import as_source

SCORES = ("found", "right", "accuracy", "iou", "seconds", "error")


def workers(count):
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def fitted(case, tuning=TUNED, **settings):
    """The model that `entroseg.segment` fits, but with any tuning."""
    return fit_model([as_source(case.image, **case.reading)], Settings(**settings), tuning=tuning)


def segmented(case, tuning=TUNED, **settings):
    return fitted(case, tuning, **settings).apply(case.image, **case.reading).labels


def scored(case, labels):
    found = np.count_nonzero(np.bincount(labels.ravel())[1:])
    scores = {"found": found, "right": found == case.classes, "accuracy": np.nan, "iou": np.nan}
    if case.truth is None:
        return scores
    # What was taken for fill is scored too, as one more label.
    agreement = count_agreement(labels, case.truth, ignore_truth=UNLABELLED).matched()
    return scores | {"accuracy": agreement.accuracy, "iou": agreement.mean_iou}


@dataclass(frozen=True)
class Trial:
    case: Case
    method: Callable[[Case], np.ndarray] = segmented
    columns: dict = field(default_factory=dict)
    keep_labels: bool = False

    def run(self):
        """The trial's row. A method that fails scores 0, and its error is recorded."""
        case = self.case
        row = {**self.columns, "case": case.name, "kind": case.kind, **case.columns}
        row |= {"classes": case.classes, **dict.fromkeys(SCORES, 0), "right": False, "error": None}
        started = clocks()[1]
        try:
            labels = self.method(case)
        except Exception as error:
            return row | {"error": f"{type(error).__name__}: {error}"}
        row["seconds"] = clocks()[1] - started
        if case.truth is None or labels.shape == case.truth.shape:  # Not several maps at once.
            row |= scored(case, labels)
        return row | ({"labels": labels} if self.keep_labels else {})


@dataclass(frozen=True)
class Bench:
    """What a part works with."""

    workers: Executor
    folder: Path
    match: str

    def run(self, trials):
        """A row for each trial whose case has `match` in its kind or name."""
        trials = [t for t in trials if self.match in f"{t.case.kind} {t.case.name}"]
        rows = self.workers.map(Trial.run, trials)
        return pd.DataFrame(tqdm(rows, total=len(trials), disable=None, leave=False))
