"""`spatial_entropy` for files of any size."""

from pathlib import Path
from typing import TYPE_CHECKING

from entroseg.errors import InputError
from entroseg.io.windows import Scratch
from entroseg.measure.tiled_counts import count_by_tiles
from entroseg.steps.budget import within_budget
from entroseg.steps.opening import open_inputs
from entroseg.steps.request import Inputs

if TYPE_CHECKING:
    import pandas as pd

_BYTES_PER_PIXEL = 64


def measure_entropy(
    inputs: Inputs,
    labels: Path,
    *,
    ignore_label: int | None = None,
    connectivity: int = 1,
    coding: str = "configuration",
    memory: int | None = None,
) -> "pd.DataFrame":
    """Bands have their names, or their numbers in the file.

    `attrs` holds the `limits` of the grey bins, and `notes` on the reading.
    """
    opened = open_inputs(inputs, Scratch())
    label_map = opened.open_labels(labels, ignore_label)
    with within_budget(memory, opened.image, None, _BYTES_PER_PIXEL):
        opened.check_not_empty()
        counts = count_by_tiles(opened.source, label_map, connectivity=connectivity, coding=coding)
    if not len(counts.labels):
        raise InputError(f"{labels}: no pixel that counts has a label.")
    table = counts.table()
    if opened.source.n_bands > 1:
        table = counts.tables().rename(dict(enumerate(opened.image.band_labels)), level="band")
    table.attrs |= {"notes": opened.notes()}
    return table
