"""Maître's two studies on a user's image: filters, and annealing schedules, compared by entropy."""

import math
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from entroseg.figures.planes import shown_plane
from entroseg.figures.studies import draw_curves, draw_filters
from entroseg.figures.style import save_figure
from entroseg.io.inputs import OpenedInputs
from entroseg.io.tables.writer import write_csv
from entroseg.io.windows import extent
from entroseg.local.thresholds import histogram_threshold, threshold
from entroseg.published.filter_study import compare_filters
from entroseg.published.schedules import compare_schedules
from entroseg.source import Source, Window

# The schedules are some 1,300 sweeps, each with its entropies.
_LONGEST_EDGE = 1024


def run_studies(
    names: tuple[str, ...], inputs: OpenedInputs, labels: Source, seed: int, folder: Path
) -> dict[str, Any]:
    """Write each study's tables and figure, and return what they were run on.

    Like the paper's, they take one band in 2-D: the first, in the slice that the overview shows.
    """
    window = _studied_window(labels, shown_plane(labels, inputs.image.depth_axis))
    bands, mask = inputs.source.read(window)
    flat = tuple(
        part.stop - part.start for at, part in enumerate(window) if at != inputs.image.depth_axis
    )
    band, mask = bands[0].reshape(flat), None if mask is None else mask.reshape(flat)
    level = histogram_threshold(band, mask=mask)
    if "filters" in names:
        filters = compare_filters(band, level, mask=mask)
        write_csv(filters.table, folder / "filters.csv")
        shown = band if mask is None else np.where(mask, band, np.nan)
        save_figure(draw_filters(shown, filters.labels, filters.table), folder / "filters.png")
    if "schedules" in names:
        schedules = compare_schedules(band, threshold(band, level, mask=mask), seed=seed)
        write_csv(schedules.summary, folder / "schedules.csv")
        write_csv(schedules.curves, folder / "schedule_curves.csv")
        save_figure(draw_curves(schedules.curves), folder / "schedules.png")
    return {"threshold": level, "window": [[part.start, part.stop] for part in window]}


def _studied_window(labels: Source, plane: Window) -> Window:
    """The plane; or of a larger one, the window nearest its centre that is best covered."""

    if math.prod(extent(plane)) <= _LONGEST_EDGE**2:
        return plane

    def cuts(part: slice) -> list[slice]:
        edge = min(part.stop - part.start, _LONGEST_EDGE)
        starts = np.linspace(part.start, part.stop - edge, 5).astype(int)[[2, 1, 3, 0, 4]]
        return [slice(start, start + edge) for start in dict.fromkeys(starts.tolist())]

    windows = product(*map(cuts, plane))
    return max(windows, key=lambda window: np.count_nonzero(labels.read(window)[0]))
