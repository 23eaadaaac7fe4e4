"""For each real set, the learned weights as they were fitted without it."""

import json
from pathlib import Path

from benchmarks.quality.cases import real_cases
from entroseg.search.tuning import Tuning

FOLDS = 5
RECORDS = Path(__file__).with_name("held_out.json")


def fold_of(kind):
    """The sets are dealt to the folds in alphabetical order."""
    return sorted({case.kind for case in real_cases()}).index(kind) % FOLDS


def tuned_without(kind):
    return Tuning(**json.loads(RECORDS.read_text())[fold_of(kind)])
