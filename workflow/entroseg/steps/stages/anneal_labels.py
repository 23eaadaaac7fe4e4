"""Stage 5: labels reclassified by their context, with their entropies at each sweep."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from entroseg.io.tables.writer import write_csv
from entroseg.published.schedules import Reclassifier, Schedule
from entroseg.steps.request import Inputs
from entroseg.steps.stages.whole_image import numbered, whole_image


def anneal_labels(
    inputs: Inputs,
    start: Path,
    output: Path,
    schedule: Schedule,
    *,
    zones: Path | None = None,
    curves: Path | None = None,
    table: Path | None = None,
    memory: int | None = None,
) -> dict[str, Any]:
    """The classes are learnt on `zones`, or else on `start`. Returns the row of `table`."""
    with whole_image(inputs, memory, output) as image:
        initial, marks = numbered(image.read_labels(start)), None
        if zones not in (None, start):
            marks = numbered(np.ma.masked_equal(image.read_labels(zones), 0))
        reclassifier = Reclassifier(image.bands, initial, marks, image.sample.image.spacing)
        run = (reclassifier.run if curves or table else reclassifier.run_without_curves)(schedule)
        image.write_labels(output, run.labels)
    if curves:
        write_csv(run.curves, curves)
    if table:
        changed = reclassifier.changed_by_opposite_start(schedule, run)
        row = run.summary | {"changed_by_opposite_start": changed}
        row |= reclassifier.whole_entropies(run.labels)
        write_csv(pd.DataFrame([row]), table)
    return run.summary
